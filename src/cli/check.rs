//! `unwedge check`.

use super::exit::{Exit, Failure};
use super::fleet;
use super::input::Input;
use super::invocation::Invocation;
use crate::diagnose::{Case, Depth, check};
use crate::source::Mode;

pub async fn run(invocation: &Invocation, depth: Depth) -> Result<Exit, Failure> {
    if invocation.is_fleet() {
        return fleet::ask(invocation, |case| check(case, depth));
    }
    let input = Input::open(invocation, Mode::Once).await?;
    report(invocation, input, depth).await
}

pub async fn report(invocation: &Invocation, input: Input, depth: Depth) -> Result<Exit, Failure> {
    let Input {
        mut engine, player, ..
    } = input;
    let mut report = engine
        .settle(invocation.limit(), |inquiry| {
            let case = Case::open(inquiry, &invocation.knowledge);
            invocation.with_timeline(&case, check(&case, depth))
        })
        .await;
    if let Some(player) = player {
        player.time(&mut report);
    }
    invocation.show_report(&report)
}
