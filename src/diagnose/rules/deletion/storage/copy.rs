//! Snapshots, clones and restores that still read from a deleted source.

use crate::diagnose::facts::events;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Hold, Lead, Nature, Remedy, Rule};
use crate::model::objects::{ClaimPhase, Pvc, VolumeSnapshot};
use crate::model::{Meta, Object, kind};

pub const RULE: Rule = Rule {
    id: "copy-unfinished",
    description: "A VolumeSnapshot that is not ready, or a PVC that is still being cloned or restored, blocks the \
                  deletion of its source.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn hold(case: &Case, object: &Object, finalizer: &str) -> Option<Hold> {
    let own_name = finalizer.trim_start_matches("snapshot.storage.kubernetes.io/");
    Some(match (object, own_name) {
        (Object::Pvc(claim), "pvc-as-source-protection") => by_snapshots(case, claim),
        (
            _,
            "provisioner.storage.kubernetes.io/cloning-protection"
            | "volumesnapshot-as-source-protection",
        ) => by_claims(case, object.meta()),
        (Object::VolumeSnapshot(snapshot), "volumesnapshot-bound-protection") => {
            let content = snapshot.content().and_then(|id| case.object(&id).present());
            Hold::until_gone(content.filter(|content| content.meta().is_terminating()))
        }
        (Object::VolumeSnapshot(content), _) => {
            let errors = content.status.error.iter();
            Hold::default().observed(errors.map(|it| format!("The driver reports: {}", it.message)))
        }
        _ => return None,
    })
}

fn by_snapshots(case: &Case, source: &Pvc) -> Hold {
    let snapshots = case
        .all_in::<VolumeSnapshot>(kind::VOLUME_SNAPSHOT, &source.metadata.namespace)
        .seen;
    let is_reading = |snapshot: &&VolumeSnapshot| {
        snapshot.spec.source.persistent_volume_claim_name == source.metadata.name
            && snapshot.status.ready_to_use != Some(true)
    };
    let finding = |snapshot: &VolumeSnapshot| {
        let finding = unfinished(case, &snapshot.metadata, &source.metadata)
            .observed("The VolumeSnapshot is not ready to use.");
        match &snapshot.status.error {
            Some(error) => finding
                .of_nature(Nature::Fault)
                .observed(format!("The VolumeSnapshot reports: {}", error.message)),
            None => finding,
        }
    };
    Hold::by(snapshots.into_iter().filter(is_reading).map(finding))
}

fn by_claims(case: &Case, source: &Meta) -> Hold {
    let claims = case.all_in::<Pvc>(kind::PVC, &source.namespace).seen;
    let is_reading = |claim: &&Pvc| {
        claim.status.phase == ClaimPhase::Pending
            && claim
                .spec
                .data_source
                .as_ref()
                .is_some_and(|from| from.kind == source.kind.name && from.name == source.name)
    };
    let finding = |claim: &Pvc| {
        let finding = unfinished(case, &claim.metadata, source).observed("The new PVC is Pending.");
        finding.suspects(
            (!claim.metadata.is_terminating()).then(|| Lead::Working(claim.metadata.id())),
        )
    };
    Hold::by(claims.into_iter().filter(is_reading).map(finding))
}

fn unfinished(case: &Case, copy: &Meta, source: &Meta) -> Finding {
    let id = copy.id();
    let give_up = Remedy::delete(
        format!("Let the copy finish, or cancel it by deleting {id}"),
        &id,
    );
    let summary = format!(
        "{id} is still being created from the deleted {} {}.",
        source.kind, source.name
    );
    RULE.waiting(id.clone(), "copying", summary)
        .since(copy.creation_timestamp)
        .suspects(copy.is_terminating().then(|| Lead::Gone(id.clone())))
        .observed_all(events::last_warning(case, &id).map(|event| events::quote(case, event)))
        .remedy(give_up)
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::deletion::scenes::*;

    fn snapshotted(ready: bool) -> Report {
        bound_claim("Delete")
                .deleting("PersistentVolumeClaim/shop/data", "snapshot.storage.kubernetes.io/pvc-as-source-protection")
                .set("VolumeSnapshot/shop/nightly", &format!("spec: {{source: {{persistentVolumeClaimName: data}}}}, status: {{readyToUse: {ready}}}"))
                .why("pvc/shop/data")
    }

    pub fn fixtures() -> [Report; 2] {
        [false, true].map(snapshotted)
    }

    #[test]
    fn only_a_snapshot_that_is_not_ready_holds_its_source() {
        let [unready, ready] = fixtures();
        unready.assert_gist("blocked copy-unfinished:VolumeSnapshot/shop/nightly");
        ready.assert_gist("blocked claim-terminating:PersistentVolumeClaim/shop/data");
    }

    #[test]
    fn a_pending_restore_is_followed_to_its_own_cause() {
        let report = Fixture::healthy()
            .deleting(
                "VolumeSnapshot/shop/nightly",
                "snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection",
            )
            .set(
                "PersistentVolumeClaim/shop/copy",
                "spec: {storageClassName: gone, dataSource: {kind: VolumeSnapshot, name: nightly}}",
            )
            .why("volumesnapshot/shop/nightly");
        report.assert_gist("blocked object-missing:StorageClass/gone");
    }
}
