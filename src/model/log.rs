//! Logs and journals: their last lines, and what all their lines so far have told.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::journal::Fold;
use super::log_line::LogLine;
use super::source::SourceId;
use super::text::Text;

const KEPT_LINES: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LogId {
    pub source: SourceId,
    /// What its source calls it, such as a systemd unit.
    pub name: Text,
}

impl LogId {
    pub fn microshift() -> Self {
        Self {
            source: SourceId::Journal,
            name: "microshift".into(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Log {
    /// The last ones, oldest first.
    pub lines: VecDeque<LogLine>,
    /// With those that are no longer kept.
    pub count: usize,
    /// Folded as the lines come, because a run may have begun long before the last ones.
    pub runs: Fold,
}

impl Log {
    pub fn push(&mut self, line: LogLine) {
        self.runs.push(&line);
        if !line.message.is_empty() {
            if self.lines.len() == KEPT_LINES {
                self.lines.pop_front();
            }
            self.lines.push_back(line);
            self.count += 1;
        }
    }
}
