//! Who clears a finalizer, whether they can, and what removing it by hand would cost.

mod catalogue;
mod clearer;
mod inference;
mod standing;

pub use catalogue::{Catalogue, Entry, Prerequisite};
pub use clearer::{Clearer, Searches, clearer};
pub use standing::{Standing, standing, standing_of};

use crate::model::{Object, Text};

pub const NAMESPACE_CONTENT: &str = "kubernetes";
pub const FOREGROUND: &str = "foregroundDeletion";
pub const ORPHAN: &str = "orphan";

/// With those in a namespace's spec.
pub fn on(object: &Object) -> impl Iterator<Item = &Text> {
    let in_spec =
        if let Object::Namespace(namespace) = object { &namespace.spec.finalizers[..] } else { &[] };
    in_spec.iter().chain(&object.meta().finalizers)
}
