//! A foreground deletion, which waits for the dependents that block it.

use super::refill;
use crate::diagnose::consequences::remedies::remove_finalizer;
use crate::diagnose::facts::{contents, owners};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Hold, Lead};
use crate::model::Object;
use crate::model::finalizer::FOREGROUND;

pub fn hold(case: &Case, owner: &Object) -> Hold {
    let dependents = owners::dependents(case, owner.meta());
    let blocks = |dependent: &&Object| {
        owners::reference_to(dependent.meta(), owner.meta())
            .is_some_and(|it| it.block_owner_deletion == Some(true))
    };
    let blocking: Vec<&Object> = dependents.seen.iter().copied().filter(blocks).collect();
    let (refills, old): (Vec<&Object>, Vec<&Object>) = blocking
        .iter()
        .partition(|it| refill::is_refill(case, it.meta(), owner.meta()));
    let newer: Vec<&Object> = old
        .iter()
        .copied()
        .filter(|it| refill::is_newer(it.meta(), owner.meta()))
        .collect();
    let newer = (!newer.is_empty()).then(|| {
        format!(
            "Created after the deletion began: {}.",
            contents::tally(newer)
        )
    });
    let mut hold = Hold::until_gone(old.iter().copied())
        .and(Hold::by(refill::examine(case, owner, &refills)))
        .observed(newer);
    if old
        .iter()
        .any(|dependent| !dependent.meta().is_terminating())
    {
        hold.leads
            .push(Lead::Controller("generic-garbage-collector".into()));
    }
    if blocking.is_empty() {
        hold.inferred.push(
            "No blocking dependent was seen. The garbage collector takes up to 30 s to notice a new kind."
                .into(),
        );
    } else {
        hold.observed.push(format!(
            "Dependents that block the deletion: {}.",
            contents::tally(blocking)
        ));
        hold.remedies.extend(
            remove_finalizer(case, owner, &FOREGROUND.into()).map(|remedy| remedy.cutting_loop()),
        );
    }
    let gaps = dependents.gaps();
    hold.observed((!gaps.is_empty()).then(|| {
        format!(
            "There may be more dependents. Could not list: {}.",
            gaps.join("; ")
        )
    }))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    /// Each ConfigMap is deleted in the foreground, and owns the next.
    fn chain(length: usize) -> Fixture {
        (1..length).fold(
            Fixture::healthy().deleting("ConfigMap/shop/c0", "foregroundDeletion"),
            |cluster, n| {
                let id = format!("ConfigMap/shop/c{n}");
                cluster
                    .deleting(&id, "foregroundDeletion")
                    .owned(&id, &[&format!("v1 ConfigMap c{}", n - 1)])
            },
        )
    }

    #[test]
    fn a_deep_chain_is_followed_to_its_last_dependent() {
        let report = chain(200)
            .deleting("ConfigMap/shop/c199", "example.com/cleanup")
            .why("cm/shop/c0");
        report.assert_gist("blocked finalizer-abandoned:Finalizer/example.com/cleanup");
    }

    #[test]
    fn owners_that_own_each_other_are_a_loop() {
        let report = chain(3)
            .owned("ConfigMap/shop/c0", &["v1 ConfigMap c2"])
            .why("cm/shop/c1");
        report.assert_gist("blocked deletion-held:ConfigMap/shop/c0 (loop)");
    }

    #[test]
    fn a_dependent_that_does_not_block_is_no_cause() {
        let loose =
            "metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: c0, uid: c0}]}";
        let report = chain(1)
            .deleting(WIDGET, "example.com/cleanup")
            .set(WIDGET, loose)
            .why("cm/shop/c0");
        report.assert_gist("blocked deletion-held:ConfigMap/shop/c0");
    }
}
