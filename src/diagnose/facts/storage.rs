//! What uses a claim or a volume, and what becomes of its data.

use crate::{
    diagnose::Case,
    model::{
        Known, Listing, Object, ObjectId, Query, Text, kind,
        objects::{Attachment, Claim, Pod, ReclaimPolicy, Volume},
    },
};

/// Every pod that names the claim, scheduled or not.
pub fn users<'a>(case: &Case<'a>, claim: &Claim) -> Listing<'a, Pod> {
    let mut pods = case.list::<Pod>(Query::within(kind::POD, &claim.metadata.namespace));
    pods.seen.retain(|pod| pod.claims().any(|name| name == claim.metadata.name));
    pods
}

/// The pods that keep a deleted claim from going: the scheduled ones, finished or not.
pub fn holders<'a>(case: &Case<'a>, claim: &Claim) -> Listing<'a, Pod> {
    let mut pods = users(case, claim);
    pods.seen.retain(|pod| {
        let meta = &pod.metadata;
        let is_shut_down = meta.is_terminating() && meta.deletion_grace_period_seconds == Some(0);
        let by_name = pod.spec.claims().any(|name| *name == claim.metadata.name);
        // An ephemeral volume counts only for the pod that owns its claim.
        !pod.spec.node_name.is_empty() && (by_name || (claim.metadata.is_owned_by(meta) && !is_shut_down))
    });
    pods
}

/// Absent also where the volume is reserved for another claim.
pub fn volume_of<'a>(case: &Case<'a>, claim: &Claim) -> Known<&'a Volume> {
    match claim.volume().map_or(Known::Absent, |id| case.get::<Volume>(&id)) {
        Known::Present(volume) if !is_bound_to(volume, claim) => Known::Absent,
        known => known,
    }
}

/// Absent also where a newer claim has taken the name.
pub fn claim_of<'a>(case: &Case<'a>, volume: &Volume) -> Known<&'a Claim> {
    match volume.claim().map_or(Known::Absent, |id| case.get::<Claim>(&id)) {
        Known::Present(claim) if !is_bound_to(volume, claim) => Known::Absent,
        known => known,
    }
}

fn is_bound_to(volume: &Volume, claim: &Claim) -> bool {
    volume.claim() == Some(claim.metadata.id())
        && volume.spec.claim_ref.iter().all(|bound| bound.uid.is_empty() || bound.uid == claim.metadata.uid)
}

/// `pv-data (10Gi)`.
pub fn sized(volume: &Volume) -> String {
    let size = volume.spec.capacity.get("storage").map(|size| format!(" ({size})")).unwrap_or_default();
    format!("{}{size}", volume.metadata.name)
}

/// What the reclaim policy does once the volume's claim is gone, as a clause.
pub fn fate(volume: &Volume) -> String {
    let name = sized(volume);
    match volume.spec.reclaim_policy {
        ReclaimPolicy::Retain => format!("the volume {name} is released and keeps its data (Retain)"),
        ReclaimPolicy::Delete => format!("the volume {name} and its disk are destroyed (Delete)"),
        ReclaimPolicy::Recycle => format!("the files on the volume {name} are wiped (Recycle)"),
        ReclaimPolicy::Unknown => {
            format!("the volume {name} may be destroyed: its reclaim policy is unknown")
        }
    }
}

pub fn attachments<'a>(case: &Case<'a>, wanted: impl Fn(&Attachment) -> bool) -> Listing<'a, Attachment> {
    let mut all = case.all(kind::ATTACHMENT);
    all.seen.retain(|attachment| wanted(attachment));
    all
}

/// The CSI driver behind a storage object.
pub fn driver_of(case: &Case, object: &Object) -> Option<Text> {
    let of_volume = |volume: &Volume| volume.spec.csi.as_ref().map(|csi| csi.driver.clone());
    match object {
        Object::Volume(volume) => of_volume(volume),
        Object::Claim(claim) => of_volume(case.optionally(|| volume_of(case, claim)).present()?),
        Object::Attachment(attachment) => Some(attachment.spec.attacher.clone()),
        Object::VolumeSnapshot(content) => content.spec.driver.non_empty().cloned(),
        _ => None,
    }
}

/// The volumes that can be used on this node alone, which are taken to be on its disks.
pub fn pinned_to<'a>(case: &Case<'a>, node: &str) -> Vec<&'a Volume> {
    let labelled = case.object(&ObjectId::cluster(kind::NODE, node)).present();
    let host = labelled.and_then(|node| node.meta().labels.get("kubernetes.io/hostname"));
    let is_pinned = |volume: &&Volume| {
        let terms =
            volume.spec.node_affinity.iter().flat_map(|affinity| &affinity.required.node_selector_terms);
        let mut wanted = terms.flat_map(|term| term.match_expressions.iter().chain(&term.match_fields));
        wanted.any(|it| matches!(&it.values[..], [only] if (only == node || Some(only) == host) && it.accepts(Some(only))))
    };
    case.all::<Volume>(kind::VOLUME).seen.into_iter().filter(is_pinned).collect()
}
