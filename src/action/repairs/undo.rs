//! Takes back a history entry, as far as that is safe, and says what stays.

use serde_json::Value;

use super::{PlanInputs, put_back, retain, unprotect};
use crate::action::history::HistoryEntry;
use crate::action::plan::{
    CannotPlan, ClusterIdentity, Draft, FieldChange, FieldEdit, FieldPath, Guard, Planned,
    PlannedWrite, Reversal, Verb, Write, halt, look,
};
use crate::diagnose::Case;
use crate::diagnose::facts::protection::{GUARDS, LABEL};
use crate::diagnose::facts::{contents, dependents, protection, put_back as notes};
use crate::diagnose::vocabulary::words;
use crate::model::objects::Pv;
use crate::model::{Object, ObjectId, kind};

pub fn plan(case: &Case, inputs: &PlanInputs, id: Option<u64>, draft: &mut Draft) -> Planned {
    let entries = inputs
        .history
        .as_ref()
        .map_err(|error| CannotPlan(format!("Undo needs the history: {error}.")))?;
    let entry = match id {
        Some(id) => entries
            .iter()
            .find(|entry| entry.id == id)
            .ok_or_else(|| CannotPlan(format!("The history has no entry {id}.")))?,
        None => match entries.iter().rfind(|entry| entry.is_open_to_undo()) {
            Some(entry) => entry,
            None => return Ok(()),
        },
    };
    draft.title = Some(format!("Undo entry {}: {}", entry.id, entry.title));
    draft.undoes = Some(entry.id);
    // A host is known by its machine id.
    let is_on_hosts = entry.writes.iter().any(|write| write.verb == Verb::Run);
    if !is_on_hosts && !ClusterIdentity::of(case).is_same_cluster(&entry.place) {
        let ClusterIdentity {
            context, server, ..
        } = &entry.place;
        return halt(format!(
            "Entry {} was applied to another cluster: {context}, at {server}.",
            entry.id
        ));
    }
    if let Some(undo) = entry.undoes {
        return halt(format!(
            "Entry {} is itself an undo. To redo entry {undo}, run its command again. The safety checks then run again.",
            entry.id
        ));
    }
    if let Some(undo) = entry.undone_by {
        draft.note(format!("This entry was already undone by entry {undo}."));
        return Ok(());
    }
    if is_on_hosts {
        return super::host::undo(case, entry, draft);
    }
    for write in entry.landed().rev() {
        match &write.undo {
            Reversal::Needless(why) => {
                draft.note(format!("{} is left as it is: {why}.", write.object))
            }
            Reversal::Impossible(why) => draft.left_out.push(format!(
                "The write to {} cannot be undone: {why}.",
                write.object
            )),
            Reversal::Possible => reverse(case, entry, write, draft)?,
        }
    }
    Ok(())
}

fn reverse(case: &Case, entry: &HistoryEntry, write: &Write, draft: &mut Draft) -> Planned {
    let id = &write.object;
    let Some(object) = look::<Object>(case, id)? else {
        draft.note(format!(
            "{id} no longer exists, so there is nothing to undo on it."
        ));
        return Ok(());
    };
    // An interrupted create never heard its UID, and is known by its field manager instead.
    let meta = object.meta();
    let is_same = match write.uid.non_empty() {
        Some(uid) => *uid == meta.uid,
        None => meta.managed_fields.iter().any(|it| it.manager == "unwedge"),
    };
    if !is_same {
        return halt(format!(
            "{id} has been replaced by another object with the same name."
        ));
    }
    match write.verb {
        Verb::Create => delete(case, entry, write, object, draft),
        Verb::Edit => edit(case, write, object, draft),
        Verb::Delete | Verb::Run => {}
    }
    Ok(())
}

fn edit(case: &Case, write: &Write, object: &Object, draft: &mut Draft) {
    let id = object.id();
    let written = |path: FieldPath| write.fields.iter().find(|field| field.path == path);
    let lifts = written(FieldPath::label(LABEL)).is_some_and(|label| label.before.is_null());
    if let (Object::WebhookConfiguration(_), Some(note)) =
        (object, written(FieldPath::annotation(notes::KEY)))
    {
        let [before, after] = [&note.before, &note.after].map(|text| {
            text.as_str()
                .and_then(|it| notes::read(it).ok())
                .unwrap_or_default()
        });
        let ended = after.iter().filter(|temporary| !before.contains(temporary));
        for blocker in ended.filter_map(|temporary| put_back::blocker(case, object, temporary)) {
            draft.object(Guard::BackendDown, blocker.why);
        }
    }
    let mut change = PlannedWrite::edit(object);
    for field in &write.fields {
        if let Object::Pv(volume) = object
            && field.path == retain::policy()
            && let Some(why) = bar_to_policy(case, write, field, volume, lifts)
        {
            if !lifts {
                return draft.left_out.push(why);
            }
            draft.warn(why);
            continue;
        }
        let (from, to) = (field.after.clone(), field.before.clone());
        change = change.with(field.path.clone(), FieldEdit::Swap { from, to });
    }
    if lifts && protection::is_protected(object.meta()) {
        let guarded = protection::guarded(object.meta());
        if written(FieldPath::annotation(GUARDS)).is_none() && !guarded.is_empty() {
            let guarded = words::some_of(guarded);
            let why = format!(
                "The protection of {id} now also keeps {guarded} safe. Use `unwedge unprotect`."
            );
            draft.object(Guard::Changed, why);
        }
        unprotect::expose(case, object, draft);
    }
    draft.change(change);
}

fn bar_to_policy(
    case: &Case,
    write: &Write,
    field: &FieldChange,
    volume: &Pv,
    lifts_protection: bool,
) -> Option<String> {
    if field.before == "Retain" {
        return None;
    }
    if protection::is_protected(&volume.metadata) && !lifts_protection {
        return Some(format!(
            "{} stays at Retain, because it is protected.",
            write.object
        ));
    }
    let claim_uid = write
        .prior
        .as_ref()
        .and_then(|prior| prior["spec"]["claimRef"]["uid"].as_str());
    retain::bar_to_reverting(case, volume, claim_uid.unwrap_or_default())
}

fn delete(case: &Case, entry: &HistoryEntry, write: &Write, object: &Object, draft: &mut Draft) {
    let id = object.id();
    if object.meta().is_terminating() {
        return;
    }
    let (users, gaps) = case.tracking(|| users(case, entry, &id, draft));
    if let Some(users) = users.or_else(|| {
        (!gaps.is_empty()).then(|| "objects that could not be read, if there are any".into())
    }) {
        return draft.left_out.push(format!(
            "{id} is not deleted, because it is in use by {users}."
        ));
    }
    let (created, now): (&Value, Value) = (&write.request.body, serde_json::json!(object));
    let rewritten = Object::decode(id.kind, created).is_ok_and(|then| {
        let then = serde_json::json!(then);
        ["rules", "subjects"]
            .iter()
            .any(|key| !then[key].is_null() && then[key] != now[key])
    });
    if rewritten {
        draft.object(
            Guard::Changed,
            format!("{id} has been edited since it was created."),
        );
    }
    draft.change(PlannedWrite::delete(object));
    draft.confirm(
        &id,
        format!("This deletes {id}. Any problem that it fixed will return."),
    );
}

fn users(case: &Case, entry: &HistoryEntry, id: &ObjectId, draft: &Draft) -> Option<String> {
    let users = match id.kind {
        kind::SERVICE_ACCOUNT if let Some(controller) = case.profile.controller_using(id) => {
            return Some(controller.name.to_string());
        }
        kind::NAMESPACE if case.profile.is_system_namespace(&id.name) => {
            return Some("the system".into());
        }
        kind::NAMESPACE => {
            let is_given = |inside: &ObjectId| {
                matches!(
                    (inside.kind, inside.name.as_str()),
                    (kind::SERVICE_ACCOUNT, "default") | (kind::CONFIG_MAP, "kube-root-ca.crt")
                )
            };
            let is_going =
                |inside: &ObjectId| draft.changes.iter().any(|change| change.object == *inside);
            let contents = contents::of_namespace(case, &id.name);
            if !contents.broken_apis.is_empty() {
                return Some("objects of an API that does not answer, if there are any".into());
            }
            contents
                .seen
                .iter()
                .map(|inside| inside.id())
                .filter(|inside| !is_given(inside) && !is_going(inside))
                .collect()
        }
        kind::SERVICE_ACCOUNT | kind::PVC => {
            let is_from_entry =
                |user: &ObjectId| entry.writes.iter().any(|write| write.object == *user);
            dependents::of(case, id)
                .into_iter()
                .filter(|user| !is_from_entry(user))
                .collect()
        }
        _ => Vec::new(),
    };
    (!users.is_empty()).then(|| words::some_of(users))
}
