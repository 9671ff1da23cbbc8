//! What a sos report or a support bundle's host collectors hold, as replies. What they lack is unknown, never missing.

use std::collections::BTreeMap;

use futures::FutureExt;
use itertools::Itertools;
use jiff::Timestamp;
use serde_json::Value;
use wildmatch::WildMatch;

use super::ask::{Ask, Informant, Reply};
use super::shell::Lost;
use super::survey;
use crate::model::host::Layout;
use crate::model::{Observation, Text};

const BUNDLE: &str = "host-collectors/";
const BUNDLE_FOLDERS: [&str; 3] = ["system/", "journald/", "run-host/"];
const SOS_FILES: [&str; 23] = [
    "etc/containerd/*",
    "etc/crio/*",
    "etc/default/kubelet",
    "etc/fstab",
    "etc/kubernetes/*",
    "etc/machine-id",
    "etc/microshift/*",
    "etc/node-sizing.env",
    "etc/resolv.conf",
    "etc/sysconfig/kubelet",
    "*/systemd/system/kubelet.service*",
    "proc/swaps",
    "proc/sys/net/ipv4/ip_forward",
    "var/lib/kubelet/config.yaml",
    "var/lib/kubelet/kubeadm-flags.env",
    "var/log/pods/*_kube-*.log",
    "var/log/pods/*_etcd-*.log",
    "sos_commands/*/journalctl_--no-pager_--unit_*",
    "sos_commands/host/hostname",
    "sos_commands/filesys/df_*",
    "sos_commands/networking/ip_*",
    "sos_commands/process/ps_aux*",
    "sos_commands/systemd/systemctl_show_service_--all",
];

/// The files of each host in a dump, by their path below its folder.
#[derive(Default)]
pub struct HostReports(BTreeMap<String, BTreeMap<String, String>>);

struct Report<'a> {
    files: &'a BTreeMap<String, String>,
    at: Timestamp,
}

impl HostReports {
    /// The host's folder and the path within it, if this is a file to keep.
    pub fn place(path: &str) -> Option<(&str, &str)> {
        if let Some(start) = path.find(BUNDLE) {
            let within = BUNDLE_FOLDERS
                .iter()
                .filter_map(|folder| path[start..].find(&format!("/{folder}")))
                .min()?;
            return Some((&path[..start + within], &path[start + within + 1..]));
        }
        let start = path.rfind("sosreport")?;
        let (folder, within) = path.split_at(start + path[start..].find('/')?);
        let within = &within[1..];
        SOS_FILES
            .iter()
            .any(|pattern| WildMatch::new(pattern).matches(within))
            .then_some((folder, within))
    }

    pub fn add(&mut self, (folder, path): (&str, &str), lines: &[Text]) {
        self.0
            .entry(folder.into())
            .or_default()
            .insert(path.into(), lines.iter().join("\n"));
    }

    fn reports(&self, at: Timestamp) -> impl Iterator<Item = (Text, Report<'_>)> {
        self.0.values().filter_map(move |files| {
            let report = Report { files, at };
            // It ends up in the ssh lines that are printed.
            let name = report
                .answer(&Ask::Name)
                .filter(|name| name.starts_with(char::is_alphanumeric))?;
            Some((name.trim().into(), report))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.reports(Timestamp::UNIX_EPOCH).next().is_none()
    }

    /// `at` is when the dump was made.
    pub fn observations(&self, layouts: &[Layout], at: Timestamp) -> Vec<Observation> {
        let read = |(name, mut report): (Text, Report)| {
            survey::read(&mut report, &name, layouts)
                .now_or_never()?
                .ok()
        };
        self.reports(at).filter_map(read).flatten().collect()
    }
}

impl Informant for Report<'_> {
    async fn reply(&mut self, asks: &[Ask]) -> Result<Vec<Reply>, Lost> {
        Ok(asks
            .iter()
            .map(|ask| self.answer(ask).map_or(Reply::Unknown, Reply::Said))
            .collect())
    }
}

impl Report<'_> {
    fn file(&self, pattern: &str) -> Option<String> {
        let pattern = WildMatch::new(pattern);
        self.files
            .iter()
            .find(|(path, _)| pattern.matches(path))
            .map(|(_, text)| text.clone())
    }

    fn json(&self, path: &str) -> Option<Value> {
        serde_json::from_str(self.files.get(path)?).ok()
    }

    /// A bundle's author names each output freely, so it is known by the command that is recorded beside it.
    fn output_of(&self, is_it: impl Fn(&[&str]) -> bool) -> Option<String> {
        self.files.keys().find_map(|path| {
            let stem = path.strip_suffix("-info.json")?;
            let info = self.json(path)?;
            let mut words: Vec<&str> = info["command"].as_str()?.split_whitespace().collect();
            *words.first_mut()? = words.first()?.rsplit('/').next()?;
            is_it(&words).then(|| self.files.get(&format!("{stem}.txt")).cloned())?
        })
    }

    fn answer(&self, ask: &Ask) -> Option<String> {
        let copied = |path: &str| self.files.get(path.trim_start_matches('/')).cloned();
        let run = |line: &str| self.output_of(|words| words.join(" ") == line);
        match ask {
            Ask::Name => self.file("sos_commands/host/hostname").or_else(|| {
                Some(
                    self.json("system/hostos_info.json")?["name"]
                        .as_str()?
                        .into(),
                )
            }),
            Ask::MachineId => copied("/etc/machine-id"),
            // Both tools run as root.
            Ask::User => Some("0".into()),
            Ask::Time => Some(self.at.as_second().to_string()),
            Ask::Addresses => self
                .file("sos_commands/networking/ip_-o_addr")
                .or_else(|| run("ip -o addr")),
            Ask::Routes => self
                .file("sos_commands/networking/ip_route_show_table_all")
                .or_else(|| run("ip route")),
            Ask::Swap => copied("/proc/swaps").or_else(|| run("cat /proc/swaps")),
            Ask::Fstab => copied("/etc/fstab"),
            Ask::NameServers => copied("/etc/resolv.conf"),
            Ask::ProcessList => self
                .file("sos_commands/process/ps_aux*")
                .or_else(|| run("ps aux")),
            Ask::Sysctl(name) => {
                copied(&format!("proc/sys/{}", name.replace('.', "/"))).or_else(|| {
                    Some(
                        self.json("system/sysctl.json")?[name.as_str()]
                            .as_str()?
                            .into(),
                    )
                })
            }
            Ask::Units(_) => self
                .file("sos_commands/systemd/systemctl_show_service_--all")
                .or_else(|| self.bundled_units()),
            Ask::Journal { unit, .. } => self
                .file(&format!(
                    "sos_commands/*/journalctl_--no-pager_--unit_{unit}*"
                ))
                .or_else(|| {
                    self.output_of(|words| {
                        words[0] == "journalctl"
                            && words.iter().any(|word| word.contains(unit.as_str()))
                    })
                }),
            Ask::Space(folder) => disk_of(
                &self
                    .file("sos_commands/filesys/df_-al_*")
                    .or_else(|| run("df"))?,
                folder,
            ),
            Ask::Inodes(folder) => disk_of(
                &self
                    .file("sos_commands/filesys/df_-ali*")
                    .or_else(|| run("df -i"))?,
                folder,
            ),
            Ask::Matches(pattern) => {
                let pattern = WildMatch::new(pattern.trim_start_matches('/'));
                let found = self.files.keys().filter(|path| pattern.matches(path));
                // A log's number counts its container's runs.
                Some(
                    found
                        .sorted_by_key(|path| std::cmp::Reverse((path.len(), *path)))
                        .map(|path| format!("/{path}"))
                        .join("\n"),
                )
            }
            Ask::Exists(path) => {
                let path = path.trim_start_matches('/');
                self.files
                    .keys()
                    .any(|it| std::path::Path::new(it).starts_with(path))
                    .then(String::new)
            }
            Ask::Settings(path)
            | Ask::Certificates(path)
            | Ask::Kubeconfig(path)
            | Ask::Tail(path) => copied(path),
            Ask::Uptime
            | Ask::InitStart
            | Ask::Listeners
            | Ask::Processes
            | Ask::MountOptions(_) => None,
        }
    }

    /// In the form of `systemctl show`.
    fn bundled_units(&self) -> Option<String> {
        let shown = |unit: &Value| {
            let keys = [
                ("Id", "Unit"),
                ("LoadState", "Load"),
                ("ActiveState", "Active"),
                ("SubState", "Sub"),
            ];
            keys.map(|(key, field)| format!("{key}={}", unit[field].as_str().unwrap_or_default()))
                .join("\n")
        };
        Some(
            self.json("system/systemctl_services.json")?
                .as_array()?
                .iter()
                .map(shown)
                .join("\n\n"),
        )
    }
}

/// The heading of `df`, and the line of the deepest mount that holds this folder.
fn disk_of(table: &str, folder: &str) -> Option<String> {
    let mount = |line: &&str| {
        line.split_whitespace()
            .nth(5)
            .filter(|mount| std::path::Path::new(folder).starts_with(mount))
            .map(str::len)
    };
    let line = table
        .lines()
        .skip(1)
        .filter(|line| mount(line).is_some())
        .max_by_key(mount)?;
    Some(format!("\n{line}"))
}
