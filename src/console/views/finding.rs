//! A finding in the detail pane: what is wrong, what to do, and how that is known.

use std::collections::{BTreeMap, VecDeque};

use super::view::{Selection, ViewEffect};
use crate::console::analysis::outline::is_root;
use crate::console::keys::Command;
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::widgets::document::Document;
use crate::console::widgets::signs::{self, Sign};
use crate::diagnose::{Basis, Cycle, Detail, FindingId, Judged, Nature, Remedy, Report, Severity};
use crate::output::only_if;

/// The root causes that are named under a finding that has many.
const MOST_ROOTS: usize = 5;

pub fn document(report: &Report, finding: &Judged, scene: &Scene) -> Document {
    let mut document = Document::default();
    let cycle = report
        .cycles
        .iter()
        .find(|cycle| cycle.members.contains(&finding.id));
    let sign = Sign::from(finding.severity);
    let label = match (finding.severity, is_root(report, finding)) {
        _ if cycle.is_some() => "Deadlock",
        (Severity::Blocker, true) => "Root cause",
        (Severity::Blocker, false) => "Blocked",
        (Severity::Warning, _) => "Warning",
        (Severity::Note, _) if finding.nature == Nature::Remark || finding.silence.is_some() => {
            "Note"
        }
        (Severity::Note, _) => "Waiting",
    };
    document.labelled(sign.role, format!("{label}: "), &finding.summary);
    finding
        .silence
        .iter()
        .for_each(|silence| document.muted(format!("{silence}.")));
    let is_end = is_root(report, finding) || finding.blocked_by.is_empty();
    let (best, others) = finding
        .remedies
        .split_at(finding.remedies.len().min(is_end.into()));
    if is_end {
        remedies(&mut document, "Remedy", best.iter(), scene);
    } else {
        causes(&mut document, report, &finding.blocked_by, scene);
    }
    if let Some(cycle) = cycle {
        draw_loop(&mut document, report, cycle);
    }
    if !finding.evidence.is_empty() {
        document.heading("Evidence");
    }
    for evidence in &finding.evidence {
        match evidence.basis {
            Basis::Observed => document.bullet(&evidence.text),
            Basis::Inferred => document.bullet(format!("Inferred: {}", evidence.text)),
        }
    }
    remedies(&mut document, "Other ways", others.iter(), scene);
    document
}

/// Names the ends of these chains, with the remedy of the nearest.
pub fn causes(document: &mut Document, report: &Report, chains: &[FindingId], scene: &Scene) {
    let roots = report.roots_behind(chains);
    let Some(first) = roots.first() else { return };
    document.heading(if first.severity == Severity::Note {
        "Waiting for"
    } else {
        "Because of"
    });
    for root in roots.iter().take(MOST_ROOTS) {
        let sign = Sign::from(root.severity);
        document.signed(sign, root.sentence());
    }
    if roots.len() > MOST_ROOTS {
        document.muted(format!("  and {} more", roots.len() - MOST_ROOTS));
    }
    remedies(document, "Remedy", first.remedies.iter().take(1), scene);
}

fn remedies<'a>(
    document: &mut Document,
    heading: &str,
    remedies: impl Iterator<Item = &'a Remedy>,
    scene: &Scene,
) {
    for (index, remedy) in remedies.enumerate() {
        if index == 0 {
            document.heading(heading);
        }
        let (role, risk) = match remedy.is_unchecked {
            true => (ThemeRole::Warning, "not fully checked"),
            false => signs::risk(remedy.risk),
        };
        let key = scene.keymap.label(Command::Actions);
        let is_offered = remedy.repair.is_some() && !scene.is_readonly();
        let offer = only_if(is_offered, format!("; press {key} to do it"));
        let summary = remedy.summary.trim_end_matches('.');
        document.labelled(role, "→ ", format!("{summary} ({risk}{offer})"));
        // The line with no guard is left to the menu of actions.
        let all = remedy.details().into_iter();
        let guarded = all.filter(|detail| !matches!(detail, Detail::Unguarded(_)));
        details(document, guarded);
    }
}

/// A remedy's commands, and what it destroys.
pub fn details<'a>(document: &mut Document, details: impl IntoIterator<Item = Detail<'a>>) {
    for detail in details {
        match detail {
            Detail::Command(line) => document.command(line),
            Detail::Destroys(text) => document.led(ThemeRole::Bad, "  ", ThemeRole::Bad, text),
            Detail::Unguarded(line) => {
                document.muted(format!("  {}", Detail::BY_HAND));
                document.command(line);
            }
        }
    }
}

fn draw_loop(document: &mut Document, report: &Report, cycle: &Cycle) {
    let members = shortest_loop(report, cycle);
    document.heading("The loop: each waits for the next");
    for (index, member) in members.iter().enumerate() {
        let edge = match index {
            0 => "┌▶ ",
            _ if index + 1 == members.len() => "└─ ",
            _ => "├─ ",
        };
        let cut = if index == 0 { "  ◀ cut here" } else { "" };
        document.labelled(
            ThemeRole::Bad,
            edge,
            format!("{}: {}{cut}", member.object(), member.state),
        );
    }
}

/// From the member at which to cut, back to it. Other members wait in loops that cross this one.
fn shortest_loop<'a>(report: &'a Report, cycle: &'a Cycle) -> Vec<&'a Judged> {
    let mut reached_from: BTreeMap<&FindingId, &Judged> = BTreeMap::new();
    let Some(start) = cycle.members.first().and_then(|id| report.get(id)) else {
        return Vec::new();
    };
    let mut open = VecDeque::from([start]);
    while let Some(finding) = open
        .pop_front()
        .filter(|_| !reached_from.contains_key(&start.id))
    {
        for cause in &finding.blocked_by {
            if !reached_from.contains_key(cause) {
                reached_from.insert(cause, finding);
                open.extend(report.get(cause));
            }
        }
    }
    let before = |finding: &&Judged| {
        reached_from
            .get(&finding.id)
            .copied()
            .filter(|before| before.id != start.id)
    };
    let mut members: Vec<&Judged> = std::iter::successors(before(&start), before)
        .chain([start])
        .collect();
    members.reverse();
    members
}

/// Acting on a symptom means acting on its cause, so the remedies of its roots come first.
pub fn selection(report: &Report, finding: &Judged) -> Selection {
    let roots = report.roots_behind(std::slice::from_ref(&finding.id));
    let others = (!roots.iter().any(|root| root.id == finding.id)).then_some(finding);
    let quote = [&finding]
        .into_iter()
        .chain(&roots)
        .find_map(|it| it.quotes.first())
        .cloned();
    let remedies = roots
        .into_iter()
        .take(MOST_ROOTS)
        .chain(others)
        .flat_map(|finding| finding.remedies.clone());
    Selection {
        remedies: remedies.collect(),
        quote,
        ..finding.object().into()
    }
}

/// The command of the best remedy, or else the object's name.
pub fn copy(selection: Selection) -> Option<ViewEffect> {
    let command = selection.remedies.into_iter().find_map(|it| it.command);
    let text = command.unwrap_or_else(|| selection.object.name.to_string());
    ViewEffect::copy(text.clone(), &text)
}
