//! Reads one file of objects, whatever its syntax, and notes the logs in it.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytes;
use rayon::ThreadPool;

use super::document::{FileContents, Reading};
use super::layout::FileScope;
use super::log_filter::LogFilter;
use super::paste::Paste;
use super::tail::Tail;
use super::{ObjectFile, json, yaml};
use crate::model::ContainerLog;
use crate::source::archive::look_ahead;
use crate::source::fault::Lookalike;
use crate::source::limits::Meter;

#[derive(Clone, Copy)]
pub struct Parser<'a> {
    pub pool: &'a ThreadPool,
    pub meter: &'a Meter<'a>,
    /// For an input that cannot be read twice.
    pub keeps_logs: bool,
}

pub struct Parsed {
    pub file: ObjectFile,
    /// The first thing in it that could not be read.
    pub problem: Option<String>,
    pub lookalike: Option<Lookalike>,
    pub sections: Vec<(ContainerLog, Option<Tail>)>,
}

pub fn text(content: impl Read) -> impl BufRead {
    BufReader::with_capacity(1 << 16, DecodeReaderBytes::new(content))
}

impl Parser<'_> {
    pub fn parse(self, path: String, place: FileScope, content: impl Read) -> Parsed {
        let reading = Reading {
            implied: place.implied_kind(),
            meter: self.meter,
        };
        let keep = |_: &ContainerLog| self.keeps_logs.then(|| Tail::new(ContainerLog::TAIL));
        let mut log_filter = LogFilter::new(text(content), keep);
        let (contents, lookalike) = if place == FileScope::Elsewhere {
            let mut paste = Paste::new(BufReader::new(&mut log_filter));
            (self.runs(&mut paste, reading), paste.lookalike)
        } else {
            (self.documents(&mut log_filter, 0, reading), None)
        };
        let unended = log_filter
            .is_within_log()
            .then(|| "it is cut short, within a log".to_owned());
        Parsed {
            file: ObjectFile {
                path,
                place,
                documents: contents.documents,
            },
            problem: contents.problem.or(unended),
            lookalike,
            sections: log_filter.sections,
        }
    }

    fn runs(self, paste: &mut Paste<impl BufRead>, reading: Reading) -> FileContents {
        let (mut all, mut is_first) = (FileContents::default(), true);
        while self.meter.check().is_ok() {
            let before = match paste.next_run() {
                Ok(Some(before)) => before,
                Ok(None) => break,
                Err(error) => {
                    all.problem.get_or_insert(error.to_string());
                    break;
                }
            };
            // Counting up to each later run would take quadratic time.
            let skipped = if std::mem::take(&mut is_first) {
                before
            } else {
                0
            };
            let run = self.documents(&mut *paste, skipped, reading);
            let placed = |problem| match skipped == before {
                true => problem,
                false => format!("{problem}, counted from line {}", before + 1),
            };
            all.problem = all.problem.or(run.problem.map(placed));
            all.documents.extend(run.documents);
        }
        all
    }

    /// `skipped` lines came before the input, and count in the line numbers of errors.
    pub(super) fn documents(
        self,
        input: impl Read,
        skipped: usize,
        reading: Reading,
    ) -> FileContents {
        let (start, input) = look_ahead(input, 256);
        let input = io::repeat(b'\n').take(skipped as u64).chain(input);
        if is_json(&start) {
            json::read(input, reading)
        } else {
            yaml::read(BufReader::new(input), reading, self.pool)
        }
    }
}

/// YAML in flow style starts with the same brackets, but not with a quoted key.
fn is_json(start: &[u8]) -> bool {
    let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (marks.next(), marks.next()),
        (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{' | b'"' | b']'))
    )
}
