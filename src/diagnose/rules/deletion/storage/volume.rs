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
    description: "A PV was deleted and still exists. The PV waits for its PVC, then for its VolumeAttachments, \
                  then for the driver to delete the disk.",
    #[cfg(test)]
    fixtures: tests::own_fixtures,
};

pub const IN_USE: Rule = Rule {
    id: "claim-holds-volume",
    description: "A PV was deleted while a PVC is bound to it. Both keep working, and the PV's deletion finishes \
                  when the PVC is deleted.",
    #[cfg(test)]
    fixtures: tests::in_use_fixtures,
};

pub fn examine(case: &Case, object: &Object, volume: &Pv) -> Finding {
    let meta = &volume.metadata;
    let (summary, hold) = if volume.status.phase == VolumePhase::Bound {
        let summary = format!(
            "PV {} was deleted, but stays while it is Bound. When its PVC is deleted, {}.",
            meta.name,
            storage::fate(volume)
        );
        (
            summary,
            by_claim(case, volume).and(held::awaiting_their_turn(case, object)),
        )
    } else {
        let summary = format!(
            "PV {} was deleted, and is {:?} with the reclaim policy {:?}.",
            meta.name, volume.status.phase, volume.spec.reclaim_policy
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
            .observed([
                "The PVC no longer exists, but the PV has not been marked Released.".to_owned(),
            ]),
        Known::Unseen(gap) => {
            Hold::default().observed([format!("The PVC of this PV could not be read ({gap}).")])
        }
    }
}

fn in_use(case: &Case, volume: &Pv, claim: &Pvc) -> Finding {
    let id = claim.metadata.id();
    let users = case.optionally(|| storage::holders(case, claim)).seen;
    let used = (!users.is_empty()).then(|| {
        format!(
            "The PVC is used by {}.",
            words::some_of(users.iter().map(|pod| pod.metadata.id()))
        )
    });
    let summary = format!(
        "PVC {} still works, but is bound to a deleted PV. When the PVC is deleted, {}.",
        id.path(),
        storage::fate(volume)
    );
    let delete = Remedy::delete("If you want the PV deleted, delete this PVC", &id);
    let finding = IN_USE
        .fault(id, "bound to the PV", summary)
        .since(volume.metadata.deletion_timestamp)
        .observed(format!("PV {} is Bound to this PVC.", volume.metadata.name))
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
