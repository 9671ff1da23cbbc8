//! Which admission webhooks a request meets, worked out from their rules and selectors.

use crate::diagnose::knowledge::Case;
use crate::model::objects::{AdmissionRule, Namespace, Webhook, WebhookConfiguration, Workload};
use crate::model::{Known, Labels, Listing, Meta, ObjectId, Selector, Text, kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Create,
    Update,
    Delete,
}

impl Operation {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
        }
    }
}

#[derive(Clone, Debug)]
pub struct AdmissionRequest {
    pub operation: Operation,
    pub group: &'static str,
    /// With its subresource: `pods/binding`.
    pub resource: Text,
    /// Empty for a cluster-scoped object.
    pub namespace: Text,
    pub labels: Labels,
}

impl AdmissionRequest {
    pub fn new(
        operation: Operation,
        group: &'static str,
        resource: &str,
        namespace: &str,
        labels: &Labels,
    ) -> Self {
        Self {
            operation,
            group,
            resource: resource.into(),
            namespace: namespace.into(),
            labels: labels.clone(),
        }
    }

    /// Creates an object of the core group that carries no labels.
    pub fn create(resource: &str, namespace: &str) -> Self {
        Self::new(
            Operation::Create,
            "",
            resource,
            namespace,
            &Labels::default(),
        )
    }

    pub fn create_pod(workload: &Workload) -> Self {
        Self {
            labels: workload.pod_labels().clone(),
            ..Self::create("pods", &workload.metadata.namespace)
        }
    }

    /// `None` while the kind's plural is unknown.
    pub fn on(case: &Case, operation: Operation, object: &Meta) -> Option<Self> {
        let plural = &case.resource(object.kind)?.plural;
        Some(Self::new(
            operation,
            object.kind.group,
            plural,
            &object.namespace,
            &object.labels,
        ))
    }

    pub fn subresource(self, name: &str) -> Self {
        Self {
            resource: format!("{}/{name}", self.resource).into(),
            ..self
        }
    }

    pub fn is_covered_by(&self, rule: &AdmissionRule) -> bool {
        let (resource, subresource) = self
            .resource
            .split_once('/')
            .unwrap_or((&self.resource, ""));
        let names_resource = |pattern: &Text| {
            let (wanted, wanted_sub) = pattern.split_once('/').unwrap_or((pattern, ""));
            (wanted == "*" || wanted == resource)
                && (wanted_sub == "*" || wanted_sub == subresource)
        };
        let excluded_scope = if self.namespace.is_empty() {
            "Namespaced"
        } else {
            "Cluster"
        };
        rule.operations
            .covers(&self.operation.verb().to_uppercase())
            && rule.api_groups.covers(self.group)
            && rule.resources.iter().any(names_resource)
            && rule.scope != excluded_scope
    }

    /// `None` if the namespace's labels are unseen.
    pub fn passes(&self, case: &Case, namespace_selector: &Selector) -> Option<bool> {
        if self.group.is_empty() && self.resource.split('/').next() == Some("namespaces") {
            return Some(namespace_selector.matches(&self.labels));
        }
        if self.namespace.is_empty() || namespace_selector.is_empty() {
            return Some(true);
        }
        match case.get::<Namespace>(&ObjectId::cluster(kind::NAMESPACE, &self.namespace)) {
            Known::Present(namespace) => {
                Some(namespace_selector.matches(&namespace.metadata.labels))
            }
            Known::Absent | Known::Unseen(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct WebhookRef<'a> {
    pub configuration: &'a WebhookConfiguration,
    pub webhook: &'a Webhook,
}

impl WebhookRef<'_> {
    pub fn backend(&self) -> Option<ObjectId> {
        self.webhook
            .client_config
            .service
            .as_ref()
            .map(|service| service.id())
    }

    /// Whether it calls a Service that has nothing behind it.
    pub fn is_down(&self, case: &Case) -> bool {
        self.backend()
            .is_some_and(|backend| super::services::is_down(case, &backend))
    }

    /// Whether its rules and selectors take the request in. Its match conditions may still let it by.
    pub fn meets(&self, case: &Case, request: &AdmissionRequest) -> bool {
        // The API server never sends these to a webhook, so that a broken one can always be removed.
        request.group != kind::MUTATING_WEBHOOKS.group
            && self
                .webhook
                .rules
                .iter()
                .any(|rule| request.is_covered_by(rule))
            && self.webhook.object_selector.matches(&request.labels)
            && request.passes(case, &self.webhook.namespace_selector) == Some(true)
    }
}

pub fn configurations<'a>(case: &Case<'a>) -> Listing<'a, WebhookConfiguration> {
    let [mut all, validating] = [kind::MUTATING_WEBHOOKS, kind::VALIDATING_WEBHOOKS]
        .map(|kind| case.all::<WebhookConfiguration>(kind));
    all.seen.extend(validating.seen);
    all.gap = all.gap.or(validating.gap);
    all
}

pub fn hooks_of(configuration: &WebhookConfiguration) -> impl Iterator<Item = WebhookRef<'_>> {
    configuration
        .webhooks
        .iter()
        .map(move |webhook| WebhookRef {
            configuration,
            webhook,
        })
}

pub fn all_hooks<'a>(case: &Case<'a>) -> impl Iterator<Item = WebhookRef<'a>> + use<'a> {
    configurations(case).seen.into_iter().flat_map(hooks_of)
}

pub fn meeting<'a>(case: &Case<'a>, request: &AdmissionRequest) -> Vec<WebhookRef<'a>> {
    configurations(case)
        .seen
        .into_iter()
        .flat_map(hooks_of)
        .filter(|hook| hook.meets(case, request))
        .collect()
}
