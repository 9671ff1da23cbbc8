//! Why a deletion does not finish, and what one could destroy.

mod conversion;
pub(super) mod crowd;
pub(super) mod dangling;
mod definition;
pub(super) mod exposure;
mod finalizer;
mod forbidden;
mod foreground;
mod held;
mod hold;
mod machine;
mod namespace;
pub(super) mod overdue;
pub mod pending_loss;
mod pod;
mod refused;
#[cfg(test)]
pub mod scenes;
mod storage;
pub(super) mod stranded;

use super::startup;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Rule};
use crate::model::{Gap, Object, ObjectId, kind};

pub const RULES: &[&Rule] = &[
    &held::RULE,
    &finalizer::RULE,
    &forbidden::RULE,
    &refused::RULE,
    &namespace::RULE,
    &crowd::RULE,
    &stranded::OBJECT,
    &stranded::NAMESPACE,
    &conversion::RULE,
    &pod::RULE,
    &storage::claim::RULE,
    &pending_loss::RULE,
    &storage::holder::RULE,
    &storage::volume::RULE,
    &storage::volume::IN_USE,
    &storage::copy::RULE,
    &machine::RULE,
    &machine::paused::RULE,
    &machine::hook::RULE,
    &machine::drain::RULE,
    &machine::budget::RULE,
    &machine::self_hosted::RULE,
    &machine::stalled::RULE,
    &dangling::RULE,
    &exposure::SYSTEM,
    &exposure::VOLUMES,
    &exposure::MACHINE,
];

/// What keeps an object that should go from going.
pub(super) fn examine(case: &Case, object: &Object) -> Vec<Finding> {
    if !object.meta().is_terminating() {
        return refused::examine(case, object).into_iter().collect();
    }
    vec![
        stranded::examine(case, object).unwrap_or_else(|| match object {
            Object::Namespace(namespace) => namespace::examine(case, object, namespace),
            Object::Pod(pod) => pod::examine(case, object, pod),
            Object::Pvc(claim) => storage::claim::examine(case, object, claim),
            Object::Pv(volume) => storage::volume::examine(case, object, volume),
            Object::Machine(machine) => machine::examine(case, object, machine),
            _ => held::examine(case, object),
        }),
    ]
}

/// How another deletion, stuck or forced, harms an object that is not being deleted itself.
pub(super) fn examine_bystander(case: &Case, object: &Object) -> Option<Finding> {
    stranded::examine(case, object).or_else(|| machine::stalled::examine(case, object.meta()))
}

/// As the startup rules tell it, and for a namespace with what it left behind.
pub(super) fn examine_absent(case: &Case, id: &ObjectId) -> Vec<Finding> {
    let missing = startup::missing::examine(case, id);
    if id.kind == kind::NAMESPACE {
        stranded::with_leftovers(case, id, missing)
    } else {
        missing
    }
}

/// Why a kind cannot be read, where the cluster is at fault.
pub(super) fn examine_unseen(case: &Case, id: &ObjectId, gap: &Gap) -> Vec<Finding> {
    conversion::examine(case, id.kind, gap)
        .into_iter()
        .collect()
}
