//! The rules, and the one table that lists them. Nothing outside this folder calls a rule but through it.

pub mod deletion;
mod host;
pub mod preflight;
pub mod startup;
mod table;
pub mod upkeep;

pub use self::table::{RULES, rows};

#[cfg(test)]
pub use self::host::tests::Machine;
