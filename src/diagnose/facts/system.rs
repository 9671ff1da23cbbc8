//! The workloads that the cluster starts from.

use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::{Check, Phase};
use crate::model::Listing;
use crate::model::objects::Workload;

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
