//! Rules about a node's host. Most state is judged twice: as a warning for the next start, and as the cause of a
//! program that is down now.

pub mod certificates;
pub mod files;
pub mod machine;
pub mod network;
pub mod next_boot;
mod procedure;
pub mod static_pods;
#[cfg(test)]
pub mod tests;
mod trail;
pub mod units;

use crate::diagnose::facts::hosts::{self, Site};
use crate::diagnose::facts::journal;
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::HostStage;
use crate::diagnose::knowledge::signatures::Recognised;
use crate::diagnose::vocabulary::{Examined, Finding, Nature, Remedy, shell_line};
use crate::model::Gap;
use crate::model::host::UnitRole;

pub fn phase(case: &Case, stage: HostStage) -> Examined {
    let (sites, gaps) = case.tracking(|| hosts::all(case));
    let unread = gaps.into_iter().map(|(_, gap)| Examined::unseen(gap));
    sites
        .iter()
        .map(|site| examine(case, site, stage))
        .chain(unread)
        .collect()
}

fn examine(case: &Case, site: &Site, stage: HostStage) -> Examined {
    let warning_of = |findings: Vec<Finding>| Examined {
        impairing: findings,
        ..Examined::present([])
    };
    let of_roles = |roles: &[UnitRole]| -> Examined {
        site.units
            .iter()
            .filter(|unit| roles.contains(&unit.role))
            .map(|unit| units::examine(case, site, unit))
            .collect()
    };
    // A user who may read the cluster need not be root on its node to get a verdict.
    let needing_root = |examined: Examined| match (site.is_root, journal::is_alone(case)) {
        (true, _) => examined,
        (false, true) => examined.and(Examined::unseen(Gap::Forbidden)),
        (false, false) => Examined {
            is_present: true,
            detail: Some("as far as seen without root".into()),
            gap: Some(Gap::NotCaptured),
            ..examined
        },
    };
    match stage {
        HostStage::Machine => warning_of(machine::examine(site)),
        HostStage::Network => warning_of(network::examine(site)),
        _ if site.layout.name.is_empty() && site.target.is_empty() && !journal::is_alone(case) => {
            Examined::default()
        }
        _ if site.layout.name.is_empty() && case.is_dump() => Examined::unseen(Gap::NotCaptured),
        _ if site.layout.name.is_empty() => Examined::unseen(Gap::Failed(
            format!("{} is no node of a known distribution", site.name).into(),
        )),
        HostStage::Runtime => of_roles(&[UnitRole::Runtime]),
        HostStage::Kubelet => of_roles(&[UnitRole::Datastore, UnitRole::Node]),
        HostStage::Certificates => {
            // Connections that are open outlive their certificates.
            let is_answering = case.is_reachable() && !journal::is_alone(case);
            let found = Vec::from_iter(certificates::invalid(site));
            let is_present = !site.certificates.is_empty();
            needing_root(
                Examined {
                    is_present,
                    ..warning_of(certificates::examine(site))
                }
                .with(is_answering, found),
            )
        }
        HostStage::StaticPods if site.layout.static_pods.is_empty() => Examined::default(),
        HostStage::StaticPods => needing_root(static_pods::examine(case, site)),
    }
}

/// What keeps the API server down on the control-plane hosts that have been read.
pub fn behind_api_server(case: &Case) -> Vec<Finding> {
    let of_site = |site: &Site| {
        let pods = ["kube-apiserver", "etcd"]
            .into_iter()
            .find_map(|pod| static_pods::down(case, site, pod));
        let found = Vec::from_iter(pods.or_else(|| {
            units::first_down(case, site).filter(|_| site.static_pods().next().is_none())
        }));
        let known = [
            certificates::invalid(site),
            certificates::uncovered(site),
            network::address(site),
        ];
        if found.is_empty() {
            known.into_iter().flatten().collect()
        } else {
            found
        }
    };
    hosts::all(case)
        .iter()
        .filter(|site| site.is_control_plane())
        .flat_map(of_site)
        .collect()
}

/// What keeps this node's kubelet from its work.
pub fn behind_node(case: &Case, node: &str) -> Vec<Finding> {
    let Some(site) = hosts::of_node(case, node) else {
        return Vec::new();
    };
    let of_kubelet =
        certificates::invalid(&site).filter(|_| certificates::kubelets_has_ended(&site));
    let known = [
        network::name(&site),
        network::address(&site),
        of_kubelet,
        files::resolver(&site),
    ];
    units::first_down(case, &site)
        .map_or_else(|| known.into_iter().flatten().collect(), |down| vec![down])
}

/// What keeps a pod of the control plane down, on that node or else on any host.
pub fn behind_static_pod(case: &Case, node: Option<&str>, pod: &str) -> Vec<Finding> {
    let sites = node.map_or_else(
        || case.optionally(|| hosts::all(case)),
        |node| Vec::from_iter(hosts::of_node(case, node)),
    );
    sites
        .iter()
        .filter_map(|site| static_pods::down(case, site, pod))
        .collect()
}

/// What keeps a node's pods from the addresses of Services.
pub fn behind_routing(case: &Case, node: &str) -> Vec<Finding> {
    let found = hosts::of_node(case, node)
        .into_iter()
        .flat_map(|site| [network::route(&site), network::forwarding(&site)]);
    found
        .flatten()
        .map(|it| it.of_nature(Nature::Fault))
        .collect()
}

/// The line that would read a host. Nothing logs in to an address from the cluster unless the user runs it.
pub fn read_it(case: &Case, target: &str) -> Remedy {
    let mut tried = case.snapshot.host_targets().filter(|it| !it.is_empty());
    if let Some(failed) =
        tried.find(|it| matches!(case.optionally(|| case.host(it)), Err(Gap::Failed(_))))
    {
        let advice = format!(
            "unwedge could not log in to {failed}. Make this work without a prompt, then run unwedge again"
        );
        return Remedy::look(advice, shell_line(["ssh", failed, "true"]));
    }
    Remedy::look(
        "Run unwedge again with --ssh, to inspect the host, or run it on the host itself",
        shell_line(["unwedge", "check", "--ssh", target]),
    )
}

/// A line to run on the host, as it is typed here.
fn on_host(site: &Site, line: &str) -> String {
    site.target.non_empty().map_or_else(
        || line.to_owned(),
        |target| shell_line(["ssh", target, &format!("sudo {line}")]),
    )
}

/// An admin's kubeconfig ends with the rest.
pub fn behind_credentials(case: &Case) -> Vec<Finding> {
    hosts::all(case)
        .iter()
        .filter(|site| site.is_control_plane())
        .filter_map(certificates::invalid)
        .collect()
}

/// What a container's line says of its host, if that has been read and agrees.
pub fn behind_line(case: &Case, node: &str, program: &str, known: &Recognised) -> Option<Finding> {
    trail::confirmed(&hosts::of_node(case, node)?, program, known)
}
