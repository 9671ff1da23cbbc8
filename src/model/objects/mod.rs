//! Slim objects: the API's own shape, cut down to the fields that rules read.
//!
//! What is not named here is never kept, which is how Secret data, environment values and container
//! arguments stay out of memory and out of recordings.

mod admission;
mod certificate;
mod extension;
mod machine;
mod namespace;
mod network;
mod node;
mod openshift;
mod other;
mod pod;
mod pod_spec;
mod rbac;
mod reference;
mod storage;
mod workload;

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::id::ObjectId;
use super::kind::Kind;
use super::kind::*;
use super::meta::{Conditions, Meta};
use super::slim::slim;
use super::text::Text;

pub use self::admission::*;
pub use self::certificate::*;
pub use self::extension::*;
pub use self::machine::*;
pub use self::namespace::*;
pub use self::network::*;
pub use self::node::*;
pub use self::openshift::*;
pub use self::other::*;
pub use self::pod::*;
pub use self::pod_spec::*;
pub use self::rbac::*;
pub use self::reference::*;
pub use self::storage::*;
pub use self::workload::*;

/// A type that lookups can return: `Object`, or the slim type of the kind asked for.
pub trait Slim {
    fn from_object(object: &Object) -> Option<&Self>;
}

impl Slim for Object {
    fn from_object(object: &Object) -> Option<&Self> {
        Some(object)
    }
}

macro_rules! objects {
    ($($type:ident: $kinds:pat,)*) => {
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(untagged)]
        pub enum Object {
            $($type(Arc<$type>),)*
        }

        impl Object {
            /// Private, because each type of deserializer adds half a megabyte of code.
            fn read<'de, D: Deserializer<'de>>(kind: Kind, from: D) -> Result<Self, D::Error> {
                Ok(match kind {
                    $($kinds => {
                        let mut object = $type::deserialize(from)?;
                        object.metadata.kind = kind;
                        Self::$type(Arc::new(object))
                    })*
                })
            }

            /// Whether objects of this kind are decoded as `Other`.
            pub fn is_only_metadata(kind: Kind) -> bool {
                match kind {
                    $($kinds => stringify!($type) == "Other",)*
                }
            }

            pub fn meta(&self) -> &Meta {
                match self {
                    $(Self::$type(object) => &object.metadata,)*
                }
            }
        }

        $(
            impl Slim for $type {
                fn from_object(object: &Object) -> Option<&Self> {
                    if let Object::$type(object) = object { Some(object) } else { None }
                }
            }
        )*
    };
}

objects! {
    Namespace: NAMESPACE,
    Quota: QUOTA,
    ConfigMap: CONFIG_MAP,
    Event: EVENT,
    Node: NODE,
    Lease: LEASE,
    Pod: POD,
    Workload: DEPLOYMENT | REPLICA_SET | STATEFUL_SET | DAEMON_SET | REPLICATION_CONTROLLER | JOB,
    Pdb: PDB,
    Service: SERVICE,
    EndpointSlice: ENDPOINT_SLICE,
    NetworkPolicy: NETWORK_POLICY,
    Pvc: PVC,
    Pv: PV,
    StorageClass: STORAGE_CLASS,
    CsiNode: CSI_NODE,
    VolumeAttachment: VOLUME_ATTACHMENT,
    VolumeSnapshot: VOLUME_SNAPSHOT | SNAPSHOT_CONTENT,
    Role: ROLE | CLUSTER_ROLE,
    Binding: ROLE_BINDING | CLUSTER_ROLE_BINDING,
    Csr: CSR,
    WebhookConfiguration: MUTATING_WEBHOOKS | VALIDATING_WEBHOOKS,
    Policy: POLICY | POLICY_BINDING,
    ApiService: API_SERVICE,
    Crd: CRD,
    ClusterOperator: CLUSTER_OPERATOR | CLUSTER_VERSION,
    Scc: SCC,
    Machine: OPENSHIFT_MACHINE | CAPI_MACHINE,
    MachineGroup: OPENSHIFT_MACHINE_SET | OPENSHIFT_HEALTH_CHECK | CAPI_MACHINE_SET | CAPI_HEALTH_CHECK | CAPI_CLUSTER,
    Other: _,
}

slim! {
    pub struct MetadataOnly {
        pub metadata: Meta,
    }

    pub struct ObjectReference {
        pub api_version: Text,
        /// In place of the version, in newer APIs.
        pub api_group: Text,
        pub kind: Text,
        pub namespace: Text,
        pub name: Text,
        pub uid: Text,
        /// Of an event about one container: `spec.containers{NAME}`.
        pub field_path: Text,
    }

    pub struct NameReference {
        pub name: Text,
        pub optional: Option<bool>,
    }

    pub struct ConditionsOnly {
        pub conditions: Conditions,
    }
}

impl Object {
    pub fn decode(kind: Kind, json: &Value) -> serde_json::Result<Self> {
        Self::read(kind, json)
    }

    pub fn parse(kind: Kind, json: &[u8]) -> serde_json::Result<Self> {
        Self::read(kind, &mut serde_json::Deserializer::from_slice(json))
    }

    pub fn id(&self) -> ObjectId {
        self.meta().id()
    }

    /// Its namespace and name, which tell it from the others of its kind.
    pub fn key(&self) -> (Text, Text) {
        (self.meta().namespace.clone(), self.meta().name.clone())
    }

    /// Whether it deserves a closer look. Only a first filter: rules decide whether anything is wrong.
    pub fn is_troubled(&self) -> bool {
        self.meta().is_terminating()
            || match self {
                Self::Pod(pod) => {
                    (!pod.is_ready() || pod.has_restarted_on_failure()) && !pod.is_finished()
                }
                Self::Workload(workload) => workload.reported_ready() < workload.desired(),
                Self::Pvc(claim) => claim.status.phase != ClaimPhase::Bound,
                Self::Pv(volume) => volume.status.phase == VolumePhase::Failed,
                _ => false,
            }
    }
}
