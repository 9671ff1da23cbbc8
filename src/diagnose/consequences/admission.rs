//! Whether the API server lets a controller's request through.

use std::collections::BTreeSet;

use super::outcome::{self, Outcome};
use super::simulation::{Assumption, DeletionStep, Simulation};
use crate::diagnose::facts::eviction::Refusal;
use crate::diagnose::facts::webhooks::{AdmissionRequest, Operation, WebhookRef};
use crate::diagnose::facts::{eviction, pods, protection, services, webhooks};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::Change;
use crate::model::objects::{MatchResources, POLICY_NAME, Pod, Policy, Service};
use crate::model::{Known, Object, ObjectId, kind};

impl<'a> Simulation<'a, '_> {
    pub(super) fn admission(&mut self, object: &Object, operation: Operation) -> Outcome {
        let case = self.case;
        let request = case.optionally(|| AdmissionRequest::on(case, operation, object.meta()));
        let hooks = request
            .as_ref()
            .map(|request| case.optionally(|| webhooks::meeting(case, request)))
            .unwrap_or_default();
        let by_policies = request.map_or(Outcome::NEVER, |request| self.policy_lifted(&request));
        let by_webhooks = outcome::all(hooks.into_iter().map(|hook| {
            if hook.webhook.fails_closed() {
                return self.webhook(object, operation, hook);
            }
            // While it answers, one that fails open can refuse like any other.
            let removed = self.read_id(DeletionStep::Deleted, &hook.configuration.metadata.id());
            Outcome::HAPPENS.or(removed.into_chance())
        }))
        .influenced(by_policies.influence);
        if operation == Operation::Delete {
            self.protection(object).and(by_webhooks)
        } else {
            by_webhooks
        }
    }

    /// Expressions are not evaluated, so any policy that takes the request in may be what refuses it.
    fn policy_lifted(&self, request: &AdmissionRequest) -> Outcome {
        let case = self.case;
        let takes_in = |scope: &MatchResources| {
            let rules = &scope.resource_rules;
            (rules.is_empty() || rules.iter().any(|rule| request.is_covered_by(rule)))
                && scope.object_selector.matches(&request.labels)
                && request.passes(case, &scope.namespace_selector) != Some(false)
        };
        let may_refuse = |id: &ObjectId| match case.get::<Policy>(id) {
            Known::Present(policy) => takes_in(&policy.spec.match_constraints),
            known => !known.is_absent(),
        };
        let lifts = |id: &ObjectId| match (id.kind, case.get::<Policy>(id).present()) {
            (kind::POLICY_BINDING, Some(Policy { spec, .. })) => {
                spec.validation_actions.has("Deny")
                    && takes_in(&spec.match_resources)
                    && may_refuse(&ObjectId::cluster(kind::POLICY, &spec.policy_name))
            }
            _ => may_refuse(id),
        };
        let mut removed = self
            .controllers
            .removed_policies
            .iter()
            .filter(|id| id.name != POLICY_NAME);
        Outcome::chance(case.optionally(|| removed.any(lifts)))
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
                "Protected, so the delete would be denied and retried forever.",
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
                "The delete"
            } else {
                "The edit that removes the finalizer"
            };
            Outcome::stuck(
                object,
                format!("{request} must pass the webhook {name}, {trouble}."),
            )
        };
        let mended =
            self.operator_mended(&hook.backend().map(|id| id.namespace).unwrap_or_default());
        let as_it_stands = match hook
            .backend()
            .map(|id| (case.optionally(|| case.get::<Service>(&id)), id))
        {
            Some((_, id)) if matches!(&self.assumption, Assumption::Likely { gone } if loses_backend(case, gone, &id)) => {
                refusal("whose backend is deleted too")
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
    pub(super) fn eviction(&mut self, waiting: &Object, pod: &Pod) -> Outcome {
        let case = self.case;
        if self.assumption == Assumption::Eventual {
            return Outcome::HAPPENS;
        }
        let budgets = match case.optionally(|| eviction::refusal(case, pod)) {
            None => return Outcome::HAPPENS,
            Some(Refusal::Exhausted(budget) | Refusal::Unprocessed(budget)) => vec![budget],
            Some(Refusal::Overlap { first, others }) => [vec![first], others].concat(),
        };
        let reason = format!(
            "A PodDisruptionBudget refuses to evict {}.",
            pod.metadata.id().path()
        );
        // A budget has room again once more of its pods are healthy.
        let is_unblocked = self
            .changes_to(&waiting.id())
            .iter()
            .any(|it| matches!(it, Change::Unblock(_)));
        let namespace = &pod.metadata.namespace;
        let mut outcome = Outcome::stuck(waiting, reason)
            .or(Outcome::chance(is_unblocked))
            .or(self.mended(namespace));
        for budget in &budgets {
            let removed = self.read_id(DeletionStep::Gone, &budget.metadata.id());
            let guarded = budget
                .spec
                .selector
                .iter()
                .flat_map(|it| case.optionally(|| pods::selected(case, namespace, it)).seen);
            outcome = outcome
                .or(self.any_recovers(guarded))
                .or(match budgets.len() {
                    1 => removed.into_help(),
                    _ => removed.into_chance(),
                });
        }
        outcome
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
