//! Who asks for an object's deletion: a person, its namespace, its definition, its owners, or a controller.

use super::cascade::How;
use super::outcome::{self, Influence, Outcome};
use super::simulation::{DeletionStep, Simulation};
use crate::diagnose::facts::owners::Owner;
use crate::diagnose::facts::webhooks::Operation;
use crate::diagnose::facts::{owners, pods, storage};
use crate::diagnose::knowledge::catalogue::Prerequisite;
use crate::diagnose::vocabulary::{Cascade, Change};
use crate::model::finalizer::{FOREGROUND, NAMESPACE_CONTENT, ORPHAN, SNAPSHOT_BOUND};
use crate::model::objects::{Effect, Pod, Pv, ReclaimPolicy, Taint, VolumeAttachment};
use crate::model::{Kind, Known, Object, ObjectId, Text, kind};

/// From this release on, a namespace's other contents are deleted only once its pods are gone.
const PODS_GO_FIRST: u32 = 33;
/// Owners looked at in search of a foreground deletion, which bounds loops among them.
const MOST_OWNERS: usize = 256;

/// One way in which an object comes to be deleted.
pub struct Route {
    pub how: How,
    pub through: ObjectId,
    pub outcome: Outcome,
}

impl Route {
    pub fn by_controller(through: ObjectId, outcome: Outcome) -> Self {
        Self {
            how: How::Controller,
            through,
            outcome,
        }
    }
}

impl<'a> Simulation<'a, '_> {
    pub(super) fn deleted(&mut self, object: &'a Object) -> Outcome {
        let by_name = self.by_name(object);
        let mut routes = if by_name.is_never() {
            self.routes(object)
        } else {
            Vec::new()
        };
        routes.retain(|route| !route.outcome.is_never());
        let weight = |route: &&Route| (route.outcome.influence, route.outcome.fate);
        if let Some(main) = routes.iter().rev().max_by_key(weight) {
            self.causes
                .insert(object.id(), (main.how, main.through.clone()));
        }
        let asked = outcome::any(routes.into_iter().map(|route| route.outcome)).or(by_name);
        let deleted = match object.meta().is_terminating() {
            true if asked.influence == Influence::Causes => Outcome::CAUSED,
            true => Outcome::HAPPENS,
            false => asked,
        };
        if !deleted.is_never() {
            self.add_followers(object);
        }
        deleted
    }

    fn by_name(&mut self, object: &'a Object) -> Outcome {
        let changes = self.changes_to(&object.id());
        let asks = |change: &Change| match (change, object) {
            (Change::Delete { .. }, _) => Outcome::CAUSED,
            (Change::Evict(_), Object::Pod(pod)) => self.eviction(object, pod).and(Outcome::CAUSED),
            (Change::Restart(_), Object::Pod(_)) => Outcome::FREED,
            _ => Outcome::NEVER,
        };
        outcome::any(changes.into_iter().map(asks))
    }

    fn routes(&mut self, object: &'a Object) -> Vec<Route> {
        let mut routes: Vec<Route> = self
            .by_namespace(object)
            .into_iter()
            .chain(self.by_owners(object))
            .collect();
        routes.extend(match object {
            Object::Pod(pod) => self
                .by_node(object, pod)
                .into_iter()
                .chain(self.by_workload(object, pod))
                .chain(self.by_replica_set(object, pod))
                .chain(self.by_taint(object, pod))
                .collect(),
            Object::Pvc(claim) => self.by_scaling(object, claim),
            Object::Pv(volume) => self.by_reclaim(object, volume).into_iter().collect(),
            Object::VolumeAttachment(attachment) => {
                self.by_detach(object, attachment).into_iter().collect()
            }
            Object::VolumeSnapshot(_) => self.by_snapshot(object).into_iter().collect(),
            Object::Workload(job) if object.meta().kind == kind::JOB => {
                vec![self.by_job_cleanup(object, job)]
            }
            _ => Vec::new(),
        });
        for trigger in self.triggers(DeletionStep::Deleted, object) {
            let mut outcome = self.read(trigger.step, trigger.of);
            if let (DeletionStep::Draining, Object::Pod(pod)) = (trigger.step, object) {
                outcome = self.eviction(trigger.of, pod).and(outcome);
            }
            routes.push(Route::by_controller(trigger.of.id(), outcome));
        }
        for route in &mut routes {
            let asked = std::mem::take(&mut route.outcome);
            route.outcome = self.after(asked, object, |this| {
                this.admission(object, Operation::Delete)
            });
        }
        // The API server deletes a definition's instances without admission.
        routes.extend(self.by_definition(object));
        routes
    }

    pub(super) fn by_namespace(&mut self, object: &'a Object) -> Option<Route> {
        let through = object.id().namespace_id()?;
        let namespace = self.case.object(&through).present()?;
        let asked = self.read(DeletionStep::Deleted, namespace);
        let outcome = self.after(asked, namespace, |this| {
            let controller = this.finalizer_controller(namespace, &NAMESPACE_CONTENT.into());
            if object.meta().kind == kind::POD {
                return controller;
            }
            match this
                .case
                .optionally(|| this.case.version())
                .ok()
                .and_then(|version| version.minor())
            {
                Some(PODS_GO_FIRST..) => {
                    controller.and(this.read(DeletionStep::PodsGone, namespace).into_help())
                }
                Some(_) => controller,
                None => controller.influenced(
                    this.read(DeletionStep::PodsGone, namespace)
                        .influence
                        .min(Influence::Frees),
                ),
            }
        });
        Some(Route {
            how: How::Namespace,
            through,
            outcome,
        })
    }

    fn by_definition(&mut self, object: &'a Object) -> Option<Route> {
        let (case, kind) = (self.case, object.meta().kind);
        let name = case
            .optionally(|| case.resource(kind))
            .filter(|_| !kind.is_built_in())?
            .qualified();
        let through = ObjectId::cluster(kind::CRD, name);
        let definition = case.optionally(|| case.object(&through)).present()?;
        Some(Route {
            how: How::Definition,
            through,
            outcome: self.read(DeletionStep::Deleted, definition),
        })
    }

    /// The collector takes a dependent once none of its owners counts any more.
    fn by_owners(&mut self, object: &'a Object) -> Option<Route> {
        let (meta, mut asked, mut through) = (object.meta(), Outcome::HAPPENS, None);
        for reference in &meta.owner_references {
            let (id, outcome) = match owners::resolve(self.case, meta, reference) {
                Owner::Present(owner) if self.policy(owner) == Cascade::Orphan => {
                    asked = asked.and(self.read(DeletionStep::Deleted, owner));
                    continue;
                }
                Owner::Present(owner) => (owner.id(), self.lets_dependents_go(owner)),
                Owner::Dangling => (
                    meta.id().sibling(reference.kind(), &reference.name),
                    Outcome::HAPPENS,
                ),
                Owner::Unresolvable if self.gets_defined(reference.kind()) => (
                    meta.id().sibling(reference.kind(), &reference.name),
                    Outcome::CAUSED,
                ),
                Owner::Unresolvable | Owner::Unseen => return None,
            };
            if through.is_none() || outcome.influence > asked.influence {
                through = Some(id);
            }
            asked = asked.and(outcome);
        }
        let through = through?;
        let outcome = self.after(asked, object, |this| {
            this.built_in(object, "generic-garbage-collector")
        });
        Some(Route {
            how: How::Owner,
            through,
            outcome,
        })
    }

    /// Whether a change installs a kind that is not served. It then has no objects, so no reference to one counts.
    fn gets_defined(&mut self, kind: Kind) -> bool {
        let is_unserved = self
            .case
            .discovery()
            .is_ok_and(|it| it.find(kind).is_none());
        self.has_met_unserved_owner |= is_unserved;
        let defines = |change: &Change| matches!(change, Change::Define(group) if group.as_ref().is_none_or(|it| it == kind.group));
        is_unserved && self.changes.iter().any(defines)
    }

    fn lets_dependents_go(&mut self, owner: &'a Object) -> Outcome {
        if self.policy(owner) == Cascade::Foreground {
            return self.read(DeletionStep::Deleted, owner);
        }
        let deletes_them = |name: &&Text| {
            let entry = self.case.knowledge.finalizers.find(owner.meta().kind, name);
            entry.is_some_and(|entry| entry.after == Some(Prerequisite::Dependents))
        };
        let own = owner.meta().finalizers.iter().find(deletes_them);
        let by_controller = own.map_or(Outcome::NEVER, |name| {
            let asked = self.read(DeletionStep::Deleted, owner);
            self.after(asked, owner, |this| this.finalizer_controller(owner, name))
        });
        self.read(DeletionStep::Gone, owner).or(by_controller)
    }

    /// What becomes of its dependents when it is deleted. Never `Unset`.
    pub(super) fn policy(&self, object: &'a Object) -> Cascade {
        self.policy_within(object, MOST_OWNERS)
    }

    fn policy_within(&self, object: &'a Object, budget: usize) -> Cascade {
        let (meta, changes) = (object.meta(), self.changes_to(&object.id()));
        let sent = changes.iter().find_map(|change| match change {
            Change::Delete { cascade, .. } => Some(*cascade),
            _ => None,
        });
        // The collector passes a foreground deletion down, whatever the dependent's own finalizers say.
        let is_passed_down = || {
            let further = (budget / meta.owner_references.len().max(1)).checked_sub(1);
            let awaits = |reference| match (owners::resolve(self.case, meta, reference), further) {
                (Owner::Present(owner), Some(further)) => {
                    self.policy_within(owner, further) == Cascade::Foreground
                }
                _ => false,
            };
            !meta.is_terminating() && meta.owner_references.iter().any(awaits)
        };
        let has = |name: &str| meta.finalizers.has(name) && !self.is_removed(object, name);
        match sent {
            Some(sent) if sent != Cascade::Unset => sent,
            None if is_passed_down() || super::jobs::expires_in_foreground(object) => {
                Cascade::Foreground
            }
            _ if has(ORPHAN) => Cascade::Orphan,
            _ if has(FOREGROUND) => Cascade::Foreground,
            Some(_) if Cascade::orphans_by_default(meta.kind) && !meta.is_terminating() => {
                Cascade::Orphan
            }
            _ => Cascade::Background,
        }
    }

    pub(super) fn is_removed(&self, object: &Object, name: &str) -> bool {
        let removes = |change: &&Change| matches!(change, Change::RemoveFinalizer { finalizer, .. } if finalizer == name);
        self.changes_to(&object.id()).iter().any(removes)
    }

    fn by_node(&mut self, object: &'a Object, pod: &Pod) -> Option<Route> {
        let through = ObjectId::cluster(kind::NODE, pod.spec.node_name.non_empty()?);
        let asked = self.node_lost(&through);
        let outcome = self.after(asked, object, |this| {
            this.built_in(object, "pod-garbage-collector")
        });
        Some(Route::by_controller(through, outcome))
    }

    /// A `NoExecute` taint deletes a pod that does not tolerate it for good, once that delete can be made.
    fn by_taint(&mut self, object: &'a Object, pod: &Pod) -> Option<Route> {
        self.changes.first().and(pod.spec.node_name.non_empty())?;
        let node = pods::node_of(self.case, pod).present()?;
        let evicts = |taint: &&Taint| {
            let toleration = pod.spec.tolerations.iter().find(|it| it.tolerates(taint));
            taint.effect == Effect::NoExecute
                && toleration.is_none_or(|it| it.toleration_seconds.is_some())
        };
        node.spec.taints.iter().find(evicts)?;
        let outcome = self
            .built_in(object, "node-controller")
            .and(self.admission(object, Operation::Delete));
        (outcome.influence > Influence::None)
            .then(|| Route::by_controller(node.metadata.id(), outcome))
    }

    /// Whether the pods of a node are collected, with no word from its kubelet.
    pub(super) fn node_lost(&mut self, node: &ObjectId) -> Outcome {
        if self.controllers.lost_nodes.contains(&node.name) {
            return Outcome::CAUSED;
        }
        match self.case.optionally(|| self.case.object(node)) {
            Known::Present(node) => self.read(DeletionStep::Gone, node),
            Known::Absent if !self.case.is_dump() => Outcome::HAPPENS,
            Known::Absent | Known::Unseen(_) => Outcome::NEVER,
        }
    }

    fn by_reclaim(&mut self, object: &'a Object, volume: &'a Pv) -> Option<Route> {
        let through = volume
            .claim()
            .filter(|_| volume.spec.reclaim_policy == ReclaimPolicy::Delete)?;
        Some(Route::by_controller(
            through,
            self.reclaimed(object, volume),
        ))
    }

    /// A volume is detached once no pod on the node uses it, which is so at the latest when its claim is gone.
    fn by_detach(&mut self, object: &'a Object, attachment: &VolumeAttachment) -> Option<Route> {
        let through = ObjectId::cluster(
            kind::PV,
            attachment.spec.source.persistent_volume_name.non_empty()?,
        );
        let asked = self.released(self.case.get(&through).present()?);
        let node = ObjectId::cluster(kind::NODE, &attachment.spec.node_name);
        let outcome = self.after(asked, object, |this| {
            // Without the kubelet's word that it is unmounted, the controller waits six minutes.
            let is_hastened = this.node_lost(&node).influence > Influence::None
                || this.controllers.returning_nodes.contains(&node.name);
            let controller = this.built_in(object, "attachdetach-controller");
            controller.influenced(if is_hastened {
                Influence::Frees
            } else {
                Influence::None
            })
        });
        Some(Route::by_controller(through, outcome))
    }

    /// Whether the volume has lost the claim that it was bound to.
    pub(super) fn released(&mut self, volume: &'a Pv) -> Outcome {
        let was_bound = volume
            .spec
            .claim_ref
            .as_ref()
            .is_some_and(|claim| !claim.uid.is_empty());
        match storage::claim_of(self.case, volume) {
            Known::Present(claim) => self.read_id(DeletionStep::Gone, &claim.metadata.id()),
            _ if volume.is_released() => Outcome::HAPPENS,
            // The lists of a dump were made minutes apart.
            Known::Absent if was_bound && !self.case.is_dump() => Outcome::HAPPENS,
            Known::Absent | Known::Unseen(_) => Outcome::NEVER,
        }
    }

    /// For a snapshot's content.
    fn by_snapshot(&mut self, object: &'a Object) -> Option<Route> {
        let Object::VolumeSnapshot(content) = object else {
            return None;
        };
        let bound = content
            .spec
            .volume_snapshot_ref
            .as_ref()
            .filter(|_| content.destroys_data())?;
        let through = ObjectId::new(kind::VOLUME_SNAPSHOT, &bound.namespace, &bound.name);
        let asked = match self.case.object(&through) {
            Known::Present(snapshot)
                if bound.uid.is_empty() || bound.uid == snapshot.meta().uid =>
            {
                let asked = self.read(DeletionStep::Deleted, snapshot);
                self.after(asked, snapshot, |this| {
                    this.finalizer_controller(snapshot, &SNAPSHOT_BOUND.into())
                })
            }
            Known::Present(_) | Known::Absent if !bound.uid.is_empty() && !self.case.is_dump() => {
                self.after(Outcome::HAPPENS, object, |this| {
                    this.finalizer_controller(object, &SNAPSHOT_BOUND.into())
                })
            }
            _ => Outcome::NEVER,
        };
        Some(Route::by_controller(through, asked))
    }

    pub(super) fn read_id(&mut self, step: DeletionStep, id: &ObjectId) -> Outcome {
        self.case
            .object(id)
            .present()
            .map_or(Outcome::NEVER, |object| self.read(step, object))
    }
}
