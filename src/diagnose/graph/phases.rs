//! The state of each startup phase, from what its checks find.

use super::{Causes, GraphNode, Weighed, warn_of};
use crate::diagnose::facts::journal;
use crate::diagnose::facts::nodes;
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::HostStage;
use crate::diagnose::knowledge::profile::{Check, Phase};
use crate::diagnose::vocabulary::{Depth, Examined, Nature, PhaseReport, PhaseState, Severity};
use crate::model::{Gap, Text, Urgency};

pub struct Traced<'a> {
    phase: &'a Phase,
    examined: Examined,
    stopping: Vec<GraphNode>,
    impairing: Vec<GraphNode>,
}

pub fn trace<'a>(case: &Case<'a>, causes: &mut Causes, depth: Depth) -> Vec<Traced<'a>> {
    let trace_one = |(stage, phase): (Option<HostStage>, &'a Phase)| {
        let urgency = if phase.is_last() {
            Urgency::Background
        } else {
            Urgency::Startup
        };
        case.with_urgency(urgency, || {
            let mut examined = Examined::default();
            let stopping = causes.trace(|| {
                examined = stage.map_or_else(
                    || examine(case, phase, depth),
                    |stage| case.examine_hosts(stage),
                );
                std::mem::take(&mut examined.stopping)
            });
            let impairing = causes.trace(|| std::mem::take(&mut examined.impairing));
            Traced {
                phase,
                examined,
                stopping,
                impairing,
            }
        })
    };
    let has_hosts = case.snapshot.host_targets().next().is_some();
    let of_hosts = HostStage::phases()
        .iter()
        .filter(|_| has_hosts)
        .map(|(stage, phase)| (Some(*stage), phase));
    let of_cluster = case
        .profile
        .phases
        .iter()
        .filter(|_| !journal::is_alone(case))
        .map(|phase| (None, phase));
    of_hosts.chain(of_cluster).map(trace_one).collect()
}

fn examine(case: &Case, phase: &Phase, depth: Depth) -> Examined {
    let runs_in_pods =
        !phase.workloads.is_empty() || phase.is_last() || phase.checks.contains(&Check::Extensions);
    if !case.is_reachable() {
        let own = phase.checks.iter().filter(|it| **it == Check::ApiServer);
        let unseen = Examined::unseen(Gap::Failed("no connection".into()));
        return unseen.and(own.map(|it| case.examine_check(it)).collect());
    }
    if phase.is_last() && depth == Depth::Startup {
        return Examined::present([]);
    }
    let (examined, gaps) = case.tracking(|| {
        if runs_in_pods && nodes::is_parked(case) {
            Examined {
                detail: Some("no nodes".into()),
                ..Examined::default()
            }
        } else {
            case.examine_phase(phase)
        }
    });
    let loading = gaps.into_iter().map(|(_, gap)| gap).find(Gap::is_passing);
    examined.and(loading.map(Examined::unseen).unwrap_or_default())
}

pub fn judge(case: &Case, traced: Vec<Traced>, graph: &mut Weighed) -> Vec<PhaseReport> {
    let is_partial = case.snapshot.origin.is_partial;
    for node in traced.iter().flat_map(|traced| &traced.stopping) {
        graph.report(
            *node,
            if graph.is_serious(*node) {
                Severity::Blocker
            } else {
                Severity::Note
            },
        );
    }
    let mut reports: Vec<PhaseReport> = Vec::new();
    for Traced {
        phase,
        examined,
        stopping,
        mut impairing,
    } in traced
    {
        impairing.retain(|node| warn_of(graph, *node));
        let awaited = awaited(phase, &reports);
        let is_held = stopping
            .iter()
            .any(|node| graph.finding(*node).nature != Nature::Remark);
        let is_loading = examined.gap.as_ref().is_some_and(Gap::is_passing);
        // What a host's phase warns of may be what stops a later one.
        let is_cause = is_of_hosts(phase)
            && impairing
                .iter()
                .any(|node| graph.severity(*node) == Some(Severity::Blocker));
        let state = if is_cause || stopping.iter().any(|node| graph.is_serious(*node)) {
            PhaseState::Blocked
        } else if awaited.is_some() && (is_held || examined.gap.is_some() || phase.is_last()) {
            PhaseState::Waiting
        } else if is_held && !is_loading {
            PhaseState::Starting
        } else if impairing
            .iter()
            .any(|node| graph.severity(*node) > Some(Severity::Note))
        {
            PhaseState::Degraded
        } else if examined
            .gap
            .as_ref()
            .is_some_and(|gap| is_partial || !examined.is_present || *gap != Gap::NotCaptured)
        {
            PhaseState::Unknown
        } else if examined.is_present {
            PhaseState::Ready
        } else {
            PhaseState::Absent
        };
        let detail = match (state, awaited, &examined.gap) {
            (PhaseState::Waiting, Some(title), _) => format!("needs {title}"),
            (PhaseState::Unknown, _, Some(gap)) => gap.to_string(),
            (PhaseState::Ready, _, Some(_)) => examined
                .detail
                .unwrap_or_else(|| "as far as captured".into()),
            _ => examined.detail.unwrap_or_default(),
        };
        reports.push(PhaseReport {
            id: phase.id.clone(),
            title: phase.title.clone(),
            state,
            needs: phase.needs.clone(),
            detail: detail.into(),
            findings: stopping
                .iter()
                .chain(&impairing)
                .map(|node| graph.finding(*node).id.clone())
                .collect(),
            hidden_gap: examined.gap.clone().filter(|gap| {
                state == PhaseState::Degraded && (is_partial || *gap != Gap::NotCaptured)
            }),
            gap: examined.gap.filter(|_| state == PhaseState::Unknown),
            timing: None,
        });
    }
    reports
}

/// The title of the earliest phase before this one that is blocked or starting.
fn awaited(phase: &Phase, earlier: &[PhaseReport]) -> Option<Text> {
    let mut needed: Vec<&Text> = phase.needs.iter().collect();
    let mut found = None;
    for report in earlier.iter().rev() {
        if needed.contains(&&report.id) {
            needed.extend(&report.needs);
            if matches!(report.state, PhaseState::Blocked | PhaseState::Starting) {
                found = Some(report.title.clone());
            }
        }
    }
    found
}

fn is_of_hosts(phase: &Phase) -> bool {
    HostStage::phases().iter().any(|(_, it)| it.id == phase.id)
}
