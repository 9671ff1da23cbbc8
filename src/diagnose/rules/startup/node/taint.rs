//! A taint keeps pods off a node that is otherwise well.

use crate::diagnose::facts::eviction;
use crate::diagnose::facts::placement;
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::startup::webhook;
use crate::diagnose::vocabulary::why_line;
use crate::diagnose::vocabulary::{Finding, Lead, Nature, Remedy, Rule, kubectl};
use crate::model::objects::{Node, Taint};

pub const RULE: Rule = Rule {
    id: "node-tainted",
    description: "A pod cannot be scheduled because every node that it could use is cordoned, or has a taint that \
        the pod does not tolerate. Taints that a controller removes during startup count as still starting.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

/// Whether something is meant to lift it as the node comes up.
pub fn is_temporary(taint: &Taint) -> bool {
    placement::is_from_condition(taint)
        || ["uninitialized", "not-ready", "unregistered"]
            .iter()
            .any(|end| taint.key.ends_with(end))
}

pub fn finding(case: &Case, node: &Node, taint: &Taint) -> Finding {
    let (id, name) = (node.metadata.id(), &node.metadata.name);
    let key = &taint.key;
    let finding = RULE
        .fault(
            id,
            "tainted",
            format!("Node {name} has the taint {key}, which blocks pods that do not tolerate it."),
        )
        .observed(format!("Taint {key}={}:{:?}.", taint.value, taint.effect));
    if placement::is_cordon(taint) {
        let pods = case.optionally(|| eviction::pods_on(case, name).seen);
        let still_draining = pods
            .iter()
            .any(|pod| eviction::is_awaited(pod, node))
            .then(|| {
                Remedy::look(
                    "The node still has pods. If a drain is under way, see what holds it up",
                    why_line(&node.metadata.id()),
                )
            });
        let uncordon = Remedy::reversible("Uncordon the node, if its maintenance is over")
            .command(kubectl(&["uncordon", name]));
        return Finding {
            state: "cordoned".into(),
            summary: format!("Node {name} is cordoned, so it takes no new pods.").into(),
            ..finding
        }
        .remedies(still_draining)
        .remedy(uncordon);
    }
    if !is_temporary(taint) {
        let lift = kubectl(&["taint", "node", name, &format!("{key}-")]);
        return finding.remedy(
            Remedy::reversible("Remove the taint, or add a toleration to the pods").command(lift),
        );
    }
    finding
        .of_nature(Nature::Waiting)
        .since(
            node.status
                .conditions
                .last_change()
                .or(node.metadata.creation_timestamp),
        )
        .inferred("The controller that set the taint should remove it once the node is up.")
        .suspects(
            placement::is_from_condition(taint).then(|| Lead::Controller("node-controller".into())),
        )
        .caused_by(webhook::refusing_update(case, &node.metadata))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::startup::pod::unschedulable::tests::tainted;
    use crate::diagnose::vocabulary::Report;

    pub fn fixtures() -> [Report; 2] {
        [
            tainted("maintenance"),
            tainted("node-role.kubernetes.io/master"),
        ]
        .map(|it| it.check())
    }
}
