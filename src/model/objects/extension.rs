//! What extends the API: aggregated APIs and custom resource definitions.

use super::{ClientConfig, ConditionsOnly, ServiceReference};
use crate::model::kind::Kind;
use crate::model::list::List;
use crate::model::meta::Conditions;
use crate::model::meta::Meta;
use crate::model::slim::slim;
use crate::model::text::Text;

slim! {
    pub struct ApiService {
        pub metadata: Meta,
        pub spec: ApiServiceSpec,
        pub status: ConditionsOnly,
    }

    pub struct ApiServiceSpec {
        pub group: Text,
        /// `None` where the API server serves it itself.
        pub service: Option<ServiceReference>,
    }

    pub struct Crd {
        pub metadata: Meta,
        pub spec: CrdSpec,
        pub status: CrdStatus,
    }

    pub struct CrdStatus {
        pub conditions: Conditions,
        /// Every version in which an object may still be stored.
        pub stored_versions: List<Text>,
    }

    pub struct CrdVersion {
        pub name: Text,
        pub served: bool,
        pub storage: bool,
    }

    pub struct CrdSpec {
        pub group: Text,
        pub scope: Text,
        pub names: CrdNames,
        pub versions: List<CrdVersion>,
        pub conversion: Conversion,
    }

    pub struct CrdNames {
        pub kind: Text,
        pub plural: Text,
        pub short_names: List<Text>,
    }

    pub struct Conversion {
        pub webhook: Option<ConversionWebhook>,
    }

    pub struct ConversionWebhook {
        pub client_config: ClientConfig,
    }
}

impl Crd {
    pub fn defines(&self) -> Kind {
        Kind::new(&self.spec.group, &self.spec.names.kind)
    }
}
