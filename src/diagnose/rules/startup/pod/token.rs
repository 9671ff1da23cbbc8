//! A pod whose token names an account that has since been replaced.

use jiff::{SignedDuration, Timestamp};

use crate::diagnose::facts::pods;
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::startup::missing;
use crate::diagnose::vocabulary::{Finding, Remedy, Rule, kubectl_on};
use crate::diagnose::vocabulary::{Nature, Quote};
use crate::model::objects::{Pod, Workload};
use crate::model::{ContainerLog, ContainerRun, LogId};
use crate::model::{ObjectId, kind};

pub const RULE: Rule = Rule {
    id: "token-voided",
    description: "A pod is older than its ServiceAccount. The pod's token is bound to the deleted ServiceAccount, so \
        the API server rejects the token until the kubelet renews it, within an hour. For a pod that is ready \
        this is a note, until its log shows a rejection.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

const RENEWAL: SignedDuration = SignedDuration::from_hours(1);

fn account(pod: &Pod) -> Option<ObjectId> {
    let has_token = pod
        .spec
        .projections()
        .any(|projection| projection.service_account_token.is_some());
    has_token.then(|| {
        ObjectId::new(
            kind::SERVICE_ACCOUNT,
            &pod.metadata.namespace,
            pod.spec.account(),
        )
    })
}

/// For a failing pod: its account is gone, or was replaced.
pub fn voided(case: &Case, pod: &Pod, subject: &ObjectId) -> Option<Finding> {
    let account = account(pod)?;
    case.optionally(|| missing::if_absent(case, &account))
        .or_else(|| examine(case, pod, subject))
}

pub fn of_running_pods(case: &Case, workload: &Workload) -> Vec<Finding> {
    let running = case
        .optionally(|| pods::of(case, workload).seen)
        .into_iter()
        .filter(|pod| pod.is_active() && pod.is_ready());
    let judge = |pod: &Pod| {
        let finding = examine(case, pod, &workload.metadata.id())?;
        Some(match rejection(case, pod, finding.since?) {
            Some(quote) => finding.quoting_log(quote, ""),
            // Its kubelet may have fetched a new token since, as it does after a reboot.
            None => finding.of_nature(Nature::Remark),
        })
    };
    running.filter_map(judge).collect()
}

/// The latest line in which the pod tells of a 401.
fn rejection(case: &Case, pod: &Pod, since: Timestamp) -> Option<Quote> {
    pod.spec.containers.iter().find_map(|container| {
        let id = LogId::Container(ContainerLog {
            pod: pod.metadata.id(),
            container: container.name.clone(),
            run: ContainerRun::Current,
        });
        let lines = case.optionally(|| case.log(id.clone())).ok()?.lines.iter();
        let line = lines
            .rev()
            .find(|line| line.at >= Some(since) && line.message.contains("Unauthorized"))?;
        case.keep(&id, line);
        Some(Quote {
            log: id,
            line: line.message.clone(),
        })
    })
}

pub fn examine(case: &Case, pod: &Pod, subject: &ObjectId) -> Option<Finding> {
    let account = account(pod)?;
    let replaced = case.peek(&account)?.meta().creation_timestamp?;
    let created = pod.metadata.creation_timestamp?;
    if replaced <= created || case.has_reached(replaced.checked_add(RENEWAL).ok()?) {
        return None;
    }
    let restart = match subject.kind {
        kind::DEPLOYMENT | kind::DAEMON_SET | kind::STATEFUL_SET => {
            kubectl_on("rollout restart", subject, &[])
        }
        _ => kubectl_on("delete", &pod.metadata.id(), &[]),
    };
    let summary = format!(
        "{account} was re-created after the pod was, and a token from before that is not valid."
    );
    let finding = RULE
        .fault(subject.clone(), "token invalid", summary)
        .since(replaced)
        .observed(format!(
            "Pod {} was created {}, and its ServiceAccount {}.",
            pod.metadata.name,
            case.ago(created),
            case.ago(replaced)
        ))
        .inferred(
            "The pod's API calls get 401 until the kubelet renews the token, within an hour.",
        );
    Some(finding.remedy(
        Remedy::irreversible("Replace the pods, to give them a new token now").command(restart),
    ))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    fn replaced(made: &str, log: &str) -> Report {
        let yaml = format!(
            "
                id: ServiceAccount/kube-system/coredns
                metadata: {{creationTimestamp: {made}}}
                ---
                id: Pod/kube-system/coredns-a
                spec: {{containers: [{{name: main}}], volumes: [{{projected: {{sources: [{{serviceAccountToken: {{}}}}]}}}}]}}"
        );
        Fixture::healthy()
            .with(&yaml)
            .with_log("kube-system/coredns-a", "main", log)
            .check()
    }

    pub fn fixtures() -> [Report; 2] {
        ["-5m", "-2h"].map(|made| replaced(made, "failed to list *v1.Service: Unauthorized"))
    }

    #[test]
    fn a_replaced_account_is_a_warning_until_the_kubelet_has_renewed() {
        let [voided, renewed] = fixtures();
        voided.assert_gist("degraded token-voided:Deployment/kube-system/coredns");
        renewed.assert_gist("ready");
        replaced("-5m", "serving").assert_gist("ready");
    }
}
