//! What happens next: the one model that decides what a change destroys.
//!
//! It starts from the snapshot with its pending deletions, applies the changes, and runs the cluster's
//! controllers until nothing more happens. Each step keeps track of whether it rests on a change, so a change
//! is charged with what it brings about, and not with what was going to happen without it.

mod admission;
mod cascade;
mod completion;
mod controllers;
mod deletion;
mod destruction;
mod followers;
mod holders;
mod jobs;
mod loss;
mod mending;
mod outcome;
pub mod remedies;
pub mod repairs;
mod scaling;
mod simulation;
#[cfg(test)]
mod tests;
pub mod unserved;

use std::sync::Arc;

use self::outcome::Fate;
use self::simulation::{Assumption, DeletionStep, Simulation};
use super::facts::finalizers::teardown;
use super::facts::storage;
use super::knowledge::Case;
use super::vocabulary::Change;
use crate::diagnose::facts::unseen;
use crate::model::{Gap, Known, Object, ObjectId, Want, kind};

pub use self::cascade::{How, Removal, Removals};
pub use self::holders::Reach;
pub use self::loss::{Loss, LossTiming};

/// What some changes would destroy.
#[derive(Clone, Debug, Default)]
pub struct Cost {
    pub losses: Vec<Loss>,
    /// What would have to be seen to know that there is no more.
    pub gaps: Vec<(Want, Gap)>,
}

impl Cost {
    pub fn unseen_sentence(case: &Case, gaps: Vec<(Want, Gap)>) -> String {
        if !case.is_reachable() {
            return "Any deletions that are pending go ahead once the cluster is back. Whether they destroy data is unknown, because the API server is down.".into();
        }
        let unread = unseen::in_words(case, gaps);
        format!("Whether this lets a deletion destroy data is unknown: {unread} could not be read.")
    }
}

/// What is bound to be destroyed with no further change, as soon as nothing holds it.
#[derive(Debug, Default)]
pub struct PendingLosses {
    pub losses: Vec<Loss>,
    /// The objects to simulate, to learn what a change does to these losses.
    holders: Vec<ObjectId>,
    has_unserved_owners: bool,
}

impl PendingLosses {
    /// Whether nothing is due to be destroyed, not even as a matter of routine.
    pub fn is_empty(&self) -> bool {
        self.losses.is_empty() && self.holders.is_empty()
    }
}

pub fn pending(case: &Case, reach: Reach) -> Arc<PendingLosses> {
    case.once_for(reach, || {
        let mut simulation = Simulation::new(case, &[], Assumption::Eventual);
        let mut holders = holders::find(case, reach);
        let mut losses = simulation.losses(&holders);
        losses.retain(|loss| !is_job_cleanup(case, loss));
        holders.retain(|holder| simulation.is_at_stake(holder));
        Arc::new(PendingLosses {
            losses,
            holders: holders.iter().map(|holder| holder.id()).collect(),
            has_unserved_owners: simulation.has_met_unserved_owner,
        })
    })
}

/// What goes with a Job whose time is up is routine. A change that frees it is still charged with it.
fn is_job_cleanup(case: &Case, loss: &Loss) -> bool {
    let is_untouched = |id| {
        case.object(id)
            .present()
            .is_some_and(|it| !it.meta().is_terminating())
    };
    loss.chain.last().is_some_and(|id| id.kind == kind::JOB) && loss.chain.iter().all(is_untouched)
}

/// Whether its deletion has been asked for, or will be with no further change.
pub fn is_doomed(case: &Case, object: &Object) -> bool {
    Simulation::new(case, &[], Assumption::Eventual)
        .solve(DeletionStep::Deleted, object)
        .fate
        > Fate::Never
}

pub fn cost(case: &Case, changes: &[Change], reach: Reach) -> Cost {
    if changes.is_empty() {
        return Cost::default();
    }
    case.once_for((changes.to_vec(), reach), || {
        let (losses, gaps) = reading(case, changes, || {
            let holders = match changes.iter().any(Change::may_doom) {
                true => holders::find(case, reach),
                false => pending(case, reach)
                    .holders
                    .iter()
                    .filter_map(|id| case.object(id).present())
                    .collect(),
            };
            charged(Simulation::new(case, changes, Assumption::Worst).losses(&holders))
        });
        Cost { losses, gaps }
    })
}

/// The cost, and every object that goes. This reads every kind, so it is for a preview.
pub fn cost_and_removals<'a>(case: &Case<'a>, changes: &[Change]) -> (Cost, Removals<'a>) {
    let mut simulation = Simulation::new(case, changes, Assumption::Worst);
    let (mut holders, gaps) = reading(case, changes, || {
        let holders = holders::find(case, Reach::Everything);
        simulation.losses(&holders);
        holders
    });
    let mut removals = cascade::follow(&mut simulation);
    let going: Vec<&Object> = removals.all.iter().map(|removal| removal.object).collect();
    holders.extend(&going);
    let losses = charged(case.optionally(|| simulation.losses(&holders)));
    let gone = removals.ids.clone();
    case.optionally(|| {
        removals.find_obstacles(&mut Simulation::new(
            case,
            changes,
            Assumption::Likely { gone },
        ))
    });
    (Cost { losses, gaps }, removals)
}

fn charged(mut losses: Vec<Loss>) -> Vec<Loss> {
    losses.retain(|loss| loss.timing != LossTiming::Regardless);
    losses
}

/// Runs `read`, and returns the gaps that matter. For changes inside one namespace those are the gaps of that
/// namespace, so that whoever may read it alone gets an answer.
fn reading<T>(case: &Case, changes: &[Change], read: impl FnOnce() -> T) -> (T, Vec<(Want, Gap)>) {
    let home = changes
        .iter()
        .map(Change::namespace)
        .reduce(|one, other| one.filter(|_| one == other))
        .flatten();
    case.optionally(|| {
        let (local, own) =
            case.tracking(|| home.map_or(Vec::new(), |namespace| holders::within(case, namespace)));
        let has_claims = local.iter().any(|it| it.meta().kind == kind::PVC);
        let (result, mut gaps) = case.tracking(read);
        gaps.retain(|(want, gap)| match (want, home) {
            _ if gap.is_passing() => true,
            (Want::Objects(query), Some(home)) => {
                query.namespace == *home || (query.kind == kind::PV && has_claims)
            }
            _ => true,
        });
        (result, [own, gaps, gaps_above(case, &local)].concat())
    })
}

/// What is unseen outside a namespace, and could be deleting its holders: the namespace itself, or an owner.
fn gaps_above<'a>(case: &Case<'a>, holders: &[&'a Object]) -> Vec<(Want, Gap)> {
    let may_destroy = |holder: &&&Object| match holder {
        Object::Pvc(claim) => match case.optionally(|| storage::volume_of(case, claim)) {
            Known::Present(volume) => volume.spec.reclaim_policy.destroys_data(),
            known => !known.is_absent(),
        },
        Object::VolumeSnapshot(_) => true,
        _ => !case
            .optionally(|| teardown::destructive(case, holder))
            .is_empty(),
    };
    let mut simulation = Simulation::new(case, &[], Assumption::Eventual);
    let ((), mut gaps) = case.tracking(|| {
        for holder in holders.iter().filter(may_destroy) {
            let is_doomed = !simulation.solve(DeletionStep::Deleted, holder).is_never();
            if let (true, Object::Pvc(claim)) = (is_doomed, holder) {
                let pods = storage::holders(case, claim).seen;
                for pod in pods
                    .iter()
                    .filter_map(|it| case.object(&it.metadata.id()).present())
                {
                    simulation.solve(DeletionStep::Deleted, pod);
                }
            }
        }
    });
    gaps.retain(|(want, _)| matches!(want, Want::Objects(query) if query.namespace.is_empty()));
    gaps
}
