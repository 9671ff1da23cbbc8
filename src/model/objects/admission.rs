//! Admission webhooks and policies.

use super::{NameReference, ServiceReference};
use crate::model::labels::Selector;
use crate::model::list::List;
use crate::model::meta::{Meta, Nothing};
use crate::model::slim::slim;
use crate::model::text::Text;

/// Of both the admission policy that protection installs and its binding.
pub const POLICY_NAME: &str = "unwedge-protect";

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
        pub api_versions: List<Text>,
        pub resources: List<Text>,
        pub resource_names: List<Text>,
        pub scope: Text,
    }

    /// A ValidatingAdmissionPolicy or its binding.
    #[serde(from = "AnyPolicy")]
    pub struct Policy {
        pub metadata: Meta,
        pub spec: PolicySpec,
    }

    pub struct PolicySpec {
        pub match_constraints: MatchResources,
        /// The server always fills it in, so it is empty only in a recording that kept no expressions either.
        pub failure_policy: Text,
        pub match_conditions: List<Expression>,
        pub validations: List<Expression>,
        pub param_kind: Option<Nothing>,
        pub param_ref: Option<Nothing>,
        pub policy_name: Text,
        pub validation_actions: List<Text>,
        pub match_resources: MatchResources,
    }

    pub struct Expression {
        pub name: Text,
        pub expression: Text,
    }

    pub struct MatchResources {
        pub resource_rules: List<AdmissionRule>,
        pub exclude_resource_rules: List<AdmissionRule>,
        pub namespace_selector: Selector,
        pub object_selector: Selector,
    }
}

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct AnyPolicy {
    metadata: Meta,
    spec: PolicySpec,
}

/// An expression may hold a secret, so those of other policies are dropped.
impl From<AnyPolicy> for Policy {
    fn from(AnyPolicy { metadata, mut spec }: AnyPolicy) -> Self {
        if metadata.name != POLICY_NAME {
            (spec.match_conditions, spec.validations) = Default::default();
        }
        Self { metadata, spec }
    }
}

impl Webhook {
    /// Whether a request is refused when the webhook cannot be called, which is the default.
    pub fn fails_closed(&self) -> bool {
        self.failure_policy != "Ignore"
    }
}
