//! The command line: arguments in, an exit code out. One small file per command.

mod args;
mod check;
mod config;
mod consent;
mod console;
mod demo;
mod exit;
mod finalize;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod history;
mod impact;
mod input;
mod invocation;
mod logging;
mod manual;
mod protect;
mod record;
mod recover;
mod repair;
mod restore;
mod rules;
mod selection;
mod snapshot;
mod transcript;
mod undo;
mod wait;
mod why;

use std::process::ExitCode;

use clap::Parser;

use self::args::{Arguments, CliCommand};
use self::exit::{Exit, Failure};
use self::invocation::Invocation;
use crate::diagnose::Depth;
use crate::source::Mode;

/// Runs the command that this process was started with.
pub fn run() -> ExitCode {
    let arguments = Arguments::parse();
    // A second worker would be woken for each message, only to find nothing to do.
    let outcome = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .map_err(Failure::failed)
        .and_then(|runtime| {
            let outcome = runtime.block_on(dispatch(arguments));
            // A name lookup or an exec plugin that hangs must not hold up the exit.
            runtime.shutdown_background();
            outcome
        });
    outcome.unwrap_or_else(Failure::announce).into()
}

async fn dispatch(Arguments { flags, command }: Arguments) -> Result<Exit, Failure> {
    let may_draw = matches!(command, None | Some(CliCommand::Demo { .. }));
    logging::start(
        flags.log_file.as_deref(),
        may_draw && console::is_wanted(&flags),
    )?;
    let invocation = Invocation::new(flags)?;
    match command {
        None if console::is_wanted(&invocation.flags) => {
            let input = input::Input::open(&invocation, Mode::Follow).await?;
            console::run(&invocation, input).await
        }
        None => check::run(&invocation, Depth::Watched).await,
        Some(CliCommand::Check { deep }) => {
            check::run(&invocation, if deep { Depth::Deep } else { Depth::Watched }).await
        }
        Some(CliCommand::Why { object }) => why::run(&invocation, &object).await,
        Some(CliCommand::Impact(arguments)) => impact::run(&invocation, &arguments).await,
        Some(CliCommand::Wait(wait)) => wait::run(&invocation, &wait).await,
        Some(CliCommand::Snapshot(saved)) => snapshot::run(&invocation, &saved).await,
        Some(CliCommand::Record { saved, span }) => record::run(&invocation, &saved, span).await,
        Some(CliCommand::Protect(arguments)) => protect::protect(&invocation, &arguments).await,
        Some(CliCommand::Unprotect(arguments)) => protect::unprotect(&invocation, &arguments).await,
        Some(CliCommand::Finalize { object, finalizer }) => {
            finalize::run(&invocation, &object, finalizer.as_deref()).await
        }
        Some(CliCommand::Restore { object }) => restore::run(&invocation, object.as_ref()).await,
        Some(CliCommand::Repair(action)) => repair::run(&invocation, action).await,
        Some(CliCommand::Recover(arguments)) => recover::run(&invocation, &arguments).await,
        Some(CliCommand::History { id }) => history::run(&invocation, id),
        Some(CliCommand::Undo { id }) => undo::run(&invocation, id).await,
        Some(CliCommand::Demo { name }) => demo::run(invocation, name).await,
        Some(CliCommand::Rules) => rules::run(&invocation),
        Some(CliCommand::Config) => config::run(&invocation).await,
        Some(CliCommand::Completions { shell }) => manual::completions(shell),
        Some(CliCommand::Man) => manual::man_page(),
    }
}
