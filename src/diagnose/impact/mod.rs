//! `impact`: what a delete would remove, worked out as the cluster's controllers would do it.

mod admission;
mod breakage;
mod closure;
mod delays;
mod family;
mod losses;
mod obstacles;
mod returns;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use serde::Serialize;

use self::closure::Closure;
use super::{Case, Unseen, words};
use crate::model::{Gap, Object, ObjectId, Origin, Text, kind};

/// The propagation policy that the delete is sent with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cascade {
    /// What `kubectl` sends unless told otherwise.
    #[default]
    Background,
    Foreground,
    Orphan,
    /// As client libraries do. The object's finalizers then decide, or else its kind.
    Unset,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Impact {
    pub origin: Origin,
    pub at: Timestamp,
    pub targets: Vec<ObjectId>,
    pub cascade: Cascade,
    /// Causes before what they take with them.
    pub deleted: Vec<Removal>,
    pub data_loss: Vec<Effect>,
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
}

#[derive(Clone, Debug, PartialEq)]
pub struct Removal {
    pub object: ObjectId,
    pub how: How,
    /// What takes it along. `None` for a target.
    pub through: Option<ObjectId>,
    /// It goes only once what is stuck has been freed.
    pub is_held: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum How {
    Target,
    Owner,
    Namespace,
    Definition,
    /// A controller deletes it once the other is gone: a claim's volume, a node's pods.
    Controller,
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

impl Impact {
    /// Whether every target was seen, and everything was read that the source could hold.
    pub fn is_complete(&self) -> bool {
        let judged =
            self.refused.len() + self.deleted.iter().filter(|removal| removal.how == How::Target).count();
        judged == self.targets.len() && self.unseen.iter().all(|unseen| unseen.gap == Gap::NotCaptured)
    }
}

pub fn impact(case: &Case, targets: &[ObjectId], cascade: Cascade) -> Impact {
    let mut met = std::collections::BTreeSet::new();
    let targets: Vec<ObjectId> = targets.iter().filter(|id| met.insert(*id)).cloned().collect();
    let (mut impact, gaps) = case.tracking(|| foresee(case, &targets, cascade));
    impact.unseen.extend(Unseen::gather(case, gaps));
    impact
}

/// The data that goes once these objects do, whatever admission says.
pub fn data_at_stake(case: &Case, objects: &[ObjectId]) -> Vec<Effect> {
    losses::of(case, &Closure::of(case, &present(case, objects), Cascade::Unset))
}

fn present<'a>(case: &Case<'a>, ids: &[ObjectId]) -> Vec<&'a Object> {
    ids.iter().filter_map(|id| case.object(id).present()).collect()
}

fn foresee(case: &Case, targets: &[ObjectId], cascade: Cascade) -> Impact {
    let verdicts = admission::ask(case, &present(case, targets));
    let closure = Closure::of(case, &verdicts.admitted, cascade);
    let obstacles = obstacles::find(case, &closure);
    let held = delays::held(case, &closure, &obstacles);
    let returning = returns::of(case, &closure);
    let removal = |(doomed, is_held): (&closure::Doomed, bool)| {
        let route = &doomed.routes[0];
        let through = route.after.first().map(|place| closure.all[*place].object.id());
        Removal { object: doomed.object.id(), how: route.how, through, is_held }
    };
    let unavailable = |api: &Text| Unseen {
        is_partial: false,
        resource: api.clone(),
        gap: Gap::Failed("the API is unavailable".into()),
        namespaces: Vec::new(),
    };
    Impact {
        origin: case.snapshot.origin.clone(),
        at: case.now,
        targets: targets.to_vec(),
        cascade,
        deleted: closure.all.iter().zip(held).map(removal).collect(),
        data_loss: losses::of(case, &closure),
        broken: breakage::of(case, &closure),
        returning,
        stuck: obstacles
            .into_iter()
            .map(|obstacle| Effect::new(closure.all[obstacle.place].object.id(), obstacle.reason))
            .collect(),
        remarks: verdicts.remark.into_iter().chain(remark_on_orphaning(targets, cascade)).collect(),
        refused: verdicts.refused,
        unseen: case.discovery().iter().flat_map(|discovery| &discovery.broken).map(unavailable).collect(),
        kept: closure.into_kept(),
    }
}

fn remark_on_orphaning(targets: &[ObjectId], cascade: Cascade) -> Option<Text> {
    let mut kinds: Vec<_> =
        targets.iter().map(|id| id.kind).filter(|kind| orphans_by_default(*kind)).collect();
    kinds.dedup();
    (cascade == Cascade::Background && !kinds.is_empty()).then(|| {
        let kinds = words::some_of(kinds);
        format!("This is what kubectl does. A client that sends no policy leaves the pods of a {kinds} running: see --cascade unset.").into()
    })
}

fn orphans_by_default(kind: crate::model::Kind) -> bool {
    matches!(kind, kind::JOB | kind::REPLICATION_CONTROLLER)
}
