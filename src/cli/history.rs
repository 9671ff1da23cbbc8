//! `unwedge history`.

use serde_json::json;

use super::exit::{Exit, Failure};
use super::invocation::Invocation;
use super::transcript;
use crate::action::{EntryState, History, HistoryEntry, Line, Tone};

/// Every entry, or the one of this id.
pub fn read(invocation: &Invocation, id: Option<u64>) -> Result<Vec<HistoryEntry>, Failure> {
    let mut entries = History::new(&invocation.folders)
        .read()
        .map_err(Failure::usage)?;
    entries.retain(|entry| id.is_none_or(|id| entry.id == id));
    match id {
        Some(id) if entries.is_empty() => Err(Failure::usage(format!(
            "the history has no entry {id}. `unwedge history` lists the entries."
        ))),
        _ => Ok(entries),
    }
}

pub fn run(invocation: &Invocation, id: Option<u64>) -> Result<Exit, Failure> {
    let entries = read(invocation, id)?;
    let lines = match (&entries[..], id) {
        ([], _) => vec![Line::plain("Nothing has been written from this machine.")],
        ([entry], Some(_)) => entry.lines(),
        _ => entries.iter().flat_map(summary).collect(),
    };
    invocation.show(
        |style| transcript::text(&lines, style),
        || json!({"apiVersion": "unwedge/v1", "entries": entries}),
        || transcript::as_markdown(&lines),
    )?;
    Ok(Exit::Done)
}

fn summary(entry: &HistoryEntry) -> [Line; 2] {
    let accepted = if entry.overridden.is_empty() {
        String::new()
    } else {
        format!(", accepting {}", entry.overridden.join(", "))
    };
    let tone = if entry.state() == EntryState::Done {
        Tone::Quiet
    } else {
        entry.state().tone()
    };
    let user = entry.place.user.non_empty().map(|user| format!("{user} "));
    let (user, context) = (user.unwrap_or_default(), &entry.place.context);
    let (at, outcome) = (entry.at, entry.outcome_in_words());
    let detail = format!("     {at:.0}, {user}on {context}{accepted}: {outcome}");
    [
        Line::plain(format!("{:<4} {}", entry.id, entry.title)),
        Line::new(tone, detail),
    ]
}
