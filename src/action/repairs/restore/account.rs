//! Re-creates a service account, and shows what the bindings that are left will grant it.

use super::definitions;
use crate::action::plan::{Draft, Planned, PlannedWrite};
use crate::diagnose::Case;
use crate::diagnose::facts::definitions::DefinitionSource;
use crate::diagnose::facts::{dependents, unseen};
use crate::diagnose::vocabulary::words;
use crate::model::objects::{Binding, PolicyRule, Role};
use crate::model::{Identity, Object, ObjectId, kind};

pub fn create(case: &Case, id: &ObjectId, draft: &mut Draft) -> Planned {
    draft.change(PlannedWrite::create(definitions::or_bare(case, id)));
    let (bindings, gaps) = case.optionally(|| case.tracking(|| bindings(case, id)));
    let users = case.optionally(|| dependents::of(case, id));
    if users.iter().any(|user| user.kind.is_workload()) {
        draft.note(
            "A controller in back-off can take minutes to notice the ServiceAccount. `unwedge recover` nudges the controller to retry now, and waits.",
        );
    }
    if bindings.is_empty() && gaps.is_empty() {
        draft.note(format!(
            "{id} will have only the permissions that every ServiceAccount has."
        ));
    }
    for binding in bindings {
        let role = case.optionally(|| case.get::<Role>(&binding.role()).present());
        let (name, grant) = (binding.metadata.id(), describe(binding, role));
        draft.note(format!("{id} will have {grant}, through {name}."));
        let is_named = binding.binds(&Identity {
            groups: Vec::new(),
            ..Identity::account(id)
        });
        let is_sweeping = role.is_none_or(|role| role.rules.iter().any(PolicyRule::has_wildcard));
        if (is_named || is_sweeping) && !is_listed(case, binding, id) {
            draft.confirm(
                id,
                format!(
                    "Re-creating this ServiceAccount gives it the permissions of {name} again: {grant}. The cluster profile does not list that binding."
                ),
            );
        }
    }
    if !gaps.is_empty() {
        let unread = unseen::in_words(case, gaps);
        let why = format!(
            "Cannot tell which permissions this ServiceAccount will get: {unread} could not be read."
        );
        draft.confirm(id, why);
    }
    Ok(())
}

/// Those that apply to it anywhere, but not to every account alike.
fn bindings<'a>(case: &Case<'a>, account: &ObjectId) -> Vec<&'a Binding> {
    let mut identity = Identity::account(account);
    identity
        .groups
        .retain(|group| group.starts_with("system:serviceaccounts:"));
    let all = [kind::CLUSTER_ROLE_BINDING, kind::ROLE_BINDING]
        .into_iter()
        .flat_map(|kind| case.all::<Binding>(kind).seen);
    all.filter(|binding| binding.binds(&identity)).collect()
}

/// A name is not enough: it must also give the role that it is known to give, and to this account.
fn is_listed(case: &Case, binding: &Binding, account: &ObjectId) -> bool {
    let id = binding.metadata.id();
    let is_delta = binding.role().name == id.name
        && super::rbac::origin_of_delta(&id.name).is_some_and(|role| {
            case.profile
                .controller_using(account)
                .is_some_and(|controller| controller.role_name == role)
        });
    is_delta
        || definitions::find(case, &id).filter(|it| it.source != DefinitionSource::Baseline).is_some_and(|definition| {
            matches!(&definition.object, Object::Binding(known) if known.role() == binding.role() && known.accounts().any(|it| it == *account))
        })
}

fn describe(binding: &Binding, role: Option<&Role>) -> String {
    let place = match binding.metadata.namespace.non_empty() {
        Some(namespace) => format!("in {namespace}"),
        None => "cluster-wide".into(),
    };
    let rule = |rule: &PolicyRule| {
        let (verbs, resources) = (rule.verbs.join(","), rule.resources.join(","));
        format!("{verbs} {resources}{}", rule.non_resource_urls.join(","))
    };
    let rules = match role {
        None => "its rules could not be read".into(),
        Some(role) if role.rules.is_empty() => "it has no rules".into(),
        Some(role) => words::some_of(role.rules.iter().map(rule)),
    };
    format!("{} {place} ({rules})", binding.role())
}
