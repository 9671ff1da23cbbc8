//! The steps of one action or of a walkthrough, run in the background and told to the dialogue.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, mpsc, oneshot};

use crate::action::{Actor, ApplyOutcome, Consented, Intent, Line, Next, Plan, Tone, Walkthrough};

/// How long a walkthrough watches for a symptom to clear before it takes stock again.
const WATCH: Duration = Duration::from_secs(30);

pub enum ScriptEvent {
    /// Where a walkthrough stands.
    Overview(Vec<Line>),
    Told(Line),
    Ask(Box<Plan>, oneshot::Sender<UserReply>),
    Doing(Doing),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Doing {
    Planning,
    Writing,
    Watching,
    Nothing,
}

pub enum UserReply {
    Apply(Box<Consented>),
    Instead(Intent),
    Skip,
}

pub struct Script {
    pub actor: Actor,
    pub events: mpsc::UnboundedSender<ScriptEvent>,
    pub wake: Arc<Notify>,
}

impl Script {
    fn send(&self, event: ScriptEvent) {
        if self.events.send(event).is_ok() {
            self.wake.notify_one();
        }
    }

    fn tell(&self) -> impl FnMut(Line) + Send {
        |line| self.send(ScriptEvent::Told(line))
    }

    async fn ask(&self, plan: Plan) -> UserReply {
        let (reply, replied) = oneshot::channel();
        self.send(ScriptEvent::Ask(Box::new(plan), reply));
        replied.await.unwrap_or(UserReply::Skip)
    }

    /// Returns the plan to ask about anew, if the cluster changed under the last one.
    fn conclude(&self, outcome: ApplyOutcome) -> Option<Plan> {
        self.send(ScriptEvent::Told(outcome.line()));
        if let ApplyOutcome::Changed(plan) = outcome {
            Some(*plan)
        } else {
            None
        }
    }

    async fn prepare(&self, intent: Intent) -> Plan {
        self.send(ScriptEvent::Doing(Doing::Planning));
        self.actor.prepare(intent).await
    }

    pub async fn act(&self, intent: Intent) {
        let mut next = Some(self.prepare(intent).await);
        while let Some(plan) = next {
            next = match self.ask(plan).await {
                UserReply::Apply(consented) => {
                    self.conclude(self.actor.apply(*consented, self.tell()).await)
                }
                UserReply::Instead(intent) => Some(self.prepare(intent).await),
                UserReply::Skip => None,
            };
        }
        self.send(ScriptEvent::Doing(Doing::Nothing));
    }

    pub async fn walk(&self, mut walk: Walkthrough) {
        let ending = loop {
            self.send(ScriptEvent::Doing(Doing::Planning));
            let turn = walk.next().await;
            self.send(ScriptEvent::Overview(turn.lines()));
            match turn.next {
                Next::Act(plan) => self.step(&mut walk, *plan).await,
                Next::Watch => {
                    self.send(ScriptEvent::Doing(Doing::Watching));
                    walk.watch(WATCH, self.tell()).await;
                }
                Next::Done => {
                    break Line::new(
                        Tone::Good,
                        "✓ Done: every goal is met, and no temporary change is left to revert.",
                    );
                }
                Next::Stop(why) => break Line::new(Tone::Bad, format!("✗ Stopped. {why}")),
                Next::Read => {
                    break Line::new(
                        Tone::Quiet,
                        "This walkthrough is read-only, because the input is a file.",
                    );
                }
            }
        };
        self.send(ScriptEvent::Told(ending));
        self.send(ScriptEvent::Doing(Doing::Nothing));
    }

    async fn step(&self, walk: &mut Walkthrough, plan: Plan) {
        let mut next = Some(plan);
        while let Some(plan) = next.take() {
            match self.ask(plan).await {
                UserReply::Apply(consented) => {
                    next = self.conclude(walk.apply(*consented, self.tell()).await)
                }
                UserReply::Instead(intent) => self.act(intent).await,
                UserReply::Skip => walk.skip(),
            }
        }
    }
}
