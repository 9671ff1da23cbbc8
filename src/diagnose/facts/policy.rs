//! The admission policy that gives protection its force, and the edits that weaken it.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::protection;
use crate::model::kind;
use crate::model::objects::{
    AdmissionRule, Expression, MatchResources, POLICY_NAME, Policy, PolicySpec,
};

/// The policy and its binding.
pub static MANIFESTS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    serde_saphyr::from_multiple(include_str!("../../../assets/policy/protect.yaml"))
        .expect("the built-in policy is YAML")
});

static BUILT_IN: LazyLock<PolicySpec> = LazyLock::new(|| {
    PolicySpec::deserialize(&MANIFESTS[0]["spec"]).expect("the built-in policy comes first")
});

/// How the policy or its binding may let a delete pass that it refused as installed. Other edits do not count.
pub fn weaknesses(part: &Policy) -> Vec<&'static str> {
    let checks = if part.metadata.kind == kind::POLICY_BINDING {
        of_binding(&part.spec)
    } else {
        of_policy(&part.spec)
    };
    checks
        .into_iter()
        .filter(|(holds, _)| !holds)
        .map(|(_, weakness)| weakness)
        .collect()
}

fn of_binding(spec: &PolicySpec) -> Vec<(bool, &'static str)> {
    let MatchResources {
        resource_rules,
        exclude_resource_rules,
        namespace_selector,
        object_selector,
    } = &spec.match_resources;
    let matches_all = (resource_rules.is_empty() || resource_rules.iter().any(takes_every_delete))
        && exclude_resource_rules.iter().all(is_excluded_anyway)
        && namespace_selector.is_empty()
        && (object_selector.is_empty() || *object_selector == protection::selector());
    vec![
        (
            spec.policy_name == POLICY_NAME,
            "spec.policyName names another policy.",
        ),
        (
            spec.validation_actions.has("Deny"),
            "spec.validationActions lacks Deny.",
        ),
        (
            spec.param_ref.is_none(),
            "spec.paramRef makes the binding depend on another object.",
        ),
        (matches_all, "spec.matchResources leaves some deletes out."),
    ]
}

fn of_policy(spec: &PolicySpec) -> Vec<(bool, &'static str)> {
    let matched = &spec.match_constraints;
    let is_trimmed = spec.failure_policy.is_empty() && spec.validations.is_empty();
    let is_built_in = |condition| {
        BUILT_IN
            .match_conditions
            .iter()
            .any(|known| says_the_same(known, condition))
    };
    vec![
        (
            matched.object_selector == protection::selector(),
            "spec.matchConstraints.objectSelector no longer selects by the label alone.",
        ),
        (
            matched.namespace_selector.is_empty(),
            "spec.matchConstraints.namespaceSelector leaves some namespaces out.",
        ),
        (
            matched.resource_rules.iter().any(takes_every_delete),
            "spec.matchConstraints.resourceRules leaves some deletes out.",
        ),
        (
            matched
                .exclude_resource_rules
                .iter()
                .all(is_excluded_anyway),
            "spec.matchConstraints.excludeResourceRules lets more deletes pass.",
        ),
        (
            spec.match_conditions.iter().all(is_built_in),
            "spec.matchConditions has a condition that was added or changed.",
        ),
        (
            is_trimmed
                || spec
                    .validations
                    .iter()
                    .any(|it| it.expression.trim() == "false"),
            "spec.validations no longer denies every delete that it matches.",
        ),
        (
            spec.failure_policy != "Ignore",
            "spec.failurePolicy is Ignore.",
        ),
        (
            spec.param_kind.is_none(),
            "spec.paramKind makes the policy depend on another object.",
        ),
    ]
}

/// The server demands versions, so a rule lacks them only in a recording that did not keep them.
fn takes_every_delete(rule: &AdmissionRule) -> bool {
    rule.operations.covers("DELETE")
        && rule.api_groups.has("*")
        && (rule.api_versions.is_empty() || rule.api_versions.has("*"))
        && (rule.resources.has("*") || rule.resources.has("*/*"))
        && rule.resource_names.is_empty()
        && matches!(rule.scope.as_str(), "" | "*")
}

fn is_excluded_anyway(rule: &AdmissionRule) -> bool {
    let built_in = &BUILT_IN.match_constraints.exclude_resource_rules;
    let is_known = |group: &str, resource: &str| {
        built_in
            .iter()
            .any(|it| it.api_groups.has(group) && it.resources.has(resource))
    };
    !rule.operations.covers("DELETE")
        || rule.api_groups.iter().all(|group| {
            rule.resources
                .iter()
                .all(|resource| is_known(group, resource))
        })
}

/// A formatter may fold the lines differently.
fn says_the_same(one: &Expression, other: &Expression) -> bool {
    one.expression
        .split_whitespace()
        .eq(other.expression.split_whitespace())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::{Object, Slim};

    fn after(part: usize, pointer: &str, value: Value) -> Vec<&'static str> {
        let mut manifest = MANIFESTS[part].clone();
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        manifest["spec"].pointer_mut(parent).unwrap()[key] = value;
        let object = Object::decode([kind::POLICY, kind::POLICY_BINDING][part], &manifest).unwrap();
        weaknesses(Policy::from_object(&object).unwrap())
    }

    #[test]
    fn each_edit_that_weakens_is_named() {
        let selector = json!({"matchLabels": {"a": "b"}});
        let claims = json!([{"operations": ["*"], "apiGroups": [""], "resources": ["persistentvolumeclaims"]}]);
        for (part, pointer, value, field) in [
            (0, "/validations/0/expression", json!("true"), "validations"),
            (0, "/validations", json!([]), "validations"),
            (
                0,
                "/matchConditions/0/expression",
                json!("false"),
                "matchConditions",
            ),
            (0, "/failurePolicy", json!("Ignore"), "failurePolicy"),
            (0, "/paramKind", json!({"kind": "ConfigMap"}), "paramKind"),
            (
                0,
                "/matchConstraints/excludeResourceRules",
                claims.clone(),
                "excludeResourceRules",
            ),
            (
                0,
                "/matchConstraints/namespaceSelector",
                selector.clone(),
                "namespaceSelector",
            ),
            (
                0,
                "/matchConstraints/objectSelector",
                selector.clone(),
                "objectSelector",
            ),
            (
                0,
                "/matchConstraints/resourceRules/0/apiVersions",
                json!(["v2"]),
                "resourceRules",
            ),
            (
                0,
                "/matchConstraints/resourceRules/0/resourceNames",
                json!(["a"]),
                "resourceRules",
            ),
            (
                0,
                "/matchConstraints/resourceRules/0/scope",
                json!("Cluster"),
                "resourceRules",
            ),
            (1, "/policyName", json!("other"), "policyName"),
            (
                1,
                "/validationActions",
                json!(["Warn"]),
                "validationActions",
            ),
            (1, "/paramRef", json!({"name": "a"}), "paramRef"),
            (
                1,
                "/matchResources",
                json!({"excludeResourceRules": claims}),
                "matchResources",
            ),
            (
                1,
                "/matchResources",
                json!({"objectSelector": selector}),
                "matchResources",
            ),
        ] {
            let found = after(part, pointer, value);
            assert!(
                matches!(found[..], [one] if one.contains(field)),
                "{pointer}: {found:?}"
            );
        }
    }

    #[test]
    fn an_edit_that_lets_nothing_pass_is_no_weakness() {
        for (part, pointer, value) in [
            (0, "/validations/0/message", json!("Ask the database team.")),
            (0, "/matchConditions", json!([])),
            (0, "/matchConstraints/excludeResourceRules", json!([])),
            (1, "/validationActions", json!(["Deny", "Audit"])),
            (
                1,
                "/matchResources",
                json!({"matchPolicy": "Equivalent", "objectSelector": {}}),
            ),
        ] {
            assert!(after(part, pointer, value).is_empty(), "{pointer}");
        }
    }

    #[test]
    fn the_policy_of_the_first_release_is_sound() {
        let list: Value = serde_json::from_str(include_str!(
            "../../../tests/fixtures/released/policy-1.json"
        ))
        .unwrap();
        for (index, kind) in [kind::POLICY, kind::POLICY_BINDING].into_iter().enumerate() {
            let object = Object::decode(kind, &list["items"][index]).unwrap();
            let part = Policy::from_object(&object).unwrap();
            assert_eq!(part.spec.match_conditions.len(), [2, 0][index]);
            assert_eq!(weaknesses(part), [""; 0]);
        }
    }

    #[test]
    fn the_expressions_of_other_policies_are_not_kept() {
        let other = json!({"metadata": {"name": "other"}, "spec": {"validations": [{"expression": "hunter2"}]}});
        assert!(
            !json!(Object::decode(kind::POLICY, &other).unwrap())
                .to_string()
                .contains("hunter2")
        );
    }
}
