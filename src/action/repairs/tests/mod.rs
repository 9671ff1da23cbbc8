//! What each action would write, ask and refuse, on clusters from a few lines of YAML.

mod certificate;
mod cost;
mod restore;
mod small;

use super::PlanInputs;
use crate::action::plan::{Draft, Intent};
use crate::action::repairs;
use crate::diagnose::TypedName;
use crate::diagnose::fixture::Fixture;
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
    let (inputs, intent) = (
        PlanInputs {
            also_system: Vec::new(),
            history: Ok(Vec::new()),
            wholes: None,
        },
        intent.into(),
    );
    cluster.examine(|case| repairs::draft(case, &inputs, &intent))
}

/// `writes NAME…; confirm NAME…; guard GUARD…; refused`, each part only if it applies.
fn gist(cluster: &Fixture, intent: impl Into<Intent>) -> String {
    let draft = draft(cluster, intent);
    let part = |word: &str, mut items: Vec<String>| {
        items.dedup();
        (!items.is_empty()).then(|| format!("{word} {}", items.join(" ")))
    };
    let parts = [
        part(
            "writes",
            draft
                .changes
                .iter()
                .map(|change| change.object.name.to_string())
                .collect(),
        ),
        part(
            "confirm",
            draft
                .confirmations
                .iter()
                .map(|it| it.object.name.to_string())
                .collect(),
        ),
        part(
            "guard",
            draft
                .objections
                .iter()
                .filter_map(|it| Some(it.guard?.to_string()))
                .collect(),
        ),
        draft
            .objections
            .iter()
            .any(|it| it.guard.is_none())
            .then(|| "refused".into()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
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
