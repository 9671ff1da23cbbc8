//! Everything that goes in the end, and by which routes.

use std::collections::BTreeMap;

use super::{Cascade, Effect, How, family::Family, orphans_by_default};
use crate::{
    diagnose::{
        Case,
        facts::{
            eviction, machines,
            owners::{self, Owner},
            storage,
        },
        finalizers::{FOREGROUND, ORPHAN},
    },
    model::{
        Meta, Object, ObjectId, Query, kind,
        objects::{ReclaimPolicy, VolumeSnapshot},
    },
};

/// An index into `Closure::all`.
pub type Place = usize;

#[derive(Default)]
pub struct Closure<'a> {
    pub all: Vec<Doomed<'a>>,
    places: BTreeMap<ObjectId, Place>,
    kept: BTreeMap<ObjectId, String>,
}

pub struct Doomed<'a> {
    pub object: &'a Object,
    /// Never `Unset`.
    pub policy: Cascade,
    /// Any one of them is enough to have it deleted.
    pub routes: Vec<Route>,
}

#[derive(PartialEq)]
pub struct Route {
    pub how: How,
    /// All of these lead to it. Only owners are ever more than one.
    pub after: Vec<Place>,
}

impl<'a> Closure<'a> {
    pub fn of(case: &Case<'a>, targets: &[&'a Object], cascade: Cascade) -> Self {
        let (mut closure, mut family) = (Self::default(), Family::default());
        for target in targets {
            let policy = match (cascade, policy_by_finalizers(target.meta())) {
                (Cascade::Unset, None)
                    if orphans_by_default(target.meta().kind) && !target.meta().is_terminating() =>
                {
                    Cascade::Orphan
                }
                (Cascade::Unset, own) => own.unwrap_or_default(),
                (sent, _) => sent,
            };
            closure.add(target, policy, Route { how: How::Target, after: Vec::new() });
        }
        let mut next = 0;
        while next < closure.all.len() {
            closure.take_dependents(case, &mut family, next);
            closure.take_followers(case, &mut family, next);
            next += 1;
        }
        closure
    }

    pub fn place(&self, id: &ObjectId) -> Option<Place> {
        self.places.get(id).copied()
    }

    pub fn has(&self, id: &ObjectId) -> bool {
        self.places.contains_key(id)
    }

    pub fn has_namespace_of(&self, meta: &Meta) -> bool {
        meta.id().namespace_id().is_some_and(|namespace| self.has(&namespace))
    }

    pub fn into_kept(self) -> Vec<Effect> {
        let kept = self.kept.into_iter().filter(|(id, _)| !self.places.contains_key(id));
        kept.map(|(id, reason)| Effect::new(id, reason)).collect()
    }

    fn add(&mut self, object: &'a Object, policy: Cascade, route: Route) {
        let place = *self.places.entry(object.id()).or_insert(self.all.len());
        match self.all.get_mut(place) {
            Some(known) if known.routes.contains(&route) => {}
            Some(known) => known.routes.push(route),
            None => self.all.push(Doomed { object, policy, routes: vec![route] }),
        }
    }

    fn take_dependents(&mut self, case: &Case<'a>, family: &mut Family<'a>, place: Place) {
        let Doomed { object: owner, ref routes, .. } = self.all[place];
        // Nothing is known to name a claim's volume as its owner, and looking would mean listing the whole cluster.
        let is_leaf = routes[0].how == How::Controller
            && matches!(owner, Object::Volume(_) | Object::VolumeSnapshot(_));
        if is_leaf || self.has_namespace_of(owner.meta()) {
            return;
        }
        for dependent in family.dependents(case, owner.meta()) {
            match self.doomed_owners(case, dependent.meta()) {
                Err(reason) => drop(self.kept.insert(dependent.id(), reason)),
                Ok(after) => {
                    let is_awaited = after.iter().any(|owner| self.all[*owner].policy == Cascade::Foreground);
                    let policy = if is_awaited {
                        Some(Cascade::Foreground)
                    } else {
                        policy_by_finalizers(dependent.meta())
                    };
                    self.add(dependent, policy.unwrap_or_default(), Route { how: How::Owner, after });
                }
            }
        }
    }

    /// The owners that take a dependent along, or why it stays.
    fn doomed_owners(&self, case: &Case, dependent: &Meta) -> Result<Vec<Place>, String> {
        let mut doomed = Vec::new();
        for reference in &dependent.owner_references {
            let name = || format!("{} {}", reference.kind, reference.name);
            match owners::resolve(case, dependent, reference) {
                Owner::Present(owner) => match self.place(&owner.id()) {
                    Some(place) if self.all[place].policy == Cascade::Orphan => {}
                    Some(place) => doomed.push(place),
                    None => return Err(format!("Its other owner, {}, keeps it.", name())),
                },
                Owner::Dangling => {}
                Owner::Unresolvable => {
                    return Err(format!("The garbage collector cannot look up its other owner, {}.", name()));
                }
                Owner::Unseen => {
                    return Err(format!(
                        "It stays only if its other owner, {}, exists. That is unseen.",
                        name()
                    ));
                }
            }
        }
        if doomed.is_empty() {
            Err("It is orphaned, and loses only its owner reference.".into())
        } else {
            Ok(doomed)
        }
    }

    /// What goes with an object without naming it as an owner.
    fn take_followers(&mut self, case: &Case<'a>, family: &mut Family<'a>, place: Place) {
        let object = self.all[place].object;
        let (id, is_alone) = (object.id(), !self.has_namespace_of(object.meta()));
        let (how, followers) = match object {
            Object::Namespace(_) => (How::Namespace, family.contents(case, &id.name)),
            Object::Crd(crd) => (How::Definition, case.all(crd.defines()).seen),
            Object::Node(_) => (
                How::Controller,
                stored(case, eviction::pods_on(case, &id.name).seen.iter().map(|pod| pod.metadata.id())),
            ),
            Object::Machine(machine) => (
                How::Controller,
                stored(case, machines::node_of(case, machine).map(|node| node.metadata.id())),
            ),
            Object::Service(_) if is_alone => {
                (How::Controller, stored(case, [id.sibling(kind::ENDPOINTS, &id.name)]))
            }
            Object::Other(_) if is_alone && id.kind == kind::SERVICE_ACCOUNT => {
                let mut secrets = case.list::<Object>(Query::within(kind::SECRET, &id.namespace)).seen;
                secrets.retain(|secret| {
                    secret.meta().annotations.is("kubernetes.io/service-account.name", &id.name)
                });
                (How::Controller, secrets)
            }
            Object::Claim(claim) => {
                let Some(volume) = storage::volume_of(case, claim).present() else { return };
                let (volume_id, is_deleted) =
                    (volume.metadata.id(), volume.spec.reclaim_policy == ReclaimPolicy::Delete);
                if !volume.spec.reclaim_policy.destroys_data() {
                    self.kept.insert(
                        volume_id.clone(),
                        format!("It is released from the claim {}, and keeps its data (Retain).", id.path()),
                    );
                }
                (
                    How::Controller,
                    stored(case, (is_deleted || volume.metadata.is_terminating()).then_some(volume_id)),
                )
            }
            Object::VolumeSnapshot(snapshot) => {
                let Some(content) = content_of(case, snapshot) else { return };
                (
                    How::Controller,
                    stored(
                        case,
                        (content.spec.deletion_policy != Some(ReclaimPolicy::Retain))
                            .then(|| content.metadata.id()),
                    ),
                )
            }
            _ => return,
        };
        for follower in followers {
            let policy = policy_by_finalizers(follower.meta()).unwrap_or_default();
            self.add(follower, policy, Route { how, after: vec![place] });
        }
    }
}

pub fn content_of<'a>(case: &Case<'a>, snapshot: &VolumeSnapshot) -> Option<&'a VolumeSnapshot> {
    case.get(&ObjectId::cluster(
        kind::SNAPSHOT_CONTENT,
        snapshot.status.bound_volume_snapshot_content_name.non_empty()?,
    ))
    .present()
}

fn stored<'a>(case: &Case<'a>, ids: impl IntoIterator<Item = ObjectId>) -> Vec<&'a Object> {
    ids.into_iter().filter_map(|id| case.object(&id).present()).collect()
}

fn policy_by_finalizers(meta: &Meta) -> Option<Cascade> {
    meta.finalizers.iter().find_map(|name| match name.as_str() {
        ORPHAN => Some(Cascade::Orphan),
        FOREGROUND => Some(Cascade::Foreground),
        _ => None,
    })
}
