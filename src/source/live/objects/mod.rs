//! Serves one query: a list, and then a watch or a poll.

mod items;
mod list;
mod table;
mod troubled;
mod watch;

use std::time::Duration;

use tokio::{sync::SemaphorePermit, time::Instant};

use self::list::Listed;
use super::{
    connect::RequestError,
    worker::{Worker, backoff},
};
use crate::model::{Filter, Gap, Object, Observation, Query, Text, Urgency, Want, kind};

const POLL: Duration = Duration::from_secs(5);
/// Most empty lists are of kinds that a terminating namespace has already lost, or that are not served.
const POLL_WHILE_EMPTY: Duration = Duration::from_secs(30);
/// The connections that background watches leave to urgent ones, and that those of empty lists leave to all.
const SPARE_WATCHES: usize = 15;
const SPARE_WATCHES_WHILE_EMPTY: usize = 40;
/// A watch that lasted this long was no failure, however it ended.
const STEADY: Duration = Duration::from_secs(5);

pub async fn serve(worker: Worker, query: Query) {
    let mut feed = Feed { worker: &worker, query: &query, told: Told::Nothing };
    let mut failures = 0;
    loop {
        let pause = match feed.round().await {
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
            tokio::time::sleep(POLL).await;
        } else {
            return;
        }
    }
}

struct Feed<'a> {
    worker: &'a Worker,
    query: &'a Query,
    told: Told,
}

/// What the engine last heard, so that a poll that finds no change costs no pass.
#[derive(PartialEq)]
enum Told {
    Nothing,
    Objects(Vec<Object>),
    Gap(Gap),
}

enum Round {
    Again(Duration),
    Failed,
}

fn key(object: &Object) -> (Text, Text) {
    (object.meta().namespace.clone(), object.meta().name.clone())
}

impl<'a> Feed<'a> {
    /// Lists, and then watches for as long as that works.
    async fn round(&mut self) -> Round {
        let (worker, query) = (self.worker, self.query);
        let Listed { objects, unreadable, resume } = match worker.persist(|| list::read(worker, query)).await
        {
            Ok(listed) => listed,
            Err(error) => {
                self.tell_gap(error.into()).await;
                return Round::Failed;
            }
        };
        if unreadable > 0 {
            self.tell_part(objects).await;
            return Round::Again(POLL_WHILE_EMPTY);
        }
        let is_empty = objects.is_empty();
        let poll = Round::Again(if is_empty { POLL_WHILE_EMPTY } else { POLL });
        let held = (query.filter == Filter::Troubled).then(|| objects.iter().map(key).collect());
        self.tell(objects).await;
        let Some((resume, _connection)) = resume.zip(self.connection_to_watch_on(is_empty)) else {
            return poll;
        };
        worker.yield_to_urgent_lists().await;
        let (started, listed) = (Instant::now(), std::mem::replace(&mut self.told, Told::Nothing));
        let mut watch = watch::Watch::new(worker, query, resume, held);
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
        if matches!(error, RequestError::Unreachable { .. } | RequestError::TimedOut) {
            worker.shared.suspicion.notify_one();
        }
        self.tell_gap(Gap::Stale).await;
        if started.elapsed() > STEADY { Round::Again(Duration::ZERO) } else { Round::Failed }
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
            self.worker.report(Observation::Listed { query: self.query.clone(), objects }).await;
        }
    }

    async fn tell_gap(&mut self, gap: Gap) {
        if std::mem::replace(&mut self.told, Told::Gap(gap.clone())) != self.told {
            self.worker.report(Observation::Failed { want: Want::Objects(self.query.clone()), gap }).await;
        }
    }

    /// Tells of objects that exist, without at any moment claiming that there are no others.
    async fn tell_part(&mut self, objects: Vec<Object>) {
        self.worker.report(Observation::Dropped(Want::Objects(self.query.clone()))).await;
        self.tell_gap(Gap::Loading).await;
        for object in objects {
            self.worker.report(Observation::Changed { query: self.query.clone(), object }).await;
        }
        self.tell_gap(Gap::NotCaptured).await;
    }
}
