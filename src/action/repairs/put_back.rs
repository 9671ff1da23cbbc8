//! Takes back a temporary change, from the note that it left on its object.

use serde_json::json;

use super::{PlanInputs, out_of_service, rescue, webhook};
use crate::action::plan::{
    CannotPlan, Draft, FieldEdit, FieldPath, Guard, Planned, PlannedWrite, look,
};
use crate::diagnose::Case;
use crate::diagnose::facts::put_back::{KEY, TemporaryChange};
use crate::diagnose::facts::services::Backing;
use crate::diagnose::facts::trials::WebhookReach;
use crate::diagnose::facts::webhooks::WebhookRef;
use crate::diagnose::facts::{put_back, services, storage, trials, webhooks};
use crate::model::objects::{Pod, Service};
use crate::model::{Filter, Known, Meta, Object, ObjectId, Query, Text, kind};

pub fn temporary_changes_of(meta: &Meta) -> Result<Vec<TemporaryChange>, CannotPlan> {
    put_back::temporary_changes(meta)
        .map_err(|error| CannotPlan(format!("{}: {error}.", meta.id())))
}

/// Adds the note to the same write as the change, so that there is never one without the other.
pub fn with_note(
    change: PlannedWrite,
    meta: &Meta,
    temporary: TemporaryChange,
) -> Result<PlannedWrite, CannotPlan> {
    let mut temporary_changes = temporary_changes_of(meta)?;
    temporary_changes.retain(|known| *known != temporary);
    temporary_changes.push(temporary);
    Ok(noting(change, &temporary_changes))
}

pub fn noting(change: PlannedWrite, temporary_changes: &[TemporaryChange]) -> PlannedWrite {
    let note = put_back::note(temporary_changes);
    change
        .set(FieldPath::label(KEY), note.as_ref().map(|_| "true"))
        .set(FieldPath::annotation(KEY), note)
}

pub fn plan(case: &Case, inputs: &PlanInputs, id: &ObjectId, draft: &mut Draft) -> Planned {
    let Some(object) = look::<Object>(case, id)? else {
        return Ok(());
    };
    let temporary_changes = temporary_changes_of(object.meta())?;
    if let Some(claim) = rescue::claim_awaited_by(object) {
        return rescue::plan(case, inputs, &claim, draft);
    }
    let mut change = noting(PlannedWrite::edit(object), &[]);
    for temporary in &temporary_changes {
        if let Some(wait) = blocker(case, object, temporary) {
            draft.object(Guard::BackendDown, wait.why);
        }
        change = match temporary {
            TemporaryChange::Suspension { webhook } if hook(object, webhook).is_some() => {
                change.set(webhook::failure_policy(webhook), "Fail")
            }
            TemporaryChange::Exemption { webhook, namespace } => {
                let (path, item) = webhook::exemption(webhook, namespace);
                change.with(path, FieldEdit::Drop(item))
            }
            TemporaryChange::OutOfService => {
                let (path, taint) = out_of_service::taint();
                change.with(path, FieldEdit::Drop(taint))
            }
            TemporaryChange::Suspension { .. }
            | TemporaryChange::Nudge
            | TemporaryChange::Rescue { .. } => change,
        };
    }
    draft.change(change.irreversible(
        "the reverted repair has its own safety checks, so run that repair again instead",
    ));
    Ok(())
}

/// Why it is too early to put something back.
pub struct PutBackBlocker {
    pub why: String,
    pub until: Until,
}

pub enum Until {
    /// This object has to work first.
    Working(ObjectId),
    /// It may pass, though the cluster does not show its cause.
    Later,
    /// Waiting will show no more, so a person has to decide.
    Accepted,
}

pub fn blocker(
    case: &Case,
    object: &Object,
    temporary: &TemporaryChange,
) -> Option<PutBackBlocker> {
    match temporary {
        TemporaryChange::Suspension { webhook } => unanswered(
            case,
            hook(object, webhook).filter(|it| !it.webhook.fails_closed())?,
        ),
        TemporaryChange::Exemption { webhook, namespace } => {
            let (path, item) = webhook::exemption(webhook, namespace);
            let is_in_effect = FieldEdit::Drop(item).on(&path, &json!(object)).is_some()
                && !case
                    .object(&ObjectId::cluster(kind::NAMESPACE, namespace))
                    .is_absent();
            unanswered(case, hook(object, webhook).filter(|_| is_in_effect)?)
        }
        TemporaryChange::OutOfService => {
            is_still_letting_go(case, &object.meta().name).then(|| PutBackBlocker {
                why: format!(
                    "{} still has terminating pods or attached volumes.",
                    object.id()
                ),
                until: Until::Later,
            })
        }
        TemporaryChange::Nudge | TemporaryChange::Rescue { .. } => None,
    }
}

/// Ready pods prove nothing: the port, the certificate or the network may be wrong. Only an answer does.
fn unanswered(case: &Case, hook: WebhookRef) -> Option<PutBackBlocker> {
    let name = &hook.webhook.name;
    if let Some(backend) = hook.backend()
        && let Some(state) = case.optionally(|| outage(case, &backend))
    {
        let why = format!("{backend} {state}, so the webhook {name} would refuse requests again.");
        return Some(PutBackBlocker {
            why,
            until: Until::Working(backend),
        });
    }
    let (why, until) = match trials::reach(case, hook) {
        WebhookReach::Answers => return None,
        WebhookReach::Fails(how) => (
            format!(
                "The webhook {name} does not answer, so it would refuse requests again: {how}."
            ),
            Until::Later,
        ),
        WebhookReach::Unseen(gap) => (
            format!("Cannot tell whether the webhook {name} answers ({gap})."),
            Until::Accepted,
        ),
    };
    Some(PutBackBlocker { why, until })
}

fn outage(case: &Case, backend: &ObjectId) -> Option<&'static str> {
    match case.get::<Service>(backend) {
        Known::Present(service) if services::is_served(case, service) => None,
        Known::Present(service) => match services::backing(case, service) {
            Backing::NoReadyPod(_) => Some("has no ready pod"),
            Backing::NoEndpoints(_) => Some("has no endpoints"),
            Backing::Served | Backing::Unseen => None,
        },
        Known::Absent => Some("does not exist"),
        Known::Unseen(_) => None,
    }
}

fn hook<'a>(object: &'a Object, name: &Text) -> Option<WebhookRef<'a>> {
    let Object::WebhookConfiguration(configuration) = object else {
        return None;
    };
    webhooks::hooks_of(configuration).find(|hook| hook.webhook.name == *name)
}

fn is_still_letting_go(case: &Case, node: &Text) -> bool {
    let pods = case
        .list::<Pod>(Query::all(kind::POD).filtered(Filter::OnNode(node.clone())))
        .seen;
    pods.iter().any(|pod| {
        pod.metadata.is_terminating() && pod.metadata.deletion_grace_period_seconds != Some(0)
    }) || !storage::attachments(case, |attachment| attachment.spec.node_name == *node)
        .seen
        .is_empty()
}
