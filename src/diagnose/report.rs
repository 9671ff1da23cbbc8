//! The result of a diagnosis, as every output and view reads it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    ops::Deref,
};

use jiff::Timestamp;
use serde::Serialize;

use super::{Case, Comparison, Finding, FindingId, Timing, annotate};
use crate::model::{Connection, Gap, ObjectId, Origin, Question, Text, Want};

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
    pub verdict: Verdict,
    pub phases: Vec<PhaseReport>,
    /// Gravest first.
    pub findings: Vec<Judged>,
    /// Where the chains begin that belong to no phase.
    pub others: Vec<FindingId>,
    pub cycles: Vec<Cycle>,
    pub unseen: Vec<Unseen>,
    pub baseline: Option<Comparison>,
    /// What was looked at, in a sentence.
    pub scope: Text,
    index: BTreeMap<FindingId, usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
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
    pub timing: Option<Timing>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Judged {
    pub finding: Finding,
    pub severity: Severity,
    pub blocked_by: Vec<FindingId>,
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
    /// A report with its verdict still to be set.
    pub(super) fn new(case: &Case, (mut findings, cycles): (Vec<Judged>, Vec<Cycle>)) -> Self {
        super::risk::label(case, &mut findings);
        findings.iter_mut().for_each(|judged| annotate::complete(case, judged));
        super::cautions::pass_to_roots(&mut findings, &cycles);
        Self {
            origin: case.snapshot.origin.clone(),
            connection: case.snapshot.connection.clone(),
            at: case.now,
            profile: case.profile.name.clone(),
            distribution: case.optionally(|| case.profile.distribution(case)),
            subject: None,
            verdict: Verdict::Unknown,
            phases: Vec::new(),
            index: findings.iter().enumerate().map(|(index, judged)| (judged.id.clone(), index)).collect(),
            findings,
            others: Vec::new(),
            cycles,
            unseen: Vec::new(),
            baseline: None,
            scope: Text::default(),
        }
    }

    pub fn get(&self, id: &FindingId) -> Option<&Judged> {
        self.findings.get(*self.index.get(id)?)
    }

    pub fn has(&self, severity: Severity) -> bool {
        self.findings.iter().any(|judged| judged.severity == severity)
    }

    /// The ends of the chains of this severity. Those of blockers are the root causes.
    pub fn roots(&self, severity: Severity) -> Vec<Root<'_>> {
        let roots = self.findings.iter().filter(|judged| judged.severity == severity).filter_map(|finding| {
            let cycle = self.cycles.iter().find(|cycle| cycle.members.first() == Some(&finding.id));
            (cycle.is_some() || finding.blocked_by.is_empty()).then_some(Root { finding, cycle })
        });
        roots.collect()
    }
}

impl Unseen {
    /// Such as `pods (forbidden) and secrets (timed out)`.
    pub fn in_words(case: &Case, gaps: Vec<(Want, Gap)>) -> String {
        super::words::some_of(
            Self::gather(case, gaps).iter().map(|it| format!("{} ({})", it.resource, it.gap)),
        )
    }

    /// One row for each resource and reason.
    pub fn gather(case: &Case, gaps: Vec<(Want, Gap)>) -> Vec<Self> {
        let mut rows: BTreeMap<(Text, Gap), Self> = BTreeMap::new();
        let distinct: BTreeSet<(Want, Gap)> = gaps.into_iter().collect();
        for (want, gap) in distinct {
            let (resource, namespace, is_partial) = match want {
                Want::Objects(query) => {
                    let plural =
                        case.optionally(|| case.resource(query.kind)).map(|resource| resource.plural.clone());
                    let is_partial = query.namespace.is_empty() && case.snapshot.holds_some(query.kind);
                    (plural.unwrap_or_else(|| query.kind.for_kubectl().into()), query.namespace, is_partial)
                }
                Want::Answer(question) => (asked_of(&question).into(), Text::default(), false),
            };
            let row = rows.entry((resource.clone(), gap.clone()));
            let row = row.or_insert(Self { resource, gap, namespaces: Vec::new(), is_partial: false });
            row.namespaces.push(namespace);
            row.is_partial |= is_partial;
        }
        let tidy = |mut row: Self| {
            row.namespaces.sort();
            row.namespaces.dedup();
            if row.namespaces.iter().any(|namespace| namespace.is_empty()) {
                row.namespaces.clear();
            }
            row
        };
        rows.into_values().map(tidy).collect()
    }
}

fn asked_of(question: &Question) -> &'static str {
    match question {
        Question::Health => "/readyz",
        Question::Version => "/version",
        Question::Discovery => "/apis",
        Question::Metrics => "/metrics",
        Question::Identity => "selfsubjectreviews",
        Question::Access(_) => "subjectaccessreviews",
        Question::Probe(_) => "dry runs",
    }
}
