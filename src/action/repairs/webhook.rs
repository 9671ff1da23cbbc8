//! Cuts a webhook out for a while: for one namespace, or whenever it cannot be called.

use serde_json::{Value, json};

use super::put_back;
use crate::{
    action::{
        change::Change,
        draft::{Draft, Halt, Planned, need},
        field::{Alter, Path},
    },
    diagnose::{Case, facts::put_back::Debt},
    model::{
        Object, ObjectId, Text,
        objects::{Webhook, WebhookConfiguration},
    },
};

pub fn failure_policy(webhook: &str) -> Path {
    Path::new("webhooks").item(webhook).then("failurePolicy")
}

/// The list in a webhook's namespace selector, and the item in it that leaves one namespace out.
pub fn exemption(webhook: &str, namespace: &str) -> (Path, Value) {
    let path = Path::new("webhooks").item(webhook).then("namespaceSelector.matchExpressions");
    (path, json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [namespace]}))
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
    let alter = Alter::Add(vec![item]);
    if alter.on(&path, &json!(object)).is_some() {
        let debt = Debt::Exemption { webhook: name.clone(), namespace: namespace.clone() };
        draft.warn(format!(
            "Until this is put back, {name} neither checks nor changes anything in {namespace}."
        ));
        cut(Change::edit(object).with(path, alter), object, debt, draft)?;
    }
    Ok(())
}

pub fn suspend(case: &Case, configuration: &ObjectId, name: &Text, draft: &mut Draft) -> Planned {
    let (object, webhook) = find(case, configuration, name)?;
    if webhook.fails_closed() {
        let why = format!(
            "Until this is put back, whatever {name} cannot be asked about is let in unchecked, in every namespace."
        );
        draft.confirm(configuration, why);
        let change = Change::edit(object).with(failure_policy(name), Alter::set("Ignore"));
        cut(change, object, Debt::Suspension { webhook: name.clone() }, draft)?;
    }
    Ok(())
}

fn cut(change: Change, object: &Object, debt: Debt, draft: &mut Draft) -> Planned {
    draft.change(put_back::owing(change, object.meta(), debt)?);
    draft.note(
        "`unwedge recover` puts it back once its backend answers, and `unwedge check` warns until then.",
    );
    Ok(())
}

fn find<'a>(case: &Case<'a>, id: &ObjectId, name: &Text) -> Result<(&'a Object, &'a Webhook), Halt> {
    let webhook =
        need::<WebhookConfiguration>(case, id)?.webhooks.iter().find(|webhook| webhook.name == *name);
    Ok((need(case, id)?, webhook.ok_or_else(|| Halt(format!("{id} has no webhook {name}.")))?))
}
