//! A webhook or admission policy that a refusal names.

use crate::diagnose::facts::{services, webhooks};
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::startup::webhook;
use crate::diagnose::vocabulary::{Finding, Remedy, Rule};
use crate::model::{Kind, ObjectId, kind};

pub const RULE: Rule = Rule {
    id: "admission-denied",
    description: "A webhook or an admission policy denies a request, or calls to a webhook fail although its backend \
        looks healthy. Found by a dry run, or else in the controller's last error.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

/// What stands between `opening` and the next `end`.
pub fn between<'a>(message: &'a str, opening: &str, end: char) -> Option<&'a str> {
    message.split_once(opening)?.1.split(end).next()
}

/// The webhook configuration or policy that an API refusal names, if it still exists.
pub fn refusal(case: &Case, message: &str) -> Option<Finding> {
    if let Some((id, binding)) = policy_in(message) {
        if [Some(&id), binding.as_ref()]
            .into_iter()
            .flatten()
            .any(|id| case.optionally(|| case.object(id).is_absent()))
        {
            return None;
        }
        let remedy = Remedy::edit(
            "Make the request comply with the policy, or exclude this namespace from the policy's binding",
            binding.as_ref().unwrap_or(&id),
        );
        let summary = format!("{id} denies the request.");
        let finding = RULE.fault(id, "denies", summary);
        return Some(finding.observed(message).remedy(remedy));
    }
    let denying = between(message, "admission webhook \"", '"');
    let name = denying.or_else(|| between(message, "failed calling webhook \"", '"'))?;
    let mut hooks = case.optionally(|| webhooks::all_hooks(case));
    let hook = hooks.find(|hook| hook.webhook.name == name)?;
    let id = hook.configuration.metadata.id();
    if denying.is_some() {
        let remedy = Remedy::edit(
            "Make the request comply with the webhook, or narrow the webhook's rules",
            &id,
        );
        let summary = format!("Webhook {name} denies the request.");
        let finding = RULE.fault(id, "denies", summary);
        return Some(finding.observed(message).remedy(remedy));
    }
    if !hook.webhook.fails_closed() {
        return None;
    }
    if hook.is_down(case) {
        return webhook::down(case, hook, None).map(|finding| finding.observed(message));
    }
    if hook
        .backend()
        .is_some_and(|backend| services::has_just_come_up(case, &backend))
    {
        return None;
    }
    let summary =
        format!("The API server's calls to webhook {name} fail, and its failurePolicy is Fail.");
    let finding = RULE.fault(id, "calls fail", summary).observed(message);
    Some(webhook::with_ways_around(hook, None, finding))
}

/// The policy that a refusal names, and its binding. A mutating one does not say its kind.
fn policy_in(message: &str) -> Option<(ObjectId, Option<ObjectId>)> {
    let (kinds, name) = match between(message, "ValidatingAdmissionPolicy '", '\'') {
        Some(name) => ([kind::POLICY, kind::POLICY_BINDING], name),
        None => {
            let (named, _) = message.split_once(" denied request: ")?;
            let name =
                between(named, "policy '", '\'').or_else(|| between(named, "policy \"", '"'))?;
            (
                ["MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"]
                    .map(|it| Kind::new(kind::POLICY.group, it)),
                name,
            )
        }
    };
    let binding =
        between(message, "with binding '", '\'').map(|name| ObjectId::cluster(kinds[1], name));
    Some((ObjectId::cluster(kinds[0], name), binding))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::startup::admission::tests::{dns_without_pods, refused};
    use crate::diagnose::vocabulary::Report;

    pub fn fixtures() -> [Report; 2] {
        let policy = dns_without_pods().with("id: ValidatingAdmissionPolicy/signed");
        let message = "ValidatingAdmissionPolicy 'signed' denied request";
        [policy, dns_without_pods()].map(|it| refused(it, message).check())
    }

    #[test]
    fn the_policy_or_webhook_that_a_dry_run_names_is_the_root() {
        let cluster = dns_without_pods().with(
            "
            id: ValidatingAdmissionPolicy/signed
            ---
            id: ValidatingAdmissionPolicyBinding/everywhere
            ---
            id: ValidatingWebhookConfiguration/guard
            webhooks: [{name: guard.example.com}]",
        );
        let report = |message| refused(cluster.clone(), message).check();
        report("ValidatingAdmissionPolicy 'signed' with binding 'everywhere' denied request: no")
            .assert_gist("blocked admission-denied:ValidatingAdmissionPolicy/signed");
        for message in [
            "admission webhook \"guard.example.com\" denied the request",
            "failed calling webhook \"guard.example.com\": x509",
        ] {
            report(message)
                .assert_gist("blocked admission-denied:ValidatingWebhookConfiguration/guard");
        }
        report("something else entirely")
            .assert_gist("blocked workload-short:Deployment/kube-system/coredns");
    }
}
