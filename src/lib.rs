//! The library behind the `unwedge` binary. Its interface is the command line, so `run` is all that it exports.

// These macros panic once the terminal has hung up.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod action;
mod cli;
mod console;
mod diagnose;
mod engine;
mod model;
mod output;
mod settings;
mod source;

#[cfg(fuzzing)]
pub use self::cli::fuzz::fuzz;
pub use self::cli::run;
