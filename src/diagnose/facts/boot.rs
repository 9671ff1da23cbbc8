//! When the API server and each node last came back. What was reported before that proves nothing.

use jiff::{SignedDuration, Timestamp};

use crate::diagnose::knowledge::{Case, PATIENCE};
use crate::model::objects::{Event, Node, Pod};
use crate::model::{Filter, Query, kind};

/// By then every kubelet that is coming back has reported on its pods.
const AFTERMATH: SignedDuration = SignedDuration::from_mins(10);

/// The start of the API server's process, or else the last outage that was watched.
pub fn api_return(case: &Case) -> Option<Timestamp> {
    let started = case.optionally(|| case.started().ok().copied());
    started.or(case.snapshot.last_outage)
}

/// When the node's kubelet first started after a reboot, if that was lately.
pub fn node_boot(case: &Case, node: &Node) -> Option<Timestamp> {
    let changed = node
        .status
        .conditions
        .named("Ready")
        .and_then(|ready| ready.last_transition_time);
    let latest = api_return(case).max(changed)?;
    if case.has_lasted(latest, AFTERMATH) {
        return None;
    }
    let moments = |reason: &str| {
        let query = Query::within(kind::EVENT, "default").filtered(Filter::Reason(reason.into()));
        let events = case.optionally(|| case.list::<Event>(query).seen);
        events
            .into_iter()
            .filter(|event| {
                event.involved_object.kind == kind::NODE.name
                    && event.involved_object.name == node.metadata.name
            })
            .filter(|event| event.reason != "Starting" || event.message.contains("kubelet"))
            .filter_map(Event::last_seen)
    };
    // `Rebooted` is written once the API answers, which may be after the node's containers have started.
    let noticed = moments("Rebooted").max()?;
    moments("Starting")
        .filter(|&start| start <= noticed && noticed.duration_since(start) < AFTERMATH)
        .max()
}

/// Whether all that the pod's status says of its containers is from before its node rebooted.
pub fn is_from_last_boot(case: &Case, pod: &Pod, node: &Node) -> bool {
    let starts = pod
        .container_statuses()
        .filter_map(|status| status.state.running.as_ref()?.started_at);
    starts
        .max()
        .is_some_and(|start| node_boot(case, node).is_some_and(|boot| start < boot))
}

/// Whether programs on the node may still fail only because what they need is on its way up.
pub fn is_early(case: &Case, node: Option<&Node>) -> bool {
    let boot = node.and_then(|node| node_boot(case, node));
    let watched = case.snapshot.last_outage;
    api_return(case)
        .max(boot)
        .max(watched)
        .is_some_and(|back| !case.has_lasted(back, PATIENCE))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, NOW};
    use crate::model::{Answer, Question};

    fn restarted(seconds_ago: i64) -> Fixture {
        let start = NOW - jiff::SignedDuration::from_secs(seconds_ago);
        Fixture::healthy().answering(Question::Started, Answer::Started(start))
    }

    #[test]
    fn a_fresh_lease_from_before_the_api_server_started_proves_nothing() {
        let lease = "id: Lease/kube-system/kube-scheduler\nspec: {renewTime: -10s}";
        restarted(20).with(lease).assert_check("ready");
        restarted(8).with(lease).assert_check("starting");
    }

    #[test]
    fn a_ready_pod_from_before_its_nodes_reboot_proves_nothing() {
        let started = |ago: &str| {
            let event = |reason: &str| {
                format!(
                    "id: Event/default/{reason}\nreason: {reason}\nmessage: kubelet\nlastTimestamp: -40s\ninvolvedObject: {{kind: Node, name: node-a}}"
                )
            };
            let pod = format!(
                "id: Pod/kube-flannel/flannel-a\nstatus: {{containerStatuses: [{{ready: true, state: {{running: {{startedAt: {ago}}}}}}}]}}"
            );
            restarted(30)
                .with(&event("Starting"))
                .with(&event("Rebooted"))
                .with(&pod)
        };
        started("-35s").assert_check("ready");
        started("-1h").assert_check("starting");
    }
}
