//! A terminating object of any kind, explained finalizer by finalizer.

use super::terminating::opening;
use super::{definition, finalizer, foreground};
use crate::diagnose::facts::{contents, finalizers, owners};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::catalogue::Prerequisite;
use crate::diagnose::vocabulary::{Finding, Hold, Rule, words};
use crate::model::finalizer::{CRD_CLEANUP, FOREGROUND};
use crate::model::{Object, Text};

pub const RULE: Rule = Rule {
    id: "deletion-held",
    description: "An object of any kind was deleted and still exists. For each finalizer, the rule says which \
                  controller removes it, what that waits for, and what removing it by hand costs. The rule follows \
                  dependents, the custom resources of a CRD, the controller, and admission that denies the edit.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn examine(case: &Case, object: &Object) -> Finding {
    let finalizers = &object.meta().finalizers;
    let id = object.id();
    let summary = match finalizers.len() {
        0 => format!(
            "{id} was deleted and has no finalizer, but stays until its grace period is ended."
        ),
        1 => format!(
            "{id} was deleted, and waits for finalizer {}.",
            finalizers[0]
        ),
        _ => format!(
            "{id} was deleted, and waits for finalizers {}.",
            words::some_of(finalizers)
        ),
    };
    by_finalizers(case, object).onto(opening(&RULE, case, object.meta(), summary))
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
            "The controller of finalizer {name} waits for these to be deleted: {}.",
            contents::tally(awaited.iter().copied())
        );
        return Hold::until_gone(awaited.into_iter().filter(|it| it.meta().is_terminating()))
            .observed([listed]);
    }
    if name != FOREGROUND
        && let Some(hold) = case.awaited_by(object, name)
    {
        return hold;
    }
    match (object, name.as_str(), entry.and_then(|entry| entry.after)) {
        (_, FOREGROUND, _) => foreground::hold(case, object),

        (Object::Crd(crd), CRD_CLEANUP, _) => definition::hold(case, crd),

        (_, _, Some(Prerequisite::Dependents)) => {
            let mut going = owners::dependents(case, object.meta()).seen;
            going.retain(|dependent| dependent.meta().is_terminating());
            let listed = (!going.is_empty()).then(|| {
                format!(
                    "Dependents still being deleted: {}.",
                    contents::tally(going.iter().copied())
                )
            });
            Hold::until_gone(going).observed(listed)
        }
        _ => Hold::default(),
    }
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    pub fn fixtures() -> [Report; 2] {
        let untouched = Fixture::healthy().set(WIDGET, "metadata: {finalizers: [a.example/b]}");
        [held_widget().why(WIDGET), untouched.why(WIDGET)]
    }
}
