//! Nodes that have no pod network, and the plugin that should give them one.

use super::NOT_READY;
use crate::diagnose::facts::{nodes, placement, pods, system};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Trait;
use crate::diagnose::vocabulary::{Finding, Lead, Remedy, Rule, kubectl, words};
use crate::model::objects::{Node, Workload};
use crate::model::{Condition, Gap, ObjectId, kind};

pub const NO_PLUGIN: Rule = Rule {
    id: "no-network-plugin",
    description: "Several nodes have no pod network, and no network plugin was found.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn examine(case: &Case, node: &Node, condition: &Condition) -> Finding {
    let summary = format!(
        "{} has no pod network, so only hostNetwork pods can start there.",
        node.metadata.id()
    );
    let finding = NOT_READY
        .waiting(node.metadata.id(), "no network", summary)
        .since(condition.last_transition_time)
        .quoting(condition);
    let providers = system::network_workloads(case);
    let is_meant_for_it = providers
        .seen
        .iter()
        .any(|workload| placement::daemon_belongs(workload.pod_spec(), node));
    if is_meant_for_it
        || case.profile.is(Trait::BuiltInNetwork)
        || nodes::is_self_contained(case, node)
    {
        return finding.suspects(missing_on(case, &node.metadata.name));
    }
    let all = case.all::<Workload>(kind::DAEMON_SET).seen;
    // A plugin that the profile does not know would still have an agent on the host's network.
    let could_provide = |workload: &&Workload| {
        workload.pod_spec().host_network && !workload.metadata.name.contains("proxy")
    };
    let strangers: Vec<_> = all
        .into_iter()
        .filter(could_provide)
        .filter(|_| providers.seen.is_empty())
        .collect();
    let is_certain = providers.gap.is_none() && strangers.is_empty();
    let shared = providers.seen.is_empty().then(|| {
        case.once_for(providers.gap.clone(), || {
            no_plugin(case, providers.gap.as_ref())
        })
    });
    let finding = finding.suspects(
        strangers
            .iter()
            .map(|workload| Lead::Working(workload.metadata.id())),
    );
    match shared.flatten().filter(|_| strangers.is_empty()) {
        Some(cause) => finding.caused_by([cause.waiting_if(!is_certain)]),
        None if providers.gap.is_some() => finding,
        None => finding
            .waiting_if(!is_certain)
            .observed(
                "No DaemonSet of a known network plugin targets this node.",
            )
            .remedy(list_daemons(
                "Install the network plugin again, or make its nodeSelector and tolerations match this node",
            )),
    }
}

fn no_plugin(case: &Case, gap: Option<&Gap>) -> Option<Finding> {
    let all = case.all::<Node>(kind::NODE).seen;
    let lacking: Vec<&Condition> = all
        .iter()
        .filter_map(|node| nodes::lacks_network(node))
        .collect();
    // Where DaemonSets are unseen, one node that has its network shows that there is a plugin.
    if lacking.len() < 2 || (gap.is_some() && all.iter().any(|node| node.is_ready())) {
        return None;
    }
    let summary = format!(
        "No network plugin has set up {}, so ordinary pods cannot start there.",
        words::count(lacking.len(), "node")
    );
    let finding = NO_PLUGIN
        .fault(
            ObjectId::component("network-plugin"),
            if gap.is_some() {
                "not working"
            } else {
                "missing"
            },
            summary,
        )
        .since(
            lacking
                .iter()
                .filter_map(|condition| condition.last_transition_time)
                .max(),
        )
        .quoting(lacking[0])
        .remedy(list_daemons(
            "Install a network plugin, such as Calico, Cilium or Flannel, if the cluster has none",
        ));
    Some(match gap {
        Some(gap) => finding.inferred(format!(
            "No network plugin is among the DaemonSets that were read. The others could not be read ({gap})."
        )),
        None => finding.observed("No DaemonSet is a network plugin."),
    })
}

fn list_daemons(advice: &str) -> Remedy {
    Remedy::look(advice, kubectl(&["get", "daemonsets", "-A", "-o", "wide"]))
}

/// The network workloads that have no ready pod on this node.
pub fn missing_on(case: &Case, node: &str) -> Vec<Lead> {
    let is_missing = |workload: &&_| {
        !pods::of(case, workload)
            .seen
            .iter()
            .any(|pod| pod.spec.node_name == node && pod.is_ready())
    };
    let providers = system::network_workloads(case).seen;
    providers
        .into_iter()
        .filter(is_missing)
        .map(|workload| Lead::Working(workload.metadata.id()))
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    fn without_network(nodes: &[&str]) -> Report {
        let unready = "status: {conditions: [{type: Ready, status: 'False', message: NetworkReady=false, lastTransitionTime: -1h}]}";
        let cluster = Fixture::healthy()
            .without("DaemonSet/kube-flannel/*")
            .without("Pod/kube-flannel/*");
        nodes
            .iter()
            .fold(cluster, |cluster, node| {
                cluster.with(&format!("id: Node/{node}\n{unready}"))
            })
            .check()
    }

    pub fn fixtures() -> [Report; 2] {
        [
            without_network(&["node-a", "node-b"]),
            without_network(&["node-a"]),
        ]
    }
}
