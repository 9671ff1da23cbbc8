//! The append-only record of every write, and the lock that lets one process write at a time.

mod entry;
mod record;

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use tokio::time::{Instant, sleep};

use self::record::{HistoryEvent, Record, VERSION};
use crate::settings::Folders;

pub use self::entry::{EntryState, HistoryEntry};
pub use self::record::{EntryOutcome, EntryStart, WriteResult};

/// Longer than any one action takes, even through an outage.
const LOCK_PATIENCE: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("another unwedge process has locked {} for 2 minutes", path.display())]
    Held { path: PathBuf },
}

impl HistoryError {
    fn unwritable(path: &Path) -> impl Fn(io::Error) -> Self + Copy {
        move |cause| Self::Unwritable {
            path: path.to_owned(),
            cause,
        }
    }
}

#[derive(Clone, Debug)]
pub struct History {
    path: PathBuf,
}

impl History {
    pub fn new(folders: &Folders) -> Self {
        Self {
            path: folders.state.join("history.jsonl"),
        }
    }

    /// Oldest first. A line that a crash tore, or that a later version wrote, is passed over.
    pub fn read(&self) -> Result<Vec<HistoryEntry>, HistoryError> {
        let read = |mut file: File| {
            let is_writing = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
            let bytes = contents(&mut file)?;
            let records = lines::<Record>(&bytes).filter(|record| record.version == VERSION);
            Ok(entry::fold(records, is_writing))
        };
        match File::open(&self.path).and_then(read) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            read => read.map_err(|cause| HistoryError::Unreadable {
                path: self.path.clone(),
                cause,
            }),
        }
    }

    /// Waits for any other process to finish its action, and calls `waiting` if that takes a while.
    pub(super) async fn lock(&self, waiting: impl FnOnce()) -> Result<HistoryLock, HistoryError> {
        let path = self.path.clone();
        let unwritable = HistoryError::unwritable(&self.path);
        let file = open_privately(&path).map_err(unwritable)?;
        let (started, mut waiting) = (Instant::now(), Some(waiting));
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(HistoryLock { file, path }),
                Err(TryLockError::Error(cause)) => return Err(unwritable(cause)),
                Err(TryLockError::WouldBlock) if started.elapsed() > LOCK_PATIENCE => {
                    return Err(HistoryError::Held { path });
                }
                Err(TryLockError::WouldBlock) => sleep(Duration::from_millis(100)).await,
            }
            if let Some(waiting) = waiting.take_if(|_| started.elapsed() > Duration::from_secs(1)) {
                waiting();
            }
        }
    }
}

fn open_privately(path: &Path) -> io::Result<File> {
    let (mut folder, mut options) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folder.mode(0o700);
        options.mode(0o600);
    }
    folder
        .recursive(true)
        .create(path.parent().unwrap_or(path))?;
    options.read(true).append(true).create(true).open(path)
}

fn contents(file: &mut File) -> io::Result<Vec<u8>> {
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map(|_| bytes)
}

fn lines<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> impl Iterator<Item = T> {
    bytes
        .split(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice(line).ok())
}

/// The lock on the history. Dropping it, or dying, frees it.
pub(super) struct HistoryLock {
    file: File,
    path: PathBuf,
}

/// An entry whose plan and prior state are on disk.
pub(super) struct OpenEntry {
    lock: HistoryLock,
    id: u64,
}

impl HistoryLock {
    pub fn begin(mut self, begun: EntryStart) -> Result<OpenEntry, HistoryError> {
        #[derive(Deserialize)]
        struct Numbered {
            id: u64,
        }
        let unwritable = HistoryError::unwritable(&self.path);
        let bytes = contents(&mut self.file).map_err(unwritable)?;
        let last = lines::<Numbered>(&bytes).map(|line| line.id).max();
        let id = last.unwrap_or(0).saturating_add(1);
        if bytes.last().is_some_and(|last| *last != b'\n') {
            self.file.write_all(b"\n").map_err(unwritable)?;
        }
        let mut entry = OpenEntry { lock: self, id };
        entry.append(HistoryEvent::Begin(Box::new(begun)))?;
        Ok(entry)
    }
}

impl OpenEntry {
    pub fn id(&self) -> u64 {
        self.id
    }

    pub fn wrote(
        &mut self,
        index: usize,
        result: &WriteResult,
        uid: &str,
    ) -> Result<(), HistoryError> {
        self.append(HistoryEvent::Write {
            index,
            result: result.clone(),
            uid: uid.into(),
        })
    }

    pub fn end(mut self, outcome: EntryOutcome, detail: &str) -> Result<(), HistoryError> {
        self.append(HistoryEvent::End {
            outcome,
            detail: detail.into(),
        })
    }

    fn append(&mut self, event: HistoryEvent) -> Result<(), HistoryError> {
        let record = Record {
            version: VERSION,
            id: self.id,
            at: Timestamp::now(),
            event,
        };
        let mut store = || {
            let mut line = serde_json::to_vec(&record)?;
            line.push(b'\n');
            self.lock.file.write_all(&line)?;
            self.lock.file.sync_data()
        };
        let stored: io::Result<()> = store();
        stored.map_err(HistoryError::unwritable(&self.lock.path))
    }
}

#[cfg(test)]
mod tests;
