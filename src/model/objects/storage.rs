//! Claims, volumes, and what provisions, attaches and snapshots them.

use serde::{Deserialize, Serialize};

use super::{NameReference, ObjectReference};
use crate::model::id::ObjectId;
use crate::model::kind;
use crate::model::labels::Labels;
use crate::model::list::List;
use crate::model::meta::Meta;
use crate::model::slim::slim;
use crate::model::text::Text;

slim! {
    pub struct Pvc {
        pub metadata: Meta,
        pub spec: ClaimSpec,
        pub status: ClaimStatus,
    }

    pub struct ClaimSpec {
        pub volume_name: Text,
        pub storage_class_name: Option<Text>,
        pub access_modes: List<Text>,
        pub resources: super::Resources,
        pub data_source: Option<Box<ObjectReference>>,
    }

    pub struct ClaimStatus {
        pub phase: ClaimPhase,
    }

    pub struct Pv {
        pub metadata: Meta,
        pub spec: VolumeSpec,
        pub status: VolumeStatus,
    }

    pub struct VolumeSpec {
        pub claim_ref: Option<ObjectReference>,
        pub capacity: Labels,
        pub access_modes: List<Text>,
        pub volume_mode: Text,
        pub volume_attributes_class_name: Text,
        pub storage_class_name: Text,
        #[serde(rename = "persistentVolumeReclaimPolicy")]
        pub reclaim_policy: ReclaimPolicy,
        pub csi: Option<CsiSource>,
        pub node_affinity: Option<Box<VolumeAffinity>>,
    }

    pub struct VolumeAffinity {
        pub required: super::NodeSelector,
    }

    pub struct CsiSource {
        pub driver: Text,
        pub volume_handle: Text,
    }

    pub struct VolumeStatus {
        pub phase: VolumePhase,
        pub last_phase_transition_time: Option<jiff::Timestamp>,
        pub message: Text,
    }

    pub struct StorageClass {
        pub metadata: Meta,
        pub provisioner: Text,
        pub volume_binding_mode: Text,
    }

    pub struct CsiNode {
        pub metadata: Meta,
        pub spec: CsiNodeSpec,
    }

    pub struct CsiNodeSpec {
        pub drivers: List<NameReference>,
    }

    pub struct VolumeAttachment {
        pub metadata: Meta,
        pub spec: AttachmentSpec,
        pub status: AttachmentStatus,
    }

    pub struct AttachmentSpec {
        pub attacher: Text,
        pub node_name: Text,
        pub source: AttachmentSource,
    }

    pub struct AttachmentSource {
        pub persistent_volume_name: Text,
    }

    pub struct AttachmentStatus {
        pub attached: bool,
        pub attach_error: Option<StorageError>,
        pub detach_error: Option<StorageError>,
    }

    pub struct StorageError {
        pub message: Text,
    }

    /// A VolumeSnapshot or its content.
    pub struct VolumeSnapshot {
        pub metadata: Meta,
        pub spec: SnapshotSpec,
        pub status: SnapshotStatus,
    }

    pub struct SnapshotSpec {
        pub source: SnapshotSource,
        pub deletion_policy: Option<ReclaimPolicy>,
        pub driver: Text,
        pub volume_snapshot_ref: Option<ObjectReference>,
    }

    pub struct SnapshotSource {
        pub persistent_volume_claim_name: Text,
    }

    pub struct SnapshotStatus {
        pub ready_to_use: Option<bool>,
        pub bound_volume_snapshot_content_name: Text,
        pub error: Option<StorageError>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ClaimPhase {
    Bound,
    Lost,
    #[default]
    #[serde(other)]
    Pending,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum VolumePhase {
    Available,
    Bound,
    Released,
    Failed,
    #[default]
    #[serde(other)]
    Pending,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReclaimPolicy {
    Retain,
    Delete,
    Recycle,
    #[default]
    #[serde(other)]
    Unknown,
}

impl ReclaimPolicy {
    /// A policy that is not understood is taken to destroy.
    pub fn destroys_data(self) -> bool {
        self != Self::Retain
    }
}

impl Pvc {
    pub fn volume(&self) -> Option<ObjectId> {
        let name = self.spec.volume_name.non_empty()?;
        Some(ObjectId::cluster(kind::PV, name))
    }
}

impl VolumeSnapshot {
    /// For a content: whether the stored snapshot goes with it. A policy that is not set is taken to destroy.
    pub fn destroys_data(&self) -> bool {
        let policy = self.spec.deletion_policy.unwrap_or_default();
        self.metadata.kind == kind::SNAPSHOT_CONTENT && policy.destroys_data()
    }

    pub fn content(&self) -> Option<ObjectId> {
        let name = self.status.bound_volume_snapshot_content_name.non_empty()?;
        Some(ObjectId::cluster(kind::SNAPSHOT_CONTENT, name))
    }
}

impl Pv {
    /// Whether its claim is gone, and its reclaim is due or has failed.
    pub fn is_released(&self) -> bool {
        matches!(
            self.status.phase,
            VolumePhase::Released | VolumePhase::Failed
        )
    }

    pub fn claim(&self) -> Option<ObjectId> {
        let claim = self.spec.claim_ref.as_ref()?;
        Some(ObjectId::new(kind::PVC, &claim.namespace, &claim.name))
    }
}
