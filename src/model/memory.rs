//! What earlier passes have worked out, each result with the lookups that it rests on.
//!
//! A result is used again until one of those lookups could give another answer, or until time alone would change it.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use jiff::{SignedDuration, Timestamp};

use super::known::Gap;
use super::log::LogId;
use super::log_line::LogLine;
use super::snapshot::{Changes, Snapshot};
use super::text::Text;
use super::want::{Want, Wants};

/// All is forgotten this often, which lets go of results and wants that no pass has a use for any more.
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
    /// Of all of its results, since one that is used again looks nothing up.
    pub(super) wants: Wants,
}

/// What working out one result has touched.
#[derive(Default)]
pub(super) struct Trail {
    pub lookups: Vec<Want>,
    /// Those of the results that it used.
    pub parts: Vec<Arc<Trail>>,
    /// When time alone makes it out of date.
    pub expiry: Option<Timestamp>,
    /// The same, counting only what is worth a pass of its own.
    pub next_change: Option<Timestamp>,
    pub gaps: Vec<(Want, Gap)>,
    pub kept: Vec<(LogId, LogLine)>,
    pub has_met_stale: bool,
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
            Some(changes) => self.trails.retain(|trail| {
                let is_void = trail.expiry.is_some_and(|expiry| expiry <= now)
                    || trail.parts.iter().any(|part| part.is_void.load(Relaxed))
                    || changes.bear_on(&trail.lookups);
                trail.is_void.store(is_void, Relaxed);
                !is_void
            }),
            None => {
                self.forget();
                self.passes.0 = now;
            }
        }
        (self.seen, self.passes.1) = (snapshot.clone(), now);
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
        trail.lookups.sort();
        trail.lookups.dedup();
        trail.lookups.shrink_to_fit();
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

pub(super) fn earliest(a: Option<Timestamp>, b: Option<Timestamp>) -> Option<Timestamp> {
    a.into_iter().chain(b).min()
}
