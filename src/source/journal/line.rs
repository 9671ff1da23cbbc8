//! One line of `journalctl`, in its `short`, `short-iso` or `json` form, and the klog header within it.

use jiff::civil::{Date, Time};
use jiff::fmt::strtime;
use jiff::{SignedDuration, Timestamp, Zoned};
use serde_json::Value;

#[derive(Debug, PartialEq)]
pub struct JournalLine {
    /// `None` if it cannot be read, as with a month in another language.
    pub at: Option<Timestamp>,
    pub program: String,
    pub pid: Option<u32>,
    pub message: String,
}

impl JournalLine {
    /// `now` supplies the year and the zone that the `short` form lacks.
    pub fn parse(text: &str, now: &Zoned) -> Option<Self> {
        if text.starts_with('{') {
            return Self::from_json(&serde_json::from_str(text).ok()?);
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
        Some(Self {
            at,
            program: program.into(),
            pid: pid.parse().ok(),
            message: message.into(),
        })
    }

    fn from_json(entry: &Value) -> Option<Self> {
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
        let micros = entry["__REALTIME_TIMESTAMP"]
            .as_str()
            .and_then(|micros| micros.parse().ok());
        Some(Self {
            at: micros.and_then(|micros| Timestamp::from_microsecond(micros).ok()),
            program: entry["SYSLOG_IDENTIFIER"]
                .as_str()
                .or(entry["_COMM"].as_str())?
                .into(),
            pid: entry["_PID"].as_str().and_then(|pid| pid.parse().ok()),
            message,
        })
    }
}

/// The latest such date that is not to come, allowing a day for a device in another zone.
fn latest(month: i8, day: i8, time: Time, now: &Zoned) -> Option<Timestamp> {
    let limit = now
        .timestamp()
        .checked_add(SignedDuration::from_hours(24))
        .ok()?;
    let in_year = |year| {
        now.time_zone()
            .to_timestamp(Date::new(year, month, day).ok()?.to_datetime(time))
            .ok()
    };
    (now.year() - 4..=now.year() + 1)
        .rev()
        .filter_map(in_year)
        .find(|at| *at <= limit)
}

/// `etcd I0821 10:15:09.481220    2314 manager.go:120] text`. MicroShift's klog puts the service first.
#[derive(Debug, PartialEq)]
pub struct Klog<'a> {
    pub service: Option<&'a str>,
    pub level: char,
    pub file: &'a str,
    pub text: &'a str,
    date: &'a str,
    time: Time,
}

impl<'a> Klog<'a> {
    pub fn parse(message: &'a str) -> Option<Self> {
        let (header, text) = message.split_once("] ")?;
        let mut words = header.split_whitespace().rev();
        let (file, _thread, time, stamp) =
            (words.next()?, words.next()?, words.next()?, words.next()?);
        let date = stamp.strip_prefix(['I', 'W', 'E', 'F'])?;
        (date.len() == 4 && date.bytes().all(|digit| digit.is_ascii_digit())).then_some(Self {
            service: words.next().filter(|service| *service != "???"),
            level: stamp.chars().next()?,
            file: file.split(':').next()?,
            text,
            date,
            time: time.parse().ok()?,
        })
    }

    /// The line's own time with the microseconds that only this header has, or else this header's time.
    pub fn time(&self, line: Option<Timestamp>, now: &Zoned) -> Option<Timestamp> {
        match line {
            Some(at)
                if at.subsec_nanosecond() == 0
                    && at.as_second() % 60 == i64::from(self.time.second()) =>
            {
                Timestamp::new(at.as_second(), self.time.subsec_nanosecond()).ok()
            }
            Some(at) => Some(at),
            None => latest(
                self.date[..2].parse().ok()?,
                self.date[2..].parse().ok()?,
                self.time,
                now,
            ),
        }
    }
}

/// The value of `key="…"` in a structured message. Go quotes it much as JSON would.
pub fn field(text: &str, key: &str) -> Option<String> {
    let mut rest = text;
    loop {
        let (before, after) = rest.split_once("=\"")?;
        let mut escaped = false;
        let length = after.find(|c| {
            let ends = c == '"' && !escaped;
            escaped = c == '\\' && !escaped;
            ends
        });
        let value = &after[..length.unwrap_or(after.len())];
        if before.rsplit(' ').next() == Some(key) {
            return Some(
                serde_json::from_str(&format!("\"{value}\"")).unwrap_or_else(|_| value.to_owned()),
            );
        }
        rest = &after[length? + 1..];
    }
}
