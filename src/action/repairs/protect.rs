//! Makes the API server refuse the delete of an object, and of all that would take it along.

use std::collections::{BTreeMap, BTreeSet};

use super::{Brief, retain};
use crate::{
    action::{
        Guard,
        change::Change,
        draft::{Draft, Halt, Planned, halt, look, need},
        field::{Alter, Path},
    },
    diagnose::{
        Case,
        facts::{
            policy::{self, MANIFESTS},
            protection::{self, FORMER_POLICY, GUARDS, LABEL, Listed, REASON, Standing},
            system as system_facts,
        },
    },
    model::{
        Meta, Object, ObjectId, Query, Text, kind,
        objects::{Machine, MachineGroup, Policy},
    },
};

/// Cluster API's health checks pass over a machine with this annotation. The value says who set it.
pub const SKIP_REMEDIATION: (&str, &str) = ("cluster.x-k8s.io/skip-remediation", "unwedge");
const SYSTEM_REASON: &str = "the cluster starts from it";

/// What one object is to be marked with.
struct Marks<'a> {
    object: &'a Object,
    is_target: bool,
    wards: BTreeSet<ObjectId>,
    relation: &'static str,
}

pub fn one(case: &Case, id: &ObjectId, reason: Option<&Text>, draft: &mut Draft) -> Planned {
    protect(case, &[target(case, id)?], reason.map(Text::as_str), None, draft)
}

/// One that cannot be protected does not keep the others from it.
pub fn each(case: &Case, ids: &[ObjectId], reason: Option<&Text>, draft: &mut Draft) -> Planned {
    let objects: Vec<&Object> = ids
        .iter()
        .filter_map(|id| target(case, id).map_err(|Halt(why)| draft.left_out.push(why)).ok())
        .collect();
    if objects.is_empty() { Ok(()) } else { protect(case, &objects, reason.map(Text::as_str), None, draft) }
}

fn target<'a>(case: &Case<'a>, id: &ObjectId) -> Result<&'a Object, Halt> {
    let object: &Object = need(case, id)?;
    if protection::passes_policy(object.meta()) || matches!(id.kind, kind::POLICY | kind::POLICY_BINDING) {
        return halt(format!("An admission policy cannot protect a {}.", id.kind));
    }
    first_leaving(case, object).map_or(Ok(object), halt)
}

pub fn system(case: &Case, brief: &Brief, reason: Option<&Text>, draft: &mut Draft) -> Planned {
    let mut objects = system_objects(case, brief, draft)?;
    objects.retain(|object| {
        first_leaving(case, object).inspect(|why| draft.warn(format!("Skipped: {why}"))).is_none()
    });
    protect(case, &objects, reason.map(Text::as_str), Some(SYSTEM_REASON), draft)
}

/// By exact names. What is absent is skipped.
pub(super) fn system_objects<'a>(
    case: &Case<'a>,
    brief: &Brief,
    draft: &mut Draft,
) -> Result<Vec<&'a Object>, Halt> {
    let profile = case.profile;
    let workloads = system_facts::workloads(case);
    let hosts = workloads.iter().map(|(_, workload)| &workload.metadata.namespace);
    let own = workloads
        .iter()
        .map(|(_, it)| it.metadata.id().sibling(kind::SERVICE_ACCOUNT, it.pod_spec().account()));
    let namespaces =
        profile.namespaces.keys().chain(hosts).map(|name| ObjectId::cluster(kind::NAMESPACE, name));
    let accounts = profile.controllers.iter().filter_map(|controller| controller.account.clone());
    let mut ids: BTreeSet<ObjectId> =
        namespaces.chain(accounts).chain(own.filter(|account| account.name != "default")).collect();
    for entry in &brief.also_system {
        match protection::listed(case, entry) {
            Listed::Found(object) => drop(ids.insert(object.id())),
            Listed::Nothing(warning) | Listed::Unseen(warning) => draft.warn(warning),
            Listed::Unclear(why) => return halt(why),
        }
    }
    Ok(ids.iter().filter_map(|id| case.object(id).present()).collect())
}

/// Why it is too late. Protecting what is on its way out would only wedge the deletion that takes it.
fn first_leaving(case: &Case, object: &Object) -> Option<String> {
    let id = object.id();
    if object.meta().is_terminating() {
        let rescue = if id.kind == kind::CLAIM { " `unwedge recover` can still save its data." } else { "" };
        return Some(format!("{id} is terminating already, and a deletion cannot be cancelled.{rescue}"));
    }
    let doors = protection::doors(case, object);
    let door = doors
        .iter()
        .find(|door| door.object.meta().is_terminating() && door.object.meta().kind != kind::VOLUME)?;
    Some(format!("{id} goes with {}, which is terminating already.", door.object.id()))
}

fn protect(
    case: &Case,
    targets: &[&Object],
    reason: Option<&str>,
    default: Option<&str>,
    draft: &mut Draft,
) -> Planned {
    install_policy(case, draft)?;
    let mut marks: BTreeMap<ObjectId, Marks> = BTreeMap::new();
    for &object in targets {
        marks.insert(object.id(), Marks { object, is_target: true, wards: BTreeSet::new(), relation: "" });
    }
    for target in targets {
        for door in protection::doors(case, target) {
            let fresh = Marks {
                object: door.object,
                is_target: false,
                wards: BTreeSet::new(),
                relation: door.relation,
            };
            marks.entry(door.object.id()).or_insert(fresh).wards.insert(target.id());
        }
    }
    // Targets first: if this is cut short, `check` finds them and warns of the doors that are still open.
    let (targets, guards): (Vec<_>, Vec<_>) = marks.into_values().partition(|marks| marks.is_target);
    for marks in targets.into_iter().chain(guards) {
        let meta = marks.object.meta();
        let is_replaced = matches!(meta.kind, kind::POD | kind::REPLICA_SET);
        if let Some(owner) = meta.controller().filter(|_| is_replaced) {
            let why = format!(
                "{} {} must stay free to replace {}. Protect that instead.",
                owner.kind,
                owner.name,
                meta.id()
            );
            draft.object(Guard::Replaceable, why);
        }
        let reason = reason.or(protection::reason(meta).map(Text::as_str)).or(default);
        let change = mark(&marks, reason, draft);
        draft.change(change);
        draft.must_resist.extend((!meta.is_terminating()).then(|| meta.id()));
        match marks.object {
            Object::Machine(machine) => case.optionally(|| name_what_stalls(case, machine, draft)),
            Object::Pod(_) => {
                draft.warn("An eviction is not a delete, so a drain still removes a protected pod.")
            }
            _ => {}
        }
    }
    Ok(())
}

fn mark(marks: &Marks, reason: Option<&str>, draft: &mut Draft) -> Change {
    let meta = marks.object.meta();
    let mut change = Change::edit(marks.object);
    if marks.is_target {
        change = change
            .with(Path::label(LABEL), Alter::set(Standing::Protected.label()))
            .with(Path::annotation(REASON), Alter::set(reason));
    } else {
        let standing = Standing::of(meta).unwrap_or(Standing::Guard);
        change = change.with(Path::label(LABEL), Alter::set(standing.label())).because(marks.relation);
    }
    let wards = protection::wards(meta).union(&marks.wards).cloned().collect();
    change = change.with(Path::annotation(GUARDS), Alter::set(protection::spell_wards(&wards)));
    match marks.object {
        // A driver destroys the disk before it deletes the volume's object, where admission would have had a say.
        Object::Volume(volume) if volume.spec.reclaim_policy.destroys_data() => {
            let claim = volume.spec.claim_ref.as_ref().map_or("", |claim| &claim.uid);
            let former = format!("{:?} {claim}", volume.spec.reclaim_policy);
            retain::retaining(change, volume, draft)
                .with(Path::annotation(FORMER_POLICY), Alter::set(former.trim_end()))
        }
        Object::Machine(_)
            if meta.kind == kind::CAPI_MACHINE && !meta.annotations.has(SKIP_REMEDIATION.0) =>
        {
            change.with(Path::annotation(SKIP_REMEDIATION.0), Alter::set(SKIP_REMEDIATION.1))
        }
        _ => change,
    }
}

fn install_policy(case: &Case, draft: &mut Draft) -> Planned {
    const SHARED: &str =
        "other protected objects may rest on the policy, and it does nothing without a label";
    if protection::is_impossible(case) {
        return halt(protection::IMPOSSIBLE);
    }
    for manifest in MANIFESTS.iter() {
        let created = Change::create(manifest.clone());
        match look::<Policy>(case, &created.object)? {
            None => draft.change(created.kept(SHARED)),
            Some(part) if policy::weaknesses(part).is_empty() => {}
            Some(_) => {
                let mended = Change::edit(need(case, &created.object)?)
                    .with(Path::new("spec"), Alter::Set(manifest["spec"].clone()));
                draft.change(mended.because("it has been altered").kept(SHARED));
            }
        }
    }
    Ok(())
}

fn name_what_stalls(case: &Case, machine: &Machine, draft: &mut Draft) {
    let meta: &Meta = &machine.metadata;
    let name = &meta.name;
    match meta.controller() {
        Some(owner) if owner.kind == "MachineSet" => draft.warn(format!(
            "A scale-down or rollout of MachineSet {} stalls if it picks {name}: it retries, and picks no other machine.",
            owner.name
        )),
        Some(owner) => draft.warn(format!("A rollout of {} {} stalls when it reaches {name}.", owner.kind, owner.name)),
        None => {}
    }
    let checks =
        if meta.kind == kind::CAPI_MACHINE { kind::CAPI_HEALTH_CHECK } else { kind::OPENSHIFT_HEALTH_CHECK };
    let checks = case.list::<MachineGroup>(Query::within(checks, &meta.namespace)).seen;
    for check in checks.into_iter().filter(|check| check.spec.selector.matches(&meta.labels)) {
        let effect = match meta.kind {
            kind::CAPI_MACHINE => "passes over it from now on",
            _ => "would retry its delete for ever, because this API has no way to opt out",
        };
        draft.warn(format!(
            "If {name} turns unhealthy it is not replaced: MachineHealthCheck {} {effect}.",
            check.metadata.name
        ));
    }
}
