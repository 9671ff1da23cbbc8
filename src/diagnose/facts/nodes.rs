//! Whether a node's kubelet is heard from, and whether the node has its network.

use super::leases::{self, LeaseState};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Trait;
use crate::model::objects::{Lease, Node};
use crate::model::{Condition, ObjectId, Query, Truth, kind};

const LEASES: &str = "kube-node-lease";

pub fn lease<'a>(case: &Case<'a>, node: &Node) -> Option<&'a Lease> {
    case.optionally(|| {
        case.get(&ObjectId::new(kind::LEASE, LEASES, &node.metadata.name))
            .present()
    })
}

/// Asks for every node's lease in one request.
pub fn want_leases(case: &Case) {
    case.optionally(|| case.list::<Lease>(Query::within(kind::LEASE, LEASES)));
}

/// By its lease. Its Ready condition is the fallback, because that freezes with the controller manager.
pub fn lease_state(case: &Case, node: &Node) -> LeaseState {
    let is_unknown = node
        .status
        .conditions
        .when("Ready", Truth::Unknown)
        .is_some();
    match lease(case, node).map(|lease| leases::lease_state(case, lease)) {
        // The node controller may give up on a kubelet before its lease runs out.
        Some(LeaseState::Fresh) if is_unknown && !was_heard_since_unknown(case, node) => {
            LeaseState::Lapsed
        }
        Some(lease_state) => lease_state,
        None if is_unknown => LeaseState::Lapsed,
        None => LeaseState::Fresh,
    }
}

fn was_heard_since_unknown(case: &Case, node: &Node) -> bool {
    let marked = node
        .status
        .conditions
        .named("Ready")
        .and_then(|ready| ready.last_transition_time);
    lease(case, node).and_then(Lease::last_renewal) >= marked
}

/// The condition that says that the node has no pod network.
pub fn lacks_network(node: &Node) -> Option<&Condition> {
    let conditions = &node.status.conditions;
    let unready = conditions
        .when("Ready", Truth::False)
        .filter(|ready| ready.message.contains("NetworkReady=false"));
    unready.or_else(|| conditions.when("NetworkUnavailable", Truth::True))
}

pub const OUT_OF_SERVICE: &str = "node.kubernetes.io/out-of-service";

/// Whether its deleted pods are collected without its kubelet.
pub fn is_out_of_service(node: &Node) -> bool {
    !node.is_ready()
        && node
            .spec
            .taints
            .iter()
            .any(|taint| taint.key == OUT_OF_SERVICE)
}

pub fn has_none(case: &Case) -> bool {
    case.all::<Node>(kind::NODE)
        .complete()
        .is_ok_and(|nodes| nodes.is_empty())
}

/// A managed cluster may be left without nodes on purpose, and then nothing is expected to run.
pub fn is_parked(case: &Case) -> bool {
    case.profile.is(Trait::Managed) && has_none(case)
}
