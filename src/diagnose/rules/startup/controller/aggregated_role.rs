//! An aggregated ClusterRole that lacks rules. Writing them into it would not last, so its feeders are the cause.

use crate::diagnose::facts::aggregation::{Broken, CONTROLLER, Flaw, Supply};
use crate::diagnose::facts::rbac;
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Controller;
use crate::diagnose::vocabulary::{Finding, Lead, Nature, Remedy, Repair, Rule, kubectl, words};
use crate::model::Access;
use crate::model::objects::Role;

pub const RULE: Rule = Rule {
    id: "role-aggregation",
    description: "A ClusterRole that is aggregated into another is missing, has lost its label or lacks rules, \
        compared with this version's defaults or the baseline. Or its rules have not been copied, and the \
        aggregation controller is checked next.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

/// For a role that has been asked about.
pub fn examine(case: &Case, role: &Role) -> Vec<Finding> {
    let Some(Ok(supply)) = role.is_aggregated().then(|| Supply::of(case, role)) else {
        return Vec::new();
    };
    let mut findings: Vec<Finding> = supply
        .broken()
        .iter()
        .map(|broken| feeder(broken, role))
        .collect();
    if supply.is_uncopied() {
        let summary = format!(
            "{} is missing rules from the ClusterRoles that it aggregates.",
            role.metadata.id()
        );
        let finding = RULE.waiting(role.metadata.id(), "not aggregated", summary);
        findings.push(uncopied(finding, role, &supply));
    }
    findings
}

/// Gives its causes to a finding that says that the role lacks these.
pub fn explain(case: &Case, role: &Role, lacking: &[&Access], finding: Finding) -> Finding {
    let finding = finding.observed(format!(
        "This ClusterRole is aggregated from the ClusterRoles with {}.",
        words::some_of(role.selectors())
    ));
    let Ok(supply) = Supply::of(case, role) else {
        return finding;
    };
    if lacking.iter().all(|need| supply.grants(need)) {
        return uncopied(finding.of_nature(Nature::Waiting), role, &supply);
    }
    let broken = supply.broken_for(lacking);
    if !broken.is_empty() {
        return finding.caused_by(broken.iter().map(|broken| feeder(broken, role)));
    }
    let selector = role
        .selectors()
        .first()
        .map(ToString::to_string)
        .unwrap_or_default();
    let summary = "Apply the source ClusterRole again from its installation. Rules added directly to the aggregated ClusterRole are overwritten";
    finding
        .observed("No source ClusterRole grants the missing permissions, and it is not known which one did before.")
        .remedy(Remedy::reversible(summary))
        .remedy(Remedy::look(
            "List the source ClusterRoles",
            kubectl(&["get", "clusterroles", "-l", &selector]),
        ))
}

/// Feeders that are broken while the controller still works from the old copy, as with the aggregation controller down.
pub fn living_on_a_copy(case: &Case, controller: &Controller) -> Vec<Finding> {
    let Some(role) = case
        .get::<Role>(&controller.role())
        .present()
        .filter(|role| role.is_aggregated())
    else {
        return Vec::new();
    };
    let Ok(supply) = Supply::of(case, role) else {
        return Vec::new();
    };
    let mut others = rbac::roles_of(case, &controller.identity(), "").seen;
    others.retain(|other| other.metadata.name != role.metadata.name);
    let needs: Vec<&Access> = controller
        .needs
        .iter()
        .filter(|need| !others.iter().any(|it| it.allows(need)))
        .collect();
    let outlook = format!(
        "{} loses the rules of this ClusterRole when {CONTROLLER} next runs.",
        controller.name
    );
    supply
        .broken_for(&needs)
        .iter()
        .map(|broken| feeder(broken, role).inferred(outlook.as_str()))
        .collect()
}

fn uncopied(finding: Finding, role: &Role, supply: &Supply) -> Finding {
    let metas = supply
        .feeders()
        .into_iter()
        .chain([role])
        .map(|it| &it.metadata);
    let changed = metas
        .filter_map(|meta| {
            meta.last_edit()
                .and_then(|edit| edit.time)
                .max(meta.creation_timestamp)
        })
        .max();
    finding
        .since(changed)
        .observed(format!(
            "The source ClusterRoles have the missing rules, but {CONTROLLER} has not copied them."
        ))
        .suspects([Lead::Controller(CONTROLLER.into())])
}

fn feeder(broken: &Broken, fed: &Role) -> Finding {
    let id = broken.defined.metadata.id();
    let (state, what) = match broken.flaw {
        Flaw::Missing => ("missing", "is missing"),
        Flaw::Unselected => ("not selected", "has lost its aggregation label"),
        Flaw::Weakened => ("lacks rules", "has lost some rules"),
    };
    let summary = format!(
        "{id} {what}, so {} does not get all of its rules.",
        fed.metadata.id()
    );
    RULE.fault(id.clone(), state, summary)
        .observed(format!(
            "{} is aggregated from the ClusterRoles with {}.",
            fed.metadata.name,
            words::some_of(fed.selectors())
        ))
        .remedy(
            Remedy::reversible("Restore the ClusterRole from the defaults or the baseline")
                .repair(Repair::Restore(id)),
        )
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    const ROLE: &str = "ClusterRole/system:controller:replication-controller";
    const FEEDER: &str = "ClusterRole/system:aggregate-to-edit";

    /// The controller's role is fed like `edit`, and has these rules for now.
    fn aggregated(rules: &str) -> Fixture {
        Fixture::healthy().with(&format!(
            "
            id: {ROLE}
            aggregationRule: {{clusterRoleSelectors: [{{matchLabels: {{rbac.authorization.k8s.io/aggregate-to-edit: 'true'}}}}]}}
            rules: [{rules}]
            ---
            id: ClusterRole/extra
            metadata: {{labels: {{rbac.authorization.k8s.io/aggregate-to-view: 'true'}}}}
            rules: [{{apiGroups: [''], resources: [replicationcontrollers/status], verbs: [update]}}]"
        ))
    }

    const COPIED: &str = "{apiGroups: [''], resources: [pods, replicationcontrollers/status], verbs: [create, delete, list, update, watch]}";

    pub fn fixtures() -> [Report; 2] {
        [aggregated(COPIED).without(FEEDER), aggregated(COPIED)].map(|it| it.check())
    }

    #[test]
    fn the_feeder_is_the_root_whether_or_not_the_copy_has_lost_its_rules() {
        aggregated(COPIED).assert_check("ready");
        for rules in ["", COPIED] {
            for broken in [
                aggregated(rules).without(FEEDER),
                aggregated(rules).with(&format!("{{id: '{FEEDER}', rules: []}}")),
                aggregated(rules).with(&format!("{{id: '{FEEDER}', metadata: {{labels: null}}}}")),
            ] {
                let report = broken.check();
                report.assert_gist(format!("degraded role-aggregation:{FEEDER}"));
                assert!(!report.says("/rules/-"));
            }
        }
    }

    #[test]
    fn rules_that_were_not_copied_lead_to_the_aggregation_controller() {
        const BINDING: &str =
            "ClusterRoleBinding/system:controller:clusterrole-aggregation-controller";
        let report = aggregated("").without(BINDING).why(ROLE);
        report.assert_gist(format!("blocked controller-binding:{BINDING}"));
    }
}
