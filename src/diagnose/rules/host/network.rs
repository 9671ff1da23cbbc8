//! A host's address, name, route, ports and kernel settings.

use std::net::IpAddr;

use super::{on_host, procedure};
use crate::diagnose::facts::hosts::{Site, host_in, is_loopback, is_same_name};
use crate::diagnose::vocabulary::{Finding, Remedy, Rule, shell_line, words};
use crate::model::Text;
use crate::model::host::Procedure;
use crate::model::host::{HostFile, Setting};

pub const ADDRESS: Rule = Rule {
    id: "host-address",
    description: "A program of the node is set to listen on, or register with, an address that the host does not have.",
    #[cfg(test)]
    fixtures: super::tests::address_fixtures,
};

pub const NAME: Rule = Rule {
    id: "host-name",
    description: "The host's name is not the one in its kubelet's certificate, and no flag overrides it.",
    #[cfg(test)]
    fixtures: super::tests::name_fixtures,
};

pub const SETTING: Rule = Rule {
    id: "host-setting",
    description: "The host lacks a default route, IP forwarding, a kernel module or a sysctl, or another program has \
                  a port. A missing route is a note until something fails for want of it.",
    #[cfg(test)]
    fixtures: super::tests::setting_fixtures,
};

/// An advertised address may be a router's, so only those that must be the host's own count.
const OWN_ADDRESS_KEYS: [&str; 8] = [
    "listen-client-urls",
    "listen-peer-urls",
    "ETCD_LISTEN_CLIENT_URLS",
    "ETCD_LISTEN_PEER_URLS",
    "bind-address",
    "node-ip",
    "nodeIP",
    "peerAddress",
];

pub fn examine(site: &Site) -> Vec<Finding> {
    [address(site), name(site), route(site), forwarding(site)]
        .into_iter()
        .flatten()
        .collect()
}

/// The first setting that ties the node to an address which the host holds only on a lease.
pub fn leased<'a>(site: &Site<'a>) -> Option<(IpAddr, &'a HostFile, &'a Setting)> {
    let settings = site
        .host
        .files
        .iter()
        .flat_map(|file| file.settings.iter().map(move |it| (file, it)));
    let mut own = settings.filter(|(_, it)| {
        it.key == "advertise-address" || OWN_ADDRESS_KEYS.contains(&it.key.as_str())
    });
    own.find_map(|(file, setting)| {
        let mut named = setting
            .value
            .split(',')
            .filter_map(|it| host_in(it).parse().ok());
        Some((
            named.find(|it| site.leased_addresses.contains(it))?,
            file,
            setting,
        ))
    })
}

/// Those that other machines may reach it by.
fn present_addresses(site: &Site) -> Vec<IpAddr> {
    let is_local = |it: &IpAddr| {
        it.is_loopback() || matches!(it, IpAddr::V6(it) if it.is_unicast_link_local())
    };
    site.addresses
        .iter()
        .flatten()
        .copied()
        .filter(|it| !is_local(it))
        .collect()
}

pub fn address(site: &Site) -> Option<Finding> {
    let held = site.addresses.as_ref()?;
    let settings = || {
        site.files
            .iter()
            .flat_map(|file| file.settings.iter().map(move |it| (file, it)))
    };
    let bound = settings().filter(|(_, it)| OWN_ADDRESS_KEYS.contains(&it.key.as_str()));
    let mut bound = bound
        .flat_map(|(_, it)| it.value.split(','))
        .map(host_in)
        .filter(|it| !is_loopback(it));
    let lost = bound.find(|it| it.parse().is_ok_and(|it| !held.contains(&it)))?;
    Some(address_lost(site, lost))
}

pub fn address_lost(site: &Site, lost: &str) -> Finding {
    let present = present_addresses(site);
    let has = site.main_address.map_or_else(
        || {
            if present.is_empty() {
                "none".into()
            } else {
                words::some_of(&present)
            }
        },
        |it| it.to_string(),
    );
    let summary = format!(
        "{} no longer has the address {lost}, which its node is set up for. The host has {has}.",
        site.id()
    );
    let names_it = |value: &Text| value.split(',').any(|it| host_in(it) == lost);
    let places = site.files.iter().filter_map(|file| {
        let lines: Vec<usize> = file
            .settings
            .iter()
            .filter(|it| names_it(&it.value))
            .map(|it| it.line)
            .collect();
        (!lines.is_empty()).then(|| {
            format!(
                "{} names {lost}, on line {}.",
                file.path,
                words::some_of(lines)
            )
        })
    });
    let new = site
        .main_address
        .map_or("NEW_ADDRESS".into(), |it| it.to_string());
    // The steps of a distribution that is one process are for its servers.
    let mut steps = procedure::steps(site, Procedure::Address, &[("old", lost), ("new", &new)]);
    steps.retain(|_| site.is_control_plane() || site.node_program() == "kubelet");
    ADDRESS
        .fault(site.id(), "address changed", summary)
        .waiting_if(present.is_empty() && site.is_early())
        .observed_all(places)
        .remedy(Remedy::reversible(format!("Give the host {lost} back, by a DHCP reservation or a static address. Nothing else then has to change")))
        .remedies(steps)
}

pub fn name(site: &Site) -> Option<Finding> {
    let known = site
        .node_name()
        .filter(|_| site.node_program() == "kubelet")?;
    let is_overridden = site
        .setting("kubelet", &["hostname-override", "cloud-provider"])
        .is_some();
    let has_seen_flags = site.settings_of("kubelet").next().is_some();
    (has_seen_flags && !is_overridden && !is_same_name(&site.name, known))
        .then(|| renamed(site, known))
}

pub fn renamed(site: &Site, known: &str) -> Finding {
    let summary = format!(
        "This host is now called {}, but it joined as {known}, and its kubelet may act only as that node.",
        site.name
    );
    let rename = on_host(site, &shell_line(["hostnamectl", "set-hostname", known]));
    NAME.fault(site.id(), "name changed", summary)
        .remedy(
            Remedy::reversible("Give the host its old name back, and restart the kubelet")
                .command(rename),
        )
        .remedy(Remedy::reversible(format!(
            "Or add --hostname-override={known} to the kubelet's flags"
        )))
}

pub fn route(site: &Site) -> Option<Finding> {
    let summary = "This host has no default route, so it cannot pick its own address, nor send anything to a Service's.";
    let add = Remedy::reversible("Give the host a default route, even one that leads nowhere");
    (site.has_default_route == Some(false)).then(|| {
        SETTING
            .remark(site.id(), "no default route", summary)
            .remedy(add)
    })
}

/// The proxy or the network plugin may turn it on as they start.
pub fn forwarding(site: &Site) -> Option<Finding> {
    const NAME: &str = "net.ipv4.ip_forward";
    site.sysctls.get(NAME)?.as_ref().filter(|value| {
        **value == "0"
            && !site.is_early()
            && site.node_name().is_some()
            && site.main_address.is_some_and(|it| it.is_ipv4())
    })?;
    Some(sysctl(
        site,
        NAME,
        "1",
        "IP forwarding is off, so no traffic passes to or from its pods.".into(),
    ))
}

pub fn sysctl(site: &Site, name: &str, value: &str, summary: String) -> Finding {
    let setting = format!("{}={value}", name.replace('/', "."));
    let set = Remedy::reversible(format!(
        "Set {setting}, and add it to a file in /etc/sysctl.d"
    ));
    SETTING
        .fault(site.id(), "sysctl", summary)
        .remedy(set.command(on_host(site, &shell_line(["sysctl", "-w", &setting]))))
}

pub fn module(site: &Site, name: &str) -> Option<Finding> {
    let is_loaded = name == "br_netfilter"
        && site
            .sysctls
            .get("net.bridge.bridge-nf-call-iptables")
            .is_some_and(Option::is_some);
    let load = Remedy::reversible("Load the module, and list it in a file in /etc/modules-load.d")
        .command(on_host(site, &shell_line(["modprobe", name])));
    (!is_loaded).then(|| {
        SETTING
            .fault(
                site.id(),
                "no module",
                format!("The kernel module {name} is not loaded."),
            )
            .remedy(load)
    })
}

pub fn port_taken(site: &Site, port: u16, wanted_by: &str) -> Option<Finding> {
    let holder = site
        .listeners
        .get(&port)?
        .non_empty()
        .map_or("Another program", Text::as_str);
    let look = Remedy::look(
        "Stop and disable what holds the port",
        on_host(site, &format!("ss -ltnp sport = :{port}")),
    );
    Some(
        SETTING
            .fault(
                site.id(),
                "port in use",
                format!("{holder} listens on port {port}, which {wanted_by} needs."),
            )
            .remedy(look),
    )
}
