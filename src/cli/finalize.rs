//! `unwedge finalize`.

use super::{Exit, Failure, Invocation, consent::Session};
use crate::{
    action::Intent,
    diagnose::{Repair, Spelled},
};

pub async fn run(
    invocation: &Invocation,
    spelled: &Spelled,
    finalizer: Option<&str>,
) -> Result<Exit, Failure> {
    let session = Session::open(invocation).await?;
    let object = session.resolve(spelled, |_, _| false).await?;
    let intent = match finalizer {
        Some(finalizer) => Repair::Finalize { object, finalizer: finalizer.into() }.into(),
        None => Intent::Finalize(object),
    };
    session.run(intent).await
}
