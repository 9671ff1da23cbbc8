//! Machines of OpenShift and of Cluster API, in one shape.

use super::{ConditionsOnly, ObjectReference};
use crate::model::id::ObjectId;
use crate::model::kind::{self, Kind};
use crate::model::labels::Selector;
use crate::model::list::List;
use crate::model::meta::{Conditions, Meta};
use crate::model::slim::slim;
use crate::model::text::Text;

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
        pub infrastructure_ref: Option<Box<ObjectReference>>,
        pub bootstrap: Bootstrap,
    }

    pub struct Bootstrap {
        pub config_ref: Option<Box<ObjectReference>>,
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

    /// A MachineSet, a MachineHealthCheck or a Cluster.
    pub struct MachineGroup {
        pub metadata: Meta,
        pub spec: MachineGroupSpec,
    }

    pub struct MachineGroupSpec {
        pub replicas: Option<i32>,
        pub selector: Selector,
        pub cluster_name: Text,
        pub paused: bool,
        pub infrastructure_ref: Option<Box<ObjectReference>>,
    }
}

impl Machine {
    /// The finalizer under which its controller drains and destroys it.
    pub fn own_finalizer(&self) -> &'static str {
        match self.metadata.kind {
            kind::CAPI_MACHINE => "machine.cluster.x-k8s.io",
            _ => "machine.machine.openshift.io",
        }
    }

    pub fn node(&self) -> Option<ObjectId> {
        let node = self.status.node_ref.as_ref()?;
        Some(ObjectId::cluster(kind::NODE, &node.name))
    }

    pub fn infrastructure(&self) -> Option<ObjectId> {
        Some(part(
            &self.metadata,
            self.spec.infrastructure_ref.as_deref()?,
        ))
    }

    pub fn bootstrap(&self) -> Option<ObjectId> {
        Some(part(
            &self.metadata,
            self.spec.bootstrap.config_ref.as_deref()?,
        ))
    }
}

impl MachineGroup {
    pub fn infrastructure(&self) -> Option<ObjectId> {
        Some(part(
            &self.metadata,
            self.spec.infrastructure_ref.as_deref()?,
        ))
    }
}

fn part(whole: &Meta, part: &ObjectReference) -> ObjectId {
    let kind = match part.api_group.non_empty() {
        Some(group) => Kind::new(group, &part.kind),
        None => Kind::of(&part.api_version, &part.kind),
    };
    whole.id().sibling(kind, &part.name)
}
