//! One thing that is destroyed, in words.

use super::outcome::{Fate, Influence, Obstacle, Outcome};
use super::simulation::{DeletionStep, Simulation};
use crate::diagnose::facts::finalizers::teardown;
use crate::diagnose::facts::storage;
use crate::diagnose::knowledge::catalogue::Stake;
use crate::model::{Object, ObjectId, kind};

#[derive(Clone, Debug, PartialEq)]
pub struct Loss {
    /// The volume, the snapshot's content, the machine, or the custom resource.
    pub object: ObjectId,
    /// The claim or the snapshot that people know it by.
    pub handle: Option<ObjectId>,
    pub stake: Stake,
    /// What happens to it, as a clause.
    pub fate: String,
    pub timing: LossTiming,
    /// What it waits for even then.
    pub obstacle: Option<Obstacle>,
    /// The objects whose going destroys it, from the nearest to the one whose deletion began it.
    pub chain: Vec<ObjectId>,
}

/// What the changes have to do with a loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LossTiming {
    /// Nothing.
    Regardless,
    /// They remove one thing that keeps it, and something that nobody has deleted still does.
    Nearer,
    /// They ask for it or free it, and it follows once what is stuck or in use lets go.
    Held,
    /// They may free it, which cannot be told.
    Possibly,
    AtOnce,
}

impl LossTiming {
    fn of(outcome: &Outcome) -> Self {
        match (outcome.influence, outcome.fate) {
            (Influence::MayFree, Fate::Happens) => Self::Possibly,
            (Influence::None | Influence::MayFree, _) => Self::Regardless,
            (Influence::Frees, Fate::InUse) => Self::Nearer,
            (_, Fate::Happens) => Self::AtOnce,
            _ => Self::Held,
        }
    }
}

impl Loss {
    /// A sentence, for under the name of what would be done.
    pub fn sentence(&self) -> String {
        let waits = self
            .obstacle
            .as_ref()
            .map(|Obstacle { object, reason }| format!(" That still waits for {object}: {reason}"));
        let lead = match self.timing {
            LossTiming::Regardless => "A deletion is pending, and when it finishes",
            LossTiming::Nearer => "This brings a pending deletion closer to finishing, and then",
            LossTiming::Possibly => "This may let a pending deletion go ahead, and then",
            LossTiming::Held | LossTiming::AtOnce => "This lets a deletion go ahead, and then",
        };
        format!("{lead} {}.{}", self.fate, waits.unwrap_or_default())
    }
}

impl<'a> Simulation<'a, '_> {
    /// What is destroyed of these holders, and of whatever goes down with them.
    pub(super) fn losses(&mut self, holders: &[&'a Object]) -> Vec<Loss> {
        for holder in holders {
            self.solve(DeletionStep::Deleted, holder);
            self.solve(DeletionStep::TornDown, holder);
        }
        self.torn_down()
            .into_iter()
            .filter_map(|(object, outcome)| self.describe(object, &outcome))
            .collect()
    }

    /// Whether a change that starts no deletion could have it destroy or delete anything.
    pub(super) fn is_at_stake(&mut self, holder: &'a Object) -> bool {
        !self.solve(DeletionStep::TornDown, holder).is_never()
    }

    fn describe(&mut self, object: &'a Object, outcome: &Outcome) -> Option<Loss> {
        let (case, id) = (self.case, object.id());
        let (mut lost, mut handle, mut stake, mut first) =
            (id.clone(), None, Stake::Data, id.clone());
        let fate = match object {
            Object::Pv(volume) => {
                handle = volume.claim();
                let of_claim = handle
                    .as_ref()
                    .map(|claim| format!(", with the data of PVC {}", claim.path()));
                let triggers = self.triggers(DeletionStep::TornDown, object).into_iter();
                let weighed = triggers
                    .map(|it| (self.read(it.step, it.of), it.of))
                    .filter(|(it, _)| !it.is_never());
                let fate = match weighed.max_by_key(|(outcome, _)| outcome.influence) {
                    Some((by_source, source)) if by_source.influence == outcome.influence => {
                        first = source.id();
                        // An instance's end is routine, and so is that of the scratch disks in it.
                        stake = self.stake_of(source);
                        format!(
                            "PV {} is destroyed along with {first}",
                            storage::sized(volume)
                        )
                    }
                    _ => {
                        first = storage::claim_of(case, volume)
                            .present()
                            .map_or(first, |claim| claim.metadata.id());
                        storage::fate(volume)
                    }
                };
                fate + &of_claim.unwrap_or_default()
            }
            Object::Pvc(claim) => {
                (lost, handle) = (claim.volume()?, Some(id.clone()));
                format!(
                    "PV {} of PVC {} may be destroyed: its reclaim policy could not be read",
                    lost.name,
                    id.path()
                )
            }
            Object::VolumeSnapshot(snapshot) if id.kind == kind::VOLUME_SNAPSHOT => {
                (lost, handle) = (snapshot.content()?, Some(id.clone()));
                format!(
                    "the stored snapshot of {id} may be destroyed: its deletion policy could not be read"
                )
            }
            Object::VolumeSnapshot(content) => {
                let bound = content.spec.volume_snapshot_ref.as_ref();
                handle =
                    bound.map(|it| ObjectId::new(kind::VOLUME_SNAPSHOT, &it.namespace, &it.name));
                format!("the stored snapshot {} is destroyed (Delete)", id.name)
            }
            Object::Machine(_) => {
                stake = Stake::Infrastructure;
                format!(
                    "the instance of {id} is destroyed, with its local disks and what its pods keep in emptyDir and hostPath"
                )
            }
            _ => {
                let rows = teardown::destructive(case, object).into_iter();
                let mut rows = rows.filter(|(name, _)| !self.is_removed(object, name));
                let (entry, what) =
                    rows.find_map(|(_, entry)| Some((entry, entry.revival_destroys.as_ref()?)))?;
                stake = entry.loses;
                format!(
                    "{} cleans up {id}, which destroys {what}",
                    entry.controller.title
                )
            }
        };
        let obstacle = outcome.obstacle.as_deref().cloned();
        let is_seen = lost == id;
        let timing = LossTiming::of(outcome).min(if is_seen {
            LossTiming::AtOnce
        } else {
            LossTiming::Possibly
        });
        Some(Loss {
            object: lost,
            handle,
            stake,
            fate,
            timing,
            obstacle,
            chain: self.chain(first),
        })
    }

    fn stake_of(&self, source: &'a Object) -> Stake {
        teardown::destructive(self.case, source)
            .first()
            .map_or(Stake::Infrastructure, |(_, entry)| entry.loses)
    }

    fn chain(&self, first: ObjectId) -> Vec<ObjectId> {
        const LONGEST: usize = 32;
        let mut chain = vec![first];
        while let Some((_, cause)) = chain.last().and_then(|last| self.causes.get(last)) {
            if chain.len() == LONGEST || chain.contains(cause) {
                break;
            }
            chain.push(cause.clone());
        }
        chain
    }
}
