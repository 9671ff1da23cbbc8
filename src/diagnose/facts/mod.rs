//! Readings of the snapshot that several rules share. They state facts, and make no findings.

pub mod dependents;
pub mod events;
pub mod leases;
pub mod nodes;
pub mod placement;
pub mod pods;
pub mod quantity;
pub mod rbac;
pub mod system;
pub mod webhooks;
