//! `unwedge restore`.

use super::{Exit, Failure, Invocation, consent::Session};
use crate::{
    action::Intent,
    diagnose::{Repair, Spelled},
};

pub async fn run(invocation: &Invocation, spelled: Option<&Spelled>) -> Result<Exit, Failure> {
    let session = Session::open(invocation).await?;
    let intent = match spelled {
        Some(spelled) => Repair::Restore(session.resolve(spelled, |_, _| true).await?).into(),
        None => Intent::RestoreSystem,
    };
    session.run(intent).await
}
