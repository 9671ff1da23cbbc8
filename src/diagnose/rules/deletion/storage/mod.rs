//! Claims, volumes, attachments and snapshots that do not go.

mod attachment;
pub mod claim;
pub mod copy;
pub mod holder;
pub mod volume;

pub use self::attachment::by_attachments;

use super::hold::Hold;
use crate::diagnose::facts::storage;
use crate::diagnose::knowledge::Case;
use crate::model::Object;
use crate::model::finalizer::{PV_PROTECTION, PVC_PROTECTION};

/// What a storage finalizer is right to wait for. Empty for any other.
pub fn hold(case: &Case, object: &Object, finalizer: &str) -> Hold {
    let own_name = finalizer
        .strip_prefix("snapshot.storage.kubernetes.io/")
        .unwrap_or(finalizer);
    match (object, own_name) {
        (Object::Pvc(claim), PVC_PROTECTION) => holder::hold(case, claim),
        (Object::Pvc(claim), "pvc-as-source-protection") => copy::by_snapshots(case, claim),
        (
            _,
            "provisioner.storage.kubernetes.io/cloning-protection"
            | "volumesnapshot-as-source-protection",
        ) => copy::by_claims(case, object.meta()),
        (Object::VolumeSnapshot(snapshot), "volumesnapshot-bound-protection") => {
            let content = snapshot.content().and_then(|id| case.object(&id).present());
            Hold::until_gone(content.filter(|content| content.meta().is_terminating()))
        }
        (Object::VolumeSnapshot(content), _) => Hold::default().observed(
            content
                .status
                .error
                .iter()
                .map(|error| format!("The driver reports: {}", error.message)),
        ),
        (Object::Pv(volume), _) if finalizer != PV_PROTECTION => {
            let of_volume = storage::attachments(case, |it| {
                it.spec.source.persistent_volume_name == volume.metadata.name
            });
            by_attachments(case, &of_volume.seen)
        }
        (Object::VolumeAttachment(attachment), _) => attachment::hold(case, attachment),
        _ => Hold::default(),
    }
}
