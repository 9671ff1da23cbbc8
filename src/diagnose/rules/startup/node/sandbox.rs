//! A node on which every pod's sandbox fails alike.

use std::collections::BTreeSet;

use jiff::SignedDuration;

use crate::diagnose::facts::{boot, events, pods};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::signatures::{Next, Recognised, recognise};
use crate::diagnose::rules::host;
use crate::diagnose::vocabulary::{Finding, Remedy, Rule, words};
use crate::model::objects::{Event, Pod};
use crate::model::{Filter, ObjectId, Query, Text, Truth, kind};

pub const RULE: Rule = Rule {
    id: "sandbox-fails",
    description: "The kubelet cannot create a sandbox for several pods on a node, or for one pod with an error \
        caused by the node. The node is the root cause, unless its network plugin is down.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

const REASON: &str = "FailedCreatePodSandBox";

/// The kubelet repeats an event at least this often, however many it drops.
const STILL_HAPPENS: SignedDuration = SignedDuration::from_mins(10);

/// The node's finding, if this pod is one that it stops.
pub fn stopping(case: &Case, pod: &Pod) -> Option<Finding> {
    events::about(case, &pod.metadata.id())
        .iter()
        .find(|event| event.reason == REASON)?;
    let node = pods::node_of(case, pod).present()?;
    let finding = on(case, &node.metadata.name)?;
    Some(if boot::is_early(case, Some(node)) {
        finding.waiting_if(true).since(None)
    } else {
        finding
    })
}

/// A silent node's pods have a stale status, so for those the events alone count.
pub fn on(case: &Case, node: &Text) -> Option<Finding> {
    let query = Query::all(kind::EVENT).filtered(Filter::Reason(REASON.into()));
    let mut failures = case.optionally(|| case.list::<Event>(query).seen);
    failures.retain(|event| {
        event
            .last_seen()
            .is_some_and(|at| case.now().duration_since(at) < STILL_HAPPENS)
    });
    if failures.is_empty() {
        return None;
    }
    let residents = case.optionally(|| {
        case.list::<Pod>(Query::all(kind::POD).filtered(Filter::OnNode(node.clone())))
            .seen
    });
    let victim = |event: &Event| {
        let about = &event.involved_object;
        let pod = residents.iter().find(|pod| {
            pod.metadata.name == about.name && pod.metadata.namespace == event.metadata.namespace
        })?;
        let made = pod
            .status
            .conditions
            .when("PodReadyToStartContainers", Truth::True)
            .and_then(|it| it.last_transition_time);
        (pod.is_active() && !pods::is_serving(case, pod) && made < event.last_seen())
            .then_some(*pod)
    };
    let victims: Vec<(&Event, &Pod)> = failures
        .iter()
        .filter_map(|event| Some((*event, victim(event)?)))
        .collect();
    let (latest, pod) = *victims.iter().max_by_key(|(event, _)| event.last_seen())?;
    let known = recognise(&case.knowledge.signatures.of(&["kubelet"]), &latest.message);
    let next = known.as_ref().and_then(|it| it.signature.next);
    let names: BTreeSet<_> = victims.iter().map(|(_, pod)| pod.metadata.id()).collect();
    let owners: BTreeSet<_> = victims
        .iter()
        .map(|(_, pod)| {
            pod.metadata
                .controller()
                .map_or(&pod.metadata.name, |it| &it.name)
        })
        .collect();
    if owners.len() < 2 && next.is_none() {
        return None;
    }
    let means = known
        .as_ref()
        .map(|it| format!(": {}", it.means()))
        .unwrap_or_default();
    let summary = format!(
        "The kubelet on {node} cannot create a sandbox for {}{means}.",
        words::count(names.len(), "pod")
    );
    let finding = RULE
        .fault(ObjectId::cluster(kind::NODE, node), "no sandboxes", summary)
        .waiting_if(next.is_none_or(Next::is_connection))
        .since(
            victims
                .iter()
                .filter_map(|(event, _)| event.metadata.creation_timestamp)
                .min(),
        )
        .observed(events::quote(case, latest))
        .caused_by(host::behind_node(case, node))
        .remedies(
            known
                .as_ref()
                .and_then(Recognised::remedy)
                .map(Remedy::reversible),
        );
    Some(
        match pod.spec.host_network || next == Some(Next::Resolver) {
            true => finding,
            false => finding.suspects(case.optionally(|| super::network::missing_on(case, node))),
        },
    )
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::startup::pod::tests::dns_pods;
    use crate::diagnose::vocabulary::Report;

    fn failing(ago: &str) -> Report {
        let event = format!(
            "id: Event/kube-system/e\nreason: FailedCreatePodSandBox\ntype: Warning\nlastTimestamp: {ago}\n\
             involvedObject: {{kind: Pod, name: coredns-a}}\n\
             message: 'Failed to create pod sandbox: open /run/systemd/resolve/resolv.conf: no such file or directory'"
        );
        dns_pods("status: {phase: Pending}").with(&event).check()
    }

    pub fn fixtures() -> [Report; 2] {
        ["-20s", "-1h"].map(failing)
    }

    #[test]
    fn an_error_of_the_host_makes_the_node_the_root() {
        let report = failing("-20s");
        report.assert_gist("blocked sandbox-fails:Node/node-a");
        assert!(report.says("resolv.conf"));
    }
}
