//! Nodes that are silent, not Ready or under pressure, and why.

pub mod clock_skew;
pub mod crowd;
pub mod kubelet_certificate;
pub mod machine_config;
pub mod network;
pub mod renamed;
pub mod sandbox;
pub mod taint;

use super::{api_server, service_order, unit, webhook};
use crate::diagnose::facts::leases::LeaseState;
use crate::diagnose::facts::webhooks::AdmissionRequest;
use crate::diagnose::facts::{hosts, nodes};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Trait;
use crate::diagnose::rules::host;
use crate::diagnose::vocabulary::{Examined, Finding, Nature, Remedy, Rule};
use crate::model::objects::{Lease, Node};
use crate::model::{ObjectId, Truth, kind};

pub const NONE: Rule = Rule {
    id: "no-nodes",
    description: "No node has registered. Not reported for managed clusters, where that is normal.",
    #[cfg(test)]
    fixtures: tests::none_fixtures,
};

pub const SILENT: Rule = Rule {
    id: "node-silent",
    description: "A kubelet has stopped renewing its lease, whatever the node's Ready condition still says.",
    #[cfg(test)]
    fixtures: tests::silent_fixtures,
};

pub const NOT_READY: Rule = Rule {
    id: "node-not-ready",
    description: "A kubelet reports that its node is not Ready. If the node has no network, the network plugin's pod \
        on that node is checked next. The phase is blocked when more than a quarter of the nodes are down, and \
        degraded with fewer.",
    #[cfg(test)]
    fixtures: tests::not_ready_fixtures,
};

pub const SCALED_DOWN: Rule = Rule {
    id: "node-scaled-down",
    description: "A note that an autoscaler is removing a node, or that AKS has deallocated one. The node and its \
        DaemonSet pods do not count as down.",
    #[cfg(test)]
    fixtures: tests::scaled_down_fixtures,
};

pub const PRESSURE: Rule = Rule {
    id: "node-pressure",
    description: "A node is low on memory, disk space or process IDs.",
    #[cfg(test)]
    fixtures: tests::pressure_fixtures,
};

/// Whether so few are out that what runs on each of them still counts as up.
pub fn is_enough(up: usize, of: usize) -> bool {
    up * 4 >= of * 3
}

pub fn phase(case: &Case) -> Examined {
    nodes::want_leases(case);
    let listing = case.all::<Node>(kind::NODE);
    let (retired, serving): (Vec<&Node>, Vec<&Node>) = listing
        .seen
        .iter()
        .partition(|node| nodes::is_retired(case, node));
    let crowd = crowd::of(case);
    let (in_crowd, others): (Vec<&Node>, Vec<&Node>) = serving
        .iter()
        .partition(|node| crowd.holds(&node.metadata.name));
    let out: Vec<_> = others
        .iter()
        .filter_map(|node| outage(case, node))
        .collect();
    let (total, up) = (serving.len(), serving.len() - in_crowd.len() - out.len());
    let notes = retired.iter().filter_map(|node| scaled_down(case, node));
    let examined = Examined {
        is_present: total > 0,
        detail: (total > 0).then(|| format!("{up}/{total}")),
        stopping: none_registered(case).into_iter().collect(),
        impairing: others
            .iter()
            .filter_map(|node| pressure(node))
            .chain(notes)
            .collect(),
        gap: listing.gap,
    };
    examined.with(
        is_enough(up, total),
        out.into_iter().chain(crowd.finding.clone()),
    )
}

pub fn examine(case: &Case, node: &Node) -> Vec<Finding> {
    let of_crowd = |own| match crowd::of(case) {
        crowd if crowd.holds(&node.metadata.name) => crowd.finding.clone(),
        _ => Some(own),
    };
    Vec::from_iter(
        outage(case, node)
            .and_then(of_crowd)
            .or_else(|| pressure(node)),
    )
}

pub fn examine_kubelet(case: &Case, id: &ObjectId) -> Vec<Finding> {
    let own = (id.name == "kubelet").then(|| none_registered(case));
    own.into_iter().flatten().collect()
}

fn none_registered(case: &Case) -> Option<Finding> {
    if !nodes::has_none(case) || nodes::is_parked(case) {
        return None;
    }
    let founded = case
        .object(&ObjectId::cluster(kind::NAMESPACE, "kube-system"))
        .present();
    let registration = AdmissionRequest::create("nodes", "");
    let summary = "No node has registered, so no pod can run.";
    let finding = NONE
        .waiting(ObjectId::component("kubelet"), "no nodes", summary)
        .since(founded.and_then(|namespace| namespace.meta().creation_timestamp))
        .observed("The list of nodes is empty.")
        .remedy(read_kubelet_log(case))
        .caused_by(kubelet_certificate::awaited_by(case, None))
        .caused_by(unit::failing(case))
        .caused_by(webhook::refusing(case, &registration));
    Some(finding.suspects(service_order::ahead_of_kubelet(case)))
}

fn read_kubelet_log(case: &Case) -> Remedy {
    let unit = if case.profile.is(Trait::OneProcess) {
        "microshift"
    } else {
        "kubelet"
    };
    Remedy::look(
        "Check that the machine is on, then read the kubelet's log there",
        format!("journalctl -u {unit} -n 100"),
    )
}

fn outage(case: &Case, node: &Node) -> Option<Finding> {
    if nodes::is_retired(case, node) {
        return scaled_down(case, node);
    }
    let mut outage = match (nodes::lease_state(case, node), nodes::lacks_network(node)) {
        (LeaseState::Fresh, Some(condition)) => {
            return Some(
                network::examine(case, node, condition).caused_by(renamed::examine(case, node)),
            );
        }
        (LeaseState::Fresh, None) => (!node.is_ready()).then(|| not_ready(case, node))?,
        (lease_state, _) => silent(case, node, lease_state),
    };
    let name = &node.metadata.name;
    if hosts::of_node(case, name).is_none() && !case.is_dump() {
        outage.remedies.insert(0, host::read_it(case, name));
    }
    Some(
        outage
            .caused_by(renamed::examine(case, node))
            .caused_by(host::behind_node(case, name)),
    )
}

fn silent(case: &Case, node: &Node, lease_state: LeaseState) -> Finding {
    let id = node.metadata.id();
    let lease = nodes::lease(case, node);
    let heard = lease.and_then(Lease::last_renewal);
    let mut finding = match lease_state {
        LeaseState::Lapsed => {
            let summary = format!(
                "{id} has stopped reporting: the machine is off or disconnected, or its kubelet is down."
            );
            SILENT.fault(id, "silent", summary).since(heard)
        }
        _ => {
            let summary = format!("{id} has not reported since the API server came back.");
            SILENT.waiting(id, "not back yet", summary)
        }
    };
    finding = finding.observed_all(
        heard.map(|moment| format!("The node's Lease was last renewed {}.", case.ago(moment))),
    );
    let posted = nodes::old_heartbeat(case, node).filter(|_| heard.is_none());
    finding = finding.observed_all(posted.map(|moment| {
        format!(
            "The node's kubelet last posted a status {}.",
            case.ago(moment)
        )
    }));
    finding = match node.status.conditions.named("Ready") {
        Some(ready) if ready.status == Truth::True => finding
            .observed("The node still shows Ready. Only the controller manager would change that."),
        Some(ready) => finding.quoting(ready),
        None => finding,
    };
    if lease_state == LeaseState::Lapsed {
        finding = finding
            .caused_by(sandbox::on(case, &node.metadata.name))
            .caused_by(unit::failing(case));
    }
    let refusals = lease.map(|lease| webhook::refusing_update(case, &lease.metadata));
    finding
        .remedy(read_kubelet_log(case))
        .caused_by(kubelet_certificate::awaited_by(
            case,
            Some(&node.metadata.name),
        ))
        .caused_by(refusals.unwrap_or_default())
        .suspects(service_order::ahead_of_kubelet(case))
        .needs(api_server::id())
}

fn not_ready(case: &Case, node: &Node) -> Finding {
    let ready = node.status.conditions.named("Ready");
    let id = node.metadata.id();
    let says = |part: &str| ready.is_some_and(|ready| ready.message.contains(part));
    let (nature, state, summary) = if says("container runtime is down") {
        (
            Nature::Fault,
            "runtime down",
            format!("The container runtime on {id} does not answer the kubelet."),
        )
    } else if says("PLEG is not healthy") && !says("has yet to be successful") {
        (
            Nature::Fault,
            "runtime stuck",
            format!(
                "The container runtime on {id} has stopped reporting containers to the kubelet."
            ),
        )
    } else {
        (
            Nature::Waiting,
            "not ready",
            format!("The kubelet has not reported {id} as Ready."),
        )
    };
    let finding = NOT_READY
        .fault(id, state, summary)
        .of_nature(nature)
        .since(
            ready
                .and_then(|ready| ready.last_transition_time)
                .or(node.metadata.creation_timestamp),
        )
        .remedy(read_kubelet_log(case))
        .caused_by(unit::failing(case))
        .caused_by(webhook::refusing_status(case, &node.metadata));
    finding.quoting_all(ready)
}

fn scaled_down(case: &Case, node: &Node) -> Option<Finding> {
    let taint = nodes::scale_down(case, node).filter(|_| nodes::is_retired(case, node))?;
    let finding = SCALED_DOWN.remark(
        node.metadata.id(),
        "scaled down",
        format!("{} was stopped in a scale-down.", node.metadata.id()),
    );
    Some(finding.observed(format!("The node has the taint {}.", taint.key)))
}

fn pressure(node: &Node) -> Option<Finding> {
    let kinds = [
        ("DiskPressure", "disk space"),
        ("MemoryPressure", "memory"),
        ("PIDPressure", "process IDs"),
    ];
    let (condition, what) = kinds
        .iter()
        .find_map(|(name, what)| Some((node.status.conditions.when(name, Truth::True)?, what)))?;
    let id = node.metadata.id();
    let summary = format!("{id} is low on {what}, so it evicts pods and rejects new ones.");
    let finding = PRESSURE
        .fault(id.clone(), format!("low on {what}"), summary)
        .since(condition.last_transition_time)
        .quoting(condition);
    Some(finding.remedy(Remedy::describe(
        format!("See what uses the node's {what}, and free some"),
        &id,
    )))
}

#[cfg(test)]
pub mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    /// Both nodes as a kubelet and the node controller leave them without a network plugin.
    pub fn without_network(cluster: Fixture) -> Fixture {
        ["a", "b"].iter().fold(cluster, |cluster, letter| {
            cluster.with(&format!("
                id: Node/node-{letter}
                spec: {{taints: [{{key: node.kubernetes.io/not-ready, effect: NoSchedule}}]}}
                status: {{conditions: [{{type: Ready, status: 'False', message: NetworkReady=false, lastTransitionTime: -20s}}]}}
                ---
                id: Pod/kube-system/coredns-{letter}
                status: {{conditions: [{{type: Ready, status: 'False', lastTransitionTime: -20s}}]}}"))
        })
    }

    pub fn none_fixtures() -> [Report; 2] {
        ["Node/*", "Node/node-b"].map(|id| Fixture::healthy().without(id).check())
    }

    pub fn silent_fixtures() -> [Report; 2] {
        ["spec: {renewTime: -5m}", "spec: {renewTime: -9s}"].map(|it| {
            Fixture::healthy()
                .set("Lease/kube-node-lease/node-a", it)
                .check()
        })
    }

    pub fn not_ready_fixtures() -> [Report; 2] {
        [without_network(Fixture::healthy()), Fixture::healthy()].map(|it| it.check())
    }

    pub fn pressure_fixtures() -> [Report; 2] {
        ["True", "False"].map(|it| {
            let disk = format!("{{type: DiskPressure, status: '{it}'}}");
            let status =
                format!("status: {{conditions: [{{type: Ready, status: 'True'}}, {disk}]}}");
            Fixture::healthy().set("Node/node-a", &status).check()
        })
    }

    #[test]
    fn a_lapsed_lease_outweighs_a_ready_condition() {
        let [lapsed, _] = silent_fixtures();
        lapsed.assert_gist("blocked node-silent:Node/node-a");
    }

    #[test]
    fn one_silent_node_among_many_only_degrades() {
        let many = ["c", "d", "e"]
            .iter()
            .fold(Fixture::healthy(), |cluster, letter| {
                cluster.with(&format!(
                "id: Node/node-{letter}\nstatus: {{conditions: [{{type: Ready, status: 'True'}}]}}"
            ))
            });
        many.with("id: Node/node-e\nstatus: {conditions: [{type: Ready, status: Unknown}]}")
            .assert_check("degraded node-silent:Node/node-e");
    }

    #[test]
    fn nodes_that_wait_for_a_starting_network_are_starting() {
        let cluster = without_network(Fixture::healthy()).with(
            "
            id: Pod/kube-flannel/flannel-a
            status: {phase: Pending, conditions: [{type: Ready, status: 'False', lastTransitionTime: -10s}]}",
        );
        cluster.assert_check("starting");
    }

    #[test]
    fn a_crashing_network_is_the_root_and_no_loop() {
        let crash = |letter| {
            format!("
            id: Pod/kube-flannel/flannel-{letter}
            status: {{conditions: [], containerStatuses: [{{name: main, state: {{waiting: {{reason: CrashLoopBackOff}}}}}}]}}")
        };
        let cluster = without_network(Fixture::healthy())
            .with(&crash("a"))
            .with(&crash("b"));
        cluster.assert_check("blocked crash-loop:DaemonSet/kube-flannel/flannel");
    }

    #[test]
    fn a_network_plugin_that_is_gone_blocks_at_once() {
        without_network(Fixture::healthy())
            .without("DaemonSet/kube-flannel/flannel")
            .assert_check("blocked no-network-plugin:Component/network-plugin");
    }

    #[test]
    fn pressure_is_a_warning() {
        let [short_of_disk, _] = pressure_fixtures();
        short_of_disk.assert_gist("degraded node-pressure:Node/node-a");
    }

    fn stopped_with(taint: &str) -> Fixture {
        Fixture::healthy().with(&format!("id: Node/spare\nspec: {{taints: [{{effect: NoSchedule, {taint}}}]}}\nstatus: {{conditions: [{{type: Ready, status: Unknown}}]}}"))
    }

    pub fn scaled_down_fixtures() -> [Report; 2] {
        // The second began a day ago.
        ["1799999900", "1799900000"].map(|began| {
            stopped_with(&format!(
                "key: ToBeDeletedByClusterAutoscaler, value: '{began}'"
            ))
            .check()
        })
    }

    #[test]
    fn a_machine_that_is_off_is_a_fault_except_where_the_provider_keeps_spares() {
        let off = stopped_with("key: node.cloudprovider.kubernetes.io/shutdown");
        off.assert_check("blocked node-silent:Node/spare");
        off.with("id: Node/node-a\nmetadata: {labels: {kubernetes.azure.com/role: agent}}")
            .assert_check("ready");
        stopped_with("key: karpenter.sh/disrupted").assert_check("ready");
    }
}
