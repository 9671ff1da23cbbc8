//! Data whose destruction has been asked for already, and that only something stuck still keeps.

use crate::{
    diagnose::{
        Case,
        facts::{
            owners::{self, Owner},
            storage,
        },
        finalizers,
    },
    model::{
        Known, Meta, ObjectId, Query, kind,
        objects::{Volume, VolumePhase, VolumeSnapshot},
    },
};

#[derive(Clone, Debug, PartialEq)]
pub struct Pending {
    /// The volume or the snapshot's content.
    pub data: ObjectId,
    /// The claim or the snapshot.
    pub handle: Option<ObjectId>,
    /// The objects whose going destroys it, from the handle outwards. Empty once it only awaits its driver.
    pub waits_on: Vec<ObjectId>,
    /// What happens to it, as a clause.
    pub fate: String,
}

/// In one namespace, or in all with an empty one. `going` are taken to be on their way out too.
pub fn find(case: &Case, namespace: &str, going: &[&ObjectId]) -> Vec<Pending> {
    let is_near =
        |handle: &Option<ObjectId>| namespace.is_empty() || handle.iter().any(|id| id.namespace == namespace);
    let mut found = Vec::new();
    // Where there is no claim, the right to read volumes is not needed.
    let has_claims = namespace.is_empty()
        || case.list::<crate::model::Object>(Query::within(kind::CLAIM, namespace)).complete()
            != Ok(Vec::new());
    let volumes = if has_claims { case.all::<Volume>(kind::VOLUME).seen } else { Vec::new() };
    for volume in volumes
        .into_iter()
        .filter(|volume| volume.spec.reclaim_policy.destroys_data() && is_near(&volume.claim()))
    {
        let was_bound = volume.spec.claim_ref.as_ref().is_some_and(|claim| !claim.uid.is_empty());
        let waits_on = match storage::claim_of(case, volume) {
            Known::Present(claim) => doom(case, &claim.metadata, going, 0),
            Known::Absent if was_bound || volume.status.phase == VolumePhase::Released => Some(Vec::new()),
            Known::Absent | Known::Unseen(_) => None,
        };
        let (data, handle) = (volume.metadata.id(), volume.claim());
        found.extend(waits_on.map(|waits_on| Pending {
            data,
            handle,
            waits_on,
            fate: storage::fate(volume),
        }));
    }
    for snapshot in case.list::<VolumeSnapshot>(Query::within(kind::VOLUME_SNAPSHOT, namespace)).seen {
        let Some(waits_on) = doom(case, &snapshot.metadata, going, 0) else { continue };
        let Some(name) = snapshot.status.bound_volume_snapshot_content_name.non_empty() else { continue };
        let data = ObjectId::cluster(kind::SNAPSHOT_CONTENT, name);
        let content = case.get::<VolumeSnapshot>(&data).present();
        if content.is_some_and(|content| content.spec.deletion_policy.unwrap_or_default().destroys_data()) {
            let fate = format!("the snapshot {name} is destroyed (Delete)");
            found.push(Pending { data, handle: Some(snapshot.metadata.id()), waits_on, fate });
        }
    }
    found
}

/// If the object is bound to go, then it and all that take it along.
pub fn doom(case: &Case, meta: &Meta, going: &[&ObjectId], depth: usize) -> Option<Vec<ObjectId>> {
    const DEEPEST: usize = 8;
    let id = meta.id();
    let namespace = id.namespace_id().filter(|namespace| match case.object(namespace) {
        Known::Present(found) => found.meta().is_terminating(),
        known => known.is_absent(),
    });
    // The collector takes a dependent only once every one of its owners has gone.
    let of_owner = |reference| match owners::resolve(case, meta, reference) {
        Owner::Present(owner)
            if owner.meta().finalizers.has(finalizers::ORPHAN) && !going.contains(&&owner.id()) =>
        {
            None
        }
        Owner::Present(owner) if depth < DEEPEST => doom(case, owner.meta(), going, depth + 1),
        Owner::Dangling => Some(vec![id.sibling(reference.kind(), &reference.name)]),
        Owner::Present(_) | Owner::Unresolvable | Owner::Unseen => None,
    };
    let owners: Vec<ObjectId> =
        meta.owner_references.iter().map(of_owner).collect::<Option<Vec<_>>>().unwrap_or_default().concat();
    let is_doomed =
        meta.is_terminating() || going.contains(&&id) || namespace.is_some() || !owners.is_empty();
    is_doomed.then(|| [id.clone()].into_iter().chain(owners).chain(namespace).collect())
}
