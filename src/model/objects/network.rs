//! Services, their endpoints, and the policies that limit who may reach them.

use super::ObjectReference;
use crate::model::id::ObjectId;
use crate::model::kind;
use crate::model::labels::{Labels, Selector};
use crate::model::list::List;
use crate::model::meta::Meta;
use crate::model::slim::slim;
use crate::model::text::Text;

slim! {
    pub struct Service {
        pub metadata: Meta,
        pub spec: ServiceSpec,
    }

    pub struct ServiceSpec {
        #[serde(rename = "type")]
        pub service_type: Text,
        pub selector: Labels,
        #[serde(rename = "clusterIP")]
        pub cluster_ip: Text,
        pub ports: List<ServicePort>,
    }

    pub struct ServicePort {
        pub port: i32,
        /// A number or a name.
        pub target_port: Text,
    }

    pub struct EndpointSlice {
        pub metadata: Meta,
        pub endpoints: List<Endpoint>,
        pub ports: List<ServicePort>,
    }

    pub struct Endpoint {
        pub addresses: List<Text>,
        pub conditions: EndpointConditions,
        pub target_ref: Option<Box<ObjectReference>>,
    }

    pub struct EndpointConditions {
        pub ready: Option<bool>,
    }

    pub struct NetworkPolicy {
        pub metadata: Meta,
        pub spec: NetworkPolicySpec,
    }

    pub struct NetworkPolicySpec {
        pub pod_selector: Selector,
        pub policy_types: List<Text>,
        pub ingress: List<TrafficRule>,
        pub egress: List<TrafficRule>,
    }

    /// Its peers are not kept, so it is taken to let in all that its ports do.
    pub struct TrafficRule {
        pub ports: List<PolicyPort>,
    }

    pub struct PolicyPort {
        pub port: Text,
        pub end_port: Option<i32>,
    }

    /// How webhooks and aggregated APIs name their backend.
    pub struct ServiceReference {
        pub namespace: Text,
        pub name: Text,
    }
}

impl EndpointSlice {
    pub fn ready(&self) -> impl Iterator<Item = &Endpoint> {
        self.endpoints
            .iter()
            .filter(|endpoint| endpoint.conditions.ready != Some(false))
    }
}

impl TrafficRule {
    /// A port that it gives by name may be any.
    pub fn may_allow(&self, port: i32) -> bool {
        let covers = |it: &PolicyPort| {
            it.port.parse().map_or(true, |first| {
                (first..=it.end_port.unwrap_or(first)).contains(&port)
            })
        };
        self.ports.is_empty() || self.ports.iter().any(covers)
    }
}

impl ServiceReference {
    pub fn id(&self) -> ObjectId {
        ObjectId::new(kind::SERVICE, &self.namespace, &self.name)
    }
}
