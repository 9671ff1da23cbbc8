//! Sources answer wants with observations, from a cluster, a host, a journal, a dump or a recording.

mod archive;
mod dump;
mod fault;
mod file;
pub mod host;
pub mod journal;
mod limits;
mod link;
mod live;
mod reach;
pub mod recording;

pub use self::dump::{Capture, DumpLogs, read_manifests};
pub use self::fault::FileError;
pub use self::file::open_file;
pub use self::limits::LoadProgress;
pub use self::link::Link;
pub use self::live::{
    Cluster, KubeconfigError, Mode, RequestError, Target, contexts, redact, shape,
};
pub use self::reach::Reach;
