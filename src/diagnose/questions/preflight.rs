//! `preflight`: the report of `check`, for the cluster as it would be.

use std::collections::{BTreeMap, BTreeSet};

use super::check;
use crate::diagnose::facts::{journal, restart_plan, system, unseen};
use crate::diagnose::graph::{Causes, assemble, phases, silences};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{
    Depth, Examined, FindingId, Maintenance, Nature, PhaseState, Preflight, Report, Severity,
    Verdict,
};
use crate::model::objects::Node;
use crate::model::{Gap, ObjectId, kind};

pub fn preflight(case: &Case, maintenance: &Maintenance) -> Report {
    let maintenance = &widened(case, maintenance);
    let ((mut report, is_whole), gaps) = case.tracking(|| foresee(case, maintenance));
    report.unseen = unseen::gather(case, gaps);
    silences::apply(case, &mut report);
    report.verdict = match check::verdict(&report) {
        Verdict::Ready if !is_whole => Verdict::Unknown,
        verdict => verdict,
    };
    report.scope = scope(case, maintenance).into();
    let plan =
        (maintenance.is_whole_restart() && has_cluster(case)).then(|| restart_plan::of(case));
    report.preflight = Some(Preflight {
        maintenance: maintenance.clone(),
        plan,
    });
    report
}

fn has_cluster(case: &Case) -> bool {
    case.is_reachable() && !journal::is_alone(case)
}

/// A restart of every node is one of the whole cluster.
fn widened(case: &Case, maintenance: &Maintenance) -> Maintenance {
    let is_of_all = || {
        let nodes = case.optionally(|| case.all::<Node>(kind::NODE).complete());
        nodes.is_ok_and(|all| {
            !all.is_empty()
                && all
                    .iter()
                    .all(|node| maintenance.affects(&node.metadata.name))
        })
    };
    match maintenance {
        Maintenance::Restart(_) if is_of_all() => Maintenance::Restart(Vec::new()),
        _ => maintenance.clone(),
    }
}

/// The report, and whether all was seen that the forecast rests on.
fn foresee(case: &Case, maintenance: &Maintenance) -> (Report, bool) {
    let mut causes = Causes::new(case);
    let traced = phases::trace(case, &mut causes, Depth::Startup);
    let (mut foreseen, mut is_whole) = (Examined::default(), false);
    let stopping = causes.trace(|| {
        let gaps;
        (foreseen, gaps) = case.tracking(|| case.foresee(maintenance));
        is_whole = gaps.is_empty() && foreseen.gap.is_none() && has_cluster(case);
        std::mem::take(&mut foreseen.stopping)
    });
    let impairing = causes.trace(|| foreseen.impairing);
    let mut graph = causes.weigh();
    for (nodes, severity) in [
        (&stopping, Severity::Blocker),
        (&impairing, Severity::Warning),
    ] {
        for node in nodes {
            let is_remark = graph.finding(*node).nature == Nature::Remark;
            graph.report(*node, if is_remark { Severity::Note } else { severity });
        }
    }
    let phases = phases::judge(case, traced, &mut graph);
    let tops: Vec<FindingId> = stopping
        .iter()
        .chain(&impairing)
        .map(|node| graph.finding(*node).id.clone())
        .collect();
    let mut report = assemble::report(case, graph.finish());
    report.phases = phases;
    if let Some(last) = report
        .phases
        .last_mut()
        .filter(|it| !is_whole && has_cluster(case) && it.state == PhaseState::Ready)
    {
        (last.state, last.gap) = (PhaseState::Unknown, Some(Gap::NotCaptured));
    }
    file_under_phases(case, &mut report, tops);
    (report, is_whole)
}

/// A workload's finding goes under the phase that it would stop.
fn file_under_phases(case: &Case, report: &mut Report, tops: Vec<FindingId>) {
    let workloads = if has_cluster(case) {
        case.optionally(|| system::workloads(case))
    } else {
        Vec::new()
    };
    let phase_of: BTreeMap<ObjectId, _> = workloads
        .into_iter()
        .map(|(phase, it)| (it.metadata.id(), &phase.id))
        .collect();
    let last = case.profile.phases.last().map(|phase| &phase.id);
    let mut told: BTreeSet<FindingId> = report
        .phases
        .iter()
        .flat_map(|phase| phase.findings.clone())
        .collect();
    told.extend(
        report
            .findings
            .iter()
            .flat_map(|judged| judged.blocked_by.clone())
            .filter(|id| !report.cycles.iter().any(|it| it.members.contains(id))),
    );
    for id in tops.into_iter().filter(|id| told.insert(id.clone())) {
        let severity = report
            .get(&id)
            .map_or(Severity::Note, |judged| judged.severity);
        let is_application = id.object.kind.is_workload() || id.object.kind == kind::POD;
        let home = phase_of
            .get(&id.object)
            .copied()
            .or(last.filter(|_| is_application));
        match report
            .phases
            .iter_mut()
            .find(|phase| Some(&phase.id) == home && severity > Severity::Note)
        {
            Some(phase) => {
                phase.findings.push(id);
                if severity == Severity::Blocker {
                    (phase.state, phase.gap) = (PhaseState::Blocked, None);
                } else if matches!(phase.state, PhaseState::Ready | PhaseState::Unknown) {
                    (phase.state, phase.gap) = (PhaseState::Degraded, None);
                }
            }
            None => report.others.push(id),
        }
    }
}

fn scope(case: &Case, maintenance: &Maintenance) -> String {
    let has_hosts = case.snapshot.host_targets().next().is_some();
    let estimate = match maintenance {
        Maintenance::Restart(_) => "",
        _ => " Where pods would be scheduled is an estimate.",
    };
    let hosts = match maintenance {
        Maintenance::Drain(_) => "",
        _ if !has_cluster(case) => " No cluster was read, so pods are unseen.",
        _ if has_hosts => " Of the hosts, only those that were read are covered.",
        _ => " No host was read. Add --ssh HOST to check units, files and certificates.",
    };
    format!(
        "This is a forecast of the {maintenance}. Nothing was changed. For applications that fail already, run `unwedge check`.{estimate}{hosts}"
    )
}
