//! Data that is bound to be destroyed, from the first second that this is so.

use std::collections::BTreeSet;

use itertools::Itertools;
use jiff::SignedDuration;

use super::dangling;
use super::storage::reclaim;
use crate::diagnose::consequences::{self, Loss, Reach, remedies};
use crate::diagnose::facts::finalizers::{self, ControllerState};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::catalogue::Stake;
use crate::diagnose::vocabulary::{Depth, Finding, Nature, Rule, words};
use crate::model::finalizer::PROVISIONER;
use crate::model::{Object, ObjectId, kind};

pub const RULE: Rule = Rule {
    id: "data-loss-pending",
    description: "A PVC, PV, snapshot or storage resource is not being deleted itself, but its data will be \
                  destroyed automatically: its namespace, owner or CRD was deleted, its StatefulSet was scaled \
                  down, or its PV is Released. One that is Terminating is a warning too, under its own rule. So is \
                  one whose only owner is of a kind that is not served, because installing that CRD deletes it. \
                  Ephemeral volumes are left out.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

/// A mass delete has thousands. The last finding counts the rest.
const MOST_REPORTED: usize = 20;
/// Watches of two kinds are not of one instant, so a new object may be seen before its new owner.
const SETTLED: SignedDuration = SignedDuration::from_secs(20);
/// A driver that works has deleted a released volume by then, and there was nothing to be done about it.
const RECLAIM_TIME: SignedDuration = SignedDuration::from_secs(30);

pub fn survey(case: &Case, depth: Depth) -> Vec<Finding> {
    let reach = if depth == Depth::Deep {
        Reach::Everything
    } else {
        Reach::Watched
    };
    let pending = case.optionally(|| consequences::pending(case, reach));
    let mut met = BTreeSet::new();
    let mut losses = pending
        .losses
        .iter()
        .filter(|loss| is_alarming(case, loss) && met.insert(loss.chain.first()));
    let reported = losses
        .by_ref()
        .take(MOST_REPORTED)
        .filter_map(|loss| Some((loss, case.object(loss.chain.first()?).present()?)));
    let mut findings: Vec<Finding> = reported
        .flat_map(|(loss, object)| match object.meta().is_terminating() {
            true => case.why_not_gone(object),
            false => vec![finding(case, object.id(), loss)],
        })
        .map(|finding| finding.of_nature(Nature::Overdue))
        .collect();
    let rest = words::some_of(losses.filter_map(|loss| loss.chain.first()));
    if let Some(last) = findings.pop() {
        findings.push(last.observed_all(
            (!rest.is_empty()).then(|| format!("Data will also be destroyed for {rest}.")),
        ));
    }
    findings.extend(consequences::unserved::findings(case, reach, &RULE));
    findings
}

/// For `why`: what is due to happen to the data of an object that looks untouched.
pub fn examine(case: &Case, id: &ObjectId) -> Option<Finding> {
    let object = case
        .object(id)
        .present()
        .filter(|object| !object.meta().is_terminating())?;
    let holds_data = matches!(
        object,
        Object::Pvc(_) | Object::Pv(_) | Object::VolumeSnapshot(_)
    );
    if !holds_data && finalizers::teardown::destructive(case, object).is_empty() {
        return None;
    }
    let pending = case.optionally(|| consequences::pending(case, Reach::Everything));
    let loss = pending
        .losses
        .iter()
        .find(|loss| loss.object == *id || loss.handle.as_ref() == Some(id))?;
    Some(finding(case, id.clone(), loss).caused_by(dangling::examine(case, id)))
}

fn is_alarming(case: &Case, loss: &Loss) -> bool {
    let stored = |id: &ObjectId| case.peek(id);
    let Some(first) = loss
        .chain
        .first()
        .and_then(stored)
        .filter(|_| loss.stake == Stake::Data)
    else {
        return false;
    };
    let meta = first.meta();
    let is_ephemeral = meta.controller().is_some_and(|owner| {
        owner.kind() == kind::POD && meta.name.starts_with(&format!("{}-", owner.name))
    });
    let has_lasted =
        |moment: Option<_>, span| moment.is_none_or(|moment| case.has_lasted(moment, span));
    match first {
        Object::Pvc(_) if is_ephemeral => false,
        Object::Pv(volume) => {
            let state =
                case.optionally(|| finalizers::controller_state(case, first, &PROVISIONER.into()));
            !matches!(state, ControllerState::Able | ControllerState::Outside)
                || has_lasted(volume.status.last_phase_transition_time, RECLAIM_TIME)
        }
        // It all began with an owner that is not there.
        _ if !meta.is_terminating() && loss.chain.last().and_then(stored).is_none() => {
            !case.is_dump() && has_lasted(meta.creation_timestamp, SETTLED)
        }
        _ => true,
    }
}

fn finding(case: &Case, id: ObjectId, loss: &Loss) -> Finding {
    let state = |cause: &ObjectId| match case.peek(cause) {
        Some(cause) if cause.meta().is_terminating() => format!("{} is being deleted", cause.id()),
        Some(Object::Pv(_)) => format!("The PVC of {cause} was deleted"),
        Some(Object::Workload(_)) => format!("{cause} was scaled down"),
        Some(_) => format!("The owner of {cause} no longer exists"),
        None => format!("{cause} no longer exists"),
    };
    let cause = loss.chain.last().map(state).unwrap_or_default();
    let summary = format!("{cause}. Unless you act, {}.", loss.fate);
    let path = loss.chain.iter().rev().join(", then ");
    let hold = case
        .peek(&id)
        .map(|it| reclaim::hold(case, it))
        .unwrap_or_default();
    let finding = RULE.fault(id, "data will be destroyed", summary);
    let finding =
        finding.observed_all((loss.chain.len() > 1).then(|| format!("Deletion order: {path}.")));
    hold.onto(finding.remedies(remedies::keep(case, loss)))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;
    use crate::diagnose::vocabulary::{Report, Risk};

    const CLAIM: &str = "PersistentVolumeClaim/shop/data";

    fn next_in_line(policy: &str) -> Fixture {
        bound_claim(policy)
            .running("shop/db", "node-a")
            .deleting("Pod/shop/db", "example.com/flush")
            .deleting("Namespace/shop", "")
    }

    pub fn fixtures() -> [Report; 2] {
        ["Delete", "Retain"].map(|policy| next_in_line(policy).check())
    }

    #[test]
    fn a_claim_in_a_terminating_namespace_is_next_in_line() {
        let [destroyed, retained] = fixtures();
        destroyed.assert_gist(format!("degraded data-loss-pending:{CLAIM}"));
        let report = next_in_line("Delete").why(CLAIM);
        assert!(report.says("Namespace shop is being deleted"));
        assert!(report.says("unwedge repair retain persistentvolume/disk"));
        retained.assert_gist("ready");
        next_in_line("Retain").why(CLAIM).assert_gist("ready");
    }

    #[test]
    fn a_deleted_claim_warns_from_its_first_second() {
        let cluster = deleted_claim("Delete")
            .set(CLAIM, "metadata: {deletionTimestamp: -0s}")
            .in_use();
        cluster.assert_check("degraded claim-held-by-pod:Pod/shop/db");
    }

    #[test]
    fn an_ephemeral_volume_is_meant_to_go_with_its_pod() {
        let cluster = bound_claim("Delete")
            .without(CLAIM)
            .set(
                "PersistentVolumeClaim/shop/db-scratch",
                "spec: {volumeName: disk}, status: {phase: Bound}",
            )
            .set(
                "PersistentVolume/disk",
                "spec: {claimRef: {name: db-scratch, uid: db-scratch}}",
            )
            .running("shop/db", "node-a")
            .deleting("Pod/shop/db", "")
            .owned("PersistentVolumeClaim/shop/db-scratch", &["v1 Pod db"]);
        cluster.assert_check("ready");
    }

    #[test]
    fn a_remedy_that_frees_the_loss_says_so_and_comes_after_the_one_that_averts_it() {
        let report = deleted_claim("Delete")
            .without("ClusterRoleBinding/system:controller:pvc-protection-controller")
            .why(CLAIM);
        let root = report
            .findings
            .iter()
            .find(|it| it.blocked_by.is_empty())
            .unwrap();
        let [keep, restore] = &root.remedies[..] else {
            panic!("{:?}", root.remedies)
        };
        assert_eq!(
            (keep.risk, restore.risk),
            (Risk::Reversible, Risk::Irreversible)
        );
        assert!(
            restore.destroys[0].contains("disk")
                && restore
                    .command
                    .as_ref()
                    .unwrap()
                    .starts_with("unwedge restore ")
        );
    }

    #[test]
    fn scaling_down_is_advised_only_after_the_other_claims_are_safe() {
        let remedies = |policy| {
            let report = database(policy)
                .deleting(
                    "PersistentVolumeClaim/shop/data-db-0",
                    "kubernetes.io/pvc-protection",
                )
                .why("pvc/shop/data-db-0");
            report.findings.last().unwrap().remedies.clone()
        };
        let [.., spare, scale] = &remedies("Delete")[..] else {
            panic!()
        };
        assert!(
            spare.summary.contains("whenScaled") && spare.summary.contains("data-db-1"),
            "{spare:?}"
        );
        assert!(
            scale.destroys.iter().any(|loss| loss.contains("pv-1")),
            "{scale:?}"
        );
        assert!(!format!("{:?}", remedies("Retain")).contains("pv-1"));
    }
}
