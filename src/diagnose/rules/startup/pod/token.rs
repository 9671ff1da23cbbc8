//! A pod whose token names an account that has since been replaced.

use jiff::SignedDuration;

use crate::diagnose::facts::pods;
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::startup::missing;
use crate::diagnose::vocabulary::{Finding, Remedy, Rule, kubectl_on};
use crate::model::objects::{Pod, Workload};
use crate::model::{ObjectId, kind};

pub const RULE: Rule = Rule {
    id: "token-voided",
    description: "A pod is older than its ServiceAccount. The pod's token is bound to the deleted ServiceAccount, so \
        the API server rejects the token until the kubelet renews it, within an hour.",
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
    running
        .filter_map(|pod| examine(case, pod, &workload.metadata.id()))
        .collect()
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
        "{account} was re-created after the pod started, so the pod's token is no longer valid."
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

    fn replaced(made: &str) -> Report {
        let yaml = format!(
            "
                id: ServiceAccount/kube-system/coredns
                metadata: {{creationTimestamp: {made}}}
                ---
                id: Pod/kube-system/coredns-a
                spec: {{volumes: [{{projected: {{sources: [{{serviceAccountToken: {{}}}}]}}}}]}}"
        );
        Fixture::healthy().with(&yaml).check()
    }

    pub fn fixtures() -> [Report; 2] {
        ["-5m", "-2h"].map(replaced)
    }

    #[test]
    fn a_replaced_account_is_a_warning_until_the_kubelet_has_renewed() {
        let [voided, renewed] = fixtures();
        voided.assert_gist("degraded token-voided:Deployment/kube-system/coredns");
        renewed.assert_gist("ready");
    }
}
