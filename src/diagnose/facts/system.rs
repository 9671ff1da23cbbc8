//! The workloads that the cluster starts from.

use super::{nodes, pods};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::{Check, Phase, Trait};
use crate::model::objects::{Node, Service, Workload};
use crate::model::{Listing, Selector, kind};

pub fn workloads_of<'a>(case: &Case<'a>, phase: &Phase) -> Listing<'a, Workload> {
    let mut all: Listing<Workload> = Listing {
        seen: Vec::new(),
        gap: None,
    };
    for listing in phase.workloads.iter().map(|matcher| matcher.find(case)) {
        all.seen.extend(listing.seen);
        all.gap = all.gap.into_iter().chain(listing.gap).min();
    }
    all.seen.sort_by_key(|workload| workload.metadata.id());
    all.seen.dedup_by_key(|workload| workload.metadata.id());
    all
}

/// Each with the phase that needs it.
pub fn workloads<'a>(case: &Case<'a>) -> Vec<(&'a Phase, &'a Workload)> {
    let of_phase = |phase: &'a Phase| {
        workloads_of(case, phase)
            .seen
            .into_iter()
            .map(move |workload| (phase, workload))
    };
    case.profile.phases.iter().flat_map(of_phase).collect()
}

/// Those that give nodes their network.
pub fn network_workloads<'a>(case: &Case<'a>) -> Listing<'a, Workload> {
    let phase = case
        .profile
        .phases
        .iter()
        .find(|phase| phase.checks.contains(&Check::PodNetwork));
    phase.map_or(
        Listing {
            seen: Vec::new(),
            gap: None,
        },
        |phase| workloads_of(case, phase),
    )
}

pub const CONTROLLER_MANAGER: &str = "kube-controller-manager";

pub const SCHEDULER: &str = "kube-scheduler";

/// The ids of the phases whose workloads other pods rely on.
pub const SERVICE_PROXY: &str = "service-proxy";
pub const DNS: &str = "dns";
pub const STORAGE: &str = "storage";

pub fn of_phase<'a>(case: &Case<'a>, id: &str) -> Vec<&'a Workload> {
    let phases = case.profile.phases.iter().filter(|phase| phase.id == id);
    case.optionally(|| {
        phases
            .flat_map(|phase| workloads_of(case, phase).seen)
            .collect()
    })
}

/// Whether the DNS server runs, and no Service of its namespace selects it.
pub fn dns_lacks_a_service(case: &Case) -> bool {
    let servers = of_phase(case, DNS);
    let mut servers = servers
        .iter()
        .filter(|it| it.metadata.kind == kind::DEPLOYMENT);
    servers.next().is_some_and(|server| {
        let runs = pods::of(case, server)
            .seen
            .iter()
            .any(|pod| !pod.status.pod_ip.is_empty());
        let selects = |service: &&Service| {
            let selector = Selector::from(service.spec.selector.clone());
            !selector.is_empty() && selector.matches(server.pod_labels())
        };
        let services = || {
            case.optionally(|| case.all_in::<Service>(kind::SERVICE, &server.metadata.namespace))
        };
        runs && services()
            .complete()
            .is_ok_and(|services| !services.iter().any(selects))
    })
}

/// Whether this is DNS, its server is scaled to zero, and the provider can answer in its place.
pub fn is_left_to_provider(case: &Case, phase: &Phase) -> bool {
    let can_answer = || {
        let nodes = case.optionally(|| case.all::<Node>(kind::NODE).seen);
        case.profile.is(Trait::ProvidedDns)
            || (!nodes.is_empty()
                && nodes
                    .iter()
                    .all(|node| nodes::is_self_contained(case, node)))
    };
    let is_off = |workload: &&Workload| {
        workload.metadata.kind == kind::DAEMON_SET || workload.desired() == 0
    };
    phase.id == DNS && of_phase(case, DNS).iter().all(is_off) && can_answer()
}
