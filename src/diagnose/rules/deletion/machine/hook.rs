//! Lifecycle hooks, which hold a machine until their owner takes them off.

use serde_json::json;

use super::step::MachineStep;
use crate::diagnose::facts::{machines, pods};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Lead, Remedy, Repair, Rule, kubectl, kubectl_on};
use crate::model::objects::{LifecycleHook, Machine};
use crate::model::{ObjectId, kind};

pub const RULE: Rule = Rule {
    id: "machine-hook",
    description: "A lifecycle hook blocks a Machine's deletion, before the drain or before the instance is \
                  terminated. The rule follows the hook's owner if that is a workload or a ClusterOperator. \
                  Removing a hook that protects etcd is never proposed.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn examine(case: &Case, machine: &Machine, step: MachineStep) -> Vec<Finding> {
    let id = machine.metadata.id();
    let finding = |(index, hook): (usize, LifecycleHook)| {
        let owner = hook
            .owner
            .non_empty()
            .map_or("the hook's owner", |owner| owner.as_str());
        let finding = RULE
            .waiting(
                ObjectId::cluster(kind::LIFECYCLE_HOOK, &hook.name),
                "present",
                format!(
                    "The deletion of {id} waits until {owner} removes the {step} {}.",
                    hook.name
                ),
            )
            .since(machine.metadata.deletion_timestamp)
            .observed(format!("{id} has the {step} {}.", hook.name))
            .suspects(owner_of(case, &hook).map(Lead::Working));
        if case.knowledge.finalizers.guards_etcd(&hook.name) {
            let machines = kubectl(&["get", &id.kind.for_kubectl(), "-n", &id.namespace]);
            return finding
                .observed("This hook protects etcd's quorum, and stays until the Machine's etcd member is removed. That may need a replacement Machine first.")
                .remedy(Remedy::look("Check that a replacement control-plane Machine starts. Removing this hook can break etcd's quorum", machines));
        }
        let summary = format!(
            "Ask {owner}, then remove the hook from {}. The hook cannot be added back, and the instance is then destroyed",
            id.name
        );
        let remove = Remedy::irreversible(summary).command(removal(&id, step, index, &hook));
        finding.remedy(remove.repair(Repair::RemoveHook {
            machine: id.clone(),
            hook: hook.name,
        }))
    };
    let hooks = if step == MachineStep::PreDrainHooks {
        machines::pre_drain_hooks
    } else {
        machines::pre_terminate_hooks
    };
    hooks(machine)
        .into_iter()
        .enumerate()
        .map(finding)
        .collect()
}

fn owner_of(case: &Case, hook: &LifecycleHook) -> Option<ObjectId> {
    if let Some(name) = hook.owner.strip_prefix("clusteroperator/") {
        let id = ObjectId::cluster(kind::CLUSTER_OPERATOR, name);
        return case.peek(&id).map(|_| id);
    }
    let name = hook
        .owner
        .rsplit('/')
        .next()
        .filter(|name| !name.is_empty())?;
    let mut workloads = case.optionally(|| pods::workloads_in(case, "")).seen;
    workloads.retain(|workload| workload.metadata.name == name);
    if let [only] = workloads[..] {
        Some(only.metadata.id())
    } else {
        None
    }
}

fn removal(machine: &ObjectId, step: MachineStep, index: usize, hook: &LifecycleHook) -> String {
    if machine.kind == kind::CAPI_MACHINE {
        return kubectl_on("annotate", machine, &[&format!("{}-", hook.name)]);
    }
    let path = format!(
        "/spec/lifecycleHooks/{}/{index}",
        if step == MachineStep::PreDrainHooks {
            "preDrain"
        } else {
            "preTerminate"
        }
    );
    let patch = json!([{"op": "test", "path": format!("{path}/name"), "value": hook.name}, {"op": "remove", "path": path}]);
    kubectl_on("patch", machine, &["--type=json", "-p", &patch.to_string()])
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    fn hooked(moment: &str, name: &str) -> Fixture {
        with_budget(deleted_machine(), 1, 0).set(
            MACHINE,
            &format!("spec: {{lifecycleHooks: {{{moment}: [{{name: {name}, owner: auditor}}]}}}}"),
        )
    }

    pub fn fixtures() -> [Report; 2] {
        ["preDrain", "preTerminate"].map(|moment| hooked(moment, "Audit").why(MACHINE))
    }

    #[test]
    fn a_hook_counts_only_at_its_own_step() {
        let [pre_drain, pre_terminate] = fixtures();
        pre_drain.assert_gist("blocked machine-hook:LifecycleHook/Audit");
        pre_terminate
            .assert_gist("blocked budget-refuses-eviction:PodDisruptionBudget/shop/ledger");
        let drained = hooked("preTerminate", "Audit").set(
            MACHINE,
            "status: {conditions: [{type: Drained, status: 'True'}]}",
        );
        assert!(
            drained
                .why(MACHINE)
                .says("/spec/lifecycleHooks/preTerminate/0")
        );
    }

    #[test]
    fn excluding_the_drain_skips_the_hook_only_on_openshift() {
        let openshift = hooked("preDrain", "Audit").set(
            MACHINE,
            "metadata: {annotations: {machine.openshift.io/exclude-node-draining: ''}}",
        );
        openshift
            .why(MACHINE)
            .assert_gist(format!("blocked machine-deleting:{MACHINE}"));
        let hook = "pre-drain.delete.hook.machine.cluster.x-k8s.io/audit";
        let marks = format!(
            "metadata: {{annotations: {{machine.cluster.x-k8s.io/exclude-node-draining: '', {hook}: ''}}}}"
        );
        let report = deleted_capi_machine("Deleting")
            .set(CAPI_MACHINE, &marks)
            .why(CAPI_MACHINE);
        report.assert_gist(format!("blocked machine-hook:LifecycleHook/{hook}"));
    }

    #[test]
    fn its_owner_is_followed() {
        let cluster = hooked("preDrain", "Audit")
            .deployed("ops/auditor")
            .scaled_to_zero("ops/auditor");
        cluster
            .why(MACHINE)
            .assert_gist("blocked scaled-to-zero:Deployment/ops/auditor");
    }

    #[test]
    fn etcds_hook_is_never_offered_for_removal() {
        assert!(
            !hooked("preDrain", "EtcdQuorumOperator")
                .why(MACHINE)
                .says("kubectl patch")
        );
    }
}
