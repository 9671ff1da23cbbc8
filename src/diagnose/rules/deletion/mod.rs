//! Why a deletion does not finish.

use super::Rule;
use crate::{
    diagnose::{Case, Finding},
    model::Object,
};

pub(super) const RULES: &[&Rule] = &[];

pub(super) fn examine(_case: &Case, _object: &Object) -> Vec<Finding> {
    Vec::new()
}
