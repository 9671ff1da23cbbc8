//! Opens what `--from` names: a recording, a snapshot or a dump.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
    sync::atomic::AtomicU64,
};

use flate2::read::MultiGzDecoder;

use super::recording;
use crate::model::{Text, Timed};

pub const LARGEST_FILE: u64 = 1 << 30;

/// All that a file holds, for `Engine::still` or a replay.
pub struct Capture {
    pub observations: Vec<Timed>,
}

/// How far a load has come, in bytes of the input, for another thread to show.
#[derive(Debug, Default)]
pub struct Progress {
    pub done: AtomicU64,
    /// Zero while it is not known.
    pub total: AtomicU64,
}

#[derive(Debug, thiserror::Error)]
#[error("{name}: {fault}")]
pub struct FileError {
    name: Text,
    fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error(
        "it is in format {found}, from {writer}, and this release reads up to format {known}. Upgrade unwedge."
    )]
    NewerFormat { found: u64, known: u64, writer: Text },
    #[error("the recording ends before its first observation")]
    EmptyRecording,
    #[error("{0} is too large")]
    TooLarge(Text),
    #[error("it is no recording")]
    Unknown,
}

pub fn open_file(path: &Path, _: &Progress) -> Result<Capture, FileError> {
    let open = || {
        let input: Box<dyn Read> =
            if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut input = BufReader::new(MultiGzDecoder::new(input));
        if !recording::is_recording(input.fill_buf()?) {
            return Err(Fault::Unknown);
        }
        Ok(Capture { observations: recording::read(input)? })
    };
    open().map_err(|fault| FileError { name: path.display().to_string().into(), fault })
}
