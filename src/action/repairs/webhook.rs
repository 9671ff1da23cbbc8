//! Cuts a webhook out for a while: for one namespace, or whenever it cannot be called.

use serde_json::{Value, json};

use super::put_back;
use crate::action::plan::{CannotPlan, Draft, FieldEdit, FieldPath, Planned, PlannedWrite, need};
use crate::diagnose::Case;
use crate::diagnose::facts::put_back::TemporaryChange;
use crate::model::objects::{Webhook, WebhookConfiguration};
use crate::model::{Object, ObjectId, Text};

pub fn failure_policy(webhook: &str) -> FieldPath {
    FieldPath::new("webhooks")
        .item(webhook)
        .then("failurePolicy")
}

/// The list in a webhook's namespace selector, and the item in it that leaves one namespace out.
pub fn exemption(webhook: &str, namespace: &str) -> (FieldPath, Value) {
    let path = FieldPath::new("webhooks")
        .item(webhook)
        .then("namespaceSelector.matchExpressions");
    (
        path,
        json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [namespace]}),
    )
}

pub fn exempt(
    case: &Case,
    configuration: &ObjectId,
    name: &Text,
    namespace: &Text,
    draft: &mut Draft,
) -> Planned {
    let (object, _) = find(case, configuration, name)?;
    let (path, item) = exemption(name, namespace);
    let edit = FieldEdit::Add(vec![item]);
    if edit.on(&path, &json!(object)).is_some() {
        let temporary = TemporaryChange::Exemption {
            webhook: name.clone(),
            namespace: namespace.clone(),
        };
        draft.warn(format!(
            "Until this is reverted, the webhook {name} does not check or change anything in namespace {namespace}."
        ));
        let change = PlannedWrite::edit(object).with(path, edit);
        cut(change, object, temporary, draft)?;
    }
    Ok(())
}

pub fn suspend(case: &Case, configuration: &ObjectId, name: &Text, draft: &mut Draft) -> Planned {
    let (object, webhook) = find(case, configuration, name)?;
    if webhook.fails_closed() {
        let why = format!(
            "Until this is reverted, requests skip the webhook {name} whenever it cannot be called, in every namespace."
        );
        draft.confirm(configuration, why);
        let change = PlannedWrite::edit(object).set(failure_policy(name), "Ignore");
        let webhook = name.clone();
        let temporary = TemporaryChange::Suspension { webhook };
        cut(change, object, temporary, draft)?;
    }
    Ok(())
}

fn cut(
    change: PlannedWrite,
    object: &Object,
    temporary: TemporaryChange,
    draft: &mut Draft,
) -> Planned {
    draft.change(put_back::with_note(change, object.meta(), temporary)?);
    draft.note(
        "`unwedge recover` reverts this change once the webhook's backend answers. `unwedge check` warns until then.",
    );
    Ok(())
}

fn find<'a>(
    case: &Case<'a>,
    id: &ObjectId,
    name: &Text,
) -> Result<(&'a Object, &'a Webhook), CannotPlan> {
    let webhook = need::<WebhookConfiguration>(case, id)?
        .webhooks
        .iter()
        .find(|webhook| webhook.name == *name);
    Ok((
        need(case, id)?,
        webhook.ok_or_else(|| CannotPlan(format!("{id} has no webhook {name}.")))?,
    ))
}
