//! Takes back a temporary change, from the note that it left on its object.

use serde_json::json;

use super::{Brief, out_of_service, rescue, webhook};
use crate::{
    action::{
        Guard,
        change::Change,
        draft::{Draft, Halt, Planned, look},
        field::{Alter, Path},
    },
    diagnose::{
        Case,
        facts::{
            put_back::{self, Debt, KEY},
            services::{self, Backing},
            storage,
            trials::{self, Reach},
            webhooks::{self, Hook},
        },
    },
    model::{
        Filter, Known, Meta, Object, ObjectId, Query, Text, kind,
        objects::{Pod, Service},
    },
};

pub fn debts_of(meta: &Meta) -> Result<Vec<Debt>, Halt> {
    put_back::debts(meta).map_err(|error| Halt(format!("{}: {error}.", meta.id())))
}

/// Adds the note to the same write as the change, so that there is never one without the other.
pub fn owing(change: Change, meta: &Meta, debt: Debt) -> Result<Change, Halt> {
    let mut debts = debts_of(meta)?;
    debts.retain(|known| *known != debt);
    debts.push(debt);
    Ok(noting(change, &debts))
}

pub fn noting(change: Change, debts: &[Debt]) -> Change {
    let note = put_back::note(debts);
    change
        .with(Path::label(KEY), Alter::set(note.as_ref().map(|_| "true")))
        .with(Path::annotation(KEY), Alter::set(note))
}

pub fn plan(case: &Case, brief: &Brief, id: &ObjectId, draft: &mut Draft) -> Planned {
    let Some(object) = look::<Object>(case, id)? else { return Ok(()) };
    let debts = debts_of(object.meta())?;
    if let Some(claim) = rescue::claim_awaited_by(object) {
        return rescue::plan(case, brief, &claim, draft);
    }
    let mut change = noting(Change::edit(object), &[]);
    for debt in &debts {
        if let Some(wait) = hindrance(case, object, debt) {
            draft.object(Guard::BackendDown, wait.why);
        }
        change = match debt {
            Debt::Suspension { webhook } if hook(object, webhook).is_some() => {
                change.with(webhook::failure_policy(webhook), Alter::set("Fail"))
            }
            Debt::Exemption { webhook, namespace } => {
                let (path, item) = webhook::exemption(webhook, namespace);
                change.with(path, Alter::Drop(item))
            }
            Debt::OutOfService => {
                let (path, taint) = out_of_service::taint();
                change.with(path, Alter::Drop(taint))
            }
            Debt::Suspension { .. } | Debt::Nudge | Debt::Rescue { .. } => change,
        };
    }
    draft.change(change.irreversible("the repair that it ended has guards of its own, so run that again"));
    Ok(())
}

/// Why it is too early to put something back.
pub struct Hindrance {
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

pub fn hindrance(case: &Case, object: &Object, debt: &Debt) -> Option<Hindrance> {
    match debt {
        Debt::Suspension { webhook } => {
            unanswered(case, hook(object, webhook).filter(|hook| !hook.webhook.fails_closed())?)
        }
        Debt::Exemption { webhook, namespace } => {
            let (path, item) = webhook::exemption(webhook, namespace);
            let is_in_effect = Alter::Drop(item).on(&path, &json!(object)).is_some()
                && !case.object(&ObjectId::cluster(kind::NAMESPACE, namespace)).is_absent();
            unanswered(case, hook(object, webhook).filter(|_| is_in_effect)?)
        }
        Debt::OutOfService => is_still_letting_go(case, &object.meta().name).then(|| Hindrance {
            why: format!("Pods or volumes have yet to leave {}.", object.id()),
            until: Until::Later,
        }),
        Debt::Nudge | Debt::Rescue { .. } => None,
    }
}

/// Ready pods prove nothing: the port, the certificate or the network may be wrong. Only an answer does.
fn unanswered(case: &Case, hook: Hook) -> Option<Hindrance> {
    let name = &hook.webhook.name;
    if let Some(backend) = hook.backend()
        && let Some(state) = case.optionally(|| outage(case, &backend))
    {
        let why = format!("{backend} {state}, so the webhook {name} would refuse again.");
        return Some(Hindrance { why, until: Until::Working(backend) });
    }
    let (why, until) = match trials::reach(case, hook) {
        Reach::Answers => return None,
        Reach::Fails(how) => {
            (format!("The webhook {name} does not answer, so it would refuse again: {how}."), Until::Later)
        }
        Reach::Unseen(gap) => {
            (format!("The webhook {name} cannot be seen to answer ({gap})."), Until::Accepted)
        }
    };
    Some(Hindrance { why, until })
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

fn hook<'a>(object: &'a Object, name: &Text) -> Option<Hook<'a>> {
    let Object::WebhookConfiguration(configuration) = object else { return None };
    webhooks::hooks_of(configuration).find(|hook| hook.webhook.name == *name)
}

fn is_still_letting_go(case: &Case, node: &Text) -> bool {
    let pods = case.list::<Pod>(Query::all(kind::POD).filtered(Filter::OnNode(node.clone()))).seen;
    pods.iter()
        .any(|pod| pod.metadata.is_terminating() && pod.metadata.deletion_grace_period_seconds != Some(0))
        || !storage::attachments(case, |attachment| attachment.spec.node_name == *node).seen.is_empty()
}
