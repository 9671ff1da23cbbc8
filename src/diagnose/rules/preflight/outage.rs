//! What is down while the work goes on: etcd, and workloads that have all their pods on those nodes.

use itertools::Itertools;

use super::{at_most_some, named_pods};
use crate::diagnose::facts::{etcd, eviction, pods};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{
    Examined, Finding, Maintenance, Remedy, Rule, kubectl_on, why_line, words,
};
use crate::model::objects::{Pod, Workload};
use crate::model::{ObjectId, kind};

pub const QUORUM: Rule = Rule {
    id: "etcd-quorum",
    description: "Fewer than a majority of etcd's members would be up while the nodes restart. With a single member \
        that is a warning.",
    #[cfg(test)]
    fixtures: tests::quorum_fixtures,
};

pub const ZERO: Rule = Rule {
    id: "drops-to-zero",
    description: "Every ready pod of a workload is on the nodes that go down, and no PodDisruptionBudget paces their \
        eviction. For an upgrade these are one note.",
    #[cfg(test)]
    fixtures: tests::zero_fixtures,
};

pub fn foresee(case: &Case, maintenance: &Maintenance) -> Examined {
    if !case.is_reachable() || maintenance.is_whole_restart() {
        return Examined::default();
    }
    let mut pods = named_pods(case, maintenance);
    pods.retain(|pod| eviction::is_drained(pod));
    if matches!(maintenance, Maintenance::Drain(_)) {
        pods.retain(|pod| !is_paced(case, pod));
    }
    let stopped = emptied(case, &pods)
        .into_iter()
        .map(|workload| drops_to_zero(workload, maintenance));
    quorum(case, maintenance).and(Examined::impaired(at_most_some(stopped.collect())))
}

pub fn is_paced(case: &Case, pod: &Pod) -> bool {
    eviction::budgets_of(case, pod)
        .iter()
        .any(|budget| budget.status.desired_healthy > 0)
}

/// The workloads that have no ready pod but these.
pub fn emptied<'a>(case: &Case<'a>, going: &[&Pod]) -> Vec<&'a Workload> {
    let owners = going
        .iter()
        .filter(|pod| pod.is_ready())
        .filter_map(|pod| pods::workload_of(case, &pod.metadata));
    let counted = owners
        .filter(|id| id.kind.has_replicas())
        .sorted()
        .dedup_with_count();
    let all_of = |(count, id)| {
        let workload = case.get::<Workload>(&id).present()?;
        (usize::try_from(workload.reported_ready()).ok()? <= count).then_some(workload)
    };
    counted.filter_map(all_of).collect()
}

fn drops_to_zero(workload: &Workload, maintenance: &Maintenance) -> Finding {
    let id = workload.metadata.id();
    let summary = format!(
        "{id} has no ready pod on any other node, so the {maintenance} stops it until new pods are ready."
    );
    let remedy = match workload.desired() {
        1 => Remedy::reversible(format!(
            "If {id} can run twice, give it a second replica first"
        ))
        .command(kubectl_on("scale", &id, &["--replicas=2"])),
        _ => Remedy::reversible(
            "Add a PodDisruptionBudget, or spread the pods over more nodes first",
        ),
    };
    ZERO.fault(id, "drops to zero", summary).remedy(remedy)
}

fn quorum(case: &Case, maintenance: &Maintenance) -> Examined {
    let members = etcd::members(case);
    let up = || members.iter().filter(|member| member.is_up);
    let going = match maintenance {
        Maintenance::Restart(_) => up()
            .filter(|member| maintenance.affects(member.node))
            .count(),
        Maintenance::Upgrade(_) if members.len() > 1 => up().take(1).count(),
        // A drain leaves static pods running, and a single member is expected to pause in an upgrade.
        _ => 0,
    };
    let (left, majority) = (up().count() - going, members.len() / 2 + 1);
    if going == 0 || left >= majority {
        return Examined::default();
    }
    let summary = format!(
        "During the {maintenance}, {left} of {} of etcd would be up. etcd needs {majority}, so the API server would be down.",
        words::count(members.len(), "member")
    );
    let down = members
        .iter()
        .filter(|member| !member.is_up)
        .map(|member| member.node)
        .collect_vec();
    let mut finding = QUORUM
        .fault(ObjectId::component("etcd"), "would lose quorum", summary)
        .observed(format!(
            "etcd runs on {}.",
            words::some_of(members.iter().map(|member| member.node))
        ));
    if let Some(node) = down.first() {
        let why = why_line(&ObjectId::cluster(kind::NODE, *node));
        finding = finding.remedy(Remedy::look(
            format!("First bring back the member on {}", words::some_of(&down)),
            why,
        ));
    } else if members.len() > 2 {
        finding = finding.remedy(Remedy::reversible(
            "Restart the nodes of the control plane one at a time",
        ));
    }
    Examined::default().with(members.len() <= 2 && down.is_empty(), [finding])
}

#[cfg(test)]
mod tests {
    use super::super::scenes::*;
    use crate::diagnose::Maintenance;
    use crate::diagnose::fixture::{Fixture, Report};

    pub fn quorum_fixtures() -> [Report; 2] {
        let member = |cluster: Fixture, node| {
            cluster.with(&format!(
                "
            id: Node/{node}
            metadata: {{labels: {{node-role.kubernetes.io/etcd: 'true'}}}}
            status: {{conditions: [{{type: Ready, status: 'True'}}]}}"
            ))
        };
        let cluster = ["node-a", "node-b", "node-c"]
            .into_iter()
            .fold(Fixture::healthy(), member);
        [
            vec!["node-a".into(), "node-c".into()],
            vec!["node-a".into()],
        ]
        .map(|nodes| cluster.preflight(Maintenance::Restart(nodes)))
    }

    pub fn zero_fixtures() -> [Report; 2] {
        let together = running(Fixture::healthy(), "db", &["node-a", "node-a"], "");
        [together.clone(), budget(together, 2, 1)].map(drain)
    }
}
