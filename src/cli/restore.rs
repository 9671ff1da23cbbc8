//! `unwedge restore`.

use super::consent::WriteSession;
use super::exit::{Exit, Failure};
use super::invocation::Invocation;
use crate::action::Intent;
use crate::diagnose::{Repair, TypedName};

pub async fn run(invocation: &Invocation, spelled: Option<&TypedName>) -> Result<Exit, Failure> {
    let session = WriteSession::open(invocation).await?;
    let intent = match spelled {
        Some(spelled) => Repair::Restore(session.resolve(spelled, |_, _| true).await?).into(),
        None => Intent::RestoreSystem,
    };
    session.run(intent).await
}
