//! Sources answer wants with observations, from a cluster, a dump or a recording.

mod dump;
mod file;
pub mod journal;
mod link;
mod live;
pub mod recording;

pub use self::dump::DumpLogs;
pub use self::file::{Capture, FileError, LoadProgress, open_file};
pub use self::link::Link;
pub use self::live::shape;
pub use self::live::{Cluster, KubeconfigError, LogRequest, Mode, RequestError, Target, redact};
