//! What the API server makes for itself at start: system namespaces and bootstrap RBAC.

use super::{api_server, controller, missing};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Presence;
use crate::diagnose::vocabulary::{Examined, Finding, Lead};
use crate::model::objects::{Binding, Role};
use crate::model::{Known, Object, ObjectId, Text, kind};

pub fn phase(case: &Case) -> Examined {
    let mut examined = Examined::default();
    for (name, presence) in &case.profile.namespaces {
        let id = ObjectId::cluster(kind::NAMESPACE, name);
        examined = examined.and(match case.object(&id) {
            Known::Present(namespace) if namespace.meta().is_terminating() => lost(case, &id),
            Known::Present(_) => Examined::present([]),
            Known::Absent
                if *presence == Presence::Required || !bound_accounts(case, name).is_empty() =>
            {
                lost(case, &id)
            }
            Known::Unseen(gap) if *presence == Presence::Required => Examined::unseen(gap),
            Known::Absent | Known::Unseen(_) => Examined::default(),
        });
    }
    let gap = case
        .all::<Role>(kind::CLUSTER_ROLE)
        .gap
        .or(case.all::<Binding>(kind::CLUSTER_ROLE_BINDING).gap);
    let own_roles = case
        .profile
        .components
        .keys()
        .filter_map(|name| case.profile.controller(name));
    let denied = own_roles.flat_map(|own| controller::permissions(case, own));
    examined.and(Examined {
        gap,
        ..Examined::stopped(denied)
    })
}

/// A system namespace that is gone or going, and the controllers that have lost their accounts with it.
fn lost(case: &Case, namespace: &ObjectId) -> Examined {
    let accounts = bound_accounts(case, &namespace.name)
        .into_iter()
        .filter_map(|account| missing::if_absent(case, &account));
    let itself = case.follow(&Lead::Working(namespace.clone())).into_iter();
    let once_it_is_ready = |finding: Finding| match case.get::<Object>(namespace) {
        Known::Absent => finding.needs(api_server::id()),
        _ => finding,
    };
    Examined::present(accounts.chain(itself.map(once_it_is_ready)))
}

fn bound_accounts(case: &Case, namespace: &Text) -> Vec<ObjectId> {
    let installed = case.profile.controllers.iter().filter(|controller| {
        controller
            .account
            .as_ref()
            .is_some_and(|account| account.namespace == *namespace)
            && case.object(&controller.binding()).present().is_some()
    });
    installed
        .filter_map(|controller| controller.account.clone())
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::Fixture;

    #[test]
    fn a_healthy_cluster_is_ready() {
        Fixture::healthy().check().assert_outline("ready");
    }

    #[test]
    fn a_required_namespace_is_named_as_itself() {
        Fixture::healthy()
            .without("Namespace/kube-public")
            .assert_check("blocked object-missing:Namespace/kube-public");
    }

    #[test]
    fn openshift_infra_is_missed_only_where_controllers_are_bound_to_it() {
        let openshift = Fixture::healthy().with("id: ClusterVersion/version");
        openshift.assert_check("ready");
        let bound = openshift.with(
            "
            id: ClusterRole/system:openshift:controller:build-controller
            ---
            id: ClusterRoleBinding/system:openshift:controller:build-controller
            roleRef: {kind: ClusterRole, name: 'system:openshift:controller:build-controller'}
            subjects: [{kind: ServiceAccount, namespace: openshift-infra, name: build-controller}]",
        );
        bound.check().assert_outline(
            "
            blocked
            account-missing:ServiceAccount/openshift-infra/build-controller
              object-missing:Namespace/openshift-infra
            object-missing:Namespace/openshift-infra",
        );
    }
}
