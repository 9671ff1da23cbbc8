//! A probe that fails: it kills the container, or keeps it from being ready.

use jiff::SignedDuration;

use crate::diagnose::facts::events;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Remedy, words};
use crate::model::objects::{Container, ContainerProbe, Event, Pod, Terminated};

/// The default grace period, and the time that the kubelet takes to act.
const TIME_TO_DIE: SignedDuration = SignedDuration::from_secs(45);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Purpose {
    Startup,
    Liveness,
    Readiness,
}

pub struct Failing<'a> {
    purpose: Purpose,
    container: &'a Container,
    probe: &'a ContainerProbe,
    failure: Option<&'a Event>,
}

impl Purpose {
    fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn of<'a>(self, case: &Case<'a>, pod: &Pod, container: &'a Container) -> Option<Failing<'a>> {
        let probe = match self {
            Self::Startup => &container.startup_probe,
            Self::Liveness => &container.liveness_probe,
            Self::Readiness => &container.readiness_probe,
        };
        let (probe, start) = (probe.as_deref()?, format!("{self:?} probe "));
        let failure = events::about(case, &pod.metadata.id())
            .into_iter()
            .find(|event| event.message.starts_with(&start) && is_of(event, container));
        Some(Failing {
            purpose: self,
            container,
            probe,
            failure,
        })
    }
}

/// The probe for which the kubelet ended this run.
pub fn killer<'a>(
    case: &Case<'a>,
    pod: &'a Pod,
    container: &str,
    end: &Terminated,
) -> Option<Failing<'a>> {
    let spec = pod
        .spec
        .container(container)
        .filter(|_| end.reason != "OOMKilled")?;
    [Purpose::Startup, Purpose::Liveness]
        .into_iter()
        .find_map(|purpose| {
            let failing = purpose.of(case, pod, spec)?;
            let words = format!("Container {container} failed {} probe", purpose.word());
            let kill = events::about(case, &pod.metadata.id())
                .into_iter()
                .find(|event| event.message.starts_with(&words))?;
            // The kubelet drops most events of a long loop, so a run that ended like those on record counts too.
            let is_alike = matches!(end.exit_code, 0 | 137 | 143)
                && end
                    .lasted()
                    .is_some_and(|lasted| lasted < failing.probe.allowance() + TIME_TO_DIE);
            (kill.last_seen() >= end.started_at || is_alike).then_some(failing)
        })
}

/// The probe that keeps a running container from being ready.
pub fn withholding<'a>(case: &Case<'a>, pod: &'a Pod, container: &str) -> Option<Failing<'a>> {
    let spec = pod.spec.container(container)?;
    let mut failing = [Purpose::Readiness, Purpose::Startup]
        .into_iter()
        .filter_map(|it| it.of(case, pod, spec));
    failing.find(|it| it.failure.is_some() || it.undeclared_port().is_some())
}

impl Failing<'_> {
    /// `the liveness probe on port 9090`
    pub fn name(&self) -> String {
        let port = self
            .probe
            .port()
            .map(|port| format!(" on port {port}"))
            .unwrap_or_default();
        format!("the {} probe{port}", self.purpose.word())
    }

    fn undeclared_port(&self) -> Option<&str> {
        let spelled = self
            .probe
            .port()
            .filter(|_| !self.container.ports.is_empty())?;
        let number = self.container.port(spelled);
        // Many programs serve their health on a port that they do not declare.
        let is_refused = self
            .failure
            .is_some_and(|event| event.message.contains("connection refused"));
        let is_declared = self
            .container
            .ports
            .iter()
            .any(|it| Some(it.container_port) == number);
        (number.is_none() || (is_refused && !is_declared)).then_some(spelled)
    }

    pub fn explain(&self, case: &Case, finding: Finding) -> Finding {
        let (word, subject) = (self.purpose.word(), finding.object().clone());
        let mut finding =
            finding.observed_all(self.failure.map(|event| events::quote(case, event)));
        let advice = if let Some(port) = self.undeclared_port() {
            let declared = words::some_of(self.container.ports.iter().map(|it| it.container_port));
            finding = finding.observed(format!(
                "The {word} probe calls port {port}, and the container declares {declared}."
            ));
            format!("Point the {word} probe at the port that the container listens on")
        } else if self.purpose == Purpose::Readiness {
            return finding.remedy(Remedy::edit(
                "If the application is healthy, correct the readiness probe",
                &subject,
            ));
        } else {
            let allowance = words::span(self.probe.allowance());
            finding = finding.observed(format!(
                "The {word} probe gives the container {allowance} to answer."
            ));
            "Correct the probe's port and path, or allow more time to start with a startupProbe"
                .into()
        };
        finding.remedy(Remedy::edit(advice, &subject))
    }
}

/// The kubelet names the container as `spec.containers{name}`.
fn is_of(event: &Event, container: &Container) -> bool {
    let path = &event.involved_object.field_path;
    path.is_empty() || path.ends_with(&format!("{{{}}}", container.name))
}
