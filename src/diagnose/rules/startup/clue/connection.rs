//! A name that does not resolve or an address that does not answer, followed to the Service or what routes it.

use std::net::IpAddr;

use super::{Said, configuration, provider};
use crate::diagnose::facts::leases::{LeaseState, lease_state};
use crate::diagnose::facts::pods;
use crate::diagnose::facts::services::{self, Backing};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::signatures::Next;
use crate::diagnose::rules::startup::{api_server as api, missing, webhook};
use crate::diagnose::vocabulary::Nature;
use crate::diagnose::vocabulary::{Finding, Remedy, Rule, words};
use crate::model::objects::Lease;
use crate::model::objects::ServicePort;
use crate::model::objects::{NetworkPolicy, Pod, Service, TrafficRule};
use crate::model::{Known, Text, kind};
use crate::settings::nearest;

pub const PORT: Rule = Rule {
    id: "service-port",
    description: "A pod cannot connect to a Service that has ready pods. The Service does not have the port, or \
        forwards it to a port that its pods do not declare.",
    #[cfg(test)]
    fixtures: super::tests::port_fixtures,
};

pub const POLICY: Rule = Rule {
    id: "traffic-denied",
    description: "A pod cannot connect or resolve a name, and NetworkPolicies select it or its peer with no rule for \
        the port. A rule's peers are not read, so any rule with the port is assumed to allow the traffic.",
    #[cfg(test)]
    fixtures: super::tests::policy_fixtures,
};

const DNS_PORT: i32 = 53;

fn uses_cluster_dns(pod: &Pod) -> bool {
    match pod.spec.dns_policy.as_str() {
        "ClusterFirstWithHostNet" => true,
        "" | "ClusterFirst" => !pod.spec.host_network,
        _ => false,
    }
}

pub fn name(case: &Case, said: &Said, effect: Finding) -> Finding {
    let id = said
        .capture("host")
        .and_then(|host| services::named(case, host, &said.pod.metadata.namespace));
    let service = id.as_ref().map(|id| (id, case.get::<Service>(id)));
    if !uses_cluster_dns(said.pod) {
        let Some((id, Known::Present(_))) = service else {
            return effect;
        };
        let subject = effect.object().clone();
        let mut effect = effect.observed(format!(
            "{id} exists, but the pod's dnsPolicy does not use the cluster's DNS."
        ));
        let policy = if said.pod.spec.host_network {
            "ClusterFirstWithHostNet"
        } else {
            "ClusterFirst"
        };
        effect.remedies.insert(
            0,
            Remedy::edit(format!("Set dnsPolicy to {policy}"), &subject),
        );
        return effect;
    }
    match service {
        Some((id, Known::Absent)) => {
            effect.caused_by(missing::if_absent(case, id).map(|it| with_namesakes(case, it)))
        }
        // A headless Service has a name only while it has a ready pod.
        Some((id, Known::Present(it)))
            if it.spec.cluster_ip == "None" && services::is_down(case, id) =>
        {
            effect.needs(id.clone())
        }
        _ => {
            let denial = denied(case, said.pod, Direction::Egress, DNS_PORT);
            provider::dns(case, said.pod, effect.caused_by(denial))
        }
    }
}

/// Adds the Service that was probably meant.
fn with_namesakes(case: &Case, absent: Finding) -> Finding {
    let id = absent.object().clone();
    let all = case.all::<Service>(kind::SERVICE).seen;
    let elsewhere = all.iter().find(|it| it.metadata.name == id.name).map(|it| {
        format!(
            "A Service with this name exists in namespace {0}. Its DNS name is {1}.{0}.",
            it.metadata.namespace, id.name
        )
    });
    let beside = all
        .iter()
        .filter(|it| it.metadata.namespace == id.namespace);
    let near = nearest(&id.name, beside.map(|it| it.metadata.name.as_str()));
    absent.observed_all(elsewhere).observed_all(
        near.first()
            .map(|name| format!("A Service with a similar name exists: {name}.")),
    )
}

pub fn address(case: &Case, said: &Said, effect: Finding) -> Finding {
    let Some(host) = said.capture("host") else {
        return effect;
    };
    let Some(service) = services::at(case, host, &said.pod.metadata.namespace) else {
        return effect;
    };
    // Some clients report a name that does not resolve as a refused connection.
    if host.parse::<IpAddr>().is_err() && !uses_cluster_dns(said.pod) {
        return name(case, said, effect);
    }
    let id = service.metadata.id();
    let port = said
        .capture("port")
        .and_then(|port| port.parse::<i32>().ok());
    let effect = if host.parse::<IpAddr>().is_ok() {
        effect.observed(format!("{host} is the address of {id}."))
    } else {
        effect
    };
    if id == services::kubernetes() {
        return provider::routing(case, said.pod, effect.needs(api::id()));
    }
    if !matches!(services::backing(case, service), Backing::Served) {
        return effect.needs(id);
    }
    let mut backends =
        pods::selected(case, &id.namespace, &service.spec.selector.clone().into()).seen;
    backends.retain(|pod| !service.spec.selector.is_empty() && pods::is_serving(case, pod));
    if let Some(port) = port.filter(|_| said.what.signature.next != Some(Next::Service)) {
        let target = backends
            .first()
            .and_then(|pod| Some((*pod, target_port(service, pod, port)?)));
        let cause = wrong_port(service, backends.first().copied(), port).or_else(|| {
            let (backend, target) = target?;
            denied(case, said.pod, Direction::Egress, target)
                .or_else(|| denied(case, backend, Direction::Ingress, target))
        });
        if let Some(cause) = cause {
            let cause = cause.of_nature(effect.nature).since(effect.since);
            return effect.caused_by([cause]);
        }
    }
    provider::routing(case, said.pod, effect)
}

fn target_port(service: &Service, backend: &Pod, port: i32) -> Option<i32> {
    let target = service
        .spec
        .ports
        .iter()
        .find(|it| it.port == port)?
        .target_port
        .non_empty();
    target.map_or(Some(port), |target| {
        backend
            .spec
            .containers
            .iter()
            .find_map(|it| it.port(target))
    })
}

fn wrong_port(service: &Service, backend: Option<&Pod>, port: i32) -> Option<Finding> {
    let id = service.metadata.id();
    // A headless Service's name leads straight to its pods, on any port.
    if matches!(service.spec.cluster_ip.as_str(), "None" | "") {
        return None;
    }
    let summary = match service.spec.ports.iter().find(|it| it.port == port) {
        None => format!(
            "A pod calls {id} on port {port}, but the Service has only {}.",
            words::some_of(service.spec.ports.iter().map(|it| it.port))
        ),
        Some(entry) => {
            let backend = backend?;
            let declared: Vec<i32> = backend
                .spec
                .containers
                .iter()
                .flat_map(|it| &it.ports)
                .map(|it| it.container_port)
                .collect();
            if backend.spec.containers.iter().any(|it| it.ports.is_empty())
                || declared.is_empty()
                || target_port(service, backend, port)
                    .is_some_and(|target| declared.contains(&target))
            {
                return None;
            }
            format!(
                "{id} forwards port {port} to targetPort {}, but its pods declare {}.",
                entry.target_port,
                words::some_of(declared)
            )
        }
    };
    Some(
        PORT.fault(id.clone(), "wrong port", summary)
            .remedy(Remedy::edit(
                "Correct the Service's ports, or the port that the client calls",
                &id,
            )),
    )
}

#[derive(Clone, Copy, Debug)]
enum Direction {
    Ingress,
    Egress,
}

fn denied(case: &Case, pod: &Pod, direction: Direction, port: i32) -> Option<Finding> {
    let mut policies = case
        .all_in::<NetworkPolicy>(kind::NETWORK_POLICY, &pod.metadata.namespace)
        .complete()
        .ok()?;
    let name = format!("{direction:?}");
    policies.retain(|it| {
        it.spec.policy_types.iter().any(|it| *it == name.as_str())
            && it.spec.pod_selector.matches(&pod.metadata.labels)
    });
    let allows = |policy: &&NetworkPolicy| {
        let rules: &[TrafficRule] = match direction {
            Direction::Ingress => &policy.spec.ingress,
            Direction::Egress => &policy.spec.egress,
        };
        rules.iter().any(|rule| rule.may_allow(port))
    };
    if pod.spec.host_network || policies.iter().any(allows) {
        return None;
    }
    let id = policies.first()?.metadata.id();
    let summary = format!(
        "{id} selects pod {}, and no NetworkPolicy allows {} for that pod on port {port}.",
        pod.metadata.name,
        name.to_lowercase()
    );
    let finding = POLICY
        .fault(id.clone(), "denies traffic", summary)
        .inferred("The network plugin is assumed to enforce NetworkPolicies.");
    Some(finding.remedy(Remedy::edit(
        format!("Add an {} rule for port {port}", name.to_lowercase()),
        &id,
    )))
}

/// A client of the API server that gets no answer, while we do.
pub fn api_server(case: &Case, said: &Said, effect: Finding) -> Finding {
    let mut effect = effect.needs(api::id());
    if said.line.contains("lease") || said.line.contains("election") {
        let mut leases = case
            .all_in::<Lease>(kind::LEASE, &said.pod.metadata.namespace)
            .seen;
        leases.retain(|lease| lease_state(case, lease) == LeaseState::Lapsed);
        let stalling = |lease: &&Lease| {
            [
                webhook::refusing_update(case, &lease.metadata),
                webhook::slow::on_lease(case, &lease.metadata),
            ]
            .concat()
        };
        effect = effect.caused_by(leases.first().map(stalling).unwrap_or_default());
    }
    let service = case.get::<Service>(&services::kubernetes()).present();
    let host = said
        .capture("host")
        .filter(|host| service.is_none_or(|it| it.spec.cluster_ip != **host));
    let Some(host) = host.filter(|host| !host.starts_with("kubernetes.default")) else {
        return if said.pod.is_mirror() {
            effect
        } else {
            provider::routing(case, said.pod, effect)
        };
    };
    let served = services::addresses(case, &services::kubernetes());
    let port = said.capture("port").map_or("443", Text::as_str);
    let is_served = |(address, number): &(&Text, i32)| {
        number.to_string() == port && (host.parse::<IpAddr>().is_err() || *address == host)
    };
    // A load balancer is no endpoint, but one that we reach it through is a right address.
    let is_ours = case
        .snapshot
        .origin
        .server
        .contains(&format!("//{host}:{port}"));
    if is_ours || served.is_empty() || served.iter().any(is_served) {
        return effect;
    }
    let listed = words::some_of(
        served
            .iter()
            .map(|(address, port)| format!("{address}:{port}")),
    );
    let summary = format!(
        "{} calls the API server at {host}:{port} and gets no answer. The API server's own address is {listed}.",
        said.container
    );
    // The right host with the wrong port will not come right by waiting.
    let is_certain = served.iter().any(|(address, _)| *address == host);
    let effect = if is_certain {
        effect.of_nature(Nature::Fault)
    } else {
        effect
    };
    configuration::wrong_setting(said, summary.clone(), effect.observed(summary))
}

/// A port that is given by a name which no ready pod has is left out of the endpoints.
pub fn unknown_port_name(case: &Case, service: &Service) -> Option<Finding> {
    let is_name = |target: &Text| !target.is_empty() && target.parse::<u16>().is_err();
    let mut named = service
        .spec
        .ports
        .iter()
        .filter(|it| is_name(&it.target_port) && !service.spec.selector.is_empty())
        .peekable();
    named.peek()?;
    let backends = pods::selected(
        case,
        &service.metadata.namespace,
        &service.spec.selector.clone().into(),
    )
    .seen;
    let has = |pod: &&Pod, name: &str| pod.spec.all_containers().any(|it| it.port(name).is_some());
    // Charts list ports that only some setups use, so one that works is enough.
    let is_dead = |port: &&ServicePort| !backends.iter().any(|pod| has(pod, &port.target_port));
    let dead: Vec<_> = named.filter(is_dead).collect();
    let first = dead
        .first()
        .filter(|_| dead.len() == service.spec.ports.len())?;
    let names = backends
        .first()?
        .spec
        .containers
        .iter()
        .flat_map(|it| &it.ports)
        .map(|it| {
            format!("{} {}", it.name, it.container_port)
                .trim()
                .to_owned()
        });
    let id = service.metadata.id();
    let summary = format!(
        "{id} has targetPort {}, but none of its pods has a port with that name.",
        first.target_port
    );
    let declared = Some(words::some_of(names))
        .filter(|it| !it.is_empty())
        .map(|it| format!("The pods' ports are {it}."));
    Some(
        PORT.fault(id.clone(), "wrong port", summary)
            .observed_all(declared)
            .remedy(Remedy::edit("Correct the Service's targetPort", &id)),
    )
}
