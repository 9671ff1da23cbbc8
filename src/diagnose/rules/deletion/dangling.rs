//! Owner references that keep nothing alive.

use jiff::SignedDuration;

use crate::diagnose::facts::owners::Owner;
use crate::diagnose::facts::{contents, owners};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Nature, Remedy, Rule};
use crate::model::{Filter, Meta, Object, ObjectId, OwnerReference, Query};

pub const RULE: Rule = Rule {
    id: "owner-dangling",
    description: "Every owner of an object is missing, has another UID, or is in another namespace, so the garbage \
                  collector deletes the object on its next check, at the latest when it restarts. An owner that \
                  cannot be looked up at all is a note. Found by `check --deep`, and by `why` for the object and \
                  what controls it.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

/// One run lists its kinds over this long, so a younger object's owner may be missing only from the list.
const SETTLED: SignedDuration = SignedDuration::from_secs(20);

pub fn survey(case: &Case) -> Vec<Finding> {
    let all = contents::everything(case).seen.into_iter();
    all.filter_map(|object| by_owners(case, object.meta()))
        .collect()
}

/// For `why`. An object goes with its controller, so that one is looked at too.
pub fn examine(case: &Case, id: &ObjectId) -> Option<Finding> {
    const MOST_OWNERS: usize = 5;
    let controller = |meta: &&Meta| match owners::resolve(case, meta, meta.controller()?) {
        Owner::Present(owner) => Some(owner.meta()),
        _ => None,
    };
    case.optionally(|| {
        let line = std::iter::successors(case.peek(id).map(Object::meta), controller);
        line.take(MOST_OWNERS)
            .find_map(|meta| by_owners(case, meta))
    })
}

fn by_owners(case: &Case, meta: &Meta) -> Option<Finding> {
    // A dump's kinds were collected minutes apart, while owners came and went.
    if case.is_dump() || meta.owner_references.is_empty() || meta.is_terminating() {
        return None;
    }
    let resolved: Vec<_> = meta
        .owner_references
        .iter()
        .map(|reference| (reference, owners::resolve(case, meta, reference)))
        .collect();
    if resolved
        .iter()
        .any(|(_, owner)| matches!(owner, Owner::Present(_) | Owner::Unseen))
    {
        return None;
    }
    let elsewhere = |reference: &OwnerReference| {
        let kind = case.resource(reference.kind())?.kind;
        let namesakes = Query::all(kind).filtered(Filter::Name(reference.name.clone()));
        let namesakes = case.optionally(|| case.list::<Object>(namesakes)).seen;
        let mut namesakes = namesakes.into_iter().map(Object::meta);
        namesakes.find(|owner| owner.uid == reference.uid && owner.namespace != meta.namespace)
    };
    let is_settled = resolved
        .iter()
        .all(|(reference, _)| elsewhere(reference).is_some())
        || meta
            .creation_timestamp
            .is_some_and(|made| case.has_lasted(made, SETTLED));
    let explain = |(reference, owner): &(&OwnerReference, Owner)| {
        let named = format!("The owner {} {}", reference.kind, reference.name);
        match (owner, elsewhere(reference)) {
            (Owner::Unresolvable, Some(_)) => {
                format!("{named} is in a namespace, but this object is cluster-scoped.")
            }
            (Owner::Unresolvable, None) => {
                format!("{named} is of a kind that is not served, or that cannot own this object.")
            }
            (_, Some(owner)) => format!(
                "{named} is in the namespace {}, but an owner must be in the same namespace as the object.",
                owner.namespace
            ),
            (_, None) => format!("{named} does not exist with the UID {}.", reference.uid),
        }
    };
    let finding = if resolved
        .iter()
        .all(|(_, owner)| matches!(owner, Owner::Dangling))
    {
        let summary = format!(
            "{} has no valid owner. The garbage collector will delete it on its next check, at the latest after a restart.",
            meta.id()
        );
        RULE.fault(meta.id(), "dangling owner", summary)
            .of_nature(Nature::Overdue)
    } else {
        let summary = format!(
            "{} is never garbage-collected, because its owner cannot be looked up.",
            meta.id()
        );
        RULE.remark(meta.id(), "unknown owner", summary)
    };
    let remedy = Remedy::edit(
        format!(
            "To keep {}, remove or correct its metadata.ownerReferences",
            meta.id()
        ),
        &meta.id(),
    );
    is_settled.then(|| {
        finding
            .observed_all(resolved.iter().map(explain))
            .remedy(remedy)
    })
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    fn owned_by(owners: &[&str]) -> Fixture {
        Fixture::healthy()
            .set("ConfigMap/default/far", "metadata: {}")
            .set("ConfigMap/shop/near", "metadata: {}")
            .owned("Secret/shop/keys", owners)
    }

    pub fn fixtures() -> [Report; 2] {
        ["v1 ConfigMap far", "v1 ConfigMap near"].map(|it| owned_by(&[it]).check_deeply())
    }

    #[test]
    fn an_owner_in_another_namespace_does_not_count() {
        let report = owned_by(&["v1 ConfigMap far"]).check_deeply();
        report.assert_gist("degraded owner-dangling:Secret/shop/keys");
        assert!(report.says("is in the namespace default"));
    }

    #[test]
    fn why_shows_it_for_the_object_and_for_what_that_controls() {
        let with_part =
            |owner| owned_by(&[owner]).owned("ConfigMap/shop/part", &["v1 Secret keys"]);
        for subject in ["secret/shop/keys", "cm/shop/part"] {
            with_part("v1 ConfigMap far")
                .why(subject)
                .assert_gist("blocked owner-dangling:Secret/shop/keys");
            with_part("v1 ConfigMap near")
                .why(subject)
                .assert_gist("ready");
        }
    }

    #[test]
    fn a_restored_owner_has_another_uid() {
        let cluster =
            owned_by(&["v1 ConfigMap near"]).set("ConfigMap/shop/near", "metadata: {uid: new}");
        cluster
            .check_deeply()
            .assert_gist("degraded owner-dangling:Secret/shop/keys");
    }

    #[test]
    fn one_owner_that_exists_or_may_exist_keeps_it() {
        owned_by(&["v1 ConfigMap far", "v1 ConfigMap near"])
            .check_deeply()
            .assert_gist("ready");
        owned_by(&["v1 ConfigMap far"])
            .forbidding(crate::model::kind::CONFIG_MAP)
            .check_deeply()
            .assert_gist("ready");
        let report = owned_by(&["example.com/v1 Unserved thing"]).check_deeply();
        assert!(report.gist() == "ready" && report.says("never garbage-collected"));
    }
}
