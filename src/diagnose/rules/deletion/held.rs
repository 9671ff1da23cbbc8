//! A terminating object of any kind, explained finalizer by finalizer.

use jiff::{SignedDuration, Timestamp};

use super::hold::Hold;
use super::{definition, finalizer, foreground, machine, namespace, storage};
use crate::diagnose::facts::{contents, events, finalizers, namespaces, owners};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::catalogue::Prerequisite;
use crate::diagnose::vocabulary::{Finding, Rule, words};
use crate::model::finalizer::{CRD_CLEANUP, FOREGROUND, NAMESPACE_CONTENT};
use crate::model::{Meta, Object, Text};

pub const RULE: Rule = Rule {
    id: "deletion-held",
    description: "An object of any kind was deleted and is still there. For each finalizer it says who clears it, \
                  what that waits for and what removal by hand costs, and follows it: to dependents, to a \
                  definition's instances, to the controller, and to admission that refuses the edit.",
};

pub fn examine(case: &Case, object: &Object) -> Finding {
    let finalizers = &object.meta().finalizers;
    let summary = match finalizers.len() {
        0 => "It was deleted, and no finalizer holds it. It stays until its grace period is ended."
            .to_owned(),
        1 => format!(
            "It was deleted, and the finalizer {} holds it.",
            finalizers[0]
        ),
        _ => format!(
            "It was deleted, and the finalizers {} hold it.",
            words::some_of(finalizers)
        ),
    };
    by_finalizers(case, object).onto(opening(&RULE, case, object.meta(), summary))
}

/// When the delete was asked for. The deletion timestamp is the end of the grace period.
pub fn requested(meta: &Meta) -> Option<Timestamp> {
    let grace = SignedDuration::from_secs(
        meta.deletion_grace_period_seconds
            .unwrap_or_default()
            .into(),
    );
    meta.deletion_timestamp?.checked_sub(grace).ok()
}

/// What every rule about a terminating object starts from.
pub fn opening(rule: &Rule, case: &Case, meta: &Meta, summary: impl Into<Text>) -> Finding {
    let when = requested(meta).map(|moment| {
        format!(
            "Deleted {}. A deletion cannot be taken back.",
            case.ago(moment)
        )
    });
    rule.waiting(meta.id(), "terminating", summary)
        .since(meta.deletion_timestamp)
        .observed_all(when)
}

pub fn by_finalizers(case: &Case, object: &Object) -> Hold {
    object
        .finalizers()
        .map(|name| by_finalizer(case, object, name))
        .fold(Hold::default(), Hold::and)
}

/// The finalizers as evidence only, while an earlier step holds them all up.
pub fn awaiting_their_turn(case: &Case, object: &Object) -> Hold {
    Hold::default().observed(
        object
            .finalizers()
            .map(|name| finalizer::describe(case, object, name)),
    )
}

fn by_finalizer(case: &Case, object: &Object, name: &Text) -> Hold {
    let awaited = prerequisite(case, object, name);
    let blame = if awaited.blocks() {
        Hold::default()
    } else {
        finalizer::blame(case, object, name)
    };
    Hold::default()
        .observed([finalizer::describe(case, object, name)])
        .and(awaited)
        .and(blame)
}

/// What the finalizer's controller is right to wait for.
fn prerequisite(case: &Case, object: &Object, name: &Text) -> Hold {
    let entry = case.knowledge.finalizers.find(object.meta().kind, name);
    let awaited = entry
        .map(|entry| finalizers::teardown::awaited(case, object, entry))
        .unwrap_or_default();
    if !awaited.is_empty() {
        let listed = format!(
            "Its controller waits for these to be deleted: {}.",
            contents::tally(awaited.iter().copied())
        );
        return Hold::until_gone(awaited.into_iter().filter(|it| it.meta().is_terminating()))
            .observed([listed]);
    }
    match (object, name.as_str(), entry.and_then(|entry| entry.after)) {
        (_, FOREGROUND, _) => foreground::hold(case, object),
        (Object::Namespace(namespace), NAMESPACE_CONTENT, _) => namespace::hold(case, namespace),
        (Object::Crd(crd), CRD_CLEANUP, _) => definition::hold(case, crd),
        (Object::Machine(machine), name, _) if machine.own_finalizer() == name => {
            machine::hold(case, object, machine)
        }
        (Object::Node(node), _, Some(Prerequisite::Drain)) => machine::drain::hold(case, node),
        (_, _, Some(Prerequisite::Dependents)) => {
            let mut going = owners::dependents(case, object.meta()).seen;
            going.retain(|dependent| dependent.meta().is_terminating());
            let listed = (!going.is_empty())
                .then(|| format!("Still going: {}.", contents::tally(going.iter().copied())));
            Hold::until_gone(going).observed(listed)
        }
        _ => storage::hold(case, object, name),
    }
}

/// Whether its namespace is seen to be terminating.
pub fn is_home_going(case: &Case, meta: &Meta) -> bool {
    let home = meta
        .id()
        .namespace_id()
        .and_then(|id| case.optionally(|| case.object(&id)).present());
    home.is_some_and(|namespace| namespace.meta().is_terminating())
}

/// The latest warning about the object since it was deleted.
pub fn complaint(case: &Case, meta: &Meta) -> Option<String> {
    // Asking for each object of a mass delete would mean reading every event in the cluster.
    if is_home_going(case, meta) && namespaces::is_mass_delete(case) {
        return None;
    }
    let event = events::last_warning(case, &meta.id())
        .filter(|event| event.last_seen() >= requested(meta))?;
    Some(events::quote(case, event))
}
