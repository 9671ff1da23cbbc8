//! The preview of a delete as text, JSON or Markdown. What cannot be undone comes first.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;

use super::json::{API_VERSION, ObjectJson, reference};
use super::style::{Emphasis, Style, TextPage};
use super::{json, markdown, outline};
use crate::diagnose::consequences::{How, Loss, LossTiming};
use crate::diagnose::questions::impact::gate::Gate;
use crate::diagnose::questions::impact::{AffectedObject, Deleted, Impact, PreviewedOperation};
use crate::diagnose::vocabulary::{Cascade, words};
use crate::model::{Kind, Text};

/// Rows of a section past this many are counted. JSON has them all.
const MOST_ROWS: usize = 40;

#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    pub title: String,
    pub gravity: Gravity,
    pub rows: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gravity {
    Irreversible,
    Trouble,
    Plain,
}

pub fn headline(impact: &Impact) -> String {
    let subject = match &impact.targets[..] {
        [] if !impact.kept.is_empty() || !impact.remarks.is_empty() => {
            return "Nothing would be deleted.".to_owned();
        }
        [] => return "No object matches, so nothing would be deleted.".to_owned(),
        [target] => target.to_string(),
        targets => format!("these {}", words::count(targets.len(), "object")),
    };
    let doing = match impact.operation {
        PreviewedOperation::Delete(_) => format!("Deleting {subject}"),
        PreviewedOperation::Evict => format!("Evicting {subject}"),
        PreviewedOperation::Scale(replicas) => format!("Scaling {subject} to {replicas}"),
    };
    if impact.deleted.is_empty() && !impact.refused.is_empty() {
        return format!("{doing} would be refused.");
    }
    if impact.deleted.is_empty() && !impact.is_complete {
        return format!("{doing} would have effects that are unseen.");
    }
    let (least, so_far) = if impact.unseen.is_empty() {
        ("", "")
    } else {
        ("at least ", " among what was seen")
    };
    let loss = match impact.data_loss.len() {
        0 => format!(", with no PV or other stored data{so_far}"),
        count => format!(" and destroy the data of {count} of them"),
    };
    let mut phases: Vec<&Text> = impact.broken.iter().map(|broken| &broken.phase.1).collect();
    phases.dedup();
    let broken = if phases.is_empty() {
        String::new()
    } else {
        format!(" That would break: {}.", words::some_of(phases))
    };
    format!(
        "{doing} would remove {least}{}{loss}.{broken}",
        words::count(impact.deleted.len(), "object")
    )
}

/// Why and when it is lost.
fn reason(loss: &Loss) -> String {
    let fate = words::capitalized(&loss.fate);
    match (&loss.obstacle, loss.timing) {
        (Some(obstacle), _) => format!(
            "{fate}. That comes once {} is no longer held.",
            obstacle.object
        ),
        (None, LossTiming::Possibly) => format!("{fate}. Whether that follows cannot be told."),
        (None, _) => format!("{fate}."),
    }
}

/// Those that have rows.
pub fn sections(impact: &Impact) -> Vec<Section> {
    let phases = impact
        .broken
        .chunk_by(|one, other| one.phase == other.phase);
    let broken = phases.flat_map(|same| {
        let effects: Vec<AffectedObject> =
            same.iter().map(|broken| broken.effect.clone()).collect();
        folded(&effects)
            .into_iter()
            .map(|row| format!("{}: {row}", same[0].phase.1))
    });
    let lost = impact
        .data_loss
        .iter()
        .map(|loss| format!("{}: {}", loss.object, reason(loss)));
    let [deleted, held] = [false, true]
        .map(|is_held| by_kind(impact.deleted.iter().filter(|it| it.is_held == is_held)));
    let [returning, stuck, refused, kept] = effects(impact).map(folded);
    let unseen = outline::unseen_rows(&impact.unseen);
    let notes = remarks(impact).map(Text::to_string).collect();
    let all = [
        ("Data that is lost", Gravity::Irreversible, lost.collect()),
        ("What breaks", Gravity::Irreversible, broken.collect()),
        (
            "Protected",
            Gravity::Trouble,
            impact.protected.iter().map(ToString::to_string).collect(),
        ),
        ("Comes back by itself", Gravity::Plain, returning),
        ("Gets stuck", Gravity::Trouble, stuck),
        ("Refused, so not counted", Gravity::Trouble, refused),
        ("Deleted", Gravity::Plain, deleted),
        ("Deleted once nothing is stuck", Gravity::Plain, held),
        ("Stays", Gravity::Plain, kept),
        ("Unseen, so there may be more", Gravity::Trouble, unseen),
        ("Notes", Gravity::Plain, notes),
    ];
    let section = |(title, gravity, mut rows): (&str, Gravity, Vec<String>)| {
        if let Some(more @ 2..) = rows.len().checked_sub(MOST_ROWS) {
            rows.truncate(MOST_ROWS);
            rows.push(format!("And {more} more, which -o json lists."));
        }
        (!rows.is_empty()).then(|| Section {
            title: title.to_owned(),
            gravity,
            rows,
        })
    };
    all.into_iter().filter_map(section).collect()
}

fn effects(impact: &Impact) -> [&[AffectedObject]; 4] {
    [
        &impact.returning,
        &impact.stuck,
        &impact.refused,
        &impact.kept,
    ]
}

fn remarks(impact: &Impact) -> impl Iterator<Item = &Text> {
    impact.remarks.iter().chain(&impact.origin.remarks)
}

/// Whether it loses data or breaks a phase.
pub fn is_grave(impact: &Impact) -> bool {
    !impact.data_loss.is_empty() || !impact.broken.is_empty()
}

/// Effects with the same reason share a row.
fn folded(effects: &[AffectedObject]) -> Vec<String> {
    let reasons = effects.iter().map(|effect| effect.reason.as_str());
    let objects = effects.iter().map(|effect| &effect.object);
    let groups = reasons.clone().zip(objects).into_group_map();
    let row = |reason: &str| format!("{}: {reason}", words::some_of(&groups[reason]));
    reasons.unique().map(row).collect()
}

fn by_kind<'a>(removals: impl Iterator<Item = &'a Deleted>) -> Vec<String> {
    let mut kinds: BTreeMap<Kind, Vec<String>> = BTreeMap::new();
    for Deleted { object, .. } in removals {
        kinds.entry(object.kind).or_default().push(object.path());
    }
    kinds
        .into_iter()
        .map(|(kind, paths)| format!("{} {kind}: {}", paths.len(), words::some_of(paths)))
        .collect()
}

fn closing(impact: &Impact) -> String {
    format!(
        "This is a preview on {}. Nothing was deleted.",
        impact.origin.context
    )
}

fn gate_line(gate: &Gate) -> (Emphasis, String) {
    match gate {
        Gate::Passed => (Emphasis::Good, "The gate passed.".into()),
        Gate::Failed(harms) => (
            Emphasis::Bad,
            format!("The gate failed on {}.", words::some_of(harms)),
        ),
        Gate::CannotTell => (
            Emphasis::Warning,
            "The gate cannot tell, so it does not pass.".into(),
        ),
    }
}

pub fn text(impact: &Impact, gate: Option<&Gate>, style: Style) -> String {
    let mut page = TextPage::new(style);
    if let Some((tone, line)) = gate.map(gate_line) {
        page.prose("", tone, &line);
    }
    let tone = match is_grave(impact) {
        true => Emphasis::Bad,
        false => Emphasis::Heading,
    };
    page.prose("", tone, &headline(impact));
    for section in sections(impact) {
        let tone = match section.gravity {
            Gravity::Irreversible => Emphasis::Bad,
            Gravity::Trouble => Emphasis::Warning,
            Gravity::Plain => Emphasis::Heading,
        };
        page.line("");
        page.line(style.paint(tone, &section.title));
        page.list("  - ", &section.rows);
    }
    page.line("");
    page.prose("", Emphasis::Quiet, &closing(impact));
    page.finish()
}

/// Reads as a comment on a pull request: the losses are in view, and long harmless lists are folded away.
pub fn markdown(impact: &Impact, gate: Option<&Gate>) -> String {
    const MOST_IN_VIEW: usize = 8;
    let mut blocks = vec![format!("# {}", markdown::escape(&headline(impact)))];
    blocks.extend(gate.map(|gate| format!("**{}**", gate_line(gate).1)));
    for Section {
        title,
        gravity,
        rows,
    } in sections(impact)
    {
        if matches!(gravity, Gravity::Plain) && rows.len() > MOST_IN_VIEW {
            blocks.extend([
                format!("<details><summary>{title}</summary>"),
                markdown::list(rows),
                "</details>".into(),
            ]);
        } else {
            markdown::section(&mut blocks, &title, rows);
        }
    }
    blocks.push(markdown::escape(&closing(impact)));
    blocks.join("\n\n") + "\n"
}

/// Fields may be added here, and never changed or taken away.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ImpactJson<'a> {
    api_version: &'static str,
    time: Timestamp,
    context: &'a Text,
    targets: Vec<ObjectJson<'a>>,
    operation: &'static str,
    cascade: Cascade,
    #[serde(skip_serializing_if = "Option::is_none")]
    replicas: Option<i32>,
    data_loss: Vec<LossJson<'a>>,
    broken: Vec<EffectJson<'a>>,
    returning: Vec<EffectJson<'a>>,
    stuck: Vec<EffectJson<'a>>,
    refused: Vec<EffectJson<'a>>,
    deleted: Vec<DeletedJson<'a>>,
    kept: Vec<EffectJson<'a>>,
    unseen: Vec<json::UnseenJson<'a>>,
    remarks: Vec<&'a Text>,
    protected: Vec<ObjectJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gate: Option<&'static str>,
}

#[derive(Serialize)]
struct LossJson<'a> {
    #[serde(flatten)]
    object: ObjectJson<'a>,
    reason: String,
    held: bool,
}

#[derive(Serialize)]
struct EffectJson<'a> {
    #[serde(flatten)]
    object: ObjectJson<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<&'a Text>,
    reason: &'a Text,
}

#[derive(Serialize)]
struct DeletedJson<'a> {
    #[serde(flatten)]
    object: ObjectJson<'a>,
    how: How,
    #[serde(skip_serializing_if = "Option::is_none")]
    through: Option<ObjectJson<'a>>,
    held: bool,
}

fn reasoned(effect: &AffectedObject) -> EffectJson<'_> {
    EffectJson {
        object: reference(&effect.object),
        phase: None,
        reason: &effect.reason,
    }
}

fn deleted(removal: &Deleted) -> DeletedJson<'_> {
    DeletedJson {
        object: reference(&removal.object),
        how: removal.how,
        through: removal.through.as_ref().map(reference),
        held: removal.is_held,
    }
}

pub fn fields<'a>(impact: &'a Impact, gate: Option<&Gate>) -> ImpactJson<'a> {
    let (operation, cascade, replicas) = match impact.operation {
        PreviewedOperation::Delete(cascade) => ("delete", cascade, None),
        PreviewedOperation::Evict => ("evict", Cascade::Unset, None),
        PreviewedOperation::Scale(replicas) => ("scale", Cascade::Unset, Some(replicas)),
    };
    let lost = impact.data_loss.iter().map(|loss| LossJson {
        object: reference(&loss.object),
        reason: reason(loss),
        held: loss.obstacle.is_some(),
    });
    let [returning, stuck, refused, kept] =
        effects(impact).map(|effects| effects.iter().map(reasoned).collect());
    let broken = impact.broken.iter().map(|broken| EffectJson {
        phase: Some(&broken.phase.0),
        ..reasoned(&broken.effect)
    });
    ImpactJson {
        api_version: API_VERSION,
        time: impact.at,
        context: &impact.origin.context,
        targets: impact.targets.iter().map(reference).collect(),
        operation,
        cascade,
        replicas,
        data_loss: lost.collect(),
        broken: broken.collect(),
        returning,
        stuck,
        refused,
        deleted: impact.deleted.iter().map(deleted).collect(),
        kept,
        unseen: impact.unseen.iter().map(json::unseen).collect(),
        remarks: remarks(impact).collect(),
        protected: impact.protected.iter().map(reference).collect(),
        gate: gate.map(|gate| match gate {
            Gate::Passed => "passed",
            Gate::Failed(_) => "failed",
            Gate::CannotTell => "unknown",
        }),
    }
}
