//! `check`: the startup phases, then a survey of the rest of the cluster.

use super::{
    Case, Nature, PhaseReport, PhaseState, Report, Severity, Unseen, Verdict,
    graph::{Causes, Node, Weighed},
    journal, phases,
    rules::{self, startup::api_server},
};
use crate::model::{Gap, Urgency};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// The phases alone.
    Startup,
    /// Also the kinds that are cheap to watch everywhere.
    Watched,
    /// Also every other kind.
    Deep,
}

pub fn check(case: &Case, depth: Depth) -> Report {
    let (mut report, gaps) = case.tracking(|| examine(case, depth));
    report.unseen = Unseen::gather(case, gaps);
    report.verdict = verdict(&report);
    report.scope = match depth {
        _ if journal::is_alone(case) => {
            "Covers MicroShift's own services, from its journal. No cluster was read, so pods are unseen."
        }
        Depth::Startup => "Covers the startup phases.",
        Depth::Watched => {
            "Covers the startup phases, and namespaces, workloads, pods, claims, volumes and machines. \
             `check --deep` scans every kind."
        }
        Depth::Deep => "Covers the startup phases and every kind that could be listed.",
    }
    .into();
    report
}

fn examine(case: &Case, depth: Depth) -> Report {
    let mut causes = Causes::new(case);
    let journalled = journal::phases::trace(case, &mut causes);
    let has_cluster = !journal::is_alone(case);
    let traced = if has_cluster { phases::trace(case, &mut causes, depth) } else { Vec::new() };
    let mut surveyed = Vec::new();
    let is_readable = has_cluster && api_server::is_reachable(case);
    if is_readable {
        case.with_urgency(Urgency::Background, || {
            for survey in rules::SURVEYS.iter().filter(|survey| survey.depth <= depth) {
                surveyed.extend(causes.trace(|| (survey.run)(case)));
            }
        });
    }
    let mut graph = causes.weigh();
    let mut phases =
        journalled.map(|traced| journal::phases::judge(case, traced, &mut graph)).unwrap_or_default();
    phases.extend(phases::judge(traced, &mut graph));
    surveyed.retain(|node| warn_of(&mut graph, *node));
    let others: Vec<_> = surveyed.iter().map(|node| graph.finding(*node).id.clone()).collect();

    let mut report = Report::new(case, graph.finish());
    let mut told: std::collections::BTreeSet<_> = phases.iter().flat_map(|phase| &phase.findings).collect();
    let in_loop = |id| report.cycles.iter().any(|cycle| cycle.members.contains(id));
    told.extend(report.findings.iter().flat_map(|judged| &judged.blocked_by).filter(|id| !in_loop(id)));
    let mut others: Vec<_> = others.iter().filter(|id| told.insert(id)).cloned().collect();
    others.sort_by_key(|id| std::cmp::Reverse(report.get(id).map(|judged| judged.severity)));
    report.others = others;
    report.phases = phases;
    report.origin.remarks.extend(journal::mismatch(case));
    let baseline = case.handbook.baseline.as_ref().filter(|_| is_readable && depth > Depth::Startup);
    report.baseline = baseline.map(|baseline| baseline.compare(case));
    report
}

/// Outside the startup phases, what may yet pass by itself is not worth a word.
pub(super) fn warn_of(graph: &mut Weighed, node: Node) -> bool {
    match graph.finding(node).nature {
        Nature::Remark => graph.report(node, Severity::Note),
        Nature::Overdue => graph.report(node, Severity::Warning),
        _ if graph.is_serious(node) => graph.report(node, Severity::Warning),
        _ => return false,
    }
    true
}

fn verdict(report: &Report) -> Verdict {
    let any = |state| report.phases.iter().any(|phase| phase.state == state);
    // What a file's format never holds leaves a phase unknown without casting doubt on the rest.
    let in_doubt =
        |phase: &PhaseReport| phase.state == PhaseState::Unknown && phase.gap != Some(Gap::NotCaptured);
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
