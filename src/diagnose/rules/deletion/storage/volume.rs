//! A terminating volume.

use crate::diagnose::consequences::remedies;
use crate::diagnose::facts::storage;
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules::deletion::{held, terminating};
use crate::diagnose::vocabulary::{Finding, Hold, Lead, Remedy, Rule, words};
use crate::model::objects::{Pv, Pvc, VolumePhase};
use crate::model::{Known, Object};

pub const RULE: Rule = Rule {
    id: "volume-terminating",
    description: "A PersistentVolume was deleted and is still there. It waits for its claim, then for its \
                  attachments, then for the driver to delete the disk.",
    #[cfg(test)]
    fixtures: tests::own_fixtures,
};

pub const IN_USE: Rule = Rule {
    id: "claim-holds-volume",
    description: "A volume was deleted while a claim is bound to it. Both go on working, and the volume goes when \
                  the claim does.",
    #[cfg(test)]
    fixtures: tests::in_use_fixtures,
};

pub fn examine(case: &Case, object: &Object, volume: &Pv) -> Finding {
    let meta = &volume.metadata;
    let (summary, hold) = if volume.status.phase == VolumePhase::Bound {
        let summary = format!(
            "It was deleted, and stays while it is Bound. Once its claim goes, {}.",
            storage::fate(volume)
        );
        (
            summary,
            by_claim(case, volume).and(held::awaiting_their_turn(case, object)),
        )
    } else {
        let summary = format!(
            "It was deleted, and is {:?} with the reclaim policy {:?}.",
            volume.status.phase, volume.spec.reclaim_policy
        );
        (summary, held::by_finalizers(case, object))
    };
    let finding = terminating::opening(&RULE, case, meta, summary)
        .observed_all(volume.status.message.non_empty());
    hold.onto(finding).remedies(remedies::retain(volume))
}

fn by_claim(case: &Case, volume: &Pv) -> Hold {
    match storage::claim_of(case, volume) {
        Known::Present(claim) if claim.metadata.is_terminating() => {
            Hold::default().suspecting(Lead::Gone(claim.metadata.id()))
        }
        Known::Present(claim) => Hold::by([in_use(case, volume, claim)]),
        Known::Absent => Hold::default()
            .suspecting(Lead::Controller("persistent-volume-binder".into()))
            .observed(["Its claim is gone, but it has not been marked Released.".to_owned()]),
        Known::Unseen(gap) => Hold::default().observed([format!("Its claim is unseen ({gap}).")]),
    }
}

fn in_use(case: &Case, volume: &Pv, claim: &Pvc) -> Finding {
    let id = claim.metadata.id();
    let users = case.optionally(|| storage::holders(case, claim)).seen;
    let used = (!users.is_empty()).then(|| {
        format!(
            "Used by {}.",
            words::some_of(users.iter().map(|pod| pod.metadata.id()))
        )
    });
    let summary = format!(
        "It is bound to a deleted volume, and works as before. Once it goes, {}.",
        storage::fate(volume)
    );
    let delete = Remedy::delete("If the volume is meant to go, delete this claim", &id);
    let finding = IN_USE
        .fault(id, "holds the volume", summary)
        .since(volume.metadata.deletion_timestamp)
        .observed(format!(
            "The volume {} is Bound to it.",
            volume.metadata.name
        ))
        .observed_all(used);
    finding.remedies(remedies::retain(volume)).remedy(delete)
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    const PV: &str = "PersistentVolume/disk";
    const PROVISIONER: &str = "external-provisioner.volume.kubernetes.io/finalizer";

    fn released(finalizer: &str) -> Fixture {
        bound_claim("Delete")
            .without("PersistentVolumeClaim/shop/data")
            .deleting(PV, finalizer)
            .set(PV, "status: {phase: Released}")
    }

    pub fn own_fixtures() -> [Report; 2] {
        [released(PROVISIONER).why(PV), bound_claim("Delete").why(PV)]
    }

    pub fn in_use_fixtures() -> [Report; 2] {
        let bound = bound_claim("Delete").deleting(PV, PROVISIONER);
        [bound.why(PV), released(PROVISIONER).why(PV)]
    }

    #[test]
    fn while_it_is_bound_only_its_claim_counts() {
        let cluster = bound_claim("Delete")
            .deleting(PV, &format!("kubernetes.io/pv-protection, {PROVISIONER}"));
        cluster
            .why(PV)
            .assert_gist("blocked claim-holds-volume:PersistentVolumeClaim/shop/data");
    }

    #[test]
    fn the_provisioner_of_its_own_driver_is_followed() {
        let stopped = |cluster: Fixture, name: &str| {
            let place = format!("ops/{name}");
            let sidecar = "spec: {template: {spec: {containers: [{name: csi-provisioner}]}}}";
            cluster
                .deployed(&place)
                .set(&format!("Deployment/{place}"), sidecar)
                .scaled_to_zero(&place)
        };
        let cluster = stopped(
            released(PROVISIONER).set("CSIDriver/nfs.csi.k8s.io", "metadata: {}"),
            "nfs-controller",
        );
        cluster
            .why(PV)
            .assert_gist("blocked volume-terminating:PersistentVolume/disk");
        let report = stopped(cluster, "acme-controller").why(PV);
        report.assert_gist("blocked scaled-to-zero:Deployment/ops/acme-controller");
        assert!(report.says("and its disk are destroyed"));
    }

    #[test]
    fn a_failing_detach_is_quoted() {
        let attachment = "spec: {nodeName: node-a, source: {persistentVolumeName: disk}}, status: {detachError: {message: busy}}";
        let cluster = released("external-attacher/acme")
            .deleting("VolumeAttachment/link", "external-attacher/acme");
        let report = cluster.set("VolumeAttachment/link", attachment).why(PV);
        report.assert_gist("blocked deletion-held:VolumeAttachment/link");
        assert!(report.says("The detach fails: busy"));
    }
}
