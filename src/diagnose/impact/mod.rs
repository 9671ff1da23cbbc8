//! `impact`: what a delete, an eviction or a scaling would remove, destroy and break.

mod admission;
mod applications;
mod breakage;
mod returns;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{
    Case, Unseen,
    consequences::{self, Cascade, Change, How, Loss, Timing},
    words,
};
use crate::model::{Gap, Object, ObjectId, Origin, Text, Want, kind};

/// What is done to each target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Delete(Cascade),
    Evict,
    Scale(i32),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Impact {
    pub origin: Origin,
    pub at: Timestamp,
    pub targets: Vec<ObjectId>,
    pub operation: Operation,
    /// Causes before what they take with them.
    pub deleted: Vec<Deleted>,
    pub data_loss: Vec<Loss>,
    pub broken: Vec<Breakage>,
    pub returning: Vec<Effect>,
    /// Where the deletion would stop. What waits behind these is marked in `deleted`.
    pub stuck: Vec<Effect>,
    /// Targets whose delete the API server would turn down. Nothing is counted for them.
    pub refused: Vec<Effect>,
    /// What stays although something that it belongs to goes.
    pub kept: Vec<Effect>,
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
pub struct Effect {
    pub object: ObjectId,
    pub reason: Text,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Breakage {
    /// The id and the title of a startup phase.
    pub phase: (Text, Text),
    pub effect: Effect,
}

impl Effect {
    fn new(object: ObjectId, reason: impl Into<Text>) -> Self {
        Self { object, reason: reason.into() }
    }
}

pub fn impact(case: &Case, targets: &[ObjectId], operation: Operation) -> Impact {
    let mut met = BTreeSet::new();
    let targets: Vec<ObjectId> = targets.iter().filter(|id| met.insert(*id)).cloned().collect();
    let ((mut impact, own_gaps), gaps) = case.tracking(|| foresee(case, &targets, operation));
    impact.unseen.extend(Unseen::gather(case, [own_gaps, gaps].concat()));
    impact.is_complete &= impact.unseen.iter().all(|unseen| unseen.gap == Gap::NotCaptured);
    impact
}

fn foresee(case: &Case, targets: &[ObjectId], operation: Operation) -> (Impact, Vec<(Want, Gap)>) {
    let present: Vec<&Object> = targets.iter().filter_map(|id| case.object(id).present()).collect();
    let verdicts = match operation {
        Operation::Delete(_) => admission::ask(case, &present),
        Operation::Evict | Operation::Scale(_) => {
            admission::Verdicts { admitted: present.clone(), ..Default::default() }
        }
    };
    let change = |target: &&Object| match operation {
        Operation::Delete(cascade) => Change::Delete { object: target.id(), cascade },
        Operation::Evict => Change::Evict(target.id()),
        Operation::Scale(replicas) => Change::Scale { workload: target.id(), replicas },
    };
    let mut changes: Vec<Change> = verdicts.admitted.iter().map(change).collect();
    let grows = |target: &&&Object| matches!((target, operation), (Object::Workload(it), Operation::Scale(replicas)) if replicas > it.desired());
    changes.extend(verdicts.admitted.iter().filter(grows).map(|target| Change::revive(&target.id())));
    let (cost, removals) = consequences::cost_and_removals(case, &changes);
    let (nearer, data_loss): (Vec<Loss>, _) =
        cost.losses.into_iter().partition(|it| it.timing == Timing::Nearer);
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
    let remarks = nearer.iter().map(|loss| loss.sentence().into()).chain(verdicts.remark);
    let impact = Impact {
        origin: case.snapshot.origin.clone(),
        at: case.now,
        targets: targets.to_vec(),
        operation,
        deleted: removals.all.iter().map(deleted).collect(),
        data_loss,
        broken: breakage::of(case, &removals),
        returning: if matches!(operation, Operation::Scale(_)) {
            Vec::new()
        } else {
            returns::of(case, &removals)
        },
        stuck: removals.obstacles.into_iter().map(|it| Effect::new(it.object, it.reason)).collect(),
        remarks: remarks.chain(remark_on(targets, operation)).collect(),
        refused: verdicts.refused,
        unseen: case.discovery().iter().flat_map(|discovery| &discovery.broken).map(unavailable).collect(),
        kept: removals.kept.into_iter().map(|(id, reason)| Effect::new(id, reason)).collect(),
        is_complete: present.len() == targets.len(),
    };
    (impact, cost.gaps)
}

fn remark_on(targets: &[ObjectId], operation: Operation) -> Option<Text> {
    let mut kinds: Vec<_> = targets.iter().map(|id| id.kind).collect();
    kinds.dedup();
    let remark = match operation {
        Operation::Delete(Cascade::Background) => {
            kinds.retain(|kind| Cascade::orphans_by_default(*kind));
            format!(
                "This is what kubectl does. A client that sends no policy leaves the pods of a {} running: see --cascade unset.",
                words::some_of(&kinds)
            )
        }
        Operation::Scale(1..) => {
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
