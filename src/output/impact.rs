//! The preview of a delete as text, JSON or Markdown. What cannot be undone comes first.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::{
    Page, Style, Tone,
    json::{self, API_VERSION, Reference, reference},
    markdown, outline,
};
use crate::{
    diagnose::{
        impact::{Cascade, Effect, How, Impact, Removal},
        words,
    },
    model::{Kind, Text},
};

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
        [] => return "No object matches, so nothing would be deleted.".to_owned(),
        [target] => target.to_string(),
        targets => format!("these {}", words::count(targets.len(), "object")),
    };
    if impact.deleted.is_empty() && !impact.refused.is_empty() {
        return format!("Deleting {subject} would be refused.");
    }
    if impact.deleted.is_empty() {
        return format!("What deleting {subject} would remove is unseen.");
    }
    let (least, so_far) =
        if impact.unseen.is_empty() { ("", "") } else { ("at least ", " among what was seen") };
    let loss = match impact.data_loss.len() {
        0 => format!(", with no volume or other stored data{so_far}"),
        count => format!(" and destroy the data of {count}"),
    };
    format!("Deleting {subject} would remove {least}{}{loss}.", words::count(impact.deleted.len(), "object"))
}

/// Those that have rows.
pub fn sections(impact: &Impact) -> Vec<Section> {
    let broken = impact
        .broken
        .iter()
        .map(|broken| format!("{}: {}. {}", broken.phase.1, broken.effect.object, broken.effect.reason));
    let held = by_kind(impact.deleted.iter().filter(|removal| removal.is_held));
    let all = [
        ("Data that is lost", Gravity::Irreversible, folded(&impact.data_loss)),
        ("Startup phases that break", Gravity::Irreversible, broken.collect()),
        ("Comes back by itself", Gravity::Plain, folded(&impact.returning)),
        ("Gets stuck", Gravity::Trouble, folded(&impact.stuck)),
        ("Refused, so not counted", Gravity::Trouble, folded(&impact.refused)),
        ("Deleted", Gravity::Plain, by_kind(impact.deleted.iter().filter(|removal| !removal.is_held))),
        ("Deleted once nothing is stuck", Gravity::Plain, held),
        ("Stays", Gravity::Plain, folded(&impact.kept)),
        ("Unseen, so there may be more", Gravity::Trouble, outline::unseen_rows(&impact.unseen)),
        (
            "Notes",
            Gravity::Plain,
            impact.remarks.iter().chain(&impact.origin.remarks).map(Text::to_string).collect(),
        ),
    ];
    let section = |(title, gravity, mut rows): (&str, Gravity, Vec<String>)| {
        if let Some(more @ 2..) = rows.len().checked_sub(MOST_ROWS) {
            rows.truncate(MOST_ROWS);
            rows.push(format!("And {more} more, which -o json lists."));
        }
        (!rows.is_empty()).then(|| Section { title: title.to_owned(), gravity, rows })
    };
    all.into_iter().filter_map(section).collect()
}

/// Effects with the same reason share a row.
fn folded(effects: &[Effect]) -> Vec<String> {
    let mut groups: BTreeMap<&Text, (usize, Vec<&Effect>)> = BTreeMap::new();
    for (index, effect) in effects.iter().enumerate() {
        groups.entry(&effect.reason).or_insert((index, Vec::new())).1.push(effect);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, (first, _))| *first);
    let row = |(reason, (_, alike)): (&Text, (usize, Vec<&Effect>))| {
        format!("{}: {reason}", words::some_of(alike.iter().map(|effect| &effect.object)))
    };
    groups.into_iter().map(row).collect()
}

fn by_kind<'a>(removals: impl Iterator<Item = &'a Removal>) -> Vec<String> {
    let mut kinds: BTreeMap<Kind, Vec<String>> = BTreeMap::new();
    removals.for_each(|removal| kinds.entry(removal.object.kind).or_default().push(removal.object.path()));
    kinds
        .into_iter()
        .map(|(kind, paths)| format!("{} {kind}: {}", paths.len(), words::some_of(paths)))
        .collect()
}

fn closing(impact: &Impact) -> String {
    format!("This is a preview on {}. Nothing was deleted.", impact.origin.context)
}

pub fn text(impact: &Impact, style: Style) -> String {
    let mut page = Page::new(style);
    let is_grave = !impact.data_loss.is_empty() || !impact.broken.is_empty();
    page.prose("", if is_grave { Tone::Bad } else { Tone::Heading }, &headline(impact));
    for Section { title, gravity, rows } in sections(impact) {
        let tone = match gravity {
            Gravity::Irreversible => Tone::Bad,
            Gravity::Trouble => Tone::Warning,
            Gravity::Plain => Tone::Heading,
        };
        page.line("");
        page.line(style.paint(tone, &title));
        rows.iter().for_each(|row| page.prose("  - ", Tone::Plain, row));
    }
    page.line("");
    page.prose("", Tone::Quiet, &closing(impact));
    page.finish()
}

pub fn markdown(impact: &Impact) -> String {
    let mut blocks =
        vec![format!("# {}", markdown::escape(&headline(impact))), markdown::escape(&closing(impact))];
    sections(impact)
        .into_iter()
        .for_each(|section| markdown::section(&mut blocks, &section.title, section.rows));
    blocks.join("\n\n") + "\n"
}

/// Fields may be added here, and never changed or taken away.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Document<'a> {
    api_version: &'static str,
    time: Timestamp,
    context: &'a Text,
    targets: Vec<Reference<'a>>,
    cascade: Cascade,
    data_loss: Vec<Reasoned<'a>>,
    broken: Vec<Reasoned<'a>>,
    returning: Vec<Reasoned<'a>>,
    stuck: Vec<Reasoned<'a>>,
    refused: Vec<Reasoned<'a>>,
    deleted: Vec<Deleted<'a>>,
    kept: Vec<Reasoned<'a>>,
    unseen: Vec<json::Unseen<'a>>,
    remarks: Vec<&'a Text>,
}

#[derive(Serialize)]
struct Reasoned<'a> {
    #[serde(flatten)]
    object: Reference<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<&'a Text>,
    reason: &'a Text,
}

#[derive(Serialize)]
struct Deleted<'a> {
    #[serde(flatten)]
    object: Reference<'a>,
    how: How,
    #[serde(skip_serializing_if = "Option::is_none")]
    through: Option<Reference<'a>>,
    held: bool,
}

fn reasoned(effect: &Effect) -> Reasoned<'_> {
    Reasoned { object: reference(&effect.object), phase: None, reason: &effect.reason }
}

fn deleted(removal: &Removal) -> Deleted<'_> {
    let Removal { object, how, through, is_held } = removal;
    Deleted { object: reference(object), how: *how, through: through.as_ref().map(reference), held: *is_held }
}

pub fn fields(impact: &Impact) -> Document<'_> {
    let [data_loss, returning, stuck, refused, kept] =
        [&impact.data_loss, &impact.returning, &impact.stuck, &impact.refused, &impact.kept]
            .map(|effects| effects.iter().map(reasoned).collect());
    Document {
        api_version: API_VERSION,
        time: impact.at,
        context: &impact.origin.context,
        targets: impact.targets.iter().map(reference).collect(),
        cascade: impact.cascade,
        data_loss,
        broken: impact
            .broken
            .iter()
            .map(|broken| Reasoned { phase: Some(&broken.phase.0), ..reasoned(&broken.effect) })
            .collect(),
        returning,
        stuck,
        refused,
        deleted: impact.deleted.iter().map(deleted).collect(),
        kept,
        unseen: impact.unseen.iter().map(json::unseen).collect(),
        remarks: impact.remarks.iter().chain(&impact.origin.remarks).collect(),
    }
}
