//! `unwedge check --watch`.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{Instant, sleep, sleep_until};

use super::args::Format;
use super::exit::{Exit, Failure, is_hang_up};
use super::invocation::Invocation;
use super::{fleet, signals};
use crate::diagnose::vocabulary::RootChanges;
use crate::diagnose::{Depth, Verdict};
use crate::model::Text;
use crate::output::watch::WatchLine;

/// A root is cleared by staying away, which no report announces.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

pub async fn run(invocation: &Invocation, depth: Depth) -> Result<Exit, Failure> {
    if !matches!(invocation.flags.output, Format::Text | Format::Json) {
        return Err(Failure::usage(
            "--watch prints lines of text, or of JSON with -o json",
        ));
    }
    let mut reports = fleet::follow(invocation, depth).await?;
    let mut stop = std::pin::pin!(signals::stop_request()?);
    let end = invocation.flags.timeout.map(|limit| Instant::now() + limit);
    // With whether each cluster could be judged when its verdict was last printed.
    let mut clusters: BTreeMap<Text, (RootChanges, Option<bool>)> = BTreeMap::new();
    loop {
        let (fleet, at) = (reports.borrow_and_update().clone(), Timestamp::now());
        for report in fleet.reports() {
            let (roots, was_judged) = clusters.entry(report.origin.context.clone()).or_default();
            let (changes, is_judged) =
                (roots.follow(report, at), report.verdict != Verdict::Unknown);
            let verdict = (was_judged.replace(is_judged) != Some(is_judged)).then_some(None);
            for change in verdict.into_iter().chain(changes.iter().map(Some)) {
                let line = WatchLine { at, report, change };
                let text = if invocation.flags.output == Format::Json {
                    line.fields().to_string()
                } else {
                    line.text(invocation.style())
                };
                match writeln!(io::stdout(), "{text}") {
                    Err(error) if is_hang_up(&error) => return Ok(Exit::Done),
                    written => written.map_err(Failure::failed)?,
                }
            }
        }
        tokio::select! {
            Ok(()) = reports.changed() => {}
            () = sleep(LOOK_AGAIN) => {}
            () = sleep_until(end.unwrap_or_else(Instant::now)), if end.is_some() => return Ok(fleet.verdict().into()),
            () = &mut stop => return Ok(Exit::Done),
        }
    }
}
