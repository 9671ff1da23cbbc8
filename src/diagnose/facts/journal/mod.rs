//! MicroShift's start as its journal tells it: the order of its services, and a phase for each.

pub mod order;
mod start;

use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Trait;
use crate::diagnose::vocabulary::report::MICROSHIFT;
use crate::model::{Medium, ObjectId, Text};

pub use self::start::{ServiceProgress, Start};

pub fn process() -> ObjectId {
    ObjectId::component(MICROSHIFT)
}

/// Whether a journal or hosts are all that there is.
pub fn is_alone(case: &Case) -> bool {
    case.snapshot.origin.medium == Medium::Journal || case.snapshot.origin.hosts_only
}

/// A journal copied to a laptop meets whatever cluster its kubeconfig names.
pub fn mismatch(case: &Case) -> Option<Text> {
    let remark = "This cluster does not look like MicroShift, so the journal may be from another cluster. \
                  To read the journal alone, set KUBECONFIG=/dev/null.";
    let is_other = case.profile_is_settled && !case.profile.is(Trait::OneProcess);
    (case.journal().is_some() && is_other).then(|| remark.into())
}

#[cfg(test)]
pub mod tests;
