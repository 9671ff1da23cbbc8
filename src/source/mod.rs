//! Sources answer wants with observations, from a cluster, a dump or a recording.

mod link;

pub use link::{Clock, Link};
