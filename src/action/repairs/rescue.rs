//! Rescues a claim that was deleted by mistake: keeps its volume, lets it go, and binds a new one.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    Brief,
    keepsake::{self, Annotations},
    put_back, retain,
};
use crate::{
    action::{
        Guard,
        change::Change,
        draft::{Draft, Halt, Planned, halt, look, need},
        field::{Alter, Path},
    },
    diagnose::{
        Case,
        facts::{
            protection,
            put_back::{Debt, KEY, debts, note},
            quantity, storage,
        },
        kubectl_on, words,
    },
    model::{
        Labels, Meta, Object, ObjectId, Query, Selector, Text, kind,
        objects::{Claim, ClaimPhase, ReclaimPolicy, Volume, VolumePhase},
    },
};

const LONGEST_NOTED: usize = 1024;

/// How far a rescue has come, which is read from the cluster alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The volume has yet to be switched to `Retain` and to get its note.
    Unsecured,
    ClaimLeaving,
    /// The namespace is terminating or gone, so no claim can be made in it.
    Homeless,
    Unbound,
    /// A new claim of that name has another volume.
    NameTaken,
    Binding,
    /// Only the reclaim policy is left to put back.
    Bound,
}

pub struct Rescue<'a> {
    pub volume: &'a Volume,
    claim: Option<&'a Claim>,
    pub progress: Progress,
}

/// The claim that this volume's note is about.
pub fn claim_awaited_by(object: &Object) -> Option<ObjectId> {
    let Object::Volume(volume) = object else { return None };
    noted(volume).map(|(manifest, _)| Change::create(manifest).object)
}

fn noted(volume: &Volume) -> Option<(Value, ReclaimPolicy)> {
    debts(&volume.metadata).ok()?.into_iter().find_map(|debt| match debt {
        Debt::Rescue { claim, reclaim_policy, .. } => Some((claim, reclaim_policy)),
        _ => None,
    })
}

/// `None` if there is nothing to rescue: the claim is alive, or no volume remembers it.
pub fn find<'a>(case: &Case<'a>, id: &ObjectId) -> Result<Option<Rescue<'a>>, Halt> {
    let claim = look::<Claim>(case, id)?;
    let listed = |query| {
        case.list::<Volume>(query).complete().map_err(|gap| Halt(format!("Volumes cannot be read ({gap}).")))
    };
    let begun = listed(Query::all(kind::VOLUME).labelled(&Selector::equals(KEY, "true")))?;
    let is_for_it =
        |volume: &&Volume| noted(volume).is_some_and(|(manifest, _)| Change::create(manifest).object == *id);
    if let Some(volume) = begun.into_iter().find(is_for_it) {
        let namespace =
            id.namespace_id().map(|namespace| look::<Object>(case, &namespace)).transpose()?.flatten();
        let progress = match claim {
            Some(claim) if claim.volume().is_some_and(|other| other != volume.metadata.id()) => {
                Progress::NameTaken
            }
            _ if volume.spec.reclaim_policy.destroys_data()
                && claim.is_none_or(|it| it.metadata.is_terminating()) =>
            {
                Progress::Unsecured
            }
            Some(claim) if claim.metadata.is_terminating() => Progress::ClaimLeaving,
            _ if namespace.is_none_or(|namespace| namespace.meta().is_terminating()) => Progress::Homeless,
            Some(claim) if storage::volume_of(case, claim).is_absent() => Progress::Unbound,
            Some(claim)
                if claim.status.phase == ClaimPhase::Bound && volume.status.phase == VolumePhase::Bound =>
            {
                Progress::Bound
            }
            Some(_) => Progress::Binding,
            None => Progress::Unbound,
        };
        return Ok(Some(Rescue { volume, claim, progress }));
    }
    let volumes = match claim {
        Some(claim) if claim.metadata.is_terminating() => {
            claim.volume().map(|id| look::<Volume>(case, &id)).transpose()?.flatten().into_iter().collect()
        }
        Some(_) => Vec::new(),
        None => listed(Query::all(kind::VOLUME))?,
    };
    match volumes.into_iter().filter(|volume| volume.claim().as_ref() == Some(id)).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [volume] => Ok(Some(Rescue { volume, claim, progress: Progress::Unsecured })),
        [one, other, ..] => halt(format!(
            "Both {} and {} were once bound to {id}, and only a person knows which has the data.",
            one.metadata.name, other.metadata.name
        )),
    }
}

/// Whether this is a claim whose volume is still there, though it may be gone itself.
pub fn can_be_rescued(case: &Case, id: &ObjectId) -> bool {
    id.kind == kind::CLAIM && !matches!(find(case, id), Ok(None))
}

/// The objects that planning needs whole, for the rescue of this claim or the one that this volume awaits.
pub fn wholes(case: &Case, subject: &ObjectId) -> Vec<ObjectId> {
    let id = match subject.kind {
        kind::CLAIM => Some(subject.clone()),
        _ => case.object(subject).present().and_then(claim_awaited_by),
    };
    let rescue = id.as_ref().and_then(|id| find(case, id).ok()?);
    rescue.map(|rescue| rescue.volume.metadata.id()).into_iter().chain(id).collect()
}

/// `None` in a plan made from a file, and if they cannot be read, which is an objection.
fn all_annotations(brief: &Brief, meta: &Meta, draft: &mut Draft) -> Option<Annotations> {
    let why = match brief.wholes.as_ref()?.get(&meta.id()) {
        Some(Ok(whole)) if whole["metadata"]["uid"] == meta.uid.as_str() => {
            return Some(keepsake::annotations_of(whole));
        }
        Some(Err(error)) => error,
        Some(Ok(_)) | None => "it changed while the plan was made",
    };
    draft.object(Guard::Unseen, format!("The annotations of {} cannot be read: {why}.", meta.id()));
    None
}

fn has_keepsake(volume: &Volume) -> bool {
    let debts = debts(&volume.metadata).unwrap_or_default();
    debts.iter().any(|debt| matches!(debt, Debt::Rescue { has_annotations: true, .. }))
}

/// What the volume is to keep of the claim's annotations, beside this note. A lack of room must not delay `Retain`.
fn packed(
    brief: &Brief,
    claim: &Claim,
    volume: &Volume,
    debts: &[Debt],
    draft: &mut Draft,
) -> Option<String> {
    let mut lasting = all_annotations(brief, &claim.metadata, draft)?;
    lasting.retain(|key, _| !keepsake::is_transient(key));
    let mut beside = all_annotations(brief, &volume.metadata, draft)?;
    beside.extend(note(debts).map(|note| (KEY.to_owned(), note)));
    let (packed, lost) = keepsake::pack(lasting, &beside);
    if !lost.is_empty() {
        let id = claim.metadata.id();
        draft.warn(format!(
            "{} has no room for these annotations of {id}, so the new claim will lack them: {}. Save them now: {}",
            volume.metadata.id(),
            words::some_of(lost),
            kubectl_on("get", &id, &["-o", "yaml"])
        ));
    }
    packed
}

fn with_annotations(brief: &Brief, mut manifest: Value, volume: &Volume, draft: &mut Draft) -> Value {
    let Some(all) = has_keepsake(volume).then(|| all_annotations(brief, &volume.metadata, draft)).flatten()
    else {
        return manifest;
    };
    match all.get(keepsake::KEY).and_then(|packed| keepsake::unpack(packed)) {
        Some(kept) => kept.iter().for_each(|(key, value)| Path::annotation(key).write(&mut manifest, json!(value))),
        None => draft.object(
            Guard::Changed,
            format!("The annotation {} of {} is gone or damaged, so the new claim would lack the old one's annotations.", keepsake::KEY, volume.metadata.id()),
        ),
    }
    manifest
}

/// Plans the write that is due, if one is.
pub fn plan(case: &Case, brief: &Brief, id: &ObjectId, draft: &mut Draft) -> Planned {
    let Some(Rescue { volume, claim, progress }) = find(case, id)? else {
        return halt(format!("{id} is not a deleted claim whose volume still exists."));
    };
    let (name, change) = (&volume.metadata.name, Change::edit(need(case, &volume.metadata.id())?));
    let (manifest, reclaim_policy) =
        noted(volume).unwrap_or_else(|| (successor(id, claim, volume), volume.spec.reclaim_policy));
    match progress {
        Progress::Unsecured => {
            let mut change = retain::retaining(change, volume, draft);
            let mut others = put_back::debts_of(&volume.metadata)?;
            others.retain(|debt| !matches!(debt, Debt::Rescue { .. }));
            let debt =
                |has_annotations| Debt::Rescue { claim: manifest.clone(), reclaim_policy, has_annotations };
            let mut has_annotations = has_keepsake(volume);
            if let Some(claim) = claim {
                let packed = packed(brief, claim, volume, &[&others[..], &[debt(true)]].concat(), draft);
                has_annotations = packed.is_some();
                change = change.with(Path::annotation(keepsake::KEY), Alter::set(packed));
            }
            others.push(debt(has_annotations));
            draft.change(put_back::noting(change, &others));
            draft.note(format!(
                "The data on {} then outlives the claim. Stop no pod before this is done.",
                storage::sized(volume)
            ));
            if volume.metadata.is_terminating() {
                draft.warn(format!("{name} is being deleted too. Its disk stays, but it must be made again from the copy in the history."));
            }
        }
        Progress::Unbound => {
            const WHY: &str = "the data would be without a claim again";
            draft.title = Some(format!("Bind a new {id} to {name}"));
            let freed = change.with(Path::new("spec.claimRef.uid"), Alter::remove());
            let freed = freed.with(Path::new("spec.claimRef.resourceVersion"), Alter::remove());
            if volume.claim().is_some_and(|reserved| reserved != *id) {
                return halt(format!("{name} has been given to another claim since."));
            }
            draft.change(freed.because("it stays reserved for a claim of that name").irreversible(WHY));
            if claim.is_none() {
                let manifest = with_annotations(brief, checked(manifest, id, volume)?, volume, draft);
                draft.change(Change::create(manifest).irreversible(WHY));
                draft.note("The new claim has what the volume kept of the old one's labels, annotations and size, but none of its owners.");
            }
        }
        Progress::Bound => {
            draft.title = Some(format!("Finish the rescue of {id}"));
            let claim_uid = claim.map_or("", |claim| &claim.metadata.uid);
            let change = put_back::noting(change, &[])
                .with(Path::annotation(keepsake::KEY), Alter::remove())
                .irreversible("`unwedge protect` switches a volume to Retain again");
            match retain::bar_to_reverting(case, volume, claim_uid) {
                _ if !reclaim_policy.destroys_data() || protection::is_protected(&volume.metadata) => {
                    draft.change(change)
                }
                Some(why) => return halt(why),
                None => draft.change(change.with(retain::policy(), Alter::set(reclaim_policy))),
            }
        }
        waiting => return halt(format!("The data on {name} is safe. {}", waiting.awaits(id))),
    }
    Ok(())
}

impl Progress {
    /// What has to happen before the next write.
    pub fn awaits(self, claim: &ObjectId) -> String {
        match self {
            Self::ClaimLeaving => {
                format!("A deletion cannot be cancelled, so {claim} has to go before it can be made again.")
            }
            Self::Homeless => {
                format!("The namespace {} has to finish, and to be made again.", claim.namespace)
            }
            Self::NameTaken => format!(
                "{claim} has been made again with another volume. Stop what made it, and delete it if it is empty."
            ),
            Self::Unsecured | Self::Unbound | Self::Binding | Self::Bound => {
                format!("{claim} has yet to be bound.")
            }
        }
    }
}

/// The claim as it was, without its owners and what its binding left on it. With no claim to copy, one that fits.
fn successor(id: &ObjectId, claim: Option<&Claim>, volume: &Volume) -> Value {
    let lasting = |marks: &'_ Labels| -> BTreeMap<Text, Text> {
        // A long annotation would use up the volume's room twice.
        marks
            .iter()
            .filter(|(key, value)| !keepsake::is_transient(key) && value.len() <= LONGEST_NOTED)
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect()
    };
    let capacity = volume.spec.capacity.get("storage");
    let fits =
        |size: &&Text| quantity::parse(size) <= capacity.and_then(|capacity| quantity::parse(capacity));
    let size = claim.and_then(|claim| claim.spec.resources.requests.get("storage")).filter(fits).or(capacity);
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
    for (key, marks) in claim
        .into_iter()
        .flat_map(|it| [("labels", &it.metadata.labels), ("annotations", &it.metadata.annotations)])
    {
        if !lasting(marks).is_empty() {
            manifest["metadata"][key] = json!(lasting(marks));
        }
    }
    manifest
}

/// Whoever may edit a volume may edit its note, so the note is trusted with this one claim and nothing else.
fn checked(manifest: Value, id: &ObjectId, volume: &Volume) -> Result<Value, Halt> {
    let is_for_volume =
        id.kind == kind::CLAIM && manifest["spec"]["volumeName"] == volume.metadata.name.as_str();
    if is_for_volume {
        Ok(manifest)
    } else {
        halt(format!("The note on {} is not about a claim for it.", volume.metadata.name))
    }
}
