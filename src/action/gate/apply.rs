//! Carries out a plan that has had its consent, one write after another, and records each.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::{
    Consented, Plan, Write,
    plan::Step,
    prepare::awaits_another,
    wire::{self, Wire},
    write::substance,
};
use crate::{
    action::{
        Actor, Line, Tone,
        history::{Begun, Ending, Landing, Recorded},
    },
    source::RequestError,
};

/// Guards that have waited longer than this, for a person or for another instance, are run again.
const SHELF_LIFE: Duration = Duration::from_secs(1);
/// How long a write whose answer was lost is looked for, if the server can be reached, and if it cannot.
const LATE_ARRIVAL: Duration = Duration::from_secs(5);
const OUTAGE: Duration = Duration::from_secs(45);

#[derive(Debug)]
pub enum Outcome {
    /// Written and verified, as this history entry.
    Done(u64),
    /// The cluster is not as it was when consent was given. This is the plan for it as it is now.
    Changed(Box<Plan>),
    /// Nothing was written.
    Refused(String),
    Failed(String),
}

impl Outcome {
    pub fn line(&self) -> Line {
        match self {
            Self::Done(entry) => Line::new(Tone::Good, format!("Done, as history entry {entry}.")),
            Self::Changed(_) => Line::new(
                Tone::Warning,
                "The cluster has changed since the plan was made, so it was refused and has been planned again.",
            ),
            Self::Refused(why) => Line::new(Tone::Bad, format!("Refused: {why}")),
            Self::Failed(why) => Line::new(Tone::Bad, format!("Failed: {why}")),
        }
    }
}

impl Actor {
    pub async fn apply(&self, consented: Consented, mut tell: impl FnMut(Line) + Send) -> Outcome {
        let Consented { mut plan, overridden } = consented;
        let Some(cluster) = self.cluster().filter(|_| self.read_only().is_none()) else {
            return Outcome::Refused(self.read_only().unwrap_or_default());
        };
        let waiting = || tell(Line::new(Tone::Quiet, "Another unwedge is writing. Waiting for it."));
        let pen = match self.history().take_pen(waiting).await {
            Ok(pen) => pen,
            Err(error) => return Outcome::Refused(format!("nothing is written without a history: {error}")),
        };
        if plan.made.elapsed() > SHELF_LIFE {
            let fresh = self.plan_again(&plan).await;
            if !fresh.amounts_to(&plan) {
                return Outcome::Changed(Box::new(fresh));
            }
            plan = fresh;
        }
        let mut entry = match pen.begin(Begun::of(&plan, overridden)) {
            Ok(entry) => entry,
            Err(error) => return Outcome::Refused(format!("nothing is written without a history: {error}")),
        };
        let (ending, detail) = match self.write_all(Wire(cluster), &plan, &mut entry, &mut tell).await {
            Ok(()) => match self.verify(&plan.draft, &mut tell).await {
                Ok(()) => (Ending::Done, String::new()),
                Err(doubt) => (Ending::Failed, doubt),
            },
            Err(stop) => stop,
        };
        let id = entry.id();
        if let Err(error) = entry.end(ending, &detail) {
            tell(Line::new(Tone::Warning, format!("The outcome is not in the history: {error}")));
        }
        match ending {
            Ending::Done => Outcome::Done(id),
            Ending::Refused => Outcome::Changed(Box::new(self.plan_again(&plan).await)),
            Ending::Failed | Ending::Unknown => {
                Outcome::Failed(format!("{detail} See `unwedge history {id}`."))
            }
        }
    }

    pub async fn plan_again(&self, plan: &Plan) -> Plan {
        self.prepare(plan.intent.clone()).await.among(plan.rivals.clone())
    }

    async fn write_all(
        &self,
        wire: Wire<'_>,
        plan: &Plan,
        entry: &mut Recorded,
        tell: &mut (impl FnMut(Line) + Send),
    ) -> Result<(), (Ending, String)> {
        let mut steps = plan.steps.clone();
        for index in 0..steps.len() {
            let step = steps[index].clone();
            let object = &step.write.object;
            if awaits_another(&step.write, &plan.draft)
                && let Err(error) = wire.rehearse(object, &step.write.request).await
                && !wire::is_outrun(&error)
            {
                return Err((Ending::Failed, format!("The dry run on {object} failed: {error}.")));
            }
            let (landing, stored) = self.send(wire, step.clone(), entry).await;
            let uid = stored["metadata"]["uid"].as_str().unwrap_or_default();
            // A write that cannot be recorded is the last one.
            entry.wrote(index, &landing, uid).map_err(|error| (Ending::Failed, format!("{error}.")))?;
            match landing {
                Landing::Applied => tell(step.write.done_line("")),
                Landing::ReadBack => {
                    tell(step.write.done_line(" (the answer was lost, so it was read back)"))
                }
                Landing::Outrun => {
                    return Err((Ending::Refused, format!("{object} changed after the plan was made.")));
                }
                Landing::Rejected(why) => {
                    return Err((Ending::Failed, format!("{object} was not written: {why}.")));
                }
                Landing::Unknown(why) => {
                    return Err((
                        Ending::Unknown,
                        format!("Whether {object} was written is not known: {why}."),
                    ));
                }
            }
            if !step.write.shows_in(&stored) {
                return Err((
                    Ending::Failed,
                    format!("The write to {object} was accepted, but admission undid it."),
                ));
            }
            steps[index + 1..].iter_mut().filter(|later| later.write.object == *object).for_each(|later| {
                self.rebind(later, stored.clone());
            });
        }
        Ok(())
    }

    /// With the object as the write left it, where that is known.
    async fn send(&self, wire: Wire<'_>, mut step: Step, entry: &Recorded) -> (Landing, Value) {
        const TRIES: usize = 5;
        for _ in 0..TRIES {
            let error = match wire.send(&step.write.request, entry).await {
                Ok(_) if step.write.removes_object() => {
                    return match wire.read(&step.write.object).await {
                        Ok(left) => (Landing::Applied, left),
                        Err(error) => read_back(wire, &step.write, error).await,
                    };
                }
                Ok(stored) => return (Landing::Applied, stored),
                Err(error) if wire::is_inconclusive(&error) => {
                    return read_back(wire, &step.write, error).await;
                }
                Err(error) => error,
            };
            if !wire::is_outrun(&error) {
                return (Landing::Rejected(error.to_string()), Value::Null);
            }
            // The server turned it down, so it is safe to send again where only the status has moved.
            let gist = |object: &Value| substance(object, !step.change.only_marks());
            match wire.read(&step.write.object).await {
                Ok(now) if !now.is_null() && gist(&now) == gist(&step.current) => self.rebind(&mut step, now),
                _ => break,
            }
        }
        (Landing::Outrun, Value::Null)
    }

    fn rebind(&self, step: &mut Step, current: Value) {
        if let Some(write) = Write::bind(&step.change, &current, &step.path, self.kubectl_flags()) {
            step.write = write;
        }
        step.current = current;
    }
}

/// Finds out what became of a request whose answer was lost, without sending it again.
async fn read_back(wire: Wire<'_>, write: &Write, error: RequestError) -> (Landing, Value) {
    let started = Instant::now();
    loop {
        match wire.read(&write.object).await {
            Ok(object) if write.shows_in(&object) => return (Landing::ReadBack, object),
            Ok(_) if started.elapsed() > LATE_ARRIVAL => {
                let why = format!(
                    "the request broke off ({error}), and reading the object back shows no trace of it"
                );
                return (Landing::Rejected(why), Value::Null);
            }
            Err(again) if started.elapsed() > OUTAGE => {
                let why =
                    format!("the request broke off ({error}), and the object cannot be read back ({again})");
                return (Landing::Unknown(why), Value::Null);
            }
            _ => sleep(Duration::from_millis(500)).await,
        }
    }
}
