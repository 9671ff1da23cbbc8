//! How many pods a DaemonSet should have, and whether its own count will do.

use super::{nodes, placement};
use crate::diagnose::knowledge::Case;
use crate::model::kind;
use crate::model::objects::{Node, Workload};

/// Reading the pods of a DaemonSet on more nodes than this would take longer than a startup verdict may.
const WIDE: i32 = 500;

/// The nodes in service that it belongs on.
pub fn homes<'a>(case: &Case<'a>, daemon: &Workload) -> Vec<&'a Node> {
    let mut nodes = case.optionally(|| case.all::<Node>(kind::NODE).seen);
    nodes.retain(|node| {
        placement::daemon_belongs(daemon.pod_spec(), node) && !nodes::is_retired(case, node)
    });
    nodes
}

/// Its own count is trusted only once its controller has made one for the current spec.
pub fn desired(case: &Case, daemon: &Workload) -> usize {
    let nodes = case
        .optionally(|| case.all::<Node>(kind::NODE).seen)
        .into_iter();
    let retired = nodes.filter(|node| {
        nodes::is_retired(case, node) && placement::daemon_belongs(daemon.pod_spec(), node)
    });
    let reported = usize::try_from(daemon.desired())
        .unwrap_or_default()
        .saturating_sub(retired.count());
    if reported > 0 && is_status_current(daemon) {
        reported
    } else {
        homes(case, daemon).len().max(reported)
    }
}

fn is_status_current(daemon: &Workload) -> bool {
    daemon.status.observed_generation >= daemon.metadata.generation
}

/// Whether it runs on so many nodes, and so well by its status, that only its troubled pods are read.
pub fn is_taken_at_its_word(workload: &Workload) -> bool {
    let (ready, desired) = (workload.reported_ready(), workload.desired());
    workload.metadata.kind == kind::DAEMON_SET
        && desired > WIDE
        && is_status_current(workload)
        && ready >= desired - desired / 4
}
