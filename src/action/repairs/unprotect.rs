//! Lifts protection, and keeps the guards that another protected object needs.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Brief,
    protect::{self, SKIP_REMEDIATION},
    retain,
};
use crate::{
    action::{
        change::Change,
        draft::{Draft, Planned, halt, need},
        field::{Alter, Path},
    },
    diagnose::{
        Case,
        consequences::is_doomed,
        facts::protection::{self, FORMER_POLICY, GUARDS, LABEL, REASON, Standing},
        words,
    },
    model::{Known, Object, ObjectId, objects::Volume},
};

pub fn one(case: &Case, id: &ObjectId, draft: &mut Draft) -> Planned {
    let object: &Object = need(case, id)?;
    let needed = live_wards(case, object, &BTreeSet::from([id.clone()]));
    if Standing::of(object.meta()) == Some(Standing::Guard) && !needed.is_empty() {
        return halt(format!(
            "{id} is guarded for the sake of {}. Lift the protection there.",
            words::some_of(needed)
        ));
    }
    lift(case, &[object], draft);
    Ok(())
}

pub fn each(case: &Case, ids: &[ObjectId], draft: &mut Draft) -> Planned {
    let objects: Vec<&Object> = ids.iter().filter_map(|id| case.object(id).present()).collect();
    lift(case, &objects, draft);
    Ok(())
}

pub fn system(case: &Case, brief: &Brief, draft: &mut Draft) -> Planned {
    let objects = protect::system_objects(case, brief, draft)?;
    lift(case, &objects, draft);
    Ok(())
}

/// The objects that still need this guard. One that is unseen is taken to.
fn live_wards(case: &Case, guard: &Object, lifted: &BTreeSet<ObjectId>) -> BTreeSet<ObjectId> {
    let mut wards = protection::wards(guard.meta());
    wards.retain(|ward| {
        !lifted.contains(ward)
            && match case.optionally(|| case.object(ward)) {
                Known::Present(object) => Standing::of(object.meta()) == Some(Standing::Protected),
                known => !known.is_absent(),
            }
    });
    wards
}

fn lift(case: &Case, targets: &[&Object], draft: &mut Draft) {
    let lifted: BTreeSet<ObjectId> = targets.iter().map(|target| target.id()).collect();
    let doors = targets.iter().flat_map(|target| protection::doors(case, target));
    let is_ours = |object: &Object| {
        !lifted.contains(&object.id()) && !protection::wards(object.meta()).is_disjoint(&lifted)
    };
    let guards: BTreeMap<ObjectId, _> =
        doors.filter(|door| is_ours(door.object)).map(|door| (door.object.id(), door)).collect();
    // Targets last, so that a run that is cut short can be repeated.
    let guards = guards.values().map(|door| (door.object, Some(door.relation)));
    for (object, relation) in guards.chain(targets.iter().map(|target| (*target, None))) {
        let (id, meta) = (object.id(), object.meta());
        let wards = live_wards(case, object, &lifted);
        let keeps_own = relation.is_some() && Standing::of(meta) == Some(Standing::Protected);
        let mut change =
            Change::edit(object).with(Path::annotation(GUARDS), Alter::set(protection::spell_wards(&wards)));
        if !keeps_own {
            let label = (!wards.is_empty()).then_some(Standing::Guard.label());
            change = change
                .with(Path::label(LABEL), Alter::set(label))
                .with(Path::annotation(REASON), Alter::remove());
        }
        if !keeps_own && wards.is_empty() {
            change = without_extras(case, object, change, draft);
            if protection::is_protected(meta) {
                draft.must_yield.push(id.clone());
                if !meta.is_terminating() && is_doomed(case, object) {
                    draft.confirm(
                        &id,
                        format!(
                            "Only its protection keeps {id}: its namespace or its owner has been deleted."
                        ),
                    );
                }
            }
        } else if !keeps_own {
            draft.note(format!("{id} stays guarded, for the sake of {}.", words::some_of(&wards)));
        }
        draft.change(match relation {
            Some(relation) => change.because(relation),
            None => change,
        });
    }
}

/// Takes back what protection did besides marking.
fn without_extras(case: &Case, object: &Object, change: Change, draft: &mut Draft) -> Change {
    match object {
        Object::Volume(volume) => with_former_policy(case, volume, change, draft),
        _ if object.meta().annotations.is(SKIP_REMEDIATION.0, SKIP_REMEDIATION.1) => {
            change.with(Path::annotation(SKIP_REMEDIATION.0), Alter::remove())
        }
        _ => change,
    }
}

fn with_former_policy(case: &Case, volume: &Volume, change: Change, draft: &mut Draft) -> Change {
    let Some(former) = volume.metadata.annotations.get(FORMER_POLICY) else { return change };
    let (policy, claim_uid) = former.split_once(' ').unwrap_or((former, ""));
    let change = change.with(Path::annotation(FORMER_POLICY), Alter::remove());
    match retain::bar_to_reverting(case, volume, claim_uid) {
        Some(why) => {
            draft.warn(why);
            change
        }
        None => {
            draft.warn(format!(
                "{} goes back to {policy}: deleting its claim destroys the data again.",
                volume.metadata.id()
            ));
            change.with(retain::policy(), Alter::set(policy))
        }
    }
}
