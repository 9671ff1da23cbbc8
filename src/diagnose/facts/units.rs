//! The programs of a node that systemd runs, as its journal tells of them.

use jiff::SignedDuration;

use super::clues::{Clue, Ended, last_words};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::signatures::{Effect, Next, recognise};
use crate::model::SourceId;
use crate::model::journal::NODE_PROGRAMS;
use crate::model::{Log, LogId, LogLine};

/// A program that has gone on logging for this long after its last exit has got over it.
const RECOVERY: SignedDuration = SignedDuration::from_secs(60);

pub struct Unit<'a> {
    pub program: &'a str,
    id: LogId,
    pub log: &'a Log,
}

/// How its last run ended, and how many ended so.
pub struct Exits<'a> {
    pub last: &'a LogLine,
    pub count: usize,
    pub clue: Option<Clue<'a>>,
}

/// Those that the journal has lines of.
pub fn journalled<'a>(case: &Case<'a>) -> Vec<Unit<'a>> {
    NODE_PROGRAMS
        .into_iter()
        .filter_map(|program| Unit::in_journal(case, SourceId::Journal, program))
        .collect()
}

fn is_systemd(line: &LogLine) -> bool {
    line.program == "systemd"
}

fn is_failure(line: &LogLine) -> bool {
    is_systemd(line)
        && line.message.contains("Main process exited")
        && !line.message.contains("status=0/")
}

impl<'a> Unit<'a> {
    pub fn in_journal(case: &Case<'a>, source: SourceId, program: &'a str) -> Option<Self> {
        let id = LogId::Program {
            source,
            program: program.into(),
        };
        case.snapshot
            .log(&id)
            .ok()
            .filter(|log| !log.lines.is_empty())?;
        Some(Self {
            program,
            log: case.log(id.clone()).ok()?,
            id,
        })
    }

    /// `None` unless its last run failed and no later one has got going.
    pub fn exits(&self, case: &Case<'a>) -> Option<Exits<'a>> {
        let lines = &self.log.lines;
        let end = lines.iter().rposition(is_failure)?;
        let last = &lines[end];
        let rows = case.knowledge.signatures.of(&[self.program]);
        let has_recovered = lines
            .range(end..)
            .filter(|line| !is_systemd(line))
            .any(|line| {
                line.at
                    .zip(last.at)
                    .is_some_and(|(at, exit)| at.duration_since(exit) > RECOVERY)
                    || recognise(&rows, &line.message)
                        .is_some_and(|it| it.signature.effect == Effect::Started)
            });
        if has_recovered {
            return None;
        }
        let start = lines.range(..end).rposition(is_failure).unwrap_or(0);
        let run = lines.range(start..end).filter(|line| !is_systemd(line));
        case.keep(&self.id, last);
        Some(Exits {
            last,
            count: lines.iter().filter(|line| is_failure(line)).count(),
            clue: last_words(case, &self.id, &[self.program], run, Ended::Exited),
        })
    }

    /// A known fault of its own in its last minutes, while it runs.
    pub fn complaint(&self, case: &Case<'a>) -> Option<Clue<'a>> {
        self.complaint_among(case, |_| true)
    }

    /// The same of one pod, other than that the API server cannot be told about it.
    pub fn complaint_naming(&self, case: &Case<'a>, pod: &str) -> Option<Clue<'a>> {
        self.complaint_among(case, |line| {
            line.contains(pod) && !line.contains("dial tcp")
        })
        .filter(|clue| !clue.next().is_some_and(Next::is_connection))
    }

    fn complaint_among(&self, case: &Case<'a>, counts: impl Fn(&str) -> bool) -> Option<Clue<'a>> {
        let end = self.log.lines.back()?.at?;
        let is_late = |line: &&LogLine| {
            line.at
                .is_some_and(|at| end.duration_since(at) < RECOVERY * 2)
        };
        let lines = self
            .log
            .lines
            .iter()
            .filter(|line| !is_systemd(line))
            .filter(is_late)
            .filter(|line| counts(&line.message));
        let clue = last_words(case, &self.id, &[self.program], lines, Ended::Running)?;
        clue.recognised
            .as_ref()
            .is_some_and(|it| !it.signature.is_general())
            .then_some(clue)
    }
}
