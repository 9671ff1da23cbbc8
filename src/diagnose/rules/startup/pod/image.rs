//! An image that cannot be pulled.

use super::change;
use super::{container_states, last_progress, waits_because};
use crate::diagnose::facts::events;
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::startup::clue;
use crate::diagnose::rules::startup::missing;
use crate::diagnose::vocabulary::{Finding, Rule};
use crate::model::objects::Pod;
use crate::model::{ObjectId, kind};

pub const RULE: Rule = Rule {
    id: "image-pull",
    description: "The kubelet cannot pull a container's image. If one of the pod's imagePullSecrets is missing, that \
        is assumed to be the cause.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

const REASONS: [&str; 5] = [
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
    "ErrImageNeverPull",
    "RegistryUnavailable",
];

pub fn examine(case: &Case, pod: &Pod, subject: &ObjectId) -> Option<Finding> {
    let status = pod
        .container_statuses()
        .find(|status| waits_because(status, &REASONS))?;
    let image = &status.image;
    let secrets = pod
        .spec
        .image_pull_secrets
        .iter()
        .map(|secret| pod.metadata.id().sibling(kind::SECRET, &secret.name));
    let summary = format!("The image {image} of {subject} cannot be pulled.");
    let finding = RULE
        .fault(subject.clone(), "cannot pull", summary)
        .since(last_progress(pod))
        .observed_all(container_states(case, pod))
        .remedy(change(
            "Correct the image's name or pull secret",
            pod,
            subject,
        ));
    // While it backs off, only an event may still hold the registry's answer.
    let failure = events::about(case, &pod.metadata.id())
        .into_iter()
        .find(|event| event.message.starts_with("Failed to pull image"));
    let message = failure.map(|event| &event.message).or(status
        .state
        .waiting
        .as_ref()
        .map(|it| &it.message))?;
    let finding = finding.observed_all(failure.map(|event| events::quote(case, event)));
    let finding = clue::explain_message(case, message, pod, &status.name, finding);
    Some(finding.caused_by(secrets.filter_map(|secret| missing::if_absent(case, &secret))))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::startup::pod::tests::dns_pods;
    use crate::diagnose::vocabulary::Report;

    fn waiting(reason: &str) -> Report {
        dns_pods(&format!(
            "status: {{containerStatuses: [{{state: {{waiting: {{reason: {reason}}}}}}}]}}"
        ))
        .check()
    }

    pub fn fixtures() -> [Report; 2] {
        ["ImagePullBackOff", "ContainerCreating"].map(waiting)
    }

    #[test]
    fn a_failed_pull_blocks_and_one_under_way_does_not() {
        let [failed, under_way] = fixtures();
        failed.assert_gist("blocked image-pull:Deployment/kube-system/coredns");
        under_way.assert_gist("starting");
    }
}
