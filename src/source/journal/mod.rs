//! A node's journal, from a file or from a pipe that is followed.

mod line;
mod replay;
mod time;

use std::io::{self, BufReader, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use encoding_rs_io::DecodeReaderBytes;
use jiff::{Timestamp, Zoned};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

pub use self::line::JournalReader;
use self::line::tick;
use self::replay::Replay;
use super::archive::{Archive, decompress};
use super::limits::{LoadProgress, Meter, read_line};
use super::link::Port;
use crate::model::{Log, LogId, Medium, Observation, Origin};
use crate::source::fault::{FileError, FileFault, display_name};

/// journald cuts lines far below this, so a longer one is not the journal's.
const LINE_BYTES: u64 = 1 << 20;
/// A pipe that stays open has given its backlog once it has been quiet for this long.
const QUIET: Duration = Duration::from_secs(3);
const BACKLOG_LIMIT: Duration = Duration::from_secs(10);
const UPDATE_INTERVAL: Duration = Duration::from_millis(250);

/// A journal that has been read up to its end, or to the present.
pub struct JournalSource {
    path: PathBuf,
    reading: watch::Receiver<JournalReader>,
}

impl JournalSource {
    /// `-` is standard input.
    pub async fn open(path: &Path) -> Result<Self, FileError> {
        let (reader, mut reading) = watch::channel(JournalReader::default());
        let (done, mut outcome) = tokio::sync::oneshot::channel();
        let source = path.to_owned();
        // Not a task of the runtime, which would wait for the pipe to close before the program could exit.
        std::thread::spawn(move || drop(done.send(read_path(&source, &reader))));

        let ended = if path != "-" && path.is_file() {
            outcome.await.ok()
        } else {
            let _ = timeout(BACKLOG_LIMIT, backlog(&mut reading)).await;
            outcome.try_recv().ok()
        };
        if let Some(Err(error)) = ended {
            return Err(FileError::new(path, error));
        }
        if reading.borrow().is_empty() {
            return Err(FileError::new(path, FileFault::NoNodeProgram));
        }
        Ok(Self {
            path: path.to_owned(),
            reading,
        })
    }

    pub fn is_followed(&self) -> bool {
        self.reading.has_changed().is_ok()
    }

    /// The time of its last line.
    pub fn until(&self) -> Timestamp {
        self.reading.borrow().until
    }

    /// All that has been read so far.
    pub fn backlog(&self) -> Vec<Observation> {
        self.reading.borrow().observations()
    }

    /// The origin of a diagnosis that has the journal and no cluster.
    pub fn origin(&self) -> Origin {
        Origin {
            medium: Medium::Journal,
            context: display_name(&self.path),
            ..Origin::default()
        }
    }

    /// Tells the backlog before it returns, so that no verdict is reached without it, and then each new line.
    pub async fn follow(mut self, port: Port) {
        let (backlog, mut told) = {
            let reader = self.reading.borrow_and_update();
            let counts: Vec<usize> = reader.logs().map(|(_, log)| log.count).collect();
            (reader.observations(), counts)
        };
        port.tell(backlog).await;
        tokio::spawn(async move {
            while self.reading.changed().await.is_ok() {
                let news: Vec<_> = self
                    .reading
                    .borrow_and_update()
                    .logs()
                    .zip(&mut told)
                    .filter(|((id, log), told)| log.count != **told || *id == LogId::microshift())
                    .map(|((id, log), told)| since(id, log, told))
                    .collect();
                if !port.tell(news).await {
                    return;
                }
                sleep(UPDATE_INTERVAL).await;
            }
        });
    }
}

/// The lines that have not been told, or the whole log if some of them are no longer kept.
fn since(id: LogId, log: &Log, told: &mut usize) -> Observation {
    let new = log.count - std::mem::replace(told, log.count);
    let Some(first) = log.lines.len().checked_sub(new) else {
        return Observation::Read {
            id,
            log: Arc::new(log.clone()),
        };
    };
    let lines = log.lines.range(first..).cloned();
    Observation::Logged {
        id,
        lines: lines.chain([tick(Some(log.runs.journal.until))]).collect(),
    }
}

/// Ends when the pipe closes, goes quiet or reaches the present. Judging sooner would judge an earlier run.
async fn backlog(reading: &mut watch::Receiver<JournalReader>) {
    let mut is_open = reading.changed().await.is_ok();
    let is_present = |until| Timestamp::now().duration_since(until).as_secs().abs() < 2;
    while is_open && !is_present(reading.borrow().until) {
        is_open = matches!(timeout(QUIET, reading.changed()).await, Ok(Ok(())));
    }
    // What was logged in the last moments comes straight after.
    let _ = timeout(UPDATE_INTERVAL, async {
        while reading.changed().await.is_ok() {}
    })
    .await;
}

fn read_path(path: &Path, reader: &watch::Sender<JournalReader>) -> Result<(), FileFault> {
    let progress = LoadProgress::default();
    let meter = Meter::new(&progress);
    if !path.is_file() {
        // Telling an archive takes more bytes than a pipe that is followed may have yet.
        let input: Box<dyn Read> = if path == "-" {
            Box::new(io::stdin())
        } else {
            Box::new(std::fs::File::open(path)?)
        };
        return Ok(read(
            decompress(Box::new(meter.packed(input)), &meter)?,
            reader,
            Zoned::now,
        )?);
    }
    let mut outcome = Ok(());
    Archive::open(path, &meter)?.walk(&meter, |entry| {
        outcome = entry
            .content
            .and_then(|content| read(content, reader, Zoned::now));
        if outcome.is_ok() {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    })?;
    Ok(outcome?)
}

/// `now` supplies the year and the zone that the `short` form lacks.
fn read(
    input: impl Read,
    reader: &watch::Sender<JournalReader>,
    now: impl Fn() -> Zoned,
) -> io::Result<()> {
    let (mut input, mut line) = (BufReader::new(DecodeReaderBytes::new(input)), Vec::new());
    let mut replay = Replay::default();
    while !reader.is_closed() && read_line(&mut input, LINE_BYTES, &mut line)? {
        let text = String::from_utf8_lossy(&line);
        reader.send_modify(|reader| {
            reader.push(text.trim_end(), &now());
            replay.note(text.trim_end(), reader);
        });
        line.clear();
    }
    let corrected = replay.correct(&reader.borrow(), &now());
    corrected
        .into_iter()
        .for_each(|corrected| drop(reader.send_replace(corrected)));
    Ok(())
}

/// A journal that was saved at this time.
pub fn read_whole(input: impl Read, saved: &Zoned) -> io::Result<JournalReader> {
    let (reader, _reading) = watch::channel(JournalReader::default());
    read(input, &reader, || saved.clone())?;
    Ok(reader.send_replace(JournalReader::default()))
}

/// For the tests of rules.
#[cfg(test)]
pub fn parse(text: &str) -> JournalReader {
    read_whole(
        text.as_bytes(),
        &"2026-12-01T00:00:00[UTC]".parse().unwrap(),
    )
    .unwrap()
}

#[cfg(test)]
mod tests;
