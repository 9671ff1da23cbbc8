//! Reaching the API server: kubeconfig, credentials, requests, and whether it answers at all.

mod error;
mod kubeconfig;
mod monitor;
mod plugin;
mod reply;
mod session;
pub mod shape;

pub use error::RequestError;
pub use kubeconfig::{KubeconfigError, Target};
pub use monitor::monitor;
pub use reply::Reply;
pub use session::{Call, Session};
