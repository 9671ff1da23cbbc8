//! Data that the work would let be destroyed, by the model of consequences.

use itertools::Itertools;

use super::{at_most_some, named_pods};
use crate::diagnose::consequences::{self, Loss, LossTiming, Reach, remedies};
use crate::diagnose::facts::{eviction, storage, system};
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::startup::applications;
use crate::diagnose::vocabulary::{Change, ControllerRef, Examined, Maintenance, Rule};
use crate::model::kind;
use crate::model::objects::{Node, Pod, Pvc};

pub const RULE: Rule = Rule {
    id: "data-loss-released",
    description: "The work would let a deletion finish that destroys data, as when only a running pod still holds a \
        deleted PVC.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn foresee(case: &Case, maintenance: &Maintenance) -> Examined {
    if !case.is_reachable() {
        return Examined::default();
    }
    let changes = match maintenance {
        Maintenance::Drain(_) => {
            let pods = named_pods(case, maintenance)
                .into_iter()
                .filter(|pod| eviction::is_drained(pod));
            pods.map(|pod| Change::Evict(pod.metadata.id())).collect()
        }
        _ => restarts(case, maintenance),
    };
    let cost = consequences::cost(case, &changes, Reach::Everything);
    let finding = |loss: &Loss| {
        let lead = if loss.timing == LossTiming::Possibly {
            "may"
        } else {
            "would"
        };
        let summary = format!(
            "The {maintenance} {lead} let a deletion finish, and then {}.",
            loss.fate
        );
        RULE.fault(loss.object.clone(), "data would be lost", summary)
            .observed(format!(
                "The order of the deletion: {}.",
                loss.chain.iter().rev().join(", then ")
            ))
            .remedies(remedies::keep(case, loss))
    };
    let losses = cost
        .losses
        .iter()
        .filter(|loss| loss.timing != LossTiming::Nearer && !is_ephemeral(case, loss));
    let gap = cost.gaps.iter().map(|(_, gap)| gap.clone()).min();
    Examined {
        gap,
        ..Examined::impaired(at_most_some(losses.map(finding).collect()))
    }
}

/// A generic ephemeral volume is meant to go with its pod.
fn is_ephemeral(case: &Case, loss: &Loss) -> bool {
    let claim = loss
        .handle
        .as_ref()
        .and_then(|id| case.peek(id))
        .map(|it| it.meta());
    claim.is_some_and(|it| {
        it.controller().is_some_and(|owner| {
            owner.kind() == kind::POD && it.name.starts_with(&format!("{}-", owner.name))
        })
    })
}

/// Of all that a restart does, what can bear on a deletion that is pending.
fn restarts(case: &Case, maintenance: &Maintenance) -> Vec<Change> {
    let pending = consequences::pending(case, Reach::Everything);
    if pending.is_empty() {
        return Vec::new();
    }
    let claims = pending
        .losses
        .iter()
        .filter_map(|loss| case.get::<Pvc>(loss.handle.as_ref()?).present());
    let holders = claims.flat_map(|claim| storage::holders(case, claim).seen);
    // A failing controller may work once it is started again.
    let pods = holders.chain(applications::troubled_pods(case, "").seen);
    let restarted = |pod: &Pod| {
        maintenance
            .affects(&pod.spec.node_name)
            .then(|| Change::Restart(pod.metadata.id()))
    };
    // A starting API server also gives the built-in controllers their roles back.
    let nodes = case.all::<Node>(kind::NODE).seen;
    let reaches_control_plane = maintenance.nodes().is_empty()
        || nodes
            .iter()
            .any(|node| node.is_control_plane() && maintenance.affects(&node.metadata.name));
    let revived = Change::Revive(ControllerRef::BuiltIn(system::CONTROLLER_MANAGER.into()));
    pods.filter_map(restarted)
        .chain(reaches_control_plane.then_some(revived))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::super::scenes::*;
    use crate::diagnose::fixture::{Fixture, Report};

    fn held(policy: &str) -> Fixture {
        running(Fixture::healthy(), "db", &["node-a"], "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]").with(&format!("
            id: PersistentVolumeClaim/shop/data
            metadata: {{deletionTimestamp: -1h, finalizers: [kubernetes.io/pvc-protection]}}
            spec: {{volumeName: pv-data}}
            status: {{phase: Bound}}
            ---
            id: PersistentVolume/pv-data
            spec: {{persistentVolumeReclaimPolicy: {policy}, claimRef: {{namespace: shop, name: data, uid: data}}, csi: {{driver: disk.example}}}}
            status: {{phase: Bound}}"))
    }

    pub fn fixtures() -> [Report; 2] {
        ["Delete", "Retain"].map(|policy| restart(held(policy)))
    }

    #[test]
    fn a_drain_and_an_upgrade_release_it_too() {
        for foresee in [drain, upgrade] {
            assert!(
                foresee(held("Delete"))
                    .outline()
                    .contains("data-loss-released:PersistentVolume/pv-data")
            );
        }
    }
}
