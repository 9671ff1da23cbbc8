//! Whether a finalizer's controller could clear it now.

use super::{Clearer, clearer};
use crate::{
    diagnose::{
        Case,
        facts::{
            leases::{self, Pulse},
            nodes, pods,
            rbac::{self, Permission},
        },
    },
    model::{
        Access, Identity, Object, ObjectId, Text, kind,
        objects::{Lease, Node, Pod, Workload},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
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

pub fn standing(case: &Case, object: &Object, finalizer: &Text) -> Standing {
    standing_of(case, object, &clearer(case, object, finalizer))
}

pub fn standing_of(case: &Case, object: &Object, clearer: &Clearer) -> Standing {
    match clearer {
        Clearer::BuiltIn(name) => of_built_in(case, name),
        Clearer::Component(id) => of_component(case, &id.name),
        Clearer::Workload { id, .. } => {
            case.get(id).present().map_or(Standing::Unknown, |workload| of_workload(case, workload, object))
        }
        Clearer::Outside => Standing::Outside,
        Clearer::NotFound { .. } => Standing::NotFound,
        Clearer::Unseen(_) => Standing::Unknown,
    }
}

fn of_built_in(case: &Case, name: &str) -> Standing {
    let Some(controller) = case.profile.controller(name) else { return Standing::Unknown };
    let identity = controller.identity();
    let roles = rbac::roles_of(case, &identity, "");
    let is_denied =
        |access| matches!(rbac::permission(case, &identity, &roles, access), Permission::Denied { .. });
    match of_component(case, &controller.host) {
        Standing::Able if controller.needs.iter().any(is_denied) => Standing::Forbidden,
        host => host,
    }
}

fn of_component(case: &Case, name: &str) -> Standing {
    // It has answered, or there would be no object to ask about.
    if name == "kube-apiserver" {
        return Standing::Able;
    }
    let lease = case
        .profile
        .components
        .get(name)
        .and_then(|component| case.get::<Lease>(&component.lease()).present());
    match lease.map(|lease| leases::pulse(case, lease)) {
        Some(Pulse::Fresh) => Standing::Able,
        Some(Pulse::Lapsed) => Standing::Down,
        Some(Pulse::Returning) | None => Standing::Unknown,
    }
}

fn of_workload(case: &Case, workload: &Workload, object: &Object) -> Standing {
    let is_on_silent_node = |pod: &Pod| {
        let node = case.optionally(|| case.get::<Node>(&ObjectId::cluster(kind::NODE, &pod.spec.node_name)));
        node.present().is_some_and(|node| nodes::pulse(case, node) == Pulse::Lapsed)
    };
    let serves = |pod: &&Pod| pod.is_ready() && pod.is_active() && !is_on_silent_node(pod);
    let replicas = pods::of(case, workload);
    let runs = replicas.seen.iter().any(serves) || (replicas.gap.is_some() && workload.reported_ready() > 0);
    match (runs, replicas.gap) {
        (false, Some(_)) if workload.desired() > 0 => Standing::Unknown,
        (false, _) => Standing::Down,
        // One that has no account of its own and no grant is taken to bring other credentials.
        _ if workload.pod_spec().account() != "default"
            && may(case, workload, EDIT, object) == Some(false) =>
        {
            Standing::Forbidden
        }
        _ => Standing::Able,
    }
}

/// The verbs that can take a finalizer off.
pub(super) const EDIT: &[&str] = &["update", "patch"];

/// Whether the workload's account has any of these verbs on the object. `None` if that is unseen.
pub fn may(case: &Case, workload: &Workload, verbs: &[&str], object: &Object) -> Option<bool> {
    let meta = object.meta();
    let account = workload.metadata.id().sibling(kind::SERVICE_ACCOUNT, workload.pod_spec().account());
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
    if verbs.iter().map(access).any(|edit| roles.seen.iter().any(|role| role.allows(&edit))) {
        return Some(true);
    }
    // Without the name, one review serves every object of the namespace.
    let review =
        |verb| rbac::permission(case, &identity, &roles, &Access { name: Text::default(), ..access(verb) });
    let reviews: Vec<Permission> = verbs.iter().map(review).collect();
    if reviews.contains(&Permission::Granted) {
        return Some(true);
    }
    reviews.iter().all(|review| matches!(review, Permission::Denied { .. })).then_some(false)
}
