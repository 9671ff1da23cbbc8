//! A webhook that fails closed while its backend is down.

pub mod restart_loop;
pub mod slow;

use serde_json::json;

use crate::diagnose::facts::webhooks::{AdmissionRequest, Operation, WebhookRef};
use crate::diagnose::facts::{services, webhooks};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Examined, Finding, Remedy, Repair, Rule, kubectl_on, words};
use crate::model::objects::WebhookConfiguration;
use crate::model::{Meta, Text};

pub const DOWN: Rule = Rule {
    id: "webhook-down",
    description: "A webhook with failurePolicy Fail has no backend, so every request that matches its rules and \
        selectors is denied. Its Service is checked next, which often reveals a loop.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn phase(case: &Case) -> Examined {
    let configurations = webhooks::configurations(case);
    let down = configurations.seen.iter().flat_map(|it| examine(case, it));
    Examined {
        is_present: configurations.gap.is_none(),
        gap: configurations.gap,
        ..Examined::stopped(down)
    }
}

pub fn examine(case: &Case, configuration: &WebhookConfiguration) -> Vec<Finding> {
    let active = webhooks::hooks_of(configuration).filter(|hook| !hook.webhook.rules.is_empty());
    active.filter_map(|hook| down(case, hook, None)).collect()
}

/// The webhooks that refuse this request because they cannot be called.
pub fn refusing(case: &Case, request: &AdmissionRequest) -> Vec<Finding> {
    let hooks = case.optionally(|| webhooks::meeting(case, request));
    hooks
        .into_iter()
        .filter_map(|hook| down(case, hook, Some(request)))
        .collect()
}

/// Those that refuse an update of this object.
pub fn refusing_update(case: &Case, object: &Meta) -> Vec<Finding> {
    let request = AdmissionRequest::on(case, Operation::Update, object);
    request.map_or_else(Vec::new, |it| refusing(case, &it))
}

/// Those that refuse an update of this object's status.
pub fn refusing_status(case: &Case, object: &Meta) -> Vec<Finding> {
    let request = AdmissionRequest::on(case, Operation::Update, object);
    request.map_or_else(Vec::new, |it| refusing(case, &it.subresource("status")))
}

pub fn down(case: &Case, hook: WebhookRef, request: Option<&AdmissionRequest>) -> Option<Finding> {
    let backend = hook
        .backend()
        .filter(|backend| hook.webhook.fails_closed() && services::is_down(case, backend))?;
    let name = &hook.webhook.name;
    let resources: std::collections::BTreeSet<_> = hook
        .webhook
        .rules
        .iter()
        .flat_map(|rule| &rule.resources)
        .collect();
    let summary = format!(
        "Webhook {name} has no backend and its failurePolicy is Fail, so it denies matching requests for {}.",
        words::some_of(resources)
    );
    let mut finding = DOWN
        .waiting(hook.configuration.metadata.id(), "backend down", summary)
        .observed(format!(
            "{name} has failurePolicy Fail and calls {backend}."
        ))
        .needs(backend);
    if let Some(request) = request {
        let place = request
            .namespace
            .non_empty()
            .map(|namespace| format!(" in {namespace}"))
            .unwrap_or_default();
        let matches = format!(
            "The webhook's rules and selectors match requests to {} {}{place}.",
            request.operation.verb(),
            request.resource
        );
        finding = match hook.webhook.match_conditions.len() {
            0 => finding.observed(matches),
            _ => finding.inferred(format!(
                "{matches} The webhook's matchConditions were not evaluated."
            )),
        };
    }
    let namespace = request.and_then(|request| request.namespace.non_empty());
    Some(with_ways_around(hook, namespace, finding))
}

/// Lets requests by without the webhook, in one namespace if that is enough.
pub fn with_ways_around(
    hook: WebhookRef,
    namespace: Option<&Text>,
    mut finding: Finding,
) -> Finding {
    let (configuration, webhook) = (hook.configuration.metadata.id(), hook.webhook.name.clone());
    let patch = |mut change: serde_json::Value| {
        change["name"] = webhook.as_str().into();
        kubectl_on(
            "patch",
            &configuration,
            &["-p", &json!({"webhooks": [change]}).to_string()],
        )
    };
    if let Some(namespace) = namespace {
        let exempt = json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [namespace]});
        let kept = hook
            .webhook
            .namespace_selector
            .match_expressions
            .iter()
            .map(|known| json!(known));
        let line = patch(
            json!({"namespaceSelector": {"matchExpressions": kept.chain([exempt]).collect::<Vec<_>>()}}),
        );
        let repair = Repair::ExemptNamespace {
            configuration: configuration.clone(),
            webhook: webhook.clone(),
            namespace: namespace.clone(),
        };
        let remedy = Remedy::reversible(format!("Exempt the namespace {namespace} from {webhook}"));
        finding = finding.remedy(remedy.command(line).repair(repair).cutting_loop());
    }
    let suspend = Remedy::reversible(format!(
        "Set failurePolicy to Ignore on {webhook} until its backend is back. Until then, requests skip this webhook"
    ))
    .command(patch(json!({"failurePolicy": "Ignore"})))
    .repair(Repair::SuspendWebhook {
        configuration: configuration.clone(),
        webhook: webhook.clone(),
    });
    finding.remedy(suspend.cutting_loop())
}

#[cfg(test)]
pub mod tests {
    use crate::diagnose::fixture::{Fixture, Report};
    use crate::diagnose::rules::startup::node::tests::without_network;

    /// A webhook on pod creation, with these further fields, served by one ready pod in `shop`.
    pub fn injector(fields: &str) -> Fixture {
        Fixture::healthy().with(&format!("
            id: MutatingWebhookConfiguration/injector
            webhooks:
            - {{name: inject.example.com, clientConfig: {{service: {{namespace: shop, name: injector}}}},
               rules: [{{operations: [CREATE], apiGroups: [''], resources: [pods]}}], {fields}}}
            ---
            id: Service/shop/injector
            spec: {{selector: {{app: injector}}}}
            ---
            id: Deployment/shop/injector
            spec: {{selector: {{matchLabels: {{app: injector}}}}, template: {{metadata: {{labels: {{app: injector}}}}}}}}
            status: {{replicas: 1, readyReplicas: 1}}
            ---
            id: Pod/shop/injector-x
            metadata: {{labels: {{app: injector}}}}
            spec: {{nodeName: node-a}}
            status: {{phase: Running, conditions: [{{type: Ready, status: 'True'}}]}}"))
    }

    pub fn sparing(namespaces: &str) -> String {
        format!(
            "namespaceSelector: {{matchExpressions: [{{key: kubernetes.io/metadata.name, operator: NotIn, values: [{namespaces}]}}]}}"
        )
    }

    pub fn fixtures() -> [Report; 2] {
        ["failurePolicy: Fail", "failurePolicy: Ignore"]
            .map(|it| injector(it).without("Service/shop/injector").check())
    }

    #[test]
    fn a_webhook_that_refuses_its_own_network_is_one_loop_cut_at_the_webhook() {
        let cluster = without_network(injector(&sparing("shop")))
            .without("Pod/kube-flannel/flannel-*")
            .with("id: Pod/shop/injector-x\nstatus: {conditions: []}");
        let report = cluster.check();
        report.assert_gist("blocked webhook-down:MutatingWebhookConfiguration/injector (loop)");
        let members: Vec<_> = report.cycles[0]
            .members
            .iter()
            .map(|member| member.object.kind.name)
            .collect();
        assert_eq!(
            members,
            [
                "MutatingWebhookConfiguration",
                "Service",
                "Deployment",
                "Node",
                "DaemonSet"
            ]
        );
        assert!(report.says("Exempt the namespace kube-flannel"));
    }

    #[test]
    fn a_backend_that_is_starting_is_waited_for() {
        let cluster = injector(&sparing("shop, kube-flannel"))
            .with("id: Pod/shop/injector-x\nstatus: {conditions: [{type: Ready, status: 'False', lastTransitionTime: -5s}]}");
        cluster.assert_check("starting");
    }

    #[test]
    fn one_that_fails_open_refuses_nothing() {
        let [_, open] = fixtures();
        open.assert_gist("ready");
    }
}
