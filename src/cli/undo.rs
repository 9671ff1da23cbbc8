//! `unwedge undo`.

use super::{Exit, Failure, Invocation, consent::Session, history};
use crate::action::Intent;

pub async fn run(invocation: &Invocation, id: Option<u64>) -> Result<Exit, Failure> {
    history::read(invocation, id)?;
    Session::open(invocation).await?.run(Intent::Undo(id)).await
}
