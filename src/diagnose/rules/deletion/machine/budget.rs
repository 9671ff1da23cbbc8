//! A disruption budget that refuses an eviction.

use crate::diagnose::facts::eviction::Refusal;
use crate::diagnose::facts::pods;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Lead, Remedy, Rule, kubectl_on, words};
use crate::model::ObjectId;
use crate::model::kind;
use crate::model::objects::{Pdb, Pod};

pub const RULE: Rule = Rule {
    id: "budget-refuses-eviction",
    description: "A PodDisruptionBudget keeps a pod on a node that is being drained: it never allows a disruption, \
                  its other pods are unhealthy, its status is behind, or a second one selects the same pod.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn examine(case: &Case, pod: &Pod, refusal: &Refusal) -> Finding {
    let finding = match refusal {
        Refusal::Overlap { first, others } => {
            let others = words::some_of(others.iter().map(|budget| &budget.metadata.name));
            let summary = format!(
                "{} selects the same pod as {others}. A pod with more than one PodDisruptionBudget cannot be evicted.",
                first.metadata.id()
            );
            let narrow = Remedy::edit(
                "Narrow the selectors, or delete all PodDisruptionBudgets but one",
                &first.metadata.id(),
            );
            RULE.fault(first.metadata.id(), "overlaps", summary)
                .remedy(narrow)
        }
        Refusal::Unprocessed(budget) => RULE
            .waiting(
                budget.metadata.id(),
                "not processed",
                format!(
                    "The status of {} is older than its spec, so every eviction is refused.",
                    budget.metadata.id()
                ),
            )
            .since(
                budget
                    .metadata
                    .last_edit()
                    .and_then(|edit| edit.time)
                    .or(budget.metadata.creation_timestamp),
            )
            .suspects([Lead::Controller("disruption-controller".into())]),
        Refusal::Exhausted(budget) => exhausted(case, pod, budget),
    };
    finding.observed(format!(
        "The PodDisruptionBudget keeps {} on node {}.",
        pod.metadata.id(),
        pod.spec.node_name
    ))
}

pub fn relax(budget: &ObjectId) -> Remedy {
    Remedy::edit(
        "With its owner's consent, relax the PodDisruptionBudget until the drain is over",
        budget,
    )
    .cutting_loop()
}

fn exhausted(case: &Case, pod: &Pod, budget: &Pdb) -> Finding {
    let (id, status) = (budget.metadata.id(), &budget.status);
    let setting = match budget.spec.min_available.non_empty() {
        Some(least) => format!("minAvailable is {least}"),
        None => format!("maxUnavailable is {}", budget.spec.max_unavailable),
    };
    let counts = format!(
        "{setting}. Healthy pods needed: {}. Healthy now: {} of {}.",
        status.desired_healthy, status.current_healthy, status.expected_pods
    );
    let relax = relax(&id);
    if status.expected_pods <= status.desired_healthy {
        let summary = format!(
            "{id} allows no eviction even with all its pods healthy, so the drain cannot finish."
        );
        let finding = RULE.fault(id, "allows no eviction", summary);
        let scalable = pods::workload_of(case, &pod.metadata)
            .filter(|id| matches!(id.kind, kind::DEPLOYMENT | kind::STATEFUL_SET));
        let helps = budget.spec.min_available.parse::<i32>().is_ok();
        let scale =
            scalable.filter(|_| helps).map(|workload| {
                let replicas = format!("--replicas={}", status.desired_healthy + 1);
                Remedy::reversible(format!("Give {workload} a replica to spare"))
                    .command(kubectl_on("scale", &workload, &[&replicas]))
            });
        return finding.observed(counts).remedies(scale).remedy(relax);
    }
    let selected = budget
        .spec
        .selector
        .iter()
        .flat_map(|selector| pods::selected(case, &id.namespace, selector).seen);
    let unready: Vec<&Pod> = selected
        .filter(|other| other.is_active() && !other.is_ready())
        .collect();
    let progress = unready
        .iter()
        .filter_map(|other| other.metadata.creation_timestamp)
        .max()
        .or(budget.metadata.creation_timestamp);
    // With no unready pod to point at, the replicas that are lacking were never made.
    let workload = |pod: &Pod| pods::workload_of(case, &pod.metadata);
    let subject = |pod: &&Pod| workload(pod).unwrap_or_else(|| pod.metadata.id());
    let suspects: Vec<_> = match &unready[..] {
        [] => workload(pod).into_iter().collect(),
        pods => pods.iter().map(subject).collect(),
    };
    let mut finding = RULE
        .waiting(
            id.clone(),
            "used up",
            format!("{id} allows no further eviction until more of its pods are healthy."),
        )
        .since(progress)
        .observed(counts)
        .suspects(suspects.into_iter().map(Lead::Working));
    if !pod.is_ready() {
        let patch = r#"{"spec":{"unhealthyPodEvictionPolicy":"AlwaysAllow"}}"#;
        let allow = Remedy::reversible("Let pods that are not ready be evicted")
            .command(kubectl_on("patch", &id, &["--type=merge", "-p", patch]));
        finding = finding.remedy(allow.cutting_loop());
    }
    finding.remedy(relax)
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    const PDB: &str = "PodDisruptionBudget/shop/ledger";
    const BLAMED: &str = "blocked budget-refuses-eviction:PodDisruptionBudget/shop/ledger";
    const FREE: &str = "blocked machine-deleting:Machine/machines/worker";

    pub fn fixtures() -> [Report; 2] {
        [(1, 0), (2, 1)]
            .map(|(pods, allowed)| with_budget(deleted_machine(), pods, allowed).why(MACHINE))
    }

    #[test]
    fn it_counts_only_for_pods_that_it_keeps_on_the_node() {
        let strict = with_budget(deleted_machine(), 1, 0);
        assert_eq!(fixtures().map(|report| report.gist()), [BLAMED, FREE]);
        for change in [
            "spec: {nodeName: node-b}",
            "status: {phase: Pending}",
            "status: {conditions: []}",
        ] {
            assert_eq!(
                strict
                    .clone()
                    .set("Pod/shop/ledger", change)
                    .why(MACHINE)
                    .gist(),
                FREE,
                "{change}"
            );
        }
    }

    #[test]
    fn two_budgets_that_each_allow_it_are_one_root() {
        let cluster = with_budget(deleted_machine(), 2, 1).set(
            "PodDisruptionBudget/shop/wide",
            "spec: {selector: {}}, status: {disruptionsAllowed: 3}",
        );
        cluster.why(MACHINE).assert_gist(BLAMED);
    }

    #[test]
    fn a_status_that_is_behind_refuses_too() {
        with_budget(deleted_machine(), 2, 1)
            .set(PDB, "metadata: {generation: 2}")
            .why(MACHINE)
            .assert_gist(BLAMED);
    }

    #[test]
    fn a_budget_that_is_used_up_leads_to_the_unhealthy_replica() {
        let crashing = "containerStatuses: [{name: main, restartCount: 9, state: {waiting: {reason: CrashLoopBackOff}}}]";
        let cluster = with_budget(deleted_machine(), 2, 0)
            .set("Pod/shop/spare", &format!("metadata: {{labels: {{app: ledger}}}}, spec: {{nodeName: node-b}}, status: {{phase: Running, {crashing}}}"));
        cluster
            .why(MACHINE)
            .assert_gist("blocked crash-loop:Pod/shop/spare");
    }
}
