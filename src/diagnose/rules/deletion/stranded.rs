//! Objects whose namespace was forced away from under them.

use std::collections::BTreeMap;

use jiff::SignedDuration;

use super::held;
use crate::diagnose::facts::contents;
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::startup::missing;
use crate::diagnose::vocabulary::{Finding, Remedy, Repair, Rule, kubectl};
use crate::model::{Object, ObjectId, Text, kind};

pub const OBJECT: Rule = Rule {
    id: "object-stranded",
    description: "An object is stored in a namespace that does not exist. It cannot be edited, so no finalizer can \
                  be taken off it. `check --deep` finds these in every kind.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub const NAMESPACE: Rule = Rule {
    id: "namespace-forced-away",
    description: "A namespace is gone while objects are still stored in it, which happens when its finalizer is \
                  removed by force. Nothing cleans them up, and they return in a new namespace of that name.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

/// Lists of two kinds are not of one instant, so a new object may be seen before its new namespace.
const SETTLED: SignedDuration = SignedDuration::from_secs(3);

fn lost_namespace(case: &Case, object: &Object) -> Option<ObjectId> {
    let meta = object.meta();
    let namespace = meta
        .id()
        .namespace_id()
        .filter(|id| case.optionally(|| case.object(id)).is_absent())?;
    let is_settled = meta.is_terminating()
        || meta
            .creation_timestamp
            .is_some_and(|made| case.has_lasted(made, SETTLED));
    // What was collected into a dump, and when, is the collector's choice.
    (is_settled && !case.is_dump()).then_some(namespace)
}

pub fn examine(case: &Case, object: &Object) -> Option<Finding> {
    let namespace = lost_namespace(case, object)?;
    let summary = "Its namespace is gone, but it is still stored. Every edit is refused, so no finalizer can be taken off.";
    let finding = OBJECT
        .fault(object.id(), "stranded", summary)
        .since(object.meta().deletion_timestamp);
    Some(
        held::awaiting_their_turn(case, object)
            .onto(finding)
            .needs(namespace),
    )
}

pub fn survey(case: &Case) -> Vec<Finding> {
    let mut one_of_each: BTreeMap<&Text, &Object> = BTreeMap::new();
    for object in contents::everything(case).seen {
        if !one_of_each.contains_key(&object.meta().namespace)
            && lost_namespace(case, object).is_some()
        {
            one_of_each.insert(&object.meta().namespace, object);
        }
    }
    one_of_each
        .into_values()
        .filter_map(|object| examine(case, object))
        .collect()
}

/// Adds to what is said of an absent namespace. A system namespace keeps its finding, so that it has one.
pub fn leftovers(case: &Case, namespace: &ObjectId) -> Vec<Finding> {
    if namespace.kind != kind::NAMESPACE {
        return Vec::new();
    }
    let left = case.optionally(|| contents::of_namespace(case, &namespace.name));
    if left.seen.is_empty() || case.is_dump() {
        return Vec::new();
    }
    let stored = format!(
        "Still stored in it: {}.",
        contents::tally(left.seen.iter().copied())
    );
    let evidence = [stored].into_iter().chain(
        left.gaps()
            .into_iter()
            .map(|gap| format!("Not listed: {gap}.")),
    );
    if case.profile.is_system_namespace(&namespace.name) {
        return missing::examine(case, namespace)
            .into_iter()
            .map(|finding| finding.observed_all(evidence.clone()))
            .collect();
    }
    let again = Remedy::reversible(
        "Create it again, deal with what is left in it, then delete it and let that finish",
    )
    .command(kubectl(&["create", "namespace", &namespace.name]))
    .repair(Repair::Restore(namespace.clone()));
    let summary = "It is gone, but its contents are not. Nothing cleans them up, and they return in a new namespace of this name.";
    let finding = NAMESPACE
        .fault(namespace.clone(), "forced away", summary)
        .observed_all(evidence);
    vec![
        finding
            .inferred("Only removing its finalizer by force leaves a namespace's contents behind.")
            .remedy(again),
    ]
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    pub fn fixtures() -> [Report; 2] {
        [held_widget().without("Namespace/shop"), held_widget()].map(|it| it.why(WIDGET))
    }

    #[test]
    fn it_is_found_from_the_object_from_the_namespace_and_by_a_deep_check() {
        let cluster = held_widget().without("Namespace/shop");
        for subject in [WIDGET, "sa/shop/default", "ns/shop"] {
            assert_eq!(
                cluster.why(subject).gist(),
                "blocked namespace-forced-away:Namespace/shop",
                "{subject}"
            );
        }
        cluster
            .check_deeply()
            .assert_gist("degraded namespace-forced-away:Namespace/shop");
        cluster.assert_check("ready");
    }

    #[test]
    fn an_unseen_namespace_strands_nothing() {
        Fixture::healthy()
            .forbidding(crate::model::kind::NAMESPACE)
            .why("sa/shop/default")
            .assert_gist("ready");
    }
}
