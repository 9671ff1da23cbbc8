//! `unwedge undo`.

use super::consent::WriteSession;
use super::exit::{Exit, Failure};
use super::history;
use super::invocation::Invocation;
use crate::action::Intent;

pub async fn run(invocation: &Invocation, id: Option<u64>) -> Result<Exit, Failure> {
    history::read(invocation, id)?;
    WriteSession::open(invocation)
        .await?
        .run(Intent::Undo(id))
        .await
}
