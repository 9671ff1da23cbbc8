//! The one way to a write. Each stage gives a value that only it can make, and that the next one takes:
//!
//! `Plan` (guards on fresh reads, then a dry run) → `Consented` → `OpenEntry` (on disk) → `WriteClient::send`.
//!
//! `WriteClient` is private to this module, and holds the only client that may write.

pub mod actor;
mod apply;
mod client;
mod consent;
pub mod offer;
mod plan;
mod prepare;
mod script;
mod verify;

pub use self::apply::ApplyOutcome;
pub use self::consent::{Consent, Consented, NextConsent};
pub use self::plan::Plan;
