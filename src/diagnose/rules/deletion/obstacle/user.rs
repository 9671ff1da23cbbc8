//! A controller waits for other objects to go: those that use the deleted one, or that it has deleted itself.

use std::cmp::Reverse;

use super::Stall;
use crate::diagnose::facts::references::{self, Bond, Reached};
use crate::diagnose::facts::{contents, owners, wording};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Hold, Remedy, Rule, words};
use crate::model::{Kind, Object, kind};

pub const RULE: Rule = Rule {
    id: "still-in-use",
    description: "A deletion waits for an object that nobody has deleted. Either the controller says so, or that \
                  object refers to the deleted one, which is a class or has an in-use finalizer. If that object is \
                  being deleted too, its deletion is followed instead.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

/// A cloud provider has hundreds of kinds.
const MOST_KINDS: usize = 64;
/// A finalizer with one of these words keeps its object while others use it.
const GUARDING_WORDS: [&str; 6] = ["in-use", "inuse", "protect", "exists", "usage", "referenc"];

/// What the controller says that it waits for.
pub fn named(case: &Case, stall: &Stall) -> Hold {
    let waits = stall
        .complaints
        .iter()
        .filter(|it| wording::speaks_of_waiting(&it.text) && !wording::speaks_of_lack(&it.text));
    for complaint in waits {
        let text = &complaint.text;
        let kinds = contents::kinds(case)
            .into_iter()
            .filter(|kind| wording::has_kind(text, *kind));
        let is_meant = |other: &&Object| {
            let is_named = wording::has_name(text, &other.meta().name);
            match as_reached(stall, other) {
                // What it names is needed, unless that is on its way out.
                Some(reached) => !reached.is_ancestor() && other.meta().is_terminating(),
                None => {
                    (is_named && other.meta().name != stall.object.meta().name)
                        || (is_owned(stall, other) && (is_named || other.meta().is_terminating()))
                        || references::use_of(case, other, &stall.object.id()).is_some()
                }
            }
        };
        let awaited: Vec<&Object> = neighbours(case, stall, kinds)
            .into_iter()
            .filter(is_meant)
            .collect();
        if !awaited.is_empty() {
            return until_gone(case, stall, &awaited, |finding| {
                let mut finding = finding.observed(complaint.evidence.as_str());
                finding.quotes.extend(complaint.quote.clone());
                finding
            });
        }
    }
    Hold::default()
}

/// What the references suggest, unless the controller fails at something else.
pub fn suspected(case: &Case, stall: &Stall) -> Hold {
    let meta = stall.object.meta();
    let is_custom = matches!(stall.object, Object::Other(_) | Object::ConfigMap(_));
    if !is_custom
        || stall
            .errors()
            .any(|it| !wording::speaks_of_waiting(&it.text))
    {
        return Hold::default();
    }
    let domain = stall.finalizer.split('/').next().unwrap_or_default();
    let kinship = |kind: &Kind| {
        references::kinship(kind.group, meta.kind.group)
            .max(references::kinship(kind.group, domain))
    };
    let mut kinds = contents::kinds(case);
    kinds.retain(|kind| kinship(kind) > 0 && !kind.is_built_in());
    kinds.sort_by_key(|kind| Reverse(kinship(kind)));
    let mut users = neighbours(case, stall, kinds.into_iter());
    users.retain(|it| {
        as_reached(stall, it).is_none() && references::use_of(case, it, &meta.id()).is_some()
    });

    let is_guarded = meta.kind.name.ends_with("Class")
        || GUARDING_WORDS
            .iter()
            .any(|word| stall.finalizer.contains(word))
        || stall
            .complaints
            .iter()
            .any(|it| wording::speaks_of_waiting(&it.text));
    let named_by = (!users.is_empty()).then(|| {
        format!(
            "{} is referenced by {}.",
            meta.id(),
            contents::tally(users.iter().copied())
        )
    });
    users.retain(|it| is_guarded || it.meta().is_terminating());

    let is_its_work = |it: &&Reached| matches!(&it.path[..], [link] if link.bond == Bond::Status);
    let reported = stall
        .reached
        .iter()
        .filter(is_its_work)
        .filter_map(|it| it.object.clone().present());
    let owned = (!meta.namespace.is_empty())
        .then(|| case.optionally(|| owners::dependents(case, meta).seen));
    let going = reported
        .chain(owned.into_iter().flatten())
        .filter(|it| it.meta().is_terminating());
    users.extend(going);
    users.sort_by_key(|it| it.id());
    users.dedup_by_key(|it| it.id());

    const GUESS: &str = "The controller was not seen to report this. Most controllers finish a deletion only after the objects that refer to it or belong to it are deleted.";
    let mut hold = until_gone(case, stall, &users, |finding| finding.inferred(GUESS));
    hold.inferred
        .extend(hold.blocks().then(|| GUESS.to_owned()));
    hold.observed(named_by)
}

fn as_reached<'s, 'a>(stall: &'s Stall<'a>, other: &Object) -> Option<&'s Reached<'a>> {
    stall.reached.iter().find(|it| it.id == other.id())
}

fn is_owned(stall: &Stall, other: &Object) -> bool {
    owners::reference_to(other.meta(), stall.object.meta()).is_some()
}

/// The other objects of these kinds, in its namespace if it has one.
fn neighbours<'a>(
    case: &Case<'a>,
    stall: &Stall,
    kinds: impl Iterator<Item = Kind>,
) -> Vec<&'a Object> {
    let meta = stall.object.meta();
    let list = |kind: Kind| {
        let is_namespaced = case.resource(kind).is_some_and(|it| it.namespaced);
        case.all_in::<Object>(kind, if is_namespaced { &meta.namespace } else { "" })
            .seen
    };
    let kinds = kinds
        .filter(|kind| *kind != kind::NAMESPACE)
        .take(MOST_KINDS);
    let mut all: Vec<&Object> = case.optionally(|| kinds.flat_map(list).collect());
    all.retain(|it| it.id() != meta.id());
    all
}

fn until_gone(
    case: &Case,
    stall: &Stall,
    awaited: &[&Object],
    support: impl Fn(Finding) -> Finding,
) -> Hold {
    let (going, staying): (Vec<&Object>, Vec<&Object>) =
        awaited.iter().partition(|it| it.meta().is_terminating());
    let listed = (!going.is_empty()).then(|| {
        format!(
            "Still being deleted: {}.",
            contents::tally(going.iter().copied())
        )
    });
    let hold = Hold::until_gone(going).observed(listed);
    let Some((first, others)) = staying.split_first() else {
        return hold;
    };
    let (id, deleted) = (first.id(), stall.object.id());
    let link = references::use_of(case, first, &deleted);
    let summary = format!("{id} still exists, and blocks the deletion of {deleted}.");
    let more = (!others.is_empty()).then(|| {
        format!(
            "The deletion is also blocked by {}.",
            words::some_of(others.iter().map(|it| it.id()))
        )
    });
    let repoint = link.as_ref().map(|it| {
        Remedy::edit(
            format!(
                "To keep {id}, point its {} at another {}",
                it.field, deleted.kind
            ),
            &id,
        )
    });
    let finding = RULE
        .fault(id.clone(), "still exists", summary)
        .since(stall.since)
        .observed_all(link.map(|it| format!("{id} refers to {deleted} in {}.", it.field)))
        .observed_all(more)
        .remedies(repoint)
        .remedy(Remedy::delete(
            format!("Only if you no longer need {id}, delete it"),
            &id,
        ));
    hold.and(Hold::by([support(finding)]))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    const HELD: &str = "blocked deletion-held:Widget/shop/orders";
    const GADGET: &str = "Gadget.example.com/shop/dial";
    const IN_USE: &str = "blocked still-in-use:Gadget/shop/dial";
    const ABANDONED: &str = "blocked finalizer-abandoned:Finalizer/other.io/flush";

    fn used(name: &str, finalizer: &str) -> Fixture {
        stalled_widget()
            .deleting(WIDGET, finalizer)
            .set(GADGET, &format!("spec: {{widgetRef: {{name: {name}}}}}"))
    }

    pub fn fixtures() -> [Report; 2] {
        ["orders", "other"].map(|name| used(name, "example.com/in-use").why(WIDGET))
    }

    #[test]
    fn a_user_is_blamed_only_where_use_is_guarded_or_the_controller_says_so() {
        fixtures()[0].assert_gist(IN_USE);
        let unguarded = used("orders", "example.com/cleanup");
        unguarded.why(WIDGET).assert_gist(HELD);
        unguarded
            .logging(&["INFO widget shop/orders is still used by 1 gadgets"])
            .why(WIDGET)
            .assert_gist(IN_USE);
    }

    #[test]
    fn what_a_condition_names_needs_no_reference() {
        let blocked = "status: {conditions: [{type: DeletionIsBlocked, status: 'True', message: 'it has dependents: Gadget: [dial]'}]}";
        let cluster =
            used("other", "example.com/cleanup").set("Gadget.example.com/shop/idle", "spec: {}");
        let report = cluster.set(WIDGET, blocked).why(WIDGET);
        report.assert_gist(IN_USE);
        assert!(!report.says("idle"));
    }

    #[test]
    fn a_terminating_user_or_dependent_is_followed() {
        let user = used("orders", "example.com/cleanup").deleting(GADGET, "other.io/flush");
        let report = user.why(WIDGET);
        assert!(
            report.outline().contains("deletion-held:Gadget/shop/dial"),
            "{}",
            report.outline()
        );
        let part = "ConfigMap/shop/part";
        let owner = stalled_widget()
            .deleting(part, "other.io/flush")
            .owned(part, &["example.com/v1 Widget orders"]);
        owner.why(WIDGET).assert_gist(ABANDONED);
    }

    #[test]
    fn an_owner_that_names_it_waits_for_it_and_is_no_user() {
        used("orders", "example.com/in-use")
            .deleting(GADGET, "example.com/cleanup")
            .owned(WIDGET, &["example.com/v1 Gadget dial"])
            .why(WIDGET)
            .assert_gist(HELD);
    }
}
