//! What stands in the way of a drain, worked out from the objects, since the controller does not say.

use super::budget;
use crate::diagnose::facts::eviction;
use crate::diagnose::facts::webhooks::AdmissionRequest;
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::catalogue::Prerequisite;
use crate::diagnose::rules::startup;
use crate::diagnose::vocabulary::{Hold, Remedy, Rule, kubectl_on, words};
use crate::model::objects::{Machine, Node, Pod};
use crate::model::{Object, Slim, kind};

pub const RULE: Rule = Rule {
    id: "control-plane-cordoned",
    description: "OpenShift does not start to drain a control-plane node while another one is cordoned.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

/// For a finalizer that drains its node first.
pub fn of_node(case: &Case, object: &Object, finalizer: &str) -> Option<Hold> {
    let node = Node::from_object(object)?;
    let entry = case.knowledge.finalizers.find(kind::NODE, finalizer)?;
    matches!(entry.after, Some(Prerequisite::Drain)).then(|| hold(case, node))
}

pub fn hold(case: &Case, node: &Node) -> Hold {
    let mut pods = eviction::pods_on(case, &node.metadata.name);
    pods.seen.retain(|pod| eviction::is_awaited(pod, node));
    let (going, staying): (Vec<&Pod>, Vec<&Pod>) = pods
        .seen
        .iter()
        .partition(|pod| pod.metadata.is_terminating());
    let mut hold = Hold::until_gone(
        going
            .iter()
            .filter_map(|pod| case.object(&pod.metadata.id()).present()),
    );
    let mut free = Vec::new();
    for pod in staying {
        // An Eviction carries none of its pod's labels.
        let request = AdmissionRequest::create("pods/eviction", &pod.metadata.namespace);
        let mut obstacles = startup::webhook::refusing(case, &request);
        obstacles.extend(
            eviction::refusal(case, pod).map(|refusal| budget::examine(case, pod, &refusal)),
        );
        if obstacles.is_empty() {
            free.push(pod.metadata.id().path());
        }
        hold.causes.extend(obstacles);
    }
    let going = going.iter().map(|pod| pod.metadata.id().path()).collect();
    let lists = [
        ("Evicted and not yet gone", going),
        ("Still to be evicted, with nothing seen in their way", free),
    ];
    let lists = lists.into_iter().filter(|(_, pods)| !pods.is_empty());
    hold.observed(lists.map(|(title, pods)| format!("{title}: {}.", words::some_of(pods))))
        .observed(
            pods.gap
                .map(|gap| format!("The pods on {} are unseen ({gap}).", node.metadata.name)),
        )
}

pub fn by_other_drain(case: &Case, machine: &Machine, node: &Node) -> Hold {
    if machine.metadata.kind != kind::OPENSHIFT_MACHINE
        || !node.is_control_plane()
        || node.spec.unschedulable
    {
        return Hold::default();
    }
    let cordoned = case
        .all::<Node>(kind::NODE)
        .seen
        .into_iter()
        .filter(|other| other.is_control_plane() && other.spec.unschedulable);
    Hold::by(cordoned.map(|other| {
        let id = other.metadata.id();
        let uncordon = Remedy::reversible("Finish the node's maintenance, then uncordon it")
            .command(kubectl_on("uncordon", &id, &[]));
        let summary =
            format!("{id} is cordoned, and only one control-plane node is drained at a time.");
        RULE.waiting(id, "cordoned", summary)
            .since(machine.metadata.deletion_timestamp)
            .observed(format!(
                "This control-plane node has spec.unschedulable set, and {} waits to be drained.",
                node.metadata.name
            ))
            .remedy(uncordon)
    }))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    pub fn fixtures() -> [Report; 2] {
        const ROLE: &str = "metadata: {labels: {node-role.kubernetes.io/master: ''}}";
        let worker = deleted_machine()
            .set("Node/node-a", ROLE)
            .set("Node/node-b", "spec: {unschedulable: true}");
        [worker.clone().set("Node/node-b", ROLE), worker].map(|it| it.why(MACHINE))
    }

    #[test]
    fn an_evicted_pod_is_followed_but_a_daemon_is_not() {
        let cluster = deleted_machine()
            .running("shop/agent", "node-a")
            .deleting("Pod/shop/agent", "example.com/flush");
        cluster
            .why(MACHINE)
            .assert_gist("blocked finalizer-abandoned:Finalizer/example.com/flush");
        let daemon = cluster.owned("Pod/shop/agent", &["apps/v1 DaemonSet agent"]);
        daemon
            .why(MACHINE)
            .assert_gist(format!("blocked machine-deleting:{MACHINE}"));
    }

    #[test]
    fn only_a_cordoned_control_plane_node_holds_up_another() {
        let [control_plane, worker] = fixtures();
        control_plane.assert_gist("blocked control-plane-cordoned:Node/node-b");
        worker.assert_gist(format!("blocked machine-deleting:{MACHINE}"));
    }
}
