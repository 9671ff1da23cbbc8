//! The lines of `journalctl`, in its `short` forms or as JSON.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use jiff::{Timestamp, Zoned};
use serde_json::Value;

use super::time;
use crate::model::journal::{NODE_PROGRAMS, node_program};
use crate::model::{Connection, Log, LogId, LogLine, Observation, SourceId, Text};

/// Turns the text of a journal into a log for each program of a node. Other lines are dropped.
#[derive(Default)]
pub struct JournalReader {
    pub microshift: Log,
    pub programs: BTreeMap<&'static str, Log>,
    /// The time of the last line.
    pub until: Timestamp,
    /// Whose line one without a prefix would continue.
    follows: Option<&'static str>,
    /// Whether a line without a prefix would continue one of MicroShift's.
    follows_microshift: bool,
}

impl JournalReader {
    pub fn push(&mut self, text: &str, now: &Zoned) {
        if is_continuation(text) {
            return self.continue_with(text);
        }
        let Some((mut line, message)) = parse(text, now) else {
            return;
        };
        self.follows_microshift = line.program == "microshift";
        let mut parts = message.lines();
        line.message = parts.next().unwrap_or_default().into();
        line.at = time::of_message(&line.message, line.at, now);
        self.until = line.at.unwrap_or(self.until);
        let unit = line.message.split_once(".service: ").map(|(unit, _)| unit);
        self.follows = node_program(&line.program).or_else(|| node_program(unit?));
        if let Some(program) = self.follows {
            let masked = LogLine {
                program: line.program.clone(),
                pid: line.pid,
                ..LogLine::new(line.at, &line.message)
            };
            self.programs.entry(program).or_default().push(masked);
        }
        self.keep(line);
        parts.for_each(|part| self.continue_with(part));
    }

    pub fn is_empty(&self) -> bool {
        self.programs.is_empty() && self.microshift.runs.journal.runs.is_empty()
    }

    /// Each log that could be asked for, with those that have no line.
    pub fn logs(&self) -> impl Iterator<Item = (LogId, &Log)> {
        static EMPTY: LazyLock<Log> = LazyLock::new(Log::default);
        let of = |program| {
            (
                LogId::in_journal(program),
                self.programs.get(program).unwrap_or(&EMPTY),
            )
        };
        NODE_PROGRAMS
            .into_iter()
            .map(of)
            .chain([(LogId::microshift(), &self.microshift)])
    }

    /// All that has been read so far.
    pub fn observations(&self) -> Vec<Observation> {
        let up = Observation::Connection(SourceId::Journal, Connection::Up);
        let read = |(id, log): (LogId, &Log)| Observation::Read {
            id,
            log: Arc::new(log.clone()),
        };
        [up].into_iter().chain(self.logs().map(read)).collect()
    }

    fn continue_with(&mut self, text: &str) {
        if let Some(log) = self
            .follows
            .and_then(|program| self.programs.get_mut(program))
        {
            log.push(LogLine::new(Some(self.until), &format!(" {text}")));
        }
        if self.follows_microshift {
            self.keep(LogLine {
                message: format!(" {text}").into(),
                ..tick(None)
            });
        }
    }

    fn keep(&mut self, line: LogLine) {
        if self.microshift.runs.is_changed_by(&line) {
            self.microshift.push(line);
        } else if self.follows_microshift {
            self.microshift.push(tick(line.at));
        }
    }
}

/// Some locales pad a month's number with one space, which is no indent.
pub fn is_continuation(line: &str) -> bool {
    let is_padded_month = line
        .strip_prefix(' ')
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    line.starts_with([' ', '\t']) && !is_padded_month
}

/// A line of MicroShift's that tells nothing but the time.
pub fn tick(at: Option<Timestamp>) -> LogLine {
    LogLine {
        at,
        program: "microshift".into(),
        ..LogLine::default()
    }
}

/// `now` supplies the year and the zone that the `short` form lacks.
fn parse(text: &str, now: &Zoned) -> Option<(LogLine, String)> {
    if text.starts_with('{') {
        return from_json(&serde_json::from_str(text).ok()?);
    }
    let (prefix, message) = text.split_once(": ")?;
    let (stamp, program) = prefix.rsplit_once(' ')?;
    let (program, pid) = program
        .strip_suffix(']')
        .and_then(|rest| rest.split_once('['))
        .unwrap_or((program, ""));
    let words: Vec<&str> = stamp.split_whitespace().collect();
    let at = time::of_prefix(&words, now)?;
    let head = LogLine {
        at,
        program: program.into(),
        pid: pid.parse().ok(),
        message: Text::default(),
    };
    Some((head, message.into()))
}

fn from_json(entry: &Value) -> Option<(LogLine, String)> {
    let message = match &entry["MESSAGE"] {
        // This is how journalctl writes a message with a character that is not printable.
        Value::Array(bytes) => {
            let bytes: Vec<u8> = bytes
                .iter()
                .filter_map(|byte| byte.as_u64()?.try_into().ok())
                .collect();
            String::from_utf8_lossy(&bytes).into_owned()
        }
        text => text.as_str()?.to_owned(),
    };
    let text = |key: &str| entry[key].as_str();
    let micros = text("__REALTIME_TIMESTAMP").and_then(|micros| micros.parse().ok());
    let head = LogLine {
        at: micros.and_then(|micros| Timestamp::from_microsecond(micros).ok()),
        program: text("SYSLOG_IDENTIFIER").or(text("_COMM"))?.into(),
        pid: text("_PID").and_then(|pid| pid.parse().ok()),
        message: Text::default(),
    };
    Some((head, message))
}
