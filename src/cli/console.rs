//! `unwedge` without a command: the console, on a cluster or on a file.

use std::io::{self, IsTerminal};

use super::args::{Flags, Format};
use super::exit::{Exit, Failure, is_hang_up};
use super::input::Input;
use super::invocation::Invocation;
use crate::console::{self, Appearance, ConsoleSession, SessionSource};
use crate::source::{Cluster, Mode, Reach};

/// Whether there is someone to look at a console, who has not asked for a format.
pub fn is_wanted(flags: &Flags) -> bool {
    let can_draw =
        io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb");
    can_draw && matches!(flags.output, Format::Text)
}

/// Shows the input, and then each context that the user switches to.
pub async fn run(invocation: &Invocation, input: Input) -> Result<Exit, Failure> {
    let look = Appearance::load(&invocation.config, &invocation.folders).map_err(Failure::usage)?;
    let switch = |context: &str| {
        in_context(&invocation.flags, context).map_err(|failure| failure.to_string())
    };
    let mut shown = session(invocation, input);
    loop {
        let next = console::run(shown, look.clone(), switch).await;
        let next = match next {
            Ok(Some(next)) => next,
            Err(error) if !is_hang_up(&error) => {
                return Err(Failure::failed(format!("the terminal failed: {error}")));
            }
            _ => return Ok(Exit::Done),
        };
        // The terminal has been given back, so an exec plugin can prompt.
        shown = session(&next, Input::open(&next, Mode::Follow).await?);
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

fn session(invocation: &Invocation, input: Input) -> ConsoleSession {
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
    }
}
