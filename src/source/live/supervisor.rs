//! Runs one link: wants and changes of the connection come in, and the workers' observations go out in one order.

use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use super::cluster::{Cluster, Mode};
use super::connect::monitor;
use super::plan::QueryState;
use super::questions;
use super::worker::{Shared, WorkerMessage};
use super::workers::Workers;
use crate::model::{
    Answer, Connection, Filter, Gap, Kind, Object, Observation, Query, SourceId, Urgency, Want,
    Wants, kind,
};
use crate::source::link::{Link, Port};

/// On a slow line the startup verdict needs all of it, so background work waits for at most this long.
const HEAD_START: Duration = Duration::from_secs(10);
/// How long the engine gets to turn one round of urgent answers into the next round of wants.
const NEXT_ROUND: Duration = Duration::from_millis(40);
/// So that a burst of answers costs one review.
const REVIEW_DELAY: Duration = Duration::from_millis(2);
const REPORT_BACKLOG: usize = 256;

pub struct Supervisor {
    shared: Arc<Shared>,
    wants: Wants,
    workers: Workers,
    /// Refusals that the engine hears of only once the narrower tries have ended, or it would settle without them.
    withheld: Vec<Query>,
    /// Failures from before the monitor's first word. If they are a gateway's, they are told as one outage.
    early: Vec<Observation>,
    connection: Connection,
    connected_at: Instant,
    last_urgent_answer: Instant,
    next_review: Option<Instant>,
    /// Of the last review. With thousands of wants, the next one waits longer.
    planning_time: Duration,
    outbox: Vec<Observation>,
}

impl Cluster {
    /// A link with this cluster's API as its first source, which runs on the current runtime.
    pub fn link(&self, mode: Mode) -> Link {
        let link = Link::new(self.session.clock.clone());
        tokio::spawn(Supervisor::run(self.clone(), mode, link.port()));
        link
    }
}

impl Supervisor {
    /// Ends when the link is dropped.
    pub async fn run(cluster: Cluster, mode: Mode, mut port: Port) {
        if mode == Mode::Fresh {
            cluster.session.discovery.invalidate();
        }
        let shared = Arc::new(Shared::new(cluster, mode));
        let (reports, mut reported) = mpsc::channel(REPORT_BACKLOG);
        let (changes, mut changed) = mpsc::channel(1);
        let (monitored, mut first_wants) = (shared.clone(), port.wants.clone());
        let _monitor = AbortOnDropHandle::new(tokio::spawn(async move {
            // No request is made before something is wanted, so the console's first frame comes first.
            drop(first_wants.changed().await);
            monitor(&monitored.session, &monitored.suspicion, changes).await;
        }));
        let (mut this, mut batch) = (Self::new(shared, reports), Vec::new());
        loop {
            if !port.tell(take(&mut this.outbox)).await {
                return;
            }
            tokio::select! {
                Some(connection) = changed.recv() => this.connection_changed(connection),
                change = port.wants.changed() => {
                    if change.is_err() {
                        return;
                    }
                    this.wants = port.wants.borrow_and_update().clone();
                    this.review();
                }
                _ = reported.recv_many(&mut batch, REPORT_BACKLOG) => {
                    batch.drain(..).for_each(|message| this.receive(message));
                }
                () = sleep_until(this.next_review.unwrap_or_else(Instant::now)), if this.next_review.is_some() => {
                    this.review();
                }
            }
        }
    }

    fn new(shared: Arc<Shared>, reports: mpsc::Sender<WorkerMessage>) -> Self {
        Self {
            outbox: vec![Observation::Origin(shared.session.origin.clone())],
            workers: Workers::new(shared.clone(), reports),
            shared,
            wants: Wants::new(),
            withheld: Vec::new(),
            early: Vec::new(),
            connection: Connection::Unknown,
            connected_at: Instant::now(),
            last_urgent_answer: Instant::now(),
            next_review: None,
            planning_time: Duration::ZERO,
        }
    }

    fn connection_changed(&mut self, connection: Connection) {
        if connection == self.connection {
            return;
        }
        if connection.is_down() {
            self.shared.session.discovery.invalidate();
            self.withheld.clear();
            self.early.clear();
            let answered = self.workers.stop_all().into_iter();
            let stale = answered.map(|want| Observation::failed(want, Gap::Stale));
            self.outbox.extend(stale);
        } else {
            (self.connected_at, self.last_urgent_answer) = (Instant::now(), Instant::now());
            self.outbox.append(&mut self.early);
        }
        self.outbox
            .push(Observation::Connection(SourceId::Api, connection.clone()));
        self.connection = connection;
        self.review();
    }

    fn receive(&mut self, message: WorkerMessage) {
        let observation = message.observation;
        let Some(entry) = self.workers.entry_of(&message.want, message.worker) else {
            return;
        };
        let told = match &observation {
            Observation::Listed { .. }
            | Observation::Answered { .. }
            | Observation::Read { .. } => Some(QueryState::Current),
            Observation::Failed { gap, .. } => Some(match gap {
                Gap::Forbidden => QueryState::Forbidden,
                _ if gap.is_passing() => QueryState::Unanswered,
                _ => QueryState::Failed,
            }),
            _ => None,
        };
        let before = entry.update(told);
        let state = told.unwrap_or(before);
        if before != state {
            if entry.is_urgent() {
                self.last_urgent_answer = Instant::now();
            }
            // Where each want is read once, only a failure or the number of nodes changes what to ask.
            let is_of_nodes = message.want.query().is_some_and(|it| it.kind == kind::NODE);
            if self.shared.mode == Mode::Follow
                || state != QueryState::Current
                || is_of_nodes
                || !self.withheld.is_empty()
            {
                self.review_at(Instant::now() + REVIEW_DELAY.max(self.planning_time * 2));
            }
        }
        match &observation {
            Observation::Failed {
                want: Want::Objects(query),
                gap: Gap::Forbidden,
            } if before == QueryState::Unanswered && query.namespace.is_empty() => {
                return self.withheld.push(query.clone());
            }
            Observation::Listed { query, objects } if *query == Query::all(kind::NODE) => {
                self.workers.nodes = objects.len()
            }
            Observation::Changed {
                object: Object::Node(node),
                ..
            } if !node.is_ready() => {
                let troubled = Want::Objects(Query::all(kind::POD).filtered(Filter::Troubled));
                self.workers.nudge(|want, _| *want == troubled);
            }
            Observation::Changed { query, .. } | Observation::Deleted { query, .. } => {
                self.nudge_for(query.kind)
            }
            // A server that was not ready has refused what it now allows.
            Observation::Answered {
                answer: Answer::Health(health),
                ..
            } if health.ready && before != QueryState::Unanswered => {
                self.shared.session.discovery.invalidate();
                self.workers.nudge(|_, _| true);
            }
            _ => {}
        }
        // An answer can overtake the monitor's first ping, and proves as much.
        if self.connection == Connection::Unknown && state == QueryState::Current {
            self.connection_changed(Connection::Up);
        }
        match self.connection {
            Connection::Unknown => self.early.push(observation),
            _ => self.outbox.push(observation),
        }
    }

    /// Wakes the workers whose answer may change with an object of this kind.
    fn nudge_for(&self, changed: Kind) {
        let is_api = matches!(changed, kind::CRD | kind::API_SERVICE);
        if is_api {
            self.shared.session.discovery.invalidate();
        } else if !questions::bears_on_admission(changed) {
            return;
        }
        self.workers.nudge(|want, state| match want {
            _ if state == QueryState::Forbidden => changed.group == kind::ROLE.group,
            Want::Objects(query) => is_api && !query.kind.is_built_in(),
            Want::Answer(question) => questions::depends_on(question, changed),
            Want::Lines(_) => false,
        });
    }

    fn review_at(&mut self, moment: Instant) {
        self.next_review = Some(self.next_review.map_or(moment, |next| next.min(moment)));
    }

    /// Brings the workers in line with the wants. During an outage all stays as it was last seen.
    fn review(&mut self) {
        self.next_review = None;
        if self.connection.is_down() {
            return;
        }
        let started = Instant::now();
        self.workers.replan(&self.wants);
        self.planning_time = started.elapsed();
        self.workers.start(Urgency::Startup);
        let head_start_ends = self.head_start_ends();
        self.shared
            .in_head_start
            .send_replace(head_start_ends.is_some());
        match head_start_ends {
            Some(moment) => self.review_at(moment),
            None => self.workers.start(Urgency::Background),
        }
        if self.shared.mode == Mode::Follow {
            self.outbox
                .extend(self.workers.retire().into_iter().map(Observation::Dropped));
            if let Some(moment) = self.workers.next_retirement() {
                self.review_at(moment);
            }
        }
        self.release_refusals();
    }

    /// `None` once background work may start. Only someone who follows sees a verdict before the end.
    fn head_start_ends(&self) -> Option<Instant> {
        let mut end = self.connected_at + HEAD_START;
        if !self.workers.awaits_urgent_list() {
            end = end.min(self.last_urgent_answer + NEXT_ROUND);
        }
        (self.shared.mode == Mode::Follow && Instant::now() < end).then_some(end)
    }

    fn release_refusals(&mut self) {
        for query in take(&mut self.withheld) {
            if self.workers.state_of(&query) != QueryState::Forbidden {
                continue;
            }
            if self.workers.awaits_list_of(query.kind) {
                self.withheld.push(query);
            } else {
                let refusal = Observation::list_failed(query, Gap::Forbidden);
                self.outbox.push(refusal);
            }
        }
    }
}
