//! The workers of one link: which run, which wait, and which are about to go.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::{Notify, mpsc, watch};
use tokio::task;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::cluster::Mode;
use super::plan::{QueryState, level, plan};
use super::worker::{Shared, Worker, WorkerMessage};
use super::{logs, objects, questions};
use crate::model::{Kind, LogId, Query, Urgency, Want, Wants};

/// What is no longer wanted is kept this long, because the next pass may want it again.
const LINGER: Duration = Duration::from_secs(8);

pub struct Workers {
    shared: Arc<Shared>,
    reports: mpsc::Sender<WorkerMessage>,
    entries: BTreeMap<Want, WorkerHandle>,
    /// How many the cluster has, once they have been listed.
    pub nodes: usize,
}

pub struct WorkerHandle {
    state: QueryState,
    /// Then the engine holds something of it, if only what is stale.
    was_answered: bool,
    task: Option<AbortOnDropHandle<()>>,
    urgency: watch::Sender<Urgency>,
    nudge: Arc<Notify>,
    unwanted_since: Option<Instant>,
}

impl WorkerHandle {
    fn new(urgency: Urgency) -> Self {
        Self {
            state: QueryState::Unanswered,
            was_answered: false,
            task: None,
            urgency: watch::Sender::new(urgency),
            nudge: Arc::default(),
            unwanted_since: None,
        }
    }

    /// Takes the new state, if there is one, and returns the one before.
    pub fn update(&mut self, state: Option<QueryState>) -> QueryState {
        let before = self.state;
        self.state = state.unwrap_or(before);
        self.was_answered |= self.state != QueryState::Unanswered;
        before
    }

    pub fn is_urgent(&self) -> bool {
        *self.urgency.borrow() == Urgency::Startup
    }

    fn is_awaited(&self) -> bool {
        self.state == QueryState::Unanswered && self.unwanted_since.is_none()
    }
}

impl Workers {
    pub fn new(shared: Arc<Shared>, reports: mpsc::Sender<WorkerMessage>) -> Self {
        Self {
            shared,
            reports,
            entries: BTreeMap::new(),
            nodes: 0,
        }
    }

    /// `None` if that worker has been stopped since, which makes its reports void.
    pub fn entry_of(&mut self, want: &Want, worker: task::Id) -> Option<&mut WorkerHandle> {
        let entry = self.entries.get_mut(want)?;
        (entry.task.as_ref()?.abort_handle().id() == worker).then_some(entry)
    }

    pub fn state_of(&self, query: &Query) -> QueryState {
        self.entries
            .get(&Want::Objects(query.clone()))
            .map_or(QueryState::Unanswered, |entry| entry.state)
    }

    pub fn awaits_urgent_list(&self) -> bool {
        self.awaited_lists().any(|(_, entry)| entry.is_urgent())
    }

    pub fn awaits_list_of(&self, kind: Kind) -> bool {
        self.awaited_lists().any(|(query, _)| query.kind == kind)
    }

    fn awaited_lists(&self) -> impl Iterator<Item = (&Query, &WorkerHandle)> {
        self.entries.iter().filter_map(|(want, entry)| match want {
            Want::Objects(query) if entry.is_awaited() => Some((query, entry)),
            _ => None,
        })
    }

    pub fn nudge(&self, is_concerned: impl Fn(&Want, QueryState) -> bool) {
        let concerned = self
            .entries
            .iter()
            .filter(|(want, entry)| is_concerned(want, entry.state));
        concerned.for_each(|(_, entry)| entry.nudge.notify_one());
    }

    /// Takes in what is newly needed for these wants, and marks what no longer is.
    pub fn replan(&mut self, wants: &Wants) {
        let levelled = self.shared.is_all_urgent.then(|| level(wants));
        let mut planned = plan(
            levelled.as_ref().unwrap_or(wants),
            &self.shared.session.origin.namespace,
            self.nodes,
            |query| self.state_of(query),
        );
        if self.shared.mode != Mode::Follow {
            // Nothing is dropped in these modes, so a wider answer from an earlier pass still serves.
            planned.retain(|want, _| match want {
                Want::Objects(query) if !query.needs_own_answer() => query
                    .widenings()
                    .iter()
                    .all(|wider| self.state_of(wider) != QueryState::Current),
                _ => true,
            });
        }
        for (want, entry) in &mut self.entries {
            match planned.remove(want) {
                Some(urgency) => {
                    entry
                        .urgency
                        .send_if_modified(|old| std::mem::replace(old, urgency) != urgency);
                    entry.unwanted_since = None;
                }
                None => drop(entry.unwanted_since.get_or_insert_with(Instant::now)),
            }
        }
        for (want, urgency) in planned {
            self.entries.insert(want, WorkerHandle::new(urgency));
        }
        self.shared.served.store(self.entries.len(), Relaxed);
    }

    /// Starts a worker for each planned want of this urgency that has none.
    pub fn start(&mut self, urgency: Urgency) {
        for (want, entry) in &mut self.entries {
            if entry.task.is_some()
                || entry.unwanted_since.is_some()
                || *entry.urgency.borrow() != urgency
            {
                continue;
            }
            let worker = Worker {
                shared: self.shared.clone(),
                want: Arc::new(want.clone()),
                urgency: entry.urgency.subscribe(),
                nudge: entry.nudge.clone(),
                reports: self.reports.clone(),
            };
            entry.task = Some(AbortOnDropHandle::new(match want.clone() {
                Want::Objects(query) => tokio::spawn(objects::serve(worker, query)),
                Want::Answer(question) => tokio::spawn(questions::serve(worker, question)),
                Want::Lines(LogId::Container(log)) => tokio::spawn(logs::serve(worker, log)),
                Want::Lines(_) => continue,
            }));
        }
    }

    /// Stops every worker, and returns the wants that had been answered.
    pub fn stop_all(&mut self) -> Vec<Want> {
        let mut answered = Vec::new();
        for (want, entry) in &mut self.entries {
            entry.task = None;
            if std::mem::replace(&mut entry.state, QueryState::Unanswered) != QueryState::Unanswered
            {
                answered.push(want.clone());
            }
        }
        answered
    }

    /// Forgets the wants that have lingered long enough, and returns them. One never answered has nothing to
    /// keep from flickering and only holds up the queue, so it goes at once.
    pub fn retire(&mut self) -> Vec<Want> {
        let is_done = |_: &Want, entry: &mut WorkerHandle| {
            entry
                .unwanted_since
                .is_some_and(|since| !entry.was_answered || since.elapsed() >= LINGER)
        };
        self.entries
            .extract_if(.., is_done)
            .map(|(want, _)| want)
            .collect()
    }

    pub fn next_retirement(&self) -> Option<Instant> {
        self.entries
            .values()
            .filter_map(|entry| entry.unwanted_since)
            .min()
            .map(|since| since + LINGER)
    }
}
