//! Opens what `--from` names: a recording, a snapshot or a dump.

use std::io::BufReader;
use std::path::Path;

use super::archive::Archive;
use super::dump::{Capture, DumpLogs};
use super::fault::{FileError, FileFault};
use super::limits::{LoadProgress, Meter};
use super::{dump, recording};
use crate::model::host::Layout;

/// `-` is standard input.
pub fn open_file(
    path: &Path,
    progress: &LoadProgress,
    layouts: &[Layout],
) -> Result<Capture, FileError> {
    let meter = Meter::new(progress);
    let open = || match Archive::open(path, &meter)? {
        Archive::Text { start, content, .. } if recording::is_recording(&start) => Ok(Capture {
            observations: recording::read(BufReader::new(content))?,
            logs: DumpLogs::default(),
        }),
        archive => dump::read(path, archive, &meter, layouts),
    };
    let capture = open();
    // Readers take a refusal for the end of a damaged file, and go on with what they have.
    meter
        .check()
        .map_err(FileFault::from)
        .and(capture)
        .map_err(|fault| FileError::new(path, fault))
}
