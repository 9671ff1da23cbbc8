//! Switches a volume to `Retain`, and says when it is safe to switch it back.

use crate::action::plan::{Draft, FieldPath, Planned, PlannedWrite, need};
use crate::diagnose::Case;
use crate::diagnose::consequences::is_doomed;
use crate::diagnose::facts::storage;
use crate::model::objects::{Pv, ReclaimPolicy, VolumePhase};
use crate::model::{Known, ObjectId};

pub fn policy() -> FieldPath {
    FieldPath::new("spec.persistentVolumeReclaimPolicy")
}

/// The volume is saved whole, because `undo` must know which claim it had.
pub fn retaining(change: PlannedWrite, volume: &Pv, draft: &mut Draft) -> PlannedWrite {
    if volume.spec.reclaim_policy.destroys_data() && volume.is_released() {
        draft.warn(format!(
            "The PVC of PV {} is already deleted, so the storage driver may have started to destroy the data.",
            volume.metadata.name
        ));
    }
    change.set(policy(), ReclaimPolicy::Retain).saved()
}

pub fn plan(case: &Case, id: &ObjectId, draft: &mut Draft) -> Planned {
    let change = retaining(PlannedWrite::edit(need(case, id)?), need(case, id)?, draft);
    draft.change(change);
    draft.note("The disk is then kept when the PVC is deleted. You pay for the disk until someone deletes it.");
    Ok(())
}

/// Why a policy that destroys must not go back on this volume. `claim_uid` is the claim that it was taken off for.
pub fn bar_to_reverting(case: &Case, volume: &Pv, claim_uid: &str) -> Option<String> {
    let why = match storage::claim_of(case, volume) {
        _ if volume.status.phase != VolumePhase::Bound => {
            format!("it is {:?}, not Bound", volume.status.phase)
        }
        _ if volume.metadata.is_terminating() => "it is being deleted".into(),
        Known::Absent => "its PVC no longer exists".into(),
        Known::Unseen(gap) => format!("its PVC could not be read ({gap})"),
        Known::Present(claim) if claim.metadata.uid != claim_uid => {
            "it is bound to another PVC now".into()
        }
        Known::Present(claim) => match case.tracking(|| {
            case.object(&claim.metadata.id())
                .present()
                .is_some_and(|it| is_doomed(case, it))
        }) {
            (true, _) => "its PVC is being deleted".into(),
            (false, gaps) if !gaps.is_empty() => "the owners of its PVC could not be read".into(),
            (false, _) => return None,
        },
    };
    Some(format!(
        "{} stays at Retain, because {why}.",
        volume.metadata.id()
    ))
}
