//! `unwedge record`.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep, timeout_at};

use super::args::SaveArgs;
use super::exit::tell;
use super::exit::{Exit, Failure};
use super::input;
use super::invocation::Invocation;
use super::snapshot::{CapturePass, analysis, cannot_write, failures, read, recorder, state};
use super::wait::elapsed;
use crate::diagnose::vocabulary::words;
use crate::diagnose::{Depth, Report, Severity};
use crate::engine::Engine;
use crate::model::{Gap, Observation, Text, Timed};
use crate::source::Mode;
use crate::source::recording::Recorder;

/// How long news may be held back for the answers that it prompts.
const LONGEST_HOLD: Duration = Duration::from_secs(2);
/// With no news for this long, the time alone is written.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);

pub async fn run(
    invocation: &Invocation,
    saved: &SaveArgs,
    span: Option<Duration>,
) -> Result<Exit, Failure> {
    let path = &saved.file;
    let mut recorder = recorder(invocation, saved)?;
    let mut engine = input::open(invocation, Mode::Follow).await?;
    if !engine.is_running() {
        return Err(Failure::usage(
            "`record` needs a live cluster or an open pipe. Use `snapshot` to save the contents of a file.",
        ));
    }
    let stop = stop(span).map_err(Failure::failed)?;
    let recording = async {
        let mut has_begun = false;
        tokio::select! {
            failure = follow(invocation, saved, &mut engine, &mut recorder, &mut has_begun) => failure?,
            () = stop => {}
        }
        if has_begun {
            commit(&mut engine, &mut recorder, [])?;
            recorder.finish()?;
        }
        Ok(has_begun)
    };
    if !recording
        .await
        .map_err(|error| cannot_write(path, &error))?
    {
        return Err(Failure::failed(
            "stopped before the cluster had been read, so nothing was written",
        ));
    }
    tell(format_args!("Saved. Replay the recording with --from."));
    Ok(Exit::Done)
}

/// Ends on a signal, or after the span.
fn stop(span: Option<Duration>) -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            () = sleep(span.unwrap_or_default()), if span.is_some() => {}
        }
    })
}

/// Returns only if a write fails.
async fn follow(
    invocation: &Invocation,
    saved: &SaveArgs,
    engine: &mut Engine,
    recorder: &mut Recorder,
    has_begun: &mut bool,
) -> io::Result<()> {
    let first = engine
        .settle(invocation.limit(), |inquiry| {
            analysis(invocation, inquiry, Depth::Watched)
        })
        .await;
    recorder.write(state(engine, &first, saved))?;
    let mut written_logs = first.logs;
    recorder.flush()?;
    engine.tap();
    *has_begun = true;
    tell(format_args!(
        "Recording to {}. Press Ctrl-C to stop.",
        Text::from(saved.file.display().to_string())
    ));

    let (started, mut told, mut held_since) = (Instant::now(), String::new(), None);
    loop {
        let pass = engine.pass(|inquiry| analysis(invocation, inquiry, Depth::Watched));
        let CapturePass { report, gaps, logs } = pass.result;
        let due = *held_since.get_or_insert_with(Instant::now) + LONGEST_HOLD;
        if !pass.settled && Instant::now() < due {
            let _ = timeout_at(due, engine.changed()).await;
            continue;
        }
        let changed = logs
            .iter()
            .filter(|(id, log)| written_logs.get(*id) != Some(*log));
        commit(
            engine,
            recorder,
            changed.map(read).chain(failures(gaps, Gap::Loading)),
        )?;
        written_logs = logs;
        held_since = None;
        let line = gist(&report);
        if line != told {
            tell(format_args!("{:>5}  {line}", elapsed(started)));
            told = line;
        }
        let _ = timeout_at(Instant::now() + LONGEST_SILENCE, engine.changed()).await;
    }
}

/// News and the answers that it prompted get one time, so a replay never shows the one without the others.
fn commit(
    engine: &mut Engine,
    recorder: &mut Recorder,
    more: impl IntoIterator<Item = Observation>,
) -> io::Result<()> {
    let at = engine.now();
    let tapped = engine.tap().into_iter().map(|timed| timed.observation);
    let mut news: Vec<_> = tapped.filter(|it| !it.is_whole_log()).chain(more).collect();
    if news.is_empty() {
        news.push(Observation::Tick);
    }
    let timed = |observation| Timed { at, observation };
    recorder.write(news.into_iter().map(timed))?;
    recorder.flush()
}

fn gist(report: &Report) -> String {
    let roots = report.roots(if report.has(Severity::Blocker) {
        Severity::Blocker
    } else {
        Severity::Warning
    });
    match words::some_of(roots.iter().map(|root| root.finding.object())) {
        causes if causes.is_empty() => report.verdict.to_string(),
        causes => format!("{}: {causes}", report.verdict),
    }
}
