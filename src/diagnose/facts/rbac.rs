//! What an identity may do, by the RBAC objects and by the API server's own word.

use crate::diagnose::knowledge::Case;
use crate::model::objects::{Binding, PolicyRule, Role};
use crate::model::{Access, Gap, Identity, Known, Listing, Query, Text, kind};

/// The bindings that apply to an identity cluster-wide, and in `namespace` unless that is empty.
pub fn bindings_of<'a>(
    case: &Case<'a>,
    identity: &Identity,
    namespace: &str,
) -> Listing<'a, Binding> {
    let mut bindings = case.all::<Binding>(kind::CLUSTER_ROLE_BINDING);
    if !namespace.is_empty() {
        let local = case.list::<Binding>(Query::within(kind::ROLE_BINDING, namespace));
        bindings.seen.extend(local.seen);
        bindings.gap = bindings.gap.or(local.gap);
    }
    bindings.seen.retain(|binding| binding.binds(identity));
    bindings
}

/// The roles that an identity holds. With a gap it may hold more.
pub fn roles_of<'a>(case: &Case<'a>, identity: &Identity, namespace: &str) -> Listing<'a, Role> {
    let bindings = bindings_of(case, identity, namespace);
    case.optionally(|| case.all::<Role>(kind::CLUSTER_ROLE));
    let mut roles = Listing {
        seen: Vec::new(),
        gap: bindings.gap,
    };
    for binding in bindings.seen {
        match case.get::<Role>(&binding.role()) {
            Known::Present(role) => roles.seen.push(role),
            Known::Absent => {}
            Known::Unseen(gap) => roles.gap = Some(gap),
        }
    }
    roles
}

#[derive(Clone, Debug, PartialEq)]
pub enum Permission {
    Granted,
    /// `reviewed` says that the API server confirmed it.
    Denied {
        reviewed: bool,
    },
    Unseen(Gap),
}

/// Reviews cost a request each, so one is made only where the objects grant nothing:
/// another authorizer may still allow it.
pub fn permission(
    case: &Case,
    identity: &Identity,
    roles: &Listing<Role>,
    access: &Access,
) -> Permission {
    if roles.seen.iter().any(|role| role.allows(access)) {
        return Permission::Granted;
    }
    if let Some(gap) = roles.gap.as_ref().filter(|gap| gap.is_passing()) {
        return Permission::Unseen(gap.clone());
    }
    match (
        case.optionally(|| {
            case.allowed(Access {
                who: Some(identity.clone()),
                ..access.clone()
            })
        }),
        &roles.gap,
    ) {
        (Ok(true), _) => Permission::Granted,
        (Ok(false), _) => Permission::Denied { reviewed: true },
        (Err(gap), _) if gap.is_passing() => Permission::Unseen(gap),
        (Err(_), Some(gap)) => Permission::Unseen(gap.clone()),
        (Err(_), None) => Permission::Denied { reviewed: false },
    }
}

pub fn may(case: &Case, identity: &Identity, access: &Access) -> Permission {
    permission(
        case,
        identity,
        &roles_of(case, identity, &access.namespace),
        access,
    )
}

/// What `wanted` allows and none of `held` does, as narrow rules.
pub fn lost_rules(wanted: &Role, held: &[&Role]) -> Vec<PolicyRule> {
    let one = |text: &Text| [text.clone()].into_iter().collect();
    let mut lost = Vec::new();
    for rule in &wanted.rules {
        let names = if rule.resource_names.is_empty() {
            &[Text::default()][..]
        } else {
            &rule.resource_names
        };
        for (group, resource) in rule
            .api_groups
            .iter()
            .flat_map(|group| rule.resources.iter().map(move |it| (group, it)))
        {
            let is_held = |verb: &Text, name: &Text| {
                let access = Access {
                    verb: verb.clone(),
                    group: group.clone(),
                    resource: resource.clone(),
                    name: name.clone(),
                    ..Access::default()
                };
                held.iter().any(|role| role.allows(&access))
            };
            let verbs = rule
                .verbs
                .iter()
                .filter(|verb| !names.iter().all(|name| is_held(verb, name)))
                .cloned()
                .collect();
            lost.push(PolicyRule {
                verbs,
                api_groups: one(group),
                resources: one(resource),
                ..rule.clone()
            });
        }
        for url in &rule.non_resource_urls {
            let is_held = |verb: &Text| {
                held.iter()
                    .flat_map(|role| &role.rules)
                    .any(|it| it.verbs.covers(verb) && it.non_resource_urls.covers(url))
            };
            let verbs = rule
                .verbs
                .iter()
                .filter(|verb| !is_held(verb))
                .cloned()
                .collect();
            lost.push(PolicyRule {
                verbs,
                non_resource_urls: one(url),
                ..PolicyRule::default()
            });
        }
    }
    lost.retain(|rule| !rule.verbs.is_empty());
    lost
}
