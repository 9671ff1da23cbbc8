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
    description: "An object is stored in a namespace that does not exist. The object cannot be edited, so its \
                  finalizers cannot be removed. `check --deep` finds these in every kind.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub const NAMESPACE: Rule = Rule {
    id: "namespace-forced-away",
    description: "A namespace no longer exists, but objects are still stored in it. This happens when its \
                  finalizer is removed by force. Nothing cleans the objects up, and they reappear in a new \
                  namespace of that name.",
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
    let summary = format!(
        "{} is still stored, but its namespace no longer exists. Every edit is denied, so no finalizer can be removed.",
        object.id()
    );
    let finding = OBJECT
        .fault(object.id(), "namespace missing", summary)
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
        "Still stored in {namespace}: {}.",
        contents::tally(left.seen.iter().copied())
    );
    let evidence = [stored].into_iter().chain(
        left.gaps()
            .into_iter()
            .map(|gap| format!("Could not list: {gap}.")),
    );
    if case.profile.is_system_namespace(&namespace.name) {
        return missing::examine(case, namespace)
            .into_iter()
            .map(|finding| finding.observed_all(evidence.clone()))
            .collect();
    }
    let again = Remedy::reversible(
        "Create the namespace again, clean up what is left in it, then delete it and let the deletion finish",
    )
    .command(kubectl(&["create", "namespace", &namespace.name]))
    .repair(Repair::Restore(namespace.clone()));
    let summary = format!(
        "{namespace} no longer exists, but its objects do. Nothing cleans them up, and they reappear in a new namespace of this name."
    );
    let finding = NAMESPACE
        .fault(namespace.clone(), "force-deleted", summary)
        .observed_all(evidence);
    vec![
        finding
            .inferred("The namespace's finalizer was removed by force: nothing else leaves its objects behind.")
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
