//! Reads a host in four round trips: what it is, what its layout has, those files, and what they name.

mod machine;
mod paths;

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::ask::{Ask, Informant, Replies};
use super::files;
use super::shell::Lost;
use super::system::Shown;
use crate::model::host::{Host, Layout, Presence, SystemdUnit};
use crate::model::{
    Answer, Connection, ContainerLog, ContainerRun, Gap, Log, LogId, Observation, Question,
    SourceId, Text, Want,
};
use crate::source::journal::JournalReader;

/// MicroShift's start is told from its first line on.
const LINES_OF_A_START: usize = 6000;

struct Survey<'a> {
    replies: Replies,
    host: Host,
    layout: &'a Layout,
    units: Ask,
}

/// The logs come before the host's own answer, so that nothing is judged without them.
pub async fn read(
    informant: &mut impl Informant,
    target: &Text,
    layouts: &[Layout],
) -> Result<Vec<Observation>, Lost> {
    let unknown = Layout::default();
    let units = Ask::Units(
        layouts
            .iter()
            .flat_map(|it| it.units.values().flatten())
            .unique()
            .cloned()
            .collect(),
    );
    let host = Host {
        target: target.clone(),
        ..Host::default()
    };
    let mut survey = Survey {
        replies: Replies::default(),
        host,
        layout: &unknown,
        units,
    };

    let asks = survey.about_the_machine(layouts);
    survey.replies.gather(informant, asks).await?;
    let marked = layouts
        .iter()
        .find(|it| survey.has_layout(it, Some(Presence::Present)));
    // The markers may be unseen, in a report or without root. Then the most general layout with such a unit is taken.
    survey.layout = marked
        .or_else(|| {
            layouts.iter().rfind(|it| {
                [None, Some(Presence::Denied)]
                    .into_iter()
                    .any(|marker| survey.has_layout(it, marker))
            })
        })
        .unwrap_or(&unknown);
    survey.note_machine();

    let asks = survey.about_the_layout();
    survey.replies.gather(informant, asks).await?;
    survey.note_disks();

    let wanted = survey.files();
    let logs = survey.pod_logs();
    let tails = logs
        .iter()
        .flat_map(|(_, path)| path.clone().map(Ask::Tail));
    let asks = wanted
        .iter()
        .map(|(ask, ..)| ask.clone())
        .chain(tails)
        .collect_vec();
    survey.replies.gather(informant, asks).await?;
    survey.note_files(wanted);

    let asks = survey.named_paths();
    survey.replies.gather(informant, asks).await?;
    survey.note_paths();
    Ok(survey.observations(logs))
}

fn journal_of(unit: &SystemdUnit) -> Ask {
    let lines = if unit.name == "microshift" {
        LINES_OF_A_START
    } else {
        ContainerLog::TAIL
    };
    Ask::Journal {
        unit: unit.name.clone(),
        lines,
    }
}

impl Survey<'_> {
    fn text(&self, ask: Ask) -> Option<&str> {
        self.replies.text(&ask)
    }

    fn matches(&self, pattern: &Text) -> Vec<Text> {
        match pattern.contains('*') {
            true => self
                .text(Ask::Matches(pattern.clone()))
                .unwrap_or_default()
                .lines()
                .map(Text::from)
                .collect(),
            false => vec![pattern.clone()],
        }
    }

    fn shown(&self, unit: &str) -> Option<Shown<'_>> {
        Shown::find(self.replies.text(&self.units)?, unit)
    }

    fn manifests(&self) -> Option<Text> {
        self.layout
            .manifests
            .as_ref()
            .map(|folder| format!("{folder}/*").into())
    }

    fn logs_of(pod: &str) -> Text {
        format!("/var/log/pods/*_{pod}-*/{pod}/*.log").into()
    }

    fn about_the_layout(&self) -> Vec<Ask> {
        let layout = self.layout;
        let listed = [&layout.certificates, &layout.kubeconfigs, &layout.backups]
            .into_iter()
            .chain(layout.configuration.values())
            .flatten();
        let patterns = listed
            .cloned()
            .chain(self.manifests())
            .chain(layout.static_pods.keys().map(|pod| Self::logs_of(pod)));
        let disks = layout.data.iter().flat_map(|folder| {
            [Ask::Space, Ask::Inodes, Ask::MountOptions].map(|ask| ask(folder.clone()))
        });
        let needed = layout
            .renewal
            .iter()
            .flat_map(|it| &it.needs)
            .chain(layout.static_pods.values())
            .chain(&layout.manifests);
        let journals = self.host.units.iter().map(journal_of);
        patterns
            .filter(|it| it.contains('*'))
            .map(Ask::Matches)
            .chain(disks)
            .chain(needed.cloned().map(Ask::Exists))
            .chain(journals)
            .collect()
    }

    /// The two newest files of each pod of the control plane.
    fn pod_logs(&self) -> Vec<(LogId, Option<Text>)> {
        let of_pod = |pod: &Text| {
            let mut paths = self.matches(&Self::logs_of(pod)).into_iter();
            [ContainerRun::Current, ContainerRun::Previous].map(|run| {
                (
                    LogId::StaticPod {
                        target: self.host.target.clone(),
                        pod: pod.clone(),
                        run,
                    },
                    paths.next(),
                )
            })
        };
        self.layout.static_pods.keys().flat_map(of_pod).collect()
    }

    fn observations(self, pod_logs: Vec<(LogId, Option<Text>)>) -> Vec<Observation> {
        let source = SourceId::Host(self.host.target.clone());
        let told = |id, log: Option<Log>| match log {
            Some(log) => Observation::Read {
                id,
                log: Arc::new(log),
            },
            None => Observation::failed(Want::Lines(id), Gap::NotCaptured),
        };
        let mut all = Vec::new();
        for (id, path) in pod_logs {
            let text = path.and_then(|path| self.text(Ask::Tail(path)));
            all.push(told(
                id,
                text.map(|text| files::container_log(text, self.host.booted)),
            ));
        }
        for unit in &self.host.units {
            let (mut reader, now) = (
                JournalReader::default(),
                self.host
                    .now
                    .unwrap_or_else(Timestamp::now)
                    .to_zoned(TimeZone::UTC),
            );
            self.text(journal_of(unit))
                .unwrap_or_default()
                .lines()
                .for_each(|line| reader.push(line, &now));
            let id = LogId::Program {
                source: source.clone(),
                program: unit.program().into(),
            };
            all.push(told(id, reader.programs.remove(unit.program())));
            if !reader.microshift.runs.journal.runs.is_empty() {
                all.extend([
                    Observation::Connection(SourceId::Journal, Connection::Up),
                    told(LogId::microshift(), Some(reader.microshift)),
                ]);
            }
        }
        let question = Question::Host(self.host.target.clone());
        all.extend([
            Observation::outcome(question, Ok(Answer::Host(Arc::new(self.host)))),
            Observation::Connection(source, Connection::Up),
        ]);
        all
    }
}
