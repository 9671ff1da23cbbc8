//! MicroShift's journal, from a file or from a pipe that is followed.

mod event;
mod fold;
mod line;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytes;
use jiff::{Timestamp, Zoned};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use self::fold::Fold;
use super::file::{FileError, FileFault, display_name};
use super::link::{Clock, Link};
use crate::model::journal::Journal;
use crate::model::{Medium, Observation, Origin, Timed, Wants};

/// journald cuts lines far below this, so a longer one is not the journal's.
const LINE_BYTES: u64 = 1 << 20;
/// A pipe that stays open has given its backlog once it has been quiet for this long.
const QUIET: Duration = Duration::from_secs(3);
const BACKLOG_LIMIT: Duration = Duration::from_secs(10);
const UPDATE_INTERVAL: Duration = Duration::from_millis(250);

/// A journal that has been read up to its end, or to the present.
pub struct JournalFeed {
    path: PathBuf,
    reading: watch::Receiver<Fold>,
}

impl JournalFeed {
    /// `-` is standard input.
    pub async fn open(path: &Path) -> Result<Self, FileError> {
        let refuse = |fault: FileFault| FileError::new(path, fault);
        let (fold, mut reading) = watch::channel(Fold::default());
        let (done, mut outcome) = tokio::sync::oneshot::channel();
        let source = path.to_owned();
        // Not a task of the runtime, which would wait for the pipe to close before the program could exit.
        std::thread::spawn(move || drop(done.send(read_path(&source, &fold))));

        if path != "-" && path.is_file() {
            outcome
                .await
                .unwrap_or(Ok(()))
                .map_err(|error| refuse(error.into()))?;
        } else {
            let _ = timeout_at(Instant::now() + BACKLOG_LIMIT, backlog(&mut reading)).await;
            outcome
                .try_recv()
                .unwrap_or(Ok(()))
                .map_err(|error| refuse(error.into()))?;
        }
        if reading.borrow().journal.runs.is_empty() {
            return Err(refuse(FileFault::NoMicroShift));
        }
        Ok(Self {
            path: path.to_owned(),
            reading,
        })
    }

    pub fn is_followed(&self) -> bool {
        self.reading.has_changed().is_ok()
    }

    pub fn latest(&self) -> Arc<Journal> {
        Arc::new(self.reading.borrow().journal.clone())
    }

    /// The origin of a diagnosis that has the journal and no cluster.
    pub fn origin(&self) -> Origin {
        Origin {
            medium: Medium::Journal,
            context: display_name(&self.path),
            ..Origin::default()
        }
    }

    pub fn alone(self) -> Link {
        let (sender, observations) = mpsc::channel(1);
        let origin = Timed {
            at: Timestamp::now(),
            observation: Observation::Origin(self.origin()),
        };
        let _ = sender.try_send(origin);
        self.beside(Link {
            wants: watch::Sender::new(Wants::new()),
            observations,
            clock: Clock::default(),
        })
    }

    /// Adds the journal to what a link observes, ahead of all else.
    pub fn beside(mut self, mut link: Link) -> Link {
        let (merged, observations) = mpsc::channel(link.observations.max_capacity() + 1);
        let mut others = std::mem::replace(&mut link.observations, observations);
        let clock = link.clock.clone();
        let observe = move |journal| Timed {
            at: clock.now(),
            observation: Observation::Journal(journal),
        };
        let _ = merged.try_send(observe(self.latest()));
        let forwarded = merged.clone();
        tokio::spawn(async move {
            while let Some(timed) = others.recv().await
                && forwarded.send(timed).await.is_ok()
            {}
        });
        tokio::spawn(async move {
            while self.reading.changed().await.is_ok()
                && merged.send(observe(self.latest())).await.is_ok()
            {
                sleep(UPDATE_INTERVAL).await;
            }
        });
        link
    }
}

/// Ends when the pipe closes, goes quiet or reaches the present. Judging sooner would judge an earlier run.
async fn backlog(reading: &mut watch::Receiver<Fold>) {
    let mut is_open = reading.changed().await.is_ok();
    while is_open && !reading.borrow().has_reached(Timestamp::now()) {
        is_open = matches!(timeout(QUIET, reading.changed()).await, Ok(Ok(())));
    }
    // What was logged in the last moments comes straight after.
    let _ = timeout(UPDATE_INTERVAL, async {
        while reading.changed().await.is_ok() {}
    })
    .await;
}

fn read_path(path: &Path, fold: &watch::Sender<Fold>) -> io::Result<()> {
    let input: Box<dyn Read> = if path == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path)?)
    };
    let (mut input, mut line) = (BufReader::new(DecodeReaderBytes::new(input)), Vec::new());
    while !fold.is_closed()
        && input
            .by_ref()
            .take(LINE_BYTES)
            .read_until(b'\n', &mut line)?
            > 0
    {
        fold.send_modify(|fold| {
            fold.push(String::from_utf8_lossy(&line).trim_end(), &Zoned::now())
        });
        line.clear();
    }
    Ok(())
}

/// For the tests of rules.
#[cfg(test)]
pub fn parse(text: &str) -> Journal {
    let (mut fold, now) = (Fold::default(), "2026-12-01T00:00:00[UTC]".parse().unwrap());
    text.lines().for_each(|line| fold.push(line, &now));
    fold.journal
}

#[cfg(test)]
mod tests;
