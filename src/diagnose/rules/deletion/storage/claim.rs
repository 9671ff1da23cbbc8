//! A terminating claim, and what will become of its data.

use crate::diagnose::facts::storage;
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::deletion::{held, terminating};
use crate::diagnose::vocabulary::{Basis, Finding, Remedy, Repair, Rule, words};
use crate::model::objects::{Pvc, ReclaimPolicy};
use crate::model::{Known, Object};

pub const RULE: Rule = Rule {
    id: "claim-terminating",
    description: "A PVC was deleted and still exists. The rule says what the reclaim policy will do when the \
                  deletion finishes, and which pods cannot be scheduled because of it.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn examine(case: &Case, object: &Object, claim: &Pvc) -> Finding {
    let summary = format!(
        "{} was deleted, and no new pod can use it.{}",
        object.id(),
        outlook(case, claim)
    );
    let mut finding = terminating::opening(&RULE, case, &claim.metadata, summary);
    let users = case.optionally(|| storage::users(case, claim)).seen;
    let kept_out: Vec<_> = users
        .iter()
        .filter(|pod| pod.spec.node_name.is_empty() && pod.is_active())
        .map(|pod| &pod.metadata.name)
        .collect();
    if !kept_out.is_empty() {
        finding = finding.observed(format!(
            "These pods need the PVC and cannot be scheduled, but do not block its deletion: {}.",
            words::some_of(kept_out)
        ));
    }
    let volume = storage::volume_of(case, claim).present();

    if volume.is_some_and(|volume| volume.spec.reclaim_policy == ReclaimPolicy::Recycle)
        && storage::holders(case, claim)
            .seen
            .iter()
            .any(|pod| pod.is_active())
    {
        finding = finding.caution(Basis::Observed, "The reclaim policy is Recycle and a pod is running. If the PVC's finalizer is removed, the files are wiped while the pod uses them.");
    }
    held::by_finalizers(case, object).onto(finding)
}

/// What follows once the claim goes, unless that is a loss that was seen, which is told as a caution.
fn outlook(case: &Case, claim: &Pvc) -> String {
    match storage::volume_of(case, claim) {
        Known::Present(volume) if volume.spec.reclaim_policy.destroys_data() => String::new(),
        Known::Present(volume) => {
            format!(" When the deletion finishes, {}.", storage::fate(volume))
        }
        Known::Absent => " No PV is bound to it.".to_owned(),
        Known::Unseen(gap) => format!(
            " PV {} could not be read ({gap}), so the data may be destroyed with the PVC.",
            claim.spec.volume_name
        ),
    }
}

/// `None` where a new claim could not take its place.
pub fn rescue(case: &Case, claim: &Pvc) -> Option<Remedy> {
    let id = claim.metadata.id();
    storage::volume_of(case, claim).present()?;
    (!terminating::is_home_going(case, &claim.metadata)).then(|| {
        Remedy::irreversible(format!(
            "If PVC {} was deleted by mistake, keep its data: set its PV to Retain, delete the pods that use it, and bind a new PVC to that PV",
            id.name
        ))
        .repair(Repair::RescueClaim(id))
    })
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    pub fn fixtures() -> [Report; 2] {
        [deleted_claim("Retain"), bound_claim("Retain")].map(|it| it.why("pvc/shop/data"))
    }

    #[test]
    fn it_says_what_the_reclaim_policy_will_do() {
        let report = |policy| deleted_claim(policy).in_use().why("pvc/shop/data");
        assert!(report("Delete").says("disk (5Gi) and its disk are destroyed"));
        assert!(report("Delete").says("switch PV disk to Retain"));
        assert!(report("Recycle").says("wiped while the pod uses them"));
        assert!(report("Retain").says("keeps its data"));
        assert!(!report("Retain").says("switch PV disk to Retain"));
    }

    #[test]
    fn an_unseen_volume_may_be_destroyed() {
        assert!(
            deleted_claim("Retain")
                .forbidding(crate::model::kind::PV)
                .why("pvc/shop/data")
                .says("may be destroyed")
        );
    }
}
