//! The steps of a walkthrough, and their order in a cause graph: causes first, and a loop at its cut.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Serialize;

use crate::action::plan::{Guard, Intent};
use crate::diagnose::rules::deletion::pending_loss;
use crate::diagnose::{FindingId, Judged, Nature, Remedy, Repair, Report, Risk};
use crate::model::{ObjectId, Text};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RecoveryStep {
    pub what: String,
    pub why: String,
    #[serde(skip)]
    pub risk: Risk,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// What it would destroy, which is told before its command.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub destroys: Vec<Text>,
    /// The other remedies.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alternatives: Vec<Alternative>,
    /// What this step and its alternatives would change for good, and so what a typed name could mean.
    #[serde(skip)]
    pub at_stake: Vec<ObjectId>,
    pub kind: StepKind,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Alternative {
    pub what: String,
    /// `None` for one that only a person can take.
    pub action: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StepKind {
    Act(Intent),
    /// For a person to do, and for the walkthrough to watch for.
    Manual,
    Wait,
    /// Its turn has not come.
    Later,
    /// Outside the goals, and only pointed out.
    Aside,
}

impl Serialize for StepKind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(match self {
            Self::Act(intent) => intent.action(),
            Self::Manual => "manual",
            Self::Wait => "wait",
            Self::Later => "later",
            Self::Aside => "aside",
        })
    }
}

/// What the user has said about the choice of remedies.
#[derive(Clone, Debug, Default)]
pub struct RemedyChoices {
    pub accepted: Vec<Guard>,
    /// Actions to take wherever a rule proposes them.
    pub preferred: Vec<String>,
    /// Declined or refused.
    pub skipped: BTreeSet<Intent>,
}

impl RecoveryStep {
    pub fn new(kind: StepKind, what: impl Into<String>, why: impl Into<String>) -> Self {
        Self {
            what: what.into(),
            why: why.into(),
            risk: Risk::ReadOnly,
            command: None,
            destroys: Vec::new(),
            alternatives: Vec::new(),
            at_stake: Vec::new(),
            kind,
        }
    }

    pub fn act(repair: Repair, why: impl Into<String>) -> Self {
        let intent = Intent::from(repair);
        Self {
            risk: intent.risk(),
            ..Self::new(StepKind::Act(intent.clone()), intent.title(), why)
        }
    }

    pub fn later(self) -> Self {
        Self {
            kind: StepKind::Later,
            ..self
        }
    }

    pub fn intent(&self) -> Option<&Intent> {
        match &self.kind {
            StepKind::Act(intent) => Some(intent),
            _ => None,
        }
    }

    /// Whether it writes, and does more than cut a back-off short.
    pub fn is_repair(&self) -> bool {
        self.intent().is_some_and(|it| it.action() != "nudge")
    }
}

impl RemedyChoices {
    /// These change what the user wants of an object, so they are taken only when asked for.
    fn allows(&self, repair: &Repair, finding: &Judged) -> bool {
        let is_optional = matches!(
            repair,
            Repair::Retain(_)
                | Repair::RescueClaim(_)
                | Repair::Protect(_)
                | Repair::ProtectSystem
                | Repair::Unprotect(_)
        );
        !self.skipped.contains(&repair.clone().into())
            && (!is_optional || self.prefers(repair) || finding.id.rule == pending_loss::RULE.id)
    }

    fn prefers(&self, repair: &Repair) -> bool {
        self.preferred
            .iter()
            .any(|action| action == Intent::from(repair.clone()).action())
    }
}

/// What lies below a finding, the most hopeful first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Prospect {
    Repair,
    Passing,
    Person,
}

pub fn along<'a>(
    report: &Report,
    tops: impl IntoIterator<Item = &'a FindingId>,
    choices: &RemedyChoices,
) -> Vec<RecoveryStep> {
    let mut walk = Walk {
        report,
        choices,
        met: BTreeSet::new(),
        steps: Vec::new(),
    };
    for top in tops {
        walk.visit(top);
    }
    walk.steps
}

struct Walk<'a> {
    report: &'a Report,
    choices: &'a RemedyChoices,
    met: BTreeSet<FindingId>,
    steps: Vec<RecoveryStep>,
}

impl Walk<'_> {
    /// Adds the steps of its causes, and then its own if it has one.
    fn visit(&mut self, id: &FindingId) -> Option<Prospect> {
        let finding = self
            .report
            .get(id)
            .filter(|_| self.met.insert(id.clone()))?;
        let causes: Vec<_> = finding.blocked_by.iter().map(|it| self.visit(it)).collect();
        let mut cycles = self.report.cycles.iter();
        let is_cut = cycles.any(|cycle| cycle.members.first() == Some(id));
        let is_root = finding.blocked_by.is_empty();
        // A way around is for when only a person can mend what lies below.
        let is_dead_end =
            !causes.is_empty() && causes.iter().all(|cause| *cause == Some(Prospect::Person));
        let usable = |&(remedy, repair): &(&Remedy, &Repair)| {
            self.choices.allows(repair, finding)
                && (is_root
                    || self.choices.prefers(repair)
                    || (remedy.cuts_loop && (is_cut || is_dead_end)))
        };
        let remedies = finding.remedies.iter();
        let repairs = remedies.filter_map(|it| Some((it, it.repair.as_ref()?)));
        let chosen = repairs
            .filter(usable)
            .find_or_first(|(_, repair)| self.choices.prefers(repair));
        let (step, prospect) = match chosen {
            Some((remedy, repair)) => {
                let kind = StepKind::Act(repair.clone().into());
                (step_for(finding, remedy, kind), Prospect::Repair)
            }
            None if !is_root && !is_cut => return causes.into_iter().flatten().min(),
            None => unaided(finding, is_cut),
        };
        self.steps.push(step);
        Some(prospect)
    }
}

fn unaided(finding: &Judged, is_cut: bool) -> (RecoveryStep, Prospect) {
    let may_pass = !is_cut && finding.nature <= Nature::Waiting;
    let by_hand = finding.remedies.iter().filter(|it| it.repair.is_none());
    let (kind, verb, prospect) = match by_hand.find_or_first(|it| it.risk > Risk::ReadOnly) {
        _ if may_pass => (StepKind::Wait, "Wait for", Prospect::Passing),
        Some(remedy) => {
            return (
                step_for(finding, remedy, StepKind::Manual),
                Prospect::Person,
            );
        }
        None => (StepKind::Manual, "Fix", Prospect::Person),
    };
    let what = format!("{verb} {}", finding.object());
    let mut step = RecoveryStep::new(kind, what, finding.summary.as_str());
    let writing = finding
        .remedies
        .iter()
        .filter(|it| it.risk > Risk::ReadOnly);
    step.alternatives = writing.map(in_words).collect();
    (step, prospect)
}

fn step_for(finding: &Judged, remedy: &Remedy, kind: StepKind) -> RecoveryStep {
    const MOST_ALTERNATIVES: usize = 3;
    let remedies = || finding.remedies.iter();
    let others = remedies().filter(|other| *other != remedy && other.risk > Risk::ReadOnly);
    let what = match &kind {
        StepKind::Act(intent) => intent.title(),
        _ => remedy.summary.to_string(),
    };
    let why = finding.sentence();
    RecoveryStep {
        risk: remedy.risk,
        at_stake: remedies().filter_map(changed_for_good).collect(),
        command: remedy.command.clone(),
        destroys: remedy.destroys.clone(),
        alternatives: others.take(MOST_ALTERNATIVES).map(in_words).collect(),
        ..RecoveryStep::new(kind, what, why)
    }
}

fn changed_for_good(remedy: &Remedy) -> Option<ObjectId> {
    let intent = Intent::from(remedy.repair.clone()?);
    intent
        .object()
        .filter(|_| intent.risk() == Risk::Irreversible)
        .cloned()
}

fn in_words(remedy: &Remedy) -> Alternative {
    let action = remedy.repair.clone().map(|it| Intent::from(it).action());
    let command = remedy.command.as_deref().filter(|_| action.is_none());
    let destroys = remedy.destroys.iter().map(Text::as_str);
    let details: String = destroys.chain(command).map(|it| format!(" {it}")).collect();
    let stop = match command {
        _ if !remedy.destroys.is_empty() => ".",
        Some(_) => ":",
        None => "",
    };
    let what = format!("{}{stop}{details}", remedy.summary);
    Alternative { what, action }
}
