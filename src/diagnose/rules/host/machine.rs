//! A host's disks, swap and clock.

use jiff::SignedDuration;

use super::on_host;
use crate::diagnose::facts::hosts::Site;
use crate::diagnose::vocabulary::{
    Finding, HostRepair, Nature, Remedy, Repair, Rule, shell_line, words,
};
use crate::model::host::Disk;

pub const DISK: Rule = Rule {
    id: "host-disk",
    description: "A file system that holds the node's data is read-only, or out of space or inodes.",
    #[cfg(test)]
    fixtures: super::tests::disk_fixtures,
};

pub const SWAP: Rule = Rule {
    id: "host-swap",
    description: "Swap is on, or /etc/fstab turns it on at boot, and the kubelet's configuration does not allow that.",
    #[cfg(test)]
    fixtures: super::tests::swap_fixtures,
};

pub const CLOCK: Rule = Rule {
    id: "host-clock",
    description: "A host's clock is outside the dates of its certificates, while the reader's is within them. A \
                  difference of over a minute is a note.",
    #[cfg(test)]
    fixtures: super::tests::clock_fixtures,
};

/// etcd sets 64 MB aside for each file of its log.
const LEAST_BYTES: u64 = 64 << 20;
const LEAST_INODES: u64 = 100;
const TOLERATED_SKEW: i64 = 60;

pub fn examine(site: &Site) -> Vec<Finding> {
    let latent = swap(site).filter(|_| refuses_swap(site));
    [disk(site), latent, clock(site), without_root(site)]
        .into_iter()
        .flatten()
        .collect()
}

fn lack(disk: &Disk) -> Option<&'static str> {
    let is_small = disk.bytes.total < 4 * LEAST_BYTES;
    if disk.is_read_only {
        Some("read-only")
    } else if disk.bytes.total > 0
        && disk.bytes.free < LEAST_BYTES
        && (!is_small || disk.bytes.percent_free() < Some(5))
    {
        Some("full")
    } else {
        (disk.inodes.total > 0 && disk.inodes.free < LEAST_INODES).then_some("out of inodes")
    }
}

pub fn disk(site: &Site) -> Option<Finding> {
    let (disk, lack) = site
        .disks
        .iter()
        .find_map(|disk| Some((disk, lack(disk)?)))?;
    let mount = shell_line([disk.mount.as_str()]);
    let (advice, line) = match lack {
        "read-only" => (
            "Find the disk error that made it so, then repair the file system and mount it again",
            "journalctl -k -b -p err".into(),
        ),
        "full" => (
            "Free space, or grow the disk. Old logs and unused images can go; the datastore's files cannot",
            format!("du -xh -d 3 -t 500M {mount}"),
        ),
        _ => (
            "Remove the many small files that use them up",
            format!("du -x --inodes -d 4 -t 20000 {mount}"),
        ),
    };
    let summary = format!(
        "The file system {}, which holds {}, is {lack}.",
        disk.mount,
        words::some_of(&disk.folders)
    );
    let figures = format!(
        "{} of {} MiB and {} of {} inodes are free.",
        disk.bytes.free >> 20,
        disk.bytes.total >> 20,
        disk.inodes.free,
        disk.inodes.total
    );
    Some(
        DISK.fault(site.id(), format!("disk {lack}"), summary)
            .observed(figures)
            .remedy(Remedy::look(advice, on_host(site, &line))),
    )
}

/// The default of a kubelet that reads its own configuration, where that file has been seen.
pub fn refuses_swap(site: &Site) -> bool {
    let setting = site.setting("kubelet", &["failSwapOn", "fail-swap-on"]);
    site.setting("kubelet", &["apiVersion"]).is_some()
        && site.setting("kubelet", &["config-dir"]).is_none()
        && setting.is_none_or(|(_, it)| it.value != "false")
}

pub fn swap(site: &Site) -> Option<Finding> {
    let devices = site.swap.as_ref().filter(|devices| !devices.is_empty())?;
    let repair = Repair::Host(site.id(), HostRepair::SwapOff);
    Some(
        SWAP.fault(
            site.id(),
            "swap is on",
            format!(
                "{} has swap on, and the kubelet does not start with swap.",
                site.name
            ),
        )
        .observed(format!("/proc/swaps lists {}.", words::some_of(devices)))
        .remedy(Remedy::reversible("Turn swap off, now and at each boot").repair(repair))
        .remedy(Remedy::reversible(
            "Or set failSwapOn to false in the kubelet's configuration",
        )),
    )
}

pub fn clock(site: &Site) -> Option<Finding> {
    let ours = site
        .now
        .checked_sub(SignedDuration::from_secs(site.skew))
        .ok()?;
    let is_off = site.skew.abs() > TOLERATED_SKEW;
    let misjudged = site.certificates.iter().find(|it| {
        let dates = it.not_before..=it.not_after;
        site.now < it.not_before || (is_off && dates.contains(&ours) && !dates.contains(&site.now))
    });
    let side = if site.skew > 0 { "ahead of" } else { "behind" };
    let difference = is_off.then(|| {
        format!(
            "The clock of {} is {} {side} this machine's.",
            site.name,
            words::span(SignedDuration::from_secs(site.skew.abs()))
        )
    });
    let summary = match misjudged {
        Some(it) => format!(
            "The clock of {} reads {:.0}, when {} is not valid.",
            site.name, site.now, it.path
        ),
        None => difference.clone()?,
    };
    let dates = misjudged.map(|it| {
        format!(
            "That certificate runs from {} to {}.",
            it.not_before, it.not_after
        )
    });
    let finding = CLOCK
        .remark(site.id(), "clock is off", summary)
        .observed_all(dates)
        .observed_all(difference);
    let set = Remedy::reversible("Set the host's clock, and keep it in step")
        .command(on_host(site, "timedatectl set-ntp true"));
    Some(
        finding
            .of_nature(if misjudged.is_some() {
                Nature::Fault
            } else {
                Nature::Remark
            })
            .remedy(set),
    )
}

pub const UNPRIVILEGED: Rule = Rule {
    id: "host-unprivileged",
    description: "A host was read without root, so its certificates, manifests and logs are unseen. A note.",
    #[cfg(test)]
    fixtures: super::tests::unprivileged_fixtures,
};

fn without_root(site: &Site) -> Option<Finding> {
    let way = match site.target.is_empty() {
        true => Remedy::look("Run unwedge as root", "sudo unwedge check".into()),
        false => Remedy::look(
            "Log in as root, or as a user whose sudo needs no password",
            shell_line(["ssh", &site.target, "sudo -n true"]),
        ),
    };
    let summary = format!(
        "{} was read without root, so most of its certificates, manifests and logs are unseen.",
        site.id()
    );
    (!site.is_root).then(|| {
        UNPRIVILEGED
            .remark(site.id(), "partly unseen", summary)
            .remedy(way)
    })
}
