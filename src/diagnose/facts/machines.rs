//! A machine's node and its lifecycle hooks.

use crate::diagnose::knowledge::Case;
use crate::model::kind;
use crate::model::objects::{LifecycleHook, Machine, Node};

/// A management cluster's machines have their nodes in other clusters, where the same names may be used.
pub fn node_of<'a>(case: &Case<'a>, machine: &Machine) -> Option<&'a Node> {
    let node = case.get::<Node>(&machine.node()?).present()?;
    let ids = machine
        .spec
        .provider_id
        .non_empty()
        .zip(node.spec.provider_id.non_empty());
    (machine.metadata.kind == kind::OPENSHIFT_MACHINE
        || ids.is_none_or(|(own, other)| own == other))
    .then_some(node)
}

pub fn pre_drain_hooks(machine: &Machine) -> Vec<LifecycleHook> {
    hooks(
        machine,
        &machine.spec.lifecycle_hooks.pre_drain,
        "pre-drain",
    )
}

pub fn pre_terminate_hooks(machine: &Machine) -> Vec<LifecycleHook> {
    hooks(
        machine,
        &machine.spec.lifecycle_hooks.pre_terminate,
        "pre-terminate",
    )
}

/// On Cluster API a hook is an annotation, and its name here is the whole key.
fn hooks(machine: &Machine, listed: &[LifecycleHook], moment: &str) -> Vec<LifecycleHook> {
    if machine.metadata.kind == kind::OPENSHIFT_MACHINE {
        return listed.to_vec();
    }
    let prefix = format!("{moment}.delete.hook.machine.cluster.x-k8s.io");
    let annotated = machine
        .metadata
        .annotations
        .iter()
        .filter(|(key, _)| key.starts_with(&prefix));
    annotated
        .map(|(key, value)| LifecycleHook {
            name: key.clone(),
            owner: value.clone(),
        })
        .collect()
}

pub fn skips_drain(machine: &Machine) -> bool {
    let group = if machine.metadata.kind == kind::CAPI_MACHINE {
        "cluster.x-k8s.io"
    } else {
        "openshift.io"
    };
    machine
        .metadata
        .annotations
        .has(&format!("machine.{group}/exclude-node-draining"))
}
