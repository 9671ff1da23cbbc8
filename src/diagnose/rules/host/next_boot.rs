//! What a host that runs now would meet at its next boot.

use std::path::Path;

use super::{certificates, files, machine, network, units};
use crate::diagnose::facts::hosts::{self, Site, host_in};
use crate::diagnose::facts::services;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{
    Examined, Finding, HostRepair, Maintenance, Nature, Remedy, Repair, Rule, words,
};
use crate::model::host::{FileRole, Presence};
use crate::model::objects::Node;
use crate::model::{ObjectId, kind};

pub const LEASED: Rule = Rule {
    id: "address-leased",
    description: "A node is set up for an address that came by DHCP, and may get another at its next boot. A note on \
        a cloud's node, which keeps its address.",
    #[cfg(test)]
    fixtures: tests::leased_fixtures,
};

pub const RESOLVER: Rule = Rule {
    id: "host-resolves-in-cluster",
    description: "A host's only name server is a Service of the cluster, which is not there while the host starts.",
    #[cfg(test)]
    fixtures: tests::resolver_fixtures,
};

pub fn foresee(case: &Case, maintenance: &Maintenance) -> Examined {
    if matches!(maintenance, Maintenance::Drain(_)) {
        return Examined::default();
    }
    let sites = hosts::all(case);
    let restarted = sites.iter().filter(|site| {
        maintenance.affects(site.node_name().unwrap_or(&site.name))
            || maintenance.affects(&site.name)
    });
    restarted.map(|site| examine(case, site)).collect()
}

fn examine(case: &Case, site: &Site) -> Examined {
    let of_units = site
        .units
        .iter()
        .flat_map(|unit| units::examine(case, site, unit).impairing);
    let manifests = site
        .manifests()
        .filter(|file| file.path.ends_with(".yaml") || file.path.ends_with(".yml"));
    let swap = machine::swap(site)
        .or_else(|| swap_at_boot(site))
        .filter(|_| machine::refuses_swap(site));
    let known = [
        certificates::invalid(site),
        swap,
        machine::disk(site),
        network::address(site),
        network::name(site),
    ];
    let stopping = of_units
        .chain(manifests.filter_map(|file| files::unparsed(site, file)))
        .chain(lost_files(site))
        .chain(known.into_iter().flatten());
    Examined::stopped(stopping)
        .and(Examined::impaired(leased(case, site)))
        .and(resolver(case, site))
}

fn swap_at_boot(site: &Site) -> Option<Finding> {
    site.swap_at_boot.first()?;
    let summary = format!(
        "/etc/fstab on {} turns swap on at boot, and the kubelet does not start with swap.",
        site.name
    );
    let repair = Repair::Host(site.id(), HostRepair::SwapOff);
    Some(
        machine::SWAP
            .fault(site.id(), "swap in fstab", summary)
            .observed(format!(
                "/etc/fstab lists {} as swap.",
                words::some_of(&site.swap_at_boot)
            ))
            .remedy(Remedy::reversible("Keep swap off at each boot").repair(repair)),
    )
}

/// Files that a program read when it started, and that have gone since.
fn lost_files(site: &Site) -> Vec<Finding> {
    const INPUTS: [&str; 5] = [".crt", ".key", ".pub", ".conf", ".yaml"];
    // A path that exists only inside a container has no neighbour on the host.
    let has_neighbour = |path: &str| {
        let mut present = site
            .paths
            .iter()
            .filter(|(_, it)| **it == Presence::Present);
        present.any(|(other, _)| Path::new(other.as_str()).parent() == Path::new(path).parent())
    };
    let readers = site
        .files
        .iter()
        .filter(|file| matches!(file.role, FileRole::Manifest | FileRole::Flags));
    let named = readers.flat_map(|file| file.settings.iter().map(move |setting| (file, setting)));
    let lost = named.filter(|(_, it)| {
        site.lacks(&it.value) && INPUTS.iter().any(|end| it.value.ends_with(end))
            // The kubelet needs its bootstrap kubeconfig only once, and a volume's path may be created.
            && !it.key.starts_with("bootstrap") && !it.key.ends_with("ath") && has_neighbour(&it.value)
    });
    let programs = site
        .units
        .iter()
        .filter(|unit| site.lacks(&unit.executable));
    lost.filter_map(|(file, it)| files::unopened(site, &file.program, &it.value))
        .chain(
            programs.map(|unit| {
                files::missing(site, &unit.executable, &format!("{}.service", unit.name))
            }),
        )
        .collect()
}

fn leased(case: &Case, site: &Site) -> Option<Finding> {
    let (address, file, setting) = network::leased(site)?;
    let id = ObjectId::cluster(kind::NODE, site.node_name().unwrap_or(&site.name));
    let node = case.optionally(|| case.get::<Node>(&id)).present();
    let is_in_cloud = node.is_some_and(|it| {
        !it.spec.provider_id.is_empty() && !it.spec.provider_id.starts_with("k3s:")
    });
    let summary = format!(
        "{} got {address} by DHCP. With another address after a boot, its node would not start.",
        site.id()
    );
    Some(
        LEASED
            .fault(site.id(), "address by DHCP", summary)
            .of_nature(if is_in_cloud {
                Nature::Remark
            } else {
                Nature::Fault
            })
            .observed(format!(
                "{}, line {}, names {address}.",
                file.path, setting.line
            ))
            .inferred("Whether the DHCP server reserves the address cannot be seen from the host.")
            .remedy(Remedy::reversible(format!(
                "Reserve {address} on the DHCP server, or set it as a static address"
            ))),
    )
}

fn resolver(case: &Case, site: &Site) -> Examined {
    let service = |address: &std::net::IpAddr| {
        let is_possible = case.is_reachable() && !address.is_loopback();
        is_possible
            .then(|| case.optionally(|| services::at(case, &address.to_string(), "kube-system")))
            .flatten()
    };
    let served: Option<Vec<_>> = site.name_servers.iter().map(service).collect();
    let Some(service) = served.and_then(|all| all.into_iter().next()) else {
        return Examined::default();
    };
    let kubeconfigs = site
        .files
        .iter()
        .filter(|file| file.role == FileRole::Kubeconfig);
    let mut servers = kubeconfigs
        .flat_map(|file| &file.settings)
        .filter(|it| it.key == "server")
        .map(|it| host_in(&it.value));
    let name =
        servers.find(|it| it.parse::<std::net::IpAddr>().is_err() && !hosts::is_loopback(it));
    let effect = name.map_or("pull no image".to_owned(), |name| {
        format!("look up neither a registry nor its API server, {name},")
    });
    let summary = format!(
        "{} resolves names only through {}, so the host can {effect} until the cluster is up.",
        site.id(),
        service.metadata.id()
    );
    let finding = RESOLVER
        .fault(
            site.file_id("/etc/resolv.conf"),
            "needs cluster DNS",
            summary,
        )
        .remedy(Remedy::reversible(
            "Give the host a name server outside the cluster",
        ));
    // The name may be in /etc/hosts, which is not read.
    Examined::impaired([finding])
}

#[cfg(test)]
pub mod tests {
    use crate::diagnose::Maintenance;
    use crate::diagnose::fixture::Report;
    use crate::diagnose::rules::Machine;
    use crate::model::host::{Enablement, Host, Presence, Setting};

    fn restart(change: impl FnOnce(&mut Host), nodes: &[&str]) -> Report {
        let cluster = Machine::healthy()
            .with(change)
            .cluster()
            .with("id: Service/kube-system/names\nspec: {clusterIP: 10.96.0.10}");
        cluster.preflight(Maintenance::Restart(
            nodes.iter().map(|it| (*it).into()).collect(),
        ))
    }

    pub fn leased_fixtures() -> [Report; 2] {
        [1, 9].map(|last| {
            restart(
                |host| host.leased_addresses = vec![[192, 0, 2, last].into()],
                &[],
            )
        })
    }

    pub fn resolver_fixtures() -> [Report; 2] {
        let [inside, outside] = [[10, 96, 0, 10].into(), [192, 0, 2, 53].into()];
        [vec![inside], vec![inside, outside]]
            .map(|servers| restart(|host| host.name_servers = servers, &[]))
    }

    #[test]
    fn what_check_warns_of_blocks_the_restart_of_that_node_alone() {
        let disable = |host: &mut Host| host.units[1].enablement = Enablement::Disabled;
        restart(disable, &["node-a"]).assert_gist("blocked unit-down:Component/node-a:kubelet");
        assert_eq!(
            restart(disable, &["node-b"]).verdict.to_string(),
            "degraded"
        );
    }

    #[test]
    fn swap_that_is_off_now_and_on_at_boot_blocks() {
        restart(|_| {}, &[]).assert_gist("ready");
        restart(|host| host.swap_at_boot = vec!["/swap.img".into()], &[])
            .assert_gist("blocked host-swap:Host/node-a");
    }

    #[test]
    fn a_file_that_has_gone_since_its_program_started_blocks_unless_it_is_a_containers() {
        let naming = |path: &'static str| {
            move |host: &mut Host| {
                host.files[1].settings.push(Setting {
                    line: 9,
                    key: "tls-private-key-file".into(),
                    value: path.into(),
                });
                host.paths.insert(path.into(), Presence::Missing);
            }
        };
        restart(naming("/etc/kubernetes/pki/apiserver.key"), &[])
            .assert_gist("blocked file-missing:File/node-a:/etc/kubernetes/pki/apiserver.key");
        restart(naming("/certs/tls.key"), &[]).assert_gist("ready");
    }
}
