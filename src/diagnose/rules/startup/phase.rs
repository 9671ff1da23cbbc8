//! Runs what a profile lists for one phase.

use super::admission::uid_range;
use super::pod::token;
use super::{
    api_server, api_service, applications, bootstrap, component, etcd, missing, node, operator,
    service, webhook, workload,
};
use crate::diagnose::facts::system;
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::{Check, Phase};
use crate::diagnose::rules::examined::Examined;
use crate::model::{Gap, kind};

pub fn examine_phase(case: &Case, phase: &Phase) -> Examined {
    let runs_in_pods =
        !phase.workloads.is_empty() || phase.is_last() || phase.checks.contains(&Check::Extensions);
    if runs_in_pods && node::is_parked(case) {
        return Examined {
            detail: Some("no nodes".into()),
            ..Examined::default()
        };
    }
    let checks = phase.checks.iter().map(|check| match check {
        Check::Etcd => etcd::phase(case),
        Check::ApiServer => api_server::phase(case),
        Check::Bootstrap => bootstrap::phase(case),
        Check::Nodes => node::phase(case),
        Check::PodNetwork => Examined::default(),
        Check::Extensions => api_service::phase(case).and(webhook::phase(case)),
        Check::UidRanges => uid_range::phase(case),
        Check::OtherOperators => operator::others(case),
        Check::Applications => applications::phase(case),
    });
    checks
        .chain(
            phase
                .components
                .iter()
                .map(|name| component::phase(case, name)),
        )
        .chain([workloads(case, phase)])
        .chain(phase.services.iter().map(|id| service::phase(case, id)))
        .chain(
            phase
                .operators
                .iter()
                .map(|name| operator::phase(case, name)),
        )
        .fold(Examined::default(), Examined::and)
}

fn workloads(case: &Case, phase: &Phase) -> Examined {
    let found = system::workloads_of(case, phase);
    let required = phase
        .workloads
        .iter()
        .flat_map(|matcher| matcher.required());
    let mut examined = Examined {
        stopping: required
            .filter_map(|id| missing::if_absent(case, &id))
            .collect(),
        // A list of alternatives need not be read to its end once one of them is found.
        gap: found
            .gap
            .filter(|gap| found.seen.is_empty() || Gap::is_passing(gap)),
        ..Examined::default()
    };
    let has_successor = found
        .seen
        .iter()
        .any(|workload| workload.metadata.kind != kind::DAEMON_SET && workload.desired() > 0);
    let (mut ready, mut desired) = (0, 0);
    for workload in found.seen {
        let assessed = workload::assess(case, workload);
        if assessed.desired == 0 && (has_successor || assessed.findings.is_empty()) {
            continue;
        }
        (ready, desired) = (ready + assessed.ready, desired + assessed.desired);
        let is_up = assessed.is_up(workload);
        let mut part = Examined {
            is_present: true,
            gap: assessed.gap,
            ..Examined::default()
        };
        if is_up {
            &mut part.impairing
        } else {
            &mut part.stopping
        }
        .extend(assessed.findings);
        part.impairing
            .extend(token::of_running_pods(case, workload));
        examined = examined.and(part);
    }
    examined.detail = (desired > 0).then(|| format!("{ready}/{desired}"));
    examined
}
