//! No node fits a pod. The reason is worked out from the nodes, since the scheduler's words vary.

use super::{claims, opening};
use crate::diagnose::facts::autoscaling::{self, ScaleUp};
use crate::diagnose::facts::{events, nodes, placement, quantity};
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::startup::node::taint;
use crate::diagnose::vocabulary::{Finding, Nature, Remedy, Rule, words};
use crate::model::objects::{Node, Pod, Taint};
use crate::model::{ObjectId, Truth, kind};

pub const RULE: Rule = Rule {
    id: "no-node-fits",
    description: "The scheduler finds no node for a pod. Nodes that are down or tainted, and PVCs that are missing, \
        unbound or being deleted, are checked next. Otherwise the pod's own requirements are the root cause. A node \
        that an autoscaler is adding counts as still starting.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn examine(case: &Case, pod: &Pod, subject: &ObjectId) -> Option<Finding> {
    let verdict = pod
        .status
        .conditions
        .when("PodScheduled", Truth::False)
        .filter(|verdict| verdict.reason == "Unschedulable")?;
    let finding = RULE
        .fault(
            subject.clone(),
            "no node fits",
            opening(
                subject,
                "cannot be scheduled on any node.",
                "cannot be scheduled on any node.",
            ),
        )
        .since(verdict.last_transition_time)
        .observed(format!(
            "The scheduler reports for pod {}: {}",
            pod.metadata.name, verdict.message
        ))
        .remedy(Remedy::edit(
            "Change the pod requirement that the scheduler reports, or add a node that meets it",
            subject,
        ))
        .suspects(claims(pod));
    let finding = match case.all::<Node>(kind::NODE).complete() {
        Ok(nodes) if nodes.is_empty() => finding
            .of_nature(Nature::Waiting)
            .needs(ObjectId::component("kubelet")),
        Ok(mut all) => {
            all.retain(|node| !nodes::is_retired(case, node));
            with_nodes(case, pod, &all, finding)
        }
        Err(_) => finding.of_nature(Nature::Waiting),
    };
    Some(
        match autoscaling::scale_up(case, pod, verdict.last_transition_time) {
            Some(ScaleUp::UnderWay(event)) => finding
                .of_nature(Nature::Waiting)
                .since(None)
                .observed(events::quote(case, event)),
            Some(ScaleUp::Refused(event)) => finding.observed(events::quote(case, event)),
            Some(ScaleUp::Possible) => finding.of_nature(Nature::Waiting),
            None => finding,
        },
    )
}

fn with_nodes(case: &Case, pod: &Pod, nodes: &[&Node], finding: Finding) -> Finding {
    let selected: Vec<&Node> = nodes
        .iter()
        .copied()
        .filter(|node| placement::selects(&pod.spec, node))
        .collect();
    if selected.is_empty() {
        return finding.observed("No node has the labels that the pod requires.");
    }
    let roomy: Vec<&Node> = selected
        .iter()
        .copied()
        .filter(|node| could_hold(node, pod))
        .collect();
    if roomy.is_empty() {
        return finding
            .observed("The pod requests more CPU or memory than any matching node has in total.");
    }
    let is_lasting = |taint: &Taint| !taint::is_temporary(taint) && !placement::is_cordon(taint);
    let lasting = |node: &Node| {
        placement::untolerated(&pod.spec, node)
            .into_iter()
            .find(|taint| is_lasting(taint))
            .cloned()
    };
    let open: Vec<&Node> = roomy
        .iter()
        .copied()
        .filter(|node| lasting(node).is_none())
        .collect();
    if open.is_empty() {
        let taints: Vec<_> = roomy
            .iter()
            .filter_map(|node| Some((*node, lasting(node)?)))
            .collect();
        let keys: std::collections::BTreeSet<_> =
            taints.iter().map(|(_, taint)| &taint.key).collect();
        // A taint that reserves some nodes is by design. One that shuts the whole cluster is the fault.
        let shuts_all = nodes.iter().all(|node| lasting(node).is_some());
        let at_fault = taints
            .iter()
            .filter(|(_, taint)| shuts_all && !taint.key.starts_with("node-role.kubernetes.io/"));
        return finding
            .observed(format!(
                "The pod does not tolerate {}.",
                words::some_of(keys)
            ))
            .caused_by(at_fault.map(|(node, taint)| taint::finding(case, node, taint)));
    }
    let last_change = open
        .iter()
        .filter_map(|node| node.status.conditions.last_change())
        .max();
    let is_outdated = last_change >= finding.since && finding.since.is_some();
    let mut finding = if is_outdated {
        finding.of_nature(Nature::Waiting).since(last_change)
    } else {
        finding
    };
    for node in open {
        if let Some(taint) = placement::untolerated(&pod.spec, node).first() {
            let own_trouble = crate::diagnose::rules::startup::node::examine(case, node);
            finding = if own_trouble.is_empty() {
                finding.caused_by([taint::finding(case, node, taint)])
            } else {
                finding.needs(node.metadata.id())
            };
        }
    }
    finding
}

/// Whether the pod would fit if the node were empty.
fn could_hold(node: &Node, pod: &Pod) -> bool {
    ["cpu", "memory"].iter().all(|resource| {
        let requested: f64 = pod
            .spec
            .containers
            .iter()
            .filter_map(|container| quantity::parse(container.resources.requests.get(resource)?))
            .sum();
        node.status
            .allocatable
            .get(resource)
            .and_then(|amount| quantity::parse(amount))
            .is_none_or(|room| requested <= room)
    })
}

#[cfg(test)]
pub mod tests {
    use crate::diagnose::fixture::{Fixture, Report};
    use crate::diagnose::rules::startup::pod::tests::dns_pods;

    fn unschedulable(spec: &str) -> Fixture {
        dns_pods(&format!("
            spec: {{nodeName: '', {spec}}}
            status: {{phase: Pending, conditions: [{{type: PodScheduled, status: 'False', reason: Unschedulable, lastTransitionTime: -5s}}]}}"))
    }

    pub fn tainted(key: &str) -> Fixture {
        let taint = |name| {
            format!("id: Node/{name}\nspec: {{taints: [{{key: {key}, effect: NoSchedule}}]}}")
        };
        unschedulable("")
            .with(&taint("node-a"))
            .with(&taint("node-b"))
    }

    pub fn fixtures() -> [Report; 2] {
        [
            unschedulable("nodeSelector: {zone: moon}"),
            dns_pods("spec: {nodeName: ''}"),
        ]
        .map(|it| it.check())
    }

    #[test]
    fn demands_that_no_node_meets_are_the_root() {
        for spec in [
            "nodeSelector: {zone: moon}",
            "containers: [{resources: {requests: {cpu: 64}}}]",
        ] {
            unschedulable(spec).assert_check("blocked no-node-fits:Deployment/kube-system/coredns");
        }
    }

    #[test]
    fn taints_that_shut_the_whole_cluster_are_the_root() {
        for key in ["maintenance", "node.kubernetes.io/unschedulable"] {
            tainted(key).assert_check("blocked node-tainted:Node/node-a node-tainted:Node/node-b");
        }
    }

    #[test]
    fn a_taint_that_is_about_to_be_lifted_is_waited_for() {
        let just_ready = |name| {
            format!(
                "id: Node/{name}\nstatus: {{conditions: [{{type: Ready, status: 'True', lastTransitionTime: -1s}}]}}"
            )
        };
        let cluster = tainted("node.kubernetes.io/not-ready")
            .with(&just_ready("node-a"))
            .with(&just_ready("node-b"));
        cluster.assert_check("starting");
    }
}
