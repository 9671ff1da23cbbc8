//! `unwedge rules`.

use super::exit::{Exit, Failure};
use super::invocation::Invocation;
use crate::output::rules;

pub fn run(invocation: &Invocation) -> Result<Exit, Failure> {
    invocation.show(rules::text, rules::json, rules::markdown)?;
    Ok(Exit::Done)
}
