//! The one way to a write. Each stage gives a value that only it can make, and that the next one takes:
//!
//! `Plan` (guards on fresh reads, then a dry run) → `Consented` → `Recorded` (on disk) → `Wire::send`.
//!
//! `Wire` is private to this module, and holds the only client that may write.

mod apply;
mod consent;
mod plan;
mod prepare;
mod verify;
mod wire;
mod write;

pub use self::{
    apply::Outcome,
    consent::{Confirmation, Consent, Consented, Need},
    plan::{Place, Plan},
    write::{Verb, Write},
};
