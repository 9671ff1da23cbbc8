//! Readings of the snapshot that several rules share. They state facts, and make no findings.

pub mod aggregation;
pub mod contents;
pub mod definitions;
pub mod dependents;
pub mod events;
pub mod eviction;
pub mod gitops;
pub mod leases;
pub mod machines;
pub mod nodes;
pub mod owners;
pub mod placement;
pub mod pods;
pub mod policy;
pub mod protection;
pub mod put_back;
pub mod quantity;
pub mod rbac;
pub mod services;
pub mod storage;
pub mod system;
pub mod trials;
pub mod webhooks;
