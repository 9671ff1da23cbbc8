//! Deletes a pod that has finished, as when it still holds a claim.

use crate::action::plan::{Draft, Planned, PlannedWrite, halt, look, need};
use crate::diagnose::Case;
use crate::model::ObjectId;
use crate::model::objects::Pod;

pub fn plan(case: &Case, id: &ObjectId, draft: &mut Draft) -> Planned {
    let Some(pod) = look::<Pod>(case, id)?.filter(|pod| !pod.metadata.is_terminating()) else {
        return Ok(());
    };
    if !pod.is_finished() {
        return halt(format!(
            "{id} has not finished: it is {:?}.",
            pod.status.phase
        ));
    }
    draft.change(PlannedWrite::delete(need(case, id)?));
    draft.confirm(id, format!("This deletes {id} and its logs."));
    Ok(())
}
