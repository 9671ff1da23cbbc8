//! Which nodes a pod may run on.

use crate::model::Requirement;
use crate::model::objects::NodeSelector;
use crate::model::objects::{Effect, Node, NodeSelectorTerm, PodSpec, Taint};

/// The taints that come and go with a node's health. Any other is someone's decision.
const CONDITION_TAINTS: [&str; 6] = [
    "not-ready",
    "unreachable",
    "disk-pressure",
    "memory-pressure",
    "pid-pressure",
    "network-unavailable",
];

pub fn is_from_condition(taint: &Taint) -> bool {
    taint
        .key
        .strip_prefix("node.kubernetes.io/")
        .is_some_and(|name| CONDITION_TAINTS.contains(&name))
}

pub fn is_cordon(taint: &Taint) -> bool {
    taint.key == "node.kubernetes.io/unschedulable"
}

/// By its node name, node selector and required affinity.
pub fn selects(spec: &PodSpec, node: &Node) -> bool {
    spec.node_name
        .non_empty()
        .is_none_or(|name| *name == node.metadata.name)
        && has_labels_for(spec, node)
}

/// By its node selector and required affinity, wherever it is bound now.
pub fn has_labels_for(spec: &PodSpec, node: &Node) -> bool {
    spec.node_selector
        .iter()
        .all(|(key, value)| node.metadata.labels.is(key, value))
        && spec
            .affinity
            .iter()
            .all(|it| matches(&it.node_affinity.required, node))
}

pub fn matches(selector: &NodeSelector, node: &Node) -> bool {
    let meta = &node.metadata;
    let holds = |term: &NodeSelectorTerm| {
        term.match_expressions
            .iter()
            .all(|wanted: &Requirement| wanted.accepts(meta.labels.get(&wanted.key)))
            && term
                .match_fields
                .iter()
                .all(|wanted| wanted.accepts(Some(&meta.name)))
    };
    let terms = &selector.node_selector_terms;
    terms.is_empty() || terms.iter().any(holds)
}

pub fn untolerated<'a>(spec: &PodSpec, node: &'a Node) -> Vec<&'a Taint> {
    let repels = |taint: &&Taint| {
        taint.effect != Effect::PreferNoSchedule
            && !spec
                .tolerations
                .iter()
                .any(|toleration| toleration.tolerates(taint))
    };
    node.spec.taints.iter().filter(repels).collect()
}

/// Whether a DaemonSet with this template belongs on the node. Its controller tolerates cordons and
/// pressure for it, and a node's bad health does not make the pod less needed.
pub fn daemon_belongs(spec: &PodSpec, node: &Node) -> bool {
    selects(spec, node)
        && untolerated(spec, node)
            .iter()
            .all(|taint| is_from_condition(taint) || is_cordon(taint))
}
