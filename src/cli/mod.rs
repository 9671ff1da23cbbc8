//! The command line: arguments in, an exit code out. One small file per command.

mod args;
mod check;
mod completion;
mod config;
mod consent;
mod console;
mod demo;
mod examples;
mod exit;
mod finalize;
mod fleet;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod history;
mod impact;
mod input;
mod invocation;
mod logging;
mod manual;
mod preflight;
mod protect;
mod record;
mod recover;
mod repair;
mod restore;
mod rules;
mod selection;
mod serve;
mod signals;
mod snapshot;
mod transcript;
mod undo;
mod wait;
mod watch;
mod why;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use self::args::{Arguments, CliCommand};
use self::args::{Flags, Format};
use self::exit::{Exit, Failure};
use self::invocation::Invocation;
use crate::diagnose::Depth;

/// Runs the command that this process was started with.
pub fn run() -> ExitCode {
    completion::answer_if_asked();
    let matches = examples::added_to(Arguments::command()).get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    // For one cluster, a second worker would be woken for each message, only to find nothing to do.
    let workers = match arguments.flags.contexts[..] {
        [] => 1,
        _ => std::thread::available_parallelism().map_or(1, |cores| cores.get().min(4)),
    };
    let outcome = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(workers)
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
    check_flags(&flags, command.as_ref())?;
    let invocation = Invocation::new(flags)?;
    match command {
        None if console::is_wanted(&invocation.flags) => console::open(&invocation).await,
        None => check::run(&invocation, Depth::Watched).await,
        Some(CliCommand::Check { deep, watch }) => {
            let depth = if deep { Depth::Deep } else { Depth::Watched };
            if watch {
                watch::run(&invocation, depth).await
            } else {
                check::run(&invocation, depth).await
            }
        }
        Some(CliCommand::Why(subject)) => why::run(&invocation, &subject.typed()?).await,
        Some(CliCommand::Preflight(work)) => preflight::run(&invocation, &work).await,
        Some(CliCommand::Serve { listen }) => serve::run(invocation, &listen).await,
        Some(CliCommand::Impact(arguments)) => impact::run(&invocation, &arguments).await,
        Some(CliCommand::Wait(wait)) => wait::run(&invocation, &wait).await,
        Some(CliCommand::Snapshot(saved)) => snapshot::run(&invocation, &saved).await,
        Some(CliCommand::Record { saved, span }) => record::run(&invocation, &saved, span).await,
        Some(CliCommand::Protect(arguments)) => protect::protect(&invocation, &arguments).await,
        Some(CliCommand::Unprotect(arguments)) => protect::unprotect(&invocation, &arguments).await,
        Some(CliCommand::Finalize { subject, finalizer }) => {
            finalize::run(&invocation, &subject.typed()?, finalizer.as_deref()).await
        }
        Some(CliCommand::Restore(subject)) => {
            restore::run(&invocation, subject.typed()?.as_ref()).await
        }
        Some(CliCommand::Repair(action)) => repair::run(&invocation, action).await,
        Some(CliCommand::Recover(arguments)) => recover::run(&invocation, &arguments).await,
        Some(CliCommand::History { id }) => history::run(&invocation, id),
        Some(CliCommand::Undo { id }) => undo::run(&invocation, id).await,
        Some(CliCommand::Demo { name }) => demo::run(invocation, name).await,
        Some(CliCommand::Rules) => rules::run(&invocation),
        Some(CliCommand::Config) => config::run(&invocation).await,
        Some(CliCommand::Completions { shell }) => completion::script(shell),
        Some(CliCommand::Man) => manual::man_page(),
    }
}

/// Refuses the flags that only some commands take.
fn check_flags(flags: &Flags, command: Option<&CliCommand>) -> Result<(), Failure> {
    use CliCommand::{Check, Preflight, Serve, Wait};
    if !flags.contexts.is_empty()
        && !matches!(
            command,
            None | Some(Check { .. } | Wait(_) | Preflight(_) | Serve { .. })
        )
    {
        return Err(Failure::usage(
            "--contexts works only with check, wait, preflight, serve and the console. Name one cluster with --context.",
        ));
    }
    if flags.output == Format::Prometheus && !matches!(command, None | Some(Check { .. })) {
        return Err(Failure::usage("-o prometheus works only with check"));
    }
    Ok(())
}
