//! A pause that freezes a machine's deletion.

use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Remedy, Rule, kubectl_on};
use crate::model::objects::{Machine, MachineGroup};
use crate::model::{ObjectId, kind};

pub const RULE: Rule = Rule {
    id: "machine-paused",
    description: "A Machine that is being deleted is paused, by its own annotation or condition or by its Cluster, \
                  so its controller does nothing.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

const ANNOTATION: &str = "cluster.x-k8s.io/paused";

#[derive(Clone, Debug)]
pub enum Pause {
    Annotation,
    Cluster(ObjectId),
    Condition,
}

pub fn cluster_of<'a>(case: &Case<'a>, machine: &Machine) -> Option<&'a MachineGroup> {
    let id = machine
        .metadata
        .id()
        .sibling(kind::CAPI_CLUSTER, machine.spec.cluster_name.non_empty()?);
    case.get(&id).present()
}

pub fn by(case: &Case, machine: &Machine) -> Option<Pause> {
    let is_cluster_api = machine.metadata.kind == kind::CAPI_MACHINE;
    if is_cluster_api && machine.metadata.annotations.has(ANNOTATION) {
        Some(Pause::Annotation)
    } else if let Some(cluster) = cluster_of(case, machine).filter(|cluster| cluster.spec.paused) {
        Some(Pause::Cluster(cluster.metadata.id()))
    } else {
        (machine.status.conditions.holds("Paused")
            || machine.status.v1beta2.conditions.holds("Paused"))
        .then_some(Pause::Condition)
    }
}

pub fn examine(case: &Case, machine: &Machine) -> Finding {
    let id = machine.metadata.id();
    let resume = |command| {
        Remedy::irreversible(
            "Find out the reason for the pause, then unpause, which lets the Machine's deletion continue",
        )
        .command(command)
    };
    match by(case, machine) {
        Some(Pause::Annotation) => RULE
            .fault(
                id.clone(),
                "paused",
                format!("{id} is paused, so its controller ignores it."),
            )
            .observed(format!("{id} has the annotation {ANNOTATION}."))
            .remedy(resume(kubectl_on(
                "annotate",
                &id,
                &[&format!("{ANNOTATION}-")],
            ))),
        Some(Pause::Cluster(cluster)) => RULE
            .fault(
                cluster.clone(),
                "paused",
                format!(
                    "{cluster} is paused, so none of its Machines is created, changed or deleted."
                ),
            )
            .observed(format!("{cluster} has spec.paused set to true."))
            .remedy(resume(kubectl_on(
                "patch",
                &cluster,
                &["--type=merge", "-p", r#"{"spec":{"paused":false}}"#],
            ))),
        Some(Pause::Condition) | None => {
            let status = &machine.status;
            let finding = RULE
                .fault(id.clone(), "paused", format!("The controller reports that {id} is paused. On OpenShift, this means that Cluster API manages it."))
                .remedy(Remedy::look("See which controller manages this Machine", kubectl_on("get", &id, &["-o=yaml"])));
            let reported = status.conditions.named("Paused");
            finding.quoting_all(reported.or(status.v1beta2.conditions.named("Paused")))
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    pub fn fixtures() -> [Report; 2] {
        let draining = deleted_capi_machine("DrainingNode");
        let pause = "metadata: {annotations: {cluster.x-k8s.io/paused: ''}}";
        [draining.clone().set(CAPI_MACHINE, pause), draining].map(|it| it.why(CAPI_MACHINE))
    }

    #[test]
    fn a_pause_hides_the_later_steps() {
        let draining = with_budget(deleted_capi_machine("DrainingNode"), 1, 0)
            .set(CAPI_MACHINE, "spec: {clusterName: edge}");
        let report = |id, fields| draining.clone().set(id, fields).why(CAPI_MACHINE);
        report(
            CAPI_MACHINE,
            "metadata: {annotations: {cluster.x-k8s.io/paused: ''}}",
        )
        .assert_gist(format!("blocked machine-paused:{MACHINE}"));
        report("Cluster/machines/edge", "spec: {paused: true}")
            .assert_gist("blocked machine-paused:Cluster/machines/edge");
        report("Cluster/machines/edge", "spec: {paused: false}")
            .assert_gist("blocked budget-refuses-eviction:PodDisruptionBudget/shop/ledger");
    }
}
