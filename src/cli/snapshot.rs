//! `unwedge snapshot`, and what `record` shares with it.

use crate::model::{Log, LogId};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::time::Duration;

use serde_json::json;

use super::args::SaveArgs;
use super::exit::{Exit, Failure};
use super::input;
use super::invocation::Invocation;
use crate::diagnose::vocabulary::words;
use crate::diagnose::{Case, Depth, Report, capture};
use crate::engine::Engine;
use crate::model::{Connection, Gap, Inquiry, Object, Observation, Text, Timed, Want};
use crate::output::json::API_VERSION;
use crate::output::markdown::escape;
use crate::source::recording::{Existing, Recorder};
use crate::source::{Mode, recording};

/// It reads more than a diagnosis does, and nobody's script has been promised 20 s.
const DEFAULT_LIMIT: Duration = Duration::from_secs(60);

pub async fn run(invocation: &Invocation, saved: &SaveArgs) -> Result<Exit, Failure> {
    let path = &saved.file;
    let mut recorder = recorder(invocation, saved)?;
    let mut engine = input::open(invocation, Mode::Once).await?;
    let limit = invocation.flags.timeout.unwrap_or(DEFAULT_LIMIT);
    let captured = engine
        .settle(limit, |inquiry| analysis(invocation, inquiry, Depth::Deep))
        .await;
    let report = &captured.report;
    let ids: BTreeSet<_> = engine.snapshot().objects().map(Object::id).collect();
    let objects = ids.len();
    let has_failed = objects == 0 || matches!(report.connection, Connection::Down { .. });
    if has_failed && recorder.replaces() && !invocation.flags.yes {
        let message = format!(
            "{} would be replaced by a snapshot of an API server that does not answer or shows nothing. \
             Choose another name, or add --yes to replace the file anyway.",
            path.display()
        );
        return Err(Failure::new(Exit::Refused, message));
    }
    let written = recorder
        .write(state(&engine, &captured, saved))
        .and_then(|()| recorder.finish());
    written.map_err(|error| cannot_write(path, &error))?;

    let (verdict, name) = (report.verdict, Text::from(path.display().to_string()));
    let sentence = format!(
        "Saved {} to {name}. The snapshot's verdict is {verdict}.",
        words::count(objects, "object")
    );
    if !recording::is_stdout(path) {
        invocation.show(
            |_| format!("{sentence}\n"),
            || json!({"apiVersion": API_VERSION, "file": name, "objects": objects, "verdict": verdict}),
            || escape(&sentence) + "\n",
        )?;
    }
    Ok(Exit::Done)
}

/// One pass that asks for all that a file should hold.
pub struct CapturePass {
    pub report: Report,
    pub gaps: Vec<(Want, Gap)>,
    /// With only the lines that a finding rests on.
    pub logs: BTreeMap<LogId, Log>,
}

pub fn analysis(invocation: &Invocation, inquiry: &Inquiry, depth: Depth) -> CapturePass {
    let (report, gaps) =
        inquiry.tracking(|| capture(&Case::open(inquiry, &invocation.knowledge), depth));
    CapturePass {
        report,
        gaps,
        logs: inquiry.kept_logs(),
    }
}

pub fn read((id, log): (&LogId, &Log)) -> Observation {
    Observation::Read {
        id: id.clone(),
        log: log.clone().into(),
    }
}

/// All that the engine knows, at one instant. The gaps keep what timed out from reading as never asked for.
pub fn state(engine: &Engine, pass: &CapturePass, saved: &SaveArgs) -> impl Iterator<Item = Timed> {
    let at = engine.now();
    let noted = |mut observation| {
        if let Observation::Origin(origin) = &mut observation {
            origin
                .remarks
                .extend(saved.note.iter().map(|note| note.as_str().into()));
        }
        observation
    };
    let known = engine.snapshot().observations().map(noted);
    known
        .filter(|observation| !observation.is_whole_log())
        .chain(pass.logs.iter().map(read))
        .chain(failures(pass.gaps.clone(), Gap::TimedOut))
        .map(move |observation| Timed { at, observation })
}

/// An observation for each want that met this gap, which no source reports because it is only a lack of news.
pub fn failures(gaps: Vec<(Want, Gap)>, wanted: Gap) -> impl Iterator<Item = Observation> {
    let wants: BTreeSet<Want> = gaps
        .into_iter()
        .filter(|(_, gap)| *gap == wanted)
        .map(|(want, _)| want)
        .collect();
    wants.into_iter().map(move |want| Observation::Failed {
        want,
        gap: wanted.clone(),
    })
}

/// Scripts that say `--yes` have consented to replacing the file too.
pub fn recorder(invocation: &Invocation, saved: &SaveArgs) -> Result<Recorder, Failure> {
    let existing = if saved.overwrite || invocation.flags.yes {
        Existing::Replace
    } else {
        Existing::Keep
    };
    Recorder::create(&saved.file, existing).map_err(|error| cannot_write(&saved.file, &error))
}

pub fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    let path = path.display();
    Failure::usage(match error.kind() {
        io::ErrorKind::AlreadyExists => {
            format!("{path} already exists. Choose another name, or add --overwrite to replace it.")
        }
        _ => format!("cannot write {path}: {error}"),
    })
}
