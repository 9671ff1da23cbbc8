//! The hosts that have been read, each with its distribution's layout.

use std::net::IpAddr;
use std::ops::Deref;
use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};

use crate::diagnose::knowledge::{Case, PATIENCE};
use crate::model::host::{FileRole, Host, HostFile, Layout, UnitRole};

use crate::model::Text;

#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub host: &'a Host,
    pub layout: &'a Layout,
    /// By its own clock, when it was read.
    pub now: Timestamp,
}

impl Deref for Site<'_> {
    type Target = Host;

    fn deref(&self) -> &Host {
        self.host
    }
}

pub fn all<'a>(case: &Case<'a>) -> Vec<Site<'a>> {
    static UNKNOWN: LazyLock<Layout> = LazyLock::new(Layout::default);
    let site = |host: &'a Host| Site {
        host,
        layout: case
            .knowledge
            .profiles
            .layouts()
            .find(|it| it.name == host.layout)
            .unwrap_or(&UNKNOWN),
        now: host.now.unwrap_or_else(|| case.now()),
    };
    case.snapshot
        .host_targets()
        .filter_map(|target| case.host(target).ok())
        .map(site)
        .collect()
}

pub fn of_node<'a>(case: &Case<'a>, node: &str) -> Option<Site<'a>> {
    let is_named = |site: &Site| {
        site.node_name()
            .map_or_else(|| is_same_name(&site.name, node), |name| name == node)
    };
    case.optionally(|| all(case)).into_iter().find(is_named)
}

/// With or without its domain, and in any case, as the kubelet lowers it.
pub fn is_same_name(one: &str, other: &str) -> bool {
    let is_short_for = |short: &str, long: &str| {
        long.split('.')
            .next()
            .is_some_and(|it| it.eq_ignore_ascii_case(short))
    };
    one.eq_ignore_ascii_case(other) || is_short_for(one, other) || is_short_for(other, one)
}

/// The name or address in a URL.
pub fn host_in(url: &str) -> &str {
    let authority = url
        .rsplit("://")
        .next()
        .and_then(|rest| rest.split('/').next())
        .unwrap_or_default();
    match authority.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next().unwrap_or_default(),
        None if authority.parse::<IpAddr>().is_ok() => authority,
        None => authority.split(':').next().unwrap_or_default(),
    }
}

pub fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host
            .parse::<IpAddr>()
            .is_ok_and(|it| it.is_loopback() || it.is_unspecified())
}

impl<'a> Site<'a> {
    pub fn age_of(&self, moment: Timestamp) -> SignedDuration {
        self.now.duration_since(moment)
    }

    /// A moment of the host's, by the clock that findings go by.
    pub fn moment(&self, case: &Case, moment: impl Into<Option<Timestamp>>) -> Option<Timestamp> {
        case.now().checked_sub(self.age_of(moment.into()?)).ok()
    }

    /// Whether things may still be failing only because others are on their way up.
    pub fn is_early(&self) -> bool {
        let node = self
            .unit(UnitRole::Node)
            .filter(|unit| unit.restarts == 0)
            .and_then(|unit| unit.changed);
        self.booted
            .max(node)
            .is_some_and(|start| self.age_of(start) < PATIENCE)
    }

    /// The name that its kubelet's certificate is for.
    pub fn node_name(&self) -> Option<&'a str> {
        self.host
            .certificates
            .iter()
            .find_map(|it| it.common_name.strip_prefix("system:node:"))
    }

    /// The program that holds the kubelet.
    pub fn node_program(&self) -> &'a str {
        self.host
            .unit(UnitRole::Node)
            .map_or("kubelet", |unit| unit.program())
    }

    pub fn manifests(&self) -> impl Iterator<Item = &'a HostFile> + use<'a> {
        self.host
            .files
            .iter()
            .filter(|file| file.role == FileRole::Manifest)
    }

    /// Of two that define one pod, the one that is named after it.
    pub fn manifest(&self, pod: &str) -> Option<&'a HostFile> {
        self.manifests()
            .filter(|file| file.program == pod)
            .min_by_key(|file| file.path.len())
    }

    /// The pods of the control plane that it is meant to run.
    pub fn static_pods(&self) -> impl Iterator<Item = &'a Text> + use<'a> {
        let site = *self;
        let is_meant = move |pod: &Text, marker: &Text| {
            site.manifest(pod).is_some() || (site.has(marker) && !site.is_unit(pod))
        };
        self.layout
            .static_pods
            .iter()
            .filter(move |(pod, marker)| is_meant(pod, marker))
            .map(|(pod, _)| pod)
    }

    fn is_unit(&self, program: &str) -> bool {
        self.units.iter().any(|unit| unit.program() == program)
    }

    pub fn is_control_plane(&self) -> bool {
        let is_server =
            |name: &str| name != "kubelet" && !name.ends_with("agent") && !name.ends_with("worker");
        self.static_pods().next().is_some()
            || self
                .unit(UnitRole::Node)
                .is_some_and(|unit| is_server(&unit.name))
    }
}

/// Then etcd has a leader, whatever it logged of an election.
pub fn is_api_ready(case: &Case) -> bool {
    case.is_reachable()
        && case
            .optionally(|| case.health())
            .is_ok_and(|health| health.ready)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_host_of_a_url_has_no_port_and_no_brackets() {
        for (url, host) in [
            ("https://a.example:6443/x", "a.example"),
            ("https://[fd00::1]:2379", "fd00::1"),
            ("fd00::1", "fd00::1"),
            ("192.0.2.1", "192.0.2.1"),
        ] {
            assert_eq!(super::host_in(url), host);
        }
    }
}
