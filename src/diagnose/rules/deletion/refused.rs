//! Admission that refuses a delete, or the edit that takes a finalizer off.

use crate::diagnose::facts::webhooks::{AdmissionRequest, Operation};
use crate::diagnose::facts::{namespaces, protection, webhooks};
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::startup;
use crate::diagnose::vocabulary::{Finding, Remedy, Repair, Rule, kubectl_on};
use crate::model::objects::Policy;
use crate::model::{Object, Probe, ProbeOutcome, Text, kind};

pub const RULE: Rule = Rule {
    id: "delete-refused",
    description: "An object must be deleted before its namespace or owner can be, and admission denies the delete: \
                  a webhook without a backend, a webhook that denies it, or a policy. Where one could apply, a dry \
                  run asks the API server.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn examine(case: &Case, object: &Object) -> Option<Finding> {
    let id = object.id();
    let causes = delete_of(case, object);
    if causes.is_empty() {
        return None;
    }
    let summary = format!(
        "{id} must be deleted first, but admission denies the delete. The controller retries forever."
    );
    let finding = RULE
        .fault(id.clone(), "delete denied", summary)
        .remedy(Remedy::look(
            "See why the delete is denied",
            kubectl_on("delete", &id, &["--dry-run=server"]),
        ));
    if !protection::is_protected(object.meta()) {
        return Some(finding.caused_by(causes));
    }
    // The policy does what it was asked to. The decision lies with this object.
    let lift = Remedy::irreversible(format!(
        "Remove the protection of {id}, which is then deleted"
    ))
    .command(kubectl_on("label", &id, &["unwedge/protected-"]))
    .repair(Repair::Unprotect(id));
    let (own, others): (Vec<_>, Vec<_>) = causes
        .into_iter()
        .partition(|cause| cause.object().name == protection::POLICY_NAME);
    let evidence = own
        .into_iter()
        .flat_map(|policy| policy.evidence)
        .map(|evidence| evidence.text);
    let mut finding = finding
        .observed(format!(
            "{} is protected. Copy its contents before you remove the protection.",
            object.id()
        ))
        .observed_all(evidence);
    finding.remedies.insert(0, lift);
    Some(finding.caused_by(others))
}

pub fn delete_of(case: &Case, object: &Object) -> Vec<Finding> {
    refusals(case, object, Operation::Delete, Probe::Delete(object.id()))
}

/// What would refuse the update that removes this finalizer.
pub fn removal_of(case: &Case, object: &Object, finalizer: &Text) -> Vec<Finding> {
    let all = &object.meta().finalizers;
    if !all.contains(finalizer) {
        return Vec::new();
    }
    let remaining = all
        .iter()
        .filter(|other| *other != finalizer)
        .cloned()
        .collect();
    refusals(
        case,
        object,
        Operation::Update,
        Probe::SetFinalizers(object.id(), remaining),
    )
}

fn refusals(case: &Case, object: &Object, operation: Operation, probe: Probe) -> Vec<Finding> {
    let Some(request) = AdmissionRequest::on(case, operation, object.meta()) else {
        return Vec::new();
    };
    let dead = startup::webhook::refusing(case, &request);
    if !dead.is_empty() || !is_worth_a_probe(case, &request) {
        return dead;
    }
    let Ok(ProbeOutcome::Refused(message)) = case.optionally(|| case.probe(probe)) else {
        return dead;
    };
    let quote = format!(
        "A dry run of the {} of {} was denied: {message}",
        operation.verb(),
        object.id()
    );
    let refusal = startup::admission::refusal(case, message);
    Vec::from_iter(refusal.map(|finding| finding.observed(quote)))
}

/// In a mass delete there would be thousands of probes, and the namespaces' conditions quote the refusals anyway.
fn is_worth_a_probe(case: &Case, request: &AdmissionRequest) -> bool {
    let policies = case.optionally(|| case.all::<Policy>(kind::POLICY));
    let covers = |policy: &&Policy| {
        let wanted = &policy.spec.match_constraints;
        wanted
            .resource_rules
            .iter()
            .any(|rule| request.is_covered_by(rule))
            && wanted.object_selector.matches(&request.labels)
    };
    (policies.seen.iter().any(covers) || !webhooks::meeting(case, request).is_empty())
        && (case.profile.is_system_namespace(&request.namespace)
            || !namespaces::is_mass_delete(case))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;
    use crate::model::{Answer, ObjectId, Probe, ProbeOutcome, Question, kind};

    fn under_policy(name: &str, labels: &str, outcome: ProbeOutcome) -> Fixture {
        let rules = "[{operations: [DELETE], apiGroups: ['*'], resources: ['*']}]";
        let probe = Probe::Delete(ObjectId::new(kind::SECRET, "shop", "keys"));
        Fixture::healthy()
            .deleting("Namespace/shop", "")
            .set(
                "Secret/shop/keys",
                &format!("metadata: {{labels: {{{labels}}}}}"),
            )
            .set(
                &format!("ValidatingAdmissionPolicy/{name}"),
                &format!("spec: {{matchConstraints: {{resourceRules: {rules}}}}}"),
            )
            .answering(Question::Probe(probe), Answer::Probe(outcome))
    }

    fn denial(policy: &str) -> ProbeOutcome {
        ProbeOutcome::Refused(format!("ValidatingAdmissionPolicy '{policy}' denied request").into())
    }

    pub fn fixtures() -> [Report; 2] {
        [denial("keep"), ProbeOutcome::Admitted]
            .map(|it| under_policy("keep", "", it).why("ns/shop"))
    }

    #[test]
    fn a_policy_is_the_root_only_if_a_dry_run_is_refused() {
        let [refused, admitted] = fixtures();
        refused.assert_gist("blocked admission-denied:ValidatingAdmissionPolicy/keep");
        admitted.assert_gist("blocked namespace-terminating:Namespace/shop");
    }

    #[test]
    fn a_protected_object_is_the_root_rather_than_the_policy() {
        let report = under_policy(
            "unwedge-protect",
            "unwedge/protected: 'true'",
            denial("unwedge-protect"),
        )
        .why("ns/shop");
        report.assert_gist("blocked delete-refused:Secret/shop/keys");
        assert!(report.says("Remove the protection"));
    }
}
