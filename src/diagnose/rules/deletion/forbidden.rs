//! A finalizer's controller runs, but may not edit the object.

use crate::diagnose::facts::rbac;
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::startup::controller::aggregated_role;
use crate::diagnose::vocabulary::{Finding, Lead, Remedy, Rule, kubectl};
use crate::model::objects::{Role, Workload};
use crate::model::{Access, Identity, Known, Object, ObjectId, kind};

pub const RULE: Rule = Rule {
    id: "finalizer-controller-forbidden",
    description: "The ServiceAccount of a finalizer's controller cannot update or patch the object, so it cannot \
                  remove the finalizer, or a request of its cleanup is denied. The rule names the role that lacks \
                  the verbs, or else the ServiceAccount.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn examine(case: &Case, controller: &ObjectId, object: &Object) -> Option<Finding> {
    let (meta, workload) = (object.meta(), case.get::<Workload>(controller).present()?);
    let account = controller.sibling(kind::SERVICE_ACCOUNT, workload.pod_spec().account());
    let (identity, resource) = (Identity::account(&account), case.resource(meta.kind)?);
    let mut bindings = case
        .optionally(|| rbac::bindings_of(case, &identity, &meta.namespace))
        .seen;
    bindings.retain(|binding| binding.accounts().any(|bound| bound == account));
    let roles: Vec<_> = bindings
        .iter()
        .map(|binding| (binding.role(), case.get::<Role>(&binding.role())))
        .collect();
    let covers_kind = |role: &Role| {
        role.rules.iter().any(|rule| {
            rule.api_groups.has(meta.kind.group) && rule.resources.covers(&resource.plural)
        })
    };
    let weak = roles
        .iter()
        .find(|(_, role)| matches!(role, Known::Present(role) if covers_kind(role)));
    let (plural, user) = (resource.qualified(), format!("--as={}", identity.user));
    let summary = format!(
        "{controller} has no permission to update or patch {plural}, so it cannot remove its finalizer."
    );
    let finding = match weak {
        Some((id, Known::Present(role))) if role.is_aggregated() => {
            let (group, resource) = (meta.kind.group.into(), resource.plural.clone());
            let update = Access {
                verb: "update".into(),
                group,
                resource,
                ..Access::default()
            };
            let finding = RULE.fault(id.clone(), "lacks verbs", summary);
            aggregated_role::explain(case, role, &[&update], finding)
        }
        Some((role, _)) => RULE
            .fault(role.clone(), "lacks verbs", summary)
            .observed(format!(
                "{role} gives {account} only other verbs on {plural}."
            ))
            .remedy(Remedy::edit(
                format!("Add update and patch on {plural} to {role}"),
                role,
            )),
        None => RULE
            .fault(account.clone(), "forbidden", summary)
            .observed(format!(
                "No role that is bound to {account} mentions {plural}."
            ))
            .suspects(
                roles
                    .iter()
                    .filter(|(_, role)| role.is_absent())
                    .map(|(role, _)| Lead::Working(role.clone())),
            )
            .remedy(Remedy::reversible(
                "Apply the controller's roles and bindings again, from its installation",
            )),
    };
    let mut question = vec!["auth", "can-i", "update", &plural, &user];
    question.extend(
        meta.namespace
            .non_empty()
            .iter()
            .flat_map(|namespace| ["-n", namespace.as_str()]),
    );
    Some(finding.remedy(Remedy::look(
        "Check the permission with the API server",
        kubectl(&question),
    )))
}

/// For a request that the controller says was denied, and that still would be.
pub fn in_cleanup(case: &Case, account: &ObjectId, access: &Access, deleted: &ObjectId) -> Finding {
    let summary = format!(
        "{account} has no permission to {access}, so its controller cannot finish deleting {deleted}."
    );
    let bindings =
        case.optionally(|| rbac::bindings_of(case, &Identity::account(account), &access.namespace));
    let own = bindings
        .seen
        .into_iter()
        .filter(|it| it.accounts().any(|bound| bound == *account));
    let (lost, held): (Vec<ObjectId>, Vec<ObjectId>) = own
        .map(|it| it.role())
        .partition(|role| case.object(role).is_absent());
    let remedy = match held.first() {
        Some(role) => Remedy::edit(
            format!("Allow {account} to {access}, in {role} or in a new role"),
            role,
        ),
        None => Remedy::reversible(format!(
            "Bind {account} to a role that allows it to {access}"
        )),
    };
    RULE.fault(account.clone(), "forbidden", summary)
        .observed(format!(
            "No role that is bound to {account} allows it to {access}."
        ))
        .suspects(lost.into_iter().map(Lead::Working))
        .remedy(remedy)
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    pub fn fixtures() -> [Report; 2] {
        ["watch", "patch"].map(|verb| with_operator(held_widget(), verb).why(WIDGET))
    }

    #[test]
    fn it_names_the_role_that_lacks_the_verbs_and_patch_alone_is_enough() {
        let [watching, patching] = fixtures();
        watching.assert_gist("blocked finalizer-controller-forbidden:ClusterRole/keeper");
        patching.assert_gist("blocked deletion-held:Widget/shop/orders");
    }

    #[test]
    fn without_its_binding_it_names_the_account() {
        let report = with_operator(held_widget(), "update")
            .without("ClusterRoleBinding/keeper")
            .why(WIDGET);
        report.assert_gist("blocked finalizer-controller-forbidden:ServiceAccount/ops/keeper");
    }

    #[test]
    fn a_missing_role_is_named_as_itself() {
        let cluster = with_operator(held_widget(), "update")
            .without("ClusterRole/keeper")
            .deployed("ops/widget-operator");
        let cluster = cluster.set(
            "Deployment/ops/widget-operator",
            "spec: {template: {spec: {serviceAccountName: keeper}}}",
        );
        cluster
            .why(WIDGET)
            .assert_gist("blocked object-missing:ClusterRole/keeper");
    }
}
