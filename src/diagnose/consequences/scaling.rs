//! The pods that a workload deletes when it shrinks or rolls, and the claims that a StatefulSet deletes with them.

use super::deletion::Route;
use super::mending::is_healthy;
use super::outcome::Outcome;
use super::simulation::{DeletionStep, Simulation};
use crate::diagnose::facts::pods;
use crate::diagnose::facts::webhooks::Operation;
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
        } else if self.changes.is_empty() {
            Outcome::NEVER
        } else if id.kind == kind::JOB && pod.is_active() && pod.claims().next().is_some() {
            // A Job that fails deletes the pods that still run.
            self.job_fails(workload)
        } else if is_mid_rollout(workload, pod) {
            self.rollout_resumes(object, workload)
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
            let in_turn =
                (id.kind == kind::STATEFUL_SET).then(|| this.in_turn(object, workload, pod));
            let by_deployment = (id.kind == kind::DEPLOYMENT)
                .then(|| this.built_in(object, "deployment-controller"));
            this.built_in(object, controller)
                .and(by_deployment.unwrap_or(Outcome::HAPPENS))
                .and(in_turn.unwrap_or(Outcome::HAPPENS))
        });
        Some(Route::by_controller(id, outcome.or(replaced)))
    }

    /// A Deployment scales its ReplicaSet up again, but only after that has begun to delete pods.
    pub(super) fn by_replica_set(&mut self, object: &'a Object, pod: &Pod) -> Option<Route> {
        let owner = pod
            .metadata
            .controller()
            .filter(|it| it.kind() == kind::REPLICA_SET)?;
        let id = object.id().sibling(kind::REPLICA_SET, &owner.name);
        self.changes_to(&id).first()?;
        let surplus = self.surplus(self.case.get(&id).present()?, pod);
        let outcome = self.after(surplus, object, |this| {
            this.built_in(object, "replicaset-controller")
        });
        Some(Route::by_controller(id, outcome))
    }

    /// Unless it is `Parallel`, a StatefulSet sheds its last pod first, and only while those that stay are healthy.
    fn in_turn(&mut self, object: &'a Object, set: &Workload, pod: &Pod) -> Outcome {
        let case = self.case;
        let replicas = self.scaled_to(set).unwrap_or(set.desired());
        let place = |pod: &Pod| ordinal(&pod.metadata.name);
        let (mut surplus, mut awaited): (Vec<_>, Vec<_>) = case
            .optionally(|| pods::of(case, set))
            .seen
            .into_iter()
            .partition(|it| is_condemned(set, &it.metadata.name, replicas));
        let mended = self.mended(&set.metadata.namespace);
        // A pod that cannot be created stops it under either policy.
        let is_short = i32::try_from(awaited.len()).is_ok_and(|count| count < replicas);
        let created = if is_short {
            Outcome::HAPPENS.or(mended.clone())
        } else {
            Outcome::HAPPENS
        };
        if set.spec.pod_management_policy == "Parallel" {
            return created;
        }
        surplus.sort_by_key(|it| place(it));
        let (lower, higher) =
            surplus.split_at(surplus.partition_point(|it| place(it) <= place(pod)));
        // Of several unhealthy pods, it deletes none but the first.
        if !is_healthy(pod) {
            awaited.extend(lower.iter().filter(|it| place(it) < place(pod)));
        }
        let healthy = match awaited.iter().find(|it| !is_healthy(it)) {
            None => created,
            Some(first) => {
                let reason = format!(
                    "Deleted by the StatefulSet only after {} is ready.",
                    first.metadata.id()
                );
                Outcome::stuck(object, reason)
                    .or(mended)
                    .or(self.any_recovers(awaited))
            }
        };
        let ahead = higher
            .iter()
            .enumerate()
            .filter(|(index, it)| *index == 0 || it.metadata.is_terminating());
        let ahead = ahead
            .filter_map(|(_, it)| case.object(&it.metadata.id()).present())
            .collect();
        healthy.and(self.all_gone(object, ahead))
    }

    /// Whether the changes may remove what a rollout is stalled on.
    fn rollout_resumes(&mut self, object: &'a Object, workload: &Workload) -> Outcome {
        let (case, namespace) = (self.case, &workload.metadata.namespace);
        let frees_quota = |change: &Change| {
            matches!(
                change,
                Change::Delete { .. } | Change::Evict(_) | Change::Scale { .. }
            ) && change.object().is_some_and(|id| {
                id.namespace == *namespace && (id.kind == kind::POD || id.kind.is_workload())
            })
        };
        let may_have_room = workload.status.conditions.holds("ReplicaFailure")
            && self.changes.iter().any(frees_quota);
        self.mended(namespace)
            .or(Outcome::chance(may_have_room))
            .or(self.admission(object, Operation::Delete).into_chance())
            .or(self.any_recovers(case.optionally(|| pods::of(case, workload)).seen))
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

/// Whether the pod goes once a new one can start.
fn is_mid_rollout(workload: &Workload, pod: &Pod) -> bool {
    let (spec, status) = (&workload.spec, &workload.status);
    if spec.paused || spec.update_strategy.name == "OnDelete" {
        return false;
    }
    let is_templated = |claim| workload.pod_spec().claims().any(|own| own == claim);
    let is_outdated = !pod.spec.claims().all(is_templated);
    // The API leaves out a count of zero.
    let is_counted = status.observed_generation > 0;
    let updated = status.updated_replicas.or(is_counted.then_some(0));
    let is_updating = updated.is_some_and(|updated| updated < status.replicas);
    let is_unobserved = status.observed_generation < workload.metadata.generation;
    match workload.metadata.kind {
        kind::DEPLOYMENT => is_unobserved || is_outdated || is_updating,
        kind::DAEMON_SET => {
            is_unobserved
                || is_outdated
                || (is_counted && status.updated_number_scheduled < status.desired_number_scheduled)
        }
        kind::STATEFUL_SET => {
            let partition = spec
                .update_strategy
                .rolling_update
                .as_ref()
                .map_or(0, |it| it.partition);
            let is_behind = status
                .update_revision
                .non_empty()
                .map_or(is_updating, |revision| {
                    !pod.metadata.labels.is("controller-revision-hash", revision)
                });
            (is_unobserved || is_behind) && ordinal(&pod.metadata.name) >= Some(partition)
        }
        _ => false,
    }
}

fn ordinal(name: &str) -> Option<i32> {
    name.rsplit_once('-')?.1.parse().ok()
}

fn is_condemned(set: &Workload, pod: &str, replicas: i32) -> bool {
    let start = set.spec.ordinals.start;
    ordinal(pod).is_some_and(|ordinal| !(start..start.saturating_add(replicas)).contains(&ordinal))
}
