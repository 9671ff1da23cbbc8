//! Carries out a plan that has had its consent, one write after another, and records each.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::actor::Actor;
use super::client::{self, WriteClient};
use super::consent::Consented;
use super::plan::{BoundWrite, Plan};
use super::prepare::awaits_another;
use super::script;
use crate::action::history::{EntryOutcome, EntryStart, HistoryError, OpenEntry, WriteResult};
use crate::action::plan::write::substance;
use crate::action::plan::{Guard, Line, Verb, Write};
use crate::source::RequestError;

/// Guards that have waited longer than this, for a person or for another instance, are run again.
const SHELF_LIFE: Duration = Duration::from_secs(1);
/// How long a write whose answer was lost is looked for, if the server can be reached, and if it cannot.
const LATE_ARRIVAL: Duration = Duration::from_secs(5);
const OUTAGE: Duration = Duration::from_secs(45);

#[derive(Debug)]
pub enum ApplyOutcome {
    /// Written and verified, as this history entry.
    Done(u64),
    /// The cluster is not as it was when consent was given. This is the plan for it as it is now.
    Changed(Box<Plan>),
    /// Nothing was written.
    Refused(String),
    Failed(String),
}

impl ApplyOutcome {
    pub fn line(&self) -> Line {
        match self {
            Self::Done(entry) => Line::good(format!("Done. Saved as history entry {entry}.")),
            Self::Changed(_) => Line::warning(
                "The cluster changed after planning, so the plan was refused and has been planned again.",
            ),
            Self::Refused(why) => Line::bad(format!("Refused: {why}")),
            Self::Failed(why) => Line::bad(format!("Failed: {why}")),
        }
    }
}

impl Actor {
    pub async fn apply(
        &self,
        consented: Consented,
        mut tell: impl FnMut(Line) + Send,
    ) -> ApplyOutcome {
        let Consented {
            mut plan,
            overridden,
        } = consented;
        let Some(reach) = self.reach().filter(|_| self.read_only().is_none()) else {
            return ApplyOutcome::Refused(self.read_only().unwrap_or_default());
        };
        let waiting = || {
            tell(Line::quiet(
                "Another unwedge process is writing. Waiting for it to finish.",
            ))
        };
        let no_history = |error: HistoryError| {
            ApplyOutcome::Refused(format!(
                "unwedge writes nothing unless it can save the history: {error}"
            ))
        };
        let lock = match self.history().lock(waiting).await {
            Ok(lock) => lock,
            Err(error) => return no_history(error),
        };
        if plan.made.elapsed() > SHELF_LIFE {
            let fresh = self.plan_again(&plan).await;
            if !fresh.amounts_to(&plan) {
                return ApplyOutcome::Changed(Box::new(fresh));
            }
            plan = fresh;
        }
        let mut entry = match lock.begin(EntryStart::of(&plan, overridden)) {
            Ok(entry) => entry,
            Err(error) => return no_history(error),
        };
        let written = match reach
            .cluster
            .as_ref()
            .filter(|_| plan.draft.scripts.is_empty())
        {
            Some(cluster) => {
                self.write_all(WriteClient(cluster), &plan, &mut entry, &mut tell)
                    .await
            }
            None => script::run_all(&reach.hosts, &plan, &mut entry, &mut tell).await,
        };
        let (ending, detail) = match written {
            Ok(()) => match self.verify(&plan.draft, &mut tell).await {
                Ok(()) => (EntryOutcome::Done, String::new()),
                Err(doubt) => (EntryOutcome::Failed, doubt),
            },
            Err(stop) => stop,
        };
        let id = entry.id();
        if let Err(error) = entry.end(ending, &detail) {
            tell(Line::warning(format!(
                "The outcome could not be saved in the history: {error}"
            )));
        }
        match ending {
            EntryOutcome::Done => ApplyOutcome::Done(id),
            EntryOutcome::Refused => ApplyOutcome::Changed(Box::new(self.plan_again(&plan).await)),
            EntryOutcome::Failed | EntryOutcome::Unknown => {
                ApplyOutcome::Failed(format!("{detail} See `unwedge history {id}`."))
            }
        }
    }

    pub async fn plan_again(&self, plan: &Plan) -> Plan {
        self.prepare(plan.intent.clone())
            .await
            .among(plan.other_named.clone())
    }

    async fn write_all(
        &self,
        writer: WriteClient<'_>,
        plan: &Plan,
        entry: &mut OpenEntry,
        tell: &mut (impl FnMut(Line) + Send),
    ) -> Result<(), (EntryOutcome, String)> {
        let failed = |detail: String| (EntryOutcome::Failed, detail);
        let mut steps = plan.steps.clone();
        for index in 0..steps.len() {
            let step = steps[index].clone();
            let object = &step.write.object;
            if awaits_another(&step.write, &plan.draft)
                && let Err(error) = writer.rehearse(object, &step.write.request).await
                && !client::is_conflict(&error)
            {
                return Err(failed(format!("The dry run on {object} failed: {error}.")));
            }
            let (result, stored) = self.send(writer, step.clone(), entry).await;
            let uid = stored["metadata"]["uid"].as_str().unwrap_or_default();
            // A write that cannot be recorded is the last one.
            let recorded = entry.wrote(index, &result, uid);
            recorded.map_err(|error| failed(format!("{error}.")))?;
            let remark = match result {
                WriteResult::Applied => "",
                WriteResult::ReadBack => {
                    " (the response was lost, so unwedge read the object back to check)"
                }
                WriteResult::Conflict => {
                    let detail = format!("{object} changed after planning.");
                    return Err((EntryOutcome::Refused, detail));
                }
                WriteResult::Rejected(why) => {
                    return Err(failed(format!("{object} was not written: {why}.")));
                }
                WriteResult::Unknown(why) => {
                    let detail = format!("Cannot tell whether {object} was written: {why}.");
                    return Err((EntryOutcome::Unknown, detail));
                }
            };
            tell(step.write.done_line(remark));
            if !step.write.shows_in(&stored) {
                let detail = format!(
                    "The write to {object} was accepted, but an admission controller reverted it."
                );
                return Err(failed(detail));
            }
            for later in &mut steps[index + 1..] {
                if later.write.object == *object {
                    self.rebind(later, stored.clone());
                }
            }
        }
        Ok(())
    }

    /// With the object as the write left it, where that is known.
    async fn send(
        &self,
        writer: WriteClient<'_>,
        mut step: BoundWrite,
        entry: &OpenEntry,
    ) -> (WriteResult, Value) {
        const TRIES: usize = 5;
        for _ in 0..TRIES {
            let error = match writer.send(&step.write.request, entry).await {
                Ok(_) if step.write.removes_object() => {
                    return match writer.read(&step.write.object).await {
                        Ok(left) => (WriteResult::Applied, left),
                        Err(error) => read_back(writer, &step.write, error).await,
                    };
                }
                Ok(stored) => return (WriteResult::Applied, stored),
                Err(error) if client::is_inconclusive(&error) => {
                    return read_back(writer, &step.write, error).await;
                }
                Err(error) => error,
            };
            if !client::is_conflict(&error) {
                return (WriteResult::Rejected(error.to_string()), Value::Null);
            }
            // The server turned it down, so it is safe to send again where only the status has moved.
            let gist = |object: &Value| substance(object, !step.change.only_marks());
            match writer.read(&step.write.object).await {
                Ok(now) if !now.is_null() && gist(&now) == gist(&step.current) => {
                    self.rebind(&mut step, now)
                }
                _ => break,
            }
        }
        (WriteResult::Conflict, Value::Null)
    }

    fn rebind(&self, step: &mut BoundWrite, current: Value) {
        if let Some(write) = Write::bind(&step.change, &current, &step.path, self.kubectl_flags()) {
            step.write = write;
        }
        step.current = current;
    }
}

/// Finds out what became of a request whose answer was lost, without sending it again.
async fn read_back(
    writer: WriteClient<'_>,
    write: &Write,
    error: RequestError,
) -> (WriteResult, Value) {
    let started = Instant::now();
    loop {
        match writer.read(&write.object).await {
            Ok(object) if write.shows_in(&object) => return (WriteResult::ReadBack, object),
            Ok(_) if started.elapsed() > LATE_ARRIVAL => {
                let why = format!(
                    "the request was interrupted ({error}), and the object does not show the change"
                );
                return (WriteResult::Rejected(why), Value::Null);
            }
            Err(again) if started.elapsed() > OUTAGE => {
                let why = format!(
                    "the request was interrupted ({error}), and the object cannot be read back ({again})"
                );
                return (WriteResult::Unknown(why), Value::Null);
            }
            _ => sleep(Duration::from_millis(500)).await,
        }
    }
}

impl EntryStart {
    pub fn of(plan: &Plan, overridden: Vec<Guard>) -> Self {
        let local_user = ["SUDO_USER", "USER", "USERNAME"]
            .iter()
            .find_map(|name| std::env::var(name).ok());
        Self {
            action: plan.intent().action().into(),
            title: plan.title.as_str().into(),
            place: plan.place().clone(),
            local_user: local_user.unwrap_or_default().into(),
            overridden: overridden.iter().map(|it| it.to_string().into()).collect(),
            undoes: plan.draft().undoes,
            writes: plan.writes().cloned().collect(),
        }
    }
}

impl Write {
    fn done_line(&self, remark: &str) -> Line {
        let verb = match self.verb {
            Verb::Create => "Created",
            Verb::Edit => "Edited",
            Verb::Delete => "Deleted",
            Verb::Run => "Ran a script on",
        };
        Line::plain(format!("{verb} {}{remark}", self.object))
    }
}
