//! The library behind the `unwedge` binary. Its interface is the command line, so `run` is all that it exports.

mod action;
mod cli;
mod console;
mod diagnose;
mod engine;
mod model;
mod output;
mod settings;
mod source;

pub use self::cli::run;
