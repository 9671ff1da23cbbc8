//! Machines of OpenShift and of Cluster API, in one shape.

use super::{ConditionsOnly, ObjectReference, slim};
use crate::model::{Conditions, List, Meta, ObjectId, Selector, Text, kind};

slim! {
    pub struct Machine {
        pub metadata: Meta,
        pub spec: MachineSpec,
        pub status: MachineStatus,
    }

    pub struct MachineSpec {
        pub lifecycle_hooks: LifecycleHooks,
        #[serde(rename = "providerID")]
        pub provider_id: Text,
        pub cluster_name: Text,
    }

    pub struct LifecycleHooks {
        pub pre_drain: List<LifecycleHook>,
        pub pre_terminate: List<LifecycleHook>,
    }

    pub struct LifecycleHook {
        pub name: Text,
        pub owner: Text,
    }

    pub struct MachineStatus {
        pub phase: Text,
        pub node_ref: Option<ObjectReference>,
        pub conditions: Conditions,
        /// Where Cluster API's v1beta1 keeps the newer conditions.
        pub v1beta2: ConditionsOnly,
    }

    /// A MachineSet or a MachineHealthCheck.
    pub struct MachineGroup {
        pub metadata: Meta,
        pub spec: MachineGroupSpec,
    }

    pub struct MachineGroupSpec {
        pub replicas: Option<i32>,
        pub selector: Selector,
    }
}

impl Machine {
    pub fn node(&self) -> Option<ObjectId> {
        self.status.node_ref.as_ref().map(|node| ObjectId::cluster(kind::NODE, &node.name))
    }
}
