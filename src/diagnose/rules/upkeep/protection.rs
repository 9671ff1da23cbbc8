//! Protection that no longer holds.

use crate::diagnose::facts::contents::IMMORTAL_NAMESPACES;
use crate::diagnose::facts::protection::Protection;
use crate::diagnose::facts::{policy, protection};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Depth, Finding, Remedy, Repair, Rule, shell_line, words};
use crate::model::objects::Policy;
use crate::model::{Object, ObjectId, kind};

pub const LAPSED: Rule = Rule {
    id: "protection-lapsed",
    description: "Objects have the label unwedge/protected, but the ValidatingAdmissionPolicy that enforces it, or \
                  its binding, is missing or was changed so that some deletes may be allowed.",
    #[cfg(test)]
    fixtures: tests::lapsed_fixtures,
};

pub const CASCADE: Rule = Rule {
    id: "protection-side-door",
    description: "A protected object would be deleted with its namespace, an owner or a CRD that is not protected, \
                  or its PV is no longer set to Retain.",
    #[cfg(test)]
    fixtures: tests::cascade_fixtures,
};

pub fn survey(case: &Case, depth: Depth) -> Vec<Finding> {
    case.optionally(|| {
        let lapses = protection::lapses(case).unwrap_or_default();
        let mut marked = protection::marked(case, depth);
        // With both parts missing, protection may never have been used. Anything else is worth a look at every kind.
        let is_tampered = lapses.len() == 1
            || lapses
                .iter()
                .any(|(part, _)| !case.object(part).is_absent());
        if marked.is_empty() && is_tampered {
            marked = protection::marked(case, Depth::Deep);
        }
        let own_right: Vec<&Object> = marked
            .iter()
            .copied()
            .filter(|it| Protection::of(it.meta()) == Some(Protection::Protected))
            .collect();
        let Some(example) = own_right.first().or(marked.first()) else {
            return Vec::new();
        };
        let mut findings: Vec<Finding> = lapses
            .into_iter()
            .map(|(part, state)| lapsed(case, part, state, &marked, example))
            .collect();
        findings.extend(
            own_right
                .into_iter()
                .filter_map(|object| cascade(case, object)),
        );
        findings
    })
}

fn lapsed(
    case: &Case,
    part: ObjectId,
    state: &str,
    marked: &[&Object],
    example: &Object,
) -> Finding {
    let target = protection::guarded(example.meta())
        .pop_first()
        .filter(|_| Protection::of(example.meta()) == Some(Protection::Guard));
    let weaknesses = case
        .get::<Policy>(&part)
        .present()
        .map(policy::weaknesses)
        .unwrap_or_default();
    let summary =
        format!("{part} is {state}, so deleting a protected object may no longer be denied.");
    LAPSED
        .fault(part, state, summary)
        .observed_all(weaknesses)
        .observed(format!(
            "The label {} is on {}.",
            protection::LABEL,
            words::some_of(marked.iter().map(|object| object.id()))
        ))
        .remedy(protect_again(
            "Install the policy again",
            target.unwrap_or_else(|| example.id()),
        ))
}

fn cascade(case: &Case, object: &Object) -> Option<Finding> {
    let cascade_sources = protection::cascade_sources(case, object);
    let is_immortal = |id: ObjectId| {
        id.kind == kind::NAMESPACE && IMMORTAL_NAMESPACES.contains(&id.name.as_str())
    };
    let unguarded = cascade_sources
        .iter()
        .filter(|source| !is_immortal(source.object.id()))
        .filter(|source| protection::is_exposed(source.object));
    let mut open: Vec<String> = unguarded
        .map(|it| format!("{} ({}) is not protected.", it.object.id(), it.relation))
        .collect();
    for candidate in cascade_sources
        .iter()
        .map(|source| source.object)
        .chain([object])
    {
        if matches!(candidate, Object::Pv(volume) if volume.spec.reclaim_policy.destroys_data()) {
            open.push(format!("{} is not set to Retain.", candidate.id()));
        }
    }
    let summary = format!(
        "{} is protected, but could still be lost when a related object is deleted.",
        object.id()
    );
    let finding = CASCADE.fault(object.id(), "partly protected", summary);
    (!open.is_empty() && !object.meta().is_terminating()).then(|| {
        finding.observed_all(open).remedy(protect_again(
            "Protect the object again, which also protects the related objects",
            object.id(),
        ))
    })
}

fn protect_again(summary: &str, id: ObjectId) -> Remedy {
    let command = shell_line(["unwedge", "protect", &protection::spell(&id)]);
    Remedy::reversible(summary)
        .command(command)
        .repair(Repair::Protect(id))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    const SHOP: &str = "{id: Namespace/shop, metadata: {labels: {unwedge/protected: 'true'}}}";
    const ACCOUNT: &str =
        "{id: ServiceAccount/shop/robot, metadata: {labels: {unwedge/protected: 'true'}}}";

    fn with_policy() -> Fixture {
        let manifests = include_str!("../../../../assets/policy/protect.yaml");
        let as_fixture = |kind: &str, text: String| {
            text.replace(
                &format!("kind: {kind}\n"),
                &format!("id: {kind}/unwedge-protect\n"),
            )
        };
        let text = as_fixture(
            "ValidatingAdmissionPolicyBinding",
            as_fixture("ValidatingAdmissionPolicy", manifests.into()),
        );
        Fixture::healthy().with(&text)
    }

    pub fn lapsed_fixtures() -> [Report; 2] {
        [Fixture::healthy(), with_policy()].map(|it| it.with(SHOP).check())
    }

    pub fn cascade_fixtures() -> [Report; 2] {
        [with_policy(), with_policy().with(SHOP)].map(|it| it.with(ACCOUNT).check())
    }

    #[test]
    fn a_label_with_its_policy_is_silent() {
        let [_, guarded] = cascade_fixtures();
        guarded.assert_gist("ready");
    }

    #[test]
    fn a_label_that_has_lost_its_policy_warns() {
        let cluster = with_policy()
            .with(SHOP)
            .without("ValidatingAdmissionPolicy/unwedge-protect");
        cluster
            .assert_check("degraded protection-lapsed:ValidatingAdmissionPolicy/unwedge-protect");
    }

    #[test]
    fn a_binding_that_only_audits_warns() {
        let audit = "{id: ValidatingAdmissionPolicyBinding/unwedge-protect, spec: {validationActions: [Audit]}}";
        let gist = with_policy().with(SHOP).with(audit).check().gist();
        assert_eq!(
            gist,
            "degraded protection-lapsed:ValidatingAdmissionPolicyBinding/unwedge-protect"
        );
    }

    #[test]
    fn a_weakened_policy_warns_once_something_is_protected() {
        let weakened = with_policy().with(
            "{id: ValidatingAdmissionPolicy/unwedge-protect, spec: {validations: [{expression: 'true'}]}}",
        );
        weakened.assert_check("ready");
        let unusual = "{id: PriorityClass/gold, metadata: {labels: {unwedge/protected: 'true'}}}";
        let report = weakened.with(unusual).check();
        report.assert_gist("degraded protection-lapsed:ValidatingAdmissionPolicy/unwedge-protect");
        assert!(report.says("spec.validations no longer denies"));
    }

    #[test]
    fn a_protected_object_in_an_unguarded_namespace_warns() {
        let [unguarded, _] = cascade_fixtures();
        unguarded.assert_gist("degraded protection-side-door:ServiceAccount/shop/robot");
    }
}
