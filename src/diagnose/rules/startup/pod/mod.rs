//! Why a pod that exists is not ready. Findings are about `subject`, so like pods fold into their workload.

pub mod crash_loop;
pub mod image;
pub mod token;
pub mod unschedulable;

use jiff::Timestamp;

use super::{missing, node, webhook};
use crate::diagnose::facts::leases::LeaseState;
use crate::diagnose::facts::pods::{is_serving, node_of};
use crate::diagnose::facts::system::SCHEDULER;
use crate::diagnose::facts::webhooks::AdmissionRequest;
use crate::diagnose::facts::{events, nodes};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Lead, Nature, Remedy, Rule, kubectl_on};
use crate::model::objects::{ContainerStatus, Pod, PodPhase, Terminated};
use crate::model::{Known, ObjectId, Truth, kind};

pub const NOT_READY: Rule = Rule {
    id: "pod-not-ready",
    description: "A pod is waiting: for a scheduler, its node, the network, a claim, a ConfigMap or Secret, or its own \
                  readiness probe. It is followed to whichever of those is at fault.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn examine_itself(case: &Case, pod: &Pod) -> Vec<Finding> {
    examine(case, pod, &pod.metadata.id())
}

pub fn examine(case: &Case, pod: &Pod, subject: &ObjectId) -> Vec<Finding> {
    if pod.is_finished() {
        return Vec::new();
    }
    if is_serving(case, pod) {
        return token::examine(case, pod, subject).into_iter().collect();
    }
    let finding = if pod.spec.node_name.is_empty() {
        case.why_not_ready(pod, subject)
            .unwrap_or_else(|| unscheduled(case, pod, subject))
    } else {
        on_bad_node(case, pod, subject)
            .or_else(|| case.why_not_ready(pod, subject))
            .unwrap_or_else(|| starting(case, pod, subject))
    };
    vec![finding]
}

/// `Its pods` or `It`, as the start of a sentence whose verb is plural or singular to match.
fn opening(subject: &ObjectId, plural: &str, singular: &str) -> String {
    if subject.kind == kind::POD {
        format!("It {singular}")
    } else {
        format!("Its pods {plural}")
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
    let summary = opening(subject, "have no node yet.", "has no node yet.");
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
        None => finding.observed(format!("No scheduler has considered pod {name}.")),
    };
    let binding = AdmissionRequest::create("pods/binding", &pod.metadata.namespace);
    let finding = finding.caused_by(webhook::refusing(case, &binding));
    match pod.spec.scheduler_name.as_str() {
        "" | "default-scheduler" => finding.needs(ObjectId::component(SCHEDULER)),
        other => finding.observed(format!("It asks for the scheduler {other}.")),
    }
}

fn on_bad_node(case: &Case, pod: &Pod, subject: &ObjectId) -> Option<Finding> {
    let is_bad = match node_of(case, pod) {
        Known::Present(node) if nodes::lease_state(case, node) != LeaseState::Fresh => true,
        // The network's own pods run on the host's, and the node waits for them, not they for it.
        Known::Present(node) if nodes::lacks_network(node).is_some() => !pod.spec.host_network,
        Known::Present(node) => !node.is_ready(),
        Known::Absent => return Some(left_behind(pod, subject)),
        Known::Unseen(_) => false,
    };
    let node = ObjectId::cluster(kind::NODE, &pod.spec.node_name);
    is_bad.then(|| {
        let summary = opening(
            subject,
            "are on a node that is out.",
            "is on a node that is out.",
        );
        waiting(pod, subject, "node out", summary)
            .observed(format!("Pod {} is on {}.", pod.metadata.name, node.name))
            .needs(node)
    })
}

/// This follows every scale-down of nodes, and passes within a minute.
fn left_behind(pod: &Pod, subject: &ObjectId) -> Finding {
    let summary = opening(
        subject,
        "are bound to a node that is gone.",
        "is bound to a node that is gone.",
    );
    NOT_READY
        .waiting(subject.clone(), "node gone", summary)
        .observed(format!(
            "Pod {} names the node {}, which does not exist.",
            pod.metadata.name, pod.spec.node_name
        ))
        .suspects([Lead::Controller("pod-garbage-collector".into())])
}

fn starting(case: &Case, pod: &Pod, subject: &ObjectId) -> Finding {
    let id = pod.metadata.id();
    let has_started = pod.status.phase == PodPhase::Running
        && pod
            .container_statuses()
            .all(|status| status.state.waiting.is_none());
    let mut finding = if has_started {
        let summary = opening(
            subject,
            "run, but are not ready.",
            "runs, but is not ready.",
        );
        waiting(pod, subject, "not ready", summary)
            .remedy(Remedy::look(
                "Read the pod's log",
                kubectl_on("logs", &id, &["--all-containers", "--tail=50"]),
            ))
            .caused_by(token::voided(case, pod, subject))
    } else {
        let required = pod
            .spec
            .required_configuration()
            .into_iter()
            .map(|(kind, name)| id.sibling(kind, name));
        let summary = opening(
            subject,
            "have a node, but have not started.",
            "has a node, but has not started.",
        );
        waiting(pod, subject, "not started", summary)
            .remedy(Remedy::describe("Read the pod's events", &id))
            .caused_by(required.filter_map(|needed| missing::if_absent(case, &needed)))
            .suspects(claims(pod))
    };
    if !pod.spec.host_network
        && !has_started
        && pod
            .status
            .conditions
            .when("PodReadyToStartContainers", Truth::True)
            .is_none()
    {
        finding = finding
            .suspects(case.optionally(|| node::network_missing_on(case, &pod.spec.node_name)));
    }
    if pod
        .container_statuses()
        .any(|status| waits_because(status, &["CreateContainerConfigError"]))
    {
        finding = finding.of_nature(Nature::Fault);
    }
    finding
        .caused_by(webhook::refusing_status(case, &pod.metadata))
        .observed_all(container_states(case, pod))
        .observed_all(events::last_warning(case, &id).map(|event| events::quote(case, event)))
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
        .filter(|status| !status.ready)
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
