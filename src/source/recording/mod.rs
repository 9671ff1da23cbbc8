//! Recordings and snapshots: gzipped JSON Lines, a header and then timed observations.

mod reader;
mod wire;
mod writer;

pub use self::reader::{is_recording, read};
pub use self::writer::{Existing, Recorder, is_stdout};

#[cfg(test)]
mod tests;
