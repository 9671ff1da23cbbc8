//! Why a pod that exists is not ready. Findings are about `subject`, so like pods fold into their workload.

pub mod crash_loop;
pub mod failed;
pub mod image;
pub mod probe;
mod starting;
pub mod token;
pub mod unschedulable;

use jiff::Timestamp;

use super::webhook;
use crate::diagnose::facts::boot;
use crate::diagnose::facts::leases::LeaseState;
use crate::diagnose::facts::nodes;
use crate::diagnose::facts::pods::{is_serving, node_of};
use crate::diagnose::facts::system::SCHEDULER;
use crate::diagnose::facts::webhooks::AdmissionRequest;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Lead, Remedy, Rule};
use crate::model::objects::{ContainerStatus, Pod, Terminated};
use crate::model::{Known, ObjectId, kind};

pub const NOT_READY: Rule = Rule {
    id: "pod-not-ready",
    description: "A pod is waiting for a scheduler, its node, the network, a PVC, a ConfigMap or Secret, or its own \
        readiness probe. Whichever of those is failing is reported as the cause.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn examine_itself(case: &Case, pod: &Pod) -> Vec<Finding> {
    examine(
        case,
        pod,
        &component_of(pod).unwrap_or_else(|| pod.metadata.id()),
    )
}

/// The component that a static pod runs. The kubelet names the pod after its manifest and its node.
pub fn component_of(pod: &Pod) -> Option<ObjectId> {
    let name = pod
        .metadata
        .name
        .strip_suffix(pod.spec.node_name.as_str())?
        .strip_suffix('-')?;
    pod.is_mirror().then(|| ObjectId::component(name))
}

/// A pod without a readiness probe reads Ready for as long as each run lasts.
pub fn between_crashes(case: &Case, pod: &Pod, subject: &ObjectId) -> Option<Finding> {
    pod.has_restarted_on_failure()
        .then(|| case.why_not_ready(pod, subject))?
}

/// Changes what the pod is made from. An edit of a mirror pod would do nothing.
fn change(advice: &str, pod: &Pod, subject: &ObjectId) -> Remedy {
    match component_of(pod) {
        Some(component) => Remedy::reversible(format!(
            "{advice} in its manifest on {}, which kubeadm keeps as /etc/kubernetes/manifests/{}.yaml",
            pod.spec.node_name, component.name
        )),
        None => Remedy::edit(advice, subject),
    }
}

pub fn examine(case: &Case, pod: &Pod, subject: &ObjectId) -> Vec<Finding> {
    if pod.is_finished() {
        return Vec::new();
    }
    if is_serving(case, pod) {
        let voided = token::examine(case, pod, subject);
        return voided
            .or_else(|| between_crashes(case, pod, subject))
            .into_iter()
            .collect();
    }
    let finding = if pod.spec.node_name.is_empty() {
        case.why_not_ready(pod, subject)
            .unwrap_or_else(|| unscheduled(case, pod, subject))
    } else {
        on_bad_node(case, pod, subject)
            .or_else(|| case.why_not_ready(pod, subject))
            .unwrap_or_else(|| starting::examine(case, pod, subject))
    };
    vec![finding]
}

/// The subject or its pods, as the start of a sentence whose verb is plural or singular to match.
fn opening(subject: &ObjectId, plural: &str, singular: &str) -> String {
    match subject.kind {
        kind::POD => format!("{subject} {singular}"),
        kind::COMPONENT => format!("{} {singular}", subject.name),
        _ => format!("Pods of {subject} {plural}"),
    }
}

fn last_progress(pod: &Pod) -> Option<Timestamp> {
    let started = pod
        .container_statuses()
        .filter(|status| status.restart_count == 0)
        .filter_map(|status| status.state.running.as_ref()?.started_at);
    started
        .chain(pod.status.conditions.last_change())
        .max()
        .or(pod.metadata.creation_timestamp)
}

fn claims(pod: &Pod) -> impl Iterator<Item = Lead> {
    pod.claims()
        .map(|name| Lead::Working(ObjectId::new(kind::PVC, &pod.metadata.namespace, name)))
}

fn waiting(pod: &Pod, subject: &ObjectId, state: &str, summary: String) -> Finding {
    NOT_READY
        .waiting(subject.clone(), state, summary)
        .since(last_progress(pod))
}

fn unscheduled(case: &Case, pod: &Pod, subject: &ObjectId) -> Finding {
    let name = &pod.metadata.name;
    let summary = opening(subject, "are not scheduled yet.", "is not scheduled yet.");
    let finding = waiting(pod, subject, "pending", summary);
    if let Some(gate) = pod.spec.scheduling_gates.first() {
        // A queue may hold a pod for hours by design, so this never becomes overdue.
        return finding.since(None).observed(format!(
            "Pod {name} is held by the scheduling gate {}.",
            gate.name
        ));
    }
    let finding = match pod.status.conditions.named("PodScheduled") {
        Some(attempt) => finding.quoting(attempt),
        None => finding.observed(format!("No scheduler has tried to schedule pod {name}.")),
    };
    let binding = AdmissionRequest::create("pods/binding", &pod.metadata.namespace);
    let finding = finding.caused_by(webhook::refusing(case, &binding));
    match pod.spec.scheduler_name.as_str() {
        "" | "default-scheduler" => finding.needs(ObjectId::component(SCHEDULER)),
        other => finding.observed(format!("Pod {name} has schedulerName {other}.")),
    }
}

fn on_bad_node(case: &Case, pod: &Pod, subject: &ObjectId) -> Option<Finding> {
    let is_bad = match node_of(case, pod) {
        Known::Present(node) if nodes::lease_state(case, node) != LeaseState::Fresh => true,
        // The network's own pods run on the host's, and the node waits for them, not they for it.
        Known::Present(node) if nodes::lacks_network(node).is_some() => !pod.spec.host_network,
        Known::Present(node) if boot::is_from_last_boot(case, pod, node) => {
            let summary = opening(
                subject,
                "have had no status update since their node rebooted.",
                "has had no status update since its node rebooted.",
            );
            let stale = format!(
                "The status of pod {} is from before {} rebooted.",
                pod.metadata.name, node.metadata.name
            );
            return Some(
                waiting(pod, subject, "not back yet", summary)
                    .since(boot::node_boot(case, node))
                    .observed(stale)
                    .caused_by(starting::missing_configuration(case, pod)),
            );
        }
        Known::Present(node) => !node.is_ready(),
        Known::Absent => return Some(left_behind(pod, subject)),
        Known::Unseen(_) => false,
    };
    let node = ObjectId::cluster(kind::NODE, &pod.spec.node_name);
    is_bad.then(|| {
        let summary = opening(
            subject,
            "are on a node that is down or not ready.",
            "is on a node that is down or not ready.",
        );
        waiting(pod, subject, "node down", summary)
            .observed(format!("Pod {} is on {}.", pod.metadata.name, node.name))
            .needs(node)
    })
}

/// This follows every scale-down of nodes, and passes within a minute.
fn left_behind(pod: &Pod, subject: &ObjectId) -> Finding {
    let summary = opening(
        subject,
        "are bound to a node that no longer exists.",
        "is bound to a node that no longer exists.",
    );
    NOT_READY
        .waiting(subject.clone(), "node gone", summary)
        .observed(format!(
            "Pod {} is bound to node {}, which does not exist.",
            pod.metadata.name, pod.spec.node_name
        ))
        .suspects([Lead::Controller("pod-garbage-collector".into())])
}

fn last_exit(status: &ContainerStatus) -> Option<&Terminated> {
    let current = status.state.terminated.as_deref();
    current.or(status.last_state.terminated.as_deref())
}

fn waits_because(status: &ContainerStatus, reasons: &[&str]) -> bool {
    status
        .state
        .waiting
        .as_ref()
        .is_some_and(|waiting| reasons.contains(&waiting.reason.as_str()))
}

/// A line for each container that is not ready, or one for the pod if it has none yet.
pub fn container_states(case: &Case, pod: &Pod) -> Vec<String> {
    let describe = |status: &ContainerStatus| {
        let mut line = format!("Pod {}, container {}: ", pod.metadata.name, status.name);
        line += &match &status.state.waiting {
            Some(waiting) => format!("{} {}", waiting.reason, waiting.message)
                .trim_end()
                .to_owned(),
            None if status.ready => "running for now".to_owned(),
            None => "not ready".to_owned(),
        };
        if let Some(end) = last_exit(status) {
            let when = end
                .finished_at
                .map(|moment| format!(" {}", case.ago(moment)))
                .unwrap_or_default();
            line += &format!(
                "; {} restarts, last exit {} ({}){when}",
                status.restart_count, end.exit_code, end.reason
            );
            line.extend(
                end.message
                    .non_empty()
                    .map(|message| format!(": {message}")),
            );
        }
        line
    };
    let lines: Vec<String> = pod
        .container_statuses()
        .filter(|status| !status.ready || (pod.is_ready() && status.failed_run().is_some()))
        .map(describe)
        .collect();
    if lines.is_empty() {
        vec![format!(
            "Pod {} is {:?} and not ready.",
            pod.metadata.name, pod.status.phase
        )]
    } else {
        lines
    }
}

#[cfg(test)]
pub mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    /// Both CoreDNS pods made unready a moment ago, with this YAML merged in.
    pub fn dns_pods(yaml: &str) -> Fixture {
        ["a", "b"].iter().fold(Fixture::healthy(), |cluster, letter| {
            let id = format!("id: Pod/kube-system/coredns-{letter}");
            let unready = "status: {conditions: [{type: Ready, status: 'False', lastTransitionTime: -5s}]}";
            cluster.with(&format!("{id}\n{unready}\n---\n{id}\n{}", textwrap::dedent(yaml)))
        })
    }

    pub fn fixtures() -> [Report; 2] {
        [dns_pods("status: {}").check(), Fixture::healthy().check()]
    }

    #[test]
    fn missing_configuration_is_named_unless_it_is_optional() {
        let mounting = |volume: &str| {
            dns_pods(&format!(
                "spec: {{volumes: [{volume}]}}\nstatus: {{phase: Pending}}"
            ))
            .check()
        };
        mounting("{configMap: {name: corefile}}")
            .assert_gist("blocked object-missing:ConfigMap/kube-system/corefile");
        mounting("{secret: {secretName: tls}}")
            .assert_gist("blocked object-missing:Secret/kube-system/tls");
        mounting("{persistentVolumeClaim: {claimName: zones}}")
            .assert_gist("blocked object-missing:PersistentVolumeClaim/kube-system/zones");
        mounting("{configMap: {name: extra, optional: true}}").assert_gist("starting");
    }

    #[test]
    fn pods_left_on_a_node_that_was_scaled_away_raise_no_alarm() {
        let cluster = Fixture::healthy().without("Node/node-b");
        let cluster =
            cluster.with("id: DaemonSet/kube-flannel/flannel\nstatus: {desiredNumberScheduled: 1}");
        cluster.assert_check("ready");
    }

    #[test]
    fn pods_that_no_scheduler_has_seen_lead_to_the_scheduler() {
        let cluster = dns_pods("spec: {nodeName: ''}\nstatus: {phase: Pending, conditions: []}");
        cluster
            .with("id: Lease/kube-system/kube-scheduler\nspec: {renewTime: -1m}")
            .assert_check("blocked leader-lease-lapsed:Component/kube-scheduler");
    }
}
