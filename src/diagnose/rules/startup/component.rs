//! The controller manager and the scheduler: alive by their leases, or failing that by their work.

use jiff::Timestamp;

use super::{api_server, controller, webhook};
use crate::diagnose::facts::leases::LeaseState;
use crate::diagnose::facts::system::{CONTROLLER_MANAGER, SCHEDULER};
use crate::diagnose::facts::{leases, pods, system};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::{Component, Phase, Presence};
use crate::diagnose::rules::host;
use crate::diagnose::vocabulary::{Examined, Finding, Nature, Remedy, Rule, kubectl_on};
use crate::model::objects::{Lease, Pod};
use crate::model::{Gap, Known, ObjectId, Text, kind};

pub const LAPSED: Rule = Rule {
    id: "leader-lease-lapsed",
    description: "The controller manager or the scheduler has stopped renewing its leader lease, by the API \
                  server's clock. After a restart of the API server it gets two minutes to come back.",
    #[cfg(test)]
    fixtures: tests::lapsed_fixtures,
};

pub const IDLE: Rule = Rule {
    id: "component-idle",
    description: "The controller manager or the scheduler holds no lease, and its work is not done: the default \
        ServiceAccount is missing, a system workload is not reconciled, or no scheduler has tried to schedule a \
        system pod.",
    #[cfg(test)]
    fixtures: tests::idle_fixtures,
};

pub fn examine(case: &Case, id: &ObjectId) -> Vec<Finding> {
    assess(case, &id.name).stopping
}

pub fn phase(case: &Case, phase: &Phase) -> Examined {
    phase.components.iter().map(|it| assess(case, it)).collect()
}

fn assess(case: &Case, name: &Text) -> Examined {
    let Some(component) = case.profile.components.get(name) else {
        return Examined::default();
    };
    let denied = case
        .profile
        .controller(name)
        .map(|own| case.optionally(|| controller::permissions(case, own)))
        .unwrap_or_default();
    let by_its_work = || Examined {
        detail: Some("no lease; checked by its activity".into()),
        ..Examined::present(idle(case, name))
    };
    let mut examined = match case.get::<Lease>(&component.lease()) {
        Known::Present(lease) => Examined::present(lapsed(case, name, lease)),
        Known::Absent => by_its_work(),
        Known::Unseen(Gap::Forbidden) if component.lease_is == Presence::Optional => by_its_work(),
        Known::Unseen(gap) if gap.is_passing() => Examined::unseen(gap),
        Known::Unseen(gap) => {
            return Examined::unseen(gap)
                .and(by_its_pods(case, name, component))
                .and(Examined::stopped(denied));
        }
    };
    examined.stopping = match examined.stopping.pop() {
        Some(stopped) => {
            vec![
                with_its_pods(case, component, stopped)
                    .caused_by(host::behind_static_pod(case, None, name))
                    .caused_by(denied)
                    .needs(api_server::id()),
            ]
        }
        None => denied,
    };
    examined
}

/// Without its lease, only mirror pods show that it is down.
fn by_its_pods(case: &Case, name: &Text, component: &Component) -> Examined {
    let pods = mirror_pods(case, component);
    let id = ObjectId::component(name);
    let failing: Vec<Finding> = pods
        .iter()
        .filter(|pod| !pod.is_ready())
        .filter_map(|pod| case.why_not_ready(pod, &id))
        .collect();
    Examined::default().with(failing.len() < pods.len(), failing)
}

fn mirror_pods<'a>(case: &Case<'a>, component: &Component) -> Vec<&'a Pod> {
    let matchers = component.pods.iter();
    matchers
        .flat_map(|matcher| case.optionally(|| case.list::<Pod>(matcher.query()).seen))
        .collect()
}

fn lapsed(case: &Case, name: &Text, lease: &Lease) -> Option<Finding> {
    let id = ObjectId::component(name);
    let consequence = match name.as_str() {
        CONTROLLER_MANAGER => {
            " Pods are not replaced, deletions do not finish, and statuses are stale."
        }
        SCHEDULER => " New pods are not scheduled.",
        _ => "",
    };
    let finding = match leases::lease_state(case, lease) {
        LeaseState::Fresh => return None,
        LeaseState::Returning => LAPSED.waiting(
            id,
            "not back yet",
            format!("{name} has not renewed its lease since the API server came back."),
        ),
        LeaseState::Lapsed => LAPSED.fault(
            id,
            "lease expired",
            format!("{name} stopped renewing its lease: it is down or disconnected.{consequence}"),
        ),
    };
    let renewed = lease.last_renewal();
    let holder = lease
        .spec
        .holder_identity
        .non_empty()
        .map_or("nobody", Text::as_str);
    let evidence = format!(
        "{} lasts {}s and was last renewed {}, held by {holder}.",
        lease.metadata.id(),
        lease.spec.lease_duration_seconds,
        renewed.map_or_else(|| "never".into(), |moment| case.ago(moment)),
    );
    let mut refusals = webhook::refusing_update(case, &lease.metadata);
    if finding.nature == Nature::Fault {
        refusals.extend(webhook::slow::on_lease(case, &lease.metadata));
    }
    let since = renewed.filter(|_| finding.nature == Nature::Fault);
    Some(finding.since(since).observed(evidence).caused_by(refusals))
}

fn idle(case: &Case, name: &Text) -> Option<Finding> {
    let (undone, since) = match name.as_str() {
        CONTROLLER_MANAGER => unmanaged(case)?,
        SCHEDULER => unscheduled(case)?,
        _ => return None,
    };
    let summary = format!("{name} holds no lease, and is not doing its work.");
    let finding = IDLE.waiting(ObjectId::component(name), "no activity", summary);
    Some(
        finding
            .since(since)
            .observed(undone)
            .inferred(format!("{name} is probably not running.")),
    )
}

fn unmanaged(case: &Case) -> Option<(String, Option<Timestamp>)> {
    let namespace = case
        .object(&ObjectId::cluster(kind::NAMESPACE, "default"))
        .present()?;
    if case.optionally(|| {
        case.object(&ObjectId::new(kind::SERVICE_ACCOUNT, "default", "default"))
            .is_absent()
    }) {
        return Some((
            "Namespace default has no default ServiceAccount.".into(),
            namespace.meta().creation_timestamp,
        ));
    }
    let mut workloads = case
        .optionally(|| system::workloads(case))
        .into_iter()
        .map(|(_, workload)| workload);
    let meta = &workloads
        .find(|workload| workload.status.observed_generation < workload.metadata.generation)?
        .metadata;
    let edited = meta
        .last_edit()
        .and_then(|edit| edit.time)
        .or(meta.creation_timestamp);
    Some((
        format!(
            "No controller has processed the latest change to {}.",
            meta.id()
        ),
        edited,
    ))
}

fn unscheduled(case: &Case) -> Option<(String, Option<Timestamp>)> {
    let pods = case.optionally(|| {
        system::workloads(case)
            .into_iter()
            .flat_map(|(_, workload)| pods::of(case, workload).seen)
            .collect::<Vec<_>>()
    });
    let is_unconsidered = |pod: &&Pod| {
        pod.is_active() && pod.spec.node_name.is_empty() && pod.status.conditions.is_empty()
    };
    let meta = &pods.into_iter().find(is_unconsidered)?.metadata;
    Some((
        format!("No scheduler has tried to schedule {}.", meta.id()),
        meta.creation_timestamp,
    ))
}

/// Adds what its mirror pods say, and the way to its log.
fn with_its_pods(case: &Case, component: &Component, mut finding: Finding) -> Finding {
    let pods = mirror_pods(case, component).into_iter();
    for pod in pods.filter(|pod| !pod.is_ready() || pod.has_restarted_on_failure()) {
        finding = match case.why_not_ready(pod, finding.object()) {
            Some(cause) => finding.caused_by([cause]),
            None => finding.observed_all(super::pod::container_states(case, pod)),
        };
    }
    finding.remedy(match &component.logs {
        Some(line) => Remedy::look(
            "On a control-plane host, read the component's log, and start the component if it is stopped",
            line.clone(),
        ),
        None => Remedy::look(
            "Tell whoever runs the control plane, and watch for the lease to be renewed",
            kubectl_on("get", &component.lease(), &["-o", "yaml"]),
        ),
    })
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, NOW, Report};
    use crate::model::{Answer, Metrics, Question};

    fn renewed(when: &str) -> Fixture {
        Fixture::healthy().with(&format!(
            "id: Lease/kube-system/kube-controller-manager\nspec: {{renewTime: {when}}}"
        ))
    }

    pub fn lapsed_fixtures() -> [Report; 2] {
        ["-20s", "-14s"].map(|when| renewed(when).check())
    }

    pub fn idle_fixtures() -> [Report; 2] {
        let working = Fixture::healthy().without("Lease/kube-system/*");
        let idle = working.clone().without("ServiceAccount/default/default");
        [idle.check(), working.check()]
    }

    #[test]
    fn a_lapsed_lease_blocks_however_healthy_the_statuses_read() {
        let [lapsed, fresh] = lapsed_fixtures();
        lapsed.assert_gist("blocked leader-lease-lapsed:Component/kube-controller-manager");
        fresh.assert_gist("ready");
    }

    #[test]
    fn a_lease_from_before_the_restart_is_waited_for() {
        let metrics = Metrics {
            process_start: Some(NOW - jiff::SignedDuration::from_secs(30)),
            ..Metrics::default()
        };
        renewed("-9h")
            .answering(Question::Metrics, Answer::Metrics(metrics))
            .assert_check("starting");
    }

    #[test]
    fn a_holder_with_a_slow_clock_is_alive() {
        let cluster = renewed("-1h")
            .with("id: Lease/kube-system/kube-controller-manager\nmetadata: {managedFields: [{time: -1s}]}");
        cluster.assert_check("ready");
    }

    #[test]
    fn without_leader_election_it_is_judged_by_its_work() {
        let [idle, working] = idle_fixtures();
        idle.assert_gist("blocked component-idle:Component/kube-controller-manager");
        working.assert_gist("ready");
    }
}
