//! Many nodes that are silent at once. They have one cause, so they are one finding.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{SILENT, outage};
use crate::diagnose::facts::leases::LeaseState;
use crate::diagnose::facts::nodes;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Remedy, Rule, kubectl, words};
use crate::model::objects::{CROWD_OF_NODES, Node};
use crate::model::{ObjectId, Text, kind};

pub const RULE: Rule = Rule {
    id: "nodes-silent",
    description: "The kubelets of ten or more nodes have stopped reporting, and no cause was found on the nodes \
        themselves. This is one finding, with a count and the labels that only these nodes have. Their pods are not \
        listed.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

#[derive(Default)]
pub struct Crowd {
    members: BTreeSet<Text>,
    pub finding: Option<Finding>,
}

impl Crowd {
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn holds(&self, node: &str) -> bool {
        self.members.contains(node)
    }
}

pub fn of(case: &Case) -> Arc<Crowd> {
    case.once(|| Arc::new(case.optionally(|| gather(case)).unwrap_or_default()))
}

/// For `why`, which was asked about this one node.
pub fn member(case: &Case, id: &ObjectId) -> Option<Finding> {
    let node = (id.kind == kind::NODE).then(|| case.get::<Node>(id).present())??;
    let (own, crowd) = (outage(case, node)?, of(case));
    crowd
        .holds(&id.name)
        .then(|| own.caused_by(crowd.finding.clone()))
}

fn gather(case: &Case) -> Option<Crowd> {
    nodes::want_leases(case);
    let all = case.all::<Node>(kind::NODE).seen;
    let silent: Vec<&Node> = all
        .iter()
        .copied()
        .filter(|node| nodes::lease_state(case, node) != LeaseState::Fresh)
        .collect();
    if silent.len() < CROWD_OF_NODES {
        return None;
    }
    let is_unexplained = |own: &Finding| own.id.rule == SILENT.id && own.causes.is_empty();
    let (silent, own): (Vec<&Node>, Vec<Finding>) = silent
        .into_iter()
        .filter_map(|node| Some((node, outage(case, node).filter(is_unexplained)?)))
        .unzip();
    let gravest = own
        .iter()
        .max_by_key(|own| (own.nature, own.since))
        .filter(|_| own.len() >= CROWD_OF_NODES)?;
    let members: BTreeSet<Text> = silent
        .iter()
        .map(|node| node.metadata.name.clone())
        .collect();
    let summary = format!(
        "The kubelets of {} of {} nodes have stopped reporting.",
        members.len(),
        all.len()
    );
    let heard = own
        .iter()
        .filter_map(|own| own.since)
        .min()
        .zip(gravest.since);
    let finding = RULE
        .fault(ObjectId::component("kubelet"), format!("{} nodes silent", members.len()), summary)
        .of_nature(gravest.nature)
        .since(gravest.since)
        .observed(format!("The nodes are {}.", words::some_of(&members)))
        .observed_all(heard.map(|(first, last)| format!("The first node stopped reporting {}, and the last {}.", case.ago(first), case.ago(last))))
        .observed_all(setting_apart(&silent, &all))
        .inferred("Nodes that fail together share a cause: power, the network, the load balancer of the API server, or a rollout.")
        .remedies(gravest.remedies.first().cloned())
        .remedy(Remedy::look("List the nodes by zone", kubectl(&["get", "nodes", "-L", "topology.kubernetes.io/zone"])))
        .suspects(gravest.leads.clone());
    Some(Crowd {
        members,
        finding: Some(finding),
    })
}

fn setting_apart(silent: &[&Node], all: &[&Node]) -> Option<String> {
    let count = |nodes: &[&Node], key: &Text, value: &Text| {
        nodes
            .iter()
            .filter(|node| node.metadata.labels.is(key, value))
            .count()
    };
    let labels = silent
        .first()
        .filter(|_| silent.len() < all.len())?
        .metadata
        .labels
        .iter();
    let theirs = labels.filter(|(key, value)| {
        [silent, all]
            .iter()
            .all(|nodes| count(nodes, key, value) == silent.len())
    });
    let theirs = words::some_of(theirs.map(|(key, value)| format!("{key}={value}")));
    (!theirs.is_empty())
        .then(|| format!("All of these nodes, and no others, have the label {theirs}."))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    fn with_silent(count: usize) -> Fixture {
        (0..count).fold(Fixture::healthy(), |cluster, n| {
            cluster.with(&format!(
                "id: Node/far-{n}\nmetadata: {{labels: {{zone: far}}}}\nstatus: {{conditions: [{{type: Ready, status: Unknown}}]}}\n---\n\
                 id: Pod/shop/web-{n}\nspec: {{nodeName: far-{n}}}\nstatus: {{phase: Running, conditions: [{{type: Ready, status: 'False'}}]}}"
            ))
        })
    }

    pub fn fixtures() -> [Report; 2] {
        [with_silent(10).check(), with_silent(9).check()]
    }

    #[test]
    fn a_zone_that_goes_dark_is_one_finding() {
        let report = with_silent(40).check();
        report.assert_outline("blocked\nnodes-silent:Component/kubelet");
        assert!(report.says("40 of 42 nodes") && report.says("the label zone=far"));
        with_silent(40)
            .why("node/far-3")
            .assert_gist("blocked nodes-silent:Component/kubelet");
    }
}
