//! Sources answer wants with observations, from a cluster, a dump or a recording.

mod file;
mod link;
pub mod recording;

pub use file::{Capture, FileError, Progress, open_file};
pub use link::{Clock, Link};
