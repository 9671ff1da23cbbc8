//! `unwedge rules`.

use super::{Exit, Failure, Invocation};
use crate::output::rules;

pub fn run(invocation: &Invocation) -> Result<Exit, Failure> {
    invocation.show(rules::text, rules::json, rules::markdown)?;
    Ok(Exit::Done)
}
