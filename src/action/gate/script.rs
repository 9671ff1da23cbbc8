//! Runs a plan's scripts on their host, and records each. Every script ends by testing its own effect.

use super::plan::Plan;
use crate::action::history::{EntryOutcome, OpenEntry, WriteResult};
use crate::action::plan::Line;
use crate::source::host::{Hosts, Lost, Output};

/// Of a script that fails.
const LINES_SHOWN: usize = 8;

pub(super) async fn run_all(
    hosts: &Hosts,
    plan: &Plan,
    entry: &mut OpenEntry,
    tell: &mut (impl FnMut(Line) + Send),
) -> Result<(), (EntryOutcome, String)> {
    for (index, write) in plan.draft.scripts.iter().enumerate() {
        let (host, purpose) = (
            &write.object.name,
            write.purpose.as_deref().unwrap_or_default(),
        );
        tell(Line::plain(format!("On {host}: {purpose}")));
        // A script that fails may have done part of its work, so `undo` must still see it.
        let (result, ending) = match hosts.run(&write.request.path, &write.command).await {
            Ok(Output { status: 0, .. }) => (WriteResult::Applied, None),
            Ok(Output { status, text }) => {
                let lines: Vec<&str> = text.lines().collect();
                lines[lines.len().saturating_sub(LINES_SHOWN)..]
                    .iter()
                    .for_each(|line| tell(Line::quiet(line).indented()));
                let why = format!("the script exited with status {status}");
                (
                    WriteResult::Unknown(why.clone()),
                    Some((EntryOutcome::Failed, format!("On {host}, {why}."))),
                )
            }
            Err(Lost(why)) => {
                let detail = format!("The result of the script on {host} is unknown: {why}.");
                (
                    WriteResult::Unknown(why.to_string()),
                    Some((EntryOutcome::Unknown, detail)),
                )
            }
        };
        entry
            .wrote(index, &result, "")
            .map_err(|error| (EntryOutcome::Failed, format!("{error}.")))?;
        ending.map_or(Ok(()), Err)?;
    }
    Ok(())
}
