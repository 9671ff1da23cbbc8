//! The lines of the history file. Their form is released: add to it, and change nothing.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::action::plan::{ClusterIdentity, Write};
use crate::model::Text;

pub(super) const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Record {
    pub version: u32,
    pub id: u64,
    pub at: Timestamp,
    #[serde(flatten)]
    pub event: HistoryEvent,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub(super) enum HistoryEvent {
    /// On disk before the first request is sent.
    Begin(Box<EntryStart>),
    Write {
        index: usize,
        #[serde(flatten)]
        result: WriteResult,
        /// Of the object as it was stored, which is how a created one is known again.
        #[serde(default, skip_serializing_if = "str::is_empty")]
        uid: Text,
    },
    End {
        outcome: EntryOutcome,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        detail: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EntryStart {
    pub action: Text,
    pub title: Text,
    #[serde(flatten)]
    pub place: ClusterIdentity,
    /// The account on the machine that ran it.
    #[serde(default)]
    pub local_user: Text,
    /// The names of the guards that were accepted.
    #[serde(default)]
    pub overridden: Vec<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<u64>,
    pub writes: Vec<Write>,
}

/// What became of one request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "result", content = "detail", rename_all = "kebab-case")]
pub enum WriteResult {
    Applied,
    /// Its answer was lost, and the object shows that it was applied.
    ReadBack,
    /// A precondition failed.
    Conflict,
    Rejected(String),
    Unknown(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EntryOutcome {
    Done,
    /// An object changed between the plan and its write.
    Refused,
    Failed,
    Unknown,
}
