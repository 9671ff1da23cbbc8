//! Makes the cost of a pass follow what has changed, by using the results of earlier ones again.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use jiff::Timestamp;

use super::Inquiry;
use crate::model::memory::{Memory, Trail, earliest};
use crate::model::query::Query;
use crate::model::snapshot::Snapshot;
use crate::model::text::Text;
use crate::model::want::{Want, Wants};
use crate::model::{Gap, Meta, Urgency};

impl<'a> Inquiry<'a> {
    /// One of a series of passes, which hand this memory on.
    pub fn continuing(snapshot: &'a Snapshot, now: Timestamp, mut memory: Memory) -> Self {
        memory.catch_up(snapshot, now);
        Self {
            memory: memory.into(),
            is_continued: true,
            ..Self::new(snapshot, now)
        }
    }

    pub fn finish(self) -> (Wants, Memory) {
        let mut memory = self.memory.into_inner();
        memory.end_pass();
        let mut wants = memory.wants();
        for (want, urgency) in self.wants.into_inner() {
            super::wanting::add(&mut wants, want, urgency);
        }
        (wants, memory)
    }

    /// Forgets all results if they were worked out under another premise.
    pub fn assume(&self, premise: Text) {
        self.memory.borrow_mut().assume(premise);
    }

    /// Works a result out only if what it read last time has changed. It is known again by the key and by its
    /// type, so `read` must depend on nothing but the key and its own lookups.
    pub fn once_for<K, T>(&self, key: K, read: impl FnOnce() -> T) -> T
    where
        K: Ord + Send + 'static,
        T: Clone + Send + 'static,
    {
        let key = (key, self.urgency.get(), self.with_stale.get());
        let known = self.memory.borrow().recall::<_, T>(&key);
        let (result, trail) = match known {
            Some((result, trail)) => {
                self.gaps.borrow_mut().extend_from_slice(&trail.gaps);
                (result, trail)
            }
            None => {
                self.open.borrow_mut().push(Trail::default());
                let (result, gaps) = self.tracking(read);
                let mut trail = self.open.borrow_mut().pop().unwrap_or_default();
                trail.gaps = one_of_each(gaps);
                (
                    result.clone(),
                    self.memory.borrow_mut().keep(key, result, trail),
                )
            }
        };
        self.build_on(trail);
        result
    }

    /// The same for a result that is the only one of its type.
    pub fn once<T: Clone + Send + 'static>(&self, read: impl FnOnce() -> T) -> T {
        self.once_for((), read)
    }

    /// The same for a result about an object that has been looked up already.
    pub fn once_about<T: Clone + Send + 'static>(
        &self,
        meta: &Meta,
        read: impl FnOnce() -> T,
    ) -> T {
        self.once_for((meta.id(), meta.resource_version.clone()), || {
            self.note_lookup(|| Want::Objects(Query::one(&meta.id())));
            read()
        })
    }

    fn build_on(&self, part: Arc<Trail>) {
        part.is_used.store(true, Relaxed);
        self.next_change
            .set(earliest(self.next_change.get(), part.next_change));
        self.has_met_stale
            .set(self.has_met_stale.get() || part.has_met_stale);
        self.kept.borrow_mut().extend(part.kept.iter().cloned());
        self.note(|trail| {
            trail.next_change = earliest(trail.next_change, part.next_change);
            trail.has_met_stale |= part.has_met_stale;
            trail.kept.extend_from_slice(&part.kept);
            trail.parts.push(part);
        });
    }

    /// By the API server's clock. What is worked out from it holds for this pass only.
    pub fn now(&self) -> Timestamp {
        self.now_until(Some)
    }

    /// The time, for a result that stays the same until the moment that `expiry` gives.
    pub fn now_until(&self, expiry: impl FnOnce(Timestamp) -> Option<Timestamp>) -> Timestamp {
        self.note(|trail| trail.expiry = earliest(trail.expiry, expiry(self.now)));
        self.now
    }

    /// Adds to the trail of the result that is being worked out, if a later pass could use that.
    pub(super) fn note(&self, add: impl FnOnce(&mut Trail)) {
        if self.is_continued
            && let Some(trail) = self.open.borrow_mut().last_mut()
        {
            add(trail);
        }
    }

    pub(super) fn note_lookup(&self, lookup: impl FnOnce() -> Want) {
        self.note(|trail| trail.lookups.push(lookup()));
    }

    pub(super) fn note_want(&self, want: &Want, urgency: Urgency) {
        self.note(|trail| trail.wants.push((want.clone(), urgency)));
    }
}

/// A missing list is a gap for each name that is looked up in it, and each user of a result copies its gaps.
fn one_of_each(mut gaps: Vec<(Want, Gap)>) -> Vec<(Want, Gap)> {
    let mut met = BTreeSet::new();
    gaps.retain(|(want, gap)| {
        let list = want
            .query()
            .map(|it| Want::Objects(Query::within(it.kind, &it.namespace)));
        met.insert((list.unwrap_or_else(|| want.clone()), gap.clone()))
    });
    gaps.shrink_to_fit();
    gaps
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{CROWD_OF_NAMESPACES, Object, ObjectId, Observation, kind};

    #[test]
    fn a_result_passes_on_one_gap_for_each_list_that_it_lacks() {
        let snapshot = Snapshot::default();
        let inquiry = Inquiry::new(&snapshot, Timestamp::UNIX_EPOCH);
        let read = || {
            inquiry.once(|| {
                for n in 0..100 {
                    inquiry.object(&ObjectId::new(
                        kind::LEASE,
                        format!("n{}", n % 2),
                        format!("l{n}"),
                    ));
                }
            })
        };
        read();
        assert_eq!(inquiry.tracking(read).1.len(), 2);
    }

    #[test]
    fn the_wants_of_many_namespaces_go_when_one_list_serves_them_and_return_when_it_fails() {
        let all = Query::all(kind::SECRET);
        let (mut snapshot, mut memory) = (Snapshot::default(), Memory::default());
        for (observation, expected) in [
            (Observation::Tick, 500),
            (
                Observation::listed(all.clone(), Vec::new()),
                CROWD_OF_NAMESPACES,
            ),
            (Observation::list_failed(all, Gap::Forbidden), 500),
        ] {
            snapshot.apply(observation.at(Timestamp::UNIX_EPOCH));
            let inquiry = Inquiry::continuing(&snapshot, Timestamp::UNIX_EPOCH, memory);
            inquiry.once(|| {
                for n in 0..500 {
                    inquiry.list::<Object>(Query::within(kind::SECRET, format!("n{n}")));
                }
            });
            let wants;
            (wants, memory) = inquiry.finish();
            assert_eq!(wants.len(), expected);
        }
    }
}
