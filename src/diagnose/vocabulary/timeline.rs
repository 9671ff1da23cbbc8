//! When each phase came up in a start that was watched, and which of them the start waited for.

use std::collections::BTreeMap;

use jiff::Timestamp;
use std::collections::VecDeque;

use super::moment::{Happening, Moment};
use super::report::{PhaseReport, PhaseState, Report, Timing, is_journalled};
use crate::model::Text;

/// Remembers what reports cannot: shown each in turn, it fills in their timings.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// When the current or latest start began. `None` if the cluster has only been seen running.
    began: Option<Timestamp>,
    is_starting: bool,
    ready: BTreeMap<Text, Timestamp>,
    seen_down: Vec<Text>,
    /// Whether each phase was up when it was last judged.
    was_up: BTreeMap<Text, bool>,
    changes: VecDeque<Moment>,
}

/// The changes of phases that are remembered.
const MOST_CHANGES: usize = 200;

impl Timeline {
    fn note_changes(&mut self, report: &mut Report) {
        for phase in &report.phases {
            let is_up = match phase.state {
                PhaseState::Blocked | PhaseState::Starting => false,
                PhaseState::Ready | PhaseState::Degraded => true,
                PhaseState::Waiting | PhaseState::Unknown | PhaseState::Absent => continue,
            };
            if self.was_up.insert(phase.id.clone(), is_up) != Some(!is_up) {
                continue;
            }
            let (what, verb) = if is_up {
                (Happening::CameBack, "came back")
            } else {
                (Happening::Failed(phase.id.clone()), "went down")
            };
            let text = format!("The phase \"{}\" {verb}.", phase.title).into();
            self.changes.push_back(Moment {
                at: report.at,
                what,
                text,
            });
        }
        self.changes
            .drain(..self.changes.len().saturating_sub(MOST_CHANGES));
        report.timeline.extend(self.changes.iter().cloned());
    }

    pub fn follow(&mut self, report: &mut Report) {
        self.note_changes(report);
        let is_down = |phase: &PhaseReport| {
            matches!(
                phase.state,
                PhaseState::Blocked | PhaseState::Starting | PhaseState::Waiting
            )
        };
        if !self.is_starting && report.phases.iter().any(is_down) {
            (self.began, self.is_starting) = (Some(report.at), true);
            self.ready.clear();
            self.seen_down.clear();
        }
        if self.is_starting {
            for phase in &report.phases {
                if is_down(phase) {
                    self.ready.remove(&phase.id);
                    if !self.seen_down.contains(&phase.id) {
                        self.seen_down.push(phase.id.clone());
                    }
                } else if matches!(phase.state, PhaseState::Ready | PhaseState::Degraded)
                    && self.seen_down.contains(&phase.id)
                {
                    self.ready.entry(phase.id.clone()).or_insert(report.at);
                }
            }
            self.is_starting = report.phases.iter().any(|phase| {
                is_down(phase) || phase.gap.as_ref().is_some_and(|gap| gap.is_passing())
            });
        }
        if let Some(began) = self.began {
            // The journal's phases come first, and have the journal's own times.
            let journalled = report
                .phases
                .partition_point(|phase| is_journalled(&phase.id));
            set_timings(&mut report.phases[journalled..], began, &self.ready);
        }
    }
}

/// Times the phases that have a moment in `ready`, and marks the critical chain among them.
pub fn set_timings(
    phases: &mut [PhaseReport],
    began: Timestamp,
    ready: &BTreeMap<Text, Timestamp>,
) {
    // For each phase, the timed phase before it that was ready last. Phases come in dependency order.
    let mut waited_for: BTreeMap<Text, Option<(Timestamp, Text)>> = BTreeMap::new();
    for phase in phases.iter_mut() {
        let latest = |need: &Text| match ready.get(need) {
            Some(at) => Some((*at, need.clone())),
            None => waited_for.get(need).cloned().flatten(),
        };
        let before = phase.needs.iter().filter_map(latest).max();
        if let Some(at) = ready.get(&phase.id) {
            let from = before.as_ref().map_or(began, |(need, _)| *need.min(at));
            phase.timing = Some(Timing {
                ready_after: at.duration_since(began),
                took: at.duration_since(from),
                critical: false,
            });
        }
        waited_for.insert(phase.id.clone(), before);
    }
    let last = phases
        .iter()
        .filter_map(|phase| Some((ready.get(&phase.id)?, &phase.id)))
        .max_by_key(|(at, _)| *at);
    let mut next = last.map(|(_, id)| id.clone());
    while let Some(id) = next {
        if let Some(timing) = phases
            .iter_mut()
            .find(|phase| phase.id == id)
            .and_then(|phase| phase.timing.as_mut())
        {
            timing.critical = true;
        }
        next = waited_for.remove(&id).flatten().map(|(_, need)| need);
    }
}
