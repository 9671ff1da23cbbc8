//! Rescues a claim that was deleted by mistake: keeps its volume, lets it go, and binds a new one.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::claim_annotations::Annotations;
use super::{PlanInputs, claim_annotations, put_back, retain};
use crate::action::plan::{
    CannotPlan, Draft, FieldPath, Guard, Planned, PlannedWrite, halt, look, need,
};
use crate::diagnose::facts::put_back::{KEY, TemporaryChange, note, temporary_changes};
use crate::diagnose::facts::{protection, quantity, storage};
use crate::diagnose::vocabulary::words;
use crate::diagnose::{Case, kubectl_on};
use crate::model::objects::{ClaimPhase, Pv, Pvc, ReclaimPolicy, VolumePhase};
use crate::model::{Labels, Meta, Object, ObjectId, Query, Selector, Text, kind};

const LONGEST_NOTED: usize = 1024;

/// How far a rescue has come, which is read from the cluster alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RescueProgress {
    /// The volume has yet to be switched to `Retain` and to get its note.
    Unsecured,
    ClaimLeaving,
    /// The namespace is terminating or gone, so no claim can be made in it.
    NamespaceGone,
    Unbound,
    /// A new claim of that name has another volume.
    NameTaken,
    Binding,
    /// Only the reclaim policy is left to put back.
    Bound,
}

pub struct Rescue<'a> {
    pub volume: &'a Pv,
    claim: Option<&'a Pvc>,
    pub progress: RescueProgress,
}

/// The claim that this volume's note is about.
pub fn claim_awaited_by(object: &Object) -> Option<ObjectId> {
    let Object::Pv(volume) = object else {
        return None;
    };
    noted(volume).map(|(manifest, _)| PlannedWrite::create(manifest).object)
}

fn noted(volume: &Pv) -> Option<(Value, ReclaimPolicy)> {
    temporary_changes(&volume.metadata)
        .ok()?
        .into_iter()
        .find_map(|temporary| match temporary {
            TemporaryChange::Rescue {
                claim,
                reclaim_policy,
                ..
            } => Some((claim, reclaim_policy)),
            _ => None,
        })
}

/// `None` if there is nothing to rescue: the claim is alive, or no volume remembers it.
pub fn find<'a>(case: &Case<'a>, id: &ObjectId) -> Result<Option<Rescue<'a>>, CannotPlan> {
    let claim = look::<Pvc>(case, id)?;
    let listed = |query| {
        case.list::<Pv>(query)
            .complete()
            .map_err(|gap| CannotPlan(format!("PVs cannot be read ({gap}).")))
    };
    let begun = listed(Query::all(kind::PV).labelled(&Selector::equals(KEY, "true")))?;
    let is_for_it = |volume: &&Pv| {
        noted(volume).is_some_and(|(manifest, _)| PlannedWrite::create(manifest).object == *id)
    };
    if let Some(volume) = begun.into_iter().find(is_for_it) {
        let namespace = id
            .namespace_id()
            .map(|namespace| look::<Object>(case, &namespace))
            .transpose()?
            .flatten();
        let bound_to = claim.and_then(Pvc::volume);
        let progress = match claim {
            _ if bound_to.is_some_and(|other| other != volume.metadata.id()) => {
                RescueProgress::NameTaken
            }
            _ if volume.spec.reclaim_policy.destroys_data()
                && claim.is_none_or(|it| it.metadata.is_terminating()) =>
            {
                RescueProgress::Unsecured
            }
            Some(claim) if claim.metadata.is_terminating() => RescueProgress::ClaimLeaving,
            _ if namespace.is_none_or(|namespace| namespace.meta().is_terminating()) => {
                RescueProgress::NamespaceGone
            }
            Some(claim) if storage::volume_of(case, claim).is_absent() => RescueProgress::Unbound,
            Some(claim)
                if claim.status.phase == ClaimPhase::Bound
                    && volume.status.phase == VolumePhase::Bound =>
            {
                RescueProgress::Bound
            }
            Some(_) => RescueProgress::Binding,
            None => RescueProgress::Unbound,
        };
        return Ok(Some(Rescue {
            volume,
            claim,
            progress,
        }));
    }
    let mut volumes: Vec<&Pv> = match claim {
        Some(claim)
            if claim.metadata.is_terminating()
                && let Some(volume) = claim.volume() =>
        {
            Vec::from_iter(look::<Pv>(case, &volume)?)
        }
        Some(_) => Vec::new(),
        None => listed(Query::all(kind::PV))?,
    };
    volumes.retain(|volume| volume.claim().as_ref() == Some(id));
    match volumes[..] {
        [] => Ok(None),
        [volume] => Ok(Some(Rescue {
            volume,
            claim,
            progress: RescueProgress::Unsecured,
        })),
        [one, other, ..] => halt(format!(
            "PVs {} and {} were both bound to {id} in the past. unwedge cannot tell which one has the data.",
            one.metadata.name, other.metadata.name
        )),
    }
}

/// Whether this is a claim whose volume is still there, though it may be gone itself.
pub fn can_be_rescued(case: &Case, id: &ObjectId) -> bool {
    id.kind == kind::PVC && !matches!(find(case, id), Ok(None))
}

/// The objects that planning needs whole, for the rescue of this claim or the one that this volume awaits.
pub fn wholes(case: &Case, subject: &ObjectId) -> Vec<ObjectId> {
    let id = match subject.kind {
        kind::PVC => Some(subject.clone()),
        _ => case.object(subject).present().and_then(claim_awaited_by),
    };
    let rescue = id.as_ref().and_then(|id| find(case, id).ok()?);
    let volume = rescue.map(|rescue| rescue.volume.metadata.id());
    volume.into_iter().chain(id).collect()
}

/// `None` in a plan made from a file, and if they cannot be read, which is an objection.
fn all_annotations(inputs: &PlanInputs, meta: &Meta, draft: &mut Draft) -> Option<Annotations> {
    let why = match inputs.wholes.as_ref()?.get(&meta.id()) {
        Some(Ok(whole)) if whole["metadata"]["uid"] == meta.uid.as_str() => {
            return Some(claim_annotations::annotations_of(whole));
        }
        Some(Err(error)) => error,
        Some(Ok(_)) | None => "the object changed during planning",
    };
    draft.object(
        Guard::Unseen,
        format!("The annotations of {} cannot be read: {why}.", meta.id()),
    );
    None
}

fn has_claim_annotations(volume: &Pv) -> bool {
    let temporary_changes = temporary_changes(&volume.metadata).unwrap_or_default();
    temporary_changes
        .iter()
        .any(|it| matches!(it, TemporaryChange::Rescue { has_annotations, .. } if *has_annotations))
}

/// What the volume is to keep of the claim's annotations, beside this note. A lack of room must not delay `Retain`.
fn packed(
    inputs: &PlanInputs,
    claim: &Pvc,
    volume: &Pv,
    temporary_changes: &[TemporaryChange],
    draft: &mut Draft,
) -> Option<String> {
    let mut lasting = all_annotations(inputs, &claim.metadata, draft)?;
    lasting.retain(|key, _| !claim_annotations::is_transient(key));
    let mut beside = all_annotations(inputs, &volume.metadata, draft)?;
    beside.extend(note(temporary_changes).map(|note| (KEY.to_owned(), note)));
    let (packed, lost) = claim_annotations::pack(lasting, &beside);
    if !lost.is_empty() {
        let id = claim.metadata.id();
        draft.warn(format!(
            "{} has no room for these annotations of {id}, so the new PVC will not have them: {}. Save them now: {}",
            volume.metadata.id(),
            words::some_of(lost),
            kubectl_on("get", &id, &["-o", "yaml"])
        ));
    }
    packed
}

fn with_annotations(
    inputs: &PlanInputs,
    mut manifest: Value,
    volume: &Pv,
    draft: &mut Draft,
) -> Value {
    let Some(all) = has_claim_annotations(volume)
        .then(|| all_annotations(inputs, &volume.metadata, draft))
        .flatten()
    else {
        return manifest;
    };
    match all.get(claim_annotations::KEY).and_then(|packed| claim_annotations::unpack(packed)) {
        Some(kept) => kept.iter().for_each(|(key, value)| FieldPath::annotation(key).write(&mut manifest, json!(value))),
        None => draft.object(
            Guard::Changed,
            format!("The annotation {} of {} is missing or damaged, so the new PVC would not get the old PVC's annotations.", claim_annotations::KEY, volume.metadata.id()),
        ),
    }
    manifest
}

/// Plans the write that is due, if one is.
pub fn plan(case: &Case, inputs: &PlanInputs, id: &ObjectId, draft: &mut Draft) -> Planned {
    let Some(Rescue {
        volume,
        claim,
        progress,
    }) = find(case, id)?
    else {
        return halt(format!("{id} is not a deleted PVC whose PV still exists."));
    };
    let name = &volume.metadata.name;
    let change = PlannedWrite::edit(need(case, &volume.metadata.id())?);
    let (manifest, reclaim_policy) =
        noted(volume).unwrap_or_else(|| (successor(id, claim, volume), volume.spec.reclaim_policy));
    match progress {
        RescueProgress::Unsecured => {
            let mut change = retain::retaining(change, volume, draft);
            let mut others = put_back::temporary_changes_of(&volume.metadata)?;
            others.retain(|temporary| !matches!(temporary, TemporaryChange::Rescue { .. }));
            let temporary = |has_annotations| TemporaryChange::Rescue {
                claim: manifest.clone(),
                reclaim_policy,
                has_annotations,
            };
            let mut has_annotations = has_claim_annotations(volume);
            if let Some(claim) = claim {
                let noted = [&others[..], &[temporary(true)]].concat();
                let packed = packed(inputs, claim, volume, &noted, draft);
                has_annotations = packed.is_some();
                change = change.set(FieldPath::annotation(claim_annotations::KEY), packed);
            }
            others.push(temporary(has_annotations));
            draft.change(put_back::noting(change, &others));
            draft.note(format!(
                "The data on PV {} is then kept when the PVC is deleted. Do not stop any pod until this is done.",
                storage::sized(volume)
            ));
            if volume.metadata.is_terminating() {
                draft.warn(format!("PV {name} is being deleted too. The disk is kept, but you must re-create the PV from the copy in the history."));
            }
        }
        RescueProgress::Unbound => {
            const WHY: &str = "the data would have no PVC again";
            draft.title = Some(format!("Bind a new {id} to {name}"));
            if volume.claim().is_some_and(|reserved| reserved != *id) {
                return halt(format!("PV {name} now belongs to another PVC."));
            }
            let freed = change
                .unset(FieldPath::new("spec.claimRef.uid"))
                .unset(FieldPath::new("spec.claimRef.resourceVersion"))
                .because("the PV stays reserved for a PVC with the same name");
            draft.change(freed.irreversible(WHY));
            if claim.is_none() {
                let manifest =
                    with_annotations(inputs, checked(manifest, id, volume)?, volume, draft);
                draft.change(PlannedWrite::create(manifest).irreversible(WHY));
                draft.note("The new PVC gets the old PVC's labels, annotations and size, as far as they were saved on the PV. Owner references are not copied.");
            }
        }
        RescueProgress::Bound => {
            draft.title = Some(format!("Finish the rescue of {id}"));
            let claim_uid = claim.map_or("", |claim| &claim.metadata.uid);
            let change = put_back::noting(change, &[])
                .unset(FieldPath::annotation(claim_annotations::KEY))
                .irreversible("to set the PV to Retain again, run `unwedge protect`");
            match retain::bar_to_reverting(case, volume, claim_uid) {
                _ if !reclaim_policy.destroys_data()
                    || protection::is_protected(&volume.metadata) =>
                {
                    draft.change(change)
                }
                Some(why) => return halt(why),
                None => draft.change(change.set(retain::policy(), reclaim_policy)),
            }
        }
        waiting => {
            let awaited = waiting.awaits(id);
            return halt(format!("The data on PV {name} is safe. {awaited}"));
        }
    }
    Ok(())
}

impl RescueProgress {
    /// What has to happen before the next write.
    pub fn awaits(self, claim: &ObjectId) -> String {
        match self {
            Self::ClaimLeaving => format!(
                "A deletion cannot be cancelled, so the deletion of {claim} must finish before it can be re-created."
            ),
            Self::NamespaceGone => format!(
                "Namespace {} must finish deleting, and then be re-created.",
                claim.namespace
            ),
            Self::NameTaken => format!(
                "{claim} was re-created with another PV. Stop whatever created it, and delete the new PVC if it is empty."
            ),
            Self::Unsecured | Self::Unbound | Self::Binding | Self::Bound => {
                format!("{claim} is not Bound yet.")
            }
        }
    }
}

/// The claim as it was, without its owners and what its binding left on it. With no claim to copy, one that fits.
fn successor(id: &ObjectId, claim: Option<&Pvc>, volume: &Pv) -> Value {
    let lasting = |marks: &'_ Labels| -> BTreeMap<Text, Text> {
        // A long annotation would use up the volume's room twice.
        marks
            .iter()
            .filter(|(key, value)| {
                !claim_annotations::is_transient(key) && value.len() <= LONGEST_NOTED
            })
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect()
    };
    let capacity = volume.spec.capacity.get("storage");
    let fits = |size: &&Text| {
        quantity::parse(size) <= capacity.and_then(|capacity| quantity::parse(capacity))
    };
    let size = claim
        .and_then(|claim| claim.spec.resources.requests.get("storage"))
        .filter(fits)
        .or(capacity);
    let mut manifest = json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": id.name, "namespace": id.namespace},
        "spec": {
            "volumeName": volume.metadata.name,
            "storageClassName": volume.spec.storage_class_name,
            "accessModes": claim.map_or(&volume.spec.access_modes, |claim| &claim.spec.access_modes),
            "volumeMode": volume.spec.volume_mode.non_empty().map_or("Filesystem", Text::as_str),
            "resources": {"requests": {"storage": size}},
        },
    });
    if let Some(class) = volume.spec.volume_attributes_class_name.non_empty() {
        manifest["spec"]["volumeAttributesClassName"] = json!(class);
    }
    let metas = claim.into_iter().map(|claim| &claim.metadata);
    for (key, marks) in
        metas.flat_map(|it| [("labels", &it.labels), ("annotations", &it.annotations)])
    {
        if !lasting(marks).is_empty() {
            manifest["metadata"][key] = json!(lasting(marks));
        }
    }
    manifest
}

/// Whoever may edit a volume may edit its note, so the note is trusted with this one claim and nothing else.
fn checked(manifest: Value, id: &ObjectId, volume: &Pv) -> Result<Value, CannotPlan> {
    let name = &volume.metadata.name;
    if id.kind == kind::PVC && manifest["spec"]["volumeName"] == name.as_str() {
        Ok(manifest)
    } else {
        halt(format!(
            "The rescue annotation on PV {name} does not describe a PVC for this PV."
        ))
    }
}
