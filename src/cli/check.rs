//! `unwedge check`.

use super::exit::{Exit, Failure};
use super::input::Input;
use super::invocation::Invocation;
use crate::diagnose::{Case, Depth, check};
use crate::source::Mode;

pub async fn run(invocation: &Invocation, depth: Depth) -> Result<Exit, Failure> {
    let input = Input::open(invocation, Mode::Once).await?;
    report(invocation, input, depth).await
}

pub async fn report(invocation: &Invocation, input: Input, depth: Depth) -> Result<Exit, Failure> {
    let Input {
        mut engine, player, ..
    } = input;
    let mut report = engine
        .settle(invocation.limit(), |inquiry| {
            check(&Case::open(inquiry, &invocation.knowledge), depth)
        })
        .await;
    if let Some(player) = player {
        player.time(&mut report);
    }
    invocation.show_report(&report)
}
