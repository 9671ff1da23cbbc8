//! The log of requests, wants and passes, for a bug report.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::prelude::*;

use super::exit::Failure;

/// Without a file it goes to standard error if `RUST_LOG` asks for it, unless a console is drawn there.
pub fn start(file: Option<&Path>, has_console: bool) -> Result<(), Failure> {
    let asked = std::env::var("RUST_LOG").ok().filter(|it| !it.is_empty());
    let writer = match file {
        Some(path) => {
            let opened = File::options()
                .append(true)
                .create(true)
                .mode(0o600)
                .open(path);
            let refuse =
                |error| Failure::usage(format!("cannot log to {}: {error}", path.display()));
            BoxMakeWriter::new(opened.map_err(refuse)?)
        }
        None if asked.is_none() || (has_console && io::stderr().is_terminal()) => return Ok(()),
        None => BoxMakeWriter::new(io::stderr),
    };
    // RUST_LOG may have been set for another program, so one that cannot be read stops nothing.
    let levels = asked.and_then(|it| it.parse().ok());
    let levels = levels.unwrap_or_else(|| Targets::new().with_default(tracing::Level::DEBUG));
    // What the libraries log is left out at any level: it can quote a server's answer.
    let own = filter_fn(|event| event.target().starts_with("unwedge"));
    let lines = tracing_subscriber::fmt::layer().with_writer(writer);
    tracing_subscriber::registry()
        .with(levels)
        .with(own)
        .with(lines)
        .init();
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "started");
    Ok(())
}
