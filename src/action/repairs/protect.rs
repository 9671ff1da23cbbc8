//! Makes the API server refuse the delete of an object, and of all that would take it along.

use std::collections::{BTreeMap, BTreeSet};

use super::{PlanInputs, retain};
use crate::action::plan::{
    CannotPlan, Draft, FieldPath, Guard, Planned, PlannedWrite, halt, look, need,
};
use crate::diagnose::Case;
use crate::diagnose::facts::policy::MANIFESTS;
use crate::diagnose::facts::protection::{
    FORMER_POLICY, GUARDS, LABEL, Protection, REASON, SystemEntry,
};
use crate::diagnose::facts::{policy, protection, system as system_facts};
use crate::model::objects::{Machine, MachineGroup, Policy};
use crate::model::{Meta, Object, ObjectId, Query, Text, kind};

/// Cluster API's health checks pass over a machine with this annotation. The value says who set it.
pub const SKIP_REMEDIATION: (&str, &str) = ("cluster.x-k8s.io/skip-remediation", "unwedge");
const SYSTEM_REASON: &str = "the cluster starts from it";

/// What one object is to be marked with.
struct Marks<'a> {
    object: &'a Object,
    guarded: BTreeSet<ObjectId>,
    relation: Option<&'static str>,
}

impl<'a> Marks<'a> {
    /// Without a relation it is a target, and with one a guard.
    fn new(object: &'a Object, relation: Option<&'static str>) -> Self {
        Self {
            object,
            guarded: BTreeSet::new(),
            relation,
        }
    }
}

pub fn one(case: &Case, id: &ObjectId, reason: Option<&Text>, draft: &mut Draft) -> Planned {
    protect(case, &[target(case, id)?], reason, None, draft)
}

/// One that cannot be protected does not keep the others from it.
pub fn each(case: &Case, ids: &[ObjectId], reason: Option<&Text>, draft: &mut Draft) -> Planned {
    let mut objects = Vec::new();
    for id in ids {
        match target(case, id) {
            Ok(object) => objects.push(object),
            Err(CannotPlan(why)) => draft.left_out.push(why),
        }
    }
    if objects.is_empty() {
        return Ok(());
    }
    protect(case, &objects, reason, None, draft)
}

fn target<'a>(case: &Case<'a>, id: &ObjectId) -> Result<&'a Object, CannotPlan> {
    let object: &Object = need(case, id)?;
    if protection::passes_policy(object.meta())
        || matches!(id.kind, kind::POLICY | kind::POLICY_BINDING)
    {
        return halt(format!("An admission policy cannot protect a {}.", id.kind));
    }
    first_leaving(case, object).map_or(Ok(object), halt)
}

pub fn system(
    case: &Case,
    inputs: &PlanInputs,
    reason: Option<&Text>,
    draft: &mut Draft,
) -> Planned {
    let mut objects = system_objects(case, inputs, draft)?;
    objects.retain(|object| {
        first_leaving(case, object)
            .inspect(|why| draft.warn(format!("Skipped: {why}")))
            .is_none()
    });
    protect(case, &objects, reason, Some(SYSTEM_REASON), draft)
}

/// By exact names. What is absent is skipped.
pub(super) fn system_objects<'a>(
    case: &Case<'a>,
    inputs: &PlanInputs,
    draft: &mut Draft,
) -> Result<Vec<&'a Object>, CannotPlan> {
    let profile = case.profile;
    let workloads = system_facts::workloads(case);
    let hosts = workloads
        .iter()
        .map(|(_, workload)| &workload.metadata.namespace);
    let own = workloads.iter().map(|(_, it)| {
        it.metadata
            .id()
            .sibling(kind::SERVICE_ACCOUNT, it.pod_spec().account())
    });
    let namespaces = profile
        .namespaces
        .keys()
        .chain(hosts)
        .map(|name| ObjectId::cluster(kind::NAMESPACE, name));
    let accounts = profile
        .controllers
        .iter()
        .filter_map(|controller| controller.account.clone());
    let mut ids: BTreeSet<ObjectId> = namespaces
        .chain(accounts)
        .chain(own.filter(|account| account.name != "default"))
        .collect();
    for entry in &inputs.also_system {
        match protection::listed(case, entry) {
            SystemEntry::Found(object) => drop(ids.insert(object.id())),
            SystemEntry::Nothing(warning) | SystemEntry::Unseen(warning) => draft.warn(warning),
            SystemEntry::Unclear(why) => return halt(why),
        }
    }
    Ok(ids
        .iter()
        .filter_map(|id| case.object(id).present())
        .collect())
}

/// Why it is too late. Protecting what is on its way out would only wedge the deletion that takes it.
fn first_leaving(case: &Case, object: &Object) -> Option<String> {
    let id = object.id();
    if object.meta().is_terminating() {
        let rescue = if id.kind == kind::PVC {
            " `unwedge recover` can still save its data."
        } else {
            ""
        };
        return Some(format!(
            "{id} is already terminating, and a deletion cannot be cancelled.{rescue}"
        ));
    }
    let cascade_sources = protection::cascade_sources(case, object);
    let source = cascade_sources.iter().find(|source| {
        source.object.meta().is_terminating() && source.object.meta().kind != kind::PV
    })?;
    Some(format!(
        "{id} will be deleted with {}, which is already terminating.",
        source.object.id()
    ))
}

fn protect(
    case: &Case,
    targets: &[&Object],
    reason: Option<&Text>,
    default: Option<&str>,
    draft: &mut Draft,
) -> Planned {
    install_policy(case, draft)?;
    let mut marks: BTreeMap<ObjectId, Marks> = BTreeMap::new();
    for &object in targets {
        marks.insert(object.id(), Marks::new(object, None));
    }
    for target in targets {
        for source in protection::cascade_sources(case, target) {
            let fresh = Marks::new(source.object, Some(source.relation));
            let guard = marks.entry(source.object.id()).or_insert(fresh);
            guard.guarded.insert(target.id());
        }
    }
    // Targets first: if this is cut short, `check` finds them and warns of the cascades that are still unguarded.
    let (targets, guards): (Vec<_>, Vec<_>) =
        marks.into_values().partition(|it| it.relation.is_none());
    for marks in targets.into_iter().chain(guards) {
        let meta = marks.object.meta();
        let is_replaced = matches!(meta.kind, kind::POD | kind::REPLICA_SET);
        if let Some(owner) = meta.controller().filter(|_| is_replaced) {
            let why = format!(
                "{} {} must be able to replace {}. Protect the owner instead.",
                owner.kind,
                owner.name,
                meta.id()
            );
            draft.object(Guard::Replaceable, why);
        }
        let reason = reason.or(protection::reason(meta));
        let reason = reason.map(Text::as_str).or(default);
        let change = mark(&marks, reason, draft);
        draft.change(change);
        draft
            .must_resist
            .extend((!meta.is_terminating()).then(|| meta.id()));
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

fn mark(marks: &Marks, reason: Option<&str>, draft: &mut Draft) -> PlannedWrite {
    let meta = marks.object.meta();
    let mut change = PlannedWrite::edit(marks.object);
    if let Some(relation) = marks.relation {
        let label = Protection::of(meta).unwrap_or(Protection::Guard).label();
        change = change.set(FieldPath::label(LABEL), label).because(relation);
    } else {
        change = change
            .set(FieldPath::label(LABEL), Protection::Protected.label())
            .set(FieldPath::annotation(REASON), reason);
    }
    let guarded = protection::spell_guarded(&(&protection::guarded(meta) | &marks.guarded));
    change = change.set(FieldPath::annotation(GUARDS), guarded);
    match marks.object {
        // A driver destroys the disk before it deletes the volume's object, where admission would have had a say.
        Object::Pv(volume) if volume.spec.reclaim_policy.destroys_data() => {
            let claim = volume.spec.claim_ref.as_ref().map_or("", |it| &it.uid);
            let former = format!("{:?} {claim}", volume.spec.reclaim_policy);
            retain::retaining(change, volume, draft)
                .set(FieldPath::annotation(FORMER_POLICY), former.trim_end())
        }
        Object::Machine(_)
            if meta.kind == kind::CAPI_MACHINE && !meta.annotations.has(SKIP_REMEDIATION.0) =>
        {
            change.set(
                FieldPath::annotation(SKIP_REMEDIATION.0),
                SKIP_REMEDIATION.1,
            )
        }
        _ => change,
    }
}

fn install_policy(case: &Case, draft: &mut Draft) -> Planned {
    const SHARED: &str = "other protected objects may depend on the policy, and the policy affects only labelled objects";
    if protection::is_impossible(case) {
        return halt(protection::IMPOSSIBLE);
    }
    for manifest in MANIFESTS.iter() {
        let created = PlannedWrite::create(manifest.clone());
        match look::<Policy>(case, &created.object)? {
            None => draft.change(created.kept(SHARED)),
            Some(part) if policy::weaknesses(part).is_empty() => {}
            Some(_) => {
                let mended = PlannedWrite::edit(need(case, &created.object)?)
                    .set(FieldPath::new("spec"), manifest["spec"].clone());
                draft.change(
                    mended
                        .because("the installed version was modified")
                        .kept(SHARED),
                );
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
            "A scale-down or rollout of MachineSet {} gets stuck if it picks {name}: the MachineSet retries, and picks no other Machine.",
            owner.name
        )),
        Some(owner) => draft.warn(format!("A rollout of {} {} gets stuck when it reaches {name}.", owner.kind, owner.name)),
        None => {}
    }
    let checks = if meta.kind == kind::CAPI_MACHINE {
        kind::CAPI_HEALTH_CHECK
    } else {
        kind::OPENSHIFT_HEALTH_CHECK
    };
    let checks = case
        .list::<MachineGroup>(Query::within(checks, &meta.namespace))
        .seen;
    for check in checks
        .into_iter()
        .filter(|check| check.spec.selector.matches(&meta.labels))
    {
        let effect = match meta.kind {
            kind::CAPI_MACHINE => "skips it from now on",
            _ => "would retry the delete forever, because this API has no way to opt out",
        };
        draft.warn(format!(
            "If Machine {name} becomes unhealthy, it is not replaced: MachineHealthCheck {} {effect}.",
            check.metadata.name
        ));
    }
}
