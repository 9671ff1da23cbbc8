//! The engine's end of a source that keeps running.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use jiff::{SignedDuration, Timestamp};
use tokio::sync::{mpsc, watch};

use crate::model::{Timed, Wants};

/// Dropping it stops the source.
pub struct Link {
    /// Each pass replaces the whole set.
    pub wants: watch::Sender<Wants>,
    pub observations: mpsc::Receiver<Timed>,
    pub clock: Clock,
}

/// The API server's time, as an offset from this machine's.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    offset_seconds: Arc<AtomicI64>,
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        let now = Timestamp::now();
        now.checked_add(SignedDuration::from_secs(
            self.offset_seconds.load(Ordering::Relaxed),
        ))
        .unwrap_or(now)
    }

    /// Takes a response's `Date`. That has whole seconds and is late by the trip, so small differences are noise.
    pub fn observe(&self, server_time: Timestamp) {
        if server_time.duration_since(self.now()).abs() > SignedDuration::from_secs(2) {
            self.offset_seconds.store(
                server_time.duration_since(Timestamp::now()).as_secs(),
                Ordering::Relaxed,
            );
        }
    }
}
