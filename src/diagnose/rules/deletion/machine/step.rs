//! The step that a machine's deletion is at, from its status where that tells and from the objects where not.

use super::paused;
use crate::diagnose::facts::machines::node_of;
use crate::diagnose::facts::{eviction, machines};
use crate::diagnose::knowledge::Case;
use crate::model::objects::Machine;
use crate::model::{Condition, ObjectId, Truth, kind};

/// In the order of the deletion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum MachineStep {
    Paused,
    #[strum(to_string = "pre-drain hook")]
    PreDrainHooks,
    Drain,
    Detach,
    #[strum(to_string = "pre-terminate hook")]
    PreTerminateHooks,
    Instance,
    Bootstrap,
    Node,
}

impl MachineStep {
    pub fn of(case: &Case, machine: &Machine) -> Self {
        if paused::by(case, machine).is_some() {
            Self::Paused
        } else if machine.metadata.kind == kind::CAPI_MACHINE {
            of_cluster_api(case, machine)
        } else {
            of_openshift(case, machine)
        }
    }

    pub fn sentence(self) -> &'static str {
        match self {
            Self::Paused => "nothing happens while it is paused",
            Self::PreDrainHooks => "its drain waits for a lifecycle hook",
            Self::Drain => "its node is being drained",
            Self::Detach => "waits for its node's volumes to be detached",
            Self::PreTerminateHooks => {
                "waits for a lifecycle hook before its instance is destroyed"
            }
            Self::Instance => "waits for its instance to be destroyed",
            Self::Bootstrap => "waits for its bootstrap configuration to be deleted",
            Self::Node => "only its Node is left to delete",
        }
    }
}

/// Pods that are unseen may be there.
fn has_pods_to_evict(case: &Case, machine: &Machine) -> bool {
    node_of(case, machine).is_some_and(|node| {
        let pods = eviction::pods_on(case, &node.metadata.name);
        pods.gap.is_some() || pods.seen.iter().any(|pod| eviction::is_awaited(pod, node))
    })
}

fn of_openshift(case: &Case, machine: &Machine) -> MachineStep {
    let conditions = &machine.status.conditions;
    // Skipping the drain also skips the hooks before it.
    let drains =
        machine.node().is_some() && !machines::skips_drain(machine) && !conditions.holds("Drained");
    if drains && !machines::pre_drain_hooks(machine).is_empty() {
        MachineStep::PreDrainHooks
    } else if drains && has_pods_to_evict(case, machine) {
        MachineStep::Drain
    } else if !machines::pre_terminate_hooks(machine).is_empty() {
        MachineStep::PreTerminateHooks
    } else if conditions.when("InstanceExists", Truth::False).is_some() {
        MachineStep::Node
    } else {
        MachineStep::Instance
    }
}

/// Cluster API's own word, which releases before 1.9 do not give.
pub fn reported(machine: &Machine) -> Option<&Condition> {
    [
        &machine.status.conditions,
        &machine.status.v1beta2.conditions,
    ]
    .into_iter()
    .find_map(|all| all.when("Deleting", Truth::True))
}

fn of_cluster_api(case: &Case, machine: &Machine) -> MachineStep {
    let said = reported(machine).and_then(|condition| {
        Some(match condition.reason.as_str() {
            "WaitingForPreDrainHook" => MachineStep::PreDrainHooks,
            "DrainingNode" => MachineStep::Drain,
            "WaitingForVolumeDetach" => MachineStep::Detach,
            "WaitingForPreTerminateHook" => MachineStep::PreTerminateHooks,
            "WaitingForInfrastructureDeletion" => MachineStep::Instance,
            "WaitingForBootstrapDeletion" => MachineStep::Bootstrap,
            "DeletingNode" => MachineStep::Node,
            _ => return None,
        })
    });
    let is_cluster_going =
        paused::cluster_of(case, machine).is_some_and(|cluster| cluster.metadata.is_terminating());
    let minds_node =
        |step: MachineStep| machine.node().is_some() && !is_cluster_going && said <= Some(step);
    let is_at =
        |step: MachineStep, condition: &str, exclusion: &str, has_work: &dyn Fn() -> bool| {
            let old_word = machine
                .status
                .conditions
                .named(condition)
                .map(|condition| condition.status);
            let is_excluded = machine
                .metadata
                .annotations
                .has(&format!("machine.cluster.x-k8s.io/{exclusion}"));
            minds_node(step)
                && !is_excluded
                && (said == Some(step)
                    || old_word == Some(Truth::False)
                    || (old_word != Some(Truth::True) && has_work()))
        };
    let has_volumes =
        || node_of(case, machine).is_some_and(|node| !node.status.volumes_attached.is_empty());
    let remains = |part: Option<ObjectId>| part.is_some_and(|id| !case.object(&id).is_absent());
    if minds_node(MachineStep::PreDrainHooks) && !machines::pre_drain_hooks(machine).is_empty() {
        MachineStep::PreDrainHooks
    } else if is_at(
        MachineStep::Drain,
        "DrainingSucceeded",
        "exclude-node-draining",
        &|| has_pods_to_evict(case, machine),
    ) {
        MachineStep::Drain
    } else if is_at(
        MachineStep::Detach,
        "VolumeDetachSucceeded",
        "exclude-wait-for-node-volume-detach",
        &has_volumes,
    ) {
        MachineStep::Detach
    } else if !machines::pre_terminate_hooks(machine).is_empty() {
        MachineStep::PreTerminateHooks
    } else if said <= Some(MachineStep::Instance) && remains(machine.infrastructure()) {
        MachineStep::Instance
    } else if said <= Some(MachineStep::Bootstrap) && remains(machine.bootstrap()) {
        MachineStep::Bootstrap
    } else {
        MachineStep::Node
    }
}
