//! The steps of one action or of a walkthrough, run in the background and told to the dialogue.

use std::{sync::Arc, time::Duration};

use tokio::sync::{Notify, mpsc, oneshot};

use crate::action::{Actor, Consented, Intent, Line, Next, Outcome, Plan, Tone, Walkthrough};

/// How long a walkthrough watches for a symptom to clear before it takes stock again.
const WATCH: Duration = Duration::from_secs(30);

pub enum Beat {
    /// Where a walkthrough stands.
    Overview(Vec<Line>),
    Told(Line),
    Ask(Box<Plan>, oneshot::Sender<Reply>),
    Doing(Doing),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Doing {
    Planning,
    Writing,
    Watching,
    Nothing,
}

pub enum Reply {
    Apply(Box<Consented>),
    Instead(Intent),
    Skip,
}

pub struct Script {
    pub actor: Actor,
    pub beats: mpsc::UnboundedSender<Beat>,
    pub wake: Arc<Notify>,
}

impl Script {
    fn send(&self, beat: Beat) {
        if self.beats.send(beat).is_ok() {
            self.wake.notify_one();
        }
    }

    fn tell(&self) -> impl FnMut(Line) + Send {
        |line| self.send(Beat::Told(line))
    }

    async fn ask(&self, plan: Plan) -> Reply {
        let (reply, replied) = oneshot::channel();
        self.send(Beat::Ask(Box::new(plan), reply));
        replied.await.unwrap_or(Reply::Skip)
    }

    /// Returns the plan to ask about anew, if the cluster changed under the last one.
    fn conclude(&self, outcome: Outcome) -> Option<Plan> {
        self.send(Beat::Told(outcome.line()));
        if let Outcome::Changed(plan) = outcome { Some(*plan) } else { None }
    }

    async fn prepare(&self, intent: Intent) -> Plan {
        self.send(Beat::Doing(Doing::Planning));
        self.actor.prepare(intent).await
    }

    pub async fn act(&self, intent: Intent) {
        let mut next = Some(self.prepare(intent).await);
        while let Some(plan) = next {
            next = match self.ask(plan).await {
                Reply::Apply(consented) => self.conclude(self.actor.apply(*consented, self.tell()).await),
                Reply::Instead(intent) => Some(self.prepare(intent).await),
                Reply::Skip => None,
            };
        }
        self.send(Beat::Doing(Doing::Nothing));
    }

    pub async fn walk(&self, mut walk: Walkthrough) {
        let ending = loop {
            self.send(Beat::Doing(Doing::Planning));
            let turn = walk.next().await;
            self.send(Beat::Overview(turn.lines()));
            match turn.next {
                Next::Act(plan) => self.step(&mut walk, *plan).await,
                Next::Watch => {
                    self.send(Beat::Doing(Doing::Watching));
                    walk.watch(WATCH, self.tell()).await;
                }
                Next::Done => {
                    break Line::new(
                        Tone::Good,
                        "✓ Done: every goal holds, and nothing is left to put back.",
                    );
                }
                Next::Stop(why) => break Line::new(Tone::Bad, format!("✗ Stopped. {why}")),
                Next::Read => break Line::new(Tone::Quiet, "On a file, a walkthrough is a plan to read."),
            }
        };
        self.send(Beat::Told(ending));
        self.send(Beat::Doing(Doing::Nothing));
    }

    async fn step(&self, walk: &mut Walkthrough, plan: Plan) {
        let mut next = Some(plan);
        while let Some(plan) = next.take() {
            match self.ask(plan).await {
                Reply::Apply(consented) => next = self.conclude(walk.apply(*consented, self.tell()).await),
                Reply::Instead(intent) => self.act(intent).await,
                Reply::Skip => walk.skip(),
            }
        }
    }
}
