//! Touches an object and removes the mark again, so that a controller in back-off looks at it now.

use super::put_back;
use crate::action::plan::{Draft, Planned, PlannedWrite, need};
use crate::diagnose::Case;
use crate::diagnose::facts::put_back::{TemporaryChange, has_note};
use crate::model::objects::Workload;
use crate::model::{Object, ObjectId, Query, kind};

pub fn plan(case: &Case, id: &ObjectId, draft: &mut Draft) -> Planned {
    for target in targets(case, id) {
        let target: &Object = need(case, &target)?;
        let mut temporary_changes = put_back::temporary_changes_of(target.meta())?;
        temporary_changes.retain(|temporary| *temporary != TemporaryChange::Nudge);
        // The mark of an interrupted nudge is still there, and removing it is as good a touch.
        if !(temporary_changes.is_empty() && has_note(target.meta())) {
            let mark = PlannedWrite::edit(target);
            draft.change(put_back::with_note(
                mark,
                target.meta(),
                TemporaryChange::Nudge,
            )?);
        }
        let removal = put_back::noting(PlannedWrite::edit(target), &temporary_changes)
            .because("removes the temporary nudge marker");
        draft.change(removal.kept("the write only removed the temporary nudge marker"));
    }
    Ok(())
}

/// A Deployment would copy the mark to its ReplicaSet for good, and it is that which makes the pods.
fn targets(case: &Case, id: &ObjectId) -> Vec<ObjectId> {
    let deployment = case
        .get::<Workload>(id)
        .present()
        .filter(|_| id.kind == kind::DEPLOYMENT);
    let sets = deployment.into_iter().flat_map(|deployment| {
        let sets = case
            .list::<Workload>(Query::within(kind::REPLICA_SET, &id.namespace))
            .seen
            .into_iter();
        sets.filter(|set| set.metadata.is_owned_by(&deployment.metadata) && set.desired() > 0)
    });
    let sets: Vec<ObjectId> = sets.map(|set| set.metadata.id()).collect();
    if sets.is_empty() {
        vec![id.clone()]
    } else {
        sets
    }
}
