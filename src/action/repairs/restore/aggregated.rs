//! Restores an aggregated ClusterRole by way of the roles that feed it. Its controller overwrites its rules.

use serde_json::json;

use super::{definitions, rbac};
use crate::action::plan::{
    CannotPlan, Draft, FieldEdit, FieldPath, Planned, PlannedWrite, halt, need,
};
use crate::diagnose::facts::aggregation::{self, CONTROLLER, Supply};
use crate::diagnose::facts::definitions::{DefinitionSource, cluster_roles};
use crate::diagnose::facts::rbac::lost_rules;
use crate::diagnose::vocabulary::{Lead, words};
use crate::diagnose::{Case, Nature};
use crate::model::objects::Role;
use crate::model::{Labels, Object, Selector};

/// For a role that is aggregated, or is defined so.
pub fn mend(case: &Case, present: &Role, draft: &mut Draft) -> Planned {
    let id = present.metadata.id();
    let mut mended = present.clone();
    if let Some(Object::Role(wanted)) =
        definitions::find(case, &id).map(|definition| definition.object)
    {
        if aggregation::has_lost_selectors(present, &wanted) {
            let kept = present.selectors();
            let lost = wanted.selectors().iter().filter(|it| !kept.contains(it));
            let rule = mended.aggregation_rule.get_or_insert_default();
            rule.cluster_role_selectors = kept.iter().chain(lost.clone()).cloned().collect();
            let change = PlannedWrite::edit(need(case, &id)?).with(
                FieldPath::new("aggregationRule.clusterRoleSelectors"),
                FieldEdit::Add(lost.map(spelled).collect()),
            );
            draft.change(change.saved());
            if !present.is_aggregated() {
                let why = format!(
                    "This makes {id} aggregated again, which overwrites its current rules."
                );
                draft.confirm(&id, why);
            }
            rbac::confirm_if_frozen(present, draft);

            feed(case, present, draft);
        }
        relabel(case, present, &wanted, draft)?;
    }
    mend_feeders(case, &mended, draft)?;
    if !draft.changes.is_empty() {
        return Ok(());
    }
    let supply = supply(case, present)?;
    let controller = case.profile.controller_using(&id);
    let needs = controller.into_iter().flat_map(|it| &it.needs);
    let unfed = words::some_of(needs.filter(|need| !supply.grants(need)));
    if !unfed.is_empty() {
        halt(format!(
            "{id} is aggregated, and none of its source ClusterRoles grants {unfed}. unwedge does not invent one. Apply the missing ClusterRole from \
             its installation, or give a snapshot of a healthy cluster with --baseline."
        ))
    } else if supply.is_uncopied() {
        halt(format!(
            "The ClusterRoles aggregated into {id} are complete, but {CONTROLLER} has not copied their rules. \
             `unwedge why clusterrole/{}` shows what blocks that controller.",
            id.name
        ))
    } else {
        Ok(())
    }
}

pub fn mend_feeders(case: &Case, role: &Role, draft: &mut Draft) -> Planned {
    supply(case, role)?
        .broken()
        .iter()
        .try_for_each(|broken| rbac::role(case, &broken.defined.metadata.id(), draft))
}

fn supply<'a>(case: &Case<'a>, role: &'a Role) -> Result<Supply<'a>, CannotPlan> {
    Supply::of(case, role).map_err(|gap| {
        CannotPlan(format!(
            "The ClusterRoles aggregated into {} cannot be read ({gap}).",
            role.metadata.id()
        ))
    })
}

/// As the server stores it, without its empty parts.
fn spelled(selector: &Selector) -> serde_json::Value {
    let mut spelled = json!(selector);
    if let Some(parts) = spelled.as_object_mut() {
        parts.retain(|_, part| *part != json!({}) && *part != json!([]));
    }
    spelled
}

/// The labels of a definition that an aggregated role, live or defined, selects it by.
pub fn selected_labels(case: &Case, wanted: &Role) -> Labels {
    let mut parents = aggregation::fed_by(case, wanted);
    let defined = cluster_roles(case).into_iter();
    parents.extend(defined.filter(|it| it.selects(wanted)));
    let labels = &wanted.metadata.labels;
    let selectors: Vec<&Selector> = parents
        .iter()
        .flat_map(|it| it.selectors())
        .filter(|it| it.matches(labels))
        .collect();
    let is_read = |key: &str| {
        selectors.iter().any(|it| {
            it.match_labels.has(key) || it.match_expressions.iter().any(|term| term.key == key)
        })
    };
    labels
        .iter()
        .filter(|(key, _)| is_read(key))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

/// Gives a feeder its labels again. That grants it as it is now, and not as it was defined.
pub fn relabel(case: &Case, present: &Role, wanted: &Role, draft: &mut Draft) -> Planned {
    let (id, labels) = (present.metadata.id(), selected_labels(case, wanted));
    if labels
        .iter()
        .all(|(key, value)| present.metadata.labels.is(key, value))
    {
        return Ok(());
    }
    let mut change = PlannedWrite::edit(need(case, &id)?);
    for (key, value) in labels.iter() {
        change = change.set(FieldPath::label(key), value);
    }
    draft.change(change.because("aggregation selects the ClusterRole by these labels"));
    if !present.is_aggregated() {
        let gained = lost_rules(present, &[wanted]);
        rbac::guard_wildcards(case, &id, &gained, DefinitionSource::Profile, draft);
    }
    rbac::confirm_if_frozen(present, draft);
    feed(case, wanted, draft);
    Ok(())
}

/// Notes whom a mended feeder reaches, and whether anything will carry its rules there.
pub fn feed(case: &Case, feeder: &Role, draft: &mut Draft) {
    let fed = aggregation::fed_by(case, feeder);
    if !fed.is_empty() {
        let parents = words::some_of(fed.iter().map(|it| it.metadata.id()));
        draft.note(format!(
            "{} is aggregated into {parents}.",
            feeder.metadata.id()
        ));
    } else if !feeder.is_aggregated() {
        return;
    }
    let faults = case.optionally(|| case.follow(&Lead::Controller(CONTROLLER.into())));
    if let Some(fault) = faults.iter().find(|it| it.nature > Nature::Remark) {
        draft.warn(format!(
            "No aggregated ClusterRole gets new rules until {CONTROLLER} works. {}: {}",
            fault.object(),
            fault.summary
        ));
    }
}
