//! What a diagnosis is made of: findings, remedies and reports. Nothing here reads a cluster.

pub mod change;
pub mod comparison;
pub mod examined;
pub mod finding;
pub mod fleet;
pub mod hold;
pub mod maintenance;
pub mod moment;
pub mod remedy;
pub mod report;
pub mod root_changes;
pub mod shell;
pub mod teardown;
pub mod timeline;
pub mod tree;
pub mod words;

pub use self::change::{Cascade, Change, ControllerRef};
pub use self::comparison::{Comparison, Difference, DifferenceKind};
pub use self::examined::Examined;
pub use self::finding::{Basis, Evidence, Finding, FindingId, Lead, Nature, Quote, Rule};
pub use self::fleet::Fleet;
pub use self::hold::Hold;
pub use self::maintenance::{Maintenance, Preflight, Release, RestartPlan};
pub use self::moment::{Happening, Moment};
pub use self::remedy::{Detail, HostRepair, Remedy, Repair, Risk};
pub use self::report::{
    Cycle, Depth, Judged, PhaseReport, PhaseState, Report, Root, Severity, Silence, Unseen, Verdict,
};
pub use self::root_changes::{RootChanges, RootEvent};
pub use self::shell::{kubectl, kubectl_on, shell_line, why_line};
pub use self::teardown::{Pace, Rate, Teardown};
pub use self::timeline::Timeline;
pub use self::tree::{Branch, Mark};
