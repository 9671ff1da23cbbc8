//! A closed webhook that its own backend depends on passing. All is well until both are down at once.

use crate::diagnose::facts::webhooks::{AdmissionRequest, Operation, WebhookRef};
use crate::diagnose::facts::{pods, services, system, webhooks};
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::startup::webhook;
use crate::diagnose::vocabulary::{Finding, Nature, Rule, words};
use crate::model::objects::{Service, Workload};
use crate::model::{Labels, kind};

pub const RULE: Rule = Rule {
    id: "webhook-restart-loop",
    description: "A webhook fails closed and matches something that its own backend needs in order to come back: its \
                  own pods, the network's, pod bindings, leases, nodes or its endpoints.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn survey(case: &Case) -> Vec<Finding> {
    webhooks::all_hooks(case)
        .filter(|hook| hook.webhook.fails_closed() && is_on_startup_writes(hook))
        .filter_map(|hook| examine(case, hook))
        .collect()
}

/// By its rules alone.
pub fn is_on_startup_writes(hook: &WebhookRef) -> bool {
    let mut writes = control_plane_writes("any");
    writes.push(("", AdmissionRequest::create("pods", "any")));
    writes.iter().any(|(_, request)| {
        hook.webhook
            .rules
            .iter()
            .any(|rule| request.is_covered_by(rule))
    })
}

/// What the control plane must write before a pod in this namespace can serve.
fn control_plane_writes(namespace: &str) -> Vec<(&'static str, AdmissionRequest)> {
    let update = |group, resource, namespace| {
        AdmissionRequest::new(
            Operation::Update,
            group,
            resource,
            namespace,
            &Labels::default(),
        )
    };
    let binding = AdmissionRequest::create("pods/binding", namespace);
    let endpoints = update(kind::ENDPOINT_SLICE.group, "endpointslices", namespace);
    let leases = |namespace| update(kind::LEASE.group, "leases", namespace);
    vec![
        ("the binding of its pods to a node", binding),
        (
            "the status of its pods",
            update("", "pods/status", namespace),
        ),
        ("its endpoints", endpoints),
        ("the leader leases", leases("kube-system")),
        ("the nodes' leases", leases("kube-node-lease")),
        ("the nodes' status", update("", "nodes/status", "")),
        ("the lifting of the nodes' taints", update("", "nodes", "")),
    ]
}

pub fn examine(case: &Case, hook: WebhookRef) -> Option<Finding> {
    let backend = hook
        .backend()
        .filter(|backend| !services::is_down(case, backend))?;
    let own = pods::workloads_behind(case, case.get::<Service>(&backend).present()?).seen;
    let needs_network = own.iter().any(|workload| !workload.pod_spec().host_network);
    let network = if needs_network {
        system::network_workloads(case).seen
    } else {
        Vec::new()
    };
    let creation = |workload: &&Workload| {
        let what = format!("the pods of {}", workload.metadata.id());
        (what, AdmissionRequest::create_pod(workload))
    };
    let others = control_plane_writes(&backend.namespace)
        .into_iter()
        .map(|(what, request)| (what.to_owned(), request));
    let met: Vec<_> = own
        .iter()
        .chain(&network)
        .map(creation)
        .chain(others)
        .filter(|(_, request)| hook.meets(case, request))
        .collect();
    let (_, first) = met.first()?;
    let summary = format!(
        "The webhook {} fails closed and matches {}, which its own backend needs. Once both are down, neither can come back.",
        hook.webhook.name,
        words::some_of(met.iter().map(|(what, _)| what)),
    );
    let mut finding = RULE
        .fault(hook.configuration.metadata.id(), "can deadlock", summary)
        .observed(format!(
            "{} has failurePolicy Fail and calls {backend}.",
            hook.webhook.name
        ));
    if !hook.webhook.match_conditions.is_empty() {
        finding = finding
            .of_nature(Nature::Remark)
            .inferred("The webhook's match conditions were not evaluated, and may let these by.");
    }
    // The change has to last, so it is for the webhook's owner to make: a repair would be put back.
    let mut finding = webhook::with_ways_around(hook, first.namespace.non_empty(), finding);
    finding.remedies.truncate(1);
    finding
        .remedies
        .iter_mut()
        .for_each(|remedy| remedy.repair = None);
    Some(finding)
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::startup::webhook::tests::{injector, sparing};
    use crate::diagnose::vocabulary::Report;

    pub fn fixtures() -> [Report; 2] {
        ["shop", "shop, kube-flannel"].map(|it| injector(&sparing(it)).check())
    }

    #[test]
    fn it_is_a_warning_until_its_own_pods_and_the_network_are_spared() {
        for spared in ["shop", "kube-flannel"] {
            injector(&sparing(spared)).assert_check(
                "degraded webhook-restart-loop:MutatingWebhookConfiguration/injector",
            );
        }
        let [_, both_spared] = fixtures();
        both_spared.assert_gist("ready");
    }
}
