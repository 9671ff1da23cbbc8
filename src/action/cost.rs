//! A repair can destroy: it may let a deletion finish that was stuck. This asks the model what a plan costs.

use serde_json::{Value, json};

use super::{
    Confirmation, Guard, Intent,
    change::{Change, Operation},
    draft::Draft,
    field::{Field, Path},
};
use crate::{
    diagnose::{
        Case, Repair, Unseen,
        consequences::{self, Cost, Reach, Timing, repairs},
        facts::protection,
    },
    model::{Gap, Object, Want, kind},
};

/// Makes the plan ask for the name of each thing that it would have destroyed, and offer `Retain` first.
pub fn weigh(case: &Case, intent: &Intent, draft: &mut Draft) {
    let (mut changes, mut gaps) = case.optionally(|| {
        case.tracking(|| {
            let meant = if let Intent::Repair(repair) = intent {
                repairs::changes_of(case, repair)
            } else {
                Vec::new()
            };
            meant
                .into_iter()
                .chain(draft.changes.iter().flat_map(|write| effects(case, write)))
                .collect::<Vec<_>>()
        })
    });
    changes.sort();
    changes.dedup();
    let cost = consequences::cost(case, &changes, Reach::Everything);
    gaps.extend(cost.gaps);
    // Someone who takes a finalizer off means to get rid of one object, so more than that is refused outright.
    let is_finalize = changes.iter().any(|it| matches!(it, consequences::Change::RemoveFinalizer { .. }));
    for loss in cost.losses {
        if loss.object.kind == kind::VOLUME
            && loss.chain.first().is_some_and(|it| matches!(it.kind, kind::CLAIM | kind::VOLUME))
        {
            draft.safer.push(Repair::Retain(loss.object.clone()).into());
        }
        if is_finalize && loss.timing == Timing::AtOnce {
            draft.object(Guard::DataLoss, loss.sentence());
        } else {
            let confirmation = Confirmation::new(loss.object.clone(), loss.sentence());
            draft.confirmations.push(Confirmation { alias: loss.handle.map(Box::new), ..confirmation });
        }
    }
    let is_basic = |(want, gap): &(Want, Gap)| {
        *gap != Gap::NotCaptured && matches!(want, Want::Objects(it) if it.kind.is_built_in())
    };
    let is_refused = is_finalize && gaps.iter().any(is_basic);
    if let Some(first) =
        draft.changes.first().filter(|_| !gaps.is_empty()).map(|change| change.object.clone())
    {
        let text = Cost::unseen_sentence(&Unseen::in_words(case, gaps));
        if is_refused { draft.object(Guard::Unseen, text) } else { draft.confirm(&first, text) }
    }
}

/// What one write sets going, read from the write itself, so that no action can forget to say.
fn effects(case: &Case, write: &Change) -> Vec<consequences::Change> {
    use consequences::Change::{RemoveFinalizer, Scale, Unprotect};
    let (id, before) = (&write.object, json!(write.seen));
    let mut after = match &write.operation {
        Operation::Delete => return vec![consequences::Change::delete(id)],
        Operation::Create(manifest) => manifest.clone(),
        Operation::Edit(..) => before.clone(),
    };
    let (mut effects, fields) = (Vec::new(), write.fields(&before));
    for field in &fields {
        field.path.write(&mut after, field.after.clone());
        if field.path == Path::new("spec.replicas") {
            let replicas = field.after.as_i64().and_then(|count| count.try_into().ok()).unwrap_or(1);
            effects.push(Scale { workload: id.clone(), replicas });
        } else if field.path == Path::label(protection::LABEL) && field.after.is_null() {
            effects.push(Unprotect(id.clone()));
        } else if field.path.to_string().ends_with(".finalizers") {
            let kept = field.after.as_array().map_or(&[][..], Vec::as_slice);
            let removed = field.before.as_array().into_iter().flatten().filter(|name| !kept.contains(name));
            effects.extend(
                removed
                    .filter_map(Value::as_str)
                    .map(|name| RemoveFinalizer { object: id.clone(), finalizer: name.into() }),
            );
        }
    }
    let is_own_mark = |field: &Field| field.path.to_string().contains("unwedge/");
    let grants = id.kind.group == kind::ROLE.group && !fields.iter().all(is_own_mark);
    if write.seen.is_none() || grants {
        effects.extend(repairs::restoring(case, id));
        effects.extend(match Object::decode(id.kind, &after) {
            Ok(Object::Binding(binding)) => repairs::granting(case, &binding),
            Ok(Object::Role(role)) => repairs::feeding(case, &role),
            _ => Vec::new(),
        });
    }
    effects
}
