//! `unwedge snapshot`, and what `record` shares with it.

use std::{collections::BTreeSet, io, path::Path, time::Duration};

use serde_json::json;

use super::{Exit, Failure, Invocation, args::Saved, input};
use crate::{
    diagnose::{Case, Depth, Report, capture, words},
    engine::Engine,
    model::{Connection, Gap, Inquiry, Object, Observation, Text, Timed, Want},
    output::{json::API_VERSION, markdown::escape},
    source::{
        Mode,
        recording::{self, Recorder},
    },
};

/// It reads more than a diagnosis does, and nobody's script has been promised 20 s.
const DEFAULT_LIMIT: Duration = Duration::from_secs(60);

pub async fn run(invocation: &Invocation, saved: &Saved) -> Result<Exit, Failure> {
    let path = &saved.file;
    if !recording::is_at(path) {
        keep_existing(invocation, path, "is no snapshot")?;
    }
    let mut recorder = Recorder::create(path).map_err(|error| cannot_write(path, &error))?;
    let mut engine = input::open(invocation, Mode::Once).await?;
    let limit = invocation.flags.timeout.unwrap_or(DEFAULT_LIMIT);
    let (report, gaps) = engine.settle(limit, |inquiry| analysis(invocation, inquiry, Depth::Deep)).await;
    if matches!(report.connection, Connection::Down { .. }) {
        keep_existing(
            invocation,
            path,
            "would be replaced by a snapshot of an API server that does not answer",
        )?;
    }
    let written = recorder.write(state(&engine, gaps, saved)).and_then(|()| recorder.finish());
    written.map_err(|error| cannot_write(path, &error))?;

    let objects = engine.snapshot().objects().map(Object::id).collect::<BTreeSet<_>>().len();
    let (verdict, name) = (report.verdict, Text::from(path.display().to_string()));
    let sentence =
        format!("Saved {} to {name}. The verdict in it is {verdict}.", words::count(objects, "object"));
    if path != "-" {
        invocation.show(
            |_| format!("{sentence}\n"),
            || json!({"apiVersion": API_VERSION, "file": name, "objects": objects, "verdict": verdict}),
            || escape(&sentence) + "\n",
        )?;
    }
    Ok(Exit::Done)
}

/// The report, and each want that met a gap.
pub fn analysis(invocation: &Invocation, inquiry: &Inquiry, depth: Depth) -> (Report, Vec<(Want, Gap)>) {
    inquiry.tracking(|| capture(&Case::open(inquiry, &invocation.handbook), depth))
}

/// All that the engine knows, at one instant. The gaps keep what timed out from reading as never asked for.
pub fn state(engine: &Engine, gaps: Vec<(Want, Gap)>, saved: &Saved) -> impl Iterator<Item = Timed> {
    let at = engine.now();
    let noted = |mut observation| {
        if let Observation::Origin(origin) = &mut observation {
            origin.remarks.extend(saved.note.iter().map(|note| note.as_str().into()));
        }
        observation
    };
    let known = engine.snapshot().observations().map(noted);
    known.chain(failures(gaps, Gap::TimedOut)).map(move |observation| Timed { at, observation })
}

/// An observation for each want that met this gap, which no source reports because it is only a lack of news.
pub fn failures(gaps: Vec<(Want, Gap)>, wanted: Gap) -> impl Iterator<Item = Observation> {
    let wants: BTreeSet<Want> =
        gaps.into_iter().filter(|(_, gap)| *gap == wanted).map(|(want, _)| want).collect();
    wants.into_iter().map(move |want| Observation::Failed { want, gap: wanted.clone() })
}

/// Refuses if there is a file with content at the path, unless the user has consented.
pub fn keep_existing(invocation: &Invocation, path: &Path, reason: &str) -> Result<(), Failure> {
    if invocation.flags.yes || !path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0) {
        return Ok(());
    }
    let message =
        format!("{} exists and {reason}. Choose another name, or add --yes to replace it.", path.display());
    Err(Failure::new(Exit::Refused, message))
}

pub fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::usage(format!("cannot write {}: {error}", path.display()))
}
