//! Logs and journals: their last lines, and what all their lines so far have told.

use super::id::ObjectId;
use super::slim::is_unset;
use std::collections::VecDeque;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::journal::Fold;
use super::log_line::LogLine;
use super::source::SourceId;
use super::text::Text;

const KEPT_LINES: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum LogId {
    /// Its tail, through the API or from a dump.
    Container(ContainerLog),
    /// What one program wrote to a journal, with systemd's lines about its unit.
    Program { source: SourceId, program: Text },
    /// From the files that the kubelet keeps on a host.
    StaticPod {
        target: Text,
        pod: Text,
        run: ContainerRun,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ContainerLog {
    pub pod: ObjectId,
    pub container: Text,
    pub run: ContainerRun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ContainerRun {
    /// Between two runs, this is the one that has just ended.
    Current,
    Previous,
}

impl ContainerLog {
    /// The lines that rules read.
    pub const TAIL: usize = 400;
}

impl LogId {
    pub fn in_journal(program: impl Into<Text>) -> Self {
        Self::Program {
            source: SourceId::Journal,
            program: program.into(),
        }
    }

    pub fn microshift() -> Self {
        Self::in_journal("microshift")
    }

    pub fn source(&self) -> SourceId {
        match self {
            Self::Container(_) => SourceId::Api,
            Self::Program { source, .. } => source.clone(),
            Self::StaticPod { target, .. } => SourceId::Host(target.clone()),
        }
    }
}

impl fmt::Display for LogId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Container(ContainerLog {
                pod,
                container,
                run,
            }) => {
                let which = if *run == ContainerRun::Previous {
                    "Previous log"
                } else {
                    "Log"
                };
                write!(f, "{which} of pod {}, container {container}", pod.name)
            }
            Self::Program { program, .. } => write!(f, "Journal of {program}"),
            Self::StaticPod {
                pod,
                run: ContainerRun::Current,
                ..
            } => write!(f, "Log of {pod}"),
            Self::StaticPod { pod, .. } => write!(f, "Previous log of {pod}"),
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
    #[serde(skip_serializing_if = "is_unset")]
    pub runs: Fold,
}

impl Log {
    pub fn of_container<'a>(lines: impl IntoIterator<Item = &'a str>) -> Self {
        let lines = lines.into_iter().map(LogLine::of_container);
        let lines: VecDeque<_> = lines.filter(|line| !line.message.is_empty()).collect();
        Self {
            count: lines.len(),
            lines,
            runs: Fold::default(),
        }
    }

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
