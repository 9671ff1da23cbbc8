//! The link between one engine and the sources that keep running for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use jiff::{SignedDuration, Timestamp};
use tokio::sync::{mpsc, watch};

use crate::model::{Observation, Timed, Wants};

/// Observations that may wait for the engine. Beyond that the watches stop reading, so a storm queues in the server.
const BACKLOG: usize = 2048;

/// The engine's end. Dropping it stops the sources.
pub struct Link {
    /// Each pass replaces the whole set.
    pub wants: watch::Sender<Wants>,
    pub observations: mpsc::Receiver<Timed>,
    pub clock: Clock,
    /// What the very first pass must know already.
    pub announced: Vec<Timed>,
    sender: mpsc::Sender<Timed>,
}

/// One source's end. It hears every want, and answers those that name it.
pub struct Port {
    pub wants: watch::Receiver<Wants>,
    clock: Clock,
    sender: mpsc::Sender<Timed>,
}

impl Link {
    pub fn new(clock: Clock) -> Self {
        let (sender, observations) = mpsc::channel(BACKLOG);
        Self {
            wants: watch::Sender::default(),
            observations,
            clock,
            announced: Vec::new(),
            sender,
        }
    }

    pub fn announce(&mut self, observations: impl IntoIterator<Item = Observation>) {
        let at = self.clock.now();
        self.announced
            .extend(observations.into_iter().map(|it| it.at(at)));
    }

    pub fn port(&self) -> Port {
        Port {
            wants: self.wants.subscribe(),
            clock: self.clock.clone(),
            sender: self.sender.clone(),
        }
    }
}

impl Port {
    /// False once the engine is gone.
    pub async fn tell(&self, observations: impl IntoIterator<Item = Observation>) -> bool {
        for observation in observations {
            let at = self.clock.now();
            if self.sender.send(Timed { at, observation }).await.is_err() {
                return false;
            }
        }
        true
    }
}

/// The API server's time, as an offset from this machine's.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    offset_seconds: Arc<AtomicI64>,
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        let now = Timestamp::now();
        let offset = SignedDuration::from_secs(self.offset_seconds.load(Ordering::Relaxed));
        now.checked_add(offset).unwrap_or(now)
    }

    /// Takes a response's `Date`. That has whole seconds and is late by the trip, so small differences are noise.
    pub fn observe(&self, server_time: Timestamp) {
        if server_time.duration_since(self.now()).abs() > SignedDuration::from_secs(2) {
            let offset = server_time.duration_since(Timestamp::now()).as_secs();
            self.offset_seconds.store(offset, Ordering::Relaxed);
        }
    }
}
