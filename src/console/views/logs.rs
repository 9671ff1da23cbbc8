//! The log of a container, from a cluster or a dump. It opens at the line that a finding quotes, or else at the end
//! of the log that is most likely to say why.

use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use tokio::sync::watch;

use super::page::Content;
use super::view::{Selection, ViewEffect};
use crate::console::analysis::{Focus, FocusResult};
use crate::console::job::{Job, read_blocking};
use crate::console::keys::{Command, KeyHint};
use crate::console::scene::Scene;
use crate::console::session::SessionSource;
use crate::console::theme::ThemeRole;
use crate::console::widgets::document::Document;
use crate::console::widgets::reader::Reader;
use crate::console::widgets::signs;
use crate::diagnose::questions::inventory::Description;
use crate::diagnose::vocabulary::Quote;
use crate::model::objects::Pod;
use crate::model::{ContainerLog, ContainerRun, LogId, LogLine, ObjectId, Text, kind};

const LINES: usize = 20_000;
/// Fewer, because each new line lays them all out again.
const FOLLOWED_LINES: usize = 1000;
const BEFORE_NEXT_RUN: Duration = Duration::from_secs(2);

pub fn may_have_logs(selection: &Selection) -> bool {
    let kind = selection.object.kind;
    kind.is_workload() || matches!(kind, kind::POD | kind::COMPONENT) || selection.quote.is_some()
}

fn quoted_log(quote: &Option<Quote>) -> Option<&ContainerLog> {
    match &quote.as_ref()?.log {
        LogId::Container(log) => Some(log),
        _ => None,
    }
}

type Lines = Result<Vec<Text>, String>;

pub struct LogView {
    object: ObjectId,
    quote: Option<Quote>,
    /// Each container of each pod.
    choices: Vec<ContainerLog>,
    chosen: usize,
    fetch: Option<Job<Lines>>,
    fetched: Option<Timestamp>,
    followed: Option<watch::Receiver<Lines>>,
    is_live: bool,
}

impl LogView {
    pub fn new(Selection { object, quote, .. }: Selection, scene: &Scene) -> Self {
        Self {
            object: quoted_log(&quote).map_or(object, |log| log.pod.clone()),
            quote,
            choices: Vec::new(),
            chosen: 0,
            fetch: None,
            fetched: None,
            followed: None,
            is_live: scene.is_live(),
        }
    }

    fn fetch(&mut self, scene: &Scene) {
        let Some(log) = self.choices.get(self.chosen).cloned() else {
            return;
        };
        let source = scene.source.clone();
        (self.fetched, self.followed) = (None, None);
        self.fetch = Some(Job::start(&scene.wake, async move {
            match source {
                SessionSource::Live(reach) => reach
                    .cluster
                    .ok_or("no cluster is read")?
                    .log(&log, LINES)
                    .await
                    .map_err(|error| error.to_string()),
                SessionSource::File { logs, .. } => {
                    let tails = read_blocking(move || logs.read(&[log], LINES)).await?;
                    Ok(tails
                        .into_values()
                        .next()
                        .ok_or("this file does not hold it")?)
                }
            }
        }));
    }

    /// Through restarts of the container too.
    fn follow(&mut self, scene: &Scene) -> Option<()> {
        let cluster = scene.source.cluster()?.clone();
        let log = self.choices.get_mut(self.chosen)?;
        log.run = ContainerRun::Current;
        let (log, wake) = (log.clone(), scene.wake.clone());
        let (shown, followed) = watch::channel(Ok(Vec::new()));
        self.followed = Some(followed);
        self.fetch = Some(Job::start(&scene.wake, async move {
            loop {
                let mut lines = Vec::new();
                let add = |new| {
                    lines.extend(new);
                    lines.drain(..lines.len().saturating_sub(FOLLOWED_LINES));
                    drop(shown.send(Ok(lines.clone())));
                    wake.notify_one();
                };
                if let Err(error) = cluster.follow_log(&log, FOLLOWED_LINES, add).await {
                    drop(shown.send(Err(error.to_string())));
                    wake.notify_one();
                }
                tokio::time::sleep(BEFORE_NEXT_RUN).await;
            }
        }));
        Some(())
    }

    fn choices(&self, description: &Description, scene: &Scene) -> Vec<ContainerLog> {
        let mut choices = Vec::from_iter(quoted_log(&self.quote).cloned());
        choices.extend(description.pods.iter().flat_map(containers));
        if let SessionSource::File { logs, .. } = &scene.source {
            choices.retain(|log| logs.holds(log));
            let pods = description.pods.iter().map(|pod| pod.metadata.id());
            for pod in pods.chain([self.object.clone()]) {
                choices.extend(logs.of(&pod).cloned());
            }
        }
        choices
            .into_iter()
            .unique_by(|log| (log.pod.clone(), log.container.clone()))
            .collect()
    }

    fn show(&self, read: Lines, reader: &mut Reader) {
        let is_quoted = |line: &Text| {
            self.quote
                .as_ref()
                .is_some_and(|quote| LogLine::of_container(line).message == quote.line)
        };
        let mut quoted = None;
        reader.set(match read {
            Ok(lines) if lines.is_empty() => Document::placeholder("The log is empty."),
            Ok(lines) => {
                quoted = lines
                    .iter()
                    .rposition(is_quoted)
                    .filter(|_| self.followed.is_none());
                let mut document = Document::default();
                for (index, line) in lines.iter().enumerate() {
                    document.line(
                        if quoted == Some(index) {
                            ThemeRole::Found
                        } else {
                            ThemeRole::Text
                        },
                        line,
                    );
                }
                document
            }
            Err(error) => Document::saying(
                ThemeRole::Unknown,
                Text::from(format!("Could not read the log: {error}")),
            ),
        });
        match quoted {
            Some(index) => reader.reveal(index),
            None => reader.scroll(Command::Bottom),
        }
    }
}

/// Those in trouble first, and of one that has restarted and is not ready, the run that failed.
fn containers(pod: &Pod) -> Vec<ContainerLog> {
    let status = |name: &Text| pod.container_statuses().find(|status| status.name == *name);
    let all = pod.spec.containers.iter().chain(&pod.spec.init_containers);
    let mut names: Vec<&Text> = all.map(|container| &container.name).collect();
    names.sort_by_key(|name| {
        status(name).is_none_or(|status| status.ready || status.restart_count == 0)
    });
    let log = |name: &Text| {
        let has_crashed = status(name)
            .is_some_and(|it| it.state.waiting.is_some() && it.last_state.terminated.is_some());
        let run = if has_crashed {
            ContainerRun::Previous
        } else {
            ContainerRun::Current
        };
        ContainerLog {
            pod: pod.metadata.id(),
            container: name.clone(),
            run,
        }
    };
    names.into_iter().map(log).collect()
}

impl Content for LogView {
    fn title(&self) -> String {
        match self.choices.get(self.chosen) {
            Some(log) if log.run == ContainerRun::Previous => {
                format!("Previous log of {} {}", log.pod.name, log.container)
            }
            Some(log) => format!("Log of {} {}", log.pod.name, log.container),
            None => format!("Logs of {}", self.object),
        }
    }

    fn note(&self, _: &Scene) -> String {
        let read = match self.fetched {
            _ if self.followed.is_some() => Some("following".into()),
            Some(at) if self.is_live => Some(format!("read at {} UTC", at.strftime("%T"))),
            None if self.fetch.is_some() => Some("loading…".into()),
            _ => None,
        };
        let place = (self.choices.len() > 1)
            .then(|| format!("{} of {}", self.chosen + 1, self.choices.len()));
        place.into_iter().chain(read).join(" · ")
    }

    fn focus(&self) -> Focus {
        if self.choices.is_empty() {
            Focus::Object(self.object.clone())
        } else {
            Focus::Nothing
        }
    }

    fn refresh(&mut self, reader: &mut Reader, scene: &Scene) {
        if let Some(FocusResult::Object(description)) = scene.result_for(&self.focus()) {
            self.choices = self.choices(description, scene);
            self.fetch(scene);
            let (role, text) = match (&description.pods_gap, &scene.source) {
                _ if !self.choices.is_empty() => (ThemeRole::Muted, "Loading…".into()),
                (_, SessionSource::File { .. }) => (
                    ThemeRole::Muted,
                    "This file holds no whole log of it.".into(),
                ),
                (Some(gap), _) => (ThemeRole::Unknown, signs::gap(gap, "its pods").1),
                (None, _) => (
                    ThemeRole::Muted,
                    "This object has no pod, so there is no log. The events may say why.".into(),
                ),
            };
            reader.set(Document::saying(role, text));
        }
        let followed = self
            .followed
            .as_mut()
            .filter(|it| it.has_changed().unwrap_or_default());
        let news = followed.map(|followed| followed.borrow_and_update().clone());
        if let Some(read) = news.or_else(|| self.fetch.as_mut().and_then(Job::take)) {
            self.fetched = Some(scene.now);
            self.show(read, reader);
        }
    }

    fn hints(&self) -> Vec<KeyHint> {
        let Some(log) = self.choices.get(self.chosen) else {
            return Vec::new();
        };
        let other_run = if log.run == ContainerRun::Previous {
            "this run"
        } else {
            "previous run"
        };
        let follow = if self.followed.is_some() {
            "stop following"
        } else {
            "follow"
        };
        let mut hints = Vec::from_iter(self.is_live.then(|| Command::Follow.hinted(follow)));
        hints.push(Command::PreviousLogs.hinted(other_run));
        hints.extend(
            (self.choices.len() > 1).then(|| Command::NextContainer.hinted("other container")),
        );
        hints.push(Command::Reload.hinted("reload"));
        hints
    }

    fn handle(&mut self, command: Command, scene: &Scene) -> Option<ViewEffect> {
        match command {
            Command::Follow if self.followed.is_some() => {
                (self.fetch, self.followed) = (None, None)
            }
            Command::Follow => self.follow(scene)?,
            Command::NextContainer => self.chosen = (self.chosen + 1) % self.choices.len(),
            Command::PreviousLogs => {
                let run = &mut self.choices.get_mut(self.chosen)?.run;
                *run = if *run == ContainerRun::Current {
                    ContainerRun::Previous
                } else {
                    ContainerRun::Current
                };
            }
            _ => {}
        }
        if command != Command::Follow {
            self.fetch(scene);
        }
        None
    }
}
