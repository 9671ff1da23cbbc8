//! A Service that has nothing behind it.

use super::clue::connection;
use super::webhook;
use crate::diagnose::facts::services::{Backing, backing};
use crate::diagnose::facts::webhooks::{AdmissionRequest, Operation};
use crate::diagnose::facts::{pods, system};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Phase;
use crate::diagnose::vocabulary::{Examined, Finding, Lead, Nature, Remedy, Rule, words};
use crate::model::Text;
use crate::model::objects::{Pod, Service};
use crate::model::{Labels, Selector, kind};
use crate::settings::nearest;

pub const RULE: Rule = Rule {
    id: "service-no-endpoints",
    description: "A Service that something depends on has no ready pod, or has ready pods that its endpoints do not \
                  list. The workloads that it selects, or the EndpointSlice controller, are checked next.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn phase(case: &Case, phase: &Phase) -> Examined {
    if system::is_left_to_provider(case, phase) {
        return Examined::default();
    }
    let present = phase
        .services
        .iter()
        .filter_map(|id| case.get(id).present());
    case.optionally(|| Examined::stopped(present.flat_map(|it| examine(case, it))))
}

pub fn examine(case: &Case, service: &Service) -> Vec<Finding> {
    match backing(case, service) {
        Backing::Served => Vec::from_iter(connection::unknown_port_name(case, service)),
        Backing::Unseen => Vec::new(),
        Backing::NoReadyPod(selected) => vec![without_pods(case, service, &selected)],
        Backing::NoEndpoints(ready) => vec![without_endpoints(case, service, &ready)],
    }
}

fn without_pods(case: &Case, service: &Service, selected: &[&Pod]) -> Finding {
    let id = service.metadata.id();
    let selector = Selector::from(service.spec.selector.clone());
    let mut workloads = pods::workloads_behind(case, service);
    if workloads.seen.iter().any(|workload| workload.desired() > 0) {
        workloads.seen.retain(|workload| workload.desired() > 0);
    }
    let strays = selected
        .iter()
        .filter(|pod| pod.is_active() && workloads.seen.is_empty())
        .map(|pod| &pod.metadata);
    let behind: Vec<_> = workloads
        .seen
        .iter()
        .map(|workload| &workload.metadata)
        .chain(strays)
        .map(|meta| Lead::Working(meta.id()))
        .collect();
    let finding = RULE
        .waiting(
            id.clone(),
            "no endpoints",
            format!("{id} has no ready pod."),
        )
        .observed(format!(
            "The Service's selector {selector} matches {}, none of them ready.",
            words::count(selected.len(), "pod")
        ));
    if !behind.is_empty() || workloads.gap.is_some() {
        return finding.suspects(behind);
    }
    finding
        .of_nature(Nature::Fault)
        .observed("No workload in the namespace creates pods that match the selector.")
        .observed_all(near_miss(case, service))
        .remedy(Remedy::edit(
            "Install the Service's backend again, or correct the Service's selector",
            &id,
        ))
}

fn without_endpoints(case: &Case, service: &Service, ready: &[&Pod]) -> Finding {
    let id = service.metadata.id();
    if ready.is_empty() {
        let summary = format!("{id} has no selector and no ready endpoints.");
        return RULE
            .waiting(id, "no endpoints", summary)
            .since(service.metadata.creation_timestamp)
            .observed("No EndpointSlice of the Service has a ready address.");
    }
    let writes = [Operation::Create, Operation::Update].map(|operation| {
        AdmissionRequest::new(
            operation,
            kind::ENDPOINT_SLICE.group,
            "endpointslices",
            &id.namespace,
            &Labels::default(),
        )
    });
    let summary = format!("{id} has ready pods, but its endpoints do not list them.");
    RULE.waiting(id, "no endpoints", summary)
        .since(
            ready
                .iter()
                .filter_map(|pod| pod.status.conditions.last_change())
                .min()
                .max(service.metadata.creation_timestamp),
        )
        .observed("No EndpointSlice of the Service has a ready address.")
        .suspects([Lead::Controller("endpointslice-controller".into())])
        .caused_by(
            writes
                .iter()
                .flat_map(|request| webhook::refusing(case, request)),
        )
}

/// A workload that differs from the selector in one label, and that looks meant.
fn near_miss(case: &Case, service: &Service) -> Option<String> {
    let workloads = pods::workloads_in(case, &service.metadata.namespace).seen;
    workloads.into_iter().find_map(|workload| {
        let labels = workload.pod_labels();
        let mut differing = service
            .spec
            .selector
            .iter()
            .filter(|(key, value)| labels.get(key) != Some(value));
        let (key, wanted) = differing.next().filter(|_| differing.next().is_none())?;
        let actual = labels.get(key);
        let is_typo = !nearest(wanted, actual.map(Text::as_str)).is_empty();
        let has = actual.map_or(format!("no label {key}"), |actual| {
            format!("{key}={actual}")
        });
        (is_typo || workload.metadata.name == service.metadata.name).then(|| {
            format!(
                "The pods of {} have {has}, but the Service selects {key}={wanted}.",
                workload.metadata.id()
            )
        })
    })
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    fn selecting(label: &str) -> Fixture {
        Fixture::healthy().with(&format!(
            "
            id: Service/kube-system/kube-dns
            spec: {{selector: {{k8s-app: {label}}}}}
            ---
            id: Pod/kube-system/coredns-a
            status: {{podIP: 192.0.2.7}}"
        ))
    }

    fn listed() -> Fixture {
        selecting("kube-dns").with(
            "
            id: EndpointSlice/kube-system/kube-dns-x
            metadata: {labels: {kubernetes.io/service-name: kube-dns}}
            endpoints: [{conditions: {ready: true}}]",
        )
    }

    pub fn fixtures() -> [Report; 2] {
        [selecting("typo").check(), listed().check()]
    }

    #[test]
    fn a_selector_that_matches_nothing_is_the_root() {
        let [mistyped, _] = fixtures();
        mistyped.assert_gist("blocked service-no-endpoints:Service/kube-system/kube-dns");
    }

    #[test]
    fn ready_pods_count_only_once_the_endpoints_list_them() {
        let denied = selecting("kube-dns")
            .without("ClusterRoleBinding/system:controller:endpointslice-controller");
        denied.assert_check("blocked controller-binding:ClusterRoleBinding/system:controller:endpointslice-controller");
        listed().assert_check("ready");
    }
}
