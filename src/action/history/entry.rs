//! One action as the history tells it: the fold of its lines.

use std::{fmt, ops::Deref};

use jiff::Timestamp;
use serde::Serialize;

use super::{
    Begun, Ending, Landing,
    record::{Event, Record},
};
use crate::{
    action::{Write, change::Reversal},
    model::Text,
};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub id: u64,
    pub at: Timestamp,
    #[serde(flatten)]
    begun: Begun,
    /// One for each write that was heard of again, in order.
    pub results: Vec<Landing>,
    outcome: State,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undone_by: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Done,
    Refused,
    Failed,
    Unknown,
    /// Its process is still at work.
    Running,
    /// Its process ended before it did.
    Interrupted,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Deref for Entry {
    type Target = Begun;

    fn deref(&self) -> &Begun {
        &self.begun
    }
}

impl Entry {
    pub fn state(&self) -> State {
        self.outcome
    }

    /// The writes that reached the cluster, or may have.
    pub fn landed(&self) -> impl DoubleEndedIterator<Item = &Write> {
        let may_have_landed = |index: usize| match self.results.get(index) {
            Some(landing) => matches!(landing, Landing::Applied | Landing::ReadBack | Landing::Unknown(_)),
            None => index == self.results.len() && self.outcome != State::Refused,
        };
        self.writes
            .iter()
            .enumerate()
            .filter(move |(index, _)| may_have_landed(*index))
            .map(|(_, write)| write)
    }

    /// Whether `undo` without an id could mean it.
    pub fn is_open_to_undo(&self) -> bool {
        let is_spent_nudge = self.action == "nudge" && self.outcome == State::Done;
        self.undoes.is_none()
            && self.undone_by.is_none()
            && !is_spent_nudge
            && self.landed().any(|write| !matches!(write.undo, Reversal::Needless(_)))
    }
}

/// `is_writing` says that some process holds the pen, which can only be for the last entry.
pub(super) fn fold(records: impl Iterator<Item = Record>, is_writing: bool) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    for Record { id, at, event, .. } in records {
        match (event, entries.last_mut().filter(|entry| entry.id == id)) {
            (Event::Begin(begun), _) => entries.push(Entry {
                id,
                at,
                begun: *begun,
                results: Vec::new(),
                outcome: State::Interrupted,
                detail: String::new(),
                undone_by: None,
            }),
            (Event::Write { index, landing, uid }, Some(entry)) => {
                entry.results.push(landing);
                if let Some(write) =
                    entry.begun.writes.get_mut(index).filter(|write| write.uid == Text::default())
                {
                    write.uid = uid;
                }
            }
            (Event::End { outcome, detail }, Some(entry)) => {
                entry.detail = detail;
                entry.outcome = match outcome {
                    Ending::Done => State::Done,
                    Ending::Refused => State::Refused,
                    Ending::Failed => State::Failed,
                    Ending::Unknown => State::Unknown,
                };
                let undone = entry.undoes.filter(|_| outcome == Ending::Done);
                entries
                    .iter_mut()
                    .filter(|entry| Some(entry.id) == undone)
                    .for_each(|entry| entry.undone_by = Some(id));
            }
            (_, None) => {}
        }
    }
    if let Some(last) = entries.last_mut().filter(|last| is_writing && last.outcome == State::Interrupted) {
        last.outcome = State::Running;
    }
    entries
}
