//! The part of a survey that is about the machine: its clock, network, units and disks.

use super::Survey;

use jiff::{SignedDuration, Timestamp};

use crate::model::Text;
use crate::model::host::{Disk, Host, Layout, Presence, UnitRole};
use crate::source::host::ask::Ask;
use crate::source::host::system::{self};

const SYSCTLS: [&str; 2] = ["net.ipv4.ip_forward", "net.bridge.bridge-nf-call-iptables"];

impl Survey<'_> {
    pub(super) fn about_the_machine(&self, layouts: &[Layout]) -> Vec<Ask> {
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
            Fstab,
            NameServers,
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
    pub(super) fn has_layout(&self, layout: &Layout, marker: Option<Presence>) -> bool {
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

    pub(super) fn note_machine(&mut self) {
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
        // In a time namespace, as a node that is a container may have, the two clocks have different zeros.
        let shift = init
            .zip(kernel_start)
            .filter(|(init, _)| Some(*init) > now)
            .map(|(init, start)| init.duration_since(start));
        let monotonic_zero =
            kernel_start.and_then(|start| start.checked_sub(shift.unwrap_or_default()).ok());
        let of_role = |(&role, names): (&UnitRole, &Vec<Text>)| {
            let installed = names
                .iter()
                .rev()
                .filter_map(|name| Some(self.shown(name)?.unit(name, role, monotonic_zero)));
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
            booted: init.filter(|_| shift.is_none()).or(kernel_start),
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
            swap_at_boot: self
                .text(Ask::Fstab)
                .map(system::swap_at_boot)
                .unwrap_or_default(),
            leased_addresses: self
                .text(Ask::Addresses)
                .map(system::leased_addresses)
                .unwrap_or_default(),
            name_servers: self
                .text(Ask::NameServers)
                .map(system::name_servers)
                .unwrap_or_default(),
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

    pub(super) fn note_disks(&mut self) {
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
}
