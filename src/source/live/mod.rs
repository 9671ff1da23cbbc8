//! A running cluster as a source: it answers wants with lists, watches and polls.

mod cluster;
mod connect;
mod discovery;
mod logs;
mod objects;
mod plan;
mod questions;
mod slots;
mod supervisor;
mod whole;
mod worker;
mod workers;

pub use self::cluster::{Cluster, Mode};
pub use self::connect::{KubeconfigError, RequestError, Target, contexts, shape};
pub use self::whole::redact;
