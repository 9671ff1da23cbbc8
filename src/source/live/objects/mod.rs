//! Serves one query: a list, and then a watch or a poll.

mod items;
mod leases;
mod list;
mod table;
mod troubled;
mod watch;

use std::pin::pin;
use std::time::Duration;

use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, sleep, timeout};

use self::list::{ListResult, Resume};
use super::connect::{ApiResult, RequestError};
use super::worker::{Worker, backoff};
use crate::model::{Filter, Gap, Object, Observation, Query, Urgency, Want, kind};

const POLL: Duration = Duration::from_secs(5);
/// Most empty lists are of kinds that a terminating namespace has already lost, or that are not served.
const POLL_WHILE_EMPTY: Duration = Duration::from_secs(30);
/// When the next list or watch takes longer than this to come, what was seen before is stale.
const OVERDUE: Duration = Duration::from_secs(9);
/// The connections that background watches leave to urgent ones, and that those of empty lists leave to all.
const SPARE_WATCHES: usize = 15;
const SPARE_WATCHES_WHILE_EMPTY: usize = 40;
/// A watch that lasted this long was no failure, however it ended.
const STEADY: Duration = Duration::from_secs(5);

pub async fn serve(worker: Worker, query: Query) {
    let mut task = QueryTask {
        worker: &worker,
        query: &query,
        told: Told::Nothing,
    };
    let mut failures = 0;
    loop {
        let pause = match task.round().await {
            Round::Again(pause) => {
                failures = 0;
                pause
            }
            Round::Failed => {
                failures += 1;
                backoff(failures)
            }
        };
        if worker.follows() {
            worker.rest(pause).await;
        } else if query.kind == kind::LEASE && failures == 0 {
            // A lease is judged when the slowest answer is in, and one read long before would look lapsed.
            sleep(POLL).await;
        } else {
            return;
        }
    }
}

struct QueryTask<'a> {
    worker: &'a Worker,
    query: &'a Query,
    told: Told,
}

/// What the engine last heard, so that a poll that finds no change costs no pass.
#[derive(PartialEq)]
enum Told {
    Nothing,
    Objects(Vec<Object>),
    /// A list, and whatever a watch has brought since.
    Changes,
    Gap(Gap),
}

enum Round {
    Again(Duration),
    Failed,
}

impl<'a> QueryTask<'a> {
    /// Lists, and then watches if that is possible and pays.
    async fn round(&mut self) -> Round {
        let ListResult {
            objects,
            unreadable,
            resume,
        } = match self.list().await {
            Ok(listed) => listed,
            Err(error) => {
                let pause = error.pause();
                self.tell_gap(error.into()).await;
                return pause.map_or(Round::Failed, Round::Again);
            }
        };
        if unreadable > 0 {
            self.tell_part(objects).await;
            return Round::Again(POLL_WHILE_EMPTY);
        }
        let (is_empty, are_heartbeats) = (objects.is_empty(), leases::are_many(&objects));
        if are_heartbeats && leases::outlast_a_poll(&objects, self.worker.session().clock.now()) {
            self.tell(objects).await;
            return Round::Again(leases::POLL);
        }
        let held = (self.query.filter == Filter::Troubled)
            .then(|| objects.iter().map(Object::key).collect());
        self.tell(objects).await;
        let Some((resume, _connection)) = resume.zip(self.connection_to_watch_on(is_empty)) else {
            return Round::Again(
                self.worker
                    .paced(if is_empty { POLL_WHILE_EMPTY } else { POLL }),
            );
        };
        let longest = if are_heartbeats {
            leases::WATCH
        } else {
            Duration::MAX
        };
        timeout(longest, self.watch(resume, held))
            .await
            .unwrap_or(Round::Again(Duration::ZERO))
    }

    async fn list(&mut self) -> ApiResult<ListResult> {
        let (worker, query) = (self.worker, self.query);
        let mut read = pin!(worker.persist(|| list::read(worker, query)));
        if matches!(self.told, Told::Objects(_) | Told::Changes) {
            match timeout(OVERDUE, &mut read).await {
                Ok(outcome) => return outcome,
                Err(_) => self.tell_gap(Gap::Stale).await,
            }
        }
        read.await
    }

    /// Passes on changes for as long as that works.
    async fn watch(&mut self, resume: Resume, held: Option<watch::Keys>) -> Round {
        let worker = self.worker;
        worker.yield_to_urgent_lists().await;
        let started = Instant::now();
        let listed = std::mem::replace(&mut self.told, Told::Changes);
        let mut watch = watch::Watch::new(worker, self.query, resume, held);
        // Only a watch that is refused outright needs the list, to compare the next poll with.
        let error = match watch.open().await {
            Err(error) if matches!(error.code(), Some(403 | 405)) => {
                self.told = listed;
                return Round::Again(POLL);
            }
            Err(error) => error,
            Ok(reply) => {
                drop(listed);
                let Err(error) = watch.follow(reply).await;
                error
            }
        };
        if matches!(
            error,
            RequestError::Unreachable { .. } | RequestError::TimedOut
        ) {
            worker.shared.suspicion.notify_one();
        }
        self.tell_gap(Gap::Stale).await;
        if started.elapsed() > STEADY {
            Round::Again(Duration::ZERO)
        } else {
            Round::Failed
        }
    }

    fn connection_to_watch_on(&self, is_empty: bool) -> Option<SemaphorePermit<'a>> {
        let watches = &self.worker.shared.watches;
        let spare = match *self.worker.urgency.borrow() {
            Urgency::Startup => 0,
            Urgency::Background if is_empty => SPARE_WATCHES_WHILE_EMPTY,
            Urgency::Background => SPARE_WATCHES,
        };
        let may = self.worker.follows() && watches.available_permits() > spare;
        may.then(|| watches.try_acquire().ok()).flatten()
    }

    async fn tell(&mut self, objects: Vec<Object>) {
        if !matches!(&self.told, Told::Objects(told) if *told == objects) {
            self.told = Told::Objects(objects.clone());
            let listed = Observation::listed(self.query.clone(), objects);
            self.worker.report(listed).await;
        }
    }

    async fn tell_gap(&mut self, gap: Gap) {
        if std::mem::replace(&mut self.told, Told::Gap(gap.clone())) != self.told {
            self.worker.report_gap(gap).await;
        }
    }

    /// Tells of objects that exist, without at any moment claiming that there are no others.
    async fn tell_part(&mut self, objects: Vec<Object>) {
        let dropped = Observation::Dropped(Want::Objects(self.query.clone()));
        self.worker.report(dropped).await;
        self.tell_gap(Gap::Loading).await;
        for object in objects {
            let query = self.query.clone();
            let changed = Observation::Changed { query, object };
            self.worker.report(changed).await;
        }
        self.tell_gap(Gap::Unreadable).await;
    }
}
