//! Re-creates roles and bindings. What a role has lost goes into a role of its own, never into the original.

use serde_json::{Value, json};

use super::{aggregated, definitions};
use crate::action::plan::{
    CannotPlan, Draft, FieldEdit, FieldPath, Guard, Planned, PlannedWrite, halt, look, need,
};
use crate::diagnose::Case;
use crate::diagnose::facts::definitions::{Definition, DefinitionSource};
use crate::diagnose::facts::rbac::lost_rules;
use crate::diagnose::vocabulary::words;
use crate::model::objects::{Binding, PolicyRule, Role};
use crate::model::{Kind, Object, ObjectId, kind};

const DELTA: &str = "unwedge:delta:";

pub fn origin_of_delta(name: &str) -> Option<&str> {
    name.strip_prefix(DELTA)
}

fn defined(case: &Case, id: &ObjectId) -> Result<Definition, CannotPlan> {
    definitions::find(case, id).ok_or_else(|| {
        let needs = case.profile.controller_using(id).map(|controller| words::some_of(&controller.needs)).filter(|it| !it.is_empty());
        let needs = needs.map(|needs| format!(" The controller that uses it needs at least: {needs}.")).unwrap_or_default();
        CannotPlan(format!(
            "unwedge has no manifest of {id} for this cluster's version, and does not invent one. Copy it from a healthy \
             cluster of the same version, or give a snapshot of one with --baseline.{needs}"
        ))
    })
}

pub fn role(case: &Case, id: &ObjectId, draft: &mut Draft) -> Planned {
    if draft.changes.iter().any(|change| {
        change.object == *id || origin_of_delta(&change.object.name) == Some(&id.name)
    }) {
        return Ok(());
    }
    if let Some(present) = look::<Role>(case, id)?.filter(|role| role.is_aggregated()) {
        return aggregated::mend(case, present, draft);
    }
    let definition = defined(case, id)?;
    let Object::Role(wanted) = &definition.object else {
        return halt(format!("{id} is not a role."));
    };
    let binding_kind = if id.namespace.is_empty() {
        kind::CLUSTER_ROLE_BINDING
    } else {
        kind::ROLE_BINDING
    };
    let Some(present) = look::<Role>(case, id)? else {
        guard_wildcards(case, id, &wanted.rules, definition.source, draft);
        draft.change(PlannedWrite::create(definition.manifest.clone()));
        aggregated::feed(case, wanted, draft);
        return if wanted.is_aggregated() {
            aggregated::mend_feeders(case, wanted, draft)
        } else {
            Ok(())
        };
    };
    if wanted.is_aggregated() {
        return aggregated::mend(case, present, draft);
    }
    aggregated::relabel(case, present, wanted, draft)?;
    let labels = aggregated::selected_labels(case, wanted);
    let delta_id = id.sibling(id.kind, format!("{DELTA}{}", id.name));
    let delta = look::<Role>(case, &delta_id)?;
    let lost = lost_rules(wanted, &[present]);
    if lost.is_empty() {
        return Ok(());
    }
    let before = draft.changes.len();
    let granting: Vec<_> = [present].into_iter().chain(delta).collect();
    let missing = lost_rules(wanted, &granting);
    guard_wildcards(case, id, &missing, definition.source, draft);
    let purpose = format!("the rules that {id} has lost");
    if delta.is_none() {
        let mut manifest = marked(definitions::skeleton(&delta_id));
        manifest["rules"] = json!(missing);
        labels
            .iter()
            .for_each(|(key, value)| FieldPath::label(key).write(&mut manifest, json!(value)));
        draft.change(PlannedWrite::create(manifest).because(purpose));
    } else if !missing.is_empty() {
        let rules = missing.iter().map(|rule| json!(rule)).collect();
        draft.change(
            PlannedWrite::edit(need(case, &delta_id)?)
                .with(FieldPath::new("rules"), FieldEdit::Add(rules))
                .because(purpose),
        );
    }
    let subjects = subjects_of(case, id, binding_kind);
    // A feeder's delta takes effect by its labels.
    if labels.is_empty() || !subjects.is_empty() {
        bind_delta(case, id, &delta_id, binding_kind, subjects, draft)?;
    }
    if draft.changes.len() > before {
        aggregated::feed(case, wanted, draft);
        confirm_if_frozen(present, draft);
    }
    Ok(())
}

/// Those whom the definitions bind the role to, and nobody whom a person has added since.
fn subjects_of(case: &Case, role: &ObjectId, kind: Kind) -> Vec<Value> {
    let own = definitions::find(case, &role.sibling(kind, &role.name));
    let known = definitions::upstream(case).iter().chain(&own);
    let mut subjects: Vec<Value> = Vec::new();
    for definition in known.filter(|it| matches!(&it.object, Object::Binding(binding) if binding.role() == *role && binding.metadata.kind == kind)) {
        let listed = definition.manifest["subjects"].as_array().into_iter().flatten();
        subjects.extend(listed.filter(|subject| !subjects.contains(subject)).cloned().collect::<Vec<_>>());
    }
    subjects
}

fn bind_delta(
    case: &Case,
    role: &ObjectId,
    delta: &ObjectId,
    kind: Kind,
    subjects: Vec<Value>,
    draft: &mut Draft,
) -> Planned {
    let id = delta.sibling(kind, &delta.name);
    if subjects.is_empty() {
        return halt(format!(
            "No known manifest lists the subjects of {role}, so its lost rules cannot be granted to anyone."
        ));
    }
    let manifest = marked(definitions::binding(&id, delta, subjects.into()));

    if look::<Object>(case, &id)?.is_none() {
        draft.change(PlannedWrite::create(manifest));
    }
    Ok(())
}

pub fn binding(case: &Case, id: &ObjectId, draft: &mut Draft) -> Planned {
    let definition = defined(case, id)?;
    let Object::Binding(wanted) = &definition.object else {
        return halt(format!("{id} is not a binding."));
    };
    let present = look::<Binding>(case, id)?;
    let subjects = definition.manifest["subjects"]
        .as_array()
        .into_iter()
        .flatten();
    let change = match present {
        None => PlannedWrite::create(definition.manifest.clone()),
        // The role of a binding cannot be edited, and deleting it could take something else away.
        Some(present) if present.role() != wanted.role() => {
            let beside = id.sibling(id.kind, format!("unwedge:restored:{}", id.name));
            if look::<Object>(case, &beside)?.is_some() {
                return Ok(());
            }
            let manifest =
                definitions::binding(&beside, &wanted.role(), subjects.cloned().collect());
            PlannedWrite::create(marked(manifest))
                .because(format!("{id} now grants {} instead", present.role()))
        }
        Some(present) => {
            let lost = subjects
                .zip(&wanted.subjects)
                .filter(|(_, subject)| !present.subjects.contains(subject));
            let lost: Vec<Value> = lost.map(|(subject, _)| subject.clone()).collect();
            if lost.is_empty() {
                return Ok(());
            }
            PlannedWrite::edit(need(case, id)?)
                .with(FieldPath::new("subjects"), FieldEdit::Add(lost))
        }
    };
    let role_id = wanted.role();
    match look::<Role>(case, &role_id)? {
        None if !draft.creates(&role_id) => role(case, &role_id, draft)?,
        None => {}
        // The binding grants the role as it is now, and not as it was defined.
        Some(live) => {
            confirm_if_frozen(live, draft);
            let source = definition.source;
            match definitions::find(case, &role_id).map(|known| known.object) {
                _ if source == DefinitionSource::Baseline => {
                    guard_wildcards(case, &role_id, &live.rules, source, draft)
                }
                // An aggregated role is defined without rules.
                Some(Object::Role(known)) if known.rules.is_empty() => {}
                Some(Object::Role(known)) => {
                    let gained = lost_rules(live, &[&known]);
                    if gained.iter().any(PolicyRule::has_wildcard) {
                        let why = format!(
                            "{role_id} has a wildcard rule that its original manifest does not have."
                        );
                        draft.object(Guard::Wildcard, why);
                    }
                }
                Some(_) => {}
                None => guard_wildcards(
                    case,
                    &role_id,
                    &live.rules,
                    DefinitionSource::Profile,
                    draft,
                ),
            }
        }
    }
    if present.is_some_and(|present| present.metadata.opts_out_of_autoupdate()) {
        draft.confirm(
            id,
            format!("{id} has autoupdate: \"false\", so someone may have narrowed it on purpose."),
        );
    }
    draft.change(change);
    let subjects = wanted.subjects.iter();
    let subjects = words::some_of(subjects.map(|it| format!("{} {}", it.kind, it.name)));
    draft.note(format!("{id} grants {role_id} to {subjects}."));
    Ok(())
}

pub(super) fn confirm_if_frozen(role: &Role, draft: &mut Draft) {
    let id = role.metadata.id();
    if role.metadata.opts_out_of_autoupdate() && draft.to_confirm().all(|known| *known != id) {
        draft.confirm(
            &id,
            format!("{id} has autoupdate: \"false\", so someone may have changed it on purpose."),
        );
    }
}

/// Upstream's own wildcards are by design. Any other needs the profile's word.
pub(super) fn guard_wildcards(
    case: &Case,
    role: &ObjectId,
    rules: &[PolicyRule],
    source: DefinitionSource,
    draft: &mut Draft,
) {
    let is_expected = |controller: &crate::diagnose::knowledge::profile::Controller| {
        controller.has_wildcards || controller.needs.iter().any(|need| need.resource == "*")
    };
    let is_by_design = matches!(
        source,
        DefinitionSource::Upstream | DefinitionSource::Earlier(_)
    ) || case.profile.controller_using(role).is_some_and(is_expected);
    if !is_by_design && rules.iter().any(PolicyRule::has_wildcard) {
        draft.object(
            Guard::Wildcard,
            format!(
                "{role} would grant a wildcard permission that the cluster profile does not list."
            ),
        );
    }
}

fn marked(mut manifest: Value) -> Value {
    manifest["metadata"]["labels"] = json!({"app.kubernetes.io/managed-by": "unwedge"});
    manifest
}
