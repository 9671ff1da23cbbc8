//! A machine whose kubelet registered again under another name.

use crate::diagnose::facts::leases::LeaseState;
use crate::diagnose::facts::nodes;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::shell_line;
use crate::diagnose::vocabulary::{Finding, Remedy, Rule};
use crate::model::kind;
use crate::model::objects::Node;

pub const RULE: Rule = Rule {
    id: "node-renamed",
    description: "A node has stopped reporting, and exactly one newer node that does report has the same machine ID \
        and system UUID.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

/// Clones of one image share a machine id, and containers on one host share a UUID, so both must agree.
fn twin<'a>(case: &Case<'a>, node: &Node) -> Option<&'a Node> {
    let ids = |node: &Node| {
        (
            node.status.node_info.machine_id.clone(),
            node.status.node_info.system_uuid.clone(),
        )
    };
    let own = ids(node);
    if own.0.is_empty() && own.1.is_empty() {
        return None;
    }
    let mut others = case.optionally(|| case.all::<Node>(kind::NODE).seen);
    others.retain(|other| other.metadata.name != node.metadata.name && ids(other) == own);
    others.pop().filter(|_| others.is_empty())
}

/// The finding for the old name, from either of the two nodes.
pub fn examine(case: &Case, node: &Node) -> Option<Finding> {
    let twin = twin(case, node)?;
    let is_heard = |node| nodes::lease_state(case, node) == LeaseState::Fresh;
    let (old, new) = if is_heard(node) {
        (twin, node)
    } else {
        (node, twin)
    };
    let last_heard = nodes::lease(case, old).and_then(|lease| lease.last_renewal());
    // Two that ever reported side by side are two machines.
    let took_over = last_heard.is_none_or(|heard| {
        new.metadata
            .creation_timestamp
            .is_some_and(|born| heard.duration_since(born).as_secs() < 60)
    });
    if is_heard(old) || !is_heard(new) || !took_over {
        return None;
    }
    let (id, name) = (old.metadata.id(), &new.metadata.name);
    let summary = format!(
        "The machine of {id} has registered again as {name}. Pods and PVs stay bound to the old name."
    );
    let info = &old.status.node_info;
    let finding = RULE
        .fault(id.clone(), "renamed", summary)
        .since(new.metadata.creation_timestamp)
        .observed(format!(
            "Both nodes have the machine ID {} and the system UUID {}.",
            info.machine_id, info.system_uuid
        ))
        .remedy(Remedy::reversible(format!(
            "Give the host its old name back, or start its kubelet with --hostname-override={}",
            id.name
        )))
        .remedy(Remedy::look(
            "To keep the new name, first see what deleting the old node would affect",
            shell_line(["unwedge", "impact", &format!("node/{}", id.name)]),
        ));
    Some(finding)
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::Fixture;
    use crate::diagnose::vocabulary::Report;

    fn with_uuid(uuid: &str) -> Report {
        let yaml = format!(
            "id: Node/node-a\nstatus: {{nodeInfo: {{machineID: m, systemUUID: u}}}}\n---\n\
             id: Node/node-b\nmetadata: {{creationTimestamp: -4m}}\nstatus: {{nodeInfo: {{machineID: m, systemUUID: {uuid}}}}}\n---\n\
             id: Lease/kube-node-lease/node-a\nspec: {{renewTime: -5m}}"
        );
        Fixture::healthy().with(&yaml).check()
    }

    pub fn fixtures() -> [Report; 2] {
        ["u", "v"].map(with_uuid)
    }

    #[test]
    fn a_clone_is_no_renamed_machine() {
        let [renamed, clone] = fixtures();
        renamed.assert_gist("blocked node-renamed:Node/node-a");
        clone.assert_gist("blocked node-silent:Node/node-a");
    }
}
