//! `unwedge` without a command: the console, on a cluster or on a file.

use std::io::{self, IsTerminal};

use super::args::{Flags, Format};
use super::exit::{Exit, Failure, is_hang_up};
use super::fleet;
use super::input::Input;
use super::invocation::Invocation;
use crate::console::{self, Appearance, ConsoleSession, SessionSource};
use crate::console::{Ending, FleetList};
use crate::diagnose::Depth;
use crate::source::{Cluster, Mode, Reach};

/// Whether there is someone to look at a console, who has not asked for a format.
pub fn is_wanted(flags: &Flags) -> bool {
    let can_draw =
        io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
    can_draw && matches!(flags.output, Format::Text)
}

/// The list of a fleet, or else the one cluster or file that the flags name.
pub async fn open(invocation: &Invocation) -> Result<Exit, Failure> {
    if !invocation.is_fleet() {
        return run(invocation, Input::open(invocation, Mode::Follow).await?).await;
    }
    let look = appearance(invocation)?;
    let mut list = FleetList::new(
        fleet::follow(invocation, Depth::Watched).await?,
        look.clone(),
        &invocation.config,
    );
    while let Some(context) = unless_hung_up(list.choose().await)?.flatten() {
        let member = invocation.for_context(&context);
        match Input::open(&member, Mode::Follow).await {
            Ok(input) => {
                if !show(&member, input, &look, true).await? {
                    break;
                }
            }
            Err(failure) => list.say(failure.to_string()),
        }
    }
    Ok(Exit::Done)
}

pub async fn run(invocation: &Invocation, input: Input) -> Result<Exit, Failure> {
    show(invocation, input, &appearance(invocation)?, false)
        .await
        .map(|_| Exit::Done)
}

fn appearance(invocation: &Invocation) -> Result<Appearance, Failure> {
    Appearance::load(&invocation.config, &invocation.folders).map_err(Failure::usage)
}

fn unless_hung_up<T>(outcome: io::Result<T>) -> Result<Option<T>, Failure> {
    match outcome {
        Err(error) if !is_hang_up(&error) && io::stdout().is_terminal() => {
            Err(Failure::failed(format!("the terminal failed: {error}")))
        }
        outcome => Ok(outcome.ok()),
    }
}

/// Shows the input, and then each context that the user switches to. True if the user goes back to the fleet.
async fn show(
    invocation: &Invocation,
    input: Input,
    look: &Appearance,
    is_in_fleet: bool,
) -> Result<bool, Failure> {
    let switch = |context: &str| {
        in_context(&invocation.flags, context).map_err(|failure| failure.to_string())
    };
    let mut shown = session(invocation, input, is_in_fleet);
    loop {
        let next = match unless_hung_up(console::run(shown, look.clone(), switch).await)? {
            Some(Ending::Switch(next)) => next,
            ending => return Ok(matches!(ending, Some(Ending::Back))),
        };
        // The terminal has been given back, so an exec plugin can prompt.
        shown = session(&next, Input::open(&next, Mode::Follow).await?, is_in_fleet);
    }
}

/// The flags that speak of the old cluster are dropped.
fn in_context(flags: &Flags, context: &str) -> Result<Invocation, Failure> {
    let context = Some(context.to_owned());
    let flags = Flags {
        context,
        namespace: None,
        journal: None,
        ssh: Vec::new(),
        baseline: None,
        profile: None,
        ..flags.clone()
    };
    let invocation = Invocation::new(flags)?;
    Cluster::open(&invocation.target())?;
    Ok(invocation)
}

fn session(invocation: &Invocation, input: Input, is_in_fleet: bool) -> ConsoleSession {
    let (engine, reach) = (input.engine, input.reach);
    let (player, logs) = (input.player, input.logs);
    ConsoleSession {
        origin: reach
            .as_ref()
            .map_or_else(|| engine.snapshot().origin.clone(), Reach::origin),
        source: reach.map_or(SessionSource::File { player, logs }, SessionSource::Live),
        engine,
        knowledge: invocation.knowledge.clone(),
        config: invocation.config.clone(),
        folders: invocation.folders.clone(),
        readonly: invocation.flags.readonly,
        is_in_fleet,
    }
}
