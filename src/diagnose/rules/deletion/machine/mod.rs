//! A deleting machine, of OpenShift or of Cluster API. Only the step that it is at yields blockers.

pub mod budget;
pub mod drain;
pub mod hook;
pub mod paused;
pub mod self_hosted;
pub mod stalled;
pub mod step;

pub use self::step::MachineStep;

use super::storage::attachment;
use super::{held, refused, terminating};
use crate::diagnose::facts::finalizers::ControllerState;
use crate::diagnose::facts::machines::node_of;
use crate::diagnose::facts::{self, events, finalizers};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Hold, Rule};
use crate::model::objects::{Machine, Node};
use crate::model::{Object, ObjectId, Slim, Truth, kind};

pub const RULE: Rule = Rule {
    id: "machine-deleting",
    description: "A Machine is being deleted. The rule names the step: paused, pre-drain hooks, drain, volume \
                  detach, pre-terminate hooks, instance, bootstrap data, node. The rule also says which \
                  MachineSet, rollout or MachineHealthCheck waits for it.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn examine(case: &Case, object: &Object, machine: &Machine) -> Finding {
    if !machine.metadata.finalizers.has(machine.own_finalizer()) {
        return held::examine(case, object);
    }
    let step = MachineStep::of(case, machine);
    let mut finding = terminating::opening(
        &RULE,
        case,
        &machine.metadata,
        format!("{} is being deleted, and {}.", object.id(), step.sentence()),
    );
    finding.state = format!("deleting: {step}").into();
    let finding = held::by_finalizers(case, object)
        .onto(finding)
        .observed_all(stalled::behind(case, machine));
    let reported =
        step::reported(machine).or(machine.status.conditions.when("Drained", Truth::True));
    finding.quoting_all(reported)
}

pub fn hold(case: &Case, object: &Object, finalizer: &str) -> Option<Hold> {
    let machine = Machine::from_object(object).filter(|it| it.own_finalizer() == finalizer)?;
    let (step, node) = (MachineStep::of(case, machine), node_of(case, machine));
    let part = |id: Option<ObjectId>| {
        Hold::until_gone(
            id.and_then(|id| case.object(&id).present())
                .filter(|part| part.meta().is_terminating()),
        )
    };
    let hold = match (step, node) {
        (MachineStep::Paused, _) => Hold::by([paused::examine(case, machine)]),
        (MachineStep::PreDrainHooks | MachineStep::PreTerminateHooks, _) => {
            Hold::by(hook::examine(case, machine, step))
        }
        (MachineStep::Drain, Some(node)) => drain::hold(case, node)
            .and(drain::by_other_drain(case, machine, node))
            .observed(last_requeue(case, machine)),
        (MachineStep::Detach, Some(node)) => attachment::by_attachments(
            case,
            &facts::storage::attachments(case, |it| it.spec.node_name == node.metadata.name).seen,
        ),
        (MachineStep::Drain | MachineStep::Detach, None) => Hold::default().observed([
            "The Machine's node was not found in this cluster. Run `unwedge why` in the cluster that has the node."
                .to_owned(),
        ]),
        (MachineStep::Instance, _) if machine.metadata.kind == kind::CAPI_MACHINE => {
            part(machine.infrastructure())
        }
        (MachineStep::Bootstrap, _) => part(machine.bootstrap()),
        // OpenShift does not record whether the instance has gone, so the node's delete may be what fails.
        (MachineStep::Instance | MachineStep::Node, _) => by_node(case, node),
    };
    let stranded = self_hosted::examine(case, object, machine, step)
        .filter(|_| step == MachineStep::Drain || !hold.blocks());
    let hold = hold.and(Hold::by(stranded));
    let is_down = hold.blocks()
        && finalizers::controller_state(case, object, &machine.own_finalizer().into())
            == ControllerState::Down;
    Some(hold.observed(is_down.then(|| {
        "The machine controller is not running either, and is needed after this step.".to_owned()
    })))
}

fn by_node(case: &Case, node: Option<&Node>) -> Hold {
    match node.and_then(|node| case.object(&node.metadata.id()).present()) {
        Some(node) if node.meta().is_terminating() => Hold::until_gone([node]),
        node => Hold::by(node.and_then(|node| refused::examine(case, node))),
    }
}

/// OpenShift reports a failing drain only in this event, which is not even a warning.
fn last_requeue(case: &Case, machine: &Machine) -> Option<String> {
    let events = events::about(case, &machine.metadata.id());
    let event = events
        .into_iter()
        .find(|event| matches!(event.reason.as_str(), "DrainRequeued" | "FailedDrainNode"))?;
    Some(events::quote(case, event))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    pub fn fixtures() -> [Report; 2] {
        [deleted_machine().why(MACHINE), machine().why(MACHINE)]
    }

    #[test]
    fn with_nothing_in_the_way_the_controller_is_followed() {
        let report = deleted_machine()
            .scaled_to_zero("machines/machine-api-controllers")
            .why(MACHINE);
        report.assert_gist("blocked scaled-to-zero:Deployment/machines/machine-api-controllers");
        deleted_machine()
            .why(MACHINE)
            .assert_gist(format!("blocked machine-deleting:{MACHINE}"));
    }

    #[test]
    fn past_the_drain_a_budget_no_longer_counts() {
        let instance = "AWSMachine.infrastructure.cluster.x-k8s.io/machines/vm";
        let cluster = with_budget(deleted_capi_machine("WaitingForInfrastructureDeletion"), 1, 0)
            .set(CAPI_MACHINE, "spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachine, name: vm}}")
            .deleting(instance, "awsmachine.infrastructure.cluster.x-k8s.io");
        cluster.why(CAPI_MACHINE).assert_gist(
            "blocked finalizer-abandoned:Finalizer/awsmachine.infrastructure.cluster.x-k8s.io",
        );
    }

    #[test]
    fn a_detach_is_followed_to_the_attachment() {
        let cluster = deleted_capi_machine("WaitingForVolumeDetach")
            .deleting("VolumeAttachment/link", "external-attacher/acme");
        let report = cluster
            .set("VolumeAttachment/link", "spec: {nodeName: node-a}")
            .why(CAPI_MACHINE);
        report.assert_gist("blocked deletion-held:VolumeAttachment/link");
    }

    #[test]
    fn a_namesake_of_a_node_in_another_cluster_is_not_drained() {
        let cluster = with_budget(deleted_capi_machine("DrainingNode"), 1, 0)
            .set(CAPI_MACHINE, "spec: {providerID: there}");
        let report = cluster
            .set("Node/node-a", "spec: {providerID: here}")
            .why(CAPI_MACHINE);
        report.assert_gist(format!("blocked machine-deleting:{MACHINE}"));
    }
}
