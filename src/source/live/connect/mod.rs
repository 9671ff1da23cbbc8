//! Reaching the API server: kubeconfig, credentials, requests, and whether it answers at all.

mod discovery_cache;
mod error;
mod kubeconfig;
mod monitor;
mod plugin;
mod reply;
mod session;
pub mod shape;
mod tls;

pub use self::error::{ApiResult, RequestError};
pub use self::kubeconfig::{KubeconfigError, Target, contexts};
pub use self::monitor::monitor;
pub use self::reply::HttpResponse;
pub use self::session::{ApiSession, Call};
