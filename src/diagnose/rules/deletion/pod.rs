//! A terminating pod: first its kubelet must confirm that it has stopped, then its finalizers count.

use super::{held, refused, terminating};
use crate::diagnose::facts::leases::LeaseState;
use crate::diagnose::facts::nodes::{self, OUT_OF_SERVICE};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Hold, Lead, Remedy, Repair, Rule, kubectl_on, words};
use crate::model::objects::{Node, Pod};
use crate::model::{Known, Object, ObjectId, kind};

pub const RULE: Rule = Rule {
    id: "pod-terminating",
    description: "A pod was deleted and still exists. The pod is in its grace period, its node is missing or not \
                  reporting so that no kubelet confirms that it stopped, admission denies the kubelet's delete, or \
                  a finalizer blocks it.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn examine(case: &Case, object: &Object, pod: &Pod) -> Finding {
    let meta = &pod.metadata;
    let awaits_kubelet =
        !pod.spec.node_name.is_empty() && meta.deletion_grace_period_seconds != Some(0);
    if !awaits_kubelet {
        let summary = format!(
            "{} was deleted, and waits only for {}.",
            meta.id(),
            match meta.finalizers.len() {
                0 => "the API server's last step".to_owned(),
                1 => format!("finalizer {}", meta.finalizers[0]),
                _ => format!("finalizers {}", words::some_of(&meta.finalizers)),
            }
        );
        return held::by_finalizers(case, object)
            .onto(terminating::opening(&RULE, case, meta, summary));
    }
    let (summary, hold) = by_kubelet(case, object, pod);
    hold.and(held::awaiting_their_turn(case, object))
        .onto(terminating::opening(&RULE, case, meta, summary))
}

fn by_kubelet(case: &Case, object: &Object, pod: &Pod) -> (String, Hold) {
    let id = ObjectId::cluster(kind::NODE, &pod.spec.node_name);
    let subject = pod.metadata.id();
    let collector = || Hold::default().suspecting(Lead::Controller("pod-garbage-collector".into()));
    let collected = |how: &str| {
        let summary = format!("{subject} is Terminating, and its node {} {how}", id.name);
        (summary, collector())
    };
    let node = match case.get::<Node>(&id) {
        Known::Absent => {
            return collected("no longer exists. Kubernetes removes such pods within a minute.");
        }
        known => known.present(),
    };
    if node.is_some_and(nodes::is_out_of_service) {
        return collected("is out of service. Kubernetes removes such pods within 20 s.");
    }
    if node.is_some_and(|node| nodes::lease_state(case, node) == LeaseState::Lapsed) {
        let mut hold = by_node(case, &id);
        hold.observed.push("A forced delete removes only the Pod object. If the node is still running, the pod keeps running, and a StatefulSet then runs two copies.".into());
        hold.remedies.push(out_of_service(&id));
        let summary = format!(
            "{subject} is Terminating. Only the kubelet can confirm that it stopped, and node {} is not reporting.",
            id.name
        );
        return (summary, hold);
    }
    match pod
        .metadata
        .deletion_timestamp
        .filter(|end| !case.has_reached(*end))
    {
        Some(end) if terminating::is_one_of_a_crowd(case, &pod.metadata) => (
            format!("{subject} is Terminating. The containers have until {end} to stop."),
            Hold::default(),
        ),
        Some(end) => (
            format!(
                "{subject} is Terminating. The containers have another {} to stop.",
                words::span(end.duration_since(case.now()))
            ),
            Hold::default(),
        ),
        None => {
            let refusals = refused::delete_of(case, object);
            let mut hold = if refusals.is_empty() {
                by_node(case, &id)
            } else {
                Hold::by(refusals)
            };
            hold.remedies.push(Remedy::look(
                format!("On {}, look for a container or a mount that hangs", id.name),
                "journalctl -u kubelet --since=-15min".into(),
            ));
            let summary = format!(
                "{subject} is past its grace period, and the kubelet on {} has not confirmed that it stopped.",
                id.name
            );
            (
                summary,
                hold.observed(terminating::complaint(case, &pod.metadata)),
            )
        }
    }
}

/// That a node is being deleted explains nothing here: its drain waits for the pod, not the pod for it.
pub fn by_node(case: &Case, node: &ObjectId) -> Hold {
    match case
        .object(node)
        .present()
        .filter(|node| node.meta().is_terminating())
    {
        Some(node) => Hold::by(case.why_not_working(node)),
        None => Hold::default().suspecting(Lead::Working(node.clone())),
    }
}

pub fn out_of_service(node: &ObjectId) -> Remedy {
    Remedy::irreversible(format!(
        "If {} is powered off, mark it out of service, which frees its pods and volumes",
        node.name
    ))
    .command(kubectl_on(
        "taint",
        node,
        &[&format!("{OUT_OF_SERVICE}=nodeshutdown:NoExecute")],
    ))
    .repair(Repair::MarkOutOfService(node.clone()))
    .cutting_loop()
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::NOW;
    use crate::diagnose::rules::deletion::scenes::*;

    fn stopping(end: &str) -> Fixture {
        let marks = format!(
            "metadata: {{deletionTimestamp: '{end}', deletionGracePeriodSeconds: 30, finalizers: [example.com/flush]}}"
        );
        Fixture::healthy()
            .running("shop/db", "node-a")
            .set("Pod/shop/db", &marks)
    }

    pub fn fixtures() -> [Report; 2] {
        let running = Fixture::healthy().running("shop/db", "node-a");
        [stopping("-5m"), running].map(|it| it.why("pod/shop/db"))
    }

    #[test]
    fn a_silent_node_is_the_root_and_the_finalizer_awaits_its_turn() {
        let report = stopping("-5m").with_silent("node-a").why("pod/shop/db");
        report.assert_gist("blocked node-silent:Node/node-a");
        assert!(report.says("node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"));
    }

    #[test]
    fn within_its_grace_period_nothing_else_is_blamed() {
        let report =
            stopping(&(NOW + jiff::SignedDuration::from_secs(20)).to_string()).why("pod/shop/db");
        report.assert_gist("blocked pod-terminating:Pod/shop/db");
        assert!(report.says("another 20s to stop"));
    }

    #[test]
    fn a_node_that_is_gone_is_not_to_be_brought_back() {
        stopping("-5s")
            .without("Node/node-a")
            .why("pod/shop/db")
            .assert_gist("blocked pod-terminating:Pod/shop/db");
    }
}
