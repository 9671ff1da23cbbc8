//! Whether a controller acts: as it stands now, or once the changes have mended something.

use std::collections::{BTreeMap, BTreeSet};

use super::mending::Mends;
use super::outcome::{self, Outcome};
use super::simulation::{Assumption, DeletionStep, Simulation};
use crate::diagnose::facts::finalizers::{ControllerState, FinalizerController};
use crate::diagnose::facts::{aggregation, finalizers, gitops, pods, storage, system};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Change, ControllerRef};
use crate::model::objects::{ApiService, Workload};
use crate::model::{Kind, Object, ObjectId, Text, kind};

/// The kind, the finalizer, the namespace and the storage driver.
type FinalizerKey = (Kind, Text, Text, Option<Text>);

/// What the changes mend, and the controllers that have been looked at.
#[derive(Default)]
pub struct ControllerStates {
    pub mends: Mends,
    pub lost_nodes: BTreeSet<Text>,
    pub returning_nodes: BTreeSet<Text>,
    pub revived_workloads: BTreeSet<ObjectId>,
    /// Admission policies, and their bindings.
    pub removed_policies: BTreeSet<ObjectId>,
    /// Whether they mend what every running controller needs: the network, DNS, a node.
    pub mends_the_system: bool,
    built_in: BTreeMap<Text, ControllerState>,
    of_finalizers: BTreeMap<FinalizerKey, (FinalizerController, ControllerState)>,
}

impl ControllerStates {
    pub fn new(case: &Case, changes: &[Change]) -> Self {
        let mut controllers = Self {
            mends: Mends::of(changes),
            ..Self::default()
        };
        for change in changes {
            match change {
                Change::NodeLost(node) => controllers.lost_nodes.insert(node.clone()),
                Change::NodeReturns(node) => controllers.returning_nodes.insert(node.clone()),
                Change::Revive(ControllerRef::Workload(id)) => {
                    controllers.revived_workloads.insert(id.clone())
                }
                Change::Delete { object, .. } | Change::Unblock(object)
                    if matches!(object.kind, kind::POLICY | kind::POLICY_BINDING) =>
                {
                    controllers.removed_policies.insert(object.clone())
                }
                _ => continue,
            };
        }
        let is_system = |id: &ObjectId| {
            case.optionally(|| system::workloads(case))
                .iter()
                .any(|(_, it)| it.metadata.id() == *id)
        };
        controllers.mends_the_system = !controllers.returning_nodes.is_empty()
            || controllers.revived_workloads.iter().any(is_system);
        controllers
    }
}

impl<'a> Simulation<'a, '_> {
    /// Whether a change revives this controller of the profile, or the process that it runs in.
    pub(super) fn is_revived(&self, name: &str) -> bool {
        let host = self
            .case
            .profile
            .controller(name)
            .map(|controller| &controller.host);
        let revives = |change: &Change| matches!(change, Change::Revive(ControllerRef::BuiltIn(revived)) if revived == name || Some(revived) == host);
        !self.controllers.mends.is_empty() && self.changes.iter().any(revives)
    }

    /// Whether a controller of the profile does its part for `object`.
    pub(super) fn built_in(&mut self, object: &Object, name: &str) -> Outcome {
        if self.is_revived(name) {
            return Outcome::FREED;
        }
        let case = self.case;
        let look = || {
            case.optionally(|| {
                finalizers::state_of(case, object, &FinalizerController::BuiltIn(name.into()))
            })
        };
        let state = *self
            .controllers
            .built_in
            .entry(name.into())
            .or_insert_with(look);
        match state {
            ControllerState::Down => {
                Outcome::stuck(object, format!("Waits for {name}, which is not running."))
            }
            ControllerState::Forbidden if self.is_revived(aggregation::CONTROLLER) => {
                Outcome::MAY_BE_FREED
            }
            ControllerState::Forbidden => Outcome::stuck(
                object,
                format!("Waits for {name}, which lacks a permission."),
            ),
            // These two walk every API, and so are slowed or stopped by one that does not answer.
            _ if matches!(name, "generic-garbage-collector" | "namespace-controller")
                && self.may_mend_an_api() =>
            {
                Outcome::MAY_BE_FREED
            }
            _ => Outcome::HAPPENS,
        }
    }

    fn may_mend_an_api(&self) -> bool {
        let is_broken = self
            .case
            .optionally(|| self.case.discovery())
            .is_ok_and(|it| !it.broken.is_empty());
        let removes_one = |change: &Change| matches!(change, Change::Delete { object, .. } if object.kind == kind::API_SERVICE);
        let mends_one = || {
            let apis = self
                .case
                .optionally(|| self.case.all::<ApiService>(kind::API_SERVICE));
            let down = apis
                .seen
                .iter()
                .filter(|api| !api.status.conditions.holds("Available"));
            let mut homes = down
                .filter_map(|api| Some(api.spec.service.as_ref()?.id().namespace))
                .peekable();
            homes.peek().is_none() || homes.any(|home| !self.operator_mended(&home).is_never())
        };
        is_broken
            && (self.changes.iter().any(removes_one)
                || (!self.controllers.mends.is_empty() && mends_one()))
    }

    /// Whether the controller of a finalizer gets to work on `object`.
    pub(super) fn finalizer_controller(&mut self, object: &'a Object, name: &Text) -> Outcome {
        if !self.controllers.mends.is_empty()
            && self
                .changes
                .contains(&Change::Revive(ControllerRef::OfFinalizer(name.clone())))
        {
            return Outcome::FREED;
        }
        let (case, meta) = (self.case, object.meta());
        if let Some(name) = case
            .knowledge
            .finalizers
            .find(meta.kind, name)
            .and_then(|it| it.controller.built_in.as_ref())
        {
            return self.built_in(object, name);
        }
        let key = (
            meta.kind,
            name.clone(),
            meta.namespace.clone(),
            storage::driver_of(case, object),
        );
        let look = || {
            let controller = finalizers::controller_of(case, object, name);
            let state = finalizers::state_of(case, object, &controller);
            (controller, state)
        };
        let (controller, state) = self
            .controllers
            .of_finalizers
            .entry(key)
            .or_insert_with(|| case.optionally(look))
            .clone();
        let held = |trouble: &str| {
            Outcome::stuck(object, format!("Blocked by finalizer {name}: {trouble}."))
        };
        let as_it_stands = match (state, &self.assumption) {
            (ControllerState::Down, _) => held("its controller is not running"),
            (ControllerState::Forbidden, _) => held("its controller lacks a permission"),
            // One that runs outside the cluster would have acted on an object that is terminating already.
            (ControllerState::NotFound, Assumption::Worst) if !meta.is_terminating() => {
                Outcome::HAPPENS
            }
            (ControllerState::NotFound, _) => held("no controller for it was found"),
            _ if self.controllers.mends_the_system => Outcome::MAY_BE_FREED,
            _ => Outcome::HAPPENS,
        };
        match controller {
            FinalizerController::Component(id) if self.is_revived(&id.name) => Outcome::FREED,
            FinalizerController::Component(_) | FinalizerController::BuiltIn(_) => as_it_stands,
            FinalizerController::Workload { id, .. } if matches!(&self.assumption, Assumption::Likely { gone } if gone.contains(&id)) => {
                held(&format!("its controller, {id}, is deleted too"))
            }
            FinalizerController::Workload { id, .. } => as_it_stands
                .or(self.started(&id, state))
                .or(self.stand_in(object)),
            FinalizerController::Outside
            | FinalizerController::NotFound { .. }
            | FinalizerController::Unseen(_) => as_it_stands.or(self.stand_in(object)),
        }
    }

    /// Whether the changes make a controller's workload work.
    fn started(&mut self, id: &ObjectId, state: ControllerState) -> Outcome {
        let (case, revived) = (self.case, &self.controllers.revived_workloads);
        if revived.contains(id) {
            return Outcome::FREED;
        }
        let Some(workload) = case
            .get::<Workload>(id)
            .present()
            .filter(|_| !self.changes.is_empty())
        else {
            return Outcome::NEVER;
        };
        if state == ControllerState::Able {
            let has_neighbour = revived.iter().any(|other| other.namespace == id.namespace);
            return if has_neighbour {
                Outcome::MAY_BE_FREED
            } else {
                Outcome::NEVER
            };
        }
        // What it lacks is not worked out, so whatever is mended may be that.
        let meta = &workload.metadata;
        let is_wanted = workload.desired() > 0
            || meta.controller().is_some()
            || gitops::manager(meta).is_some();
        if is_wanted && !self.operator_mended(&id.namespace).is_never() {
            return Outcome::MAY_BE_FREED;
        }
        // A pod that takes the place of a broken one, or of one on a dead node, may well work.
        let pods = case.optionally(|| pods::of(case, workload)).seen;
        let is_replaced = pods.iter().any(|pod| {
            self.read_id(DeletionStep::Gone, &pod.metadata.id())
                .is_their_doing()
        });
        if is_wanted && is_replaced {
            Outcome::MAY_BE_FREED
        } else {
            Outcome::NEVER
        }
    }

    /// The controller is found by clues, so any revived workload that may write to the object could be it.
    fn stand_in(&self, object: &Object) -> Outcome {
        let case = self.case;
        let could_be = |id: &ObjectId| {
            let workload = case.get::<Workload>(id).present()?;
            let may = case.optionally(|| {
                finalizers::may(case, workload, &["update", "patch", "delete"], object)
            });
            (may != Some(false)).then_some(Outcome::MAY_BE_FREED)
        };
        outcome::any(
            self.controllers
                .revived_workloads
                .iter()
                .filter_map(could_be),
        )
    }
}
