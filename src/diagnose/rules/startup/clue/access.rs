//! A denial in a log, followed to the role or binding that should grant it.

use super::Said;
use crate::diagnose::facts::rbac::{self, Permission};
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::startup::missing;
use crate::diagnose::vocabulary::{Finding, Lead, Remedy, Rule, kubectl, words};
use crate::model::objects::{Binding, Role};
use crate::model::{Access, Identity, ObjectId, Text, kind};

pub const RULE: Rule = Rule {
    id: "access-denied",
    description: "A container logs a Forbidden error, and RBAC still denies that request. The role or binding that \
        is missing or grants too little is named.",
    #[cfg(test)]
    fixtures: super::tests::access_fixtures,
};

pub fn denied(case: &Case, said: &Said, effect: Finding) -> Finding {
    let Some((account, access)) = said.what.denial() else {
        let user = said.capture("user").map_or("", Text::as_str);
        let own = user
            .strip_prefix("system:")
            .filter(|name| case.profile.controller(name).is_some());
        return effect.suspects(own.map(|name| Lead::Controller(name.into())));
    };
    let identity = Identity::account(&account);
    if !matches!(
        rbac::may(case, &identity, &access),
        Permission::Denied { .. }
    ) {
        return effect;
    }
    effect.caused_by([cause(case, &account, &identity, &access)])
}

fn cause(case: &Case, account: &ObjectId, identity: &Identity, access: &Access) -> Finding {
    let place = access
        .namespace
        .non_empty()
        .map_or("across the cluster".into(), |it| format!("in {it}"));
    let wish = format!("{} {} {place}", access.verb, access.resource);
    let mut own = rbac::bindings_of(case, identity, &access.namespace).seen;
    own.retain(|binding| binding.accounts().any(|it| it == *account));
    if let Some(absent) = own
        .iter()
        .find_map(|binding| missing::if_absent(case, &binding.role()))
    {
        return absent.observed(format!(
            "{account} is bound to this role, and cannot {wish}."
        ));
    }
    if let Some(role) = meant_role(case, account, access) {
        return unbound(case, account, &role, &wish);
    }
    match own
        .iter()
        .max_by_key(|binding| binding.role().name.contains(account.name.as_str()))
    {
        Some(binding) => RULE
            .fault(
                binding.role(),
                "too narrow",
                format!("{} does not allow {account} to {wish}.", binding.role()),
            )
            .observed(format!(
                "The ServiceAccount is bound to {}.",
                words::some_of(own.iter().map(|it| it.role()))
            ))
            .remedy(Remedy::edit(
                format!("Add a rule to {} {}", access.verb, access.resource),
                &binding.role(),
            )),
        None => RULE
            .fault(
                account.clone(),
                "no role",
                format!("{account} is not bound to any role, so it cannot {wish}."),
            )
            .remedy(Remedy::reversible(format!(
                "Bind the ServiceAccount to a role that can {wish}, or run the pod with a ServiceAccount that has such a role"
            ))),
    }
}

/// A role that is named after the account, and that would allow it.
fn meant_role(case: &Case, account: &ObjectId, access: &Access) -> Option<ObjectId> {
    let local = access
        .namespace
        .non_empty()
        .map(|namespace| case.all_in::<Role>(kind::ROLE, namespace).seen);
    let mut roles = local
        .into_iter()
        .flatten()
        .chain(case.all::<Role>(kind::CLUSTER_ROLE).seen);
    let is_namesake =
        |name: &Text| account.name != "default" && name.contains(account.name.as_str());
    roles
        .find(|role| is_namesake(&role.metadata.name) && role.allows(access))
        .map(|role| role.metadata.id())
}

fn unbound(case: &Case, account: &ObjectId, role: &ObjectId, wish: &str) -> Finding {
    let (binding_kind, flag) = match role.kind {
        kind::ROLE => (kind::ROLE_BINDING, "--role"),
        _ => (kind::CLUSTER_ROLE_BINDING, "--clusterrole"),
    };
    let fact = format!("{role} would allow {account} to {wish}, but is not bound to it.");
    let bindings = case.all_in::<Binding>(binding_kind, &role.namespace).seen;
    if let Some(binding) = bindings.iter().find(|binding| binding.role() == *role) {
        let id = binding.metadata.id();
        let named = binding
            .accounts()
            .map(|it| format!("The binding's subjects include {it}."));
        let finding = RULE.fault(
            id.clone(),
            "wrong subject",
            format!("{id} does not include {account}, which therefore cannot {wish}."),
        );
        return finding
            .observed(fact)
            .observed_all(named)
            .remedy(Remedy::edit(
                "Add the ServiceAccount to the binding's subjects",
                &id,
            ));
    }
    let (grant, subject) = (
        format!("{flag}={}", role.name),
        format!("--serviceaccount={}:{}", account.namespace, account.name),
    );
    let what = binding_kind.name.to_lowercase();
    let mut line = vec!["create", &what, &role.name, &grant, &subject];
    line.extend(
        role.namespace
            .non_empty()
            .into_iter()
            .flat_map(|namespace| ["-n", namespace]),
    );
    RULE.fault(
        role.sibling(binding_kind, &role.name),
        "missing",
        format!(
            "No {binding_kind} gives {account} the role {}, so it cannot {wish}.",
            role.name
        ),
    )
    .observed(fact)
    .inferred("The missing binding is assumed to have the same name as its role.")
    .remedy(Remedy::reversible("Bind the role to the ServiceAccount").command(kubectl(&line)))
}
