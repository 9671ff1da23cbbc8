//! The container logs in a dump. A load only notes where they are; each is read when it is opened.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufReader, Read};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytes;

use super::archive::Archive;
use super::log_filter::LogSection;
use crate::model::{ObjectId, Text};
use crate::source::fault::{FileError, FileFault};
use crate::source::limits::{LoadProgress, Meter, read_line};

const TAIL_LINES: usize = 5000;
/// A longer line is shown as several.
const LINE_BYTES: u64 = 16 << 10;

/// Cheap to clone. Empty for what is no dump.
#[derive(Clone, Debug, Default)]
pub struct DumpLogs {
    pub(super) dump: PathBuf,
    pub(super) by_pod: Arc<BTreeMap<ObjectId, Vec<LogFile>>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LogFile {
    /// Empty where one file holds all of a pod's containers.
    pub container: Text,
    /// Whether it is from before the container's last restart.
    pub previous: bool,
    pub(super) path: String,
    /// Set if it is only a part of the file.
    pub(super) section: Option<LogSection>,
}

impl DumpLogs {
    pub fn of(&self, pod: &ObjectId) -> Vec<LogFile> {
        let mut files = self.by_pod.get(pod).cloned().unwrap_or_default();
        files.sort_by_key(|file| (file.previous, file.container.clone()));
        files
    }

    /// Its last lines. Blocks: a compressed archive is unpacked again as far as the log.
    pub fn read(&self, file: &LogFile) -> Result<Vec<Text>, FileError> {
        self.find(file)
            .map_err(|fault| FileError::new(&self.dump, fault))
    }

    fn find(&self, file: &LogFile) -> Result<Vec<Text>, FileFault> {
        let metadata = self.dump.metadata();
        if self.dump.as_os_str() == "-" || metadata.is_ok_and(|it| !it.is_file() && !it.is_dir()) {
            return Err(FileFault::NotRereadable);
        }
        let progress = LoadProgress::default();
        let meter = Meter::new(&progress);
        let mut lines = Err(io::Error::other("the log is no longer in it"));
        Archive::open(&self.dump, &meter)?.walk(&meter, |entry| {
            if entry.path != file.path {
                return ControlFlow::Continue(());
            }
            lines = entry
                .content
                .and_then(|content| tail(content, file.section.as_ref()));
            ControlFlow::Break(())
        })?;
        Ok(lines?)
    }
}

fn tail(content: impl Read, section: Option<&LogSection>) -> io::Result<Vec<Text>> {
    let mut input = BufReader::new(DecodeReaderBytes::new(content));
    let (mut awaited, end) = (section, section.map(LogSection::end_marker));
    let (mut lines, mut line) = (VecDeque::new(), Vec::new());
    while read_line(&mut input, LINE_BYTES, &mut line)? {
        if awaited.is_some() {
            awaited.take_if(|section| LogSection::started_by(&line).as_ref() == Some(section));
        } else if let Some(end) = &end
            && let Some(last) = line.trim_ascii_end().strip_suffix(end.as_bytes())
        {
            lines.extend((!last.is_empty()).then(|| last.to_vec()));
            break;
        } else {
            if lines.len() == TAIL_LINES {
                lines.pop_front();
            }
            lines.push_back(line.clone());
        }
        line.clear();
    }
    Ok(lines
        .iter()
        .map(|line| Text::new(String::from_utf8_lossy(line).trim_end()))
        .collect())
}
