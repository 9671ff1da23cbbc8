//! Scales a controller back up.

use crate::{
    action::{
        change::Change,
        draft::{Draft, Planned, halt, need},
        field::{Alter, Path},
        release::Lever,
    },
    diagnose::Case,
    model::{ObjectId, kind, objects::Workload},
};

pub fn plan(case: &Case, id: &ObjectId, replicas: i32, draft: &mut Draft) -> Planned {
    let workload: &Workload = need(case, id)?;
    if workload.metadata.is_terminating() || matches!(id.kind, kind::DAEMON_SET | kind::JOB) {
        return halt(format!("{id} cannot be scaled."));
    }
    if workload.desired() >= replicas {
        return Ok(());
    }
    let change = Change::edit(need(case, id)?).with(Path::new("spec.replicas"), Alter::set(replicas));
    draft.change(match workload.spec.volume_claim_templates.is_empty() {
        true => change,
        false => change.irreversible("scaling a StatefulSet down can delete its claims"),
    });
    if let Some(owner) = workload.metadata.controller() {
        draft.warn(format!("{} {} owns it, and may scale it down again.", owner.kind, owner.name));
    }
    draft.levers.push(Lever::Workload(id.clone()));
    Ok(())
}
