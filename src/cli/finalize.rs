//! `unwedge finalize`.

use super::consent::WriteSession;
use super::exit::{Exit, Failure};
use super::invocation::Invocation;
use crate::action::Intent;
use crate::diagnose::{Repair, TypedName};

pub async fn run(
    invocation: &Invocation,
    spelled: &TypedName,
    finalizer: Option<&str>,
) -> Result<Exit, Failure> {
    let session = WriteSession::open(invocation).await?;
    let object = session.resolve(spelled, |_, _| false).await?;
    let intent = match finalizer {
        Some(finalizer) => Repair::Finalize {
            object,
            finalizer: finalizer.into(),
        }
        .into(),
        None => Intent::Finalize(object),
    };
    session.run(intent).await
}
