//! Opens what the flags name, as an engine: a cluster or a file, a journal beside either, or a journal alone.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::args::Flags;
use super::exit::Failure;
use super::invocation::Invocation;
use crate::diagnose::Baseline;
use crate::engine::{Engine, Player};
use crate::model::host::Layout;
use crate::model::{Observation, Timed};
use crate::source::journal::JournalSource;
use crate::source::{Capture, DumpLogs, Link, LoadProgress, Mode, Reach, open_file};

/// A load that ends sooner shows no progress.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(400);

pub struct Input {
    pub engine: Engine,
    /// For a recording.
    pub player: Option<Player>,
    /// Of a dump.
    pub logs: DumpLogs,
    pub reach: Option<Reach>,
}

enum InputSource {
    Running(Link, Option<Reach>),
    Captured(Capture),
}

/// A recording is taken at its end.
pub async fn open(invocation: &Invocation, mode: Mode) -> Result<Engine, Failure> {
    Ok(match source(invocation, mode).await? {
        InputSource::Running(link, _) => Engine::running(link),
        InputSource::Captured(capture) => {
            Engine::still(capture.observations).with_logs(for_rules(invocation, capture.logs))
        }
    })
}

impl Input {
    /// Unlike `open`, this has the rules go through a recording.
    pub async fn open(invocation: &Invocation, mode: Mode) -> Result<Self, Failure> {
        Ok(match source(invocation, mode).await? {
            InputSource::Running(link, reach) => Self {
                engine: Engine::running(link),
                player: None,
                logs: DumpLogs::default(),
                reach,
            },
            InputSource::Captured(capture) => Self::replaying(invocation, capture),
        })
    }

    pub fn replaying(invocation: &Invocation, Capture { observations, logs }: Capture) -> Self {
        let (engine, player) = Engine::replaying(observations, &invocation.knowledge);
        Self {
            engine: engine.with_logs(for_rules(invocation, logs.clone())),
            player,
            logs,
            reach: None,
        }
    }
}

fn for_rules(invocation: &Invocation, logs: DumpLogs) -> DumpLogs {
    if invocation.flags.no_logs {
        DumpLogs::default()
    } else {
        logs
    }
}

async fn source(invocation: &Invocation, mode: Mode) -> Result<InputSource, Failure> {
    let flags = &invocation.flags;
    let journal = match &flags.journal {
        Some(path) => Some(JournalSource::open(path).await?),
        None => None,
    };
    if let Some(path) = &flags.from {
        let mut capture = load(path, &invocation.layouts())?;
        if let Some((journal, first)) = journal.zip(capture.observations.first()) {
            let at = first.at;
            let backlog = journal
                .backlog()
                .into_iter()
                .map(|observation| Timed { at, observation });
            capture.observations.splice(..0, backlog);
        }
        for timed in &mut capture.observations {
            if let (Observation::Origin(origin), Some(namespace)) =
                (&mut timed.observation, &flags.namespace)
            {
                origin.namespace = namespace.as_str().into();
            }
        }
        return Ok(InputSource::Captured(capture));
    }
    let has_no_cluster = || {
        invocation
            .reach()
            .is_err_and(|it| invocation.may_go_without(&it))
    };
    let journal = match journal {
        Some(journal) if has_no_cluster() => return Ok(alone(journal, mode).await),
        beside => beside,
    };
    let reach = invocation.connect().await?;
    let link = reach.link(mode);
    if let Some(journal) = journal {
        journal.follow(link.port()).await;
    }
    Ok(InputSource::Running(link, Some(reach)))
}

async fn alone(journal: JournalSource, mode: Mode) -> InputSource {
    let origin = Observation::Origin(journal.origin());
    if mode == Mode::Follow && journal.is_followed() {
        let link = Link::new(Default::default());
        link.port().tell([origin]).await;
        journal.follow(link.port()).await;
        return InputSource::Running(link, None);
    }
    let at = journal.until();
    let all = [origin].into_iter().chain(journal.backlog());
    let observations = all.map(|observation| Timed { at, observation }).collect();
    InputSource::Captured(Capture {
        observations,
        logs: DumpLogs::default(),
    })
}

pub fn baseline(flags: &Flags) -> Result<Option<Baseline>, Failure> {
    let paths = [&flags.from, &flags.journal, &flags.baseline].into_iter();
    if paths.flatten().filter(|path| *path == "-").count() > 1 {
        return Err(Failure::usage(
            "only one of --from, --journal and --baseline can read standard input",
        ));
    }
    let Some(path) = &flags.baseline else {
        return Ok(None);
    };
    let engine = Engine::still(load(path, &[])?.observations);
    if engine.snapshot().objects().next().is_none() {
        let name = path.display();
        return Err(Failure::usage(format!(
            "the baseline {name} holds no objects. Give a snapshot from when all was well."
        )));
    }
    Ok(Some(Baseline {
        name: path.display().to_string().into(),
        at: engine.now(),
        snapshot: engine.snapshot().clone(),
    }))
}

/// Shows its progress if standard error is a terminal.
fn load(path: &Path, layouts: &[Layout]) -> Result<Capture, Failure> {
    let progress = &LoadProgress::default();
    let (loading, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            let bar = ProgressBar::no_length();
            while ended.recv_timeout(PROGRESS_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let total = progress.total.load(Relaxed);
                let template = if total > 0 {
                    "Reading [{bar:30}] {bytes} of {total_bytes}"
                } else {
                    "Reading {bytes}"
                };
                let style = ProgressStyle::with_template(template)
                    .unwrap_or_else(|_| ProgressStyle::default_bar());
                bar.set_style(style.progress_chars("=> "));
                bar.set_length(total);
                bar.set_position(progress.done.load(Relaxed));
            }
            bar.finish_and_clear();
        });
        let capture = open_file(path, progress, layouts);
        drop(loading);
        Ok(capture?)
    })
}
