//! Who clears a finalizer, whether they can, and what removing it by hand would cost.

mod catalogue;
mod clearer;
mod inference;
mod opt_out;
mod standing;
pub mod teardown;

pub use catalogue::{Catalogue, Entry, Prerequisite, Stake};
pub use clearer::{Clearer, Searches, clearer, driver_workloads};
pub use standing::{Standing, may, standing, standing_of};

use crate::model::{Object, Text};

pub const NAMESPACE_CONTENT: &str = "kubernetes";
pub const FOREGROUND: &str = "foregroundDeletion";
pub const ORPHAN: &str = "orphan";
pub const CRD_CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";
pub const PVC_PROTECTION: &str = "kubernetes.io/pvc-protection";
pub const PV_PROTECTION: &str = "kubernetes.io/pv-protection";
pub const PROVISIONER: &str = "external-provisioner.volume.kubernetes.io/finalizer";
pub const SNAPSHOT_BOUND: &str = "snapshot.storage.kubernetes.io/volumesnapshot-bound-protection";
pub const SNAPSHOTTER: &str = "snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection";

/// With those in a namespace's spec.
pub fn on(object: &Object) -> impl Iterator<Item = &Text> {
    let in_spec =
        if let Object::Namespace(namespace) = object { &namespace.spec.finalizers[..] } else { &[] };
    in_spec.iter().chain(&object.meta().finalizers)
}
