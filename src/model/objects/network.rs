//! Services and their endpoints.

use super::ObjectReference;
use crate::model::id::ObjectId;
use crate::model::kind;
use crate::model::labels::Labels;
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
    }

    pub struct EndpointSlice {
        pub metadata: Meta,
        pub endpoints: List<Endpoint>,
    }

    pub struct Endpoint {
        pub conditions: EndpointConditions,
        pub target_ref: Option<Box<ObjectReference>>,
    }

    pub struct EndpointConditions {
        pub ready: Option<bool>,
    }

    /// How webhooks and aggregated APIs name their backend.
    pub struct ServiceReference {
        pub namespace: Text,
        pub name: Text,
    }
}

impl EndpointSlice {
    pub fn ready_count(&self) -> usize {
        self.endpoints
            .iter()
            .filter(|endpoint| endpoint.conditions.ready != Some(false))
            .count()
    }
}

impl ServiceReference {
    pub fn id(&self) -> ObjectId {
        ObjectId::new(kind::SERVICE, &self.namespace, &self.name)
    }
}
