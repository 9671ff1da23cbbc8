//! Reads a host in four round trips: what it is, what its layout has, those files, and what they name.

use std::sync::Arc;

use itertools::Itertools;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::ask::{Ask, Informant, Replies};
use super::files;
use super::shell::Lost;
use super::system::{self, Shown};
use crate::model::host::{Disk, FileRole, Host, Layout, Presence, SystemdUnit, UnitRole};
use crate::model::{
    Answer, Connection, ContainerLog, ContainerRun, Gap, Log, LogId, Observation, Question,
    SourceId, Text, Want,
};
use crate::source::journal::JournalReader;

pub const SYSCTLS: [&str; 2] = ["net.ipv4.ip_forward", "net.bridge.bridge-nf-call-iptables"];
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

    fn about_the_machine(&self, layouts: &[Layout]) -> Vec<Ask> {
        use Ask::*;
        let markers = layouts
            .iter()
            .flat_map(|it| &it.markers)
            .cloned()
            .map(Exists);
        let basics = [
            Name,
            MachineId,
            User,
            Time,
            Uptime,
            InitStart,
            Addresses,
            Routes,
            Listeners,
            Swap,
            Processes,
            ProcessList,
            self.units.clone(),
        ];
        basics
            .into_iter()
            .chain(markers)
            .chain(SYSCTLS.map(|name| Sysctl(name.into())))
            .collect()
    }

    /// An uninstall leaves folders behind, so the unit must be there too.
    fn has_layout(&self, layout: &Layout, marker: Option<Presence>) -> bool {
        let is_marked = layout
            .markers
            .iter()
            .any(|path| self.replies.presence(&Ask::Exists(path.clone())) == marker);
        is_marked
            && layout
                .units
                .get(&UnitRole::Node)
                .into_iter()
                .flatten()
                .any(|unit| self.shown(unit).is_some())
    }

    fn note_machine(&mut self) {
        let word = |ask| {
            self.text(ask)
                .and_then(|text| text.split_whitespace().next())
        };
        let now =
            word(Ask::Time).and_then(|seconds| Timestamp::from_second(seconds.parse().ok()?).ok());
        let uptime = word(Ask::Uptime)
            .and_then(|seconds| SignedDuration::try_from_secs_f64(seconds.parse().ok()?).ok());
        let kernel_start = now
            .zip(uptime)
            .and_then(|(now, uptime)| now.checked_sub(uptime).ok());
        let init = word(Ask::InitStart)
            .and_then(|line| system::after(kernel_start, line.rsplit('=').next()?));
        let of_role = |(&role, names): (&UnitRole, &Vec<Text>)| {
            let installed = names
                .iter()
                .rev()
                .filter_map(|name| Some(self.shown(name)?.unit(name, role, kernel_start)));
            installed.max_by_key(|unit| (unit.activity, unit.enablement))
        };
        let sysctl = |name: &str| {
            let ask = Ask::Sysctl(name.into());
            self.replies
                .presence(&ask)
                .filter(|it| *it != Presence::Denied)?;
            Some((name.into(), word(ask).map(Text::from)))
        };
        let programs = self.layout.static_pods.keys();
        self.host = Host {
            target: self.host.target.clone(),
            name: word(Ask::Name).map_or_else(|| self.host.target.clone(), Text::from),
            machine_id: word(Ask::MachineId).unwrap_or_default().into(),
            layout: self.layout.name.clone(),
            is_root: word(Ask::User) == Some("0"),
            now,
            booted: init.or(kernel_start),
            skew: now
                .filter(|_| kernel_start.is_some())
                .map_or(0, |now| now.duration_since(Timestamp::now()).as_secs()),
            addresses: self.text(Ask::Addresses).map(system::addresses),
            main_address: self
                .text(Ask::Addresses)
                .zip(self.text(Ask::Routes))
                .and_then(|(all, routes)| system::main_address(all, routes)),
            has_default_route: self
                .text(Ask::Routes)
                .map(|routes| routes.contains("default")),
            listeners: self
                .text(Ask::Listeners)
                .map(system::listeners)
                .unwrap_or_default(),
            swap: self.text(Ask::Swap).map(system::swap),
            sysctls: SYSCTLS.into_iter().filter_map(sysctl).collect(),
            units: self.layout.units.iter().filter_map(of_role).collect(),
            // Without root, other users' processes may be hidden.
            processes: (self
                .text(Ask::Processes)
                .zip(kernel_start)
                .filter(|_| word(Ask::User) == Some("0")))
            .map(|(text, start)| system::processes(text, programs.clone(), start))
            .or_else(|| Some(system::listed(self.text(Ask::ProcessList)?, programs))),
            ..Host::default()
        };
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

    fn note_disks(&mut self) {
        let mut disks: Vec<Disk> = Vec::new();
        for folder in &self.layout.data {
            let measured = |ask: fn(Text) -> Ask, unit| {
                system::capacity(self.text(ask(folder.clone()))?, unit)
            };
            let Some((mount, bytes)) = measured(Ask::Space, 1024) else {
                continue;
            };
            if let Some(disk) = disks.iter_mut().find(|disk| disk.mount == mount) {
                disk.folders.push(folder.clone());
                continue;
            }
            let options = self
                .text(Ask::MountOptions(folder.clone()))
                .and_then(|text| text.lines().next_back());
            disks.push(Disk {
                mount,
                folders: vec![folder.clone()],
                bytes,
                inodes: measured(Ask::Inodes, 1)
                    .map(|(_, inodes)| inodes)
                    .unwrap_or_default(),
                is_read_only: options
                    .is_some_and(|options| options.split(',').any(|it| it == "ro")),
            });
        }
        self.host.disks = disks;
        self.host.backups = self
            .layout
            .backups
            .iter()
            .flat_map(|it| self.matches(it))
            .collect();
    }

    /// Each with its role, or none for a certificate, and the program that reads it.
    fn files(&self) -> Vec<(Ask, Option<FileRole>, Text)> {
        let mut files = Vec::new();
        let mut add = |ask: fn(Text) -> Ask, role, program: &str, paths: Vec<Text>| {
            files.extend(
                paths
                    .into_iter()
                    .map(|path| (ask(path), role, Text::from(program))),
            );
        };
        let all = |patterns: &[Text]| {
            patterns
                .iter()
                .flat_map(|it| self.matches(it).into_iter().sorted())
                .collect()
        };
        for unit in &self.host.units {
            let own = self
                .layout
                .configuration
                .get(unit.program())
                .map(|it| all(it))
                .unwrap_or_default();
            add(
                Ask::Settings,
                Some(FileRole::Configuration),
                unit.program(),
                own,
            );
            add(
                Ask::Settings,
                Some(FileRole::Flags),
                unit.program(),
                self.shown(&unit.name)
                    .map(|it| it.files())
                    .unwrap_or_default(),
            );
        }
        add(
            Ask::Settings,
            Some(FileRole::Manifest),
            "",
            all(self.manifests().as_slice()),
        );
        add(
            Ask::Kubeconfig,
            Some(FileRole::Kubeconfig),
            "",
            all(&self.layout.kubeconfigs),
        );
        add(Ask::Certificates, None, "", all(&self.layout.certificates));
        files
    }

    fn note_files(&mut self, wanted: Vec<(Ask, Option<FileRole>, Text)>) {
        for (ask, role, program) in wanted {
            let (Ask::Settings(path) | Ask::Kubeconfig(path) | Ask::Certificates(path)) = &ask
            else {
                continue;
            };
            self.host
                .paths
                .extend(self.replies.presence(&ask).map(|it| (path.clone(), it)));
            let Some(text) = self.replies.text(&ask) else {
                continue;
            };
            self.host
                .files
                .extend(role.map(|role| files::read(path, role, &program, text)));
            self.host.certificates.extend(match role {
                None => files::certificate(path, text),
                Some(FileRole::Kubeconfig) => files::embedded_certificate(path, text),
                Some(_) => None,
            });
        }
    }

    fn named_paths(&self) -> Vec<Ask> {
        let values = self
            .host
            .files
            .iter()
            .flat_map(|file| &file.settings)
            .map(|it| &it.value);
        let named = values.chain(self.host.units.iter().map(|unit| &unit.executable));
        named
            .filter(|it| it.starts_with('/') && !it.contains([',', ' ', '$']))
            .cloned()
            .map(Ask::Exists)
            .collect()
    }

    fn note_paths(&mut self) {
        for ask in self.replies.0.keys() {
            if let (Ask::Exists(path), Some(presence)) = (ask, self.replies.presence(ask)) {
                self.host.paths.entry(path.clone()).or_insert(presence);
            }
        }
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
