//! Keeps one worker running for each planned want, and passes their observations on in one order.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio::{
    sync::{Notify, mpsc, watch},
    time::{Instant, sleep_until},
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Mode,
    connect::{Session, monitor},
    objects,
    plan::{Standing, plan},
    questions,
    worker::{Report, Shared, Worker},
};
use crate::model::{
    Answer, Connection, Filter, Gap, Kind, Object, Observation, Query, Timed, Urgency, Want, Wants, kind,
};

/// What is no longer wanted is kept this long, because the next pass may want it again.
const LINGER: Duration = Duration::from_secs(8);
/// On a slow line the startup verdict needs all of it, so background work waits: at most the first of these,
/// and the second after each round of answers, for the wants that follow from them.
const HEAD_START: Duration = Duration::from_secs(6);
const NEXT_ROUND: Duration = Duration::from_millis(40);

pub struct Supervisor {
    shared: Arc<Shared>,
    wants: Wants,
    entries: BTreeMap<Want, Entry>,
    /// Refusals that the engine hears of only once the narrower tries have ended, or it would settle without them.
    withheld: Vec<Query>,
    connection: Connection,
    connected_at: Instant,
    last_urgent_answer: Instant,
    next_review: Option<Instant>,
    reports: mpsc::Sender<Report>,
    outbox: Vec<Observation>,
}

struct Entry {
    task: Option<AbortOnDropHandle<()>>,
    standing: Standing,
    urgency: watch::Sender<Urgency>,
    nudge: Arc<Notify>,
    unwanted_since: Option<Instant>,
}

impl Entry {
    fn is_awaited(&self) -> bool {
        self.standing == Standing::Unanswered && self.unwanted_since.is_none()
    }

    fn is_urgent(&self) -> bool {
        *self.urgency.borrow() == Urgency::Startup
    }
}

impl Supervisor {
    /// Ends when the link is dropped.
    pub async fn run(
        session: Arc<Session>,
        mode: Mode,
        mut wanted: watch::Receiver<Wants>,
        out: mpsc::Sender<Timed>,
    ) {
        if mode == Mode::Fresh {
            session.catalogue.invalidate();
        }
        let shared = Arc::new(Shared::new(session, mode));
        let (reports, mut reported) = mpsc::channel(256);
        let (changes, mut changed) = mpsc::channel(1);
        let monitored = shared.clone();
        let _monitor = AbortOnDropHandle::new(tokio::spawn(async move {
            monitor(&monitored.session, &monitored.suspicion, changes).await;
        }));
        let mut this = Self {
            outbox: vec![Observation::Origin(shared.session.origin.clone())],
            shared,
            wants: Wants::new(),
            entries: BTreeMap::new(),
            withheld: Vec::new(),
            connection: Connection::Unknown,
            connected_at: Instant::now(),
            last_urgent_answer: Instant::now(),
            next_review: None,
            reports,
        };
        let mut batch = Vec::new();
        loop {
            for observation in std::mem::take(&mut this.outbox) {
                if out.send(Timed { at: this.shared.session.clock.now(), observation }).await.is_err() {
                    return;
                }
            }
            tokio::select! {
                Some(connection) = changed.recv() => this.connection_changed(connection),
                change = wanted.changed() => {
                    if change.is_err() {
                        return;
                    }
                    this.wants = wanted.borrow_and_update().clone();
                    this.review();
                }
                _ = reported.recv_many(&mut batch, 256) => batch.drain(..).for_each(|report| this.receive(report)),
                () = sleep_until(this.next_review.unwrap_or_else(Instant::now)), if this.next_review.is_some() => {
                    this.review();
                }
            }
        }
    }

    fn connection_changed(&mut self, connection: Connection) {
        if connection == self.connection {
            return;
        }
        if matches!(connection, Connection::Down { .. }) {
            self.shared.session.catalogue.invalidate();
            self.withheld.clear();
            for (want, entry) in &mut self.entries {
                entry.task = None;
                if std::mem::replace(&mut entry.standing, Standing::Unanswered) != Standing::Unanswered {
                    self.outbox.push(Observation::Failed { want: want.clone(), gap: Gap::Stale });
                }
            }
        } else {
            self.connected_at = Instant::now();
        }
        self.outbox.push(Observation::Connection(connection.clone()));
        self.connection = connection;
        self.review();
    }

    fn receive(&mut self, Report { worker, want, observation }: Report) {
        let is_running =
            |entry: &&mut Entry| entry.task.as_ref().is_some_and(|task| task.abort_handle().id() == worker);
        let Some(entry) = self.entries.get_mut(&want).filter(is_running) else { return };
        let standing = match &observation {
            Observation::Listed { .. } | Observation::Answered { .. } => Standing::Current,
            Observation::Failed { gap: Gap::Forbidden, .. } => Standing::Forbidden,
            Observation::Failed { gap, .. } if gap.is_passing() => Standing::Unanswered,
            Observation::Failed { .. } => Standing::Failed,
            _ => entry.standing,
        };
        let before = std::mem::replace(&mut entry.standing, standing);
        if before != standing {
            if entry.is_urgent() {
                self.last_urgent_answer = Instant::now();
            }
            // Not at once, so that a burst of answers costs one review.
            self.review_at(Instant::now() + Duration::from_millis(2));
        }
        match &observation {
            Observation::Failed { want: Want::Objects(query), gap: Gap::Forbidden }
                if before == Standing::Unanswered && query.namespace.is_empty() =>
            {
                return self.withheld.push(query.clone());
            }
            Observation::Changed { object: Object::Node(node), .. } if !node.is_ready() => {
                let troubled = Want::Objects(Query::all(kind::POD).filtered(Filter::Troubled));
                self.entries.get(&troubled).inspect(|entry| entry.nudge.notify_one());
            }
            Observation::Changed { query, .. } | Observation::Deleted { query, .. } => {
                self.nudge_for(query.kind)
            }
            // A server that is not ready yet refuses what it will soon allow.
            Observation::Answered { answer: Answer::Health(health), .. }
                if health.ready && before == standing =>
            {
                self.shared.session.catalogue.invalidate();
                self.entries.values().for_each(|entry| entry.nudge.notify_one());
            }
            _ => {}
        }
        // An answer can overtake the monitor's first ping, and proves as much.
        if self.connection == Connection::Unknown && standing == Standing::Current {
            self.connection_changed(Connection::Up);
        }
        self.outbox.push(observation);
    }

    /// Wakes the workers whose answer may change with an object of this kind.
    fn nudge_for(&self, changed: Kind) {
        let is_api = matches!(changed, kind::CRD | kind::API_SERVICE);
        let is_permission = changed.group == kind::ROLE.group;
        if is_api {
            self.shared.session.catalogue.invalidate();
        }
        if !is_api && !is_permission && !questions::bears_on_admission(changed) {
            return;
        }
        for (want, entry) in &self.entries {
            let concerned = match want {
                _ if entry.standing == Standing::Forbidden => is_permission,
                Want::Objects(query) => is_api && !query.kind.is_built_in(),
                Want::Answer(question) => questions::depends_on(question, changed),
            };
            if concerned {
                entry.nudge.notify_one();
            }
        }
    }

    fn review_at(&mut self, moment: Instant) {
        self.next_review = Some(self.next_review.map_or(moment, |next| next.min(moment)));
    }

    /// Brings the workers in line with the wants. During an outage all stays as it was last seen.
    fn review(&mut self) {
        self.next_review = None;
        if matches!(self.connection, Connection::Down { .. }) {
            return;
        }
        self.replan();
        self.start_workers();
        if self.shared.mode == Mode::Follow {
            self.retire_workers();
        }
        self.release_refusals();
    }

    fn standing(&self, query: &Query) -> Standing {
        self.entries.get(&Want::Objects(query.clone())).map_or(Standing::Unanswered, |entry| entry.standing)
    }

    fn replan(&mut self) {
        let mut planned =
            plan(&self.wants, &self.shared.session.origin.namespace, |query| self.standing(query));
        if self.shared.mode != Mode::Follow {
            // Nothing is dropped in these modes, so a wider answer from an earlier pass still serves.
            planned.retain(|want, _| match want {
                Want::Objects(query) if !query.needs_own_answer() => {
                    query.widenings().iter().all(|wider| self.standing(wider) != Standing::Current)
                }
                _ => true,
            });
        }
        for (want, entry) in &mut self.entries {
            match planned.remove(want) {
                Some(urgency) => {
                    entry.urgency.send_if_modified(|old| std::mem::replace(old, urgency) != urgency);
                    entry.unwanted_since = None;
                }
                None => drop(entry.unwanted_since.get_or_insert_with(Instant::now)),
            }
        }
        self.entries.extend(planned.into_iter().map(|(want, urgency)| {
            let (urgency, nudge) = (watch::Sender::new(urgency), Arc::default());
            (want, Entry { task: None, standing: Standing::Unanswered, urgency, nudge, unwanted_since: None })
        }));
    }

    fn start_workers(&mut self) {
        let mut background_from = self.connected_at + HEAD_START;
        let is_urgent_list = |(want, entry): (&Want, &Entry)| {
            matches!(want, Want::Objects(_)) && entry.is_urgent() && entry.is_awaited()
        };
        if !self.entries.iter().any(is_urgent_list) {
            background_from = background_from.min(self.last_urgent_answer + NEXT_ROUND);
        }
        let holds_back = self.shared.mode == Mode::Follow && Instant::now() < background_from;
        if holds_back {
            self.review_at(background_from);
        }
        for (want, entry) in &mut self.entries {
            if entry.task.is_some() || entry.unwanted_since.is_some() || (holds_back && !entry.is_urgent()) {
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
            }));
        }
    }

    fn retire_workers(&mut self) {
        self.entries.retain(|want, entry| {
            // What has not answered yet has nothing to keep from flickering, and only holds up the queue.
            let stays = entry
                .unwanted_since
                .is_none_or(|since| entry.standing != Standing::Unanswered && since.elapsed() < LINGER);
            if !stays {
                self.outbox.push(Observation::Dropped(want.clone()));
            }
            stays
        });
        if let Some(since) = self.entries.values().filter_map(|entry| entry.unwanted_since).min() {
            self.review_at(since + LINGER);
        }
    }

    fn release_refusals(&mut self) {
        for query in std::mem::take(&mut self.withheld) {
            let is_narrower_try = |(want, entry): (&Want, &Entry)| {
                matches!(want, Want::Objects(other) if other.kind == query.kind) && entry.is_awaited()
            };
            if self.standing(&query) != Standing::Forbidden {
                continue;
            }
            if self.entries.iter().any(is_narrower_try) {
                self.withheld.push(query);
            } else {
                self.outbox.push(Observation::Failed { want: Want::Objects(query), gap: Gap::Forbidden });
            }
        }
    }
}
