//! The output of `ip`, `ss`, `df` and `systemctl show`, and the files of `/proc`.

use std::collections::BTreeMap;
use std::net::IpAddr;

use jiff::{SignedDuration, Timestamp};
use procfs_core::FromRead;
use procfs_core::process::Stat;

use crate::model::Text;
use crate::model::host::{Activity, Capacity, Enablement, SystemdUnit, UnitRole};

/// Linux cuts the name of a process off here.
const NAME_LENGTH: usize = 15;
/// `USER_HZ`, on every architecture that Kubernetes runs on.
const TICKS_A_SECOND: u64 = 100;

pub fn addresses(text: &str) -> Vec<IpAddr> {
    let address = |line: &str| {
        line.split_whitespace()
            .nth(3)?
            .split('/')
            .next()?
            .parse()
            .ok()
    };
    text.lines().filter_map(address).collect()
}

pub fn listeners(text: &str) -> BTreeMap<u16, Text> {
    let listener = |line: &str| {
        let port = line
            .split_whitespace()
            .nth(3)?
            .rsplit(':')
            .next()?
            .parse()
            .ok()?;
        Some((port, line.split('"').nth(1).unwrap_or_default().into()))
    };
    text.lines().filter_map(listener).collect()
}

pub fn swap(text: &str) -> Vec<Text> {
    text.lines()
        .skip(1)
        .filter_map(|line| line.split_whitespace().next())
        .map(Text::from)
        .collect()
}

pub fn swap_at_boot(fstab: &str) -> Vec<Text> {
    let device = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [device, _, "swap", ref rest @ ..] if !device.starts_with('#') => {
            let mut options = rest.first().into_iter().flat_map(|it| it.split(','));
            options.all(|it| it != "noauto").then(|| Text::from(device))
        }
        _ => None,
    };
    fstab.lines().filter_map(device).collect()
}

pub fn leased_addresses(text: &str) -> Vec<IpAddr> {
    let is_leased = |line: &&str| line.split_whitespace().any(|word| word == "dynamic");
    text.lines().filter(is_leased).flat_map(addresses).collect()
}

pub fn name_servers(text: &str) -> Vec<IpAddr> {
    let address = |line: &str| {
        line.strip_prefix("nameserver")?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    };
    text.lines().filter_map(address).collect()
}

/// The mount point, and the capacity in the units of `df`.
pub fn capacity(text: &str, unit: u64) -> Option<(Text, Capacity)> {
    let words: Vec<&str> = text.lines().nth(1)?.split_whitespace().collect();
    let number = |index: usize| Some(words.get(index)?.parse::<u64>().ok()?.saturating_mul(unit));
    Some((
        words.get(5..)?.join(" ").into(),
        Capacity {
            total: number(1)?,
            free: number(3)?,
        },
    ))
}

/// The start of the oldest process of each of these programs.
pub fn processes<'a>(
    text: &str,
    programs: impl Iterator<Item = &'a Text>,
    kernel_start: Timestamp,
) -> BTreeMap<Text, Timestamp> {
    let all: Vec<Stat> = text
        .lines()
        .filter_map(|line| Stat::from_read(line.as_bytes()).ok())
        .collect();
    let start = |program: &Text| {
        let own = all.iter().filter(|it| {
            it.state != 'Z' && it.comm == program[..program.floor_char_boundary(NAME_LENGTH)]
        });
        let seconds = own.map(|it| it.starttime).min()? / TICKS_A_SECOND;
        Some((
            program.clone(),
            kernel_start
                .checked_add(SignedDuration::from_secs(seconds.try_into().ok()?))
                .ok()?,
        ))
    };
    programs.filter_map(start).collect()
}

/// The properties of one unit.
pub struct Shown<'a>(&'a str);

impl<'a> Shown<'a> {
    /// `None` if it is not installed.
    pub fn find(text: &'a str, name: &str) -> Option<Self> {
        let mut all = text.split("\n\n").map(Self);
        all.find(|it| {
            it.one("Id").strip_suffix(".service") == Some(name)
                && it.one("LoadState") != "not-found"
        })
    }

    fn all(&self, key: &'static str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.0
            .lines()
            .filter_map(move |line| line.strip_prefix(key)?.strip_prefix('='))
    }

    fn one(&self, key: &'static str) -> &'a str {
        self.all(key).next().unwrap_or_default()
    }

    /// Those that its flags come from, in the order in which they take effect.
    pub fn files(&self) -> Vec<Text> {
        let words = ["FragmentPath", "DropInPaths", "EnvironmentFiles"]
            .into_iter()
            .flat_map(|key| self.all(key))
            .flat_map(str::split_whitespace);
        words
            .filter(|word| word.starts_with('/'))
            .map(Text::from)
            .collect()
    }

    pub fn unit(
        &self,
        name: &Text,
        role: UnitRole,
        kernel_start: Option<Timestamp>,
    ) -> SystemdUnit {
        let is_pulled_in = ["WantedBy", "RequiredBy", "TriggeredBy"]
            .iter()
            .any(|key| !self.one(key).is_empty());
        SystemdUnit {
            name: name.clone(),
            role,
            activity: match (self.one("ActiveState"), self.one("SubState")) {
                (_, state) if state.starts_with("auto-restart") => Activity::Restarting,
                ("active" | "reloading", _) => Activity::Active,
                ("activating", _) => Activity::Activating,
                ("failed", _) => Activity::Failed,
                _ => Activity::Inactive,
            },
            enablement: match self.one("UnitFileState") {
                state if state.starts_with("masked") || self.one("LoadState") == "masked" => {
                    Enablement::Masked
                }
                "disabled" if !is_pulled_in => Enablement::Disabled,
                _ => Enablement::Enabled,
            },
            result: self.one("Result").into(),
            exit_status: self.one("ExecMainStatus").parse().unwrap_or_default(),
            restarts: self.one("NRestarts").parse().unwrap_or_default(),
            executable: self
                .one("ExecStart")
                .split_whitespace()
                .find_map(|word| word.strip_prefix("path="))
                .unwrap_or_default()
                .into(),
            changed: after(kernel_start, self.one("StateChangeTimestampMonotonic")),
        }
    }
}

/// One of systemd's monotonic times, of which 0 means never.
pub fn after(kernel_start: Option<Timestamp>, microseconds: &str) -> Option<Timestamp> {
    let microseconds = microseconds.trim().parse().ok().filter(|&it| it > 0)?;
    kernel_start?
        .checked_add(SignedDuration::from_micros(microseconds))
        .ok()
}

/// The same from `ps aux`, whose times have no year or zone, so each is taken to have run for long.
pub fn listed<'a>(
    text: &str,
    programs: impl Iterator<Item = &'a Text>,
) -> BTreeMap<Text, Timestamp> {
    let running: Vec<&str> = text
        .lines()
        .filter_map(|line| line.split_whitespace().nth(10)?.rsplit('/').next())
        .collect();
    programs
        .filter(|it| running.contains(&it.as_str()))
        .map(|it| (it.clone(), Timestamp::UNIX_EPOCH))
        .collect()
}

pub fn main_address(all: &str, routes: &str) -> Option<IpAddr> {
    let route = routes.lines().find(|line| line.starts_with("default"))?;
    let device = route
        .split_whitespace()
        .skip_while(|word| *word != "dev")
        .nth(1)?;
    let line = all.lines().find(|line| {
        line.split_whitespace().nth(1) == Some(device) && !line.contains("scope link")
    })?;
    addresses(line).pop()
}

#[test]
fn what_a_boot_depends_on_is_read() {
    let fstab = "#/old none swap sw 0 0\n/dev/sda1 / ext4 defaults\n/swap.img none swap sw 0 0\n/spare none swap noauto,pri=1";
    assert_eq!(swap_at_boot(fstab), ["/swap.img"].map(Text::from));
    let addresses = "2: eth0 inet 192.0.2.5/24 scope global dynamic eth0\n3: eth1 inet 192.0.2.6/24 scope global eth1";
    assert_eq!(leased_addresses(addresses), [IpAddr::from([192, 0, 2, 5])]);
    assert_eq!(
        name_servers("search lan\nnameserver 10.96.0.10\n"),
        [IpAddr::from([10, 96, 0, 10])]
    );
}
