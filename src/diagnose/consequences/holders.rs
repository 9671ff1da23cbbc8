//! The objects that stand for something that can be destroyed.

use std::collections::BTreeSet;

use crate::diagnose::facts::contents;
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::catalogue::Stake;
use crate::model::{Gap, Kind, Object, Query, kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Volumes, snapshots, machines, and the few custom kinds that are known by name to hold data.
    Watched,
    /// Also every other kind that a catalogued controller may destroy something for.
    Everything,
}

const OWN_KINDS: [Kind; 4] = [
    kind::PV,
    kind::SNAPSHOT_CONTENT,
    kind::OPENSHIFT_MACHINE,
    kind::CAPI_MACHINE,
];
/// These destroy only by way of a volume or a content.
const HANDLES: [(Kind, Kind); 2] = [
    (kind::PVC, kind::PV),
    (kind::VOLUME_SNAPSHOT, kind::SNAPSHOT_CONTENT),
];

pub fn find<'a>(case: &Case<'a>, reach: Reach) -> Vec<&'a Object> {
    let mut holders: Vec<&Object> = OWN_KINDS
        .iter()
        .flat_map(|kind| list(case, *kind, ""))
        .collect();
    holders.retain(|holder| match holder {
        Object::Pv(volume) => volume.spec.reclaim_policy.destroys_data(),
        Object::VolumeSnapshot(content) => content.destroys_data(),
        _ => true,
    });
    for (handle, behind) in HANDLES {
        // One list serves the lookup of each holder's handle. If the holders are unseen, their handles stand in.
        let is_unseen = case
            .optionally(|| case.all::<Object>(behind))
            .gap
            .is_some_and(|gap| !gap.is_passing());
        if is_unseen || holders.iter().any(|holder| holder.meta().kind == behind) {
            holders.extend(list(case, handle, "").into_iter().filter(|_| is_unseen));
        }
    }
    let is_destructive = |object: &&Object| {
        let meta = object.meta();
        let mut entries = meta
            .finalizers
            .iter()
            .filter_map(|name| case.knowledge.finalizers.find(meta.kind, name));
        entries.any(|entry| entry.is_destructive())
    };
    holders.extend(
        catalogued_kinds(case, reach)
            .into_iter()
            .flat_map(|kind| list(case, kind, ""))
            .filter(is_destructive),
    );
    holders
}

/// Asks for the holders in one namespace, which a user may be allowed where the whole cluster is forbidden.
pub fn within<'a>(case: &Case<'a>, namespace: &str) -> Vec<&'a Object> {
    let is_namespaced = |kind: &Kind| {
        case.resource(*kind)
            .is_some_and(|resource| resource.namespaced)
    };
    catalogued_kinds(case, Reach::Everything)
        .into_iter()
        .filter(is_namespaced)
        .chain([kind::VOLUME_SNAPSHOT, kind::PVC])
        .flat_map(|kind| list(case, kind, namespace))
        .collect()
}

fn catalogued_kinds(case: &Case, reach: Reach) -> BTreeSet<Kind> {
    case.once_for(reach, || {
        let served = case.excusing(|gap| *gap == Gap::NotCaptured, || contents::kinds(case));
        let entries = case.knowledge.finalizers.destructive();
        let wanted = entries.filter(|it| {
            reach == Reach::Everything || (it.loses == Stake::Data && it.names_its_kinds())
        });
        let kinds = wanted.flat_map(|entry| entry.kinds_among(&served));
        kinds
            .filter(|kind| !OWN_KINDS.contains(kind) && *kind != kind::VOLUME_SNAPSHOT)
            .collect()
    })
}

/// Most clusters lack most add-on kinds, and a file may not say so.
fn list<'a>(case: &Case<'a>, kind: Kind, namespace: &str) -> Vec<&'a Object> {
    let is_excused = |gap: &Gap| *gap == Gap::NotCaptured && !kind.is_built_in();
    case.excusing(is_excused, || {
        case.list(Query::within(kind, namespace)).seen
    })
}
