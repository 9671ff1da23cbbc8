//! From a snapshot to causes. Pure: no I/O, and time is an argument.

mod annotate;
mod baseline;
mod capture;
mod case;
mod cautions;
mod check;
pub mod consequences;
pub mod facts;
pub mod finalizers;
mod finding;
#[cfg(test)]
pub mod fixture;
mod graph;
pub mod impact;
pub mod inventory;
mod journal;
mod phases;
pub mod profile;
mod remedies;
mod remedy;
mod report;
mod resolve;
mod risk;
pub mod rules;
pub mod teardown;
mod timeline;
mod tree;
mod why;
pub mod words;

pub use baseline::{Baseline, Change, Comparison};
pub use capture::capture;
pub use case::{Case, Handbook};
pub use check::{Depth, check};
pub use finding::{Basis, Evidence, Finding, FindingId, Lead, Nature};
pub use remedy::{Detail, Remedy, Repair, Risk, kubectl, kubectl_on, shell_line};
pub use report::{Cycle, Judged, PhaseReport, PhaseState, Report, Root, Severity, Unseen, Verdict};
pub use resolve::{ResolveError, Spelled, resolve, resolve_kind};
pub use timeline::{Timeline, Timing};
pub use tree::{Branch, Mark};
pub use why::why;
