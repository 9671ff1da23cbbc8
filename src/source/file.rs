//! Opens what `--from` names: a recording, a snapshot or a dump.

use std::io::{self, BufReader};
use std::path::Path;
use std::sync::atomic::AtomicU64;

use super::dump::limits::Limit;
use super::dump::{Archive, DumpLogs, Meter};
use super::{dump, recording};
use crate::model::{Text, Timed};

/// All that a file holds, for `Engine::still` or a replay.
pub struct Capture {
    pub observations: Vec<Timed>,
    pub logs: DumpLogs,
}

/// How far a load has come, in bytes of the input, for another thread to show.
#[derive(Debug, Default)]
pub struct LoadProgress {
    pub done: AtomicU64,
    /// Zero while it is not known.
    pub total: AtomicU64,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read {name}: {fault}")]
pub struct FileError {
    name: Text,
    fault: FileFault,
}

impl FileError {
    pub(super) fn new(path: &Path, fault: impl Into<FileFault>) -> Self {
        Self {
            name: display_name(path),
            fault: fault.into(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum FileFault {
    #[error("{}", Text::new(&.0.to_string()))]
    Io(#[from] io::Error),
    #[error(transparent)]
    Limit(#[from] Limit),
    #[error(
        "it is a recording in format {found}, and this release reads up to format {known}. \
         Upgrade unwedge: the file was written by {writer}."
    )]
    NewerFormat {
        found: u64,
        known: u64,
        writer: Text,
    },
    #[error("the recording ends before its first observation")]
    EmptyRecording,
    #[error(
        "{0}. Give a snapshot or recording of unwedge, a must-gather, a support bundle, \
         a cluster-info dump, or the output of `kubectl get -o yaml`."
    )]
    NoObjects(Text),
    #[error(
        "logs are read when they are opened, and a pipe cannot be read twice. Save the dump as a file."
    )]
    NotRereadable,
    #[error(
        "it has no line of MicroShift. Give the output of `journalctl -u microshift`, run as root."
    )]
    NoMicroShift,
}

/// `-` is standard input.
pub fn open_file(path: &Path, progress: &LoadProgress) -> Result<Capture, FileError> {
    let meter = Meter::new(progress);
    let open = || match Archive::open(path, &meter)? {
        Archive::Text { start, content, .. } if recording::is_recording(&start) => Ok(Capture {
            observations: recording::read(BufReader::new(content))?,
            logs: DumpLogs::default(),
        }),
        container => dump::read(path, container, &meter),
    };
    let capture = open();
    // Readers take a refusal for the end of a damaged file, and go on with what they have.
    meter
        .check()
        .map_err(FileFault::from)
        .and(capture)
        .map_err(|fault| FileError::new(path, fault))
}

pub(super) fn display_name(path: &Path) -> Text {
    if path == "-" {
        "standard input".into()
    } else {
        path.display().to_string().into()
    }
}
