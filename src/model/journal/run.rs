//! What MicroShift's journal tells of its runs.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::text::Text;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Journal {
    /// The latest runs, oldest first.
    pub runs: Vec<Run>,
    /// How many came before those.
    pub earlier_runs: usize,
    /// Of the last line. Spans are measured against it, since the device's clock and zone may not be ours.
    pub until: Timestamp,
}

/// One life of the MicroShift process.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Run {
    pub began: Timestamp,
    /// Whether the journal starts in the middle of it.
    pub is_partial: bool,
    /// Whether it has the wording of releases up to 4.14.
    pub has_old_wording: bool,
    pub release: Text,
    /// In the order of their first lines.
    pub services: Vec<ServiceRun>,
    pub ready: Option<Timestamp>,
    pub end: Option<End>,
    pub last_error: Text,
    pub range_wait: Option<RangeWait>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ServiceRun {
    pub name: Text,
    pub started: Option<Timestamp>,
    /// Unset for one that failed, though it logs that it is ready then too.
    pub ready: Option<Timestamp>,
    pub last_error: Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub at: Timestamp,
    pub cause: Ending,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Ending {
    ServiceFailed {
        service: Text,
        error: Text,
    },
    /// systemd gave up waiting for it to be ready.
    TimedOut,
    /// A fatal error, or systemd's word on how the process died.
    Died(Text),
    /// An orderly stop, by a person or by MicroShift itself.
    Stopped,
}

/// Admission's complaints that a namespace has no UID range.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct RangeWait {
    pub namespaces: Vec<Text>,
    pub first_message: Text,
}

impl Journal {
    pub fn restarts(&self) -> usize {
        (self.earlier_runs + self.runs.len()).saturating_sub(1)
    }

    pub fn release(&self) -> Option<&Text> {
        self.runs
            .iter()
            .rev()
            .find_map(|run| run.release.non_empty())
    }
}

impl Run {
    pub fn service(&self, name: &str) -> Option<&ServiceRun> {
        self.services.iter().find(|service| service.name == name)
    }

    pub fn ending(&self) -> Option<&Ending> {
        self.end.as_ref().map(|end| &end.cause)
    }
}
