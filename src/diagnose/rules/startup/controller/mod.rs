//! Whether a controller is able to work. One that may do nothing writes no event, so this is checked unprompted.

pub mod aggregated_role;
pub mod binding;
pub mod denial;
pub mod role;

use self::denial::Denial;
use super::missing;
use crate::diagnose::facts::rbac::{self, Permission};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::{Controller, Presence};
use crate::diagnose::vocabulary::{Finding, Lead};
use crate::model::objects::{Binding, Role};
use crate::model::{Access, Known, Object, ObjectId, Text};

/// For a lead: its process must run, and it must have credentials and permissions.
pub fn examine(case: &Case, name: &Text) -> Vec<Finding> {
    let Some(controller) = case.profile.controller(name) else {
        return Vec::new();
    };
    let mut findings = case.follow(&Lead::Working(ObjectId::component(&controller.host)));
    findings.extend(permissions(case, controller));
    let is_homeless = |account: &&ObjectId| {
        account
            .namespace_id()
            .is_some_and(|namespace| missing::takes_no_objects(case, &namespace))
    };
    findings.extend(
        controller
            .account
            .iter()
            .filter(is_homeless)
            .filter_map(|account| missing::if_absent(case, account)),
    );
    findings
}

/// For a role or binding: what is wrong with the controller that uses it, or else with what feeds the role.
pub fn examine_object(case: &Case, object: &Object) -> Vec<Finding> {
    match object {
        Object::Role(role) => match of_user(case, &object.id()) {
            none if none.is_empty() => aggregated_role::examine(case, role),
            of_controller => of_controller,
        },
        Object::Binding(_) => of_user(case, &object.id()),
        _ => Vec::new(),
    }
}

/// For a missing role or binding that a controller cannot do without.
pub fn examine_absent(case: &Case, id: &ObjectId) -> Vec<Finding> {
    let findings = Some(of_user(case, id));
    findings
        .filter(|all| all.iter().any(|it| it.object() == id))
        .unwrap_or_default()
}

fn of_user(case: &Case, object: &ObjectId) -> Vec<Finding> {
    case.profile
        .controller_using(object)
        .map(|controller| permissions(case, controller))
        .unwrap_or_default()
}

pub fn survey(case: &Case) -> Vec<Finding> {
    let is_installed = |controller: &&Controller| {
        controller.presence == Presence::Required
            || [controller.role(), controller.binding()]
                .iter()
                .any(|id| case.object(id).present().is_some())
    };
    let judge = |controller| {
        let mut faults = permissions(case, controller);
        if faults.is_empty() {
            faults = aggregated_role::living_on_a_copy(case, controller);
        }
        if faults.is_empty() {
            role::remarks(case, controller)
        } else {
            faults
        }
    };
    case.profile
        .controllers
        .iter()
        .filter(is_installed)
        .flat_map(judge)
        .collect()
}

/// Names the role or the binding, whichever is at fault.
pub fn permissions(case: &Case, controller: &Controller) -> Vec<Finding> {
    let identity = controller.identity();
    let roles = rbac::roles_of(case, &identity, "");
    // With the roles unseen each need costs a review, so the first stands for the rest.
    let tried = if roles.gap.is_some() { 1 } else { usize::MAX };
    let mut denial = Denial {
        controller,
        denied: Vec::new(),
        reviewed: true,
    };
    for need in controller.needs.iter().take(tried) {
        if let Permission::Denied { reviewed } = rbac::permission(case, &identity, &roles, need) {
            denial.denied.push(need);
            denial.reviewed &= reviewed;
        }
    }
    if (denial.denied.is_empty() && !controller.needs.is_empty())
        || acts_as_its_host(case, controller)
    {
        return Vec::new();
    }
    let role = case.get::<Role>(&controller.role());
    let binding = case.get::<Binding>(&controller.binding());
    let of_role = role::examine(case, &denial, &role);
    match binding::examine(case, &denial, &binding) {
        // A binding is of no use before its role is back, so a role that is gone comes first.
        Some(of_binding) if role.is_absent() => vec![of_binding.caused_by(of_role)],
        None if of_role.is_none() && matches!(binding, Known::Unseen(_)) => {
            binding::unseen(&denial).into_iter().collect()
        }
        of_binding => of_binding.into_iter().chain(of_role).collect(),
    }
}

/// Without `--use-service-account-credentials`, the controller manager has been given every right itself.
fn acts_as_its_host(case: &Case, controller: &Controller) -> bool {
    let host = case
        .profile
        .controller(&controller.host)
        .filter(|host| host.name != controller.name);
    let everything = Access {
        verb: "*".into(),
        group: "*".into(),
        resource: "*".into(),
        ..Access::default()
    };
    host.is_some_and(|host| {
        rbac::roles_of(case, &host.identity(), "")
            .seen
            .iter()
            .any(|role| role.allows(&everything))
    })
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, KNOWLEDGE};
    use crate::model::objects::Role;
    use crate::model::{Access, Answer, Question};

    const BINDING: &str = "ClusterRoleBinding/system:controller:replicaset-controller";

    #[test]
    fn every_supported_version_grants_what_the_profile_says_is_needed() {
        let profile = KNOWLEDGE.profiles.named("kubernetes").unwrap();
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/roles"))
            .unwrap()
            .map(|entry| entry.unwrap().path());
        let files: Vec<_> = files
            .filter(|path| {
                path.extension()
                    .is_some_and(|extension| extension == "json")
            })
            .collect();
        assert!(!files.is_empty());
        for path in files {
            let roles: Vec<Role> = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
            for controller in &profile.controllers {
                let role = roles
                    .iter()
                    .find(|role| {
                        role.metadata.name == controller.role_name && !role.rules.is_empty()
                    })
                    .unwrap();
                let lacking: Vec<_> = controller
                    .needs
                    .iter()
                    .filter(|need| !role.allows(need))
                    .collect();
                assert!(
                    lacking.is_empty(),
                    "{path:?}: {} lacks {lacking:?}",
                    controller.name
                );
                assert_eq!(
                    controller.has_wildcards,
                    role.rules.iter().any(|rule| rule.has_wildcard()),
                    "{path:?}: {}",
                    controller.name
                );
            }
        }
    }

    #[test]
    fn a_lost_binding_is_a_warning_until_startup_waits_for_its_controller() {
        let cluster = Fixture::healthy().without(BINDING);
        cluster.assert_check(format!("degraded controller-binding:{BINDING}"));
        cluster
            .without("Pod/kube-system/coredns-*")
            .check()
            .assert_outline(&format!(
                "
            blocked
            workload-short:Deployment/kube-system/coredns
              controller-binding:{BINDING}"
            ));
    }

    #[test]
    fn a_review_that_allows_overrules_the_objects() {
        let controller = KNOWLEDGE
            .profiles
            .named("kubernetes")
            .unwrap()
            .controller("replicaset-controller")
            .unwrap();
        let allow = |cluster: Fixture, need: &Access| {
            cluster.answering(
                Question::Access(Access {
                    who: Some(controller.identity()),
                    ..need.clone()
                }),
                Answer::Allowed(true),
            )
        };
        controller
            .needs
            .iter()
            .fold(Fixture::healthy().without(BINDING), allow)
            .assert_check("ready");
    }

    #[test]
    fn forbidden_bindings_are_not_missing_bindings() {
        Fixture::healthy()
            .forbidding(crate::model::kind::CLUSTER_ROLE_BINDING)
            .assert_check("unknown");
    }
}
