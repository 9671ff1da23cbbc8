//! Whether a node's kubelet is heard from, and whether the node has its network.

use jiff::{SignedDuration, Timestamp};

use super::leases::{self, LeaseState};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Trait;
use crate::model::objects::{Lease, Node, Taint};
use crate::model::{Condition, ObjectId, Query, Truth, kind};

const LEASES: &str = "kube-node-lease";
/// A kubelet posts its status this often, even when nothing has changed.
const STATUS_PERIOD: SignedDuration = SignedDuration::from_mins(5);
/// An autoscaler that has not removed a node by then has failed to.
const SCALE_DOWN: SignedDuration = SignedDuration::from_hours(1);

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
        None if is_unknown || old_heartbeat(case, node).is_some() => LeaseState::Lapsed,
        None => LeaseState::Fresh,
    }
}

/// When the node's status was last posted, if that was long before the dump was taken.
pub fn old_heartbeat(case: &Case, node: &Node) -> Option<Timestamp> {
    let posted = node.status.conditions.named("Ready")?.last_heartbeat_time?;
    (case.is_dump() && case.has_lasted(posted, STATUS_PERIOD + leases::DUMP_MARGIN))
        .then_some(posted)
}

/// The taint which shows that the node was shut down on purpose, to make the cluster smaller.
pub fn scale_down<'a>(case: &Case, node: &'a Node) -> Option<&'a Taint> {
    node.spec
        .taints
        .iter()
        .find(|taint| match taint.key.as_str() {
            "ToBeDeletedByClusterAutoscaler" => {
                let began = taint
                    .value
                    .parse()
                    .ok()
                    .and_then(|seconds| Timestamp::from_second(seconds).ok());
                !began.is_some_and(|began| case.has_lasted(began, SCALE_DOWN))
            }
            "karpenter.sh/disrupted" | "karpenter.sh/disruption" => true,
            // Any machine that is off gets this one, but only some providers keep stopped machines for later.
            "node.cloudprovider.kubernetes.io/shutdown" => case.profile.is(Trait::StopsSpareNodes),
            _ => false,
        })
}

/// Whether the node has left service in a scale-down.
pub fn is_retired(case: &Case, node: &Node) -> bool {
    scale_down(case, node).is_some()
        && !(node.is_ready() && lease_state(case, node) == LeaseState::Fresh)
}

/// Whether the node gets its network, Service routing and DNS from its provider, with no pod for any.
pub fn is_self_contained(case: &Case, node: &Node) -> bool {
    let mut marks = case.profile.self_contained_nodes.iter();
    marks.any(|(key, value)| node.metadata.labels.is(key, value))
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
