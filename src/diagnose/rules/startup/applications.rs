//! The last phase: everything else that runs. Only what is troubled is read, and it is a warning at most.

use std::collections::BTreeSet;

use super::{claim, missing, node, pod, workload};
use crate::diagnose::facts::{daemons, pods, system};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::Examined;
use crate::model::objects::{ClaimPhase, Pod, Pvc, Workload};
use crate::model::{Filter, Kind, Listing, Meta, ObjectId, Query, Slim, kind};

fn troubled<'a, T: Slim>(case: &Case<'a>, kind: Kind, namespace: &str) -> Listing<'a, T> {
    case.list(Query::within(kind, namespace).filtered(Filter::Troubled))
}

/// Those that should be running. Deletions have rules of their own.
pub fn troubled_pods<'a>(case: &Case<'a>, namespace: &str) -> Listing<'a, Pod> {
    let mut pods = troubled::<Pod>(case, kind::POD, namespace);
    pods.seen.retain(|pod| pod.is_active());
    pods
}

pub fn phase(case: &Case) -> Examined {
    let mut told: BTreeSet<ObjectId> = case
        .optionally(|| system::workloads(case))
        .iter()
        .filter(|(_, workload)| !daemons::is_taken_at_its_word(workload))
        .map(|(_, workload)| workload.metadata.id())
        .collect();
    let is_leaving = |meta: &Meta| {
        meta.is_terminating()
            || meta.id().namespace_id().is_some_and(|namespace| {
                case.optionally(|| missing::takes_no_objects(case, &namespace))
            })
    };
    let mut unready = troubled_pods(case, "");
    let crowd = node::crowd::of(case);
    // Where many nodes are silent nearly every workload is short, and only a refusal of its pods is news.
    let needs_a_look = |workload: &Workload, unready: &[&Pod]| {
        let has_unseen_trouble = || {
            let own = unready
                .iter()
                .filter(|pod| pod.metadata.is_owned_by(&workload.metadata))
                .count();
            usize::try_from(workload.desired() - workload.reported_ready())
                .is_ok_and(|missing| missing > own)
        };
        workload.status.conditions.holds("ReplicaFailure")
            || (crowd.is_empty()
                && (!daemons::is_taken_at_its_word(workload) || has_unseen_trouble()))
    };
    let mut examined = Examined {
        is_present: unready.gap.is_none() || case.holds_some(kind::POD),
        gap: unready.gap,
        ..Examined::default()
    };
    for kind in [
        kind::DEPLOYMENT,
        kind::STATEFUL_SET,
        kind::DAEMON_SET,
        kind::REPLICATION_CONTROLLER,
    ] {
        let workloads = troubled::<Workload>(case, kind, "");
        examined = examined.and(workloads.gap.map(Examined::unseen).unwrap_or_default());
        for workload in workloads.seen {
            if needs_a_look(workload, &unready.seen)
                && !is_leaving(&workload.metadata)
                && told.insert(workload.metadata.id())
            {
                examined
                    .impairing
                    .extend(case.once_about(&workload.metadata, || {
                        workload::assess(case, workload).findings
                    }));
            }
        }
    }
    unready
        .seen
        .retain(|pod| !crowd.holds(&pod.spec.node_name) && !pods::is_retired_daemon(case, pod));
    // A workload's status can be stale, and a pod may have no workload.
    for pod in unready
        .seen
        .into_iter()
        .filter(|pod| !is_leaving(&pod.metadata))
    {
        let subject = case
            .optionally(|| pods::workload_of(case, &pod.metadata))
            .or_else(|| pod::component_of(pod))
            .unwrap_or_else(|| pod.metadata.id());
        if !told.contains(&subject) {
            examined.impairing.extend(pod::examine(case, pod, &subject));
        }
    }
    let claims = case.optionally(|| troubled::<Pvc>(case, kind::PVC, "").seen);
    let lost = claims
        .into_iter()
        .filter(|claim| claim.status.phase == ClaimPhase::Lost && !is_leaving(&claim.metadata));
    examined
        .impairing
        .extend(lost.flat_map(|claim| claim::examine(case, claim)));
    examined
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::Fixture;

    fn web(pod_status: &str) -> Fixture {
        Fixture::healthy().with(&format!("
            id: ReplicationController/shop/web
            spec: {{replicas: 1, selector: {{app: web}}}}
            status: {{replicas: 1, readyReplicas: 1}}
            ---
            id: Pod/shop/web-x
            metadata: {{labels: {{app: web}}, ownerReferences: [{{apiVersion: v1, kind: ReplicationController, name: web, controller: true}}]}}
            spec: {{nodeName: node-a}}
            status: {pod_status}"))
    }

    #[test]
    fn a_crash_loop_is_a_warning_even_under_a_healthy_status() {
        web(
            "{phase: Running, containerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]}",
        )
        .assert_check("degraded crash-loop:ReplicationController/shop/web");
    }

    #[test]
    fn pods_that_are_starting_or_finished_raise_nothing() {
        for status in [
            "{conditions: [{type: Ready, status: 'False', lastTransitionTime: -9s}]}",
            "{phase: Failed}",
        ] {
            web(status).assert_check("ready");
        }
    }
}
