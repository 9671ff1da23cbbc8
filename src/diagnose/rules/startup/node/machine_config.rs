//! A node on which OpenShift's machine-config daemon cannot apply its configuration.

use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Examined, Finding, Remedy, Rule, kubectl};
use crate::model::objects::Node;
use crate::model::{Condition, Known, ObjectId, kind};

pub const RULE: Rule = Rule {
    id: "node-config-degraded",
    description: "The machine-config daemon says that it cannot bring a node to its desired configuration. That \
                  degrades the node's pool and the machine-config operator.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn check(case: &Case) -> Examined {
    Examined::impaired(
        case.all::<Node>(kind::NODE)
            .seen
            .into_iter()
            .filter_map(examine),
    )
}

pub fn examine(node: &Node) -> Option<Finding> {
    let noted = |key: &str| {
        node.metadata
            .annotations
            .get(&format!("machineconfiguration.openshift.io/{key}"))
    };
    let state =
        noted("state").filter(|state| matches!(state.as_str(), "Degraded" | "Unreconcilable"))?;
    let reason = noted("reason").map_or("it gives no reason", |reason| reason);
    Some(finding(node.metadata.id(), reason).observed(format!(
        "The node's annotation machineconfiguration.openshift.io/state is {state}."
    )))
}

/// The nodes behind a condition of the machine-config operator, which quotes them as `Node NAME is reporting: "…"`.
pub fn behind(case: &Case, condition: &Condition) -> Vec<Finding> {
    let quoted = condition
        .message
        .split("Node ")
        .filter_map(|rest| rest.split_once(" is reporting: "));
    let unseen = quoted.filter_map(|(name, reason)| {
        let (id, reason) = (
            ObjectId::cluster(kind::NODE, name),
            reason.trim_matches(['\\', '"', ')', ',', ' ']),
        );
        matches!(case.object(&id), Known::Unseen(_)).then(|| {
            finding(id, reason)
                .inferred("The machine-config operator reports this error. The node itself could not be read.")
        })
    });
    unseen.chain(check(case).impairing).collect()
}

fn finding(node: ObjectId, reason: &str) -> Finding {
    let on_node = format!("spec.nodeName={}", node.name);
    let daemon = [
        "get",
        "pods",
        "-n",
        "openshift-machine-config-operator",
        "--field-selector",
        &on_node,
    ];
    RULE.fault(
        node,
        "config degraded",
        format!("The machine-config daemon cannot update this node: {reason}"),
    )
    .remedy(Remedy::look(
        "Fix the reported error. The machine-config daemon on the node then tries again",
        kubectl(&daemon),
    ))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    pub fn fixtures() -> [Report; 2] {
        ["Degraded", "Working"].map(|state| {
            let annotations = format!("{{machineconfiguration.openshift.io/state: {state}, machineconfiguration.openshift.io/reason: no image}}");
            Fixture::healthy().with(&format!("id: Node/node-a\nmetadata: {{annotations: {annotations}}}")).check()
        })
    }
}
