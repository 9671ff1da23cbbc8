//! A webhook on what startup writes that is slow or keeps failing, even if it fails open.

use super::restart_loop;
use crate::diagnose::facts::trials::{self, WebhookReach};
use crate::diagnose::facts::webhooks;
use crate::diagnose::facts::webhooks::WebhookRef;
use crate::diagnose::facts::webhooks::{AdmissionRequest, Operation};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::Repair;
use crate::diagnose::vocabulary::{Finding, Nature, Remedy, Rule};
use crate::model::Meta;
use crate::model::WebhookMetrics;

pub const RULE: Rule = Rule {
    id: "webhook-slow",
    description: "The API server's `/metrics` show that a webhook on pods, nodes, bindings, leases or endpoints \
        takes over a second per call, or that most calls to it fail. A webhook with failurePolicy Ignore that only \
        has no backend is a note.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

const SLOW_SECONDS: f64 = 1.0;

pub fn survey(case: &Case) -> Vec<Finding> {
    webhooks::all_hooks(case)
        .filter(restart_loop::is_on_startup_writes)
        .filter_map(|hook| examine(case, hook))
        .collect()
}

pub fn examine(case: &Case, hook: WebhookRef) -> Option<Finding> {
    let (id, name) = (hook.configuration.metadata.id(), &hook.webhook.name);
    let counted = case.optionally(|| case.metrics().ok()).and_then(|metrics| {
        metrics
            .webhooks
            .iter()
            .find(|counted| counted.name == *name)
    });
    let counted = counted.filter(|counted| counted.calls > 0);
    let mean = |counted: &WebhookMetrics| counted.seconds / counted.calls as f64;
    let is_dead = hook.is_down(case);
    let is_open = !hook.webhook.fails_closed();
    let mut finding = match counted {
        Some(counted) if mean(counted) > SLOW_SECONDS => RULE.fault(
            id.clone(),
            "slow",
            format!(
                "Webhook {name} delays each matching request by {:.1}s on average.",
                mean(counted)
            ),
        ),
        Some(counted) if is_open && counted.failed_open * 2 > counted.calls => {
            // The counts run from the API server's start, so with a backend that looks well they may be history.
            let nature = if is_dead || counted.failed_open == counted.calls {
                Nature::Fault
            } else {
                Nature::Remark
            };
            let summary = format!(
                "Most calls to webhook {name} fail, and those requests pass unchecked."
            );
            RULE.fault(id.clone(), "failing open", summary)
                .of_nature(nature)
        }
        _ if is_open && is_dead => RULE.remark(
            id.clone(),
            "backend down",
            format!(
                "Webhook {name} has no backend and its failurePolicy is Ignore, so requests pass unchecked."
            ),
        ),
        _ => return None,
    };
    if let Some(counted) = counted {
        let failed = counted.failed_open + counted.failed_closed;
        finding = finding.observed(format!(
            "/metrics, since the API server started: {} calls, {failed} failed, {:.1}s in total.",
            counted.calls, counted.seconds
        ));
    }
    let policy = if is_open { "Ignore" } else { "Fail" };
    let finding = finding.observed(format!(
        "{name} has failurePolicy {policy} and a timeout of {}s.",
        hook.webhook.timeout_seconds.unwrap_or(10)
    ));
    Some(finding.remedy(Remedy::edit(
        "Fix the webhook's backend, shorten its timeout, or narrow its rules",
        &id,
    )))
}

/// A leader gives each renewal half of its 10s deadline, and a webhook's timeout passes before it fails open.
const RENEWAL_SECONDS: i32 = 5;

/// The webhooks that hold an update of this lease up for longer than its holder waits.
pub fn on_lease(case: &Case, lease: &Meta) -> Vec<Finding> {
    let Some(request) = AdmissionRequest::on(case, Operation::Update, lease) else {
        return Vec::new();
    };
    let hooks = case
        .optionally(|| webhooks::meeting(case, &request))
        .into_iter();
    hooks
        .filter_map(|hook| outlasting(case, hook, lease))
        .collect()
}

fn outlasting(case: &Case, hook: WebhookRef, lease: &Meta) -> Option<Finding> {
    let timeout = hook.webhook.timeout_seconds.unwrap_or(10);
    if hook.webhook.fails_closed() && hook.is_down(case) {
        return None;
    }
    let counted = examine(case, hook).filter(|it| {
        it.nature == Nature::Fault && (it.state == "slow" || timeout >= RENEWAL_SECONDS)
    });
    let mut finding = counted.or_else(|| {
        let WebhookReach::Fails(why) = trials::reach(case, hook) else {
            return None;
        };
        let summary = format!("Webhook {} does not answer.", hook.webhook.name);
        (hook.webhook.fails_closed() || timeout >= RENEWAL_SECONDS).then(|| {
            RULE.fault(hook.configuration.metadata.id(), "no answer", summary)
                .observed(format!("A dry run showed: {why}"))
        })
    })?;
    finding = finding.observed(format!(
        "The webhook matches updates of {}, and may delay each by {timeout}s.",
        lease.id()
    ));
    finding = finding.inferred(
        "A leader that cannot renew its lease in time exits, even if the failurePolicy is Ignore.",
    );
    let mut finding = super::with_ways_around(hook, Some(&lease.namespace), finding);
    finding.remedies.retain(|remedy| {
        hook.webhook.fails_closed() || !matches!(remedy.repair, Some(Repair::SuspendWebhook { .. }))
    });
    Some(finding)
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::startup::webhook::tests::injector;
    use crate::diagnose::vocabulary::Report;
    use crate::model::{Answer, Metrics, Question, WebhookMetrics};

    fn taking(seconds: f64) -> Report {
        let counted = WebhookMetrics {
            name: "inject.example.com".into(),
            calls: 10,
            seconds,
            ..WebhookMetrics::default()
        };
        let metrics = Answer::Metrics(Metrics {
            webhooks: vec![counted],
            ..Metrics::default()
        });
        injector("failurePolicy: Ignore")
            .answering(Question::Metrics, metrics)
            .check()
    }

    pub fn fixtures() -> [Report; 2] {
        [95.0, 0.4].map(taking)
    }

    #[test]
    fn a_slow_webhook_is_a_warning_even_if_it_fails_open() {
        let [slow, quick] = fixtures();
        slow.assert_gist("degraded webhook-slow:MutatingWebhookConfiguration/injector");
        quick.assert_gist("ready");
    }
}
