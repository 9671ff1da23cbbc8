//! A container that keeps exiting.

use jiff::SignedDuration;

use super::{container_states, last_exit, last_progress, opening, token, waits_because};
use crate::diagnose::knowledge::{Case, PATIENCE};
use crate::diagnose::vocabulary::{Finding, Remedy, Rule, kubectl_on};
use crate::model::ObjectId;
use crate::model::objects::{ContainerStatus, Pod};

pub const RULE: Rule = Rule {
    id: "crash-loop",
    description: "A container is in CrashLoopBackOff, or is between two such waits. In the first two minutes after \
                  the API server was seen to come back, that is waited for.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

/// A container that ran for less than this before it failed again is still in its loop.
const SHORT_RUN: SignedDuration = SignedDuration::from_mins(10);

pub fn examine(case: &Case, pod: &Pod, subject: &ObjectId) -> Option<Finding> {
    let container = pod
        .container_statuses()
        .find(|status| is_looping(case, status))?;
    let end = last_exit(container);
    let is_out_of_memory = end.is_some_and(|end| end.reason == "OOMKilled");
    let how = if is_out_of_memory {
        "is killed for lack of memory"
    } else {
        "keeps exiting"
    };
    let summary = format!(
        "{}: the container {} {how}.",
        opening(subject, "are in a crash loop", "is in a crash loop"),
        container.name
    );
    let is_early = case
        .snapshot
        .last_outage
        .is_some_and(|back| !case.has_lasted(back, PATIENCE));
    let mut finding = RULE
        .fault(subject.clone(), "crash loop", summary)
        .waiting_if(is_early)
        .since(last_progress(pod))
        .observed_all(container_states(case, pod))
        .caused_by(token::voided(case, pod, subject));
    if is_out_of_memory {
        finding = finding.remedy(Remedy::edit("Raise the container's memory limit", subject));
    }
    Some(finding.remedy(Remedy::look(
        "Read why it exited",
        kubectl_on(
            "logs",
            &pod.metadata.id(),
            &["-c", &container.name, "--previous"],
        ),
    )))
}

fn is_looping(case: &Case, status: &ContainerStatus) -> bool {
    let failed_again = status
        .state
        .terminated
        .as_ref()
        .is_some_and(|end| end.exit_code != 0);
    // A reboot ends every container, and the runtime then gives the reason Unknown.
    let failed_lately = status.last_state.terminated.as_ref().is_some_and(|end| {
        end.exit_code != 0
            && end.reason != "Unknown"
            && end
                .finished_at
                .is_some_and(|at| case.now.duration_since(at) < SHORT_RUN)
    });
    waits_because(status, &["CrashLoopBackOff"])
        || (!status.ready && status.restart_count >= 3 && failed_again && failed_lately)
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
