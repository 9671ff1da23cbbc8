//! The pods that a workload deletes when it shrinks or rolls, and the claims that a StatefulSet deletes with them.

use super::deletion::Route;
use super::outcome::{Influence, Outcome};
use super::simulation::{DeletionStep, Simulation};
use crate::diagnose::facts::pods;
use crate::diagnose::vocabulary::Change;
use crate::model::objects::{Pod, Pvc, Workload};
use crate::model::{Object, Query, kind};

impl<'a> Simulation<'a, '_> {
    pub(super) fn by_workload(&mut self, object: &'a Object, pod: &Pod) -> Option<Route> {
        let case = self.case;
        let id = case.optionally(|| pods::workload_of(case, &pod.metadata))?;
        let workload = case.optionally(|| case.get::<Workload>(&id)).present()?;
        let changes = self.changes_to(&id);
        let replaced = if changes
            .iter()
            .any(|change| matches!(change, Change::Restart(_)))
        {
            Outcome::FREED
        } else if self.controllers.is_mending && self.is_mid_rollout(workload, pod) {
            Outcome::MAY_BE_FREED
        } else {
            Outcome::NEVER
        };
        let controller = match id.kind {
            kind::STATEFUL_SET => "statefulset-controller",
            kind::REPLICATION_CONTROLLER => "replication-controller",
            _ => "replicaset-controller",
        };
        let surplus = self.surplus(workload, pod);
        let outcome = self.after(surplus, object, |this| {
            // A StatefulSet shrinks only while its other pods are healthy.
            let influence = if this.controllers.is_mending {
                Influence::MayFree
            } else {
                Influence::None
            };
            let by_deployment = (id.kind == kind::DEPLOYMENT)
                .then(|| this.built_in(object, "deployment-controller"));
            this.built_in(object, controller)
                .and(by_deployment.unwrap_or(Outcome::HAPPENS))
                .influenced(influence)
        });
        Some(Route::by_controller(id, outcome.or(replaced)))
    }

    /// Whether the workload wants fewer pods, and this may be one that goes. Only a StatefulSet says which.
    fn surplus(&self, workload: &Workload, pod: &Pod) -> Outcome {
        let is_surplus = |replicas: i32| match workload.metadata.kind {
            kind::STATEFUL_SET => is_condemned(workload, &pod.metadata.name, replicas),
            kind::DAEMON_SET | kind::JOB => false,
            _ => pod.is_active() && self.active_pods(workload) > replicas,
        };
        match self.scaled_to(workload) {
            Some(replicas) if is_surplus(replicas) => Outcome::CAUSED,
            None if is_surplus(workload.desired()) => Outcome::HAPPENS,
            _ => Outcome::NEVER,
        }
    }

    /// The number of replicas that a change gives it.
    fn scaled_to(&self, workload: &Workload) -> Option<i32> {
        self.changes_to(&workload.metadata.id())
            .into_iter()
            .find_map(|change| match change {
                Change::Scale { replicas, .. } => Some(*replicas),
                _ => None,
            })
    }

    fn active_pods(&self, workload: &Workload) -> i32 {
        let active = pods::of(self.case, workload)
            .seen
            .into_iter()
            .filter(|pod| pod.is_active());
        active.count().try_into().unwrap_or(i32::MAX)
    }

    /// Whether the pod goes once a new one can start.
    fn is_mid_rollout(&self, workload: &Workload, pod: &Pod) -> bool {
        let is_templated = |claim| workload.pod_spec().claims().any(|own| own == claim);
        let is_outdated =
            workload.metadata.kind != kind::STATEFUL_SET && !pod.spec.claims().all(is_templated);
        let status = &workload.status;
        let is_updating = status
            .updated_replicas
            .is_some_and(|updated| updated < status.replicas);
        is_outdated || is_updating || status.observed_generation < workload.metadata.generation
    }

    /// Under `whenScaled: Delete`, the controller makes a surplus pod the owner of its claims.
    pub(super) fn by_scaling(&mut self, object: &'a Object, claim: &Pvc) -> Vec<Route> {
        let (case, name) = (self.case, &claim.metadata.name);
        if ordinal(name).is_none() {
            return Vec::new();
        }
        let sets = case
            .list::<Workload>(Query::within(kind::STATEFUL_SET, &claim.metadata.namespace))
            .seen;
        let deleting = sets.into_iter().filter(|set| {
            set.spec
                .claim_retention
                .when_scaled
                .is_some_and(|it| it.destroys_data())
        });
        let route = |set: &'a Workload| {
            let mut templates = set.spec.volume_claim_templates.iter();
            let pod_name = templates.find_map(|template| {
                let rest = name
                    .strip_prefix(template.metadata.name.as_str())?
                    .strip_prefix('-')?;
                (rest.rsplit_once('-')?.0 == set.metadata.name.as_str()).then_some(rest)
            })?;
            let pod = case
                .object(&object.id().sibling(kind::POD, pod_name))
                .present()?;
            let Object::Pod(slim) = pod else { return None };
            let condemned = self.surplus(set, slim);
            let owned = self.after(condemned, object, |this| {
                this.built_in(object, "statefulset-controller")
                    .and(this.built_in(object, "generic-garbage-collector"))
            });
            let outcome = if owned.is_never() {
                owned
            } else {
                owned.and(self.read(DeletionStep::Gone, pod))
            };
            Some(Route::by_controller(set.metadata.id(), outcome))
        };
        deleting.filter_map(route).collect()
    }
}

fn ordinal(name: &str) -> Option<i32> {
    name.rsplit_once('-')?.1.parse().ok()
}

fn is_condemned(set: &Workload, pod: &str, replicas: i32) -> bool {
    let start = set.spec.ordinals.start;
    ordinal(pod).is_some_and(|ordinal| !(start..start.saturating_add(replicas)).contains(&ordinal))
}
