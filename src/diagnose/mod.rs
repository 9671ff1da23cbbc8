//! From a snapshot to causes. Pure: no I/O, and time is an argument.

pub mod consequences;
pub mod facts;
#[cfg(test)]
pub mod fixture;
mod graph;
pub mod knowledge;
pub mod questions;
pub mod rules;
pub mod vocabulary;

pub use self::facts::resolve::{ResolveError, TypedName, resolve, resolve_kind};
pub use self::knowledge::{Baseline, Case, Knowledge};
pub use self::questions::capture::capture;
pub use self::questions::check::check;
pub use self::questions::preflight::preflight;
pub use self::questions::why::why;
pub use self::vocabulary::{
    Basis, Branch, Comparison, Cycle, Depth, Detail, DifferenceKind, FindingId, HostRepair, Judged,
    Maintenance, Mark, Nature, PhaseReport, PhaseState, Remedy, Repair, Report, Risk, Root,
    Severity, Timeline, Unseen, Verdict, kubectl, kubectl_on, shell_line,
};
