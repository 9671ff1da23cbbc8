//! What each action would write, ask and refuse, on clusters from a few lines of YAML.

mod certificate;
mod cost;
mod host;
mod restore;
mod small;

use itertools::Itertools;

use super::PlanInputs;
use crate::action::plan::{Draft, Intent};
use crate::action::repairs;
use crate::diagnose::fixture::Fixture;
use crate::diagnose::{Repair, TypedName};
use crate::model::{Kind, ObjectId, kind};

fn id(spelled: &str) -> ObjectId {
    let TypedName {
        kind: typed,
        namespace,
        name,
    } = spelled.parse().unwrap();
    let known = kind::well_known()
        .iter()
        .find(|resource| resource.kind.name == typed.as_str());
    let (kind, group) = typed.split_once('.').unwrap_or((&typed, ""));
    ObjectId::new(
        known.map_or(Kind::new(group, kind), |it| it.kind),
        namespace.unwrap_or_default(),
        name,
    )
}

fn draft(cluster: &Fixture, intent: impl Into<Intent>) -> Draft {
    let inputs = PlanInputs {
        also_system: Vec::new(),
        history: Ok(Vec::new()),
        wholes: None,
    };
    let intent: Intent = intent.into();
    cluster.examine(|case| repairs::draft(case, &inputs, &intent))
}

/// `writes NAME…; confirm NAME…; guard GUARD…; refused`, each part only if it applies.
fn gist(cluster: &Fixture, intent: impl Into<Intent>) -> String {
    let draft = draft(cluster, intent);
    let part = |word: &str, items: String| (!items.is_empty()).then(|| format!("{word} {items}"));
    let written = draft.changes.iter().map(|change| &change.object.name);
    let confirmed = draft.to_confirm().map(|object| &object.name);
    let is_refused = draft.guards().any(|guard| guard.is_none());
    let parts = [
        part("writes", written.dedup().join(" ")),
        part("confirm", confirmed.dedup().join(" ")),
        part("guard", draft.guards().flatten().dedup().join(" ")),
        is_refused.then(|| "refused".into()),
    ];
    parts.into_iter().flatten().join("; ")
}

/// The claim `shop/data`, bound to a volume that is destroyed with it.
fn with_claim() -> Fixture {
    Fixture::healthy().with(
        "
        id: PersistentVolumeClaim/shop/data
        spec: {volumeName: pv-data}
        status: {phase: Bound}
        ---
        id: PersistentVolume/pv-data
        spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data, uid: data}}
        status: {phase: Bound}
        ",
    )
}

fn restoring(cluster: &Fixture, object: &str) -> String {
    gist(cluster, Repair::Restore(id(object)))
}

fn scale_up(workload: &str) -> Repair {
    Repair::Scale {
        workload: id(workload),
        replicas: 1,
    }
}

fn finalizing(object: &str, finalizer: &str) -> Repair {
    Repair::Finalize {
        object: id(object),
        finalizer: finalizer.into(),
    }
}
