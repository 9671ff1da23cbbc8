//! The steps of a walkthrough, and their order in a cause graph: causes first, and a loop at its cut.

use std::collections::BTreeSet;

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
    #[serde(rename = "kind")]
    pub work: StepKind,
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
    pub fn new(work: StepKind, what: impl Into<String>, why: impl Into<String>) -> Self {
        Self {
            what: what.into(),
            why: why.into(),
            risk: Risk::ReadOnly,
            command: None,
            destroys: Vec::new(),
            alternatives: Vec::new(),
            at_stake: Vec::new(),
            work,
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
            work: StepKind::Later,
            ..self
        }
    }

    pub fn intent(&self) -> Option<&Intent> {
        if let StepKind::Act(intent) = &self.work {
            Some(intent)
        } else {
            None
        }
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
        stages: Vec::new(),
    };
    for top in tops {
        walk.visit(top);
    }
    walk.stages
}

struct Walk<'a> {
    report: &'a Report,
    choices: &'a RemedyChoices,
    met: BTreeSet<FindingId>,
    stages: Vec<RecoveryStep>,
}

impl Walk<'_> {
    /// Adds the stages of its causes, and then its own if it has one.
    fn visit(&mut self, id: &FindingId) -> Option<Prospect> {
        let finding = self
            .report
            .get(id)
            .filter(|_| self.met.insert(id.clone()))?;
        let causes: Vec<_> = finding
            .blocked_by
            .iter()
            .map(|cause| self.visit(cause))
            .collect();
        let is_cut = self
            .report
            .cycles
            .iter()
            .any(|cycle| cycle.members.first() == Some(id));
        let is_root = finding.blocked_by.is_empty();
        // A way around is for when only a person can mend what lies below.
        let is_dead_end =
            !causes.is_empty() && causes.iter().all(|cause| *cause == Some(Prospect::Person));
        let usable = |remedy: &&Remedy| {
            remedy.repair.as_ref().is_some_and(|repair| {
                self.choices.allows(repair, finding)
                    && (is_root
                        || self.choices.prefers(repair)
                        || (remedy.cuts_loop && (is_cut || is_dead_end)))
            })
        };
        let is_preferred = |remedy: &&Remedy| {
            remedy
                .repair
                .as_ref()
                .is_some_and(|repair| self.choices.prefers(repair))
        };
        let candidates = || finding.remedies.iter().filter(usable);
        let chosen = candidates()
            .find(is_preferred)
            .or_else(|| candidates().next());
        let (stage, prospect) =
            match chosen.and_then(|remedy| Some((remedy, remedy.repair.clone()?))) {
                Some((remedy, repair)) => (
                    stage(finding, remedy, StepKind::Act(repair.into())),
                    Prospect::Repair,
                ),
                None if !is_root && !is_cut => return causes.into_iter().flatten().min(),
                None => unaided(finding, is_cut),
            };
        self.stages.push(stage);
        Some(prospect)
    }
}

fn unaided(finding: &Judged, is_cut: bool) -> (RecoveryStep, Prospect) {
    let may_pass = !is_cut && finding.nature <= Nature::Waiting;
    let by_hand = finding
        .remedies
        .iter()
        .filter(|remedy| remedy.repair.is_none());
    let remedy = by_hand
        .clone()
        .find(|remedy| remedy.risk > Risk::ReadOnly)
        .or_else(|| by_hand.clone().next());
    match remedy {
        Some(remedy) if !may_pass => (stage(finding, remedy, StepKind::Manual), Prospect::Person),
        _ => {
            let (work, prospect) = if may_pass {
                (StepKind::Wait, Prospect::Passing)
            } else {
                (StepKind::Manual, Prospect::Person)
            };
            let what = format!(
                "{} {}",
                if may_pass { "Wait for" } else { "See to" },
                finding.object()
            );
            let alternatives = finding
                .remedies
                .iter()
                .filter(|it| it.risk > Risk::ReadOnly)
                .map(in_words)
                .collect();
            (
                RecoveryStep {
                    alternatives,
                    ..RecoveryStep::new(work, what, finding.summary.as_str())
                },
                prospect,
            )
        }
    }
}

fn stage(finding: &Judged, remedy: &Remedy, work: StepKind) -> RecoveryStep {
    const MOST_ALTERNATIVES: usize = 3;
    let others = finding
        .remedies
        .iter()
        .filter(|other| *other != remedy && other.risk > Risk::ReadOnly);
    let what = if let StepKind::Act(intent) = &work {
        intent.title()
    } else {
        remedy.summary.to_string()
    };
    RecoveryStep {
        risk: remedy.risk,
        at_stake: finding
            .remedies
            .iter()
            .filter_map(changed_for_good)
            .collect(),
        command: remedy.command.clone(),
        destroys: remedy.destroys.clone(),
        alternatives: others.take(MOST_ALTERNATIVES).map(in_words).collect(),
        ..RecoveryStep::new(
            work,
            what,
            format!("{}: {}", finding.object(), finding.summary),
        )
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
    let action = remedy
        .repair
        .clone()
        .map(|repair| Intent::from(repair).action());
    let command = remedy
        .command
        .as_ref()
        .filter(|_| action.is_none())
        .map(|command| format!(" {command}"));
    let destroys: String = remedy
        .destroys
        .iter()
        .map(|text| format!(" {text}"))
        .collect();
    let stop = if !destroys.is_empty() {
        "."
    } else if command.is_some() {
        ":"
    } else {
        ""
    };
    Alternative {
        what: format!(
            "{}{stop}{destroys}{}",
            remedy.summary,
            command.unwrap_or_default()
        ),
        action,
    }
}
