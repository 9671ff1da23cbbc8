//! The exit codes of the contract, and the failures that end a command early.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use crate::diagnose::{ResolveError, Verdict};
use crate::model::Text;
use crate::settings::SettingsError;
use crate::source::{FileError, KubeconfigError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    NotWell = 1,
    Usage = 2,
    CouldNotTell = 3,
    Refused = 4,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Ready => Self::Done,
            Verdict::Blocked | Verdict::Starting | Verdict::Degraded => Self::NotWell,
            Verdict::Unknown => Self::CouldNotTell,
        }
    }
}

/// A line on standard error. Where that is closed or has hung up, nobody is left to tell.
pub fn tell(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Whether the other end of the output has gone: a reader that has had enough, or a terminal that was closed.
pub fn is_hang_up(error: &io::Error) -> bool {
    const EIO: i32 = 5;
    const ENXIO: i32 = 6;
    error.kind() == io::ErrorKind::BrokenPipe || matches!(error.raw_os_error(), Some(EIO | ENXIO))
}

/// One message that names the cause and the next step.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    exit: Exit,
    message: String,
}

impl Failure {
    pub fn new(exit: Exit, message: impl Display) -> Self {
        Self {
            exit,
            message: message.to_string(),
        }
    }

    pub fn usage(message: impl Display) -> Self {
        Self::new(Exit::Usage, message)
    }

    pub fn failed(message: impl Display) -> Self {
        Self::new(Exit::NotWell, message)
    }

    pub fn announce(self) -> Exit {
        // Messages quote files and servers, so each line is cleaned like any other outside text.
        let lines: Vec<Text> = self.message.lines().map(Text::new).collect();
        tell(format_args!("unwedge: {}", lines.join("\n")));
        self.exit
    }
}

impl From<ResolveError> for Failure {
    fn from(error: ResolveError) -> Self {
        match error {
            ResolveError::Unseen { .. } => Self::new(Exit::CouldNotTell, error),
            _ => Self::usage(error),
        }
    }
}

macro_rules! bad_input {
    ($($error:ty),*) => {$(
        impl From<$error> for Failure {
            fn from(error: $error) -> Self {
                Self::usage(error)
            }
        }
    )*};
}
bad_input!(SettingsError, KubeconfigError, FileError);
