//! Re-creates missing namespaces, accounts, roles and bindings, and gives back the verbs that a role has lost.

mod account;
mod aggregated;
mod definitions;
mod rbac;

use itertools::Itertools;

use crate::action::plan::{CannotPlan, Draft, Planned, PlannedWrite, halt, look};
use crate::diagnose::Case;
use crate::diagnose::facts::aggregation::Supply;
use crate::diagnose::facts::definitions::DefinitionSource;
use crate::diagnose::facts::rbac::Permission;
use crate::diagnose::facts::{rbac as grants, system as system_facts};
use crate::diagnose::knowledge::profile::{Controller, Presence, Trait};
use crate::model::objects::{Binding, Role};
use crate::model::{Object, ObjectId, kind};

pub fn system(case: &Case, draft: &mut Draft) -> Planned {
    each(case, &lacking(case), draft);
    Ok(())
}

pub fn one(case: &Case, id: &ObjectId, draft: &mut Draft) -> Planned {
    restore(case, id, draft)?;
    if id.kind == kind::NAMESPACE {
        each(case, &lacking_in(case, id), draft);
    }
    Ok(())
}

/// One that cannot be restored does not keep the others from it.
fn each(case: &Case, ids: &[ObjectId], draft: &mut Draft) {
    for id in ids {
        if let Err(CannotPlan(why)) = restore(case, id, draft)
            && !draft.left_out.contains(&why)
        {
            draft.left_out.push(why);
        }
    }
}

fn restore(case: &Case, id: &ObjectId, draft: &mut Draft) -> Planned {
    if draft.creates(id) {
        return Ok(());
    }
    if let Some(namespace) = id.namespace_id() {
        let is_ours = case.profile.is_system_namespace(&namespace.name)
            || lacking_in(case, &namespace).contains(id);
        if !is_ours && look::<Object>(case, &namespace)?.is_none() {
            return halt(format!(
                "{namespace} does not exist. Restore that namespace first, by name."
            ));
        }
        restore(case, &namespace, draft)?;
    }
    let present = look::<Object>(case, id)?;
    if present.is_some_and(|object| object.meta().is_terminating()) {
        let target = format!("{}/{}", id.kind.for_kubectl(), id.name);
        return halt(format!(
            "{id} is terminating, and its deletion must finish first. Run `unwedge recover {target}`."
        ));
    }
    let planned = draft.changes.len();
    match (id.kind, present) {
        (kind::NAMESPACE | kind::SERVICE_ACCOUNT, Some(_)) => Ok(()),
        (kind::NAMESPACE, None) => {
            draft.change(PlannedWrite::create(definitions::or_bare(case, id)));
            Ok(())
        }
        (kind::SERVICE_ACCOUNT, None) => account::create(case, id, draft),
        (kind::CLUSTER_ROLE | kind::ROLE, _) => rbac::role(case, id, draft),
        (kind::CLUSTER_ROLE_BINDING | kind::ROLE_BINDING, _) => rbac::binding(case, id, draft),
        _ => halt(format!(
            "unwedge restores only namespaces, ServiceAccounts, and RBAC roles and bindings. Re-create {id} from its original manifest."
        )),
    }?;
    if draft.changes.len() > planned
        && let Some(DefinitionSource::Earlier(minor)) =
            definitions::find(case, id).map(|it| it.source)
    {
        draft.confirm(id, format!("This cluster is newer than any version whose roles unwedge knows, so {id} is restored as in Kubernetes 1.{minor}. Restarting the API server would restore the default for this cluster's version."));
    }
    Ok(())
}

/// What the system should have and has not: the profile's objects, and the accounts of its workloads.
pub fn lacking(case: &Case) -> Vec<ObjectId> {
    let is_absent = |id: &ObjectId| case.object(id).is_absent();
    let namespaces = case.profile.namespaces.iter();
    let required = namespaces.filter(|(_, presence)| **presence == Presence::Required);
    let mut lacking: Vec<ObjectId> = required
        .map(|(name, _)| ObjectId::cluster(kind::NAMESPACE, name))
        .filter(is_absent)
        .collect();
    let controllers = case.profile.controllers.iter();
    for controller in controllers.filter(|controller| is_installed(case, controller)) {
        let account = controller.account.clone().filter(is_absent);
        lacking.extend(account.filter(|_| uses_account(case, controller)));
        let (role, binding) = (controller.role(), controller.binding());
        let is_denied = is_denied(case, controller);
        let is_short =
            |role: &Role| is_denied && !controller.needs.iter().all(|need| role.allows(need));
        let is_astray = |binding: &Binding| {
            is_denied && !(binding.role() == role && binding.binds(&controller.identity()))
        };
        let lacks_binding =
            is_absent(&binding) || case.get(&binding).present().is_some_and(is_astray);
        let lacks_role = match case.get::<Role>(&role).present() {
            Some(present) if present.is_aggregated() => {
                lacking.extend(broken_feeders(case, present, controller));
                false
            }
            present => is_absent(&role) || present.is_some_and(is_short),
        };
        lacking.extend(lacks_role.then_some(role));
        lacking.extend(lacks_binding.then_some(binding));
    }
    let accounts = system_facts::workloads(case).into_iter().map(|(_, it)| {
        let account = it.pod_spec().account();
        it.metadata.id().sibling(kind::SERVICE_ACCOUNT, account)
    });
    lacking.extend(accounts.filter(is_absent));
    lacking.into_iter().unique().collect()
}

fn broken_feeders(case: &Case, role: &Role, controller: &Controller) -> Vec<ObjectId> {
    let needs: Vec<_> = controller.needs.iter().collect();
    let broken = Supply::of(case, role)
        .map(|supply| supply.broken_for(&needs))
        .unwrap_or_default();
    broken.iter().map(|it| it.defined.metadata.id()).collect()
}

pub fn lacking_in(case: &Case, namespace: &ObjectId) -> Vec<ObjectId> {
    lacking(case)
        .into_iter()
        .filter(|id| id.namespace == namespace.name)
        .collect()
}

/// A provider may leave out what upstream always has.
fn is_installed(case: &Case, controller: &Controller) -> bool {
    let exists = |id: &ObjectId| case.object(id).present().is_some();
    let has_trace = exists(&controller.role()) || exists(&controller.binding());
    // Without the account that it acts as, an optional controller is not taken to be there.
    let is_relied_on = !controller.needs.is_empty() && controller.presence == Presence::Optional;
    let mut baselines = case.knowledge.baseline.iter();
    let was_there = baselines.any(|it| it.definition(&controller.binding()).is_some());
    has_trace
        || was_there
        || (is_relied_on && controller.account.iter().any(exists))
        || (controller.presence == Presence::Required && !case.profile.is(Trait::Managed))
}

/// A controller manager that is not told to use one account for each controller makes none.
fn uses_account(case: &Case, controller: &Controller) -> bool {
    let controllers = case.profile.controllers.iter();
    let siblings = controllers.filter(|other| other.host == controller.host);
    let (present, absent): (Vec<_>, Vec<_>) = siblings
        .filter_map(|other| other.account.as_ref())
        .partition(|account| case.object(account).present().is_some());
    controller.presence == Presence::Optional || present.len() > absent.len()
}

fn is_denied(case: &Case, controller: &Controller) -> bool {
    let identity = controller.identity();
    let roles = grants::roles_of(case, &identity, "");
    let mut needs = controller.needs.iter();
    needs.any(|access| {
        matches!(
            grants::permission(case, &identity, &roles, access),
            Permission::Denied { .. }
        )
    })
}
