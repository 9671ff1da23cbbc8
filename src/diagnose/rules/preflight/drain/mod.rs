//! Plays a drain through: each eviction, and where each replacement would run.

pub mod pod;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{at_most_some, named_pods, outage};
use crate::diagnose::facts::leases::LeaseState;
use crate::diagnose::facts::scheduling::{Demand, Placement, Scheduler};
use crate::diagnose::facts::webhooks::AdmissionRequest;
use crate::diagnose::facts::{eviction, nodes, pods};
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::deletion::machine::budget;
use crate::diagnose::rules::startup::next_restart::{self, Admission};
use crate::diagnose::rules::startup::webhook;
use crate::diagnose::vocabulary::{Examined, Finding, Maintenance, Nature, Remedy, Rule, words};
use crate::model::objects::{Node, Pdb, Pod, Workload};
use crate::model::{ObjectId, Text, kind};

pub const SILENT: Rule = Rule {
    id: "drain-unconfirmed",
    description: "The node's kubelet does not answer, so its evicted pods would stay Terminating.",
    #[cfg(test)]
    fixtures: tests::silent_fixtures,
};

pub const EVICTS: Rule = Rule {
    id: "drain-evicts",
    description: "The pods that a drain would evict. A note.",
    #[cfg(test)]
    fixtures: tests::evicts_fixtures,
};

pub fn foresee(case: &Case, maintenance: &Maintenance) -> Examined {
    let found = match maintenance {
        _ if !case.is_reachable() => return Examined::default(),
        Maintenance::Restart(_) => return Examined::default(),
        Maintenance::Drain(nodes) => {
            let pods = named_pods(case, maintenance);
            let listed = Examined::impaired(nodes.iter().filter_map(|node| evicted(node, &pods)));
            play(case, &mut Scheduler::new(case), nodes, pods).and(listed)
        }
        Maintenance::Upgrade(_) => rolling(case),
    };
    Examined {
        stopping: merged(found.stopping),
        impairing: merged(found.impairing),
        ..found
    }
}

fn evicted(node: &Text, pods: &[&Pod]) -> Option<Finding> {
    let own = pods
        .iter()
        .filter(|pod| pod.spec.node_name == *node && eviction::is_drained(pod));
    let names = own.map(|pod| pod.metadata.id().path()).collect_vec();
    let count = words::count(names.len(), "pod");
    let summary = format!(
        "The drain of {node} evicts {count}: {}.",
        words::some_of(&names)
    );
    (!names.is_empty()).then(|| {
        EVICTS
            .remark(ObjectId::cluster(kind::NODE, node), count, summary)
            .observed(format!("The pods are {}.", names.join(", ")))
    })
}

/// One finding for each object, and no more than some of each rule.
fn merged(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_cached_key(|it| {
        (
            it.id.rule,
            std::cmp::Reverse(it.nature),
            it.object().clone(),
        )
    });
    findings.dedup_by(|later, first| later.id == first.id);
    let rules = findings.into_iter().chunk_by(|it| it.id.rule);
    rules
        .into_iter()
        .flat_map(|(_, alike)| at_most_some(alike.collect()))
        .collect()
}

/// Each node in turn, from the cluster as it is now. A single node is upgraded in place.
fn rolling(case: &Case) -> Examined {
    let (Ok(nodes), Ok(mut all)) = (
        case.all::<Node>(kind::NODE).complete(),
        case.all::<Pod>(kind::POD).complete(),
    ) else {
        return Examined::default();
    };
    if nodes.len() < 2 {
        return Examined::default();
    }
    all.retain(|pod| pod.is_active());
    let mut by_node = all.into_iter().into_group_map_by(|pod| &pod.spec.node_name);
    let mut scheduler = Scheduler::new(case);
    for name in nodes.iter().map(|node| &node.metadata.name) {
        scheduler.note_pods(name, by_node.get(name).map_or(&[], Vec::as_slice));
    }
    let (mut found, mut paused) = (Examined::default(), Vec::new());
    for name in nodes.iter().map(|node| &node.metadata.name) {
        let pods = by_node.remove(name).unwrap_or_default();
        let unpaced = pods
            .iter()
            .copied()
            .filter(|pod| !outage::is_paced(case, pod))
            .collect_vec();
        paused.extend(
            outage::emptied(case, &unpaced)
                .iter()
                .map(|it| it.metadata.id()),
        );
        found = found.and(play(case, &mut scheduler, std::slice::from_ref(name), pods));
    }
    // Every upgrade has these, and its tools pass the flags for them.
    let local = found
        .impairing
        .extract_if(.., |it| it.id.rule == pod::LOCAL_DATA.id);
    let local = local.map(|it| it.id.object).sorted().dedup().collect();
    let notes = [
        (
            &outage::ZERO,
            paused,
            "stop while their only node is drained",
        ),
        (
            &pod::LOCAL_DATA,
            local,
            "leave files behind in an emptyDir or hostPath",
        ),
    ];
    for (rule, workloads, effect) in notes.into_iter().filter(|(_, it, _)| !it.is_empty()) {
        let summary = format!("These workloads {effect}: {}.", words::some_of(&workloads));
        found.impairing.push(rule.remark(
            ObjectId::component("workloads"),
            words::count(workloads.len(), "workload"),
            summary,
        ));
    }
    found
}

/// The ready pods under one PodDisruptionBudget that a drain evicts, and that do not come back.
struct Unreplaced<'a> {
    budget: &'a Pdb,
    pods: Vec<&'a Pod>,
    causes: Vec<Finding>,
}

fn play<'a>(
    case: &Case<'a>,
    scheduler: &mut Scheduler<'a, '_>,
    nodes: &[Text],
    mut going: Vec<&'a Pod>,
) -> Examined {
    scheduler.drain(nodes);
    going.retain(|pod| eviction::is_drained(pod));
    // The largest are the hardest to place, so they choose first.
    going.sort_by_cached_key(|pod| {
        let demand = Demand::of(&pod.spec);
        std::cmp::Reverse(
            [demand.amount("cpu") * 1000.0, demand.amount("memory")].map(|it| it as u64),
        )
    });
    let mut found = Examined::stopped(silent_nodes(case, &going));
    let mut unreplaced: BTreeMap<ObjectId, Unreplaced> = BTreeMap::new();
    for &pod in &going {
        let workload = pods::workload_of(case, &pod.metadata);
        let subject = workload.clone().unwrap_or_else(|| pod.metadata.id());
        found.impairing.extend(pod::local_data(pod, &subject));
        let refusal = eviction::refusal(case, pod)
            .map(|it| budget::examine(case, pod, &it).of_nature(Nature::Fault));
        let workload = workload.and_then(|id| case.get::<Workload>(&id).present());
        let lost = match workload {
            Some(it) if !it.pod_spec().node_name.is_empty() => {
                found.impairing.push(pod::bound_by_name(pod, &subject));
                None
            }
            _ => loss(case, scheduler, pod, &subject, workload),
        };
        if let (Some(cause), None, &[budget], true) = (
            &lost,
            &refusal,
            &eviction::budgets_of(case, pod)[..],
            pod.is_ready(),
        ) {
            let entry = unreplaced
                .entry(budget.metadata.id())
                .or_insert(Unreplaced {
                    budget,
                    pods: Vec::new(),
                    causes: Vec::new(),
                });
            entry.pods.push(pod);
            entry.causes.push(cause.clone());
        }
        found.stopping.extend(refusal);
        found.impairing.extend(lost);
    }
    let namespaces: BTreeSet<&Text> = going.iter().map(|pod| &pod.metadata.namespace).collect();
    found.stopping.extend(
        namespaces
            .into_iter()
            .flat_map(|it| webhook::refusing(case, &AdmissionRequest::create("pods/eviction", it))),
    );
    found
        .stopping
        .extend(unreplaced.into_values().filter_map(overdrawn));
    found
}

/// Why no ready pod takes this one's place.
fn loss<'a>(
    case: &Case<'a>,
    scheduler: &mut Scheduler<'a, '_>,
    pod: &'a Pod,
    subject: &ObjectId,
    workload: Option<&Workload>,
) -> Option<Finding> {
    let refused = || {
        next_restart::replacement(case, None, workload?, Admission::Read)
            .filter(|_| outage::is_paced(case, pod))
    };
    pod::unmanaged(pod)
        .or_else(refused)
        .or_else(|| match scheduler.place(pod) {
            Placement::Nowhere(misfits) => Some(pod::stranded(pod, subject, &misfits)),
            Placement::Fits | Placement::Unseen => None,
        })
}

/// A replacement that turns ready gives its eviction back. Each that does not uses one up for good.
fn overdrawn(
    Unreplaced {
        budget,
        pods,
        causes,
    }: Unreplaced,
) -> Option<Finding> {
    let (id, allowed) = (
        budget.metadata.id(),
        usize::try_from(budget.status.disruptions_allowed).ok()?,
    );
    (pods.len() > allowed).then(|| {
        let summary = format!("{id} allows {}, and {} of its pods would be evicted and not come back, so the drain cannot finish.", words::count(allowed, "disruption"), pods.len());
        budget::RULE.fault(id.clone(), "would be used up", summary)
            .observed(format!("The pods are {}.", words::some_of(pods.iter().map(|pod| &pod.metadata.name))))
            .remedy(budget::relax(&id)).caused_by(causes)
    })
}

fn silent_nodes(case: &Case, going: &[&Pod]) -> Vec<Finding> {
    let nodes = going
        .iter()
        .unique_by(|pod| &pod.spec.node_name)
        .filter_map(|pod| pods::node_of(case, pod).present());
    let is_silent = |node: &&Node| {
        !node.is_ready()
            && nodes::lease_state(case, node) == LeaseState::Lapsed
            && !nodes::is_out_of_service(node)
    };
    let finding = |node: &Node| {
        let id = node.metadata.id();
        let summary = format!(
            "The kubelet of {id} does not answer, so evicted pods would stay Terminating and the drain would not finish."
        );
        SILENT
            .fault(id.clone(), "would not drain", summary)
            .remedy(Remedy::reversible(
                "Drain with --skip-wait-for-delete-timeout, which does not wait for those pods",
            ))
            .needs(id)
    };
    nodes.filter(is_silent).map(finding).collect()
}
