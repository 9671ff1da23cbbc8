//! `unwedge check`.

use super::{Exit, Failure, Invocation, input};
use crate::{
    diagnose::{Case, Depth, check},
    source::Mode,
};

pub async fn run(invocation: &Invocation, depth: Depth) -> Result<Exit, Failure> {
    let mut engine = input::open(invocation, Mode::Once).await?;
    let report = engine
        .settle(invocation.limit(), |inquiry| check(&Case::open(inquiry, &invocation.handbook), depth))
        .await;
    invocation.show_report(&report)
}
