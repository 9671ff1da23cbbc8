//! A controller's binding is gone, or does not give its role to its account.

use super::denial::Denial;
use super::role;
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Controller;
use crate::diagnose::vocabulary::{Finding, Remedy, Repair, Rule, kubectl, kubectl_on, words};
use crate::model::Known;
use crate::model::objects::Binding;

pub const RULE: Rule = Rule {
    id: "controller-binding",
    description: "A controller is denied permissions because its ClusterRoleBinding is missing, refers to another \
        role, omits the controller's ServiceAccount or has it in the wrong namespace. Confirmed by an access review, \
        if you may create one.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn examine(case: &Case, denial: &Denial, binding: &Known<&Binding>) -> Option<Finding> {
    let controller = denial.controller;
    let (id, consequence) = (controller.binding(), denial.consequence());
    let restore = |summary: &str, line| {
        Remedy::reversible(summary)
            .command(line)
            .repair(Repair::Restore(id.clone()))
    };
    let role_flag = format!("--clusterrole={}", controller.role_name);
    let create = kubectl(&[
        "create",
        "clusterrolebinding",
        &id.name,
        &role_flag,
        &subject_flag(controller),
    ]);
    let (finding, meta) = match binding {
        Known::Unseen(_) => return None,
        Known::Absent => {
            let finding = RULE.fault(
                id.clone(),
                "missing",
                format!("This ClusterRoleBinding is missing, so {consequence}."),
            );
            (
                finding.remedy(restore("Re-create the ClusterRoleBinding", create)),
                None,
            )
        }
        Known::Present(binding) if binding.role() != controller.role() => {
            let summary = format!(
                "This ClusterRoleBinding refers to the wrong role, {}, so {consequence}.",
                binding.role()
            );
            let replace = format!("{} && {create}", kubectl_on("delete", &id, &[]));
            let remedy = Remedy::irreversible(
                "Replace the ClusterRoleBinding, because its roleRef cannot be edited",
            )
            .command(replace);
            (
                RULE.fault(id.clone(), "wrong role", summary).remedy(remedy),
                Some(&binding.metadata),
            )
        }
        Known::Present(binding) if !binding.binds(&controller.identity()) => {
            let own = controller.account.as_ref();
            let namesake = binding
                .accounts()
                .find(|bound| own.is_some_and(|own| own.name == bound.name));
            let (state, mistake) = match namesake.zip(own) {
                Some((bound, own)) => (
                    "wrong namespace",
                    format!(
                        "has the ServiceAccount in {} instead of {}",
                        bound.namespace, own.namespace
                    ),
                ),
                None => (
                    "wrong subject",
                    format!("does not include {}", controller.identity().user),
                ),
            };
            let subjects = words::some_of(
                binding
                    .subjects
                    .iter()
                    .map(|subject| format!("{} {}", subject.kind, subject.name)),
            );
            let summary = format!("This ClusterRoleBinding {mistake}, so {consequence}.");
            let finding = RULE
                .fault(id.clone(), state, summary)
                .observed(format!(
                    "The ClusterRoleBinding's subjects: {}.",
                    if subjects.is_empty() {
                        "none"
                    } else {
                        &subjects
                    }
                ))
                .remedy(restore(
                    "Add the controller to the ClusterRoleBinding's subjects",
                    kubectl_on("set subject", &id, &[&subject_flag(controller)]),
                ));
            (finding, Some(&binding.metadata))
        }
        Known::Present(_) => return None,
    };
    let finding = denial.as_evidence_on(finding);
    Some(role::with_prospects(case, controller, meta, finding))
}

/// A review says no, and the objects that would say why may not be read.
pub fn unseen(denial: &Denial) -> Option<Finding> {
    denial.denied.first()?;
    let id = denial.controller.binding();
    let summary = format!(
        "{}. This ClusterRoleBinding or its ClusterRole is wrong. Neither could be read.",
        denial.consequence()
    );
    let finding = RULE
        .fault(id.clone(), "denied", summary)
        .remedy(Remedy::describe(
            "Ask someone with access to check the ClusterRoleBinding and its ClusterRole",
            &id,
        ));
    Some(denial.as_evidence_on(finding))
}

fn subject_flag(controller: &Controller) -> String {
    match &controller.account {
        Some(account) => format!("--serviceaccount={}:{}", account.namespace, account.name),
        None => format!("--user={}", controller.identity().user),
    }
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    const MISPLACED: &str = "
        id: ClusterRoleBinding/system:controller:job-controller
        subjects: [{kind: ServiceAccount, namespace: default, name: job-controller}]";

    pub fn fixtures() -> [Report; 2] {
        [Fixture::healthy().with(MISPLACED), Fixture::healthy()].map(|it| it.check())
    }

    #[test]
    fn an_account_in_the_wrong_namespace_is_pointed_out() {
        let report = Fixture::healthy().with(MISPLACED).check();
        report.assert_gist(
            "degraded controller-binding:ClusterRoleBinding/system:controller:job-controller",
        );
        assert!(report.says("in default instead of kube-system"));
    }

    #[test]
    fn another_binding_that_grants_the_same_is_enough() {
        let cluster = Fixture::healthy().with(MISPLACED).with(
            "
            id: ClusterRoleBinding/mended
            roleRef: {kind: ClusterRole, name: 'system:controller:job-controller'}
            subjects: [{kind: ServiceAccount, namespace: kube-system, name: job-controller}]",
        );
        cluster.assert_check("ready");
    }
}
