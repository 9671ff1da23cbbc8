//! Walks through the remedies, one step at a time, until the goals hold and nothing is left to put back.
//!
//! Every turn is worked out afresh from the cluster, so a walkthrough that was cut short goes on where it was.

mod goal;
mod route;
mod step;

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use self::goal::Goal;
use self::route::RecoveryPlan;
use self::step::RemedyChoices;
use super::gate::actor::Actor;
use super::gate::{ApplyOutcome, Consent, Consented, NextConsent, Plan};
use super::plan::{Guard, Line};
use crate::diagnose::Case;
use crate::engine::Engine;
use crate::model::{Inquiry, ObjectId};
use crate::source::Mode;

pub use self::goal::Aim;
pub use self::route::GoalState;
pub use self::step::{RecoveryStep, StepKind};

/// A repair that has been needed this often is being undone by something else.
const MOST_REPEATS: usize = 3;
/// How long a repair gets to show before the walkthrough turns to another that is open.
const GRACE: Duration = Duration::from_secs(20);

pub struct Walkthrough {
    actor: Actor,
    aim: Aim,
    goals: Vec<Goal>,
    choices: RemedyChoices,
    /// What the last turn offered, and its route.
    offered: Option<RecoveryStep>,
    route: RecoveryPlan,
    /// The steps that have been applied, and whose symptom has not cleared.
    unproven: Vec<(RecoveryStep, Instant)>,
    applied: Vec<String>,
    /// Objects that have been confirmed by name.
    named: Vec<ObjectId>,
    /// The first step that was needed, and was refused or declined.
    refusal: Option<String>,
}

pub struct Turn {
    pub goals: Vec<GoalState>,
    pub steps: Vec<RecoveryStep>,
    /// The steps whose symptom has gone since the last turn.
    pub cleared: Vec<String>,
    pub next: Next,
}

pub enum Next {
    Act(Box<Plan>),
    /// A person or a controller has to act, or a repair has yet to show.
    Watch,
    Done,
    Stop(String),
    /// There is no cluster to act on, so the steps are only to be read.
    Read,
}

impl Walkthrough {
    pub fn new(actor: Actor, aim: Aim) -> Self {
        Self {
            actor,
            aim,
            goals: Vec::new(),
            choices: RemedyChoices::default(),
            offered: None,
            route: RecoveryPlan::default(),
            unproven: Vec::new(),
            applied: Vec::new(),
            named: Vec::new(),
            refusal: None,
        }
    }

    /// Takes these actions, by their names in `Intent::REMEDIES`, wherever a rule proposes them.
    pub fn preferring(mut self, actions: Vec<String>) -> Self {
        self.choices.preferred = actions;
        self
    }

    /// Does not wait for what only these guards object to.
    pub fn accepting(mut self, guards: Vec<Guard>) -> Self {
        self.choices.accepted = guards;
        self
    }

    pub fn act_as(&mut self, actor: Actor) {
        self.actor = actor;
    }

    /// Whether it stopped for want of a step that was refused or declined.
    pub fn was_refused(&self) -> bool {
        self.refusal.is_some()
    }

    /// Whether it has no step to offer only because too much is unseen.
    pub fn is_in_doubt(&self) -> bool {
        self.goals.is_empty() || (self.route.doubt.is_some() && self.route.steps.is_empty())
    }

    pub async fn next(&mut self) -> Turn {
        (self.goals, self.route) = self.actor.study(|case| self.survey(case)).await;
        let steps = self.route.steps.clone();
        let (open, cleared) = self
            .unproven
            .drain(..)
            .partition(|(done, _)| steps.iter().any(|step| is_same(step, done)));
        self.unproven = open;
        let cleared = Vec::into_iter(cleared)
            .map(|(step, _): (RecoveryStep, Instant)| step.what)
            .collect();
        Turn {
            goals: self.route.goals.clone(),
            steps,
            cleared,
            next: self.decide().await,
        }
    }

    fn survey(&self, case: &Case) -> (Vec<Goal>, RecoveryPlan) {
        let mut goals = self.goals.clone();
        self.aim.adopt(case, &mut goals);
        let route = RecoveryPlan::to(case, &goals, &self.choices);
        (goals, route)
    }

    async fn decide(&mut self) -> Next {
        self.offered = None;
        if self.goals.is_empty() {
            return Next::Stop("The object cannot be read, so no steps can be planned.".into());
        }
        if self.actor.reach().is_none() && !(self.route.is_done() && self.route.steps.is_empty()) {
            return Next::Read;
        }
        if self.route.is_done() {
            return Next::Done;
        }
        let is_proving = self
            .unproven
            .iter()
            .any(|(_, since)| since.elapsed() < GRACE);
        let open = self.open_step().filter(|_| !is_proving);
        let Some((step, intent)) =
            open.and_then(|step| Some((step.clone(), step.intent()?.clone())))
        else {
            return match &self.refusal {
                Some(step) if !is_proving => Next::Stop(format!(
                    "The goals cannot be reached without this step: {step}."
                )),
                _ if let Some(unseen) =
                    self.route.doubt.as_ref().filter(|_| self.is_in_doubt()) =>
                {
                    Next::Stop(format!(
                        "Cannot tell whether the goals are met. Could not read: {unseen}."
                    ))
                }
                _ => Next::Watch,
            };
        };
        let what = &step.what;
        if self.applied.iter().filter(|it| *it == what).count() >= MOST_REPEATS {
            return Next::Stop(format!("Something keeps undoing this step: {what}."));
        }

        let at_stake = self.route.steps.iter().flat_map(|other| &other.at_stake);
        let other_named = at_stake.chain(&self.named).cloned().collect();
        let plan = self.actor.prepare(intent).await.among(other_named);
        self.offered = Some(step);
        if plan.need(&Consent::default()) == NextConsent::Nothing && plan.left_out().is_empty() {
            // Someone else has made the change since the survey.
            self.pass();
            return Next::Watch;
        }
        Next::Act(Box::new(plan))
    }

    fn open_step(&self) -> Option<&RecoveryStep> {
        self.route.steps.iter().find(|step| {
            step.intent()
                .is_some_and(|intent| !self.choices.skipped.contains(intent))
                && self.unproven.iter().all(|(done, _)| !is_same(step, done))
        })
    }

    pub async fn apply(
        &mut self,
        consented: Consented,
        tell: impl FnMut(Line) + Send,
    ) -> ApplyOutcome {
        let named: Vec<ObjectId> = consented.plan().draft().to_confirm().cloned().collect();
        let is_offered =
            self.offered.as_ref().and_then(RecoveryStep::intent) == Some(consented.plan().intent());
        let outcome = self.actor.apply(consented, tell).await;
        if let ApplyOutcome::Done(_) = outcome {
            self.named.extend(named);
            if is_offered {
                self.pass();
            }
        }
        outcome
    }

    /// Takes the step on offer as made, and goes on to wait for its effect.
    fn pass(&mut self) {
        if let Some(step) = self.offered.take() {
            self.applied.push(step.what.clone());
            self.unproven.push((step, Instant::now()));
        }
    }

    /// Leaves out the step on offer, and goes on with what does not depend on it.
    pub fn skip(&mut self) {
        let Some(step) = self.offered.take() else {
            return;
        };
        // A back-off ends by itself in the end.
        if step.is_repair() {
            self.refusal.get_or_insert(step.what.clone());
        }
        self.choices.skipped.extend(step.intent().cloned());
    }

    /// Follows the cluster until another turn is due. False if nothing has moved by the limit.
    pub async fn watch(&mut self, limit: Duration, mut tell: impl FnMut(Line) + Send) -> bool {
        let Some(reach) = self.actor.reach() else {
            return false;
        };
        let mut engine = Engine::running(reach.link(Mode::Follow));
        tell(Line::quiet(self.waiting_for()));
        let proof_due = self.unproven.iter().map(|(_, since)| *since + GRACE).max();
        let proof_due = proof_due.filter(|due| *due > Instant::now());
        let limit = Instant::now() + limit;
        let deadline = proof_due.map_or(limit, |due| due.min(limit));
        // Watches read from a cache that may lag, and must not send the turns spinning.
        sleep(Duration::from_millis(500)).await;
        loop {
            let pass = engine.pass(|inquiry: &Inquiry| {
                self.survey(&Case::open(inquiry, self.actor.knowledge())).1
            });
            if pass.settled && outline(&pass.result) != outline(&self.route) {
                return true;
            }
            if timeout_at(deadline, engine.changed()).await.is_err() {
                return deadline < limit;
            }
        }
    }

    fn waiting_for(&self) -> String {
        let first = |kind: StepKind| self.route.steps.iter().find(|step| step.kind == kind);
        if let Some((step, _)) = self.unproven.last() {
            let why = &step.why;
            format!("The request succeeded. Waiting for the problem to clear: {why}")
        } else if let Some(step) = first(StepKind::Manual) {
            format!("Waiting for you to do this by hand: {}", step.what)
        } else if let Some(step) = first(StepKind::Wait) {
            format!("{}. unwedge goes on by itself.", step.what)
        } else {
            "Waiting for the goals to be met. unwedge has no step to suggest.".into()
        }
    }
}

fn is_same(one: &RecoveryStep, other: &RecoveryStep) -> bool {
    one.kind == other.kind && one.what == other.what
}

/// What counts as movement. Summaries hold counts and ages, which do not.
fn outline(route: &RecoveryPlan) -> (Vec<bool>, Vec<(&StepKind, &str)>) {
    let steps = route
        .steps
        .iter()
        .filter(|step| step.kind != StepKind::Aside)
        .map(|step| (&step.kind, step.what.as_str()));
    (
        route.goals.iter().map(|goal| goal.holds).collect(),
        steps.collect(),
    )
}
