//! The loop: observations in, an analysis run, wants out. Every caller uses it.

mod follow;
#[cfg(test)]
mod incremental_tests;
mod replay;
#[cfg(test)]
mod tests;
mod trace;

use std::future::pending;
use std::iter::from_fn;
use std::time::Duration;
use tokio::sync::oneshot;

use jiff::Timestamp;
use tokio::time::{Instant, Sleep, sleep, sleep_until, timeout_at};

use crate::model::{Gap, Inquiry, LogId, Memory, Observation, Snapshot, Timed, Want, Wants};
use crate::source::{DumpLogs, Link};

pub use self::follow::{follow, on_own_thread};
pub use self::replay::{Control, Milestone, Playback, Player};

/// Observations folded in between two passes, at most, so that a storm cannot starve the passes.
const BATCH: usize = 4096;
/// Heartbeats alone cause a pass no more often than this. On a large cluster the list of leases comes sooner.
const HEARTBEATS_UNREAD: Duration = Duration::from_secs(12);

pub struct Engine {
    snapshot: Snapshot,
    input: EngineInput,
    /// What the passes so far have worked out. `None` where each starts afresh.
    memory: Option<Memory>,
    /// When time alone will change the last pass's result.
    next_change: Option<Timestamp>,
    /// A pass is followed by a rest as long as itself, which leaves half a core to the source.
    rested: Instant,
    /// The shortest such rest.
    least_rest: Duration,
    /// Observations that a recorder has yet to take.
    tapped: Option<Vec<Timed>>,
    /// Those of a dump, which are read only when a pass wants them.
    logs: DumpLogs,
    logs_on_their_way: Option<oneshot::Receiver<Vec<Observation>>>,
}

enum EngineInput {
    Running(Link),
    Replaying(Box<replay::Replay>),
    /// Nothing more will be observed, and this is the time.
    Still(Timestamp),
}

pub struct Pass<T> {
    pub result: T,
    /// False while something that the analysis asked for is still on its way.
    pub settled: bool,
}

impl Engine {
    pub fn running(mut link: Link) -> Self {
        Self::new(
            link.announced.drain(..).collect(),
            EngineInput::Running(link),
        )
    }

    /// The state after the last of these observations, at its time.
    pub fn still(observations: impl IntoIterator<Item = Timed>) -> Self {
        let (mut snapshot, mut now) = (Snapshot::default(), Timestamp::UNIX_EPOCH);
        for timed in observations {
            now = now.max(timed.at);
            snapshot.apply(timed);
        }
        Self::new(snapshot, EngineInput::Still(now))
    }

    fn new(snapshot: Snapshot, input: EngineInput) -> Self {
        Self {
            snapshot,
            input,
            memory: None,
            next_change: None,
            rested: Instant::now(),
            least_rest: Duration::ZERO,
            tapped: None,
            logs: DumpLogs::default(),
            logs_on_their_way: None,
        }
    }

    pub fn with_logs(self, logs: DumpLogs) -> Self {
        Self { logs, ..self }
    }

    /// Makes each pass cost only what has changed since the last, for those who follow a cluster.
    pub fn incremental(self) -> Self {
        Self {
            memory: Some(Memory::default()),
            ..self
        }
    }

    /// Lets answers gather between passes, for a process that shares its cores among many clusters.
    pub fn paced(self, least_rest: Duration) -> Self {
        Self { least_rest, ..self }
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn now(&self) -> Timestamp {
        match &self.input {
            EngineInput::Running(link) => link.clock.now(),
            EngineInput::Replaying(replay) => replay.now(),
            EngineInput::Still(now) => *now,
        }
    }

    /// Whether a source may still bring news.
    pub fn is_running(&self) -> bool {
        matches!(self.input, EngineInput::Running(_))
    }

    /// Runs the analysis on what is known, and asks the source for what it looked up.
    pub fn pass<T>(&mut self, analysis: impl FnOnce(&Inquiry) -> T) -> Pass<T> {
        let started = Instant::now();
        let now = self.now();
        let inquiry = match &mut self.memory {
            Some(memory) => Inquiry::continuing(&self.snapshot, now, std::mem::take(memory)),
            None => Inquiry::new(&self.snapshot, now),
        };
        let mut pass = Pass {
            result: analysis(&inquiry),
            settled: inquiry.is_settled(),
        };
        self.next_change = inquiry.next_change();
        let (wants, memory) = inquiry.finish();
        self.memory = self.memory.is_some().then_some(memory);
        let (context, took) = (self.snapshot.origin.context.as_str(), started.elapsed());
        tracing::debug!(context, settled = pass.settled, ?took, "pass");
        if let EngineInput::Running(link) = &self.input {
            trace::wants(context, &link.wants.borrow(), &wants);
            link.wants
                .send_if_modified(|old| std::mem::replace(old, wants) != *old);
        } else if !self.logs.is_empty() {
            self.read_logs(wants);
            pass.settled &= self.logs_on_their_way.is_none();
        }
        self.rested = Instant::now() + started.elapsed().max(self.least_rest);
        pass
    }

    fn read_logs(&mut self, wants: Wants) {
        let unread = wants.into_keys().filter_map(|want| match want {
            Want::Lines(id) if self.snapshot.log(&id) != Err(Gap::NotCaptured) => None,
            Want::Lines(LogId::Container(log)) => self.logs.holds(&log).then_some(log),
            _ => None,
        });
        let unread: Vec<_> = unread.collect();
        if !unread.is_empty() && self.logs_on_their_way.is_none() {
            let ((done, read), logs) = (oneshot::channel(), self.logs.clone());
            std::thread::spawn(move || done.send(logs.observe(unread)));
            self.logs_on_their_way = Some(read);
        }
    }

    /// Waits until the last pass has been made up for.
    pub fn rest(&self) -> Sleep {
        sleep_until(self.rested)
    }

    /// Waits until another pass could give another result. Safe to cancel.
    pub async fn changed(&mut self) {
        self.rest().await;
        while !self.take_news().await {}
    }

    /// Folds in the next observations, or waits out the next deadline. False if they were only heartbeats.
    async fn take_news(&mut self) -> bool {
        let link = match &mut self.input {
            EngineInput::Running(link) => link,
            EngineInput::Replaying(replay) => {
                self.snapshot = replay.next().await;
                return true;
            }
            &mut EngineInput::Still(now) => {
                let Some(read) = &mut self.logs_on_their_way else {
                    return pending().await;
                };
                let Ok(logs) = read.await else {
                    (self.logs, self.logs_on_their_way) = Default::default();
                    return true;
                };
                self.logs_on_their_way = None;
                return self.fold(logs.into_iter().map(|log| log.at(now)).collect());
            }
        };
        let due = self
            .next_change
            .map(|moment| moment.duration_since(link.clock.now()));
        let timer = async {
            match due {
                Some(wait) => sleep(wait.try_into().unwrap_or_default()).await,
                None => pending().await,
            }
        };
        let mut batch = Vec::new();
        let is_due = tokio::select! {
            1.. = link.observations.recv_many(&mut batch, BATCH) => self.rested.elapsed() >= HEARTBEATS_UNREAD,
            () = timer => true,
        };
        self.fold(batch) || is_due
    }

    /// Folds in what has arrived, for a pass that does not wait for a change.
    pub fn catch_up(&mut self) {
        if let EngineInput::Running(link) = &mut self.input {
            let arrived = from_fn(|| link.observations.try_recv().ok())
                .take(BATCH)
                .collect();
            self.fold(arrived);
        }
    }

    /// False if they were only heartbeats.
    fn fold(&mut self, batch: Vec<Timed>) -> bool {
        if let Some(tapped) = &mut self.tapped {
            tapped.extend_from_slice(&batch);
        }
        let mut is_news = false;
        for timed in batch {
            trace::observation(&self.snapshot.origin.context, &timed.observation);
            is_news = is_news || self.snapshot.is_news(&timed.observation);
            self.snapshot.apply(timed);
        }
        is_news
    }

    /// The observations folded in since the last call. The first call starts keeping them.
    pub fn tap(&mut self) -> Vec<Timed> {
        self.tapped.replace(Vec::new()).unwrap_or_default()
    }

    /// Repeats the analysis until all that it wants has answered. What has not by the limit is unseen.
    pub async fn settle<T>(
        &mut self,
        limit: Duration,
        mut analysis: impl FnMut(&Inquiry) -> T,
    ) -> T {
        while !self.logs.is_empty() {
            let pass = self.pass(&mut analysis);
            if self.logs_on_their_way.is_none() {
                return pass.result;
            }
            self.take_news().await;
        }
        let deadline = Instant::now() + limit;
        while self.is_running() && Instant::now() < deadline {
            let pass = self.pass(&mut analysis);
            if pass.settled {
                return pass.result;
            }
            if timeout_at(deadline, self.changed()).await.is_err() {
                break;
            }
        }
        self.out_of_time(analysis)
    }

    /// A pass in which whatever has not answered has timed out.
    fn out_of_time<T>(&self, analysis: impl FnOnce(&Inquiry) -> T) -> T {
        analysis(&Inquiry::new(&self.snapshot, self.now()).out_of_time())
    }
}
