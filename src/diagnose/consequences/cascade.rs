//! Every object that the changes take away, found by walking outward from the objects that they are made to.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::Serialize;

use super::outcome::{Fate, Influence, Obstacle};
use super::simulation::{DeletionStep, Simulation};
use crate::diagnose::facts::owners::{Family, Owner};
use crate::diagnose::facts::{eviction, owners, pods, storage};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Cascade, Change};
use crate::model::{Object, ObjectId, Query, kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum How {
    Target,
    Owner,
    Namespace,
    Definition,
    /// A controller deletes it, or lets it go, because of the other: a claim's volume, a node's pods.
    Controller,
}

#[derive(Clone, Debug)]
pub struct Removal<'a> {
    pub object: &'a Object,
    pub how: How,
    /// What takes it along. `None` for a target.
    pub through: Option<ObjectId>,
    /// It goes only once what is stuck has been freed.
    pub is_held: bool,
}

#[derive(Default)]
pub struct Removals<'a> {
    /// Causes before what they take with them.
    pub all: Vec<Removal<'a>>,
    pub ids: BTreeSet<ObjectId>,
    pub obstacles: Vec<Obstacle>,
    /// What stays although something that it belongs to goes, with the reason.
    pub kept: BTreeMap<ObjectId, String>,
}

impl<'a> Removals<'a> {
    pub fn has(&self, id: &ObjectId) -> bool {
        self.ids.contains(id)
    }

    pub fn has_namespace_of(&self, object: &Object) -> bool {
        object
            .id()
            .namespace_id()
            .is_some_and(|namespace| self.has(&namespace))
    }

    /// Whether a Service goes, or every workload behind it does.
    pub fn take_backend_of(&self, case: &Case, service: &ObjectId) -> bool {
        super::admission::loses_backend(case, &self.ids, service)
    }

    pub(super) fn find_obstacles(&mut self, likely: &mut Simulation<'a, '_>) {
        for removal in &self.all {
            likely.solve(DeletionStep::Deleted, removal.object);
        }
        let mut met = BTreeSet::new();
        for removal in &mut self.all {
            let outcome = likely.solve(DeletionStep::Gone, removal.object);
            removal.is_held = outcome.fate != Fate::Happens;
            self.obstacles.extend(
                outcome
                    .obstacle
                    .as_deref()
                    .filter(|it| met.insert(it.object.clone()))
                    .cloned(),
            );
        }
    }
}

pub fn follow<'a>(simulation: &mut Simulation<'a, '_>) -> Removals<'a> {
    let (case, mut removals, mut family) =
        (simulation.case, Removals::default(), Family::default());
    let mut queue: VecDeque<(&Object, Option<ObjectId>)> = VecDeque::new();
    for change in simulation.changes {
        let Some(object) = change.object().and_then(|id| case.object(id).present()) else {
            continue;
        };
        match (change, object) {
            (Change::Scale { .. }, Object::Workload(workload)) => {
                let pods = pods::of(case, workload)
                    .seen
                    .into_iter()
                    .map(|pod| pod.metadata.id());
                queue.extend(
                    stored(case, pods)
                        .into_iter()
                        .map(|pod| (pod, Some(object.id()))),
                );
            }
            _ => queue.push_back((object, None)),
        }
    }
    let mut spared = Vec::new();
    while let Some((object, reached_from)) = queue.pop_front() {
        let id = object.id();
        if removals.has(&id) {
            continue;
        }
        if !simulation
            .solve(DeletionStep::Gone, object)
            .is_their_doing()
        {
            spared.push(object);
            continue;
        }
        let is_taken = simulation.solve(DeletionStep::Deleted, object).influence > Influence::None;
        let (how, through) = match (
            simulation.causes.get(&id).filter(|_| is_taken),
            reached_from,
        ) {
            (_, None) => (How::Target, None),
            (Some((how, through)), _) => (*how, Some(through.clone())),
            (None, from) => (How::Controller, from),
        };
        let next = neighbours(simulation, &mut family, &removals, object, how);
        queue.extend(next.into_iter().map(|other| (other, Some(id.clone()))));
        removals.ids.insert(id);
        removals.all.push(Removal {
            object,
            how,
            through,
            is_held: false,
        });
    }
    let reasons = spared
        .into_iter()
        .filter_map(|object| Some((object.id(), why_kept(simulation, &removals, object)?)));
    removals.kept = reasons.collect();
    removals
}

/// The objects that may go because this one does.
fn neighbours<'a>(
    simulation: &Simulation<'a, '_>,
    family: &mut Family<'a>,
    removals: &Removals,
    object: &'a Object,
    how: How,
) -> Vec<&'a Object> {
    let (case, id) = (simulation.case, object.id());
    // Nothing is known to name a claim's volume as its owner, and looking would mean listing the whole cluster.
    let is_leaf =
        how == How::Controller && matches!(object, Object::Pv(_) | Object::VolumeSnapshot(_));

    let mut found = if is_leaf || removals.has_namespace_of(object) {
        Vec::new()
    } else {
        family.dependents(case, object.meta())
    };
    found.extend(
        simulation
            .followers(object)
            .into_iter()
            .filter(|it| it.1 == DeletionStep::Deleted)
            .map(|it| it.2),
    );
    found.extend(match object {
        Object::Namespace(_) => family.contents(case, &id.name),
        Object::Crd(crd) => case.all(crd.defines()).seen,
        Object::Node(_) => stored(
            case,
            eviction::pods_on(case, &id.name)
                .seen
                .iter()
                .map(|pod| pod.metadata.id()),
        ),
        Object::Pod(pod) => {
            let job = pod
                .metadata
                .controller()
                .filter(|it| it.kind() == kind::JOB);
            let job = job.map(|it| id.sibling(kind::JOB, &it.name));
            stored(
                case,
                pod.claims()
                    .map(|name| id.sibling(kind::PVC, name))
                    .chain(job),
            )
        }
        Object::Pvc(claim) => stored(
            case,
            storage::volume_of(case, claim)
                .present()
                .map(|it| it.metadata.id()),
        ),
        Object::VolumeSnapshot(snapshot) => stored(case, snapshot.content()),
        _ => Vec::new(),
    });
    // A deletion that is pending may have waited for just this.
    let owners = object
        .meta()
        .owner_references
        .iter()
        .filter(|it| it.block_owner_deletion == Some(true));
    let owners = owners.filter_map(|it| {
        match case.optionally(|| owners::resolve(case, object.meta(), it)) {
            Owner::Present(owner) => Some(owner),
            _ => None,
        }
    });
    let above = owners.chain(case.optionally(|| stored(case, id.namespace_id())));
    for waiting in above.filter(|it| it.meta().is_terminating() && !removals.has(&it.id())) {
        found.push(waiting);
        if let (Object::Namespace(_), Object::Pod(_)) = (waiting, object) {
            found.extend(
                case.list::<Object>(Query::within(kind::PVC, &id.namespace))
                    .seen,
            );
        }
    }
    found
}

fn stored<'a>(case: &Case<'a>, ids: impl IntoIterator<Item = ObjectId>) -> Vec<&'a Object> {
    ids.into_iter()
        .filter_map(|id| case.object(&id).present())
        .collect()
}

fn why_kept<'a>(
    simulation: &Simulation<'a, '_>,
    removals: &Removals,
    object: &'a Object,
) -> Option<String> {
    let (case, meta) = (simulation.case, object.meta());
    if removals.has(&object.id()) {
        return None;
    }
    if let Object::Pv(volume) = object {
        let claim = volume
            .claim()
            .filter(|claim| removals.has(claim) && !volume.spec.reclaim_policy.destroys_data())?;
        return Some(format!(
            "Released from PVC {}. The data is kept (Retain).",
            claim.path()
        ));
    }
    let owners: Vec<_> = meta
        .owner_references
        .iter()
        .map(|it| (it, owners::resolve(case, meta, it)))
        .collect();
    let goes =
        |owner: &Owner<'a>| matches!(owner, Owner::Present(owner) if removals.has(&owner.id()));
    owners.iter().find(|(_, owner)| goes(owner))?;
    let keeper = owners.iter().find_map(|(reference, owner)| {
        let name = format!("{} {}", reference.kind, reference.name);
        match owner {
            Owner::Present(_) if !goes(owner) => Some(format!("Kept by another owner, {name}.")),
            Owner::Unresolvable => Some(format!(
                "The garbage collector cannot look up another owner, {name}."
            )),
            Owner::Unseen => Some(format!(
                "Kept only if another owner, {name}, exists. That owner could not be read."
            )),
            Owner::Present(_) | Owner::Dangling => None,
        }
    });
    let orphans = |(_, owner): &(_, Owner<'a>)| matches!(owner, Owner::Present(it) if simulation.policy(it) == Cascade::Orphan);
    keeper.or_else(|| {
        owners
            .iter()
            .any(orphans)
            .then(|| "Orphaned: only the owner reference is removed.".into())
    })
}
