//! The namespaces that are terminating, grouped by what holds them, and how fast they finish.

use std::collections::{BTreeSet, VecDeque};

use jiff::{SignedDuration, Timestamp};

use super::finding::FindingId;
use super::report::Report;
use crate::model::{Gap, ObjectId};

#[derive(Clone, Debug, PartialEq)]
pub struct Teardown {
    /// Those with system namespaces first, then the largest.
    pub groups: Vec<NamespaceGroup>,
    /// The chain of each namespace, as `why` tells it. `others` holds where they begin.
    pub report: Report,
    /// Why there may be more namespaces.
    pub gap: Option<Gap>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NamespaceGroup {
    /// Such as `Finalizer example.com/cleanup: no controller`.
    pub title: String,
    /// The roots of the first namespace. Where roots lie inside the namespaces, the others have their like.
    pub roots: Vec<FindingId>,
    /// False while they only wait their turn, or for pods to stop.
    pub is_stuck: bool,
    pub has_system: bool,
    /// System namespaces first.
    pub namespaces: Vec<ObjectId>,
}

impl Teardown {
    pub fn total(&self) -> usize {
        self.groups.iter().map(|group| group.namespaces.len()).sum()
    }
}

/// How fast namespaces finish. One that is gone leaves no trace, so this takes watching over time.
#[derive(Clone, Debug, Default)]
pub struct Pace {
    terminating: BTreeSet<ObjectId>,
    watched_since: Option<Timestamp>,
    finished: VecDeque<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    pub per_minute: f64,
    /// For those that are not stuck. `None` while none finishes.
    pub time_left: Option<SignedDuration>,
}

impl Pace {
    const WINDOW: SignedDuration = SignedDuration::from_mins(2);
    const ENOUGH: SignedDuration = SignedDuration::from_secs(5);

    /// Takes each pass's result. `None` until it has watched long enough to tell.
    pub fn observe(&mut self, teardown: &Teardown, now: Timestamp) -> Option<Rate> {
        if teardown.gap.is_some() || teardown.groups.is_empty() || self.watched_since > Some(now) {
            *self = Self::default();
            return None;
        }
        let current: BTreeSet<_> = teardown
            .groups
            .iter()
            .flat_map(|group| group.namespaces.iter().cloned())
            .collect();
        self.finished
            .extend(self.terminating.difference(&current).map(|_| now));
        self.finished
            .retain(|moment| now.duration_since(*moment) <= Self::WINDOW);
        self.terminating = current;
        let watched = now
            .duration_since(*self.watched_since.get_or_insert(now))
            .min(Self::WINDOW);
        let per_second = (watched >= Self::ENOUGH)
            .then(|| self.finished.len() as f64 / watched.as_secs_f64())?;
        let moving: usize = teardown
            .groups
            .iter()
            .filter(|group| !group.is_stuck)
            .map(|group| group.namespaces.len())
            .sum();
        let time_left = SignedDuration::try_from_secs_f64(moving as f64 / per_second)
            .ok()
            .filter(|_| moving > 0);
        Some(Rate {
            per_minute: per_second * 60.0,
            time_left,
        })
    }
}
