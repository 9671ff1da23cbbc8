//! The marks that protection leaves on objects, and the other deletions that would take an object along.

use std::collections::{BTreeSet, VecDeque};

use super::policy::weaknesses;
use super::resolve::{ResolveError, TypedName, resolve};
use super::{machines, put_back};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::Depth;
use crate::model::objects::{Machine, Policy};
use crate::model::{
    Gap, Known, Meta, Object, ObjectId, Operator, Requirement, Selector, Text, kind,
};

pub use crate::model::objects::POLICY_NAME;

pub const LABEL: &str = "unwedge/protected";
pub const REASON: &str = "unwedge/reason";
/// On a guard: the protected objects that its deletion would take along.
pub const GUARDS: &str = "unwedge/guards";
/// On a volume: the reclaim policy that it had before protection set `Retain`, and the UID of its claim then.
pub const FORMER_POLICY: &str = "unwedge/reclaim-policy";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    /// In its own right.
    Protected,
    /// For the sake of other objects.
    Guard,
}

impl Protection {
    pub fn of(meta: &Meta) -> Option<Self> {
        [Self::Protected, Self::Guard]
            .into_iter()
            .find(|protection| meta.labels.is(LABEL, protection.label()))
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Protected => "true",
            Self::Guard => "guard",
        }
    }
}

/// In its own right or as a guard.
pub fn is_protected(meta: &Meta) -> bool {
    Protection::of(meta).is_some() && !passes_policy(meta)
}

/// Whether it is yet to be deleted, and nothing would refuse that.
pub fn is_exposed(object: &Object) -> bool {
    !is_protected(object.meta()) && !object.meta().is_terminating()
}

/// These kinds inherit labels, so the policy lets them go.
pub fn passes_policy(meta: &Meta) -> bool {
    matches!(
        meta.kind,
        kind::ENDPOINTS | kind::ENDPOINT_SLICE | kind::LEASE
    )
}

pub fn reason(meta: &Meta) -> Option<&Text> {
    meta.annotations.get(REASON)
}

pub fn selector() -> Selector {
    let values =
        [Protection::Protected, Protection::Guard].map(|protection| Text::new(protection.label()));
    let marked = Requirement {
        key: LABEL.into(),
        operator: Operator::In,
        values: values.into_iter().collect(),
    };
    Selector {
        match_expressions: [marked].into_iter().collect(),
        ..Selector::default()
    }
}

/// What carries the label. Guards name the objects that they stand for, which finds those of any other kind.
pub fn marked<'a>(case: &Case<'a>, depth: Depth) -> Vec<&'a Object> {
    let usual = [
        kind::NAMESPACE,
        kind::NODE,
        kind::PV,
        kind::PVC,
        kind::SERVICE_ACCOUNT,
    ];
    let mut marked = put_back::labelled(case, depth, &usual, &selector());
    let named: BTreeSet<ObjectId> = marked
        .iter()
        .flat_map(|object| guarded(object.meta()))
        .collect();
    marked.extend(
        named
            .iter()
            .filter(|id| !usual.contains(&id.kind))
            .filter_map(|id| case.object(id).present()),
    );
    marked.retain(|object| is_protected(object.meta()));
    marked.sort_by_key(|object| object.id());
    marked.dedup_by_key(|object| object.id());
    marked
}

/// What an entry of `protect.system` in the configuration comes to.
pub enum SystemEntry<'a> {
    Found(&'a Object),
    /// With the warning to give.
    Nothing(String),
    /// The object cannot be read, as this says.
    Unseen(String),
    /// It does not name one object, as this says.
    Unclear(String),
}

pub fn listed<'a>(case: &Case<'a>, entry: &str) -> SystemEntry<'a> {
    let about = format!("`protect.system` lists \"{entry}\"");
    let nothing =
        || SystemEntry::Nothing(format!("{about}, which matches nothing in this cluster."));
    let spelled: TypedName = match entry.parse() {
        Ok(spelled) => spelled,
        Err(why) => return SystemEntry::Unclear(format!("{about}: {why}.")),
    };
    match resolve(case, &spelled) {
        Ok(id) if id.kind.is_api_object() => match case.object(&id) {
            Known::Present(object) => SystemEntry::Found(object),
            Known::Absent => nothing(),
            Known::Unseen(gap) => {
                SystemEntry::Unseen(format!("{about}: {id} cannot be read ({gap})."))
            }
        },
        Ok(_)
        | Err(
            ResolveError::NotFound { .. }
            | ResolveError::UnknownKind { .. }
            | ResolveError::NotServed { .. },
        ) => nothing(),
        Err(error) => SystemEntry::Unclear(format!("{about}: {error}")),
    }
}

/// `Kind.group/namespace/name`, which the command line takes too.
pub fn spell(id: &ObjectId) -> String {
    let dot = if id.kind.group.is_empty() { "" } else { "." };
    format!("{}{dot}{}/{}", id.kind, id.kind.group, id.path())
}

/// The value of `unwedge/guards`. The name of a role may hold a space, but never a percent sign.
pub fn spell_guarded(guarded: &BTreeSet<ObjectId>) -> Option<String> {
    let words: Vec<String> = guarded
        .iter()
        .map(|protected| spell(protected).replace(' ', "%20"))
        .collect();
    (!words.is_empty()).then(|| words.join(" "))
}

/// The objects that this one is guarded for.
pub fn guarded(meta: &Meta) -> BTreeSet<ObjectId> {
    let read = |word: &str| {
        let (kind, path) = word.split_once('/')?;
        let (name, group) = kind.split_once('.').unwrap_or((kind, ""));
        let (namespace, object) = path.split_once('/').unwrap_or(("", path));
        Some(ObjectId::new(
            crate::model::Kind::new(group, name),
            namespace,
            object.replace("%20", " "),
        ))
    };
    meta.annotations
        .get(GUARDS)
        .into_iter()
        .flat_map(|list| list.split(' '))
        .filter_map(read)
        .collect()
}

pub fn policy() -> ObjectId {
    ObjectId::cluster(kind::POLICY, POLICY_NAME)
}

pub fn policy_binding() -> ObjectId {
    ObjectId::cluster(kind::POLICY_BINDING, POLICY_NAME)
}

pub const IMPOSSIBLE: &str = "This cluster does not support ValidatingAdmissionPolicy, which needs Kubernetes 1.30 or OpenShift 4.17.";

/// Only if that was seen.
pub fn is_impossible(case: &Case) -> bool {
    case.optionally(|| {
        case.version()
            .ok()
            .and_then(|version| version.minor())
            .is_some_and(|minor| minor < 30)
            || case
                .discovery()
                .is_ok_and(|discovery| discovery.find(kind::POLICY).is_none())
    })
}

/// The parts of the policy that are missing, or have been weakened, each with a word for its state.
pub fn lapses(case: &Case) -> Result<Vec<(ObjectId, &'static str)>, Gap> {
    let mut lapses = Vec::new();
    for (known, id) in [policy(), policy_binding()].map(|id| (case.get::<Policy>(&id), id)) {
        match known {
            Known::Present(part) if weaknesses(part).is_empty() => {}
            Known::Present(_) => lapses.push((id, "altered")),
            Known::Absent => lapses.push((id, "missing")),
            Known::Unseen(gap) => return Err(gap),
        }
    }
    Ok(lapses)
}

/// Another object whose deletion would take the protected one along.
pub struct CascadeSource<'a> {
    pub object: &'a Object,
    /// Such as `its namespace`.
    pub relation: &'static str,
}

/// Every cascade source that was seen, the nearest first.
pub fn cascade_sources<'a>(case: &Case<'a>, object: &'a Object) -> Vec<CascadeSource<'a>> {
    let mut met = BTreeSet::from([object.id()]);
    let (mut queue, mut cascade_sources) = (VecDeque::from([object]), Vec::new());
    while let Some(current) = queue.pop_front() {
        for source in direct_sources(case, current) {
            if met.insert(source.object.id()) {
                queue.push_back(source.object);
                cascade_sources.push(source);
            }
        }
    }
    cascade_sources
}

fn direct_sources<'a>(case: &Case<'a>, object: &'a Object) -> Vec<CascadeSource<'a>> {
    let meta = object.meta();
    let mut cascade_sources = Vec::new();
    let mut add = |relation, found: Option<&'a Object>| {
        cascade_sources.extend(found.map(|object| CascadeSource { object, relation }))
    };
    let present = |id: Option<ObjectId>| case.object(&id?).present();
    for owner in &meta.owner_references {
        let scope = |namespaced| {
            if namespaced {
                meta.namespace.as_str()
            } else {
                ""
            }
        };
        let id = case
            .resource(owner.kind())
            .map(|it| ObjectId::new(it.kind, scope(it.namespaced), &owner.name));
        add(
            "an owner",
            present(id).filter(|found| found.meta().uid == owner.uid),
        );
    }
    add("its namespace", present(meta.id().namespace_id()));
    if !meta.kind.is_built_in() {
        let definition = case
            .resource(meta.kind)
            .map(|it| ObjectId::cluster(kind::CRD, it.qualified()));
        add("a CRD", present(definition));
    }
    match object {
        Object::Pvc(claim) => add("its PV", present(claim.volume())),
        Object::Machine(machine) => add(
            "its node",
            present(machines::node_of(case, machine).map(|node| node.metadata.id())),
        ),
        Object::VolumeSnapshot(snapshot) => {
            let content = snapshot
                .status
                .bound_volume_snapshot_content_name
                .non_empty();
            add(
                "its VolumeSnapshotContent",
                present(content.map(|name| ObjectId::cluster(kind::SNAPSHOT_CONTENT, name))),
            );
        }
        Object::Node(_) => {
            let kinds = [kind::OPENSHIFT_MACHINE, kind::CAPI_MACHINE];
            let machines = kinds
                .into_iter()
                .flat_map(|kind| case.all::<Machine>(kind).seen);
            for machine in machines
                .filter(|it| it.node() == Some(meta.id()) && machines::node_of(case, it).is_some())
            {
                add("its Machine", present(Some(machine.metadata.id())));
            }
        }
        _ => {}
    }
    cascade_sources
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_on_a_guard_reads_back_whatever_the_names() {
        let listed = BTreeSet::from([
            ObjectId::new(kind::PVC, "shop", "data"),
            ObjectId::new(kind::ROLE, "shop", "night shift, eu"),
            ObjectId::cluster(kind::CRD, "widgets.example.com"),
        ]);
        let annotations = [(GUARDS.into(), spell_guarded(&listed).unwrap().into())]
            .into_iter()
            .collect();
        assert_eq!(
            guarded(&Meta {
                annotations,
                ..Meta::default()
            }),
            listed
        );
    }
}
