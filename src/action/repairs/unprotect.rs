//! Lifts protection, and keeps the guards that another protected object needs.

use std::collections::{BTreeMap, BTreeSet};

use super::protect::SKIP_REMEDIATION;
use super::{PlanInputs, protect, retain};
use crate::action::plan::{Draft, FieldPath, Planned, PlannedWrite, halt, need};
use crate::diagnose::Case;
use crate::diagnose::consequences::is_doomed;
use crate::diagnose::facts::protection::{self, FORMER_POLICY, GUARDS, LABEL, Protection, REASON};
use crate::diagnose::vocabulary::words;
use crate::model::objects::Pv;
use crate::model::{Known, Object, ObjectId};

pub fn one(case: &Case, id: &ObjectId, draft: &mut Draft) -> Planned {
    let object: &Object = need(case, id)?;
    let needed = still_guarded(case, object, &BTreeSet::from([id.clone()]));
    if Protection::of(object.meta()) == Some(Protection::Guard) && !needed.is_empty() {
        return halt(format!(
            "{id} is protected only to keep {} safe. Remove the protection there instead.",
            words::some_of(needed)
        ));
    }
    lift(case, &[object], draft);
    Ok(())
}

pub fn each(case: &Case, ids: &[ObjectId], draft: &mut Draft) -> Planned {
    let objects: Vec<&Object> = ids
        .iter()
        .filter_map(|id| case.object(id).present())
        .collect();
    lift(case, &objects, draft);
    Ok(())
}

pub fn system(case: &Case, inputs: &PlanInputs, draft: &mut Draft) -> Planned {
    let objects = protect::system_objects(case, inputs, draft)?;
    lift(case, &objects, draft);
    Ok(())
}

/// The objects that still need this guard. One that is unseen is taken to.
fn still_guarded(case: &Case, guard: &Object, lifted: &BTreeSet<ObjectId>) -> BTreeSet<ObjectId> {
    let mut guarded = protection::guarded(guard.meta());
    guarded.retain(|protected| {
        !lifted.contains(protected)
            && match case.optionally(|| case.object(protected)) {
                Known::Present(object) => {
                    Protection::of(object.meta()) == Some(Protection::Protected)
                }
                known => !known.is_absent(),
            }
    });
    guarded
}

fn lift(case: &Case, targets: &[&Object], draft: &mut Draft) {
    let lifted: BTreeSet<ObjectId> = targets.iter().map(|target| target.id()).collect();
    let cascade_sources = targets
        .iter()
        .flat_map(|target| protection::cascade_sources(case, target));
    let is_ours = |object: &Object| {
        !lifted.contains(&object.id()) && !protection::guarded(object.meta()).is_disjoint(&lifted)
    };
    let guards: BTreeMap<ObjectId, _> = cascade_sources
        .filter(|source| is_ours(source.object))
        .map(|source| (source.object.id(), source))
        .collect();
    // Targets last, so that a run that is cut short can be repeated.
    let guards = guards
        .values()
        .map(|source| (source.object, Some(source.relation)));
    for (object, relation) in guards.chain(targets.iter().map(|target| (*target, None))) {
        let (id, meta) = (object.id(), object.meta());
        let guarded = still_guarded(case, object, &lifted);
        let keeps_own = relation.is_some() && Protection::of(meta) == Some(Protection::Protected);
        let mut change = PlannedWrite::edit(object).set(
            FieldPath::annotation(GUARDS),
            protection::spell_guarded(&guarded),
        );
        if !keeps_own {
            let label = (!guarded.is_empty()).then_some(Protection::Guard.label());
            change = change
                .set(FieldPath::label(LABEL), label)
                .unset(FieldPath::annotation(REASON));
        }
        if !keeps_own && guarded.is_empty() {
            change = without_extras(case, object, change, draft);
            if protection::is_protected(meta) {
                expose(case, object, draft);
            }
        } else if !keeps_own {
            draft.note(format!(
                "{id} stays protected, to keep {} safe.",
                words::some_of(&guarded)
            ));
        }
        draft.change(match relation {
            Some(relation) => change.because(relation),
            None => change,
        });
    }
}

/// For an object that loses its protection: its delete must pass afterwards, and may be due already.
pub(super) fn expose(case: &Case, object: &Object, draft: &mut Draft) {
    let id = object.id();
    if !object.meta().is_terminating() && is_doomed(case, object) {
        let why = format!(
            "Without protection, {id} will soon be deleted because of its namespace, its owner or its TTL."
        );
        draft.confirm(&id, why);
    }
    draft.must_yield.push(id);
}

/// Takes back what protection did besides marking.
fn without_extras(
    case: &Case,
    object: &Object,
    change: PlannedWrite,
    draft: &mut Draft,
) -> PlannedWrite {
    let (key, value) = SKIP_REMEDIATION;
    match object {
        Object::Pv(volume) => with_former_policy(case, volume, change, draft),
        _ if object.meta().annotations.is(key, value) => change.unset(FieldPath::annotation(key)),
        _ => change,
    }
}

fn with_former_policy(
    case: &Case,
    volume: &Pv,
    change: PlannedWrite,
    draft: &mut Draft,
) -> PlannedWrite {
    let Some(former) = volume.metadata.annotations.get(FORMER_POLICY) else {
        return change;
    };
    let (policy, claim_uid) = former.split_once(' ').unwrap_or((former, ""));
    let change = change.unset(FieldPath::annotation(FORMER_POLICY));
    match retain::bar_to_reverting(case, volume, claim_uid) {
        Some(why) => {
            draft.warn(why);
            change
        }
        None => {
            draft.warn(format!(
                "{} goes back to {policy}: deleting its PVC will destroy the data.",
                volume.metadata.id()
            ));
            change.set(retain::policy(), policy)
        }
    }
}
