//! A repair can destroy: it may let a deletion finish that was stuck. This asks the model what a plan costs.

use serde_json::{Value, json};

use super::draft::Draft;
use super::edit::{PlannedWrite, WriteKind};
use super::field::{FieldChange, FieldPath};
use super::guard::{Confirmation, Guard};
use super::intent::Intent;
use crate::diagnose::consequences::{Cost, LossTiming, Reach, repairs};
use crate::diagnose::facts::protection;
use crate::diagnose::vocabulary::Change;
use crate::diagnose::{Case, Repair, consequences};
use crate::model::{Gap, Object, Want, kind};

/// Makes the plan ask for the name of each thing that it would have destroyed, and offer `Retain` first.
pub fn weigh(case: &Case, intent: &Intent, draft: &mut Draft) {
    let (mut changes, mut gaps) = case.optionally(|| {
        case.tracking(|| {
            let mut changes = match intent {
                Intent::Repair(repair) => repairs::changes_of(case, repair),
                _ => Vec::new(),
            };
            changes.extend(draft.changes.iter().flat_map(|write| effects(case, write)));
            changes
        })
    });
    changes.sort();
    changes.dedup();
    let cost = consequences::cost(case, &changes, Reach::Everything);
    gaps.extend(cost.gaps);
    // Someone who takes a finalizer off means to get rid of one object, so more than that is refused outright.
    let is_finalize = changes
        .iter()
        .any(|it| matches!(it, Change::RemoveFinalizer { .. }));
    for loss in cost.losses {
        let cause = loss.chain.first().map(|it| it.kind);
        if loss.object.kind == kind::PV && matches!(cause, Some(kind::PVC | kind::PV)) {
            draft.safer.push(Repair::Retain(loss.object.clone()).into());
        }
        if is_finalize && loss.timing == LossTiming::AtOnce {
            draft.object(Guard::DataLoss, loss.sentence());
        } else {
            let confirmation = Confirmation::new(loss.object.clone(), loss.sentence());
            draft.confirmations.push(Confirmation {
                alias: loss.handle.map(Box::new),
                ..confirmation
            });
        }
    }
    let is_basic = |(want, gap): &(Want, Gap)| {
        *gap != Gap::NotCaptured && matches!(want, Want::Objects(it) if it.kind.is_built_in())
    };
    let is_refused = is_finalize && gaps.iter().any(is_basic);
    if !gaps.is_empty()
        && let Some(first) = (draft.changes.iter().map(|it| &it.object))
            .chain(draft.scripts.iter().map(|it| &it.object))
            .next()
            .cloned()
    {
        let text = Cost::unseen_sentence(case, gaps);
        if is_refused {
            draft.object(Guard::Unseen, text)
        } else {
            draft.confirm(&first, text)
        }
    }
}

/// What one write sets going, read from the write itself, so that no action can forget to say.
fn effects(case: &Case, write: &PlannedWrite) -> Vec<Change> {
    let (id, before) = (&write.object, json!(write.seen));
    let mut after = match &write.operation {
        WriteKind::Delete => return vec![Change::delete(id)],
        WriteKind::Create(manifest) => manifest.clone(),
        WriteKind::Edit(..) => before.clone(),
    };
    let (mut effects, fields) = (Vec::new(), write.fields(&before));
    for field in &fields {
        field.path.write(&mut after, field.after.clone());
        if field.path == FieldPath::new("spec.replicas") {
            let count = field.after.as_i64().and_then(|it| it.try_into().ok());
            effects.push(Change::Scale {
                workload: id.clone(),
                replicas: count.unwrap_or(1),
            });
        } else if field.path == FieldPath::label(protection::LABEL) && field.after.is_null() {
            effects.push(Change::Unprotect(id.clone()));
        } else if field.path.to_string().ends_with(".finalizers") {
            let kept = field.after.as_array().map_or(&[][..], Vec::as_slice);
            let had = field.before.as_array().into_iter().flatten();
            let removed = had
                .filter(|it| !kept.contains(it))
                .filter_map(Value::as_str);
            effects.extend(removed.map(|name| Change::RemoveFinalizer {
                object: id.clone(),
                finalizer: name.into(),
            }));
        }
    }
    let is_own_mark = |field: &FieldChange| field.path.to_string().contains("unwedge/");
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
