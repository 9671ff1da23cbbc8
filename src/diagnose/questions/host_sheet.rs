//! Each host at a glance: its units, static pods, certificates and disks.

use crate::diagnose::facts::hosts::{self, Site};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Report, Severity, words};
use crate::model::host::{Activity, Capacity, Enablement};
use crate::model::{Gap, Text};

pub struct HostSheet {
    pub title: String,
    /// The roots and warnings that are on this host.
    pub findings: Vec<(Severity, String)>,
    /// A heading and its rows.
    pub sections: Result<Vec<(&'static str, Vec<SheetRow>)>, Gap>,
}

pub struct SheetRow {
    /// `None` if that is unseen.
    pub is_well: Option<bool>,
    pub name: Text,
    pub state: String,
}

const FEW_DAYS: i64 = 14;
const LITTLE_ROOM: u64 = 10;

pub fn host_sheets(case: &Case, report: &Report) -> Vec<HostSheet> {
    let sites = hosts::all(case);
    let sheet = |target: &Text| match sites.iter().find(|site| site.target == *target) {
        Some(site) => of_site(site, report),
        None => HostSheet {
            title: target.non_empty().map_or("This host", Text::as_str).into(),
            findings: Vec::new(),
            sections: case.host(target).map(|_| Vec::new()),
        },
    };
    case.snapshot.host_targets().map(sheet).collect()
}

fn of_site(site: &Site, report: &Report) -> HostSheet {
    let row = |is_well, name: &str, state| SheetRow {
        is_well,
        name: name.into(),
        state,
    };
    let units = site.units.iter().map(|unit| {
        let is_well = unit.activity == Activity::Active && unit.enablement == Enablement::Enabled;
        row(
            Some(is_well),
            &unit.name,
            format!(
                "{}, {}, {}",
                unit.activity,
                unit.enablement,
                words::count(unit.restarts as usize, "restart")
            ),
        )
    });
    let pods =
        site.static_pods().map(
            |pod| match site.processes.as_ref().map(|all| all.get(pod)) {
                Some(Some(&start)) => row(
                    Some(true),
                    pod,
                    format!("running for {}", words::span(site.age_of(start))),
                ),
                Some(None) => row(Some(false), pod, "not running".into()),
                None => row(None, pod, "unseen".into()),
            },
        );
    let mut certificates: Vec<_> = site.certificates.iter().collect();
    certificates.sort_by_key(|it| it.not_after);
    let certificates = certificates
        .into_iter()
        .map(|it| match -site.age_of(it.not_after) {
            left if left.is_negative() => row(
                Some(false),
                &it.path,
                format!("expired {} ago", words::span(-left)),
            ),
            left => row(
                Some(left.as_hours() / 24 >= FEW_DAYS),
                &it.path,
                format!("{} days left", left.as_hours() / 24),
            ),
        });
    let disks = site.disks.iter().map(|disk| {
        let has_room = |it: Capacity| it.percent_free().is_none_or(|free| free >= LITTLE_ROOM);
        let inodes = disk
            .inodes
            .percent_free()
            .map(|free| format!(", {free}% of inodes free"))
            .unwrap_or_default();
        let mode = if disk.is_read_only { ", read-only" } else { "" };
        let state = format!(
            "{} MiB free ({}%){inodes}{mode}",
            disk.bytes.free >> 20,
            disk.bytes.percent_free().unwrap_or(100)
        );
        row(
            Some(has_room(disk.bytes) && has_room(disk.inodes) && !disk.is_read_only),
            &disk.mount,
            state,
        )
    });
    let own = report.findings.iter().filter(|it| {
        it.blocked_by.is_empty()
            && (it.object().host() == Some(&site.name) || *it.object() == site.id())
    });
    let up = site
        .booted
        .map(|at| format!(", up {}", words::span(site.age_of(at))))
        .unwrap_or_default();
    HostSheet {
        title: format!(
            "{} ({}{up})",
            site.name,
            site.host
                .layout
                .non_empty()
                .map_or("no known node", Text::as_str)
        ),
        findings: own.map(|it| (it.severity, it.sentence())).collect(),
        sections: Ok(vec![
            ("Units", units.collect()),
            ("Static pods", pods.collect()),
            ("Disks", disks.collect()),
            ("Certificates", certificates.collect()),
        ]),
    }
}
