//! The remedies that more than one rule proposes.

use serde_json::json;

use super::loss::Loss;
use crate::diagnose::facts::finalizers::teardown;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Remedy, Repair, Risk, kubectl_on};
use crate::model::objects::Pv;
use crate::model::{Object, Text, kind};

/// `None` if it keeps its data already.
pub fn retain(volume: &Pv) -> Option<Remedy> {
    let (id, patch) = (
        volume.metadata.id(),
        r#"{"spec":{"persistentVolumeReclaimPolicy":"Retain"}}"#,
    );
    volume.spec.reclaim_policy.destroys_data().then(|| {
        Remedy::new(
            Risk::Reversible,
            format!("To keep the data, first switch PV {} to Retain", id.name),
        )
        .command(kubectl_on("patch", &id, &["-p", patch]))
        .repair(Repair::Retain(id))
    })
}

/// `None` where the catalogue says that removal destroys.
pub fn remove_finalizer(case: &Case, object: &Object, name: &Text) -> Option<Remedy> {
    let (id, entry) = (
        object.id(),
        case.knowledge.finalizers.find(object.meta().kind, name),
    );
    let summary = match entry {
        Some(entry) if entry.removal_destroys => return None,
        Some(entry) if entry.removal_keeps => {
            format!(
                "To keep what {id} manages, remove {name} from it, which {}",
                entry.removal
            )
        }
        Some(entry) => format!("Remove {name} from {id}, which {}", entry.removal),
        None => format!("Remove {name} from {id}, which skips its cleanup"),
    };
    // One in a namespace's spec takes a raw request, so it has no `kubectl` line.
    let command = object.meta().finalizers.iter().position(|other| other == name).map(|index| {
        let path = format!("/metadata/finalizers/{index}");
        let patch = json!([{"op": "test", "path": path, "value": name}, {"op": "remove", "path": path}]);
        kubectl_on("patch", &id, &["--type=json", "-p", &patch.to_string()])
    });
    let remedy = Remedy {
        command,
        ..Remedy::new(Risk::Irreversible, summary)
    };
    Some(remedy.repair(Repair::Finalize {
        object: id,
        finalizer: name.clone(),
    }))
}

/// Whether it only saves data, and leaves the deletion as stuck as it was.
pub fn only_keeps(remedy: &Remedy) -> bool {
    matches!(
        remedy.repair,
        Some(Repair::Retain(_) | Repair::RescueClaim(_))
    ) || remedy.changes.as_ref().is_some_and(Vec::is_empty)
}

/// The step that averts a loss, if one is known.
pub fn keep(case: &Case, loss: &Loss) -> Option<Remedy> {
    let source = loss.chain.first()?;
    match case.optionally(|| case.object(&loss.object)).present()? {
        Object::Pv(volume) if matches!(source.kind, kind::PVC | kind::PV) => retain(volume),
        Object::VolumeSnapshot(_) => {
            let patch = kubectl_on(
                "patch",
                &loss.object,
                &[
                    "--type=merge",
                    "-p",
                    r#"{"spec":{"deletionPolicy":"Retain"}}"#,
                ],
            );
            let summary = format!(
                "To keep the snapshot, first switch {} to Retain",
                loss.object
            );
            Some(
                Remedy::new(Risk::Reversible, summary)
                    .command(patch)
                    .changing([]),
            )
        }
        object if *source == loss.object => teardown::destructive(case, object)
            .into_iter()
            .find_map(|(name, entry)| match &entry.keep {
                Some(how) => Some(
                    Remedy::new(
                        Risk::Reversible,
                        format!("To keep what {source} manages: {how}"),
                    )
                    .changing([]),
                ),
                None if entry.removal_keeps && object.meta().is_terminating() => {
                    remove_finalizer(case, object, name)
                }
                None => None,
            }),
        _ => None,
    }
}
