//! The result of a diagnosis, as every output and view reads it.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use std::collections::{BTreeSet, VecDeque};

use super::comparison::Comparison;
use super::finding::{Finding, FindingId};
use super::maintenance::Preflight;
use super::moment::Moment;
use crate::model::{Connection, Gap, ObjectId, Origin, Text};

#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub origin: Origin,
    pub connection: Connection,
    pub at: Timestamp,
    pub profile: Text,
    /// Such as `Kubernetes 1.34`.
    pub distribution: Text,
    /// What `why` was asked about.
    pub subject: Option<ObjectId>,
    pub preflight: Option<Preflight>,
    pub verdict: Verdict,
    pub phases: Vec<PhaseReport>,
    /// Gravest first.
    pub findings: Vec<Judged>,
    /// Where the chains begin that belong to no phase.
    pub others: Vec<FindingId>,
    pub cycles: Vec<Cycle>,
    pub unseen: Vec<Unseen>,
    pub baseline: Option<Comparison>,
    /// What happened when, in no order. It holds the changes of phases that were watched, and more only if asked for.
    pub timeline: Vec<Moment>,
    /// What was looked at, in a sentence.
    pub scope: Text,
    pub index: BTreeMap<FindingId, usize>,
}

/// The worst comes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Ready,
    Unknown,
    Degraded,
    Starting,
    Blocked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Blocker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PhaseState {
    Ready,
    Starting,
    Blocked,
    /// For an earlier phase.
    Waiting,
    Degraded,
    Unknown,
    /// This cluster has no such part.
    Absent,
}

impl PhaseState {
    pub fn is_up(self) -> bool {
        matches!(self, Self::Ready | Self::Degraded | Self::Absent)
    }
}

macro_rules! shown_as_in_json {
    ($($type:ty),*) => {$(
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}
shown_as_in_json!(Verdict, Severity, PhaseState);

#[derive(Clone, Debug, PartialEq)]
pub struct PhaseReport {
    pub id: Text,
    pub title: Text,
    pub state: PhaseState,
    pub needs: Vec<Text>,
    /// A few words beside the title: `3/3`, `needs DNS`, `forbidden`.
    pub detail: Text,
    /// Where this phase's chains begin, whether they block, warn or merely wait.
    pub findings: Vec<FindingId>,
    /// Why it could not be judged, if its state is unknown.
    pub gap: Option<Gap>,
    /// What would make a degraded phase unknown, but for its warnings.
    pub hidden_gap: Option<Gap>,
    pub timing: Option<Timing>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Judged {
    pub finding: Finding,
    pub severity: Severity,
    pub blocked_by: Vec<FindingId>,
    /// Set for a warning that somebody has accepted, which is then a note.
    pub silence: Option<Silence>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Silence {
    pub reason: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
}

impl Deref for Judged {
    type Target = Finding;

    fn deref(&self) -> &Finding {
        &self.finding
    }
}

/// Findings that wait for each other, in order. The loop is cheapest to cut at the first.
#[derive(Clone, Debug, PartialEq)]
pub struct Cycle {
    pub members: Vec<FindingId>,
}

/// The end of a chain.
#[derive(Clone, Copy, Debug)]
pub struct Root<'a> {
    /// For a cycle, the member at which to cut it.
    pub finding: &'a Judged,
    pub cycle: Option<&'a Cycle>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unseen {
    pub resource: Text,
    pub gap: Gap,
    /// Empty if it is unseen everywhere.
    pub namespaces: Vec<Text>,
    /// Whether some of it was seen all the same, as when a dump holds a few namespaces.
    pub is_partial: bool,
}

impl Report {
    pub fn get(&self, id: &FindingId) -> Option<&Judged> {
        self.findings.get(*self.index.get(id)?)
    }

    pub fn has(&self, severity: Severity) -> bool {
        self.findings
            .iter()
            .any(|judged| judged.severity == severity)
    }

    /// The ends of the chains of this severity. Those of blockers are the root causes.
    pub fn roots(&self, severity: Severity) -> Vec<Root<'_>> {
        let roots = self
            .findings
            .iter()
            .filter(|judged| judged.severity == severity)
            .filter_map(|finding| {
                let cycle = self
                    .cycles
                    .iter()
                    .find(|cycle| cycle.members.first() == Some(&finding.id));
                (cycle.is_some() || finding.blocked_by.is_empty())
                    .then_some(Root { finding, cycle })
            });
        roots.collect()
    }

    /// The root causes, or with none, the roots of the warnings.
    pub fn gravest_roots(&self) -> Vec<Root<'_>> {
        self.roots(if self.has(Severity::Blocker) {
            Severity::Blocker
        } else {
            Severity::Warning
        })
    }

    /// The root causes, and then the roots of the warnings.
    pub fn all_roots(&self) -> impl Iterator<Item = Root<'_>> {
        [Severity::Blocker, Severity::Warning]
            .into_iter()
            .flat_map(|severity| self.roots(severity))
    }

    /// The ends of the chains from these findings, and the places at which to cut their loops. The nearest first.
    pub fn roots_behind(&self, findings: &[FindingId]) -> Vec<&Judged> {
        let mut open = VecDeque::from_iter(findings);
        let (mut met, mut roots) = (BTreeSet::new(), Vec::new());
        while let Some(id) = open.pop_front() {
            if let Some(finding) = self.get(id).filter(|_| met.insert(id)) {
                let is_cut = self
                    .cycles
                    .iter()
                    .any(|cycle| cycle.members.first() == Some(id));
                roots.extend((finding.blocked_by.is_empty() || is_cut).then_some(finding));
                open.extend(&finding.blocked_by);
            }
        }
        roots
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// The phases alone.
    Startup,
    /// Also the kinds that are cheap to watch everywhere.
    Watched,
    /// Also every other kind.
    Deep,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    /// From the beginning of the start until the phase was ready.
    pub ready_after: SignedDuration,
    /// From when the phases that it needs were ready until it was.
    pub took: SignedDuration,
    /// Whether it lies on the chain that made the start as long as it was.
    pub critical: bool,
}

/// The profile that lists the services, and the component that is the process itself.
pub const MICROSHIFT: &str = "microshift";

pub const SERVICE_PREFIX: &str = "service:";

/// Whether a phase of this id comes from a journal, and not from a profile.
pub fn is_journalled(phase: &str) -> bool {
    phase == MICROSHIFT || phase.starts_with(SERVICE_PREFIX)
}

impl fmt::Display for Silence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let until = self
            .until
            .map(|end| format!(" until {}", end.strftime("%F %R UTC")));
        write!(f, "Silenced{} ({})", until.unwrap_or_default(), self.reason)
    }
}
