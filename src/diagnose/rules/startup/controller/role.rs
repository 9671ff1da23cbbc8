//! A controller's role is gone, short of a verb, or wider than it should be.

use super::aggregated_role;
use super::denial::Denial;
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::{Controller, Presence, Trait};
use crate::diagnose::vocabulary::{Finding, Remedy, Repair, Rule, kubectl, kubectl_on, words};
use crate::model::objects::Role;
use crate::model::{Access, Known, Meta};

pub const RULE: Rule = Rule {
    id: "controller-role",
    description: "A controller is denied permissions because its ClusterRole is missing or lacks a verb that the \
        profile lists for it. A missing `watch` counts, because it fails silently.",
    #[cfg(test)]
    fixtures: tests::own_fixtures,
};

pub const FROZEN: Rule = Rule {
    id: "autoupdate-off",
    description: "A controller's ClusterRole or ClusterRoleBinding has `autoupdate: \"false\"`, so no restart or \
        upgrade will repair or extend it. A note while it still grants enough.",
    #[cfg(test)]
    fixtures: tests::frozen_fixtures,
};

pub const WILDCARD: Rule = Rule {
    id: "controller-wildcard",
    description: "A controller's ClusterRole has a wildcard that the profile does not expect. A note.",
    #[cfg(test)]
    fixtures: tests::wildcard_fixtures,
};

const AUTOUPDATE_ON: &str = "rbac.authorization.kubernetes.io/autoupdate=true";

pub fn examine(case: &Case, denial: &Denial, role: &Known<&Role>) -> Option<Finding> {
    let controller = denial.controller;
    let id = controller.role();
    let restore = |summary: &str| Remedy::reversible(summary).repair(Repair::Restore(id.clone()));
    let (finding, meta) = match role {
        Known::Unseen(_) => return None,
        Known::Absent => {
            let finding = RULE.fault(
                id.clone(),
                "missing",
                format!("This ClusterRole is missing, so {}.", denial.consequence()),
            );
            let copy = kubectl(&["auth", "reconcile", "-f", "role.yaml"]);
            (
                finding.remedy(
                    restore("Re-create the ClusterRole with this version's default rules")
                        .command(copy),
                ),
                None,
            )
        }
        Known::Present(role) => {
            let lacking: Vec<_> = denial
                .denied
                .iter()
                .filter(|need| !role.allows(need))
                .collect();
            let first = lacking.first()?;
            let summary = format!(
                "This ClusterRole no longer lets {} {}.",
                controller.name,
                words::some_of(&lacking)
            );
            let state = format!("lacks {} {}", first.verb, first.resource);
            let finding = RULE.fault(id.clone(), state, summary);
            if role.is_aggregated() {
                let lacking: Vec<_> = lacking.into_iter().copied().collect();
                let finding = denial.as_evidence_on(finding);
                return Some(aggregated_role::explain(case, role, &lacking, finding));
            }
            let rule = |need: &&&Access| {
                let names: Vec<_> = need.name.non_empty().into_iter().collect();
                let rule = serde_json::json!({"apiGroups": [need.group], "resources": [need.resource], "verbs": [need.verb], "resourceNames": names});
                serde_json::json!({"op": "add", "path": "/rules/-", "value": rule})
            };
            let patch = serde_json::Value::from_iter(lacking.iter().map(rule)).to_string();
            let remedy = restore("Add the missing rules to the ClusterRole").command(kubectl_on(
                "patch",
                &id,
                &["--type=json", "-p", &patch],
            ));
            (finding.remedy(remedy), Some(&role.metadata))
        }
    };
    let finding = denial.as_evidence_on(finding);
    Some(with_prospects(case, controller, meta, finding))
}

/// Says whether a restart would repair this role or binding.
pub fn with_prospects(
    case: &Case,
    controller: &Controller,
    meta: Option<&Meta>,
    finding: Finding,
) -> Finding {
    match meta.filter(|meta| meta.opts_out_of_autoupdate()) {
        Some(meta) => finding
            .observed(format!(
                "This {} has autoupdate: \"false\", so no restart will repair it.",
                meta.kind
            ))
            .remedy(thaw(meta)),
        None if controller.presence == Presence::Required && !case.profile.is(Trait::Managed) => {
            finding.inferred("The API server repairs the default RBAC objects only when it starts.")
        }
        None => finding,
    }
}

fn thaw(meta: &Meta) -> Remedy {
    let line = kubectl_on("annotate", &meta.id(), &[AUTOUPDATE_ON, "--overwrite"]);
    Remedy::reversible("Turn autoupdate on again. This takes effect at the API server's next start")
        .command(line)
}

/// What is worth a note on a controller that has all that it needs.
pub fn remarks(case: &Case, controller: &Controller) -> Vec<Finding> {
    let objects = [controller.role(), controller.binding()].map(|id| case.object(&id).present());
    let frozen = objects
        .iter()
        .flatten()
        .map(|object| object.meta())
        .filter(|meta| meta.opts_out_of_autoupdate());
    let mut remarks: Vec<_> = frozen
        .map(|meta| {
            let summary = format!(
                "This {} has autoupdate: \"false\", so no restart or upgrade \
                 will repair or extend it.",
                meta.kind
            );
            FROZEN
                .remark(meta.id(), "autoupdate off", summary)
                .remedy(thaw(meta))
        })
        .collect();

    // Only a role whose needs the profile spells out is known to need no wildcard.
    let role = case
        .get::<Role>(&controller.role())
        .present()
        .filter(|_| !controller.has_wildcards && !controller.needs.is_empty());
    if let Some(rule) = role.and_then(|role| role.rules.iter().find(|rule| rule.has_wildcard())) {
        let summary = format!(
            "This ClusterRole has a wildcard, which {} does not need.",
            controller.name
        );
        let finding = WILDCARD
            .remark(controller.role(), "wildcard", summary)
            .observed(format!(
                "The ClusterRole grants {} on {}.",
                rule.verbs.join(", "),
                rule.resources.join(", ")
            ));
        remarks.push(finding.remedy(Remedy::edit(
            "Replace the wildcard with explicit verbs and resources",
            &controller.role(),
        )));
    }
    remarks
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    const ROLE: &str = "ClusterRole/system:controller:replication-controller";

    fn granting(verbs: &str) -> Fixture {
        Fixture::healthy().with(&format!(
            "
            id: {ROLE}
            metadata: {{annotations: {{rbac.authorization.kubernetes.io/autoupdate: 'false'}}}}
            rules: [{{apiGroups: [''], resources: [pods, replicationcontrollers/status], verbs: [{verbs}]}}]"
        ))
    }

    pub fn own_fixtures() -> [Report; 2] {
        ["create, delete, list, update", "'*'"].map(|verbs| granting(verbs).check())
    }

    pub fn frozen_fixtures() -> [Report; 2] {
        [granting("'*'").check(), Fixture::healthy().check()]
    }

    pub fn wildcard_fixtures() -> [Report; 2] {
        ["'*'", "create, delete, list, update, watch"].map(|verbs| granting(verbs).check())
    }

    #[test]
    fn a_forgotten_watch_is_named_with_what_keeps_it_from_healing() {
        let report = granting("create, delete, list, update").check();
        report.assert_gist(format!("degraded controller-role:{ROLE}"));
        assert!(report.says("replication-controller watch pods"));
        assert!(report.says("no restart will repair it"));
    }

    #[test]
    fn a_wildcard_and_a_frozen_role_are_only_notes() {
        let report = granting("'*'").check();
        report.assert_gist("ready");
        assert!(report.says("has a wildcard") && report.says("autoupdate"));
    }

    #[test]
    fn a_role_and_binding_lost_together_have_one_root() {
        Fixture::healthy()
            .without(ROLE)
            .without(&ROLE.replace("Role", "RoleBinding"))
            .assert_check(format!("degraded controller-role:{ROLE}"));
    }
}
