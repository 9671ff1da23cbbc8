//! A container that keeps exiting, and why.

use jiff::SignedDuration;

use super::component_of;
use super::{
    change, container_states, last_exit, last_progress, opening, probe, token, waits_because,
};
use crate::diagnose::facts::clues::{Clue, Tone};
use crate::diagnose::facts::{boot, container_logs, pods};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::signatures::{Effect, Next};
use crate::diagnose::rules::host;
use crate::diagnose::rules::startup::clue::{self, provider};
use crate::diagnose::vocabulary::{Finding, Remedy, Rule, kubectl_on};
use crate::model::ObjectId;
use crate::model::objects::{ContainerStatus, Pod, Terminated};

pub const RULE: Rule = Rule {
    id: "crash-loop",
    description: "A container keeps exiting or being killed. Its probes, memory limit and log give the reason. For \
        two minutes after the API server or the node comes back, only a cause that cannot clear by itself is \
        reported.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

/// A run that outlives the one before by half, and by this, has got past what ended that one.
const MARGIN: SignedDuration = SignedDuration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Course {
    /// It has failed, and may yet get going.
    Stumbling,
    Looping,
}

fn course(case: &Case, pod: &Pod, status: &ContainerStatus) -> Option<Course> {
    if waits_because(status, &["CrashLoopBackOff", "RunContainerError"]) {
        return Some(Course::Looping);
    }
    let before = status
        .last_state
        .terminated
        .as_deref()
        .filter(|end| !end.is_reboot());
    let has_failed = match (&status.state.running, &status.state.terminated) {
        (Some(running), _) => {
            let age = case.now().duration_since(running.started_at?);
            status.restart_count >= 2 && age < status.failed_run()?.lasted()? * 3 / 2 + MARGIN
        }
        (None, Some(end)) if end.exit_code != 0 => !end.is_reboot(),
        // Only a pod that restarts always runs a container again after it has succeeded.
        (None, Some(_)) => {
            before?.exit_code == 0 && pod.spec.containers.iter().any(|it| it.name == status.name)
        }
        (None, None) => false,
    };
    let is_recent = |end: &Terminated| {
        end.finished_at
            .is_some_and(|at| case.now().duration_since(at) < Terminated::SHORT_RUN)
    };
    let is_looping = status.restart_count >= 3 && before.is_some_and(is_recent);
    (has_failed && status.restart_count > 0).then_some(if is_looping {
        Course::Looping
    } else {
        Course::Stumbling
    })
}

pub fn examine(case: &Case, pod: &Pod, subject: &ObjectId) -> Option<Finding> {
    let failing = pod
        .container_statuses()
        .filter_map(|status| Some((course(case, pod, status)?, status)));
    let (course, status) = failing.min_by_key(|(course, _)| std::cmp::Reverse(*course))?;
    let (name, end) = (&status.name, last_exit(status));
    let is_out_of_memory = end.is_some_and(|end| end.reason == "OOMKilled");
    let never_ran =
        end.filter(|end| matches!(end.reason.as_str(), "StartError" | "ContainerCannotRun"));
    let killer = end.and_then(|end| probe::killer(case, pod, name, end));
    let was_killed = is_out_of_memory || killer.is_some();
    let clue = container_logs::of_failed_run(case, pod, status)
        .filter(|clue| never_ran.is_none() && (!was_killed || clue.recognised.is_some()));
    let limit = pod
        .spec
        .container(name)
        .and_then(|it| it.resources.limits.get("memory"));

    let how = match (&killer, limit, clue.as_ref().and_then(Clue::means)) {
        (_, Some(limit), _) if is_out_of_memory => {
            format!("is OOMKilled, with a memory limit of {limit}")
        }
        _ if is_out_of_memory => {
            "is OOMKilled because its node is out of memory. The container has no memory limit"
                .into()
        }
        (Some(probe), ..) => format!("is killed because {} fails", probe.name()),
        _ if never_ran.is_some() => "cannot be started".into(),
        (.., Some(means)) => format!("keeps exiting, because {means}"),
        _ if end.is_some_and(|end| end.exit_code == 0) => {
            "exits with code 0, and is restarted".into()
        }
        _ => "keeps exiting".into(),
    };
    let summary = format!(
        "{}: container {name} {how}.",
        opening(subject, "are in a crash loop", "is in a crash loop")
    );

    let is_lasting = was_killed
        || never_ran.is_some()
        || clue.as_ref().is_some_and(|clue| cannot_pass(pod, clue));
    let is_early = boot::is_early(case, pods::node_of(case, pod).present());
    let is_certain = match course {
        Course::Looping => !is_early || (is_lasting && killer.is_none()),
        // The controller manager waits for its lease before each failure, so it mostly reads Running.
        Course::Stumbling if pod.is_mirror() && killer.is_none() => is_lasting,
        Course::Stumbling => {
            is_lasting && !is_early && (status.state.running.is_none() || was_killed)
        }
    };
    let since = last_progress(pod).filter(|_| is_certain || (!is_early && !pod.is_ready()));
    let mut finding = RULE
        .fault(subject.clone(), "crash loop", summary)
        .waiting_if(!is_certain)
        .since(since)
        .observed_all(container_states(case, pod))
        .caused_by(token::voided(case, pod, subject));

    if let Some(component) = component_of(pod) {
        finding = finding.caused_by(host::behind_static_pod(
            case,
            Some(&pod.spec.node_name),
            &component.name,
        ));
    }
    if is_out_of_memory {
        let advice = if limit.is_some() {
            "Raise the container's memory limit"
        } else {
            "Give the container a memory request"
        };
        finding = finding.remedy(change(advice, pod, subject));
    }
    if let Some(probe) = &killer {
        finding = probe.explain(case, finding);
    }
    if let Some(end) = never_ran {
        finding = clue::explain_message(case, &end.message, pod, name, finding);
    }
    if let Some(clue) = &clue {
        finding = clue::explain(case, clue, pod, name, finding);
    }
    // A program that only times out says nothing of what it waited for.
    let is_mute = clue
        .as_ref()
        .is_none_or(|clue| clue.recognised.is_none() && clue.tone == Tone::Plain);
    if is_mute && !was_killed && never_ran.is_none() && !pod.is_mirror() {
        finding = provider::routing(case, pod, finding);
    }
    if finding.causes.is_empty() && (clue.is_some() || never_ran.is_some()) && !was_killed {
        finding = finding.remedy(change(
            "Correct the container's command, image or settings",
            pod,
            subject,
        ));
    }
    let whole_log = kubectl_on("logs", &pod.metadata.id(), &["-c", name, "--previous"]);
    Some(finding.remedy(Remedy::look("Read the container's full log", whole_log)))
}

/// Whether the line is one that no other program's coming up would end.
fn cannot_pass(pod: &Pod, clue: &Clue) -> bool {
    // Nothing in the cluster writes a static pod's files.
    if pod.is_mirror() && clue.next() == Some(Next::File) {
        return true;
    }
    clue.recognised
        .as_ref()
        .is_some_and(|it| it.signature.effect == Effect::Exits)
        && matches!(
            clue.next(),
            None | Some(Next::Flag | Next::Configuration | Next::Key)
        )
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::startup::pod::tests::dns_pods;
    use crate::diagnose::vocabulary::Report;
    use crate::model::{Connection, Observation, Outage, SourceId};

    const LOOPING: &str = "
        status:
          containerStatuses:
          - {name: main, restartCount: 7, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1, message: no Corefile}}}";

    pub fn fixtures() -> [Report; 2] {
        [LOOPING, "status: {}"].map(|status| dns_pods(status).check())
    }

    #[test]
    fn like_pods_fold_into_one_finding_with_their_last_words() {
        let report = dns_pods(LOOPING).check();
        report.assert_outline("blocked\ncrash-loop:Deployment/kube-system/coredns");
        assert!(report.says("no Corefile"));
    }

    #[test]
    fn crashes_just_after_a_watched_restart_are_waited_for() {
        let down = Connection::Down {
            outage: Outage::Refused,
            detail: "".into(),
        };
        let cluster = dns_pods(LOOPING)
            .observing(Observation::Connection(SourceId::Api, down))
            .observing(Observation::Connection(SourceId::Api, Connection::Up));
        cluster.assert_check("starting");
    }

    #[test]
    fn restarts_of_the_past_are_no_loop() {
        let cluster = dns_pods(
            "status: {containerStatuses: [{restartCount: 40, state: {running: {}}, lastState: {terminated: {exitCode: 255}}}]}",
        );
        cluster.assert_check("starting");
    }
}
