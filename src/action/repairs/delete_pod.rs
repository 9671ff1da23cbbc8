//! Deletes a pod that has finished, as when it still holds a claim.

use crate::{
    action::{
        change::Change,
        draft::{Draft, Planned, halt, look, need},
    },
    diagnose::Case,
    model::{ObjectId, objects::Pod},
};

pub fn plan(case: &Case, id: &ObjectId, draft: &mut Draft) -> Planned {
    let Some(pod) = look::<Pod>(case, id)?.filter(|pod| !pod.metadata.is_terminating()) else {
        return Ok(());
    };
    if !pod.is_finished() {
        return halt(format!("{id} has not finished: it is {:?}.", pod.status.phase));
    }
    draft.change(Change::delete(need(case, id)?));
    draft.confirm(id, "The pod is deleted, and its logs with it.");
    Ok(())
}
