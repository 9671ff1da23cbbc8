//! The command line: arguments in, an exit code out. One small file per command.

mod args;
mod check;
mod config;
mod consent;
mod console;
mod demo;
mod exit;
mod finalize;
mod history;
mod impact;
mod input;
mod invocation;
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

use self::{
    args::{Arguments, Command},
    exit::{Exit, Failure},
    invocation::Invocation,
};
use crate::{diagnose::Depth, source::Mode};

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
    let invocation = Invocation::new(flags)?;
    match command {
        None if console::is_wanted(&invocation.flags) => {
            console::run(&invocation, input::Input::open(&invocation, Mode::Follow).await?).await
        }
        None => check::run(&invocation, Depth::Watched).await,
        Some(Command::Check { deep }) => {
            check::run(&invocation, if deep { Depth::Deep } else { Depth::Watched }).await
        }
        Some(Command::Why { object }) => why::run(&invocation, &object).await,
        Some(Command::Impact(arguments)) => impact::run(&invocation, &arguments).await,
        Some(Command::Wait(wait)) => wait::run(&invocation, &wait).await,
        Some(Command::Snapshot(saved)) => snapshot::run(&invocation, &saved).await,
        Some(Command::Record { saved, span }) => record::run(&invocation, &saved, span).await,
        Some(Command::Protect(arguments)) => protect::protect(&invocation, &arguments).await,
        Some(Command::Unprotect(arguments)) => protect::unprotect(&invocation, &arguments).await,
        Some(Command::Finalize { object, finalizer }) => {
            finalize::run(&invocation, &object, finalizer.as_deref()).await
        }
        Some(Command::Restore { object }) => restore::run(&invocation, object.as_ref()).await,
        Some(Command::Repair(action)) => repair::run(&invocation, action).await,
        Some(Command::Recover(arguments)) => recover::run(&invocation, &arguments).await,
        Some(Command::History { id }) => history::run(&invocation, id),
        Some(Command::Undo { id }) => undo::run(&invocation, id).await,
        Some(Command::Demo { name }) => demo::run(invocation, name).await,
        Some(Command::Rules) => rules::run(&invocation),
        Some(Command::Config) => config::run(&invocation).await,
        Some(Command::Completions { shell }) => manual::completions(shell),
        Some(Command::Man) => manual::man_page(),
    }
}
