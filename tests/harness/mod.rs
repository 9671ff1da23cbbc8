//! Real Kubernetes control planes on loopback, the means to break them, and ways to run `unwedge`.
//!
//! Include it as `#[path = "…/tests/harness/mod.rs"] pub mod harness;`. Being public, the parts that an
//! includer leaves unused are not dead code. Everything is synchronous and panics on failure.
//!
//! ```text
//! let Some(cluster) = harness::shared() else { return };
//! let shop = cluster.own_namespace();
//! cluster.bound_claim(&format!("{shop}/data"), "Delete");
//! let report = cluster.product().run(&format!("why pvc/data -n {shop} -o json")).exits(0).report();
//! ```

mod api;
mod exporter;
mod gateway;
mod plane;
mod pool;
mod product;
mod proxy;
mod tether;
mod wait;
mod webhook;
mod world;

pub use api::{Api, ApiError};
pub use exporter::{Exporter, http_get};
pub use gateway::Gateway;
pub use plane::{AuditedRequest, ControlPlane, EtcdBackup, Part, Programs, signing_request};
pub use pool::{Loan, exclusive, fresh, shared};
pub use product::{Outcome, Product, Report, Running, Terminal, key};
pub use proxy::Proxy;
pub use tether::{Process, Scratch, Tether};
pub use wait::{PATIENCE, eventually, holds_within, timestamp, until};
pub use webhook::WebhookBackend;
pub use world::{Cluster, Kubelet, NODES, PodFault, Scope, deployment, pod};
