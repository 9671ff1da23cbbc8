//! One action as the history tells it: the fold of its lines.

use std::ops::Deref;

use jiff::Timestamp;
use serde::Serialize;

use super::record::{EntryOutcome, EntryStart, HistoryEvent, Record, WriteResult};
use crate::action::plan::{Reversal, Write};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    pub id: u64,
    pub at: Timestamp,
    #[serde(flatten)]
    begun: EntryStart,
    /// One for each write that was heard of again, in order.
    pub results: Vec<WriteResult>,
    outcome: EntryState,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undone_by: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum EntryState {
    Done,
    Refused,
    Failed,
    Unknown,
    /// Its process is still at work.
    Running,
    /// Its process ended before it did.
    Interrupted,
}

impl Deref for HistoryEntry {
    type Target = EntryStart;

    fn deref(&self) -> &EntryStart {
        &self.begun
    }
}

impl HistoryEntry {
    pub fn state(&self) -> EntryState {
        self.outcome
    }

    /// The writes that reached the cluster, or may have.
    pub fn landed(&self) -> impl DoubleEndedIterator<Item = &Write> {
        let may_have_landed = |index: usize| match self.results.get(index) {
            Some(result) => matches!(
                result,
                WriteResult::Applied | WriteResult::ReadBack | WriteResult::Unknown(_)
            ),
            None => index == self.results.len() && self.outcome != EntryState::Refused,
        };
        let writes = self.writes.iter().enumerate();
        writes.filter_map(move |(index, write)| may_have_landed(index).then_some(write))
    }

    /// Whether `undo` without an id could mean it.
    pub fn is_open_to_undo(&self) -> bool {
        let is_spent_nudge = self.action == "nudge" && self.outcome == EntryState::Done;
        self.undoes.is_none()
            && self.undone_by.is_none()
            && !is_spent_nudge
            && self
                .landed()
                .any(|write| !matches!(write.undo, Reversal::Needless(_)))
    }
}

/// `is_writing` says that some process holds the lock, which can only be for the last entry.
pub(super) fn fold(records: impl Iterator<Item = Record>, is_writing: bool) -> Vec<HistoryEntry> {
    let mut entries: Vec<HistoryEntry> = Vec::new();
    for Record { id, at, event, .. } in records {
        match (event, entries.last_mut().filter(|entry| entry.id == id)) {
            (HistoryEvent::Begin(begun), _) => entries.push(HistoryEntry {
                id,
                at,
                begun: *begun,
                results: Vec::new(),
                outcome: EntryState::Interrupted,
                detail: String::new(),
                undone_by: None,
            }),
            (HistoryEvent::Write { index, result, uid }, Some(entry)) => {
                entry.results.push(result);
                if let Some(write) = entry.begun.writes.get_mut(index)
                    && write.uid.is_empty()
                {
                    write.uid = uid;
                }
            }
            (HistoryEvent::End { outcome, detail }, Some(entry)) => {
                entry.detail = detail;
                entry.outcome = match outcome {
                    EntryOutcome::Done => EntryState::Done,
                    EntryOutcome::Refused => EntryState::Refused,
                    EntryOutcome::Failed => EntryState::Failed,
                    EntryOutcome::Unknown => EntryState::Unknown,
                };
                let undone = entry.undoes.filter(|_| outcome == EntryOutcome::Done);
                entries
                    .iter_mut()
                    .filter(|entry| Some(entry.id) == undone)
                    .for_each(|entry| entry.undone_by = Some(id));
            }
            (_, None) => {}
        }
    }
    if let Some(last) = entries.last_mut()
        && is_writing
        && last.outcome == EntryState::Interrupted
    {
        last.outcome = EntryState::Running;
    }
    entries
}
