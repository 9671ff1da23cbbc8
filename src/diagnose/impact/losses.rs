//! The data that a deletion destroys.

use super::{
    Effect,
    closure::{Closure, content_of},
};
use crate::{
    diagnose::{
        Case,
        facts::{machines, storage},
    },
    model::{
        Known, Object, ObjectId, kind,
        objects::{Claim, Machine, ReclaimPolicy, Volume, VolumeSnapshot},
    },
};

const HOSTNAME: &str = "kubernetes.io/hostname";

pub fn of(case: &Case, closure: &Closure) -> Vec<Effect> {
    let mut losses: Vec<Effect> = Vec::new();
    for object in closure.all.iter().map(|doomed| doomed.object) {
        match object {
            Object::Claim(claim) => losses.extend(of_claim(case, claim)),
            Object::Volume(volume) if !volume.claim().is_some_and(|claim| closure.has(&claim)) => {
                losses.extend(of_volume(case, volume))
            }
            Object::Volume(_) => {}
            Object::VolumeSnapshot(snapshot) => losses.extend(of_snapshot(case, snapshot)),
            Object::Machine(machine) => losses.extend(of_machine(case, machine)),
            _ => losses.extend(by_finalizer(case, object)),
        }
    }
    let mut met = std::collections::BTreeSet::new();
    losses.retain(|loss| met.insert(loss.object.clone()));
    losses
}

fn of_claim(case: &Case, claim: &Claim) -> Option<Effect> {
    let path = claim.metadata.id().path();
    match storage::volume_of(case, claim) {
        Known::Present(volume) => volume.spec.reclaim_policy.destroys_data().then(|| {
            Effect::new(volume.metadata.id(), format!("With the claim {path}, {}.", storage::fate(volume)))
        }),
        Known::Unseen(gap) => Some(Effect::new(
            claim.volume()?,
            format!("It may be destroyed with the claim {path}: its reclaim policy is unseen ({gap})."),
        )),
        Known::Absent => None,
    }
}

fn of_volume(case: &Case, volume: &Volume) -> Option<Effect> {
    let when = match storage::claim_of(case, volume).present() {
        Some(claim) => format!("Once its claim {} goes", claim.metadata.id().path()),
        None => "When it is reclaimed".to_owned(),
    };
    volume
        .spec
        .reclaim_policy
        .destroys_data()
        .then(|| Effect::new(volume.metadata.id(), format!("{when}, {}.", storage::fate(volume))))
}

fn of_snapshot(case: &Case, snapshot: &VolumeSnapshot) -> Option<Effect> {
    let (meta, name) = (&snapshot.metadata, &snapshot.status.bound_volume_snapshot_content_name);
    if meta.kind == kind::SNAPSHOT_CONTENT {
        let is_lost = snapshot.spec.deletion_policy != Some(ReclaimPolicy::Retain);
        return is_lost.then(|| Effect::new(meta.id(), "The stored snapshot is destroyed (Delete)."));
    }
    let content = ObjectId::cluster(kind::SNAPSHOT_CONTENT, name.non_empty()?);
    let is_unseen = content_of(case, snapshot).is_none() && !case.object(&content).is_absent();
    is_unseen.then(|| {
        Effect::new(
            content,
            format!(
                "It may be destroyed with the snapshot {}: its deletion policy is unseen.",
                meta.id().path()
            ),
        )
    })
}

/// Whatever a local volume's reclaim policy says, its disk goes with the instance.
fn of_machine(case: &Case, machine: &Machine) -> Vec<Effect> {
    let instance = Effect::new(
        machine.metadata.id(),
        "The instance is destroyed with its local disks, and so is what its pods keep in emptyDir and hostPath.",
    );
    let Some(node) = machines::node_of(case, machine) else { return vec![instance] };
    let host = node.metadata.labels.get(HOSTNAME).unwrap_or(&node.metadata.name);
    let is_local = |volume: &&Volume| {
        let terms =
            volume.spec.node_affinity.iter().flat_map(|affinity| &affinity.required.node_selector_terms);
        let mut wanted = terms.flat_map(|term| term.match_expressions.iter().chain(&term.match_fields));
        wanted.any(|wanted| wanted.accepts(Some(host)) && wanted.values[..] == [host.clone()])
    };
    let local = case.all::<Volume>(kind::VOLUME).seen.into_iter().filter(is_local).map(|volume| {
        Effect::new(
            volume.metadata.id(),
            format!(
                "The volume {} is on the disks of {}, which go with its instance.",
                storage::sized(volume),
                node.metadata.name
            ),
        )
    });
    [instance].into_iter().chain(local).collect()
}

fn by_finalizer(case: &Case, object: &Object) -> Option<Effect> {
    let meta = object.meta();
    meta.finalizers.iter().find_map(|name| {
        let entry = case.handbook.finalizers.find(meta.kind, name)?;
        Some(Effect::new(
            meta.id(),
            format!(
                "On its deletion, {} destroys {}.",
                entry.controller.title,
                entry.revival_destroys.as_ref()?
            ),
        ))
    })
}
