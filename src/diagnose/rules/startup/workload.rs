//! A workload that has fewer ready pods than it wants. Pods are counted, because a status can be stale.

use jiff::{SignedDuration, Timestamp};

use super::{admission, node, pod};
use crate::diagnose::facts::{daemons, placement, pods, system};
use crate::diagnose::knowledge::{Case, PATIENCE};
use crate::diagnose::vocabulary::{Finding, Lead, Nature, Remedy, Repair, Rule, kubectl_on, words};
use crate::model::objects::{Pod, Workload};
use crate::model::{Gap, Listing, Truth, kind};

pub const SHORT: Rule = Rule {
    id: "workload-short",
    description: "A workload has fewer pods than desired, or cannot create the pods of a rollout. Admission, and the \
        controller that should create the pods, are checked next.",
    #[cfg(test)]
    fixtures: tests::short_fixtures,
};

pub const SCALED_TO_ZERO: Rule = Rule {
    id: "scaled-to-zero",
    description: "A workload that something depends on is scaled to 0 replicas.",
    #[cfg(test)]
    fixtures: tests::scaled_to_zero_fixtures,
};

pub struct Assessment {
    pub ready: usize,
    pub desired: usize,
    pub findings: Vec<Finding>,
    /// Set if the pods are unseen, and the counts are those of the status.
    pub gap: Option<Gap>,
}

impl Assessment {
    /// One replica serves for all, while a DaemonSet's pod serves only its own node.
    pub fn is_up(&self, workload: &Workload) -> bool {
        self.ready > 0
            && (workload.metadata.kind != kind::DAEMON_SET
                || node::is_enough(self.ready, self.desired))
    }
}

pub fn assess(case: &Case, workload: &Workload) -> Assessment {
    let (id, desired) = (workload.metadata.id(), desired(case, workload));
    if desired == 0 && !matches!(id.kind, kind::DAEMON_SET | kind::JOB) {
        return Assessment {
            ready: 0,
            desired,
            findings: vec![scaled_to_zero(workload)],
            gap: None,
        };
    }
    let Listing { seen: mut all, gap } = pods::of(case, workload);
    all.retain(|pod| !pods::is_retired_daemon(case, pod));
    if let Some(gap) = gap {
        return by_status(case, workload, &all, desired, gap);
    }
    let (serving, unready): (Vec<&Pod>, Vec<&Pod>) = all
        .iter()
        .filter(|pod| pod.is_active())
        .partition(|pod| pods::is_serving(case, pod));
    let mut findings: Vec<Finding> = unready
        .iter()
        .flat_map(|pod| pod::examine(case, pod, &id))
        .collect();
    findings.extend(
        serving
            .iter()
            .filter_map(|pod| pod::between_crashes(case, pod, &id)),
    );
    fold_stages(&mut findings);
    let existing = serving.len() + unready.len();
    // A StatefulSet makes its next pod only once the ones before are ready.
    let awaits_its_turn = id.kind == kind::STATEFUL_SET
        && (!unready.is_empty() || serving.iter().any(|pod| is_maturing(case, workload, pod)));
    if workload.spec.paused
        && existing < desired
        && !workload.status.conditions.holds("ReplicaFailure")
        && workload.status.replicas < workload.desired()
    {
        findings.push(paused(case, workload, existing, desired));
    } else if (existing < desired && !awaits_its_turn)
        || workload.status.conditions.holds("ReplicaFailure")
        || is_job_without_pods(workload, &all)
    {
        findings.push(short(case, workload, &all, existing, desired));
    }
    for finding in findings.iter_mut().filter(|_| desired > 0) {
        finding.state = format!("{}/{desired} {}", serving.len(), finding.state)
            .trim_end()
            .into();
    }
    Assessment {
        ready: serving.len(),
        desired,
        findings,
        gap: None,
    }
}

fn is_job_without_pods(workload: &Workload, pods: &[&Pod]) -> bool {
    workload.metadata.kind == kind::JOB && pods.is_empty() && workload.status.conditions.is_empty()
}

fn desired(case: &Case, workload: &Workload) -> usize {
    match workload.metadata.kind {
        kind::DAEMON_SET => daemons::desired(case, workload),
        _ => usize::try_from(workload.desired()).unwrap_or_default(),
    }
}

/// For a workload whose pods are not all seen. What is wrong with those that are still counts.
fn by_status(
    case: &Case,
    workload: &Workload,
    seen: &[&Pod],
    desired: usize,
    gap: Gap,
) -> Assessment {
    let (id, ready) = (
        workload.metadata.id(),
        usize::try_from(workload.reported_ready()).unwrap_or_default(),
    );
    let seen = seen
        .iter()
        .filter(|pod| pod.is_active() && !gap.is_passing());
    let mut findings: Vec<Finding> = seen.flat_map(|pod| pod::examine(case, pod, &id)).collect();
    fold_stages(&mut findings);
    if findings.is_empty() && ready < desired && !gap.is_passing() {
        let summary = format!("The status of {id} shows {ready} of {desired} pods ready.");
        let finding = SHORT
            .waiting(id, format!("{ready}/{desired}"), summary)
            .since(last_activity(workload, &[]))
            .observed(format!("The workload's pods could not be read ({gap})."));
        findings.push(admission::explain(case, workload, finding));
    }
    Assessment {
        ready,
        desired,
        findings,
        gap: Some(gap),
    }
}

fn scaled_to_zero(workload: &Workload) -> Finding {
    let id = workload.metadata.id();
    let scale = Remedy::reversible(format!("Scale the {} up", id.kind))
        .command(kubectl_on("scale", &id, &["--replicas=1"]))
        .repair(Repair::Scale {
            workload: id.clone(),
            replicas: 1,
        });
    let summary = format!("{id} is scaled to zero, so it runs no pods.");
    SCALED_TO_ZERO
        .fault(id, "scaled to zero", summary)
        .observed("spec.replicas is 0.")
        .remedy(scale)
}

fn short(
    case: &Case,
    workload: &Workload,
    pods: &[&Pod],
    existing: usize,
    desired: usize,
) -> Finding {
    let id = workload.metadata.id();
    let summary = match desired.saturating_sub(existing) {
        0 => format!("{id} cannot create new pods."),
        _ if existing == 0 => format!(
            "{id} should have {}, but has none.",
            words::count(desired, "pod")
        ),
        _ => format!(
            "{id} should have {}, but has {existing}.",
            words::count(desired, "pod")
        ),
    };
    let reported = usize::try_from(workload.reported_ready()).unwrap_or_default();
    let mut finding = SHORT.waiting(id.clone(), "", summary);
    finding = if reported > existing {
        // The pods went at some time after that status was written, so its age says nothing.
        finding.observed(format!(
            "The {}'s status shows {reported}/{desired} ready, but {} found.",
            id.kind,
            if existing == 1 {
                "1 pod was".into()
            } else {
                format!("{existing} pods were")
            }
        ))
    } else {
        finding.since(last_activity(workload, pods))
    };
    if workload.status.observed_generation < workload.metadata.generation {
        finding =
            finding.observed("The controller has not processed the workload's latest change.");
    }
    if let Some(failed) = pods
        .iter()
        .filter(|pod| !pod.status.reason.is_empty())
        .max_by_key(|pod| pod.metadata.creation_timestamp)
    {
        finding = finding.observed(format!(
            "Pod {} stopped: {}. {}",
            failed.metadata.name, failed.status.reason, failed.status.message
        ));
    }
    // These do not replace a pod until it is gone.
    let waits = matches!(id.kind, kind::STATEFUL_SET | kind::DAEMON_SET)
        || workload.spec.strategy.name == "Recreate";
    let leaving = pods
        .iter()
        .filter(|pod| waits && pod.metadata.is_terminating());
    // A deletion's time is the end of its grace period.
    if let Some(deadline) = leaving
        .clone()
        .filter_map(|pod| pod.metadata.deletion_timestamp)
        .max()
    {
        finding = match case.has_reached(deadline) {
            true => {
                let since = finding.since.map(|since| since.max(deadline));
                finding.since(since)
            }
            false => finding.since(None).observed(
                "The workload is waiting for an old pod, which is still within its grace period.",
            ),
        };
    }
    let repelling = if id.kind == kind::DAEMON_SET {
        daemons::homes(case, workload)
    } else {
        Vec::new()
    };
    let repelling = repelling
        .into_iter()
        .filter(|node| !placement::untolerated(workload.pod_spec(), node).is_empty());
    let nudge = Remedy::nudge(
        "If the cause is fixed, make the workload's controller retry now",
        &id,
    );
    let finding = finding
        .suspects(
            controllers(workload)
                .iter()
                .map(|name| Lead::Controller((*name).into())),
        )
        .suspects(leaving.map(|pod| Lead::Gone(pod.metadata.id())))
        .suspects(repelling.map(|node| Lead::Working(node.metadata.id())))
        .remedy(nudge);
    admission::explain(case, workload, finding)
}

fn controllers(workload: &Workload) -> &'static [&'static str] {
    match workload.metadata.kind {
        kind::DEPLOYMENT => &["deployment-controller", "replicaset-controller"],
        kind::REPLICA_SET => &["replicaset-controller"],
        kind::DAEMON_SET => &["daemon-set-controller"],
        kind::STATEFUL_SET => &["statefulset-controller"],
        kind::JOB => &["job-controller"],
        _ => &["replication-controller"],
    }
}

fn last_activity(workload: &Workload, pods: &[&Pod]) -> Option<Timestamp> {
    let meta = &workload.metadata;
    let failure = workload
        .status
        .conditions
        .when("ReplicaFailure", Truth::True)
        .and_then(|failure| failure.last_transition_time);
    let writes = meta.managed_fields.iter().map(|entry| entry.time);
    let moments = pods
        .iter()
        .map(|pod| pod.metadata.creation_timestamp)
        .chain(writes)
        .chain([workload.status.conditions.last_change()]);
    failure
        .or(moments.max().flatten())
        .or(meta.creation_timestamp)
}

/// Pods in one crash loop are at different points of it, and one that has just restarted is merely not ready.
fn fold_stages(findings: &mut Vec<Finding>) {
    if findings
        .iter()
        .any(|it| it.id.rule == pod::crash_loop::RULE.id)
    {
        findings.retain(|it| it.id.rule != pod::NOT_READY.id || !it.state.contains("not ready"));
    }
}

/// Ready, but not yet for `minReadySeconds`.
fn is_maturing(case: &Case, workload: &Workload, pod: &Pod) -> bool {
    let wait = SignedDuration::from_secs(workload.spec.min_ready_seconds.into());
    let ready = pod
        .status
        .conditions
        .named("Ready")
        .and_then(|it| it.last_transition_time);
    !wait.is_zero() && ready.is_some_and(|since| !case.has_lasted(since, wait + PATIENCE))
}

/// Somebody chose this, so it is a fault only in what the cluster starts from.
fn paused(case: &Case, workload: &Workload, existing: usize, desired: usize) -> Finding {
    let id = workload.metadata.id();
    let is_system = case
        .optionally(|| system::workloads(case))
        .iter()
        .any(|(_, it)| it.metadata.id() == id);
    let summary = format!(
        "{id} is paused with {existing} of {}, so its rollout does not continue.",
        words::count(desired, "pod")
    );
    SHORT
        .remark(id.clone(), "paused", summary)
        .of_nature(if is_system {
            Nature::Fault
        } else {
            Nature::Remark
        })
        .observed("spec.paused is true.")
        .remedy(Remedy::reversible("Resume the rollout").command(kubectl_on(
            "rollout resume",
            &id,
            &[],
        )))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    fn without_pods_since(moment: &str) -> Fixture {
        Fixture::healthy().without("Pod/kube-system/coredns-*").with(&format!("
            id: Deployment/kube-system/coredns
            status: {{replicas: 0, readyReplicas: 0, conditions: [{{type: Available, status: 'False', lastTransitionTime: {moment}}}]}}"))
    }

    pub fn short_fixtures() -> [Report; 2] {
        [without_pods_since("-130s"), Fixture::healthy()].map(|it| it.check())
    }

    pub fn scaled_to_zero_fixtures() -> [Report; 2] {
        let running = Fixture::healthy().deployed("shop/web");
        [running.clone().scaled_to_zero("shop/web"), running].map(|it| it.why("deploy/shop/web"))
    }

    #[test]
    fn mere_waiting_blocks_only_after_two_minutes() {
        without_pods_since("-110s").assert_check("starting");
        without_pods_since("-130s")
            .assert_check("blocked workload-short:Deployment/kube-system/coredns");
    }

    #[test]
    fn dns_scaled_to_zero_blocks_unless_a_successor_runs() {
        let zero = |name: &str| {
            format!(
                "
            id: Deployment/kube-system/{name}
            spec: {{replicas: 0, template: {{metadata: {{labels: {{k8s-app: kube-dns}}}}}}}}"
            )
        };
        Fixture::healthy()
            .with(&zero("coredns"))
            .assert_check("blocked scaled-to-zero:Deployment/kube-system/coredns");
        Fixture::healthy()
            .with(&zero("kube-dns"))
            .assert_check("ready");
    }

    #[test]
    fn a_daemon_set_that_no_node_is_meant_for_is_not_short() {
        let cluster = Fixture::healthy().with(
            "
            id: DaemonSet/kube-system/calico-node
            spec: {selector: {matchLabels: {a: b}}, template: {spec: {nodeSelector: {calico: enabled}}}}",
        );
        cluster.assert_check("ready");
    }

    /// It wants two pods, has one that became ready a while ago, and has not changed since.
    fn half_there(kind: &str, spec: &str) -> Fixture {
        Fixture::healthy().with(&format!(
"id: {kind}/default/app\nspec: {{replicas: 2, selector: {{matchLabels: {{app: app}}}}, {spec}}}\nstatus: {{replicas: 1, readyReplicas: 1}}\n---\n\
id: Pod/default/app-0\nmetadata: {{labels: {{app: app}}}}\nspec: {{nodeName: node-a}}\n\
status: {{phase: Running, conditions: [{{type: Ready, status: 'True', lastTransitionTime: -5m}}]}}"))
    }

    #[test]
    fn a_wait_that_was_asked_for_raises_no_alarm() {
        half_there("StatefulSet", "minReadySeconds: 600").assert_check("ready");
        half_there("Deployment", "paused: true").assert_check("ready");
        for (kind, spec) in [
            ("StatefulSet", "minReadySeconds: 60"),
            ("Deployment", "paused: false"),
        ] {
            assert!(
                half_there(kind, spec)
                    .check()
                    .gist()
                    .starts_with("degraded"),
                "{kind}"
            );
        }
    }

    #[test]
    fn a_recreate_rollout_may_take_its_pods_whole_grace_period() {
        let leaving = "id: Pod/default/app-0\nmetadata: {deletionTimestamp: '2027-01-15T09:00:00Z'}\n---\n\
                       id: Deployment/default/app\nstatus: {readyReplicas: 0}";
        half_there("Deployment", "strategy: {type: Recreate}")
            .with(leaving)
            .assert_check("ready");
        assert!(
            half_there("Deployment", "strategy: {type: RollingUpdate}")
                .with(leaving)
                .check()
                .gist()
                .starts_with("degraded")
        );
    }
}
