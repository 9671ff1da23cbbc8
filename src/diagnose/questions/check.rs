//! `check`: the startup phases, then a survey of the rest of the cluster.

use super::teardown::teardown;
use crate::diagnose::facts::{journal, namespaces, unseen};
use crate::diagnose::graph::silences;
use crate::diagnose::graph::{Causes, assemble, journal_phases, phases, warn_of};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Depth, PhaseReport, PhaseState, Report, Severity, Verdict};
use crate::model::{Gap, Urgency};

pub fn check(case: &Case, depth: Depth) -> Report {
    let (mut report, gaps) = case.tracking(|| examine(case, depth));
    report.unseen = unseen::gather(case, gaps);
    silences::apply(case, &mut report);
    report.verdict = verdict(&report);
    report.scope = match depth {
_ if case.snapshot.origin.hosts_only => "Covers the hosts alone. No cluster was read, so pods are unseen.",
        _ if journal::is_alone(case) && case.journal().is_none() => "Covers the node's own programs, from its journal. No cluster was read, so pods are unseen.",
_ if journal::is_alone(case) => {
            "Covers MicroShift's own services, from its journal. No cluster was read, so pods are unseen."
        }
        Depth::Startup => "Covers the startup phases.",
        Depth::Watched => {
            "Covers the startup phases, and namespaces, workloads, pods, PVCs, PVs and Machines. \
             `check --deep` scans every kind."
        }
        Depth::Deep => "Covers the startup phases and every kind that could be listed.",
    }
    .into();
    report
}

fn examine(case: &Case, depth: Depth) -> Report {
    let mut causes = Causes::new(case);
    let journalled = journal_phases::trace(case, &mut causes);
    let units = journal_phases::trace_units(case, &mut causes);
    let has_cluster = !journal::is_alone(case);
    let traced = phases::trace(case, &mut causes, depth);
    let mut surveyed = Vec::new();
    let is_readable = has_cluster && case.is_reachable();
    if is_readable {
        case.with_urgency(Urgency::Background, || {
            surveyed.extend(causes.trace(|| {
                let is_due = depth > Depth::Startup && namespaces::is_mass_delete(case);
                let note = is_due.then(|| case.sum_up(&teardown(case)));
                note.unwrap_or_default()
            }));
            let depths = [Depth::Watched, Depth::Deep]
                .into_iter()
                .filter(|it| *it <= depth);
            for survey in depths.flat_map(|depth| case.surveys(depth)) {
                surveyed.extend(causes.trace(survey));
            }
        });
    }
    let mut graph = causes.weigh();
    let mut phases = journalled
        .map(|traced| journal_phases::judge(case, traced, &mut graph))
        .unwrap_or_default();
    phases.extend(journal_phases::judge_units(units, &mut graph));
    phases.extend(phases::judge(case, traced, &mut graph));
    surveyed.retain(|node| warn_of(&mut graph, *node));
    let others: Vec<_> = surveyed
        .iter()
        .map(|node| graph.finding(*node).id.clone())
        .collect();

    let mut report = assemble::report(case, graph.finish());
    let mut told: std::collections::BTreeSet<_> =
        phases.iter().flat_map(|phase| &phase.findings).collect();
    let in_loop = |id| report.cycles.iter().any(|cycle| cycle.members.contains(id));
    told.extend(
        report
            .findings
            .iter()
            .flat_map(|judged| &judged.blocked_by)
            .filter(|id| !in_loop(id)),
    );
    let mut others: Vec<_> = others
        .iter()
        .filter(|id| told.insert(id))
        .cloned()
        .collect();
    others.sort_by_key(|id| std::cmp::Reverse(report.get(id).map(|judged| judged.severity)));
    report.others = others;
    report.phases = phases;
    report.origin.remarks.extend(journal::mismatch(case));
    let baseline = case
        .knowledge
        .baseline
        .as_ref()
        .filter(|_| is_readable && depth > Depth::Startup);
    report.baseline = baseline.map(|baseline| baseline.compare(case));
    report
}

pub(super) fn verdict(report: &Report) -> Verdict {
    let any = |state| report.phases.iter().any(|phase| phase.state == state);
    // What a file's format never holds leaves a phase unknown without casting doubt on the rest.
    let in_doubt = |phase: &PhaseReport| {
        phase.state == PhaseState::Unknown
            && (report.origin.is_partial || phase.gap != Some(Gap::NotCaptured))
    };
    if report.has(Severity::Blocker) {
        Verdict::Blocked
    } else if any(PhaseState::Starting) {
        Verdict::Starting
    } else if report.has(Severity::Warning) {
        Verdict::Degraded
    } else if report.phases.iter().any(in_doubt) || !any(PhaseState::Ready) {
        Verdict::Unknown
    } else {
        Verdict::Ready
    }
}
