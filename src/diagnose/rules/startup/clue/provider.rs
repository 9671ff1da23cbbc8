//! The system pods that carry another pod's traffic. They may read Ready and do nothing, so their logs are read.

use jiff::SignedDuration;

use crate::diagnose::facts::{boot, container_logs, pods, system};
use crate::diagnose::knowledge::{Case, PATIENCE};
use crate::diagnose::rules::host;
use crate::diagnose::rules::startup::missing;
use crate::diagnose::vocabulary::{Finding, Rule};
use crate::model::objects::{Pod, Workload};
use crate::model::{LogLine, ObjectId, kind};

pub const RULE: Rule = Rule {
    id: "ready-but-failing",
    description: "A pod cannot reach a Service or resolve a name. The service proxy, network plugin or DNS server \
        that it depends on is Ready, but logs that it is failing.",
    #[cfg(test)]
    fixtures: super::tests::provider_fixtures,
};

/// Every component logs errors for this long after the API server comes back.
const SETTLING: SignedDuration = SignedDuration::from_secs(10);

/// Network plugins that may route Services in place of kube-proxy.
const REPLACEMENTS: [&str; 5] = ["cilium", "kube-router", "antrea", "ovn", "calico"];

/// Each relies only on those before it, so following them ends.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Provider {
    Proxy,
    Network,
    Dns,
}

impl Provider {
    fn workloads<'a>(self, case: &Case<'a>) -> Vec<&'a Workload> {
        match self {
            Self::Proxy => system::of_phase(case, system::SERVICE_PROXY),
            Self::Network => case.optionally(|| system::network_workloads(case).seen),
            Self::Dns => system::of_phase(case, system::DNS),
        }
    }

    fn serves(self, case: &Case, pod: &Pod) -> bool {
        let owner = pods::workload_of(case, &pod.metadata);
        let is_one_of = |it: Self| {
            it.workloads(case)
                .iter()
                .any(|workload| Some(workload.metadata.id()) == owner)
        };
        [Self::Proxy, Self::Network, Self::Dns]
            .into_iter()
            .filter(|&it| it <= self)
            .all(|it| !is_one_of(it))
    }

    fn suspect(self, case: &Case, pod: &Pod, mut effect: Finding) -> Finding {
        if !self.serves(case, pod) {
            return effect;
        }
        for workload in self.workloads(case) {
            let mut own = pods::of(case, workload).seen;
            let is_per_node = workload.metadata.kind == kind::DAEMON_SET;
            own.retain(|it| {
                it.is_active() && (!is_per_node || it.spec.node_name == pod.spec.node_name)
            });
            effect = match own.iter().find(|it| pods::is_serving(case, it)) {
                Some(ready) => {
                    let cause = failing(case, workload, ready, &effect);
                    effect.caused_by(cause)
                }
                None if workload.desired() == 0 && is_per_node => effect,
                None => effect.needs(workload.metadata.id()),
            };
        }
        effect
    }
}

/// No Service's address works without the proxy on the pod's own node.
pub fn routing(case: &Case, pod: &Pod, effect: Finding) -> Finding {
    let has_proxy = !Provider::Proxy.workloads(case).is_empty();
    let effect = Provider::Proxy
        .suspect(case, pod, effect)
        .caused_by(host::behind_routing(case, &pod.spec.node_name));
    network(
        case,
        pod,
        effect.caused_by((!has_proxy).then(|| deleted_proxy(case)).flatten()),
    )
}

pub fn network(case: &Case, pod: &Pod, effect: Finding) -> Finding {
    match pod.spec.host_network {
        true => effect,
        false => Provider::Network.suspect(case, pod, effect),
    }
}

pub fn dns(case: &Case, pod: &Pod, effect: Finding) -> Finding {
    let phases = case
        .profile
        .phases
        .iter()
        .filter(|phase| phase.id == system::DNS);
    let services: Vec<&ObjectId> = phases.flat_map(|phase| &phase.services).collect();
    let mut effect = routing(case, pod, Provider::Dns.suspect(case, pod, effect));
    if Provider::Dns.serves(case, pod) {
        for &service in &services {
            let is_expected = services.len() == 1 && system::dns_lacks_a_service(case);
            if is_expected || case.object(service).present().is_some() {
                effect = effect.needs(service.clone());
            }
        }
    }
    effect
}

/// kubeadm leaves kube-proxy's ConfigMap behind, and so shows that the cluster once had it.
fn deleted_proxy(case: &Case) -> Option<Finding> {
    let id = ObjectId::new(kind::DAEMON_SET, "kube-system", "kube-proxy");
    let is_replacement = |it: &&Workload| {
        REPLACEMENTS
            .iter()
            .any(|name| it.metadata.name.contains(name))
    };
    if Provider::Network.workloads(case).iter().any(is_replacement) {
        return None;
    }
    case.object(&id.sibling(kind::CONFIG_MAP, &id.name))
        .present()?;
    Some(missing::if_absent(case, &id)?.inferred(
        "The kube-proxy ConfigMap still exists, and nothing else that routes Services was found.",
    ))
}

fn failing(case: &Case, workload: &Workload, pod: &Pod, effect: &Finding) -> Option<Finding> {
    let settled = boot::api_return(case).and_then(|back| back.checked_add(SETTLING).ok());
    let is_current = |line: &LogLine| {
        line.at.is_some_and(|at| {
            settled.is_none_or(|settled| at > settled) && case.now().duration_since(at) < PATIENCE
        })
    };
    pod.spec.containers.iter().find_map(|container| {
        let clue = container_logs::of_running(case, pod, &container.name, is_current)?;
        let summary = format!(
            "The pod of {} on {} is Ready, but {}.",
            workload.metadata.id(),
            pod.spec.node_name,
            clue.means()?
        );
        let finding = RULE
            .fault(workload.metadata.id(), "ready, but failing", summary)
            .of_nature(effect.nature)
            .since(effect.since);
        Some(super::explain(case, &clue, pod, &container.name, finding))
    })
}
