//! From an intent to a plan: the guards on fresh reads, the exact requests, and a dry run of each.

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::actor::Actor;
use super::client::{self, WriteClient};
use super::offer::Offer;
use super::plan::{BoundWrite, Plan};
use crate::action::plan::write::substance;
use crate::action::plan::{
    ClusterIdentity, Draft, FieldEdit, Guard, Intent, PlannedWrite, Verb, Write, field,
};
use crate::action::repairs;
use crate::model::objects::Binding;
use crate::model::{Object, ObjectId};
use crate::source::{Cluster, RequestError};

/// Requests in flight while a plan is made.
const AT_ONCE: usize = 8;
const ATTEMPTS: usize = 4;

/// Why a plan could not be bound to the cluster.
enum PrepareError {
    /// The object moved on between two reads.
    Conflict(ObjectId),
    Failed(String),
}

impl Actor {
    /// Reads and rehearses, and writes nothing. What goes wrong is an objection in the plan.
    pub async fn prepare(&self, intent: Intent) -> Plan {
        let mut attempts = 1..ATTEMPTS;
        loop {
            let mut plan = self.draft(&intent).await;
            let bound = match self.cluster() {
                Some(cluster) => self.bind_to(cluster, &mut plan).await,
                None => {
                    let changes = &plan.draft.changes;
                    let seen = changes.iter().map(|it| (String::new(), json!(it.seen)));
                    plan.steps = self.bind(changes, seen.collect());
                    Ok(())
                }
            };
            match bound {
                Ok(()) => {}
                Err(PrepareError::Conflict(_)) if attempts.next().is_some() => continue,
                Err(PrepareError::Conflict(id)) => plan.draft.refuse(format!(
                    "{id} keeps changing, so unwedge cannot plan a write to it."
                )),
                Err(PrepareError::Failed(text)) => plan.draft.refuse(text),
            }
            plan.made = Instant::now();
            return plan.among(Vec::new());
        }
    }

    async fn draft(&self, intent: &Intent) -> Plan {
        let inputs = self.inputs(intent).await;
        let (place, mut draft) = self
            .study(|case| {
                let place = ClusterIdentity::of(case);
                (place, repairs::draft(case, &inputs, intent))
            })
            .await;
        self.warnings()
            .iter()
            .for_each(|warning| draft.warn(warning));
        Plan {
            title: draft.title.clone().unwrap_or_else(|| intent.title()),
            safer: draft.safer.iter().cloned().map(Offer::new).collect(),
            // "The latest entry" may be another one by the time that this is planned again.
            intent: draft
                .undoes
                .map_or_else(|| intent.clone(), |entry| Intent::Undo(Some(entry))),
            place,
            draft,
            steps: Vec::new(),
            read_only: self.read_only(),
            other_named: Vec::new(),
            made: Instant::now(),
        }
    }

    async fn bind_to(&self, cluster: &Cluster, plan: &mut Plan) -> Result<(), PrepareError> {
        let changes = &plan.draft.changes;
        let reads: Vec<_> = changes.iter().map(|it| read(cluster, it)).collect();
        let wholes = stream::iter(reads).buffered(AT_ONCE).try_collect().await?;
        plan.steps = self.bind(&plan.draft.changes, wholes);
        plan.steps
            .iter()
            .for_each(|step| object_to_overwriting(step, &mut plan.draft));
        let is_hopeless = plan.draft.guards().any(|guard| guard.is_none());
        if plan.read_only.is_none() && !is_hopeless {
            rehearse(WriteClient(cluster), plan).await?;
        }
        Ok(())
    }

    fn bind(&self, changes: &[PlannedWrite], wholes: Vec<(String, Value)>) -> Vec<BoundWrite> {
        let mut steps: Vec<BoundWrite> = Vec::new();
        for (change, (path, mut current)) in changes.iter().zip(wholes) {
            // A second edit of one object meets it as the first will leave it.
            for earlier in steps.iter().filter(|it| it.change.object == change.object) {
                field::apply(&earlier.write.fields, &mut current);
            }
            let write = Write::bind(change, &current, &path, self.kubectl_flags());
            steps.extend(write.map(|write| BoundWrite {
                change: change.clone(),
                path,
                current,
                write,
            }));
        }
        steps
    }
}

/// The path and the whole object, which must still be what the guards saw.
async fn read(cluster: &Cluster, change: &PlannedWrite) -> Result<(String, Value), PrepareError> {
    let id = &change.object;
    let failed =
        |error: RequestError| PrepareError::Failed(format!("{id} cannot be read: {error}"));
    let path = cluster.path(id).await.map_err(failed)?;
    let Some(seen) = &change.seen else {
        return Ok((path, Value::Null));
    };
    let whole = WriteClient(cluster).read(id).await.map_err(failed)?;
    let gist = |slim: &Object| match slim {
        Object::Other(other) => substance(&json!({"metadata": other.metadata}), false),
        _ => substance(&json!(slim), !change.only_marks()),
    };
    let is_as_seen = whole["metadata"]["resourceVersion"] == seen.meta().resource_version.as_str()
        || Object::decode(id.kind, &whole).is_ok_and(|slim| gist(&slim) == gist(seen));
    if is_as_seen {
        Ok((path, whole))
    } else {
        Err(PrepareError::Conflict(id.clone()))
    }
}

fn object_to_overwriting(step: &BoundWrite, draft: &mut Draft) {
    for (path, edit) in step.change.edits() {
        if let (FieldEdit::Swap { from, .. }, Some(field)) = (edit, edit.on(path, &step.current))
            && !field::holds(&field.before, from)
        {
            let (object, now) = (&step.change.object, field.before);
            draft.object(
                Guard::Changed,
                format!(
                    "{path} of {object} has changed from {from} to {now} since unwedge wrote it."
                ),
            );
        }
    }
}

async fn rehearse(writer: WriteClient<'_>, plan: &mut Plan) -> Result<(), PrepareError> {
    let independent = plan
        .writes()
        .filter(|write| write.verb != Verb::Run && !awaits_another(write, &plan.draft));
    let rehearsals: Vec<_> = independent
        .map(|write| rehearse_one(writer, write))
        .collect();
    let rehearsals = stream::iter(rehearsals).buffered(AT_ONCE);
    let skipped: Vec<Option<String>> = rehearsals.try_collect().await?;
    for warning in skipped.iter().flatten() {
        plan.draft.warn(warning);
    }
    Ok(())
}

/// Returns a warning if there can be no dry run.
async fn rehearse_one(
    writer: WriteClient<'_>,
    write: &Write,
) -> Result<Option<String>, PrepareError> {
    let id = &write.object;
    match writer.rehearse(id, &write.request).await {
        Ok(true) => Ok(None),
        Ok(false) => Ok(Some(format!(
            "No dry run was done for {id}: its API may not support dry runs."
        ))),
        Err(error) if client::is_conflict(&error) => Err(PrepareError::Conflict(id.clone())),
        Err(error) if error.to_string().contains("webhook") => Err(PrepareError::Failed(format!(
            "A webhook refuses this write to {id}. `unwedge why` shows what is wrong with the webhook. The dry run failed with: {error}"
        ))),
        Err(error) => Err(PrepareError::Failed(format!(
            "The dry run on {id} failed: {error}"
        ))),
    }
}

/// Whether the server would turn it down until an earlier write of the same plan has been made.
pub(super) fn awaits_another(write: &Write, draft: &Draft) -> bool {
    let role = || {
        let binding = Object::decode(write.object.kind, &write.request.body).ok()?;
        <Binding as crate::model::Slim>::from_object(&binding).map(Binding::role)
    };
    let needed = write.object.namespace_id().into_iter();
    write.verb == Verb::Create && needed.chain(role()).any(|id| draft.creates(&id))
}
