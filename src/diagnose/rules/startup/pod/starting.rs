//! A pod that has a node and is not crashing: it has not started, waits in an init container, or is not ready.

use super::{claims, container_states, opening, probe, token, waiting, waits_because};
use crate::diagnose::facts::{boot, container_logs, events, pods};
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::startup::{clue, missing, node, webhook};
use crate::diagnose::vocabulary::{Finding, Nature, Remedy, kubectl_on};
use crate::model::objects::{ContainerStatus, Pod, PodPhase};
use crate::model::{ObjectId, Truth};

pub fn examine(case: &Case, pod: &Pod, subject: &ObjectId) -> Finding {
    let has_started = pod.status.phase == PodPhase::Running
        && pod.container_statuses().all(|status| {
            status.state.waiting.is_none()
                && !status
                    .state
                    .terminated
                    .as_ref()
                    .is_some_and(|end| end.is_reboot())
        });
    let unready = pod
        .container_statuses()
        .find(|status| status.state.running.is_some() && !status.ready);
    let is_init = |status: &&ContainerStatus| {
        pod.spec
            .init_containers
            .iter()
            .any(|it| it.name == status.name)
    };
    let mut finding = match unready.filter(is_init) {
        _ if has_started => not_ready(case, pod, subject, unready),
        Some(init) => initialising(case, pod, subject, init),
        None => not_started(case, pod, subject),
    };
    if finding.nature == Nature::Waiting && boot::is_early(case, pods::node_of(case, pod).present())
    {
        finding = finding.since(None);
    }
    let warning =
        events::last_warning(case, &pod.metadata.id()).map(|event| events::quote(case, event));
    let warning = warning.filter(|text| {
        finding
            .evidence
            .iter()
            .all(|known| known.text != text.as_str())
    });
    finding
        .caused_by(webhook::refusing_status(case, &pod.metadata))
        .observed_all(container_states(case, pod))
        .observed_all(warning)
}

fn whole_log(pod: &Pod) -> Remedy {
    Remedy::look(
        "Read the pod's logs",
        kubectl_on(
            "logs",
            &pod.metadata.id(),
            &["--all-containers", "--tail=50"],
        ),
    )
}

fn not_ready(
    case: &Case,
    pod: &Pod,
    subject: &ObjectId,
    unready: Option<&ContainerStatus>,
) -> Finding {
    let probe = unready.and_then(|status| probe::withholding(case, pod, &status.name));
    let reason = probe
        .as_ref()
        .map(|probe| format!(": {} fails", probe.name()))
        .unwrap_or_default();
    let summary = opening(
        subject,
        "are running, but not ready",
        "is running, but not ready",
    );
    let mut finding = waiting(pod, subject, "not ready", format!("{summary}{reason}."))
        .caused_by(token::voided(case, pod, subject));
    if let Some(status) = unready {
        if is_within_its_allowance(case, pod, status) {
            finding = finding.since(None);
        }
        if let Some(clue) = container_logs::of_running(case, pod, &status.name, |_| true) {
            finding = clue::explain(case, &clue, pod, &status.name, finding);
        }
    }
    if let Some(probe) = probe {
        finding = probe.explain(case, finding);
    }
    finding.remedy(whole_log(pod))
}

/// Its author has said how long it may take to start.
fn is_within_its_allowance(case: &Case, pod: &Pod, status: &ContainerStatus) -> bool {
    let allowance = || {
        let spec = pod.spec.container(&status.name)?;
        let delay = spec
            .readiness_probe
            .as_ref()
            .map(|it| jiff::SignedDuration::from_secs(it.initial_delay_seconds.into()));
        spec.startup_probe
            .as_ref()
            .map(|it| it.allowance())
            .max(delay)
    };
    let started = status.state.running.as_ref().and_then(|it| it.started_at);
    started
        .zip(allowance())
        .is_some_and(|(started, allowance)| !case.has_lasted(started, allowance))
}

fn initialising(case: &Case, pod: &Pod, subject: &ObjectId, init: &ContainerStatus) -> Finding {
    let summary = format!(
        "{} for the init container {} to finish.",
        opening(subject, "are waiting", "is waiting"),
        init.name
    );
    let mut finding = waiting(pod, subject, "initialising", summary);
    if let Some(clue) = container_logs::of_waiting(case, pod, &init.name) {
        finding = clue::explain(case, &clue, pod, &init.name, finding);
    }
    finding.remedy(whole_log(pod))
}

fn not_started(case: &Case, pod: &Pod, subject: &ObjectId) -> Finding {
    let id = pod.metadata.id();
    let summary = opening(
        subject,
        "are scheduled, but have not started.",
        "is scheduled, but has not started.",
    );
    let mut finding = waiting(pod, subject, "not started", summary)
        .caused_by(missing_configuration(case, pod))
        .suspects(claims(pod));
    let has_sandbox = pod
        .status
        .conditions
        .when("PodReadyToStartContainers", Truth::True)
        .is_some();
    if !has_sandbox {
        finding = finding.caused_by(node::sandbox::stopping(case, pod));
    }
    if !has_sandbox && !pod.spec.host_network {
        finding = finding
            .suspects(case.optionally(|| node::network::missing_on(case, &pod.spec.node_name)));
    }
    let refused = pod.container_statuses().find(|status| {
        waits_because(
            status,
            &["CreateContainerConfigError", "CreateContainerError"],
        )
    });
    if refused.is_some_and(|status| waits_because(status, &["CreateContainerConfigError"])) {
        finding = finding.of_nature(Nature::Fault);
    }
    let said = match refused {
        Some(status) => status
            .state
            .waiting
            .as_ref()
            .map(|it| (&it.message, status.name.as_str())),
        None => events::last_warning(case, &id).map(|event| (&event.message, "")),
    };
    if let Some((message, container)) = said.filter(|_| finding.causes.is_empty()) {
        finding = clue::explain_message(case, message, pod, container, finding);
    }
    finding.remedy(Remedy::describe("Read the pod's events", &id))
}

pub fn missing_configuration(case: &Case, pod: &Pod) -> Vec<Finding> {
    let required = pod.spec.required_configuration().into_iter();
    required
        .filter_map(|(kind, name)| missing::if_absent(case, &pod.metadata.id().sibling(kind, name)))
        .collect()
}
