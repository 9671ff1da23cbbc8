//! Removes one finalizer from one terminating object. On a namespace, that forces it.

use serde_json::json;

use crate::action::plan::{
    CannotPlan, Draft, FieldEdit, FieldPath, Guard, Intent, Planned, PlannedWrite, Subresource,
    halt, look,
};
use crate::diagnose::consequences::remedies::only_keeps;
use crate::diagnose::facts::finalizers::{ControllerState, FinalizerController};
use crate::diagnose::facts::{contents, finalizers, protection, storage};
use crate::diagnose::vocabulary::words;
use crate::diagnose::{Case, Repair, Risk, Severity, why};
use crate::model::finalizer::NAMESPACE_CONTENT;
use crate::model::objects::{Pv, Pvc};
use crate::model::{Object, ObjectId, Text, kind};

pub fn plan(case: &Case, id: &ObjectId, named: Option<&Text>, draft: &mut Draft) -> Planned {
    let Some(object) = look::<Object>(case, id)? else {
        return Ok(());
    };
    if !object.meta().is_terminating() {
        return halt(format!(
            "{id} is not being deleted, so no finalizer blocks it."
        ));
    }
    let Some(finalizer) = choose(object, named, draft)? else {
        return Ok(());
    };
    let repair = Repair::Finalize {
        object: id.clone(),
        finalizer: finalizer.clone(),
    };
    draft.title = Some(Intent::from(repair).title());
    case.optionally(|| offer_proper_fix(case, id, draft));

    let is_in_spec = matches!(object, Object::Namespace(namespace) if namespace.spec.finalizers.contains(finalizer));
    let (subresource, list) = if is_in_spec {
        (Subresource::Finalize, "spec.finalizers")
    } else {
        (Subresource::Object, "metadata.finalizers")
    };
    let change = PlannedWrite::edit_through(subresource, object)
        .with(FieldPath::new(list), FieldEdit::Drop(json!(finalizer)));
    let change = change.irreversible("a finalizer cannot be added to a terminating object");
    draft.change(change.saved());
    draft.note(match id.kind {
        kind::SECRET => "Only the Secret's metadata is saved in the history. Copy the Secret's data first if you need it.",
        _ => "The object is saved in the history first, without environment values and container arguments.",
    });

    if protection::is_protected(object.meta()) {
        draft.object(
            Guard::Protected,
            format!("{id} is protected. Run `unwedge unprotect` to remove the protection."),
        );
    }
    let is_last = object.finalizers().count() == 1;
    if is_in_spec && *finalizer == NAMESPACE_CONTENT {
        guard_contents(case, id, draft);
    }
    guard_data(case, object, draft);
    let mut cost = guard_controller(case, object, finalizer, draft);
    if is_last {
        cost += " The object is then deleted permanently.";
    }
    draft.confirm(id, cost);
    Ok(())
}

/// `None` if the finalizer is not there, so that a second run has nothing to do.
fn choose<'a>(
    object: &'a Object,
    named: Option<&Text>,
    draft: &mut Draft,
) -> Result<Option<&'a Text>, CannotPlan> {
    let all: Vec<&Text> = object.finalizers().collect();
    let (id, listed) = (object.id(), words::some_of(&all));
    match (named, &all[..]) {
        (_, []) => halt(format!(
            "{id} has no finalizer. `unwedge why` shows what it waits for."
        )),
        (Some(named), _) => {
            let found = all.iter().find(|finalizer| **finalizer == named).copied();
            if found.is_none() {
                draft.warn(format!("{id} has no finalizer {named}, only {listed}."));
            }
            Ok(found)
        }
        (None, [only]) => Ok(Some(only)),
        (None, [first, ..]) if id.kind == kind::NAMESPACE && **first == NAMESPACE_CONTENT => {
            Ok(Some(first))
        }
        (None, _) => halt(format!(
            "{id} has several finalizers: {listed}. Name one with --finalizer."
        )),
    }
}

fn offer_proper_fix(case: &Case, id: &ObjectId, draft: &mut Draft) {
    const MOST: usize = 3;
    let report = why(case, id);
    let roots = report.roots(Severity::Blocker);
    let is_this =
        |repair: &Repair| matches!(repair, Repair::Finalize { object, .. } if object == id);
    let fixes = roots.iter().filter_map(|root| {
        let remedies = &root.finding.remedies;
        let fix = remedies.iter().find(|remedy| {
            remedy.risk > Risk::ReadOnly
                && !only_keeps(remedy)
                && !remedy.repair.as_ref().is_some_and(is_this)
        })?;
        Some((root.finding.object(), fix))
    });
    for (object, fix) in fixes.take(MOST) {
        let command = fix.command.as_ref().map(|it| format!(" ({it})"));
        let (summary, command) = (&fix.summary, command.unwrap_or_default());
        draft.note(format!("Recommended fix for {object}: {summary}{command}"));
        for loss in &fix.destroys {
            draft.note(format!("The recommended fix also has a risk. {loss}"));
        }
        draft.safer.extend(fix.repair.clone().map(Into::into));
    }
}

/// What removing it costs, in a sentence or two.
fn guard_controller(case: &Case, object: &Object, finalizer: &Text, draft: &mut Draft) -> String {
    let entry = case
        .knowledge
        .finalizers
        .find(object.meta().kind, finalizer);
    let handler = finalizers::controller_of(case, object, finalizer);
    let controller = match (&handler, entry) {
        (FinalizerController::Workload { id, .. }, _) => id.to_string(),
        (_, Some(entry)) => entry.controller.title.to_string(),
        (_, None) => "an unknown controller".into(),
    };
    match finalizers::state_of(case, object, &handler) {
        ControllerState::Able => {
            let task = entry.map_or("its own cleanup".into(), |entry| entry.waits_for.clone());
            draft.object(
                Guard::ControllerRunning,
                format!(
                    "{finalizer} belongs to {controller}, which is running and can remove it. The controller waits for {task}."
                ),
            );
        }
        ControllerState::Unknown => {
            draft.object(Guard::Unseen, format!("Cannot tell whether {controller}, which handles {finalizer}, is running."))
        }
        ControllerState::Outside => draft.object(
            Guard::Unseen,
            format!(
                "{finalizer} belongs to {controller}, which may run outside the cluster and may still be working."
            ),
        ),
        ControllerState::Down | ControllerState::Forbidden => {
            draft.warn(format!("{finalizer} belongs to {controller}. The safe fix is to repair that controller."))
        }
        ControllerState::NotFound => {}
    }
    let Some(entry) = entry else {
        draft.warn(format!(
            "unwedge does not know the finalizer {finalizer}, or what it protects."
        ));
        return format!(
            "Removing {finalizer} skips the cleanup by {controller}. Resources may be left behind, inside or outside the cluster."
        );
    };
    let cost = format!("Removing {finalizer} by hand {}.", entry.removal);
    if entry.removal_destroys {
        draft.object(Guard::DestructiveFinalizer, cost.clone());
    }
    cost
}

fn guard_contents(case: &Case, id: &ObjectId, draft: &mut Draft) {
    let contents = contents::of_namespace(case, &id.name);
    if !contents.seen.is_empty() {
        let left = contents::tally(contents.seen.iter().copied());
        draft.object(
            Guard::NamespaceContent,
            format!("{id} still contains {left}. Forcing the deletion would leave that content orphaned in etcd."),
        );
    }
    if !contents.broken_apis.is_empty() {
        let apis = words::some_of(&contents.broken_apis);
        draft.object(
            Guard::Unseen,
            format!("Cannot list the objects of {apis} in {id}, because that API does not answer."),
        );
    }
}

fn guard_data(case: &Case, object: &Object, draft: &mut Draft) {
    let id = object.id();
    let of_volume = |volume: &Pv| storage::claim_of(case, volume).present();
    let claim: Option<&Pvc> = match object {
        Object::Pvc(claim) => Some(claim),
        Object::Pv(volume) => of_volume(volume),
        Object::VolumeAttachment(attachment) => {
            let volume = attachment.spec.source.persistent_volume_name.non_empty();
            volume
                .and_then(|name| case.get(&ObjectId::cluster(kind::PV, name)).present())
                .and_then(of_volume)
        }
        _ => None,
    };
    let Some(claim) = claim else { return };
    let mut users = storage::holders(case, claim).seen;
    users.retain(|pod| !pod.is_finished());
    if let Object::VolumeAttachment(attachment) = object {
        users.retain(|pod| pod.spec.node_name == attachment.spec.node_name);
    }
    let claim = claim.metadata.id();
    if !users.is_empty() {
        let pods = words::some_of(users.iter().map(|pod| pod.metadata.id()));
        draft.object(Guard::DataInUse, format!("{claim} is in use by {pods}."));
    } else if id.kind == kind::PV {
        let why = format!("{claim} is bound to {id}, and would become Lost.");
        draft.object(Guard::DataInUse, why);
    }
}
