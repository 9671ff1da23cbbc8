//! Whether a finalizer's controller could clear it now.

use super::controller::{FinalizerController, controller_of};
use crate::diagnose::facts::leases::LeaseState;
use crate::diagnose::facts::rbac::Permission;
use crate::diagnose::facts::{leases, nodes, pods, rbac};
use crate::diagnose::knowledge::Case;
use crate::model::objects::{Lease, Node, Pod, Workload};
use crate::model::{Access, Identity, Object, ObjectId, Text, kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ControllerState {
    /// It runs, and nothing shows that it lacks a permission.
    Able,
    /// It is installed, but does not run.
    Down,
    /// It runs, but may not edit the object.
    Forbidden,
    /// It has no workload here, and the catalogue says that a provider may run it.
    Outside,
    /// Every workload was seen, and none is it.
    NotFound,
    /// Something needed to tell is unseen.
    Unknown,
}

pub fn controller_state(case: &Case, object: &Object, finalizer: &Text) -> ControllerState {
    state_of(case, object, &controller_of(case, object, finalizer))
}

pub fn state_of(case: &Case, object: &Object, controller: &FinalizerController) -> ControllerState {
    match controller {
        FinalizerController::BuiltIn(name) => of_built_in(case, name),
        FinalizerController::Component(id) => of_component(case, &id.name),
        FinalizerController::Workload { id, .. } => case
            .get(id)
            .present()
            .map_or(ControllerState::Unknown, |workload| {
                of_workload(case, workload, object)
            }),
        FinalizerController::Outside => ControllerState::Outside,
        FinalizerController::NotFound { .. } => ControllerState::NotFound,
        FinalizerController::Unseen(_) => ControllerState::Unknown,
    }
}

fn of_built_in(case: &Case, name: &str) -> ControllerState {
    let Some(controller) = case.profile.controller(name) else {
        return ControllerState::Unknown;
    };
    let identity = controller.identity();
    let roles = rbac::roles_of(case, &identity, "");
    let is_denied = |access| {
        matches!(
            rbac::permission(case, &identity, &roles, access),
            Permission::Denied { .. }
        )
    };
    match of_component(case, &controller.host) {
        ControllerState::Able if controller.needs.iter().any(is_denied) => {
            ControllerState::Forbidden
        }
        host => host,
    }
}

fn of_component(case: &Case, name: &str) -> ControllerState {
    // It has answered, or there would be no object to ask about.
    if name == "kube-apiserver" {
        return ControllerState::Able;
    }
    let lease = case
        .profile
        .components
        .get(name)
        .and_then(|component| case.get::<Lease>(&component.lease()).present());
    match lease.map(|lease| leases::lease_state(case, lease)) {
        Some(LeaseState::Fresh) => ControllerState::Able,
        Some(LeaseState::Lapsed) => ControllerState::Down,
        Some(LeaseState::Returning) | None => ControllerState::Unknown,
    }
}

fn of_workload(case: &Case, workload: &Workload, object: &Object) -> ControllerState {
    let is_on_silent_node = |pod: &Pod| {
        let node = case
            .optionally(|| case.get::<Node>(&ObjectId::cluster(kind::NODE, &pod.spec.node_name)));
        node.present()
            .is_some_and(|node| nodes::lease_state(case, node) == LeaseState::Lapsed)
    };
    let serves = |pod: &&Pod| pod.is_ready() && pod.is_active() && !is_on_silent_node(pod);
    let replicas = pods::of(case, workload);
    let runs = replicas.seen.iter().any(serves)
        || (replicas.gap.is_some() && workload.reported_ready() > 0);
    match (runs, replicas.gap) {
        (false, Some(_)) if workload.desired() > 0 => ControllerState::Unknown,
        (false, _) => ControllerState::Down,
        // One that has no account of its own and no grant is taken to bring other credentials.
        _ if workload.pod_spec().account() != "default"
            && may(case, workload, EDIT, object) == Some(false) =>
        {
            ControllerState::Forbidden
        }
        _ => ControllerState::Able,
    }
}

/// The verbs that can take a finalizer off.
pub(super) const EDIT: &[&str] = &["update", "patch"];

/// Whether the workload's account has any of these verbs on the object. `None` if that is unseen.
pub fn may(case: &Case, workload: &Workload, verbs: &[&str], object: &Object) -> Option<bool> {
    let meta = object.meta();
    let account = workload
        .metadata
        .id()
        .sibling(kind::SERVICE_ACCOUNT, workload.pod_spec().account());
    let identity = Identity::account(&account);
    let resource = case.resource(meta.kind)?.plural.clone();
    let roles = case.optionally(|| rbac::roles_of(case, &identity, &meta.namespace));
    let access = |verb: &&str| Access {
        verb: (*verb).into(),
        group: meta.kind.group.into(),
        resource: resource.clone(),
        namespace: meta.namespace.clone(),
        name: meta.name.clone(),
        who: None,
    };
    if verbs
        .iter()
        .map(access)
        .any(|edit| roles.seen.iter().any(|role| role.allows(&edit)))
    {
        return Some(true);
    }
    // Without the name, one review serves every object of the namespace.
    let review = |verb| {
        rbac::permission(
            case,
            &identity,
            &roles,
            &Access {
                name: Text::default(),
                ..access(verb)
            },
        )
    };
    let reviews: Vec<Permission> = verbs.iter().map(review).collect();
    if reviews.contains(&Permission::Granted) {
        return Some(true);
    }
    reviews
        .iter()
        .all(|review| matches!(review, Permission::Denied { .. }))
        .then_some(false)
}
