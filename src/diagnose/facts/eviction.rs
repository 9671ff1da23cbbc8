//! Which pods a drain evicts, and what the API server answers to each eviction.

use crate::diagnose::knowledge::Case;
use crate::model::objects::{Node, Pdb, Pod, PodPhase};
use crate::model::{Filter, Listing, Query, Text, Truth, kind};

#[derive(Clone, Debug)]
pub enum Refusal<'a> {
    /// The API server will not choose among several budgets.
    Overlap {
        first: &'a Pdb,
        others: Vec<&'a Pdb>,
    },
    /// The budget's status is older than its spec.
    Unprocessed(&'a Pdb),
    Exhausted(&'a Pdb),
}

pub fn pods_on<'a>(case: &Case<'a>, node: &Text) -> Listing<'a, Pod> {
    case.list(Query::all(kind::POD).filtered(Filter::OnNode(node.clone())))
}

/// A drain leaves static pods, and the running pods of DaemonSets.
pub fn is_drained(pod: &Pod) -> bool {
    let is_daemon = pod
        .metadata
        .controller()
        .is_some_and(|owner| owner.kind == kind::DAEMON_SET.name);
    !pod.is_mirror() && (!is_daemon || pod.is_finished())
}

/// Whether a drain still waits for the pod. On a silent node it gives up on those that it has evicted.
pub fn is_awaited(pod: &Pod, node: &Node) -> bool {
    let is_given_up = pod.metadata.is_terminating()
        && node
            .status
            .conditions
            .when("Ready", Truth::Unknown)
            .is_some();
    is_drained(pod) && !is_given_up && !pod.metadata.labels.is("cluster.x-k8s.io/drain", "skip")
}

pub fn budgets_of<'a>(case: &Case<'a>, pod: &Pod) -> Vec<&'a Pdb> {
    let mut budgets = case.all_in::<Pdb>(kind::PDB, &pod.metadata.namespace).seen;
    budgets.retain(|budget| {
        budget
            .spec
            .selector
            .iter()
            .any(|it| it.matches(&pod.metadata.labels))
    });
    budgets
}

/// `None` if no budget that was seen stands in the way.
pub fn refusal<'a>(case: &Case<'a>, pod: &Pod) -> Option<Refusal<'a>> {
    if !pod.is_active() || pod.status.phase == PodPhase::Pending {
        return None;
    }
    let budgets = budgets_of(case, pod);
    let budget = match budgets[..] {
        [] => return None,
        [budget] => budget,
        [first, ref others @ ..] => {
            return Some(Refusal::Overlap {
                first,
                others: others.to_vec(),
            });
        }
    };
    let status = &budget.status;
    let lets_unready_go = budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
        || (status.current_healthy >= status.desired_healthy && status.desired_healthy > 0);
    if !pod.is_ready() && lets_unready_go {
        None
    } else if status.observed_generation < budget.metadata.generation {
        Some(Refusal::Unprocessed(budget))
    } else {
        (status.disruptions_allowed <= 0).then_some(Refusal::Exhausted(budget))
    }
}
