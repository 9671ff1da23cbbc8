//! A machine that hosts the controller that is deleting it.

use super::step::MachineStep;
use crate::diagnose::facts::finalizers::FinalizerController;
use crate::diagnose::facts::machines::node_of;
use crate::diagnose::facts::{finalizers, placement, pods};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Lead, Remedy, Rule, kubectl_on};
use crate::model::objects::{Machine, Node, Workload};
use crate::model::{Object, ObjectId, kind};

pub const RULE: Rule = Rule {
    id: "machine-hosts-controller",
    description: "A Machine is being deleted, and its node is the only one that the machine controller can run on. \
                  The drain evicts the controller, so nothing can finish the deletion.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

fn controller<'a>(case: &Case<'a>, object: &Object, machine: &Machine) -> Option<&'a Workload> {
    match finalizers::controller_of(case, object, &machine.own_finalizer().into()) {
        FinalizerController::Workload { id, .. } => case.get(&id).present(),
        _ => None,
    }
}

pub fn controller_pod_on(case: &Case, object: &Object, machine: &Machine) -> Option<ObjectId> {
    let replicas = pods::of(case, controller(case, object, machine)?).seen;
    let node = machine.node()?;
    let pod = replicas
        .into_iter()
        .find(|pod| pod.is_active() && pod.spec.node_name == node.name)?;
    node_of(case, machine).map(|_| pod.metadata.id())
}

pub fn examine(
    case: &Case,
    object: &Object,
    machine: &Machine,
    step: MachineStep,
) -> Option<Finding> {
    let (workload, node) = (controller(case, object, machine)?, node_of(case, machine)?);
    let (spec, name) = (workload.pod_spec(), &node.metadata.name);
    let replicas = pods::of(case, workload).complete().ok()?;
    let runs_elsewhere = replicas.iter().any(|pod| {
        pod.is_active()
            && pod
                .spec
                .node_name
                .non_empty()
                .is_some_and(|other| other != name)
    });
    let is_evicted = replicas
        .iter()
        .any(|pod| pod.is_active() && pod.spec.node_name.is_empty());
    let will_be_evicted =
        step == MachineStep::Drain && replicas.iter().any(|pod| pod.spec.node_name == *name);
    if runs_elsewhere || !placement::selects(spec, node) || !(is_evicted || will_be_evicted) {
        return None;
    }
    let others = case.all::<Node>(kind::NODE).complete().ok()?;
    let fitting: Vec<&Node> = others
        .into_iter()
        .filter(|other| other.metadata.name != *name && placement::selects(spec, other))
        .collect();
    if fitting.iter().any(|other| {
        other.is_ready()
            && !other.spec.unschedulable
            && placement::untolerated(spec, other).is_empty()
    }) {
        return None;
    }
    let id = workload.metadata.id();
    let evicted = if is_evicted {
        "has evicted"
    } else {
        "will evict"
    };
    let summary = format!(
        "The machine controller, {id}, can run only on {name}. The drain {evicted} it, so the deletion cannot finish."
    );
    let uncordon = fitting
        .iter()
        .filter(|other| other.spec.unschedulable)
        .map(|other| {
            Remedy::reversible(format!(
                "Uncordon {}, so that the machine controller can run there",
                other.metadata.name
            ))
            .command(kubectl_on("uncordon", &other.metadata.id(), &[]))
        });
    let drained = RULE
        .waiting(
            node.metadata.id(),
            "being drained",
            format!("Node {name} accepts no more pods, because its Machine is being deleted."),
        )
        .observed(format!("Node {name} belongs to {}.", machine.metadata.id()))
        .suspects([Lead::Gone(machine.metadata.id())]);
    let finding = RULE.fault(id.clone(), "on the deleted machine", summary).caused_by([drained]).observed(
        "No other node is Ready, schedulable and a match for the controller's node selector, affinity and tolerations.",
    );
    let widen = Remedy::edit(
        "Give the machine controller another node: add one, or relax its node selector, affinity or tolerations",
        &id,
    );
    Some(finding.remedies(uncordon.chain([widen]).map(Remedy::cutting_loop)))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    pub fn fixtures() -> [Report; 2] {
        let pod = "Pod/machines/machine-api-controllers";
        let free = deleted_machine().set(pod, "spec: {nodeName: node-a}");
        let cordon = "spec: {unschedulable: true}";
        [free.clone().set("Node/node-b", cordon), free].map(|it| it.why(MACHINE))
    }

    #[test]
    fn it_is_a_fault_only_if_the_controller_has_nowhere_else_to_go() {
        let [cornered, free] = fixtures();
        cornered.assert_gist(
            "blocked machine-hosts-controller:Deployment/machines/machine-api-controllers (loop)",
        );
        free.assert_gist(format!("blocked machine-deleting:{MACHINE}"));
        assert!(cornered.says("kubectl uncordon node/node-b"));
    }
}
