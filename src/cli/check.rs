//! `unwedge check`.

use super::{Exit, Failure, Invocation, input::Input};
use crate::{
    diagnose::{Case, Depth, check},
    source::Mode,
};

pub async fn run(invocation: &Invocation, depth: Depth) -> Result<Exit, Failure> {
    let Input { mut engine, player, .. } = Input::open(invocation, Mode::Once).await?;
    let mut report = engine
        .settle(invocation.limit(), |inquiry| check(&Case::open(inquiry, &invocation.handbook), depth))
        .await;
    if let Some(player) = player {
        player.time(&mut report);
    }
    invocation.show_report(&report)
}
