//! What refuses a workload's pods. Structure comes first, then a dry run, and stored messages last.

pub mod denial;
pub mod pod_security;
pub mod quota;
pub mod scc;
pub mod uid_range;

pub use self::denial::refusal;
use super::webhook::slow;
use super::{missing, webhook};
use crate::diagnose::facts::webhooks::AdmissionRequest;
use crate::diagnose::facts::{dependents, events, webhooks};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Trait;
use crate::diagnose::vocabulary::{Finding, Nature};
use crate::model::objects::{Event, Policy, Workload};
use crate::model::{Probe, ProbeOutcome, Text, Truth, kind};

/// Adds to a finding about pods that do not get created whatever refuses them.
pub fn explain(case: &Case, workload: &Workload, finding: Finding) -> Finding {
    let id = workload.metadata.id();
    if let Some(namespace) = id
        .namespace_id()
        .filter(|namespace| case.optionally(|| missing::takes_no_objects(case, namespace)))
    {
        return finding
            .observed("No pod can be created in a namespace that is terminating or missing.")
            .needs(namespace);
    }
    let probed = case.optionally(|| case.probe(Probe::CreatePod(id.clone())).ok());
    let stored = stored_refusal(case, workload);
    let probed = probed.filter(|outcome| !is_meant_for_users(case, workload, outcome));
    let mut finding = finding.observed_all(stored.as_ref().map(|(quoted, _)| quoted.as_str()));
    let said = match probed {
        Some(ProbeOutcome::Admitted) => {
            // The dry run was made as the user, whom SCC admission may allow more than the pod's account.
            return finding
                .observed("A dry run that creates a pod of this workload was admitted.")
                .caused_by(scc::refusing(case, workload));
        }
        Some(ProbeOutcome::Refused(message)) => {
            finding = finding.observed(format!(
                "A dry run that creates a pod of this workload was denied: {message}"
            ));
            Some(message)
        }
        None => stored.as_ref().map(|(_, message)| *message),
    };
    let mut causes = persistent_refusals(case, workload);
    causes.extend(quota::exceeded(case, workload));
    if causes.is_empty() {
        causes.extend(said.and_then(|message| named_in(case, workload, message)));
    }
    if causes.is_empty() && probed.is_none() {
        let hooks =
            case.optionally(|| webhooks::meeting(case, &AdmissionRequest::create_pod(workload)));
        causes.extend(
            hooks
                .into_iter()
                .filter_map(|hook| slow::examine(case, hook))
                .filter(|slow| slow.state == "slow"),
        );
    }
    // A refusal that names nothing is definite all the same, unless the objects show that it is over.
    if causes.is_empty()
        && probed.is_some()
        && !said.is_some_and(|message| is_about_objects(message))
    {
        finding = finding.of_nature(Nature::Fault);
    }
    let with_refusal = |cause: Finding| {
        let names_it = |message: &&Text| message.contains(cause.object().name.as_str());
        let quoted = said
            .filter(names_it)
            .filter(|message| cause.evidence.iter().all(|known| known.text != **message));
        cause.observed_all(quoted.map(|message| format!("{id} cannot create pods: {message}")))
    };
    finding.caused_by(causes.into_iter().map(with_refusal))
}

/// A provider keeps users out of its own namespaces. A dry run is made as the user, so it meets a refusal that
/// the workload's controller does not.
pub fn is_meant_for_users(case: &Case, workload: &Workload, outcome: &ProbeOutcome) -> bool {
    let is_providers = |message: &Text| {
        ["aks-managed-", "GKE Warden"]
            .iter()
            .any(|name| message.contains(name))
    };
    case.profile.is(Trait::Managed)
        && case
            .profile
            .is_system_namespace(&workload.metadata.namespace)
        && matches!(outcome, ProbeOutcome::Refused(message) if is_providers(message))
}

/// Whether it is a refusal of the kinds that are read from the objects, which are fresher than any message.
fn is_about_objects(message: &str) -> bool {
    [
        "looking up service account",
        "no PriorityClass",
        "being terminated",
        "failed calling webhook",
    ]
    .iter()
    .any(|part| message.contains(part))
}

/// What would refuse a pod of this workload however many others run, read from the objects.
pub fn persistent_refusals(case: &Case, workload: &Workload) -> Vec<Finding> {
    let mut named = dependents::needs_of(workload.pod_spec(), &workload.metadata.namespace);
    named.retain(|id| {
        matches!(
            id.kind,
            kind::SERVICE_ACCOUNT | kind::PRIORITY_CLASS | kind::RUNTIME_CLASS
        )
    });
    let mut causes: Vec<Finding> = named
        .iter()
        .filter_map(|id| missing::if_absent(case, id))
        .collect();
    causes.extend(webhook::refusing(
        case,
        &AdmissionRequest::create_pod(workload),
    ));
    causes.extend(pod_security::refusing(case, workload));
    causes.extend(scc::refusing(case, workload));
    causes
}

/// The setting that a refusal's own words name.
pub fn named_in(case: &Case, workload: &Workload, message: &Text) -> Option<Finding> {
    refusal(case, message)
        .or_else(|| quota::named_in(case, workload, message))
        .or_else(|| pod_security::named_in(workload, message))
        .or_else(|| scc::named_in(workload, message))
}

/// The last refusal that its controller recorded: as evidence, and the message alone.
fn stored_refusal<'a>(case: &Case<'a>, workload: &'a Workload) -> Option<(String, &'a Text)> {
    let meta = &workload.metadata;
    if let Some(failure) = workload
        .status
        .conditions
        .when("ReplicaFailure", Truth::True)
    {
        return Some((
            format!("The ReplicaFailure condition says: {}", failure.message),
            &failure.message,
        ));
    }
    let events = match meta.kind {
        kind::DEPLOYMENT => Vec::new(),
        _ => events::about(case, &meta.id()),
    };
    let latest: &Event = events
        .into_iter()
        .find(|event| event.reason.ends_with("Create"))?;
    latest
        .is_warning()
        .then(|| (events::quote(case, latest), &latest.message))
}

/// Whether anything is set up that only a dry run could evaluate.
pub fn needs_dry_run(case: &Case, workload: &Workload) -> bool {
    let request = AdmissionRequest::create_pod(workload);
    let policies = case.optionally(|| case.all::<Policy>(kind::POLICY).seen);
    let mut rules = policies
        .iter()
        .flat_map(|policy| &policy.spec.match_constraints.resource_rules);
    rules.any(|rule| request.is_covered_by(rule))
        || !webhooks::meeting(case, &request).is_empty()
        || pod_security::enforced_level(case, workload).is_some()
        || quota::applies(case, workload)
}

#[cfg(test)]
pub mod tests {
    use crate::diagnose::fixture::Fixture;
    use crate::model::{Answer, ObjectId, Probe, ProbeOutcome, Question, kind};

    pub fn dns_without_pods() -> Fixture {
        Fixture::healthy().without("Pod/kube-system/coredns-*")
    }

    pub fn probed(cluster: Fixture, outcome: ProbeOutcome) -> Fixture {
        let probe = Probe::CreatePod(ObjectId::new(kind::DEPLOYMENT, "kube-system", "coredns"));
        cluster.answering(Question::Probe(probe), Answer::Probe(outcome))
    }

    pub fn refused(cluster: Fixture, message: &str) -> Fixture {
        probed(cluster, ProbeOutcome::Refused(message.into()))
    }

    #[test]
    fn a_missing_priority_class_is_named_as_itself() {
        dns_without_pods()
            .without("PriorityClass/system-cluster-critical")
            .assert_check("blocked object-missing:PriorityClass/system-cluster-critical");
    }

    #[test]
    fn a_dry_run_from_before_the_account_came_back_blames_nothing() {
        let cluster = refused(
            dns_without_pods(),
            "error looking up service account kube-system/coredns",
        );
        cluster.assert_check("starting");
    }

    #[test]
    fn an_old_refusal_does_not_outlive_a_dry_run_that_passes() {
        let cluster = dns_without_pods().with("
            id: ResourceQuota/kube-system/small
            ---
            id: Deployment/kube-system/coredns
            status: {conditions: [{type: ReplicaFailure, status: 'True', message: 'failed quota: small: must specify cpu'}]}");
        cluster.assert_check("blocked quota:ResourceQuota/kube-system/small");
        probed(cluster, ProbeOutcome::Admitted).assert_check("starting");
    }
}
