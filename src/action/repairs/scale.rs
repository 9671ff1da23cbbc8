//! Scales a controller back up.

use crate::action::plan::{Draft, FieldPath, Planned, PlannedWrite, halt, need};
use crate::diagnose::Case;
use crate::model::ObjectId;
use crate::model::objects::Workload;

pub fn plan(case: &Case, id: &ObjectId, replicas: i32, draft: &mut Draft) -> Planned {
    let workload: &Workload = need(case, id)?;
    if workload.metadata.is_terminating() || !id.kind.has_replicas() {
        return halt(format!("{id} cannot be scaled."));
    }
    if workload.desired() >= replicas {
        return Ok(());
    }
    let change = PlannedWrite::edit(need(case, id)?).set(FieldPath::new("spec.replicas"), replicas);
    draft.change(change);
    if let Some(owner) = workload.metadata.controller() {
        draft.warn(format!(
            "{} {} owns {id}, and may scale it down again.",
            owner.kind, owner.name
        ));
    }
    Ok(())
}
