//! The end of a Job, and the controllers that then delete it.

use super::deletion::Route;
use super::outcome::{self, Influence, Outcome};
use super::simulation::{DeletionStep, Simulation};
use crate::diagnose::facts::pods;
use crate::model::objects::{Pod, PodPhase, Workload};
use crate::model::{Object, kind};

impl<'a> Simulation<'a, '_> {
    pub(super) fn by_job_cleanup(&mut self, object: &'a Object, job: &Workload) -> Route {
        let ended = match job.spec.ttl_seconds_after_finished {
            None => Outcome::NEVER,
            Some(_) if job.is_finished() => Outcome::HAPPENS,
            Some(_) => self.job_ends(object, job).or(self.job_fails(job)),
        };
        let expired = self.after(ended, object, |this| {
            this.built_in(object, "ttl-after-finished-controller")
        });
        // A CronJob's history limit is not read, so any of its Jobs may be beyond it.
        let is_scheduled = job
            .metadata
            .controller()
            .is_some_and(|it| it.kind() == kind::CRON_JOB);
        let trimmed = Outcome::chance(is_scheduled && self.is_revived("cronjob-controller"));
        Route::by_controller(object.id(), expired.or(trimmed))
    }

    /// Whether its result is in. It is marked as finished once its last pod has stopped.
    fn job_ends(&mut self, object: &'a Object, job: &Workload) -> Outcome {
        let (case, pods, conditions) = (self.case, self.pods_of(job), &job.status.conditions);
        let is_decided = conditions.holds("FailureTarget")
            || conditions.holds("SuccessCriteriaMet")
            || (!pods.is_empty()
                && pods
                    .iter()
                    .all(|pod| pod.status.phase == PodPhase::Succeeded));
        if !is_decided {
            return Outcome::NEVER;
        }
        let stopping = pods
            .iter()
            .filter(|pod| !pod.is_finished() && pod.metadata.is_terminating());
        let stopping = stopping
            .filter_map(|pod| case.object(&pod.metadata.id()).present())
            .collect();
        self.after(Outcome::HAPPENS, object, |this| {
            this.built_in(object, "job-controller")
                .and(this.all_gone(object, stopping))
        })
    }

    /// Whether the changes take more of its pods than it may lose.
    pub(super) fn job_fails(&mut self, job: &Workload) -> Outcome {
        if self.changes.is_empty() || job.is_finished() {
            return Outcome::NEVER;
        }
        let mut taken = Vec::new();
        for pod in self
            .pods_of(job)
            .into_iter()
            .filter(|pod| !pod.is_finished())
        {
            let step = if pod.metadata.is_terminating() {
                DeletionStep::Gone
            } else {
                DeletionStep::Deleted
            };
            taken.push(self.read_id(step, &pod.metadata.id()));
        }
        taken.retain(|it| it.influence > Influence::None);
        let (count, failed) = (taken.len(), outcome::any(taken));
        if job.spec.pod_failure_policy.is_some() || job.spec.backoff_limit_per_index.is_some() {
            failed.into_chance()
        } else if job.fails_after(count) {
            failed
        } else {
            Outcome::NEVER
        }
    }

    fn pods_of(&self, job: &Workload) -> Vec<&'a Pod> {
        self.case.optionally(|| pods::of(self.case, job)).seen
    }
}

/// Whether the TTL controller's foreground delete takes the Job's dependents sooner than its finalizers would let them go.
pub fn expires_in_foreground(object: &Object) -> bool {
    let meta = object.meta();
    matches!(object, Object::Workload(job) if job.spec.ttl_seconds_after_finished.is_some() && job.is_finished())
        && !meta.is_terminating()
        && !meta.finalizers.is_empty()
}
