//! What earlier passes have worked out, each result with the lookups that it rests on.
//!
//! A result is used again until one of those lookups could give another answer, or until time alone would change it.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::known::Gap;
use super::log::LogId;
use super::log_line::LogLine;
use super::snapshot::{Changes, Snapshot};
use super::text::Text;
use super::want::{Urgency, Want, Wants};

/// All is forgotten this often, which frees the results that are void.
const SPAN: SignedDuration = SignedDuration::from_secs(60);

#[derive(Default)]
pub struct Memory {
    seen: Snapshot,
    /// The times of its first pass, and of its last.
    passes: (Timestamp, Timestamp),
    /// What every result takes for granted.
    premise: Text,
    /// A map for each type of key and result.
    results: BTreeMap<TypeId, Box<dyn Any + Send>>,
    /// Those that still hold, each after its parts.
    trails: Vec<Arc<Trail>>,
    /// What those want, and how many want each. A result that is used again looks nothing up.
    wants: BTreeMap<(Want, Urgency), usize>,
}

/// What working out one result has touched.
#[derive(Default)]
pub(super) struct Trail {
    pub lookups: Vec<Want>,
    pub wants: Vec<(Want, Urgency)>,
    /// Those of the results that it used.
    pub parts: Vec<Arc<Trail>>,
    /// When time alone makes it out of date.
    pub expiry: Option<Timestamp>,
    /// The same, counting only what is worth a pass of its own.
    pub next_change: Option<Timestamp>,
    pub gaps: Vec<(Want, Gap)>,
    pub kept: Vec<(LogId, LogLine)>,
    pub has_met_stale: bool,
    /// By the pass that is running.
    pub is_used: AtomicBool,
    is_void: AtomicBool,
}

type Results<K, T> = BTreeMap<K, (T, Arc<Trail>)>;

impl Memory {
    /// Voids the results that no longer hold for this snapshot at this time.
    pub(super) fn catch_up(&mut self, snapshot: &Snapshot, now: Timestamp) {
        let (first, last) = self.passes;
        let is_recent = last <= now && now.duration_since(first) < SPAN;
        match is_recent
            .then(|| Changes::between(&self.seen, snapshot))
            .flatten()
        {
            Some(changes) => self.void(|trail| {
                trail.expiry.is_some_and(|expiry| expiry <= now)
                    || trail.parts.iter().any(|part| part.is_void.load(Relaxed))
                    || changes.bear_on(&trail.lookups)
            }),
            None => {
                self.forget();
                self.passes.0 = now;
            }
        }
        (self.seen, self.passes.1) = (snapshot.clone(), now);
    }

    /// Voids the results that this pass has had no use for, so that no source keeps asking on their behalf.
    pub(super) fn end_pass(&mut self) {
        for trail in self.trails.iter().rev() {
            if trail.is_used.load(Relaxed) {
                trail
                    .parts
                    .iter()
                    .for_each(|part| part.is_used.store(true, Relaxed));
            }
        }
        self.void(|trail| !trail.is_used.swap(false, Relaxed));
    }

    fn void(&mut self, is_void: impl Fn(&Trail) -> bool) {
        for trail in self.trails.extract_if(.., |trail| is_void(trail)) {
            trail.is_void.store(true, Relaxed);
            for want in &trail.wants {
                match self.wants.get_mut(want) {
                    Some(count @ 2..) => *count -= 1,
                    _ => drop(self.wants.remove(want)),
                }
            }
        }
    }

    /// Each at its highest urgency, which sorts first.
    pub(super) fn wants(&self) -> Wants {
        self.wants
            .keys()
            .dedup_by(|a, b| a.0 == b.0)
            .cloned()
            .collect()
    }

    pub(super) fn has_want(&self, want: &(Want, Urgency)) -> bool {
        self.wants.contains_key(want)
    }

    pub(super) fn assume(&mut self, premise: Text) {
        if std::mem::replace(&mut self.premise, premise) != self.premise {
            self.forget();
        }
    }

    fn forget(&mut self) {
        (self.results, self.trails, self.wants) = Default::default();
    }

    pub(super) fn recall<K: Ord + 'static, T: Clone + 'static>(
        &self,
        key: &K,
    ) -> Option<(T, Arc<Trail>)> {
        let results: &Results<K, T> = self.results.get(&TypeId::of::<(K, T)>())?.downcast_ref()?;
        results
            .get(key)
            .filter(|(_, trail)| !trail.is_void.load(Relaxed))
            .cloned()
    }

    pub(super) fn keep<K: Ord + Send + 'static, T: Send + 'static>(
        &mut self,
        key: K,
        result: T,
        mut trail: Trail,
    ) -> Arc<Trail> {
        into_set(&mut trail.lookups);
        into_set(&mut trail.wants);
        for want in &trail.wants {
            *self.wants.entry(want.clone()).or_default() += 1;
        }
        trail.parts.dedup_by(|a, b| Arc::ptr_eq(a, b));
        let trail = Arc::new(trail);
        self.trails.push(trail.clone());
        let results = self
            .results
            .entry(TypeId::of::<(K, T)>())
            .or_insert_with(|| Box::new(Results::<K, T>::new()));
        if let Some(results) = results.downcast_mut::<Results<K, T>>() {
            results.insert(key, (result, trail.clone()));
        }
        trail
    }
}

fn into_set<T: Ord>(items: &mut Vec<T>) {
    items.sort();
    items.dedup();
    items.shrink_to_fit();
}

pub(super) fn earliest(a: Option<Timestamp>, b: Option<Timestamp>) -> Option<Timestamp> {
    a.into_iter().chain(b).min()
}
