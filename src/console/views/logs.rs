//! The log of a container, from a cluster or a dump. It opens on the one that is most likely to say why.

use itertools::Itertools;
use jiff::Timestamp;

use super::page::Content;
use super::view::ViewEffect;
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
use crate::model::objects::Pod;
use crate::model::{ObjectId, Text, kind};
use crate::source::LogRequest;

const TAIL_LINES: u32 = 2000;

pub fn may_have_logs(object: &ObjectId) -> bool {
    object.kind.is_workload() || matches!(object.kind, kind::POD | kind::COMPONENT)
}

pub struct LogView {
    object: ObjectId,
    /// Each container of each pod.
    choices: Vec<LogRequest>,
    chosen: usize,
    fetch: Option<Job<Result<Vec<Text>, String>>>,
    fetched: Option<Timestamp>,
}

impl LogView {
    pub fn new(object: ObjectId) -> Self {
        Self {
            object,
            choices: Vec::new(),
            chosen: 0,
            fetch: None,
            fetched: None,
        }
    }

    fn fetch(&mut self, scene: &Scene) {
        let Some(request) = self.choices.get(self.chosen).cloned() else {
            return;
        };
        let source = scene.source.clone();
        self.fetched = None;
        self.fetch = Some(Job::start(&scene.wake, async move {
            match source {
                SessionSource::Live(cluster) => cluster
                    .logs(&request)
                    .await
                    .map_err(|error| error.to_string()),
                SessionSource::File { logs, .. } => {
                    let mut files = logs.of(&request.pod).into_iter();
                    let file = files.find(|file| {
                        file.container == request.container && file.previous == request.previous
                    });
                    let file = file.ok_or("this file does not hold it")?;
                    read_blocking(move || logs.read(&file)).await
                }
            }
        }));
    }

    fn choices(&self, description: &Description, scene: &Scene) -> Vec<LogRequest> {
        let request = |pod: &ObjectId, container: &Text, previous| LogRequest {
            pod: pod.clone(),
            container: container.clone(),
            previous,
            tail_lines: TAIL_LINES,
        };
        match &scene.source {
            SessionSource::Live(_) => {
                let mut choices = Vec::new();
                for pod in &description.pods {
                    for (name, has_crashed) in containers(pod) {
                        choices.push(request(&pod.metadata.id(), name, has_crashed));
                    }
                }
                choices
            }
            SessionSource::File { logs, .. } => {
                let pods = description.pods.iter().map(|pod| pod.metadata.id());
                let itself = description.pods.is_empty().then(|| self.object.clone());
                let mut choices: Vec<LogRequest> = Vec::new();
                for pod in pods.chain(itself) {
                    for file in logs.of(&pod) {
                        let is_same =
                            |it: &LogRequest| it.pod == pod && it.container == file.container;
                        if !choices.iter().any(is_same) {
                            choices.push(request(&pod, &file.container, file.previous));
                        }
                    }
                }
                choices
            }
        }
    }
}

/// Those in trouble first, each with whether it is between two runs, when only the previous one has a log.
fn containers(pod: &Pod) -> Vec<(&Text, bool)> {
    let status = |name: &Text| pod.container_statuses().find(|status| status.name == *name);
    let all = pod.spec.containers.iter().chain(&pod.spec.init_containers);
    let mut names: Vec<&Text> = all.map(|container| &container.name).collect();
    names.sort_by_key(|name| {
        status(name).is_none_or(|status| status.ready || status.restart_count == 0)
    });
    let has_crashed = |name| {
        status(name).is_some_and(|status| {
            status.state.waiting.is_some() && status.last_state.terminated.is_some()
        })
    };
    names
        .into_iter()
        .map(|name| (name, has_crashed(name)))
        .collect()
}

impl Content for LogView {
    fn title(&self) -> String {
        match self.choices.get(self.chosen) {
            Some(log) => format!(
                "{} of {} {}",
                if log.previous { "Previous log" } else { "Log" },
                log.pod.name,
                log.container
            ),
            None => format!("Logs of {}", self.object),
        }
    }

    fn note(&self, scene: &Scene) -> String {
        let read = match self.fetched {
            Some(at) if scene.is_live() => Some(format!("read at {} UTC", at.strftime("%T"))),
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
                (_, SessionSource::File { .. }) => {
                    (ThemeRole::Muted, "This file holds no log of it.".into())
                }
                (Some(gap), _) => (ThemeRole::Unknown, signs::gap(gap, "its pods").1),
                (None, _) => (
                    ThemeRole::Muted,
                    "It has no pod, so there is no log. Its events may say why.".into(),
                ),
            };
            reader.set(Document::saying(role, text));
        }
        let Some(read) = self.fetch.as_mut().and_then(Job::take) else {
            return;
        };
        self.fetched = Some(scene.now);
        reader.set(match read {
            Ok(lines) if lines.is_empty() => Document::placeholder("The log is empty."),
            Ok(lines) => {
                let mut document = Document::default();
                lines.iter().for_each(|line| document.text(line));
                document
            }
            Err(error) => Document::saying(
                ThemeRole::Unknown,
                Text::from(format!("Could not read the log: {error}")),
            ),
        });
        reader.scroll(Command::Bottom);
    }

    fn hints(&self) -> Vec<KeyHint> {
        let Some(log) = self.choices.get(self.chosen) else {
            return Vec::new();
        };
        let mut hints = vec![Command::PreviousLogs.hinted(if log.previous {
            "this run"
        } else {
            "previous run"
        })];
        hints.extend(
            (self.choices.len() > 1).then(|| Command::NextContainer.hinted("other container")),
        );
        hints.push(Command::Reload.hinted("reload"));
        hints
    }

    fn handle(&mut self, command: Command, scene: &Scene) -> Option<ViewEffect> {
        match command {
            Command::NextContainer => self.chosen = (self.chosen + 1) % self.choices.len(),
            Command::PreviousLogs => self.choices.get_mut(self.chosen)?.previous ^= true,
            _ => {}
        }
        self.fetch(scene);
        None
    }
}
