//! The workloads that a profile lists for a startup phase.

use super::pod::token;
use super::{missing, workload};
use crate::diagnose::facts::{daemons, system};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Phase;
use crate::diagnose::vocabulary::Examined;
use crate::model::{Gap, kind};

pub fn phase(case: &Case, phase: &Phase) -> Examined {
    let found = system::workloads_of(case, phase);
    let required = phase
        .workloads
        .iter()
        .flat_map(|matcher| matcher.required());
    let mut examined = Examined {
        // A list of alternatives need not be read to its end once one of them is found.
        gap: found
            .gap
            .filter(|gap| found.seen.is_empty() || Gap::is_passing(gap)),
        ..Examined::stopped(required.filter_map(|id| missing::if_absent(case, &id)))
    };
    let has_successor = found
        .seen
        .iter()
        .any(|workload| workload.metadata.kind != kind::DAEMON_SET && workload.desired() > 0);
    let is_provided = system::is_left_to_provider(case, phase);
    let (mut ready, mut desired) = (0, 0);
    for workload in found.seen {
        if daemons::is_taken_at_its_word(workload) {
            let count = |pods| usize::try_from(pods).unwrap_or_default();
            (ready, desired) = (
                ready + count(workload.reported_ready()),
                desired + count(workload.desired()),
            );
            examined.is_present = true;
            continue;
        }
        if is_provided && workload.desired() == 0 {
            examined.detail = Some("managed by the provider".into());
            continue;
        }
        let assessed = workload::assess(case, workload);
        if assessed.desired == 0 && (has_successor || assessed.findings.is_empty()) {
            continue;
        }
        (ready, desired) = (ready + assessed.ready, desired + assessed.desired);
        let is_up = assessed.is_up(workload);
        let part = Examined {
            gap: assessed.gap,
            ..Examined::present([])
        };
        examined = examined.and(part.with(is_up, assessed.findings));
        examined
            .impairing
            .extend(token::of_running_pods(case, workload));
    }
    examined.detail = (desired > 0)
        .then(|| format!("{ready}/{desired}"))
        .or(examined.detail);
    examined
}
