//! Takes back a temporary change, from the note that it left on its object.

use super::{out_of_service, rescue, webhook};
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
            pods,
            put_back::{self, Debt, KEY},
            storage,
        },
    },
    model::{
        Filter, Known, Meta, Object, ObjectId, Query, Selector, Text, kind,
        objects::{EndpointSlice, Pod, Service, Webhook},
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

pub fn plan(case: &Case, id: &ObjectId, draft: &mut Draft) -> Planned {
    let Some(object) = look::<Object>(case, id)? else { return Ok(()) };
    let debts = debts_of(object.meta())?;
    if let Some(claim) = rescue::claim_awaited_by(object) {
        return rescue::plan(case, &claim, draft);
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
    /// What has to work first.
    pub backend: Option<ObjectId>,
}

pub fn hindrance(case: &Case, object: &Object, debt: &Debt) -> Option<Hindrance> {
    let name = match debt {
        Debt::Exemption { namespace, .. }
            if case.object(&ObjectId::cluster(kind::NAMESPACE, namespace)).is_absent() =>
        {
            return None;
        }
        Debt::Exemption { webhook, .. } | Debt::Suspension { webhook } => webhook,
        Debt::OutOfService if is_still_letting_go(case, &object.meta().name) => {
            return Some(Hindrance {
                why: format!("Pods or volumes have yet to leave {}.", object.id()),
                backend: None,
            });
        }
        Debt::OutOfService | Debt::Nudge | Debt::Rescue { .. } => return None,
    };
    let backend = hook(object, name)?.client_config.service.as_ref()?.id();
    let state = match case.get::<Service>(&backend) {
        Known::Present(service) if is_served(case, service) => return None,
        Known::Present(_) => "has no ready pod",
        Known::Absent => "does not exist",
        Known::Unseen(_) => "is unseen",
    };
    Some(Hindrance {
        why: format!("{backend} {state}, so the webhook {name} would refuse again."),
        backend: Some(backend),
    })
}

fn hook<'a>(object: &'a Object, name: &Text) -> Option<&'a Webhook> {
    let Object::WebhookConfiguration(configuration) = object else { return None };
    configuration.webhooks.iter().find(|webhook| webhook.name == *name)
}

fn is_served(case: &Case, service: &Service) -> bool {
    let meta = &service.metadata;
    if service.spec.selector.is_empty() {
        let own = Selector::equals("kubernetes.io/service-name", &meta.name);
        let slices =
            case.list::<EndpointSlice>(Query::within(kind::ENDPOINT_SLICE, &meta.namespace).labelled(&own));
        return service.spec.service_type == "ExternalName"
            || slices.seen.iter().any(|slice| slice.ready_count() > 0);
    }
    let selected = pods::selected(case, &meta.namespace, &service.spec.selector.clone().into()).seen;
    let node_of = |pod: &Pod| {
        case.optionally(|| case.get(&ObjectId::cluster(kind::NODE, &pod.spec.node_name)).present())
    };
    selected.iter().any(|pod| {
        pod.is_ready()
            && pod.is_active()
            && !node_of(pod).is_some_and(|node| out_of_service::is_silent(case, node))
    })
}

fn is_still_letting_go(case: &Case, node: &Text) -> bool {
    let pods = case.list::<Pod>(Query::all(kind::POD).filtered(Filter::OnNode(node.clone()))).seen;
    pods.iter()
        .any(|pod| pod.metadata.is_terminating() && pod.metadata.deletion_grace_period_seconds != Some(0))
        || !storage::attachments(case, |attachment| attachment.spec.node_name == *node).seen.is_empty()
}
