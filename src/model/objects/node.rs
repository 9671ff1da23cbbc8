//! Nodes, their taints, and the leases that show who is alive.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::labels::Labels;
use crate::model::list::List;
use crate::model::meta::{Conditions, Meta};
use crate::model::slim::slim;
use crate::model::text::Text;

slim! {
    pub struct Node {
        pub metadata: Meta,
        pub spec: NodeSpec,
        pub status: NodeStatus,
    }

    pub struct NodeSpec {
        pub unschedulable: bool,
        pub taints: List<Taint>,
        #[serde(rename = "providerID")]
        pub provider_id: Text,
        #[serde(rename = "podCIDR")]
        pub pod_cidr: Text,
    }

    pub struct NodeStatus {
        pub conditions: Conditions,
        pub allocatable: Labels,
        pub addresses: List<NodeAddress>,
        pub node_info: NodeInfo,
        pub volumes_attached: List<super::NameReference>,
    }

    pub struct NodeAddress {
        pub address: Text,
    }

    pub struct NodeInfo {
        pub kubelet_version: Text,
        #[serde(rename = "machineID")]
        pub machine_id: Text,
        #[serde(rename = "systemUUID")]
        pub system_uuid: Text,
        #[serde(rename = "bootID")]
        pub boot_id: Text,
    }

    pub struct Taint {
        pub key: Text,
        pub value: Text,
        pub effect: Effect,
    }

    pub struct Toleration {
        pub key: Text,
        pub operator: Text,
        pub value: Text,
        pub effect: Effect,
        pub toleration_seconds: Option<i64>,
    }

    pub struct Lease {
        pub metadata: Meta,
        pub spec: LeaseSpec,
    }

    pub struct LeaseSpec {
        pub holder_identity: Text,
        pub lease_duration_seconds: i64,
        pub acquire_time: Option<Timestamp>,
        /// By the holder's clock.
        pub renew_time: Option<Timestamp>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
    #[default]
    #[serde(other, rename = "")]
    Any,
}

/// From this many silent nodes on, they are one finding, and their pods are not read.
pub const CROWD_OF_NODES: usize = 10;

impl Node {
    pub fn is_ready(&self) -> bool {
        self.status.conditions.holds("Ready")
    }

    pub fn is_control_plane(&self) -> bool {
        let labels = &self.metadata.labels;
        labels.has("node-role.kubernetes.io/control-plane")
            || labels.has("node-role.kubernetes.io/master")
    }
}

impl Toleration {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        (self.effect == Effect::Any || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && (self.operator == "Exists" || self.value == taint.value)
    }
}

impl Lease {
    /// When it was last written, by the API server's clock, which a skewed holder cannot falsify.
    pub fn written(&self) -> Option<Timestamp> {
        self.metadata
            .managed_fields
            .iter()
            .filter_map(|entry| entry.time)
            .max()
    }

    /// By the holder's clock only where the API server's is not on record.
    pub fn last_renewal(&self) -> Option<Timestamp> {
        self.written().or(self.spec.renew_time)
    }
}
