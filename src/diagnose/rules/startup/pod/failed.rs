//! A pod that has failed for good, or a Job that has given up. That is history, so it is told only when asked about.

use super::container_states;
use crate::diagnose::facts::{container_logs, pods};
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::startup::clue;
use crate::diagnose::vocabulary::{Finding, Remedy, Rule};
use crate::model::objects::{Pod, PodPhase, Workload};
use crate::model::{ObjectId, Truth, kind};

pub const RULE: Rule = Rule {
    id: "run-failed",
    description: "The Job or pod that `why` is asked about has failed. The log of its last pod says why.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn examine(case: &Case, id: &ObjectId) -> Option<Finding> {
    let has_failed =
        |pod: &&Pod| pod.status.phase == PodPhase::Failed && !pod.metadata.is_terminating();
    let (finding, pod) = match id.kind {
        kind::POD => {
            let pod = case.get::<Pod>(id).present().filter(has_failed)?;
            (
                RULE.fault(
                    id.clone(),
                    "failed",
                    format!("{id} has failed, and will not run again."),
                ),
                Some(pod),
            )
        }
        kind::JOB => {
            let job = case
                .get::<Workload>(id)
                .present()
                .filter(|job| !job.metadata.is_terminating())?;
            let failure = job.status.conditions.when("Failed", Truth::True)?;
            let last = pods::of(case, job)
                .seen
                .into_iter()
                .filter(has_failed)
                .max_by_key(|pod| pod.metadata.creation_timestamp);
            let finding = RULE.fault(
                id.clone(),
                "failed",
                format!("{id} has failed, and creates no more pods."),
            );
            (
                finding.since(failure.last_transition_time).quoting(failure),
                last,
            )
        }
        _ => return None,
    };
    Some(
        pod.into_iter()
            .fold(finding, |finding, pod| with_last_words(case, pod, finding)),
    )
}

fn with_last_words(case: &Case, pod: &Pod, mut finding: Finding) -> Finding {
    let ending = pod.status.reason.non_empty().map(|reason| {
        format!(
            "Pod {} failed: {reason}. {}",
            pod.metadata.name, pod.status.message
        )
    });
    finding = finding
        .observed_all(ending)
        .observed_all(container_states(case, pod));
    let failed = pod.container_statuses().find(|status| {
        status
            .state
            .terminated
            .as_ref()
            .is_some_and(|end| end.exit_code != 0)
    });
    if let Some(status) = failed
        && let Some(clue) = container_logs::of_failed_run(case, pod, status)
    {
        finding = clue::explain(case, &clue, pod, &status.name, finding);
    }
    finding.remedy(Remedy::reversible(
        "Fix the cause, and create the Job or pod again",
    ))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    pub fn fixtures() -> [Report; 2] {
        [("Failed", 2), ("Succeeded", 0)].map(|(phase, code)| {
            let pod = format!(
                "id: Pod/default/once\nspec: {{nodeName: node-a}}\n\
                 status: {{phase: {phase}, containerStatuses: [{{name: main, state: {{terminated: {{exitCode: {code}}}}}}}]}}"
            );
            Fixture::healthy().with(&pod).with_log("Pod/default/once", "main", "ERROR: table orders is locked").why("Pod/default/once")
        })
    }

    #[test]
    fn a_failed_pod_is_explained_by_its_last_words() {
        assert!(fixtures()[0].says("table orders is locked"));
    }
}
