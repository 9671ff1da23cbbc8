//! Whether a controller acts: as it stands now, or once the changes have mended something.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Change, Controller,
    outcome::{self, Outcome},
    simulation::{Outlook, Simulation, Step},
};
use crate::{
    diagnose::{
        Case,
        facts::{aggregation, gitops, pods, storage, system},
        finalizers::{self, Clearer, Standing},
    },
    model::{Kind, Object, ObjectId, Text, kind, objects::Workload},
};

/// What the changes mend, and the controllers that have been looked at.
#[derive(Default)]
pub struct Standings {
    pub is_mending: bool,
    pub lost_nodes: BTreeSet<Text>,
    pub returning_nodes: BTreeSet<Text>,
    pub revived_workloads: BTreeSet<ObjectId>,
    /// Whether they mend what every running controller needs: the network, DNS, a node.
    mends_the_system: bool,
    built_in: BTreeMap<Text, Standing>,
    /// By kind, finalizer, namespace and storage driver.
    of_finalizers: BTreeMap<(Kind, Text, Text, Option<Text>), (Clearer, Standing)>,
}

impl Standings {
    pub fn new(case: &Case, changes: &[Change]) -> Self {
        let mut standings = Self { is_mending: changes.iter().any(Change::mends), ..Self::default() };
        for change in changes {
            match change {
                Change::NodeLost(node) => standings.lost_nodes.insert(node.clone()),
                Change::NodeReturns(node) => standings.returning_nodes.insert(node.clone()),
                Change::Revive(Controller::Workload(id)) => standings.revived_workloads.insert(id.clone()),
                _ => continue,
            };
        }
        let is_system = |id: &ObjectId| {
            case.optionally(|| system::workloads(case)).iter().any(|(_, it)| it.metadata.id() == *id)
        };
        standings.mends_the_system =
            !standings.returning_nodes.is_empty() || standings.revived_workloads.iter().any(is_system);
        standings
    }
}

impl<'a> Simulation<'a, '_> {
    /// Whether a change revives this controller of the profile, or the process that it runs in.
    pub(super) fn is_revived(&self, name: &str) -> bool {
        let host = self.case.profile.controller(name).map(|controller| &controller.host);
        let revives = |change: &Change| matches!(change, Change::Revive(Controller::BuiltIn(revived)) if revived == name || Some(revived) == host);
        self.standings.is_mending && self.changes.iter().any(revives)
    }

    /// Whether a controller of the profile does its part for `object`.
    pub(super) fn built_in(&mut self, object: &Object, name: &str) -> Outcome {
        if self.is_revived(name) {
            return Outcome::FREED;
        }
        let case = self.case;
        let look =
            || case.optionally(|| finalizers::standing_of(case, object, &Clearer::BuiltIn(name.into())));
        let standing = *self.standings.built_in.entry(name.into()).or_insert_with(look);
        match standing {
            Standing::Down => Outcome::stuck(object, format!("It waits for {name}, which does not run.")),
            Standing::Forbidden if self.is_revived(aggregation::CONTROLLER) => Outcome::MAY_BE_FREED,
            Standing::Forbidden => {
                Outcome::stuck(object, format!("It waits for {name}, which lacks a permission."))
            }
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
        let is_broken = self.case.optionally(|| self.case.discovery()).is_ok_and(|it| !it.broken.is_empty());
        let removes_one = |change: &Change| matches!(change, Change::Delete { object, .. } if object.kind == kind::API_SERVICE);
        is_broken && (self.standings.is_mending || self.changes.iter().any(removes_one))
    }

    /// Whether the controller of a finalizer gets to work on `object`.
    pub(super) fn finalizer_controller(&mut self, object: &'a Object, name: &Text) -> Outcome {
        if self.standings.is_mending
            && self.changes.contains(&Change::Revive(Controller::OfFinalizer(name.clone())))
        {
            return Outcome::FREED;
        }
        let (case, meta) = (self.case, object.meta());
        if let Some(name) =
            case.handbook.finalizers.find(meta.kind, name).and_then(|it| it.controller.built_in.as_ref())
        {
            return self.built_in(object, name);
        }
        let key = (meta.kind, name.clone(), meta.namespace.clone(), storage::driver_of(case, object));
        let look = || {
            let clearer = finalizers::clearer(case, object, name);
            let standing = finalizers::standing_of(case, object, &clearer);
            (clearer, standing)
        };
        let (clearer, standing) =
            self.standings.of_finalizers.entry(key).or_insert_with(|| case.optionally(look)).clone();
        let held =
            |trouble: &str| Outcome::stuck(object, format!("The finalizer {name} would hold it: {trouble}."));
        let as_it_stands = match (standing, &self.outlook) {
            (Standing::Down, _) => held("its controller does not run"),
            (Standing::Forbidden, _) => held("its controller lacks a permission"),
            // One that runs outside the cluster would have acted on an object that is terminating already.
            (Standing::NotFound, Outlook::Worst) if !meta.is_terminating() => Outcome::HAPPENS,
            (Standing::NotFound, _) => held("no controller for it was found"),
            _ if self.standings.mends_the_system => Outcome::MAY_BE_FREED,
            _ => Outcome::HAPPENS,
        };
        match clearer {
            Clearer::Component(id) if self.is_revived(&id.name) => Outcome::FREED,
            Clearer::Component(_) | Clearer::BuiltIn(_) => as_it_stands,
            Clearer::Workload { id, .. } if matches!(&self.outlook, Outlook::Likely { gone } if gone.contains(&id)) => {
                held(&format!("its controller, {id}, is deleted with it"))
            }
            Clearer::Workload { id, .. } => {
                as_it_stands.or(self.started(&id, standing)).or(self.stand_in(object))
            }
            Clearer::Outside | Clearer::NotFound { .. } | Clearer::Unseen(_) => {
                as_it_stands.or(self.stand_in(object))
            }
        }
    }

    /// Whether the changes make a controller's workload work.
    fn started(&mut self, id: &ObjectId, standing: Standing) -> Outcome {
        let (case, revived) = (self.case, &self.standings.revived_workloads);
        if revived.contains(id) {
            return Outcome::FREED;
        }
        let Some(workload) = case.get::<Workload>(id).present().filter(|_| !self.changes.is_empty()) else {
            return Outcome::NEVER;
        };
        if standing == Standing::Able {
            let has_neighbour = revived.iter().any(|other| other.namespace == id.namespace);
            return if has_neighbour { Outcome::MAY_BE_FREED } else { Outcome::NEVER };
        }
        // What it lacks is not worked out, so whatever is mended may be that.
        let meta = &workload.metadata;
        let is_wanted =
            workload.desired() > 0 || meta.controller().is_some() || gitops::manager(meta).is_some();
        if is_wanted && self.standings.is_mending {
            return Outcome::MAY_BE_FREED;
        }
        // A pod that takes the place of a broken one, or of one on a dead node, may well work.
        let pods = case.optionally(|| pods::of(case, workload)).seen;
        let is_replaced =
            pods.iter().any(|pod| self.read_id(Step::Gone, &pod.metadata.id()).is_their_doing());
        if is_wanted && is_replaced { Outcome::MAY_BE_FREED } else { Outcome::NEVER }
    }

    /// The controller is found by clues, so any revived workload that may write to the object could be it.
    fn stand_in(&self, object: &Object) -> Outcome {
        let case = self.case;
        let could_be = |id: &ObjectId| {
            let workload = case.get::<Workload>(id).present()?;
            let may =
                case.optionally(|| finalizers::may(case, workload, &["update", "patch", "delete"], object));
            (may != Some(false)).then_some(Outcome::MAY_BE_FREED)
        };
        outcome::any(self.standings.revived_workloads.iter().filter_map(could_be))
    }
}
