//! A controller that keeps creating the dependents that a foreground deletion waits to see gone.

use jiff::SignedDuration;

use crate::diagnose::consequences::remedies::remove_finalizer;
use crate::diagnose::facts::contents;
use crate::diagnose::facts::finalizers::{self, FinalizerController};
use crate::diagnose::knowledge::{Case, PATIENCE};
use crate::diagnose::vocabulary::{Finding, Remedy, Rule, words};
use crate::model::finalizer::FOREGROUND;
use crate::model::{Meta, Object};

pub const RULE: Rule = Rule {
    id: "dependents-recreated",
    description: "A foreground deletion waits until no dependent is left, and a controller that ignores the \
                  deletion re-creates each one. The sign is blocking dependents that were created in the last two \
                  minutes, after the deletion began.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

/// A controller may finish the round that it was in when the deletion began.
const LAST_ROUND: SignedDuration = SignedDuration::from_secs(5);

pub fn is_newer(dependent: &Meta, owner: &Meta) -> bool {
    let times = dependent.creation_timestamp.zip(owner.deletion_timestamp);
    times.is_some_and(|(created, deleted)| created.duration_since(deleted) >= LAST_ROUND)
}

/// One that has been there for long is held by something of its own.
pub fn is_refill(case: &Case, dependent: &Meta, owner: &Meta) -> bool {
    is_newer(dependent, owner)
        && dependent
            .creation_timestamp
            .is_some_and(|at| !case.has_lasted(at, PATIENCE))
}

pub fn examine(case: &Case, owner: &Object, refills: &[&Object]) -> Option<Finding> {
    let newest = refills
        .iter()
        .max_by_key(|it| it.meta().creation_timestamp)?;
    let (id, meta) = (owner.id(), newest.meta());
    let delay = meta
        .creation_timestamp?
        .duration_since(owner.meta().deletion_timestamp?);
    let creator = meta.managed_fields.iter().min_by_key(|it| it.time);
    let by = creator
        .map(|it| format!(", by the field manager {}", it.manager))
        .unwrap_or_default();
    let finding = match finalizers::creator_of(case, owner, creator.map(|it| &it.manager)) {
        FinalizerController::Workload {
            id: workload,
            clues,
        } => {
            let summary = format!(
                "{workload} keeps re-creating the dependents of {id}, so the foreground deletion never finishes."
            );
            let guess = format!(
                "{workload} is assumed to create the dependents: {}.",
                clues.join("; ")
            );
            RULE.fault(workload, "re-creates dependents", summary)
                .inferred(guess)
        }
        _ => {
            let summary = format!(
                "A controller keeps re-creating the dependents of {id}, so the foreground deletion never finishes."
            );
            RULE.fault(id.clone(), "dependents re-created", summary)
        }
    };
    let finding = finding
        .since(owner.meta().deletion_timestamp)
        .observed(format!("Created after the deletion began: {}.", contents::tally(refills.iter().copied())))
        .observed(format!("{} was created {} after the deletion began{by}.", meta.id(), words::span(delay)))
        .inferred("Once the owner no longer exists, the controller stops creating dependents, and the garbage collector deletes the rest.")
        .remedies(remove_finalizer(case, owner, &FOREGROUND.into()));
    Some(finding.remedy(Remedy::reversible("Use a release of the controller that skips objects with a deletionTimestamp, or delete such objects with --cascade=background")))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    const PART: &str = "ConfigMap/shop/part";

    fn with_part(deleted: &str, created: &str) -> Fixture {
        Fixture::healthy()
            .deleting(WIDGET, "foregroundDeletion")
            .set(WIDGET, &format!("metadata: {{deletionTimestamp: {deleted}}}"))
            .deleting(PART, "other.io/flush")
            .owned(PART, &["example.com/v1 Widget orders"])
            .set(PART, &format!("metadata: {{creationTimestamp: {created}, managedFields: [{{manager: keeper}}]}}"))
    }

    pub fn fixtures() -> [Report; 2] {
        ["-5s", "-59s"].map(|created| with_part("-1m", created).why(WIDGET))
    }

    #[test]
    fn the_root_is_the_controller_if_that_is_found() {
        let cluster = with_part("-1m", "-5s");
        cluster
            .why(WIDGET)
            .assert_gist("blocked dependents-recreated:Widget/shop/orders");
        let report = cluster.deployed("ops/keeper").why(WIDGET);
        report.assert_gist("blocked dependents-recreated:Deployment/ops/keeper");
        assert!(report.says("Remove foregroundDeletion"));
    }

    #[test]
    fn a_newer_dependent_that_is_stuck_itself_is_followed() {
        let report = with_part("-1h", "-30m").why(WIDGET);
        report.assert_gist("blocked finalizer-abandoned:Finalizer/other.io/flush");
        assert!(report.says("Created after the deletion began"));
    }
}
