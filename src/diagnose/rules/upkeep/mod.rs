//! What unwedge's own writes leave behind, and must not be forgotten.

mod left_over;
mod protection;

use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Depth, Finding, Rule};

pub(super) const RULES: &[&Rule] = &[
    &protection::LAPSED,
    &protection::SIDE_DOOR,
    &left_over::RULE,
];

pub(super) fn survey(case: &Case, depth: Depth) -> Vec<Finding> {
    [
        protection::survey(case, depth),
        left_over::survey(case, depth),
    ]
    .concat()
}
