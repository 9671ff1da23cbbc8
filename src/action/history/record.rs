//! The lines of the history file. Their form is released: add to it, and change nothing.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    action::{Guard, Place, Plan, Write},
    model::Text,
};

pub(super) const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Record {
    pub version: u32,
    pub id: u64,
    pub at: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub(super) enum Event {
    /// On disk before the first request is sent.
    Begin(Box<Begun>),
    Write {
        index: usize,
        #[serde(flatten)]
        landing: Landing,
        /// Of the object as it was stored, which is how a created one is known again.
        #[serde(default, skip_serializing_if = "str::is_empty")]
        uid: Text,
    },
    End {
        outcome: Ending,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        detail: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Begun {
    pub action: Text,
    pub title: Text,
    #[serde(flatten)]
    pub place: Place,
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

impl Begun {
    pub fn of(plan: &Plan, overridden: Vec<Guard>) -> Self {
        let local_user = ["SUDO_USER", "USER", "USERNAME"].iter().find_map(|name| std::env::var(name).ok());
        Self {
            action: plan.intent().action().into(),
            title: plan.title.as_str().into(),
            place: plan.place().clone(),
            local_user: local_user.unwrap_or_default().into(),
            overridden: overridden.iter().map(|guard| guard.to_string().into()).collect(),
            undoes: plan.draft().undoes,
            writes: plan.writes().cloned().collect(),
        }
    }
}

/// What became of one request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "result", content = "detail", rename_all = "kebab-case")]
pub enum Landing {
    Applied,
    /// Its answer was lost, and the object shows that it was applied.
    ReadBack,
    /// A precondition failed.
    #[serde(rename = "conflict")]
    Outrun,
    Rejected(String),
    Unknown(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Done,
    /// An object changed between the plan and its write.
    Refused,
    Failed,
    Unknown,
}
