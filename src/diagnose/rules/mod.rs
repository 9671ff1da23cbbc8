//! The rules, one file each, and the two ways in to them: following a lead, and surveying the cluster.

pub mod deletion;
pub mod examined;
pub mod startup;
pub mod upkeep;

use super::knowledge::Case;
use super::vocabulary::{Depth, Finding, Lead, Rule};
use crate::model::Known;

/// A look over the cluster that nothing prompted. What it finds are warnings and notes.
pub struct Survey {
    pub depth: Depth,
    pub run: fn(&Case) -> Vec<Finding>,
}

/// By subject.
pub const RULES: &[(&str, &[&Rule])] = &[
    ("Startup", startup::RULES),
    ("Deletion", deletion::RULES),
    ("Upkeep", upkeep::RULES),
];

pub(super) const SURVEYS: &[Survey] = &[
    Survey {
        depth: Depth::Watched,
        run: startup::controller::survey,
    },
    Survey {
        depth: Depth::Watched,
        run: startup::next_restart::survey,
    },
    Survey {
        depth: Depth::Watched,
        run: startup::webhook_loop::survey,
    },
    Survey {
        depth: Depth::Watched,
        run: startup::webhook_slow::survey,
    },
    Survey {
        depth: Depth::Watched,
        run: deletion::overdue::among_watched,
    },
    Survey {
        depth: Depth::Watched,
        run: |case| deletion::pending_loss::survey(case, Depth::Watched),
    },
    Survey {
        depth: Depth::Deep,
        run: |case| deletion::pending_loss::survey(case, Depth::Deep),
    },
    Survey {
        depth: Depth::Watched,
        run: deletion::crowd::survey,
    },
    Survey {
        depth: Depth::Watched,
        run: deletion::exposure::survey,
    },
    Survey {
        depth: Depth::Watched,
        run: |case| upkeep::survey(case, Depth::Watched),
    },
    Survey {
        depth: Depth::Deep,
        run: |case| upkeep::survey(case, Depth::Deep),
    },
    Survey {
        depth: Depth::Deep,
        run: deletion::overdue::among_all,
    },
    Survey {
        depth: Depth::Deep,
        run: deletion::stranded::survey,
    },
    Survey {
        depth: Depth::Deep,
        run: deletion::dangling::survey,
    },
];

pub(super) fn follow(case: &Case, lead: &Lead) -> Vec<Finding> {
    match lead {
        Lead::Controller(name) => startup::controller::examine(case, name),
        Lead::Working(id) if !id.kind.is_api_object() => startup::component::examine(case, id),
        Lead::Working(id) => match case.object(id) {
            Known::Present(object) if object.meta().is_terminating() => {
                deletion::examine(case, object)
            }
            Known::Present(object) => match deletion::examine_bystander(case, object) {
                Some(finding) => vec![finding],
                None => startup::examine_object(case, object),
            },
            Known::Absent => deletion::examine_absent(case, id),
            Known::Unseen(gap) => deletion::examine_unseen(case, id, &gap),
        },
        Lead::Gone(id) => case
            .object(id)
            .present()
            .map(|object| deletion::examine(case, object))
            .unwrap_or_default(),
    }
}
