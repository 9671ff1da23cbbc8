//! Finds the fixed point of the controllers' rules, for the steps that are asked about and no others.
//!
//! A rule is a function of the steps that it reads. Each step starts as "never", and is worked out again whenever
//! one that it read has risen. Outcomes only rise, so loops of owners end, and no chain is too long for the stack.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use super::cascade::How;
use super::controllers::ControllerStates;
use super::outcome::{Influence, Outcome};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::Change;
use crate::model::{Object, ObjectId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeletionStep {
    /// It has a deletion timestamp.
    Deleted,
    /// It is no longer stored.
    Gone,
    /// Of a namespace: no pod is left in it.
    PodsGone,
    /// Of a machine: its pods are evicted.
    Draining,
    /// Its controller has destroyed or deleted what it stands for.
    TornDown,
}

/// What to assume where the snapshot leaves it open.
#[derive(Debug, PartialEq)]
pub enum Assumption {
    /// Sooner or later nothing holds anything, so obstacles are not even looked for.
    Eventual,
    /// Whatever may go on does. Losses are judged so.
    Worst,
    /// A controller that was not found, or is among these, does nothing. Obstacles are judged so.
    Likely { gone: BTreeSet<ObjectId> },
}

/// A step of one object that brings about a step of another, by a controller's own code.
#[derive(Clone, Copy)]
pub struct Trigger<'a> {
    pub step: DeletionStep,
    pub of: &'a Object,
}

struct StepState<'a> {
    step: DeletionStep,
    object: &'a Object,
    outcome: Outcome,
    readers: BTreeSet<usize>,
    triggers: Vec<Trigger<'a>>,
    is_queued: bool,
}

pub struct Simulation<'a, 'c> {
    pub case: &'c Case<'a>,
    pub changes: &'c [Change],
    pub assumption: Assumption,
    pub controllers: ControllerStates,
    /// What takes each deleted object along, for those that were not deleted by name.
    pub causes: BTreeMap<ObjectId, (How, ObjectId)>,
    /// The objects whose followers have their triggers.
    pub expanded: BTreeSet<ObjectId>,
    /// Whether an object was spared because the kind of its owner is not served.
    pub has_met_unserved_owner: bool,
    by_object: BTreeMap<&'c ObjectId, Vec<&'c Change>>,
    entries: Vec<StepState<'a>>,
    places: HashMap<(DeletionStep, ObjectId), usize>,
    queue: VecDeque<usize>,
    current: Option<usize>,
}

impl<'a, 'c> Simulation<'a, 'c> {
    pub fn new(case: &'c Case<'a>, changes: &'c [Change], assumption: Assumption) -> Self {
        let mut by_object: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for change in changes {
            change
                .object()
                .into_iter()
                .for_each(|id| by_object.entry(id).or_default().push(change));
        }
        Self {
            case,
            changes,
            assumption,
            controllers: ControllerStates::new(case, changes),
            causes: BTreeMap::new(),
            expanded: BTreeSet::new(),
            has_met_unserved_owner: false,
            by_object,
            entries: Vec::new(),
            places: HashMap::new(),
            queue: VecDeque::new(),
            current: None,
        }
    }

    /// The final outcome of a step.
    pub fn solve(&mut self, step: DeletionStep, object: &'a Object) -> Outcome {
        let asked = self.place(step, object);
        while let Some(place) = self.queue.pop_front() {
            self.work_out(place);
        }
        self.entries[asked].outcome.clone()
    }

    /// For a rule: the outcome so far. The rule is run again if that rises.
    pub fn read(&mut self, step: DeletionStep, object: &'a Object) -> Outcome {
        let place = self.place(step, object);
        self.entries[place].readers.extend(self.current);
        self.entries[place].outcome.clone()
    }

    pub fn add_trigger(&mut self, step: DeletionStep, object: &'a Object, trigger: Trigger<'a>) {
        let place = self.place(step, object);
        self.entries[place].triggers.push(trigger);
        self.enqueue(place);
    }

    pub fn triggers(&mut self, step: DeletionStep, object: &'a Object) -> Vec<Trigger<'a>> {
        let place = self.place(step, object);
        self.entries[place].triggers.clone()
    }

    /// The objects whose teardown has been worked out.
    pub fn torn_down(&self) -> Vec<(&'a Object, Outcome)> {
        let reached = self
            .entries
            .iter()
            .filter(|it| it.step == DeletionStep::TornDown && !it.outcome.is_never());
        reached
            .map(|entry| (entry.object, entry.outcome.clone()))
            .collect()
    }

    pub fn changes_to(&self, id: &ObjectId) -> Vec<&'c Change> {
        self.by_object.get(id).cloned().unwrap_or_default()
    }

    /// `asked`, once the things that `object` waits for have happened. They are read only if they matter.
    pub fn after(
        &mut self,
        asked: Outcome,
        object: &Object,
        waits: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        if asked.is_never() || self.assumption == Assumption::Eventual {
            return asked;
        }
        let changes = self.changes_to(&object.id());
        if changes
            .iter()
            .any(|change| matches!(change, Change::Unblock(_)))
        {
            return asked.influenced(Influence::Frees);
        }
        let is_retried = changes
            .iter()
            .any(|change| matches!(change, Change::Retry(_)));
        waits(self).and(asked).influenced(if is_retried {
            Influence::Frees
        } else {
            Influence::None
        })
    }

    fn place(&mut self, step: DeletionStep, object: &'a Object) -> usize {
        let place = *self
            .places
            .entry((step, object.id()))
            .or_insert(self.entries.len());
        if place == self.entries.len() {
            let (outcome, readers, triggers) = Default::default();
            self.entries.push(StepState {
                step,
                object,
                outcome,
                readers,
                triggers,
                is_queued: false,
            });
            self.enqueue(place);
        }
        place
    }

    fn enqueue(&mut self, place: usize) {
        if !std::mem::replace(&mut self.entries[place].is_queued, true) {
            self.queue.push_back(place);
        }
    }

    fn work_out(&mut self, place: usize) {
        let StepState { step, object, .. } = self.entries[place];
        self.entries[place].is_queued = false;
        self.current = Some(place);
        let outcome = match step {
            DeletionStep::Deleted => self.deleted(object),
            DeletionStep::Gone => self.gone(object),
            DeletionStep::PodsGone => self.pods_gone(object),
            DeletionStep::Draining => self.draining(object),
            DeletionStep::TornDown => self.teardown(object),
        };
        self.current = None;
        let entry = &mut self.entries[place];
        let before = (entry.outcome.fate, entry.outcome.influence);
        entry.outcome = outcome.or(entry.outcome.clone());
        if before != (entry.outcome.fate, entry.outcome.influence) {
            entry
                .readers
                .clone()
                .into_iter()
                .for_each(|reader| self.enqueue(reader));
        }
    }
}
