//! Admission webhooks and policies.

use super::{NameReference, ServiceReference, slim};
use crate::model::{List, Meta, Selector, Text};

slim! {
    pub struct WebhookConfiguration {
        pub metadata: Meta,
        pub webhooks: List<Webhook>,
    }

    pub struct Webhook {
        pub name: Text,
        pub client_config: ClientConfig,
        pub failure_policy: Text,
        pub timeout_seconds: Option<i32>,
        pub rules: List<AdmissionRule>,
        pub namespace_selector: Selector,
        pub object_selector: Selector,
        /// CEL expressions, which are not evaluated: such a webhook only may match.
        pub match_conditions: List<NameReference>,
    }

    /// A URL is not kept, because it may hold a credential.
    pub struct ClientConfig {
        pub service: Option<ServiceReference>,
    }

    pub struct AdmissionRule {
        pub operations: List<Text>,
        pub api_groups: List<Text>,
        pub resources: List<Text>,
        pub scope: Text,
    }

    /// A ValidatingAdmissionPolicy or its binding.
    pub struct Policy {
        pub metadata: Meta,
        pub spec: PolicySpec,
    }

    pub struct PolicySpec {
        pub match_constraints: MatchResources,
        pub policy_name: Text,
        pub validation_actions: List<Text>,
        pub match_resources: MatchResources,
    }

    pub struct MatchResources {
        pub resource_rules: List<AdmissionRule>,
        pub namespace_selector: Selector,
        pub object_selector: Selector,
    }
}

impl Webhook {
    /// Whether a request is refused when the webhook cannot be called, which is the default.
    pub fn fails_closed(&self) -> bool {
        self.failure_policy != "Ignore"
    }
}
