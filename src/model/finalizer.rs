//! The finalizers whose workings are part of Kubernetes, or of its storage interfaces.

use super::objects::Object;
use super::text::Text;

pub const NAMESPACE_CONTENT: &str = "kubernetes";
pub const FOREGROUND: &str = "foregroundDeletion";
pub const ORPHAN: &str = "orphan";
pub const CRD_CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";
pub const PVC_PROTECTION: &str = "kubernetes.io/pvc-protection";
pub const PV_PROTECTION: &str = "kubernetes.io/pv-protection";
pub const PROVISIONER: &str = "external-provisioner.volume.kubernetes.io/finalizer";
pub const SNAPSHOT_BOUND: &str = "snapshot.storage.kubernetes.io/volumesnapshot-bound-protection";
pub const SNAPSHOTTER: &str =
    "snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection";

impl Object {
    /// With those in a namespace's spec.
    pub fn finalizers(&self) -> impl Iterator<Item = &Text> {
        let in_spec = if let Self::Namespace(namespace) = self {
            &namespace.spec.finalizers[..]
        } else {
            &[]
        };
        in_spec.iter().chain(&self.meta().finalizers)
    }
}
