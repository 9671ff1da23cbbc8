//! The lines of `journalctl`, in its `short`, `short-iso` or `json` form.

use crate::model::LogId;
use crate::model::journal::{NODE_PROGRAMS, node_program};
use jiff::civil::{Date, Time};
use jiff::fmt::strtime;
use jiff::{SignedDuration, Timestamp, Zoned};
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::model::journal::Klog;
use crate::model::{Log, LogLine, Text};

/// The latest such date that is not to come, allowing a day for a device in another zone.
fn latest(month: i8, day: i8, time: Time, now: &Zoned) -> Option<Timestamp> {
    let tomorrow = now.timestamp().checked_add(SignedDuration::from_hours(24));
    let limit = tomorrow.ok()?;
    let in_year = |year| {
        let local = Date::new(year, month, day).ok()?.to_datetime(time);
        now.time_zone().to_timestamp(local).ok()
    };
    (now.year() - 4..=now.year() + 1)
        .rev()
        .filter_map(in_year)
        .find(|at| *at <= limit)
}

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
        if text.starts_with([' ', '\t']) {
            return self.continue_with(text);
        }
        let Some((mut line, message)) = parse(text, now) else {
            return;
        };
        self.follows_microshift = line.program == "microshift";
        let mut parts = message.lines();
        line.message = parts.next().unwrap_or_default().into();
        if let Some(klog) = Klog::parse(&line.message) {
            line.at = time_of(&klog, line.at, now);
        }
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
    let at = match words[..] {
        [month, day, time, ..] if time.contains(':') => {
            strtime::parse("%b %d", format!("{month} {day}"))
                .ok()
                .and_then(|date| latest(date.month()?, date.day()?, time.parse().ok()?, now))
        }
        [iso] | [iso, _] => iso.parse().ok(),
        _ => return None,
    };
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

/// The line's own time with the microseconds that only this header has, or else this header's time.
fn time_of(klog: &Klog, line: Option<Timestamp>, now: &Zoned) -> Option<Timestamp> {
    match line {
        Some(at)
            if at.subsec_nanosecond() == 0
                && at.as_second() % 60 == i64::from(klog.time.second()) =>
        {
            Timestamp::new(at.as_second(), klog.time.subsec_nanosecond()).ok()
        }
        Some(at) => Some(at),
        None => {
            let (month, day) = klog.date.split_at(2);
            latest(month.parse().ok()?, day.parse().ok()?, klog.time, now)
        }
    }
}
