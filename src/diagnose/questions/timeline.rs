//! What happened around the trouble: edits, rollouts, restarts and deletions, as far as the cluster still shows them.

use std::collections::BTreeSet;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use crate::diagnose::facts::{boot, dependents, pods};
use crate::diagnose::graph::annotate;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Happening, Moment, PhaseState, Report, Severity, words};
use crate::model::objects::{Event, Pod, Workload};
use crate::model::{Filter, Manager, Meta, Object, ObjectId, Query, Urgency, kind};

/// How far it looks back from the first sign of trouble, or with none, from now.
const LEAD_UP: SignedDuration = SignedDuration::from_hours(1);
const MOST_FINDINGS: usize = 30;
/// Of each sort, the latest are kept.
const MOST_ALIKE: usize = 20;

/// The changes of phases that were watched are in the report already.
pub fn moments(case: &Case, report: &Report) -> Vec<Moment> {
    let mut moments = of_report(report);
    if case.is_reachable() {
        let now = case.now_until(|now| now.checked_add(SignedDuration::from_mins(1)).ok());
        let first = moments
            .iter()
            .chain(&report.timeline)
            .map(|it| it.at)
            .min()
            .unwrap_or(now);
        let start = first.checked_sub(LEAD_UP).unwrap_or(first);
        let seen = case.with_urgency(Urgency::Background, || {
            case.optionally(|| of_cluster(case, report))
        });
        let recent = seen
            .into_iter()
            .filter(|it| it.at >= start || it.what == Happening::Deletion);
        for alike in recent.into_group_map_by(|it| it.what.word()).into_values() {
            moments.extend(alike.into_iter().sorted().rev().dedup().take(MOST_ALIKE));
        }
    }
    moments.sort();
    moments
}

fn moment(at: Timestamp, what: Happening, text: String) -> Moment {
    Moment {
        at,
        what,
        text: text.into(),
    }
}

fn of_report(report: &Report) -> Vec<Moment> {
    let grave = report
        .findings
        .iter()
        .filter(|it| it.severity > Severity::Note)
        .take(MOST_FINDINGS);
    let faults = grave.filter_map(|it| {
        Some(moment(
            it.since?,
            Happening::Fault,
            format!("{}: {}.", it.object(), it.state),
        ))
    });
    let blocked = report
        .phases
        .iter()
        .filter(|phase| phase.state == PhaseState::Blocked);
    let failures = blocked.map(|phase| {
        let since = phase
            .findings
            .iter()
            .filter_map(|id| report.get(id)?.since)
            .min();
        let text = format!(
            "The phase \"{}\" failed at this time, or earlier.",
            phase.title
        );
        moment(
            since.unwrap_or(report.at),
            Happening::FailedBy(phase.id.clone()),
            text,
        )
    });
    faults.chain(failures).collect()
}

fn of_cluster(case: &Case, report: &Report) -> Vec<Moment> {
    let grave = report
        .findings
        .iter()
        .filter(|it| it.severity > Severity::Note)
        .take(MOST_FINDINGS);
    let mut ids: BTreeSet<ObjectId> = grave
        .map(|it| it.object().clone())
        .chain(report.subject.clone())
        .filter(|id| id.kind.is_api_object())
        .collect();
    let workloads = ids
        .iter()
        .filter(|id| id.kind.is_workload())
        .filter_map(|id| case.get::<Workload>(id).present())
        .collect_vec();
    ids.extend(
        workloads
            .iter()
            .flat_map(|it| dependents::needs_of(it.pod_spec(), &it.metadata.namespace)),
    );
    let objects = ids
        .iter()
        .filter_map(|id| case.object(id).present())
        .collect_vec();
    let mut moments = objects
        .iter()
        .flat_map(|it| edits(it).into_iter().chain(deletion(it.meta())))
        .collect_vec();
    let own_pods = workloads.iter().flat_map(|it| pods::of(case, it).seen);
    let named_pods = objects.iter().filter_map(|it| {
        if let Object::Pod(pod) = it {
            Some(&**pod)
        } else {
            None
        }
    });
    moments.extend(own_pods.chain(named_pods).flat_map(restarts));
    for workload in workloads
        .iter()
        .filter(|it| it.metadata.kind == kind::DEPLOYMENT)
    {
        moments.extend(revisions(case, workload));
    }
    let sweeping = case.once(|| annotate::sweeping_changes(case));
    moments.extend(
        sweeping
            .iter()
            .filter(|it| !ids.contains(&it.object))
            .map(|it| {
                moment(
                    it.at,
                    Happening::Change,
                    format!("{} changed {}.", it.by, it.object),
                )
            }),
    );
    moments.extend(
        boot::api_return(case)
            .map(|at| moment(at, Happening::Restart, "The API server started.".into())),
    );
    moments.extend(by_events(case, "Rebooted", |event| {
        (
            Happening::Restart,
            format!("Node {} rebooted.", event.involved_object.name),
        )
    }));
    if report.subject.is_none() {
        moments.extend(
            case.all::<Object>(kind::NAMESPACE)
                .seen
                .into_iter()
                .filter_map(|it| deletion(it.meta())),
        );
        moments.extend(by_events(case, "ScalingReplicaSet", |event| {
            let about = &event.involved_object;
            (
                Happening::Rollout,
                format!(
                    "Deployment {}/{}: {}.",
                    about.namespace, about.name, event.message
                ),
            )
        }));
    }
    moments
}

/// The API server keeps only each field manager's latest write.
fn edits(object: &Object) -> Vec<Moment> {
    let meta = object.meta();
    let state = if matches!(object, Object::Node(it) if it.spec.unschedulable) {
        ", which is cordoned"
    } else {
        ""
    };
    // Controllers edit a node as its health changes, which is an effect and no clue.
    let is_routine = |manager: &str| manager == "kube-controller-manager" || manager == "kubelet";
    let entries = meta
        .managed_fields
        .iter()
        .filter(|it| it.subresource != "status" && !is_routine(&it.manager));
    let edit = |entry: &Manager| {
        let verb = if entry.time == meta.creation_timestamp {
            "created"
        } else {
            "changed"
        };
        Some(moment(
            entry.time?,
            Happening::Change,
            format!("{} {verb} {}{state}.", entry.manager, meta.id()),
        ))
    };
    entries.filter_map(edit).collect()
}

fn deletion(meta: &Meta) -> Option<Moment> {
    let grace = SignedDuration::from_secs(
        meta.deletion_grace_period_seconds
            .unwrap_or_default()
            .into(),
    );
    let asked = meta.deletion_timestamp?.checked_sub(grace).ok()?;
    Some(moment(
        asked,
        Happening::Deletion,
        format!("The deletion of {} began.", meta.id()),
    ))
}

fn restarts(pod: &Pod) -> Vec<Moment> {
    let restarted = pod.container_statuses().filter_map(|status| {
        let end = status.last_state.terminated.as_ref()?;
        let count = words::count(usize::try_from(status.restart_count).ok()?, "restart");
        let text = format!(
            "The container {} of {} exited with code {} ({}), and has had {count}.",
            status.name,
            pod.metadata.id(),
            end.exit_code,
            end.reason
        );
        Some(moment(end.finished_at?, Happening::Restart, text))
    });
    restarted.collect()
}

fn revisions(case: &Case, deployment: &Workload) -> Vec<Moment> {
    let meta = &deployment.metadata;
    let sets = case.list::<Workload>(
        Query::within(kind::REPLICA_SET, &meta.namespace).labelled(&deployment.spec.selector),
    );
    let rollout = |set: &Workload| {
        let revision = set
            .metadata
            .annotations
            .get("deployment.kubernetes.io/revision")?;
        let images = words::some_of(set.pod_spec().containers.iter().map(|it| &it.image));
        let text = format!(
            "{} began to roll out revision {revision}, with {images}.",
            meta.id()
        );
        Some(moment(
            set.metadata.creation_timestamp?,
            Happening::Rollout,
            text,
        ))
    };
    sets.seen
        .into_iter()
        .filter(|set| set.metadata.is_owned_by(meta))
        .filter_map(rollout)
        .collect()
}

fn by_events(
    case: &Case,
    reason: &str,
    tell: impl Fn(&Event) -> (Happening, String),
) -> Vec<Moment> {
    let events = case
        .list::<Event>(Query::all(kind::EVENT).filtered(Filter::Reason(reason.into())))
        .seen;
    let told = events.into_iter().filter_map(|event| {
        let (what, text) = tell(event);
        Some(moment(event.last_seen()?, what, text))
    });
    told.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::fixture::Fixture;
    use crate::diagnose::{Depth, Timeline, check};

    fn broken() -> Fixture {
        Fixture::healthy().without("Pod/kube-system/coredns-*").with("
            id: Deployment/kube-system/coredns
            metadata: {managedFields: [{manager: helm, time: -9h}, {manager: kubectl-edit, time: -5m}]}
            spec: {template: {spec: {serviceAccountName: typo}}}
            ---
            id: ReplicaSet/kube-system/coredns-7d4
            metadata: {creationTimestamp: -4m, annotations: {deployment.kubernetes.io/revision: '2'}}
            spec: {template: {spec: {containers: [{image: 'coredns:2'}]}}}")
    }

    #[test]
    fn the_edit_before_the_trouble_comes_first_and_old_ones_are_left_out() {
        let moments = broken().examine(|case| moments(case, &check(case, Depth::Watched)));
        assert_eq!(
            moments.iter().map(|it| it.text.as_str()).collect_vec(),
            [
                "kubectl-edit changed Deployment kube-system/coredns.",
                "Deployment kube-system/coredns began to roll out revision 2, with coredns:2.",
                "The phase \"DNS\" failed at this time, or earlier.",
            ]
        );
    }

    #[test]
    fn a_phase_that_was_watched_has_its_own_moments() {
        let (mut watch, mut reports) = (
            Timeline::default(),
            [Fixture::healthy(), broken(), Fixture::healthy()].map(|it| it.check()),
        );
        reports.iter_mut().for_each(|report| watch.follow(report));
        assert_eq!(
            Moment::in_order(&reports[2].timeline)
                .iter()
                .map(|it| it.text.as_str())
                .collect_vec(),
            [
                "The phase \"DNS\" went down.",
                "The phase \"DNS\" came back."
            ]
        );
    }
}
