//! `impact`: what a delete, an eviction or a scaling would remove, destroy and break.

mod admission;
mod applications;
mod breakage;
pub mod gate;
pub mod manifests;
mod returns;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::diagnose::consequences::{self, How, Loss, LossTiming};
use crate::diagnose::facts::protection;
use crate::diagnose::facts::unseen;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Cascade, Change, Unseen, words};
use crate::model::{Gap, Object, ObjectId, Origin, Text, Want, kind};

/// What is done to each target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PreviewedOperation {
    Delete(Cascade),
    Evict,
    Scale(i32),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Impact {
    pub origin: Origin,
    pub at: Timestamp,
    pub targets: Vec<ObjectId>,
    pub operation: PreviewedOperation,
    /// Causes before what they take with them.
    pub deleted: Vec<Deleted>,
    pub data_loss: Vec<Loss>,
    pub broken: Vec<Breakage>,
    pub returning: Vec<AffectedObject>,
    /// Where the deletion would stop. What waits behind these is marked in `deleted`.
    pub stuck: Vec<AffectedObject>,
    /// Targets whose delete the API server would turn down. Nothing is counted for them.
    pub refused: Vec<AffectedObject>,
    /// What stays although something that it belongs to goes.
    pub kept: Vec<AffectedObject>,
    /// What carries the label of `protect`, among the targets and what goes with them.
    pub protected: Vec<ObjectId>,
    pub remarks: Vec<Text>,
    pub unseen: Vec<Unseen>,
    /// Whether every target was seen, and everything was read that the source could hold.
    pub is_complete: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Deleted {
    pub object: ObjectId,
    pub how: How,
    /// What takes it along. `None` for a target.
    pub through: Option<ObjectId>,
    /// It goes only once what is stuck has been freed.
    pub is_held: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AffectedObject {
    pub object: ObjectId,
    pub reason: Text,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Breakage {
    /// The id and the title of a startup phase.
    pub phase: (Text, Text),
    pub effect: AffectedObject,
}

impl AffectedObject {
    fn new(object: ObjectId, reason: impl Into<Text>) -> Self {
        Self {
            object,
            reason: reason.into(),
        }
    }
}

pub fn impact(case: &Case, targets: &[ObjectId], operation: PreviewedOperation) -> Impact {
    let mut met = BTreeSet::new();
    let targets: Vec<ObjectId> = targets
        .iter()
        .filter(|id| met.insert(*id))
        .cloned()
        .collect();
    let ((mut impact, own_gaps), gaps) = case.tracking(|| foresee(case, &targets, operation));
    impact
        .unseen
        .extend(unseen::gather(case, [own_gaps, gaps].concat()));
    impact.is_complete &= impact
        .unseen
        .iter()
        .all(|unseen| unseen.gap == Gap::NotCaptured);
    impact
}

fn foresee(
    case: &Case,
    targets: &[ObjectId],
    operation: PreviewedOperation,
) -> (Impact, Vec<(Want, Gap)>) {
    let present: Vec<&Object> = targets
        .iter()
        .filter_map(|id| case.object(id).present())
        .collect();
    let verdicts = match operation {
        PreviewedOperation::Delete(_) => admission::ask(case, &present),
        PreviewedOperation::Evict | PreviewedOperation::Scale(_) => admission::Verdicts {
            admitted: present.clone(),
            ..Default::default()
        },
    };
    let change = |target: &&Object| match operation {
        PreviewedOperation::Delete(cascade) => Change::Delete {
            object: target.id(),
            cascade,
        },
        PreviewedOperation::Evict => Change::Evict(target.id()),
        PreviewedOperation::Scale(replicas) => Change::Scale {
            workload: target.id(),
            replicas,
        },
    };
    let mut changes: Vec<Change> = verdicts.admitted.iter().map(change).collect();
    let grows = |target: &&&Object| matches!((target, operation), (Object::Workload(it), PreviewedOperation::Scale(replicas)) if replicas > it.desired());
    changes.extend(
        verdicts
            .admitted
            .iter()
            .filter(grows)
            .map(|target| Change::revive(&target.id())),
    );
    let (cost, removals) = consequences::cost_and_removals(case, &changes);
    let (nearer, data_loss): (Vec<Loss>, _) = cost
        .losses
        .into_iter()
        .partition(|it| it.timing == LossTiming::Nearer);
    let deleted = |it: &consequences::Removal| Deleted {
        object: it.object.id(),
        how: it.how,
        through: it.through.clone(),
        is_held: it.is_held,
    };
    let unavailable = |api: &Text| Unseen {
        is_partial: false,
        resource: api.clone(),
        gap: Gap::Failed("the API is unavailable".into()),
        namespaces: Vec::new(),
    };
    let remarks = nearer
        .iter()
        .map(|loss| loss.sentence().into())
        .chain(verdicts.remark);
    let going = present
        .iter()
        .copied()
        .chain(removals.all.iter().map(|it| it.object));
    let protected: BTreeSet<ObjectId> = going
        .filter(|it| protection::is_protected(it.meta()))
        .map(Object::id)
        .collect();
    let impact = Impact {
        protected: protected.into_iter().collect(),
        origin: case.snapshot.origin.clone(),
        at: case.now(),
        targets: targets.to_vec(),
        operation,
        deleted: removals.all.iter().map(deleted).collect(),
        data_loss,
        broken: breakage::of(case, &removals),
        returning: if matches!(operation, PreviewedOperation::Scale(_)) {
            Vec::new()
        } else {
            returns::of(case, &removals)
        },
        stuck: removals
            .obstacles
            .into_iter()
            .map(|it| AffectedObject::new(it.object, it.reason))
            .collect(),
        remarks: remarks.chain(remark_on(targets, operation)).collect(),
        refused: verdicts.refused,
        unseen: case
            .discovery()
            .iter()
            .flat_map(|discovery| &discovery.broken)
            .map(unavailable)
            .collect(),
        kept: removals
            .kept
            .into_iter()
            .map(|(id, reason)| AffectedObject::new(id, reason))
            .collect(),
        is_complete: present.len() == targets.len(),
    };
    (impact, cost.gaps)
}

fn remark_on(targets: &[ObjectId], operation: PreviewedOperation) -> Option<Text> {
    let mut kinds: Vec<_> = targets.iter().map(|id| id.kind).collect();
    kinds.dedup();
    let remark = match operation {
        PreviewedOperation::Delete(Cascade::Background) => {
            kinds.retain(|kind| Cascade::orphans_by_default(*kind));
            format!(
                "This is what kubectl does. A client that sends no policy leaves the pods of a {} running: see --cascade unset.",
                words::some_of(&kinds)
            )
        }
        PreviewedOperation::Scale(1..) => {
            kinds.retain(|kind| *kind != kind::STATEFUL_SET);
            format!(
                "Which pods a {} deletes when it shrinks is not known, so each is counted.",
                words::some_of(&kinds)
            )
        }
        _ => return None,
    };
    (!kinds.is_empty()).then(|| remark.into())
}
