//! The steps that destroy: a volume's reclaim, a snapshot's removal, an instance's end, an operator's teardown.

use super::outcome::{self, Influence, Outcome};
use super::simulation::{DeletionStep, Simulation};
use crate::diagnose::facts::finalizers::teardown;
use crate::diagnose::facts::{machines, storage};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::Change;
use crate::model::finalizer::{PROVISIONER, SNAPSHOTTER};
use crate::model::objects::{LifecycleHook, Machine, Node, Pv, ReclaimPolicy};
use crate::model::{Known, Object, ObjectId};

impl<'a> Simulation<'a, '_> {
    pub(super) fn teardown(&mut self, object: &'a Object) -> Outcome {
        let case = self.case;
        let is_unseen = |id: Option<ObjectId>| {
            id.is_some_and(|id| matches!(case.object(&id), Known::Unseen(_)))
        };
        let own = match object {
            Object::Pv(volume) if volume.spec.reclaim_policy.destroys_data() => {
                self.reclaimed(object, volume)
            }
            Object::Pv(_) => Outcome::NEVER,
            // What is behind it is unseen, and so may be destroyed with it.
            Object::Pvc(claim) if is_unseen(claim.volume()) => {
                self.read(DeletionStep::Gone, object)
            }
            Object::VolumeSnapshot(snapshot) if is_unseen(snapshot.content()) => {
                self.read(DeletionStep::Deleted, object)
            }
            Object::VolumeSnapshot(content) if content.destroys_data() => {
                self.by_finalizer(object, SNAPSHOTTER)
            }
            Object::VolumeSnapshot(_) => Outcome::NEVER,
            Object::Machine(machine) => self.by_finalizer(object, machine.own_finalizer()),
            _ if self.read(DeletionStep::Deleted, object).is_never() => Outcome::NEVER,
            _ => {
                let names = teardown::destructive(case, object)
                    .into_iter()
                    .map(|(name, _)| name);
                outcome::any(names.map(|name| self.by_finalizer(object, name)))
            }
        };
        let triggers = self.triggers(DeletionStep::TornDown, object);
        own.or(outcome::any(
            triggers
                .into_iter()
                .map(|trigger| self.read(trigger.step, trigger.of)),
        ))
    }

    /// What a finalizer's controller does once the object is deleted, unless that finalizer is taken off.
    fn by_finalizer(&mut self, object: &'a Object, name: &str) -> Outcome {
        if self.is_removed(object, name) {
            return Outcome::NEVER;
        }
        let (asked, name) = (self.read(DeletionStep::Deleted, object), name.into());
        self.after(asked, object, |this| {
            // Some controllers go last, once the other finalizers are off.
            let removes_another =
                |change: &&Change| matches!(change, Change::RemoveFinalizer { .. });
            let is_nearer = this.changes_to(&object.id()).iter().any(removes_another);
            let waits = this
                .finalizer_controller(object, &name)
                .and(this.awaited_by_finalizer(object, &name));
            waits.influenced(if is_nearer {
                Influence::MayFree
            } else {
                Influence::None
            })
        })
    }

    /// Whether the reclaim policy is carried out.
    pub(super) fn reclaimed(&mut self, object: &'a Object, volume: &'a Pv) -> Outcome {
        let asked = self.released(volume);
        self.after(asked, object, |this| {
            let (case, name) = (this.case, &volume.metadata.name);
            let is_by_driver = volume.spec.reclaim_policy != ReclaimPolicy::Recycle;
            let binder = match volume.is_released() && volume.spec.csi.is_some() {
                true => Outcome::HAPPENS,
                false => this.built_in(object, "persistent-volume-binder"),
            };
            if !is_by_driver {
                return binder;
            }
            let attached = || {
                storage::attachments(case, |it| it.spec.source.persistent_volume_name == *name).seen
            };
            // They are all that a released volume may still wait for, so there they must be seen.
            let attachments = if volume.is_released() {
                attached()
            } else {
                case.optionally(attached)
            };
            let attachments = attachments
                .iter()
                .filter_map(|it| case.object(&it.metadata.id()).present())
                .collect();
            let provisioner = this.finalizer_controller(object, &PROVISIONER.into());
            binder
                .and(this.all_gone(object, attachments))
                .and(provisioner)
        })
    }

    pub(super) fn draining(&mut self, object: &'a Object) -> Outcome {
        let asked = self.read(DeletionStep::Deleted, object);
        let names = teardown::draining(self.case, object);
        let Some(name) = names
            .into_iter()
            .find(|name| !self.is_removed(object, name))
        else {
            return Outcome::NEVER;
        };
        self.after(asked, object, |this| {
            let hooks = if let Object::Machine(machine) = object {
                machines::pre_drain_hooks(machine)
            } else {
                Vec::new()
            };
            this.hooks_cleared(object, hooks)
                .and(this.finalizer_controller(object, &name))
        })
    }

    /// Whether all that comes before the end of a machine's instance is done.
    pub(super) fn vacated(&mut self, object: &'a Object, machine: &Machine) -> Outcome {
        let hooks = [
            machines::pre_drain_hooks(machine),
            machines::pre_terminate_hooks(machine),
        ]
        .concat();
        let pods = self.drained_pods(object);
        self.hooks_cleared(object, hooks)
            .and(self.all_gone(object, pods))
    }

    fn hooks_cleared(&self, machine: &Object, hooks: Vec<LifecycleHook>) -> Outcome {
        let changes = self.changes_to(&machine.id());
        let cleared = |LifecycleHook { name, .. }| {
            if changes
                .iter()
                .any(|change| matches!(change, Change::RemoveHook { hook, .. } if *hook == name))
            {
                return Outcome::FREED;
            }
            // Its owner is known by a free text only, so it may be whatever is mended.
            let mended = self.operator_mended(&machine.meta().namespace);
            Outcome::stuck(
                machine,
                format!("Blocked until the owner of lifecycle hook {name} removes the hook."),
            )
            .or(mended)
        };
        outcome::all(hooks.into_iter().map(cleared))
    }
}

/// The node that a machine's deletion has yet to drain.
pub fn drained_node<'a>(case: &Case<'a>, machine: &Machine) -> Option<&'a Node> {
    let is_done = machines::skips_drain(machine) || machine.status.conditions.holds("Drained");
    machines::node_of(case, machine).filter(|_| !is_done)
}
