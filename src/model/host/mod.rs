//! One reading of a node's host. It holds no key and no token, and what could not be read is `None`.

mod file;
mod layout;

use std::collections::BTreeMap;
use std::net::IpAddr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::file::{Certificate, FileRole, HostFile, Presence, Setting, SyntaxError};
pub use self::layout::{Layout, ManualStep, Procedure, UnitRole};
use super::id::ObjectId;
use super::kind;
use super::text::Text;

/// The name of the source for this machine, where `--ssh` gives those of the others.
pub const THIS_MACHINE: &str = "";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Host {
    /// As it was given to `--ssh`.
    pub target: Text,
    pub name: Text,
    pub machine_id: Text,
    /// The profile whose layout it has. Empty if it has none that is known.
    pub layout: Text,
    pub is_root: bool,
    /// Every time in a reading is by the host's own clock.
    pub now: Option<Timestamp>,
    pub booted: Option<Timestamp>,
    /// How many seconds its clock is ahead of the reader's.
    pub skew: i64,
    pub addresses: Option<Vec<IpAddr>>,
    /// That of the interface which has the default route.
    pub main_address: Option<IpAddr>,
    pub has_default_route: Option<bool>,
    /// The program that listens on each TCP port, where that is known.
    pub listeners: BTreeMap<u16, Text>,
    pub swap: Option<Vec<Text>>,
    /// What `/etc/fstab` turns on at boot.
    pub swap_at_boot: Vec<Text>,
    /// The addresses that are held on a lease, as DHCP gives them.
    pub leased_addresses: Vec<IpAddr>,
    pub name_servers: Vec<IpAddr>,
    /// `None` for one that the kernel does not have.
    pub sysctls: BTreeMap<Text, Option<Text>>,
    pub disks: Vec<Disk>,
    /// One for each role, in the order of their start.
    pub units: Vec<SystemdUnit>,
    /// When each of the layout's programs that runs was started.
    pub processes: Option<BTreeMap<Text, Timestamp>>,
    pub files: Vec<HostFile>,
    /// Whether each path that the layout or a setting names is there.
    pub paths: BTreeMap<Text, Presence>,
    pub certificates: Vec<Certificate>,
    /// Of the datastore, newest first.
    pub backups: Vec<Text>,
}

/// A file system that holds one of the layout's folders.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Disk {
    pub mount: Text,
    pub folders: Vec<Text>,
    pub bytes: Capacity,
    pub inodes: Capacity,
    pub is_read_only: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Capacity {
    /// 0 where the file system has no such limit.
    pub total: u64,
    pub free: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SystemdUnit {
    /// Without `.service`.
    pub name: Text,
    pub role: UnitRole,
    pub activity: Activity,
    pub enablement: Enablement,
    /// `Result`, such as `exit-code`.
    pub result: Text,
    pub exit_status: i32,
    pub restarts: u32,
    /// The program that `ExecStart` names.
    pub executable: Text,
    pub changed: Option<Timestamp>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Activity {
    #[default]
    Inactive,
    Failed,
    Restarting,
    Activating,
    Active,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Enablement {
    Disabled,
    Masked,
    /// Also where another unit pulls it in.
    #[default]
    Enabled,
}

impl Capacity {
    pub fn percent_free(self) -> Option<u64> {
        self.free.saturating_mul(100).checked_div(self.total)
    }
}

impl SystemdUnit {
    /// What it is called in signatures and in findings.
    pub fn program(&self) -> &str {
        super::journal::node_program(&self.name).unwrap_or(&self.name)
    }
}

impl Host {
    pub fn id(&self) -> ObjectId {
        ObjectId::cluster(kind::HOST, &self.name)
    }

    pub fn file_id(&self, path: &str) -> ObjectId {
        ObjectId::new(kind::FILE, &self.name, path)
    }

    pub fn component_id(&self, program: &str) -> ObjectId {
        ObjectId::new(kind::COMPONENT, &self.name, program)
    }

    pub fn unit(&self, role: UnitRole) -> Option<&SystemdUnit> {
        self.units.iter().find(|unit| unit.role == role)
    }

    /// Every setting of the files that this program reads.
    pub fn settings_of<'a>(
        &'a self,
        program: &str,
    ) -> impl Iterator<Item = (&'a HostFile, &'a Setting)> {
        let files = self
            .files
            .iter()
            .filter(move |file| file.program == program);
        files.flat_map(|file| file.settings.iter().map(move |setting| (file, setting)))
    }

    /// The last of these spellings to be set. Flags are read after configuration files, and win.
    pub fn setting(&self, program: &str, keys: &[&str]) -> Option<(&HostFile, &Setting)> {
        self.settings_of(program)
            .filter(|(_, setting)| keys.contains(&setting.key.as_str()))
            .last()
    }

    pub fn has(&self, path: &str) -> bool {
        self.paths.get(path) == Some(&Presence::Present)
    }

    pub fn lacks(&self, path: &str) -> bool {
        self.paths.get(path) == Some(&Presence::Missing)
    }
}
