//! MicroShift's start as its journal tells it: the order of its services, and a phase for each.

mod order;
pub(super) mod phases;
mod start;

pub use start::{Progress, Start};

use super::Case;
use crate::model::{Medium, ObjectId};

/// The profile that lists the services, and the component that is the process itself.
pub const MICROSHIFT: &str = "microshift";

pub fn process() -> ObjectId {
    ObjectId::component(MICROSHIFT)
}

/// Whether the journal is all that there is.
pub fn is_alone(case: &Case) -> bool {
    case.snapshot.origin.medium == Medium::Journal
}

#[cfg(test)]
mod tests;
