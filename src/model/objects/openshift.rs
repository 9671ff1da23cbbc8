//! OpenShift's operators and security context constraints.

use crate::model::list::List;
use crate::model::meta::{Conditions, Meta};
use crate::model::slim::slim;
use crate::model::text::Text;

slim! {
    /// A ClusterOperator, or the ClusterVersion that manages them.
    pub struct ClusterOperator {
        pub metadata: Meta,
        pub status: OperatorStatus,
    }

    pub struct OperatorStatus {
        pub conditions: Conditions,
        pub related_objects: List<RelatedObject>,
        pub desired: Release,
    }

    pub struct RelatedObject {
        pub group: Text,
        pub resource: Text,
        pub namespace: Text,
        pub name: Text,
    }

    pub struct Release {
        pub version: Text,
    }

    pub struct Scc {
        pub metadata: Meta,
        pub users: List<Text>,
        pub groups: List<Text>,
        pub allow_privileged_container: bool,
        pub allow_host_network: bool,
        pub allow_host_dir_volume_plugin: bool,
        #[serde(rename = "allowHostPID")]
        pub allow_host_pid: bool,
        #[serde(rename = "allowHostIPC")]
        pub allow_host_ipc: bool,
    }
}
