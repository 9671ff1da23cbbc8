//! A second reading, for the journals whose form shows only at their end: `journalctl -r` and `-o cat`.

use std::collections::VecDeque;

use jiff::{Timestamp, Zoned};

use super::line::{JournalReader, is_continuation};
use super::time;
use crate::model::journal::{Klog, node_program};

/// Of a longer journal, the newest lines are read again.
const KEPT_BYTES: usize = 32 << 20;
/// Once time has gone forward this much more often than back, the journal is in order.
const IN_ORDER: i64 = 20;
const OF_SYSTEMD: [&str; 5] = [
    "Starting ",
    "Started ",
    "Stopping ",
    "Stopped ",
    "Failed to start ",
];

#[derive(Default)]
pub struct Replay {
    lines: VecDeque<String>,
    bytes: usize,
    /// How often time went forward, less how often it went back.
    direction: i64,
    until: Timestamp,
}

impl Replay {
    /// Takes the line that the reader has just taken.
    pub fn note(&mut self, line: &str, reader: &JournalReader) {
        if self.direction >= IN_ORDER && !reader.is_empty() {
            self.lines = VecDeque::new();
            return;
        }
        let before = std::mem::replace(&mut self.until, reader.until);
        if before != Timestamp::default() {
            self.direction += self.until.cmp(&before) as i64;
        }
        if self.direction >= 0 || self.bytes < KEPT_BYTES {
            self.bytes += cost(line);
            self.lines.push_back(line.to_owned());
        }
        while self.direction >= 0
            && self.bytes > KEPT_BYTES
            && let Some(oldest) = self.lines.pop_front()
        {
            self.bytes -= cost(&oldest);
        }
    }

    /// The journal as it should have been read, if that is not how it was.
    pub fn correct(mut self, read: &JournalReader, now: &Zoned) -> Option<JournalReader> {
        let lines = &*self.lines.make_contiguous();
        if read.is_empty() {
            let (mut again, mut reader) = (Self::default(), JournalReader::default());
            for line in with_prefixes(lines, now)? {
                reader.push(&line, now);
                again.note(&line, &reader);
            }
            return again.reversed(now).or(Some(reader));
        }
        self.reversed(now)
    }

    fn reversed(mut self, now: &Zoned) -> Option<JournalReader> {
        (self.direction < 0).then(|| {
            let mut reader = JournalReader::default();
            let entries = self
                .lines
                .make_contiguous()
                .chunk_by(|_, next| is_continuation(next));
            entries
                .rev()
                .flatten()
                .for_each(|line| reader.push(line, now));
            reader
        })
    }
}

fn cost(line: &str) -> usize {
    line.len() + size_of::<String>()
}

/// Gives each bare message the prefix that it would have had. `None` unless the lines show whose they are.
fn with_prefixes(lines: &[String], now: &Zoned) -> Option<impl Iterator<Item = String>> {
    let program = lines.iter().find_map(|line| named_in(line))?;
    let mut at = lines
        .iter()
        .find_map(|line| time::of_message(line, None, now))
        .unwrap_or(now.timestamp());
    Some(lines.iter().map(move |line| {
        at = time::of_message(line, None, now).unwrap_or(at);
        let is_systemd =
            unit_of(line).is_some() || OF_SYSTEMD.iter().any(|start| line.starts_with(start));
        format!(
            "{at} {}: {line}",
            if is_systemd { "systemd" } else { program }
        )
    }))
}

fn unit_of(line: &str) -> Option<&str> {
    line.split_once(".service: ")
        .map(|(unit, _)| unit)
        .filter(|unit| !unit.contains(' '))
}

fn named_in(line: &str) -> Option<&'static str> {
    match unit_of(line) {
        Some("microshift") => Some("microshift"),
        Some(unit) => node_program(unit),
        None if line.starts_with("??? ") => Some("microshift"),
        None if line.contains("msg=\"Starting k3s") => Some("k3s"),
        None if line.contains("msg=\"Starting rke2") => Some("rke2"),
        None if line.contains("msg=\"starting containerd\"") => Some("containerd"),
        None => Klog::parse(line)
            .filter(|klog| klog.file.starts_with("kubelet"))
            .map(|klog| {
                if klog.service.is_some() {
                    "microshift"
                } else {
                    "kubelet"
                }
            }),
    }
}
