//! Whether the API server lets a controller's request through.

use std::collections::BTreeSet;

use super::outcome::{self, Outcome};
use super::simulation::{Assumption, DeletionStep, Simulation};
use crate::diagnose::facts::webhooks::{AdmissionRequest, Operation, WebhookRef};
use crate::diagnose::facts::{eviction, pods, protection, services, webhooks};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::Change;
use crate::model::objects::{Pod, Service};
use crate::model::{Known, Object, ObjectId};

impl<'a> Simulation<'a, '_> {
    pub(super) fn admission(&mut self, object: &Object, operation: Operation) -> Outcome {
        let case = self.case;
        let request = case.optionally(|| AdmissionRequest::on(case, operation, object.meta()));
        let hooks = request
            .map(|request| case.optionally(|| webhooks::meeting(case, &request)))
            .unwrap_or_default();
        let closed = hooks.into_iter().filter(|hook| hook.webhook.fails_closed());
        let by_webhooks = outcome::all(closed.map(|hook| self.webhook(object, operation, hook)));
        if operation == Operation::Delete {
            self.protection(object).and(by_webhooks)
        } else {
            by_webhooks
        }
    }

    fn protection(&self, object: &Object) -> Outcome {
        let (case, meta) = (self.case, object.meta());
        if !protection::is_protected(meta) || meta.is_terminating() {
            return Outcome::HAPPENS;
        }
        let lifts = |change: &Change| match change {
            Change::Unprotect(id) => *id == object.id(),
            Change::Delete { object, .. } => {
                [protection::policy(), protection::policy_binding()].contains(object)
            }
            _ => false,
        };
        if self.changes.iter().any(lifts) {
            Outcome::FREED
        } else if case
            .optionally(|| protection::lapses(case))
            .is_ok_and(|lapses| !lapses.is_empty())
        {
            Outcome::HAPPENS
        } else {
            Outcome::stuck(
                object,
                "It is protected, so its delete would be refused, and retried for ever.",
            )
        }
    }

    fn webhook(&mut self, object: &Object, operation: Operation, hook: WebhookRef<'a>) -> Outcome {
        let (case, configuration, name) = (
            self.case,
            hook.configuration.metadata.id(),
            &hook.webhook.name,
        );
        let bypasses = |change: &&Change| match change {
            Change::BypassWebhook {
                webhook, namespace, ..
            } => {
                let meta = object.meta();
                let home = if matches!(object, Object::Namespace(_)) {
                    &meta.name
                } else {
                    &meta.namespace
                };
                webhook == name && namespace.as_ref().is_none_or(|namespace| namespace == home)
            }
            _ => false,
        };
        if self.changes_to(&configuration).iter().any(bypasses) {
            return Outcome::FREED;
        }
        let refusal = |trouble: &str| {
            let request = if operation == Operation::Delete {
                "Its delete"
            } else {
                "The edit that clears its finalizer"
            };
            Outcome::stuck(
                object,
                format!("{request} must pass the webhook {name}, {trouble}."),
            )
        };
        let mended = if self.controllers.is_mending {
            Outcome::MAY_BE_FREED
        } else {
            Outcome::NEVER
        };
        let as_it_stands = match hook
            .backend()
            .map(|id| (case.optionally(|| case.get::<Service>(&id)), id))
        {
            Some((_, id)) if matches!(&self.outlook, Assumption::Likely { gone } if loses_backend(case, gone, &id)) => {
                refusal("whose backend is deleted with it")
            }
            Some((Known::Present(service), _))
                if case.optionally(|| services::is_served(case, service)) =>
            {
                let behind = case
                    .optionally(|| pods::workloads_behind(case, service))
                    .seen;
                let is_revived = behind.iter().any(|it| {
                    self.controllers
                        .revived_workloads
                        .contains(&it.metadata.id())
                });
                if is_revived {
                    Outcome::FREED
                } else {
                    Outcome::HAPPENS
                }
            }
            // Match conditions are not evaluated, so such a webhook may not be asked at all.
            Some((Known::Present(_) | Known::Absent, _))
                if hook.webhook.match_conditions.is_empty() =>
            {
                refusal("which has no working backend").or(mended)
            }
            _ => Outcome::HAPPENS.or(mended),
        };
        as_it_stands.or(self
            .read_id(DeletionStep::Deleted, &configuration)
            .into_help())
    }

    /// Whether the pod's budgets let it be evicted. If not, it is `waiting` that is stuck.
    pub(super) fn eviction(&self, waiting: &Object, pod: &Pod) -> Outcome {
        if self.outlook == Assumption::Eventual
            || self
                .case
                .optionally(|| eviction::refusal(self.case, pod))
                .is_none()
        {
            return Outcome::HAPPENS;
        }
        let reason = format!(
            "A PodDisruptionBudget refuses to evict {}.",
            pod.metadata.id().path()
        );
        // A budget has room again once more of its pods are healthy.
        let may_have_room = self.controllers.is_mending
            || self
                .changes_to(&waiting.id())
                .iter()
                .any(|it| matches!(it, Change::Unblock(_)));
        Outcome::stuck(waiting, reason).or(if may_have_room {
            Outcome::MAY_BE_FREED
        } else {
            Outcome::NEVER
        })
    }
}

/// Whether a Service is among what goes, or every workload behind it is.
pub fn loses_backend(case: &Case, gone: &BTreeSet<ObjectId>, service: &ObjectId) -> bool {
    gone.contains(service)
        || case
            .optionally(|| case.get::<Service>(service))
            .present()
            .is_some_and(|service| {
                let behind = case
                    .optionally(|| pods::workloads_behind(case, service))
                    .seen;
                !behind.is_empty()
                    && behind
                        .iter()
                        .all(|workload| gone.contains(&workload.metadata.id()))
            })
}
