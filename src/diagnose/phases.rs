//! The state of each startup phase, from what its checks find.

use super::{
    Case, Depth, Finding, Nature, PhaseReport, PhaseState, Severity,
    check::warn_of,
    graph::{Causes, Node, Weighed},
    profile::Phase,
    rules::startup::{self, api_server},
};
use crate::model::{Connection, Gap, Text, Urgency};

/// What a phase's checks found.
#[derive(Default)]
pub struct Examined {
    /// False if this cluster has no such part.
    pub is_present: bool,
    pub detail: Option<String>,
    /// What keeps the phase from being up.
    pub stopping: Vec<Finding>,
    /// What is wrong with a phase that is up all the same.
    pub impairing: Vec<Finding>,
    /// Why it cannot be judged.
    pub gap: Option<Gap>,
}

impl Examined {
    pub fn present(stopping: impl IntoIterator<Item = Finding>) -> Self {
        Self { is_present: true, stopping: stopping.into_iter().collect(), ..Self::default() }
    }

    pub fn unseen(gap: Gap) -> Self {
        Self { gap: Some(gap), ..Self::default() }
    }

    pub fn and(mut self, other: Self) -> Self {
        self.is_present |= other.is_present;
        self.detail = self.detail.or(other.detail);
        self.stopping.extend(other.stopping);
        self.impairing.extend(other.impairing);
        // A gap that may close, or that the user can close, says more than one of the file's format.
        self.gap = self.gap.into_iter().chain(other.gap).min();
        self
    }
}

pub struct Traced<'a> {
    phase: &'a Phase,
    examined: Examined,
    stopping: Vec<Node>,
    impairing: Vec<Node>,
}

pub fn trace<'a>(case: &Case<'a>, causes: &mut Causes, depth: Depth) -> Vec<Traced<'a>> {
    let trace_one = |phase: &'a Phase| {
        let urgency = if phase.is_last() { Urgency::Background } else { Urgency::Startup };
        case.with_urgency(urgency, || {
            let mut examined = Examined::default();
            let stopping = causes.trace(|| {
                examined = examine(case, phase, depth);
                std::mem::take(&mut examined.stopping)
            });
            let impairing = causes.trace(|| std::mem::take(&mut examined.impairing));
            Traced { phase, examined, stopping, impairing }
        })
    };
    case.profile.phases.iter().map(trace_one).collect()
}

fn examine(case: &Case, phase: &Phase, depth: Depth) -> Examined {
    match &case.snapshot.connection {
        Connection::Down { .. } => api_server::examine_without_connection(case, phase),
        _ if phase.is_last() && depth == Depth::Startup => Examined::present([]),
        _ => {
            let (examined, gaps) = case.tracking(|| startup::examine_phase(case, phase));
            let loading = gaps.into_iter().map(|(_, gap)| gap).find(Gap::is_passing);
            examined.and(loading.map(Examined::unseen).unwrap_or_default())
        }
    }
}

pub fn judge(traced: Vec<Traced>, graph: &mut Weighed) -> Vec<PhaseReport> {
    for node in traced.iter().flat_map(|traced| &traced.stopping) {
        graph.report(*node, if graph.is_serious(*node) { Severity::Blocker } else { Severity::Note });
    }
    let mut reports: Vec<PhaseReport> = Vec::new();
    for Traced { phase, examined, stopping, mut impairing } in traced {
        impairing.retain(|node| warn_of(graph, *node));
        let awaited = awaited(phase, &reports);
        let is_held = stopping.iter().any(|node| graph.finding(*node).nature != Nature::Remark);
        let is_loading = examined.gap.as_ref().is_some_and(Gap::is_passing);
        let state = if stopping.iter().any(|node| graph.is_serious(*node)) {
            PhaseState::Blocked
        } else if awaited.is_some() && (is_held || examined.gap.is_some() || phase.is_last()) {
            PhaseState::Waiting
        } else if is_held && !is_loading {
            PhaseState::Starting
        } else if impairing.iter().any(|node| graph.severity(*node) > Some(Severity::Note)) {
            PhaseState::Degraded
        } else if examined.gap.as_ref().is_some_and(|gap| !examined.is_present || *gap != Gap::NotCaptured) {
            PhaseState::Unknown
        } else if examined.is_present {
            PhaseState::Ready
        } else {
            PhaseState::Absent
        };
        let detail = match (state, awaited, &examined.gap) {
            (PhaseState::Waiting, Some(title), _) => format!("needs {title}"),
            (PhaseState::Unknown, _, Some(gap)) => gap.to_string(),
            (PhaseState::Ready, _, Some(_)) => examined.detail.unwrap_or_else(|| "as far as captured".into()),
            _ => examined.detail.unwrap_or_default(),
        };
        reports.push(PhaseReport {
            id: phase.id.clone(),
            title: phase.title.clone(),
            state,
            needs: phase.needs.clone(),
            detail: detail.into(),
            findings: stopping.iter().chain(&impairing).map(|node| graph.finding(*node).id.clone()).collect(),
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
