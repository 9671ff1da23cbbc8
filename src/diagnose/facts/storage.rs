//! What uses a claim or a volume, and what becomes of its data.

use crate::diagnose::knowledge::Case;
use crate::model::objects::{Pod, Pv, Pvc, ReclaimPolicy, VolumeAttachment};
use crate::model::{Known, Listing, Object, ObjectId, Text, kind};

/// Every pod that names the claim, scheduled or not.
pub fn users<'a>(case: &Case<'a>, claim: &Pvc) -> Listing<'a, Pod> {
    let mut pods = case.all_in::<Pod>(kind::POD, &claim.metadata.namespace);
    pods.seen
        .retain(|pod| pod.claims().any(|name| name == claim.metadata.name));
    pods
}

/// The pods that keep a deleted claim from going: the scheduled ones, finished or not.
pub fn holders<'a>(case: &Case<'a>, claim: &Pvc) -> Listing<'a, Pod> {
    let mut pods = users(case, claim);
    pods.seen.retain(|pod| {
        let meta = &pod.metadata;
        let is_shut_down = meta.is_terminating() && meta.deletion_grace_period_seconds == Some(0);
        let by_name = pod.spec.claims().any(|name| *name == claim.metadata.name);
        // An ephemeral volume counts only for the pod that owns its claim.
        !pod.spec.node_name.is_empty()
            && (by_name || (claim.metadata.is_owned_by(meta) && !is_shut_down))
    });
    pods
}

/// Absent also where the volume is reserved for another claim.
pub fn volume_of<'a>(case: &Case<'a>, claim: &Pvc) -> Known<&'a Pv> {
    match claim
        .volume()
        .map_or(Known::Absent, |id| case.get::<Pv>(&id))
    {
        Known::Present(volume) if !is_bound_to(volume, claim) => Known::Absent,
        known => known,
    }
}

/// Absent also where a newer claim has taken the name.
pub fn claim_of<'a>(case: &Case<'a>, volume: &Pv) -> Known<&'a Pvc> {
    match volume
        .claim()
        .map_or(Known::Absent, |id| case.get::<Pvc>(&id))
    {
        Known::Present(claim) if !is_bound_to(volume, claim) => Known::Absent,
        known => known,
    }
}

fn is_bound_to(volume: &Pv, claim: &Pvc) -> bool {
    volume.claim() == Some(claim.metadata.id())
        && volume
            .spec
            .claim_ref
            .iter()
            .all(|bound| bound.uid.is_empty() || bound.uid == claim.metadata.uid)
}

/// `pv-data (10Gi)`.
pub fn sized(volume: &Pv) -> String {
    let size = volume
        .spec
        .capacity
        .get("storage")
        .map(|size| format!(" ({size})"))
        .unwrap_or_default();
    format!("{}{size}", volume.metadata.name)
}

/// What the reclaim policy does once the volume's claim is gone, as a clause.
pub fn fate(volume: &Pv) -> String {
    let name = sized(volume);
    match volume.spec.reclaim_policy {
        ReclaimPolicy::Retain => {
            format!("PV {name} is released and keeps its data (Retain)")
        }
        ReclaimPolicy::Delete => format!("PV {name} and its disk are destroyed (Delete)"),
        ReclaimPolicy::Recycle => format!("the files on PV {name} are wiped (Recycle)"),
        ReclaimPolicy::Unknown => {
            format!("PV {name} may be destroyed: its reclaim policy is unknown")
        }
    }
}

pub fn attachments<'a>(
    case: &Case<'a>,
    wanted: impl Fn(&VolumeAttachment) -> bool,
) -> Listing<'a, VolumeAttachment> {
    let mut all = case.all(kind::VOLUME_ATTACHMENT);
    all.seen.retain(|attachment| wanted(attachment));
    all
}

/// The CSI driver behind a storage object.
pub fn driver_of(case: &Case, object: &Object) -> Option<Text> {
    let of_volume = |volume: &Pv| volume.spec.csi.as_ref().map(|csi| csi.driver.clone());
    match object {
        Object::Pv(volume) => of_volume(volume),
        Object::Pvc(claim) => of_volume(case.optionally(|| volume_of(case, claim)).present()?),
        Object::VolumeAttachment(attachment) => Some(attachment.spec.attacher.clone()),
        Object::VolumeSnapshot(content) => content.spec.driver.non_empty().cloned(),
        _ => None,
    }
}

/// The volumes that can be used on this node alone, which are taken to be on its disks.
pub fn pinned_to<'a>(case: &Case<'a>, node: &str) -> Vec<&'a Pv> {
    let labelled = case.object(&ObjectId::cluster(kind::NODE, node)).present();
    let host = labelled.and_then(|node| node.meta().labels.get("kubernetes.io/hostname"));
    let is_pinned = |volume: &&Pv| {
        let terms = volume
            .spec
            .node_affinity
            .iter()
            .flat_map(|affinity| &affinity.required.node_selector_terms);
        let mut wanted =
            terms.flat_map(|term| term.match_expressions.iter().chain(&term.match_fields));
        wanted.any(|it| matches!(&it.values[..], [only] if (only == node || Some(only) == host) && it.accepts(Some(only))))
    };
    case.all::<Pv>(kind::PV)
        .seen
        .into_iter()
        .filter(is_pinned)
        .collect()
}
