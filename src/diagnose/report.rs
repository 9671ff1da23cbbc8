//! The result of a diagnosis, as every output and view reads it.

use std::{collections::BTreeMap, fmt, ops::Deref};

use jiff::Timestamp;
use serde::Serialize;

use super::{Case, Comparison, Finding, FindingId, Remedy, Timing, kubectl_on, shell_line};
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
}

impl Report {
    /// A report with its verdict still to be set.
    pub(super) fn new(case: &Case, (mut findings, cycles): (Vec<Judged>, Vec<Cycle>)) -> Self {
        findings.iter_mut().for_each(|judged| complete(case, judged));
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

/// Gives every finding what a rule had no special word on: its last edit, and a way to look at it.
fn complete(case: &Case, judged: &mut Judged) {
    let object = judged.object().clone();
    let is_stored = object.kind.is_api_object();
    if is_stored && judged.blocked_by.is_empty() && judged.severity > Severity::Note {
        let edit = case.optionally(|| case.object(&object).present()?.meta().last_edit());
        if let Some((edit, time)) = edit.and_then(|edit| Some((edit, edit.time?))) {
            let text = format!("Last changed {} by {}.", case.ago(time), edit.manager);
            judged.finding = judged.finding.clone().observed(text);
        }
    }
    if let Some(baseline) = &case.handbook.baseline {
        judged.finding = baseline.explain(case, judged.finding.clone());
    }
    let remedies = &mut judged.finding.remedies;
    if is_stored && remedies.iter().all(|remedy| remedy.command.is_none()) {
        let summary =
            if judged.blocked_by.is_empty() { "Look at it" } else { "Fix its cause, then look again" };
        remedies.push(Remedy::look(summary, kubectl_on("describe", &object, &[])));
    }
    if !case.handbook.kubectl_flags.is_empty() {
        let flags = shell_line(case.handbook.kubectl_flags.iter().map(String::as_str));
        for command in remedies.iter_mut().filter_map(|remedy| remedy.command.as_mut()) {
            if let Some(rest) = command.strip_prefix("kubectl ") {
                *command = format!("kubectl {flags} {rest}");
            }
        }
    }
}

impl Unseen {
    /// One row for each resource and reason.
    pub fn gather(case: &Case, gaps: Vec<(Want, Gap)>) -> Vec<Self> {
        let mut rows: BTreeMap<(Text, Gap), Vec<Text>> = BTreeMap::new();
        for (want, gap) in gaps {
            let (resource, namespace) = match want {
                Want::Objects(query) => {
                    let plural =
                        case.optionally(|| case.resource(query.kind)).map(|resource| resource.plural.clone());
                    (plural.unwrap_or_else(|| query.kind.for_kubectl().into()), query.namespace)
                }
                Want::Answer(question) => (asked_of(&question).into(), Text::default()),
            };
            rows.entry((resource, gap)).or_default().push(namespace);
        }
        let row = |((resource, gap), mut namespaces): ((Text, Gap), Vec<Text>)| {
            namespaces.sort();
            namespaces.dedup();
            if namespaces.iter().any(|namespace| namespace.is_empty()) {
                namespaces.clear();
            }
            Self { resource, gap, namespaces }
        };
        rows.into_iter().map(row).collect()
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
