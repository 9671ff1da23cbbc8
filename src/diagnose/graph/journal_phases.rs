//! A phase for the MicroShift process, and one for each of its services.

use std::collections::BTreeMap;

use super::{Causes, GraphNode, Weighed};
use crate::diagnose::facts::journal::order::StartupStep;
use crate::diagnose::facts::journal::{self, ServiceProgress, Start};
use crate::diagnose::facts::units;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::Lead;
use crate::diagnose::vocabulary::report::{MICROSHIFT, SERVICE_PREFIX};
use crate::diagnose::vocabulary::timeline::set_timings;
use crate::diagnose::vocabulary::{Nature, PhaseReport, PhaseState, Severity, words};
use crate::model::ObjectId;
use crate::model::{Gap, Text};

pub struct TracedJournal<'a> {
    start: Start<'a>,
    process: Vec<GraphNode>,
    services: Vec<Vec<GraphNode>>,
}

/// `None` without a journal.
pub fn trace<'a>(case: &Case<'a>, causes: &mut Causes) -> Option<TracedJournal<'a>> {
    let start = Start::latest(case)?;
    let process = causes.trace(|| case.examine_service(MICROSHIFT));
    let trace_one = |step: &StartupStep| causes.trace(|| case.examine_service(step.name));
    let services = start.steps.iter().map(trace_one).collect();
    Some(TracedJournal {
        start,
        process,
        services,
    })
}

pub fn judge(
    case: &Case,
    TracedJournal {
        start,
        process,
        services,
    }: TracedJournal,
    graph: &mut Weighed,
) -> Vec<PhaseReport> {
    let run = start.run;
    let mut detail = format!("run {}", start.number());
    if let restarts @ 1.. = start.journal.restarts() {
        detail = format!("{detail}, {}", words::count(restarts, "restart"));
    }
    // Lines from the middle of a run show only that it logs, not that it is well.
    let tells_nothing = run.is_partial && run.services.is_empty() && run.ready.is_none();
    let state = if tells_nothing {
        PhaseState::Unknown
    } else {
        PhaseState::Ready
    };
    let mut phases = vec![phase(
        MICROSHIFT.into(),
        "MicroShift".into(),
        (state, detail),
        &process,
        graph,
    )];

    let mut ready = BTreeMap::new();
    for (step, nodes) in start.steps.iter().zip(&services) {
        let state = match start.progress(step.name) {
            _ if run.ready.is_some() && run.end.is_some() => {
                (PhaseState::Waiting, "needs MicroShift".to_owned())
            }
            ServiceProgress::Ready(at) => {
                ready.extend(at.map(|at| (id(step.name), at)));
                (PhaseState::Ready, String::new())
            }
            ServiceProgress::Unseen => (PhaseState::Unknown, "not in the journal".to_owned()),
            ServiceProgress::Starting if run.end.is_none() => (PhaseState::Starting, String::new()),
            _ => match start.holders(step.name).first() {
                Some(holder) => (PhaseState::Waiting, format!("needs {holder}")),
                None if run.end.is_some() => (PhaseState::Waiting, "needs MicroShift".to_owned()),
                // The loop is between two services, or has not begun.
                None if phases.iter().all(|it| it.state != PhaseState::Starting) => {
                    (PhaseState::Starting, "next".to_owned())
                }
                None => (PhaseState::Waiting, "queued".to_owned()),
            },
        };
        let mut report = phase(id(step.name), step.name.clone(), state, nodes, graph);
        report.detail = nodes
            .first()
            .map_or(report.detail, |node| graph.finding(*node).state.clone());
        report.needs = nearest_needs(&start, step);
        phases.push(report);
    }
    if !run.is_partial {
        set_timings(&mut phases, run.began, &ready);
    }
    if let Some(last) = case
        .profile
        .phases
        .last()
        .filter(|_| journal::is_alone(case))
    {
        let unseen = (PhaseState::Unknown, "not in the journal".to_owned());
        phases.push(phase(
            last.id.clone(),
            last.title.clone(),
            unseen,
            &[],
            graph,
        ));
    }
    phases
}

fn id(service: &str) -> Text {
    format!("{SERVICE_PREFIX}{service}").into()
}

fn phase(
    id: Text,
    title: Text,
    (state, detail): (PhaseState, String),
    nodes: &[GraphNode],
    graph: &mut Weighed,
) -> PhaseReport {
    for node in nodes {
        graph.report(
            *node,
            if graph.is_serious(*node) {
                Severity::Blocker
            } else {
                Severity::Note
            },
        );
    }
    let state = match state {
        _ if nodes.iter().any(|node| graph.is_serious(*node)) => PhaseState::Blocked,
        PhaseState::Ready
            if nodes
                .iter()
                .any(|node| graph.finding(*node).nature != Nature::Remark) =>
        {
            PhaseState::Starting
        }
        state => state,
    };
    PhaseReport {
        id,
        title,
        state,
        needs: Vec::new(),
        detail: detail.into(),
        findings: nodes
            .iter()
            .map(|node| graph.finding(*node).id.clone())
            .collect(),
        gap: (state == PhaseState::Unknown).then_some(Gap::NotCaptured),
        hidden_gap: None,
        timing: None,
    }
}

/// Its gate, without what another member of the gate waits for already.
fn nearest_needs(start: &Start, step: &StartupStep) -> Vec<Text> {
    let is_implied = |need: &Text| {
        step.gate
            .iter()
            .filter_map(|other| start.step(other))
            .any(|it| it.gate.contains(need))
    };
    let needs: Vec<Text> = step
        .gate
        .iter()
        .filter(|need| !is_implied(need))
        .map(|need| id(need))
        .collect();
    if needs.is_empty() {
        vec![MICROSHIFT.into()]
    } else {
        needs
    }
}

/// For a node's journal with no cluster beside it: each program that it has lines of.
pub fn trace_units(case: &Case, causes: &mut Causes) -> Vec<(Text, Vec<GraphNode>)> {
    let units = units::journalled(case)
        .into_iter()
        .filter(|_| journal::is_alone(case));
    units
        .map(|unit| {
            (
                unit.program.into(),
                causes.trace(|| case.follow(&Lead::Working(ObjectId::component(unit.program)))),
            )
        })
        .collect()
}

/// A journal can show that a program fails, and never that all is well.
pub fn judge_units(traced: Vec<(Text, Vec<GraphNode>)>, graph: &mut Weighed) -> Vec<PhaseReport> {
    let judge = |(program, nodes): (Text, Vec<GraphNode>)| {
        let detail = if nodes.is_empty() {
            "no known fault in its journal"
        } else {
            ""
        };
        phase(
            program.clone(),
            program,
            (PhaseState::Unknown, detail.into()),
            &nodes,
            graph,
        )
    };
    traced.into_iter().map(judge).collect()
}
