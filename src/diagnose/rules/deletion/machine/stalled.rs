//! The sets, rollouts and health checks that wait behind a machine's deletion.

use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::deletion::refused;
use crate::diagnose::vocabulary::{Finding, Hold, Lead, Rule};
use crate::model::objects::{Machine, MachineGroup};
use crate::model::{Kind, Meta, Object, ObjectId, Query, kind};

pub const RULE: Rule = Rule {
    id: "machines-stalled",
    description: "A MachineSet, a rollout or a MachineHealthCheck cannot continue, because one of its Machines \
                  does not finish deleting, or because admission denies the delete that a scale-down needs.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

/// What the machine's deletion holds up, each with how.
fn waiting_for(case: &Case, machine: &Machine) -> Vec<(ObjectId, &'static str)> {
    let meta = &machine.metadata;
    let is_cluster_api = meta.kind == kind::CAPI_MACHINE;
    let controller_of = |meta: &Meta| {
        meta.controller()
            .map(|owner| ObjectId::new(owner.kind(), &meta.namespace, &owner.name))
    };
    let mut waiting = Vec::new();
    if let Some(owner) = controller_of(meta) {
        let rollout = case.peek(&owner).and_then(|set| controller_of(set.meta()));
        let rollout = rollout.filter(|id| id.kind.name == "MachineDeployment");
        let how = match owner.kind {
            kind::OPENSHIFT_MACHINE_SET => {
                "does not count the deleted Machine, so it has one instance more than desired"
            }
            kind::CAPI_MACHINE_SET => {
                "still counts the deleted Machine, so it creates no replacement"
            }
            _ => "changes no other Machine until this deletion finishes",
        };
        waiting.push((owner, how));
        waiting.extend(rollout.map(|id| {
            (
                id,
                "cannot finish a rollout or a scale-down until this deletion finishes",
            )
        }));
    }
    let checks = Query::within(
        if is_cluster_api {
            kind::CAPI_HEALTH_CHECK
        } else {
            kind::OPENSHIFT_HEALTH_CHECK
        },
        &meta.namespace,
    );
    let checks = case
        .optionally(|| case.list::<MachineGroup>(checks))
        .seen
        .into_iter();
    let watches_it = |check: &&MachineGroup| {
        check.spec.cluster_name == machine.spec.cluster_name
            && check.spec.selector.matches(&meta.labels)
    };
    let how = "counts the deleted Machine against its limit of unhealthy Machines, and may stop repairing others";
    waiting.extend(
        checks
            .filter(watches_it)
            .map(|check| (check.metadata.id(), how)),
    );
    waiting
}

pub fn behind(case: &Case, machine: &Machine) -> Vec<String> {
    waiting_for(case, machine)
        .into_iter()
        .map(|(id, how)| format!("{id} {how}."))
        .collect()
}

fn machines_of(group: Kind) -> Option<Kind> {
    let is_above_machines = !matches!(group.name, "Machine" | "Cluster");
    match group.group {
        "machine.openshift.io" if is_above_machines => Some(kind::OPENSHIFT_MACHINE),
        "cluster.x-k8s.io" | "controlplane.cluster.x-k8s.io" if is_above_machines => {
            Some(kind::CAPI_MACHINE)
        }
        _ => None,
    }
}

pub fn examine(case: &Case, object: &Object) -> Option<Finding> {
    let meta = object.meta();
    let id = meta.id();
    let query = Query::within(machines_of(meta.kind)?, &meta.namespace);
    let mut hold = Hold::default();
    for machine in case
        .list::<Machine>(query.clone())
        .seen
        .into_iter()
        .filter(|machine| machine.metadata.is_terminating())
    {
        if let Some((_, how)) = waiting_for(case, machine)
            .into_iter()
            .find(|(waiting, _)| *waiting == id)
        {
            hold.observed.push(format!(
                "Machine {} is being deleted. This {} {how}.",
                machine.metadata.name, meta.kind
            ));
            hold.leads.push(Lead::Gone(machine.metadata.id()));
        }
    }
    let mut staying = case.list::<Object>(query).seen;
    staying.retain(|machine| machine.meta().is_owned_by(meta) && !machine.meta().is_terminating());
    let wanted = case
        .get::<MachineGroup>(&id)
        .present()
        .and_then(|set| usize::try_from(set.spec.replicas?).ok());
    if let Some(wanted) = wanted.filter(|wanted| *wanted < staying.len()) {
        hold.observed.push(format!("{id} has {} Machines and wants {wanted}. If a delete is denied, it retries the same Machine and picks no other.", staying.len()));
        hold.causes.extend(
            staying
                .into_iter()
                .filter_map(|machine| refused::examine(case, machine)),
        );
    }
    let summary = format!("{id} waits for one of its Machines to be deleted.");
    hold.blocks()
        .then(|| hold.onto(RULE.waiting(id, "stalled", summary)))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    pub fn fixtures() -> [Report; 2] {
        const SET: &str = "MachineSet/machines/pool";
        let owner = ["machine.openshift.io/v1beta1 MachineSet pool"];
        [deleted_machine(), machine()]
            .map(|it| it.set(SET, "spec: {}").owned(MACHINE, &owner).why(SET))
    }

    #[test]
    fn a_rollout_is_followed_through_its_set_to_the_machine() {
        let set = "MachineSet.cluster.x-k8s.io/machines/pool-1";
        let rollout = "MachineDeployment.cluster.x-k8s.io/machines/pool";
        let cluster = with_budget(deleted_capi_machine("DrainingNode"), 1, 0)
            .owned(CAPI_MACHINE, &["cluster.x-k8s.io/v1 MachineSet pool-1"])
            .owned(set, &["cluster.x-k8s.io/v1 MachineDeployment pool"])
            .set(rollout, "metadata: {}")
            .set(
                "MachineHealthCheck.cluster.x-k8s.io/machines/all",
                "metadata: {}",
            )
            .set("MachineSet.cluster.x-k8s.io/machines/other", "metadata: {}");
        for subject in [set, rollout, "mhc/machines/all"] {
            assert_eq!(
                cluster.why(subject).gist(),
                "blocked budget-refuses-eviction:PodDisruptionBudget/shop/ledger",
                "{subject}"
            );
        }
        assert!(
            cluster
                .why(CAPI_MACHINE)
                .says("MachineSet machines/pool-1 still counts the deleted Machine")
        );
        cluster
            .why("machineset/machines/other")
            .assert_gist("ready");
    }
}
