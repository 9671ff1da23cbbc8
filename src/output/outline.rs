//! The wording and the cause tree that text and Markdown share.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::style::{Emphasis, Style, only_if};
use crate::diagnose::knowledge::hooks::Topic;
use crate::diagnose::vocabulary::RestartPlan;
use crate::diagnose::vocabulary::words;
use crate::diagnose::{
    Branch, Comparison, Cycle, FindingId, Judged, Mark, Nature, PhaseReport, PhaseState, Remedy,
    Report, Risk, Root, Severity, Unseen, Verdict, rules,
};
use crate::model::Text;

/// Roots of one rule and state that are told in full, at most. The tree and JSON have the rest.
const MOST_ALIKE: usize = 3;
/// Sibling rows in the tree, at most.
const MOST_SIBLINGS: usize = 20;

/// The roots that are told in full, and what each kind is called.
pub const ROOT_TITLES: [(Severity, &str); 2] = [
    (Severity::Blocker, "Root cause"),
    (Severity::Warning, "Warning"),
];

pub struct TreeRow {
    /// Indentation, guide lines and the mark of a phase.
    pub lead: String,
    pub name: String,
    pub state: String,
    pub tone: Emphasis,
}

/// `1 root cause, 2 warnings`, or nothing.
pub fn tally(report: &Report) -> String {
    ROOT_TITLES
        .iter()
        .map(|(severity, title)| (report.roots(*severity).len(), title))
        .filter(|(number, _)| *number > 0)
        .map(|(number, title)| words::count(number, &title.to_lowercase()))
        .join(", ")
}

pub fn verdict_tone(verdict: Verdict) -> Emphasis {
    match verdict {
        Verdict::Ready => Emphasis::Good,
        Verdict::Blocked => Emphasis::Bad,
        Verdict::Starting | Verdict::Degraded | Verdict::Unknown => Emphasis::Warning,
    }
}

/// What `why` says when it has no chain to show.
pub fn no_chain(report: &Report) -> Option<String> {
    let subject = report
        .subject
        .as_ref()
        .filter(|_| report.findings.is_empty())?;
    Some(match report.verdict {
        Verdict::Ready => format!("Nothing was found that holds up {subject}."),
        _ => format!(
            "Cannot tell whether anything holds up {subject}: some of what that takes is unseen."
        ),
    })
}

/// The phases with their chains, then the chains of no phase. Notes of no phase are told apart from it.
pub fn tree(report: &Report, style: Style) -> Vec<TreeRow> {
    let (mut rows, mut shown) = (Vec::new(), BTreeSet::new());
    let is_fine = |phase: &&PhaseReport| phase.state == PhaseState::Ready && phase.timing.is_none();
    // One host that cannot be read leaves several phases unknown, all for one reason.
    let is_unread =
        |phase: &&PhaseReport| phase.state == PhaseState::Unknown && phase.findings.is_empty();
    let is_folded = |phase: &&PhaseReport| {
        !style.verbose
            && (is_fine(phase)
                || is_unread(phase)
                || matches!(phase.state, PhaseState::Waiting | PhaseState::Absent))
    };
    let folded = |state| {
        report
            .phases
            .iter()
            .filter(is_folded)
            .filter(|it| it.state == state)
            .collect_vec()
    };
    rows.extend(folded_row("Up", &folded(PhaseState::Ready), style));
    for phase in report.phases.iter().filter(|it| !is_folded(it)) {
        rows.push(phase_row(phase, style));
        if phase.state != PhaseState::Waiting {
            let chains = report.chains(&phase.findings, &mut shown);
            add_branches(&mut rows, &chains, "  ", style);
        }
    }
    let unread = folded(PhaseState::Unknown)
        .into_iter()
        .sorted_by_key(|phase| &phase.detail)
        .collect_vec();
    for alike in unread.chunk_by(|a, b| a.detail == b.detail) {
        rows.extend(folded_row(
            &format!("Unknown ({})", alike[0].detail.trim_end_matches('.')),
            alike,
            style,
        ));
    }
    rows.extend(folded_row("Waiting", &folded(PhaseState::Waiting), style));
    let is_grave = |id: &&FindingId| {
        report
            .get(id)
            .is_some_and(|judged| judged.severity > Severity::Note)
    };
    let others: Vec<_> = report.others.iter().filter(is_grave).cloned().collect();
    for branch in report.chains(&others, &mut shown) {
        let mark = if branch.finding.severity == Severity::Blocker {
            style.glyph("✗ ", "x ")
        } else {
            "! "
        };
        rows.push(finding_row(&branch, mark.to_owned(), style));
        add_branches(&mut rows, &branch.causes, "  ", style);
    }
    rows
}

/// Phases in the same state, on one line. A phase that was seen only in part says so.
fn folded_row(label: &str, phases: &[&PhaseReport], style: Style) -> Option<TreeRow> {
    let row = phase_row(phases.first()?, style);
    let name = |phase: &&PhaseReport| match phase.detail.as_str() {
        _ if phase.state != PhaseState::Ready => phase.title.to_string(),
        "" => phase.title.to_string(),
        count if count.starts_with(|it: char| it.is_ascii_digit()) => {
            format!("{} {count}", phase.title)
        }
        detail => format!("{} ({detail})", phase.title),
    };
    Some(TreeRow {
        name: format!("{label}: {}", phases.iter().map(name).join(", ")),
        state: String::new(),
        ..row
    })
}

fn phase_row(phase: &PhaseReport, style: Style) -> TreeRow {
    let (mark, tone) = match phase.state {
        PhaseState::Ready => (style.glyph("✓", "+"), Emphasis::Good),
        PhaseState::Starting => (style.glyph("◌", "o"), Emphasis::Warning),
        PhaseState::Blocked => (style.glyph("✗", "x"), Emphasis::Bad),
        PhaseState::Waiting => (style.glyph("…", "."), Emphasis::Quiet),
        PhaseState::Degraded => ("!", Emphasis::Warning),
        PhaseState::Unknown => ("?", Emphasis::Warning),
        PhaseState::Absent => ("-", Emphasis::Quiet),
    };
    let is_obvious = matches!(phase.state, PhaseState::Ready | PhaseState::Waiting);
    let word = only_if(!is_obvious, phase.state.to_string());
    let timing = phase.timing.map(|timing| {
        let critical = if timing.critical {
            ", which the start waited for"
        } else {
            ""
        };
        let [after, took] = [timing.ready_after, timing.took].map(words::span);
        format!("up at {after}, took {took}{critical}")
    });
    let parts = [word, phase.detail.to_string(), timing.unwrap_or_default()];
    let state = parts.iter().filter(|part| !part.is_empty()).join("  ");
    TreeRow {
        lead: format!("{mark} "),
        name: phase.title.to_string(),
        state,
        tone,
    }
}

fn add_branches(rows: &mut Vec<TreeRow>, branches: &[Branch], indent: &str, style: Style) {
    for (index, branch) in branches.iter().enumerate() {
        let is_last = index + 1 == branches.len() || index == MOST_SIBLINGS;
        let (joint, rail) = if is_last {
            (style.glyph("└ ", "`-"), "  ")
        } else {
            (style.glyph("├ ", "|-"), style.glyph("│ ", "| "))
        };
        let lead = format!("{indent}{joint}");
        if index == MOST_SIBLINGS {
            let name = format!("and {} more; -o json has them all", branches.len() - index);
            return rows.push(TreeRow {
                lead,
                name,
                state: String::new(),
                tone: Emphasis::Quiet,
            });
        }
        rows.push(finding_row(branch, lead, style));
        add_branches(rows, &branch.causes, &format!("{indent}{rail}"), style);
    }
}

fn and_more(count: usize) -> String {
    only_if(count > 0, format!(" and {count} more"))
}

fn finding_row(branch: &Branch, lead: String, style: Style) -> TreeRow {
    let finding = branch.finding;
    let alike = and_more(branch.alike.len());
    let mark = match branch.mark {
        _ if finding.silence.is_some() => " (silenced)",
        Mark::Link => "",
        Mark::Root => style.glyph(" ◀", " <"),
        Mark::Loop => style.glyph(" ↺ loop", " (loop)"),
        Mark::Repeat => " (as above)",
        Mark::Distant => style.glyph(" ◀ (many links on)", " < (many links on)"),
    };
    let tone = match finding.severity {
        Severity::Blocker => Emphasis::Bad,
        Severity::Warning => Emphasis::Warning,
        Severity::Note => Emphasis::Quiet,
    };
    TreeRow {
        lead,
        name: format!("{}{alike}", finding.object()),
        state: format!("{}{mark}", finding.state),
        tone,
    }
}

/// The roots to tell in full, each with the number of like ones after it that are left out.
pub fn roots_in_full(report: &Report, severity: Severity) -> Vec<(Root<'_>, usize)> {
    let mut told: Vec<(Root, usize)> = Vec::new();
    for root in report.roots(severity) {
        let is_alike = |(other, _): &&mut (Root, usize)| {
            (other.finding.id.rule, &other.finding.state)
                == (root.finding.id.rule, &root.finding.state)
                && root.cycle.is_none()
        };
        match told.iter_mut().filter(is_alike).nth(MOST_ALIKE - 1) {
            Some((_, left_out)) => *left_out += 1,
            None => told.push((root, 0)),
        }
    }
    told
}

/// The deletions between what `why` was asked about and its roots. They tell what is left, and what is at stake.
pub fn deletions_on_the_way(report: &Report) -> impl Iterator<Item = &crate::diagnose::Judged> {
    const MOST: usize = 4;
    let is_told_as_root = |id| {
        report
            .cycles
            .iter()
            .any(|cycle| cycle.members.first() == Some(id))
    };
    let on_the_way = report.findings.iter().filter(move |judged| {
        report.subject.is_some()
            && !judged.blocked_by.is_empty()
            && !is_told_as_root(&judged.id)
            && rules::rows()
                .any(|(topic, rule)| topic == Topic::Deletion && rule.id == judged.id.rule)
    });
    on_the_way.take(MOST)
}

/// The members of a loop, each waiting for the next, with like neighbours folded.
pub fn loop_steps(report: &Report, cycle: &Cycle) -> Vec<String> {
    let members: Vec<_> = cycle
        .members
        .iter()
        .filter_map(|id| report.get(id))
        .collect();
    let alike = members.chunk_by(|a, b| {
        (a.id.rule, &a.state) == (b.id.rule, &b.state) && a.blocked_by == b.blocked_by
    });
    let step = |group: &[&Judged]| {
        let more = and_more(group.len() - 1);
        format!("{}{more}: {}", group[0].object(), group[0].state)
    };
    alike.map(step).collect()
}

/// A step that frees what waits for this root before the root is fixed, such as letting a webhook fail open.
pub fn stopgap<'a>(report: &'a Report, root: &Judged) -> Option<&'a Remedy> {
    let stopgap_of = |judged: &'a Judged| judged.remedies.iter().find(|remedy| remedy.cuts_loop);
    let mut candidates = report.findings.iter().filter(|judged| judged.id != root.id);
    let rests_on_root = |judged: &Judged| {
        let (mut open, mut passed): (Vec<_>, BTreeSet<_>) =
            (judged.blocked_by.iter().collect(), BTreeSet::new());
        while let Some(id) = open.pop() {
            if let Some(cause) = report.get(id).filter(|_| passed.insert(id)) {
                open.extend(&cause.blocked_by);
            }
        }
        passed.contains(&root.id)
    };
    candidates.find_map(|judged| stopgap_of(judged).filter(|_| rests_on_root(judged)))
}

pub fn risk(remedy: &Remedy) -> &'static str {
    match remedy.risk {
        _ if remedy.is_unchecked => " (not fully checked)",
        Risk::ReadOnly => "",
        Risk::Reversible => " (reversible)",
        Risk::Irreversible => " (cannot be undone)",
    }
}

/// One line for each reason: `forbidden: nodes, pods in shop`.
pub fn unseen_rows(unseen: &[Unseen]) -> Vec<String> {
    let mut rows: Vec<&Unseen> = unseen.iter().collect();
    rows.sort_by_key(|row| &row.gap);
    let place = |row: &&Unseen| match &row.namespaces[..] {
        [] if row.is_partial => format!("{} (in part)", row.resource),
        [] => row.resource.to_string(),
        some => format!("{} (in {})", row.resource, words::some_of(some)),
    };
    let line = |group: &[&Unseen]| {
        format!(
            "{}: {}",
            group[0].gap.to_string().trim_end_matches('.'),
            group.iter().map(place).join(", ")
        )
    };
    rows.chunk_by(|a, b| a.gap == b.gap).map(line).collect()
}

/// Notes that stand alone, rather than in a chain of a starting phase.
pub fn notes(report: &Report) -> impl Iterator<Item = &Judged> {
    let is_listed = |judged: &&Judged| match judged.silence {
        Some(_) => {
            judged.blocked_by.is_empty()
                || judged
                    .blocked_by
                    .iter()
                    .filter_map(|id| report.get(id))
                    .any(|it| it.silence.is_none())
        }
        None => judged.severity == Severity::Note && judged.nature == Nature::Remark,
    };
    report.findings.iter().filter(is_listed)
}

pub fn note(note: &Judged) -> String {
    match &note.silence {
        Some(silence) => format!("{silence}: {}", note.sentence()),
        None => note.sentence(),
    }
}

pub fn plan_parts(plan: &RestartPlan) -> [(&'static str, &[Text]); 2] {
    [
        ("To stop the cluster", &plan.stop),
        ("To start the cluster", &plan.start),
    ]
}

pub fn baseline_title(comparison: &Comparison) -> String {
    format!(
        "Since the baseline {}, of {:.0}",
        comparison.name, comparison.at
    )
}

pub fn differences(comparison: &Comparison) -> Vec<String> {
    const SHOWN: usize = 40;
    let stranger = "The baseline is of another cluster, or of an earlier install of this one.";
    let mut lines = Vec::new();
    if comparison.is_of_another_cluster {
        lines.push(stranger.to_owned());
    }
    let shown = comparison.differences.iter().take(SHOWN);
    lines.extend(shown.map(ToString::to_string));
    match comparison.differences.len() {
        0 => lines.push("No system object that both hold has gone or changed.".into()),
        all if all > SHOWN => lines.push(format!(
            "There are {} more; -o json has them all.",
            all - SHOWN
        )),
        _ => {}
    }
    lines
}
