//! A plan: the exact writes for an intent, and all that was learnt on the way to them.

use serde_json::Value;
use tokio::time::Instant;

use super::offer::Offer;
use crate::action::plan::write::substance;
use crate::action::plan::{
    ClusterIdentity, Confirmation, Draft, Intent, Line, Objection, PlannedWrite, Write,
};
use crate::model::ObjectId;

/// Only `Actor::prepare` makes one, and nothing outside the gate can alter what it will write.
#[derive(Clone, Debug)]
pub struct Plan {
    pub title: String,
    /// What would be better done first, or instead.
    pub safer: Vec<Offer>,
    pub(super) intent: Intent,
    pub(super) place: ClusterIdentity,
    pub(super) draft: Draft,
    pub(super) steps: Vec<BoundWrite>,
    /// Why nothing can be written from here, whatever the plan.
    pub(super) read_only: Option<String>,
    /// Other objects that the same `--confirm` could be meant for.
    pub(super) other_named: Vec<ObjectId>,
    pub(super) made: Instant,
}

#[derive(Clone, Debug)]
pub(super) struct BoundWrite {
    pub change: PlannedWrite,
    /// Of the object on the API server.
    pub path: String,
    /// The whole object that the write is bound to, or null.
    pub current: Value,
    pub write: Write,
}

impl Plan {
    pub fn intent(&self) -> &Intent {
        &self.intent
    }

    pub fn place(&self) -> &ClusterIdentity {
        &self.place
    }

    pub fn writes(&self) -> impl ExactSizeIterator<Item = &Write> {
        let requests = self.steps.iter().map(|step| &step.write);
        requests
            .chain(&self.draft.scripts)
            .collect::<Vec<_>>()
            .into_iter()
    }

    pub fn notes(&self) -> &[Line] {
        &self.draft.notes
    }

    pub fn objections(&self) -> &[Objection] {
        &self.draft.objections
    }

    pub fn confirmations(&self) -> &[Confirmation] {
        &self.draft.confirmations
    }

    /// Parts of the request that it does not cover, each with the reason.
    pub fn left_out(&self) -> &[String] {
        &self.draft.left_out
    }

    pub fn read_only(&self) -> Option<&str> {
        self.read_only.as_deref()
    }

    pub fn draft(&self) -> &Draft {
        &self.draft
    }

    /// Whether it would write to an object that only has the name of one in the `earlier` plan.
    pub fn meets_a_replacement(&self, earlier: &Self) -> bool {
        let replaces = |new: &Write, old: &Write| {
            new.object == old.object && !old.uid.is_empty() && new.uid != old.uid
        };
        self.writes()
            .any(|new| earlier.writes().any(|old| replaces(new, old)))
    }

    /// Whether consent to `other` is consent to this: the same writes to the same objects, at the same risks.
    pub(super) fn amounts_to(&self, other: &Self) -> bool {
        let gist = |step: &BoundWrite| {
            let object = substance(&step.current, false);
            (step.change.operation.clone(), object)
        };
        self.steps.iter().map(gist).eq(other.steps.iter().map(gist))
            && self.draft.scripts == other.draft.scripts
            && self.draft.guards().eq(other.draft.guards())
            && self.draft.to_confirm().eq(other.draft.to_confirm())
            && self.place.is_same_cluster(&other.place)
    }
}
