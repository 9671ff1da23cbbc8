//! Sources answer wants with observations, from a cluster, a dump or a recording.

mod dump;
mod file;
pub mod journal;
mod link;
mod live;
pub mod recording;

pub use dump::Logs;
pub use file::{Capture, FileError, Progress, open_file};
pub use link::{Clock, Link};
pub use live::{Cluster, KubeconfigError, LogRequest, Mode, RequestError, Target, redact, shape};
