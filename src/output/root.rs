//! One root for a terminal: what is wrong and what to do next, and then what that rests on.

use super::outline;
use super::style::{Emphasis, TextPage};
use crate::diagnose::vocabulary::Evidence;
use crate::diagnose::{Basis, Detail, Judged, Remedy, Report, Risk, Root};

/// Without `-v`.
const MOST_EVIDENCE: usize = 4;
const MOST_OTHER_REMEDIES: usize = 2;
const MOST_LOOP_STEPS: usize = 6;

const INDENT: &str = "            ";

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    /// For a finding that is not the root, whose remedies are for `-v`.
    Link,
}

/// The opening of a report.
pub fn answer(page: &mut TextPage, report: &Report, title: &str, Root { finding, cycle }: &Root) {
    match cycle {
        None => page.heading(&format!("{title}: {}", finding.object())),
        Some(cycle) => {
            page.heading(&format!(
                "{title}: a loop, in which each waits for the next"
            ));
            draw_loop(page, outline::loop_steps(report, cycle));
            page.line(format!(
                "\n  {}",
                page.style
                    .paint(Emphasis::Heading, &finding.object().to_string())
            ));
        }
    }
    advise(page, finding);
}

/// Repeats the next command once it has scrolled off a small terminal, unless it must be read with its warnings.
pub fn remind(page: &mut TextPage, Root { finding, .. }: &Root) {
    const SCREEN: usize = 23;
    let step = finding.remedies.first().filter(|it| {
        it.destroys.is_empty() && it.risk < Risk::Irreversible && finding.cautions.is_empty()
    });
    if let Some(command) = step
        .and_then(|it| it.command.as_ref())
        .filter(|_| page.style.width.is_some() && page.height() > SCREEN)
    {
        page.line("");
        page.prose(
            "",
            Emphasis::Heading,
            &format!("Next, for {} ({}):", finding.object(), finding.state),
        );
        page.line(format!(
            "  {}",
            page.style.paint(Emphasis::Command, command)
        ));
    }
}

pub fn whole(page: &mut TextPage, report: &Report, title: &str, root: &Root) {
    answer(page, report, title, root);
    grounds(page, root.finding, stopgap(report, root));
}

/// What [`answer`] leaves for later, unless there is nothing.
pub fn grounds_under(page: &mut TextPage, heading: &str, report: &Report, root: &Root) {
    let (finding, stopgap) = (root.finding, stopgap(report, root));
    if finding.evidence.len() > finding.cautions.len()
        || finding.remedies.len() > next_steps(finding)
        || stopgap.is_some()
    {
        page.heading(heading);
        grounds(page, finding, stopgap);
    }
}

pub fn details(page: &mut TextPage, finding: &Judged, extent: Extent) {
    if extent == Extent::Whole || page.style.verbose {
        advise(page, finding);
        return grounds(page, finding, None);
    }
    state(page, finding);
    evidence(page, finding);
    if !finding.remedies.is_empty() {
        page.elide();
    }
}

fn stopgap<'a>(report: &'a Report, root: &Root) -> Option<&'a Remedy> {
    outline::stopgap(report, root.finding).filter(|_| root.cycle.is_none())
}

fn draw_loop(page: &mut TextPage, mut steps: Vec<String>) {
    let style = page.style;
    if !style.verbose && steps.len() > MOST_LOOP_STEPS {
        let skipped = MOST_LOOP_STEPS - 2..steps.len() - 1;
        steps.splice(skipped.clone(), [format!("and {} more", skipped.len())]);
        page.elide();
    }
    for (index, step) in steps.iter().enumerate() {
        let (rail, cut) = match index {
            0 => (style.glyph("┌▶", "+>"), "  (break the loop here)"),
            _ if index + 1 == steps.len() => (style.glyph("└─", "+-"), ""),
            _ => (style.glyph("│ ", "| "), ""),
        };
        page.line(format!(
            "  {rail} {step}{}",
            style.paint(Emphasis::Heading, cut)
        ));
    }
}

/// How many remedies the answer has: the best, and after one that is done by hand, a second if that has a command.
fn next_steps(finding: &Judged) -> usize {
    match &finding.remedies[..] {
        [first, second, ..] if first.command.is_none() && second.command.is_some() => 2,
        all => all.len().min(1),
    }
}

/// A caution is never cut, and stands before any command.
fn state(page: &mut TextPage, finding: &Judged) {
    page.prose("  ", Emphasis::Plain, &finding.summary);
    for caution in &finding.cautions {
        page.prose("  ", Emphasis::Warning, &caution.text);
    }
}

fn advise(page: &mut TextPage, finding: &Judged) {
    state(page, finding);
    for (step, label) in finding.remedies[..next_steps(finding)]
        .iter()
        .zip(["next", "or"])
    {
        remedy(page, label, step);
    }
}

fn grounds(page: &mut TextPage, finding: &Judged, stopgap: Option<&Remedy>) {
    evidence(page, finding);
    let others = &finding.remedies[next_steps(finding)..];
    let told = if page.style.verbose {
        others.len()
    } else {
        others.len().min(MOST_OTHER_REMEDIES)
    };
    others[..told]
        .iter()
        .for_each(|step| remedy(page, "or", step));
    if others.len() > told {
        page.elide();
        page.labelled(
            &label("or"),
            &format!("{} more with -v.", others.len() - told),
        );
    }
    stopgap
        .into_iter()
        .for_each(|step| remedy(page, "meanwhile", step));
}

/// A quoted line of a log is never cut.
fn evidence(page: &mut TextPage, finding: &Judged) {
    let is_quote = |it: &Evidence| {
        finding
            .quotes
            .iter()
            .any(|quote| it.text.contains(quote.line.trim_start()))
    };
    for (index, it) in finding
        .evidence
        .iter()
        .filter(|it| !finding.cautions.contains(it))
        .enumerate()
    {
        if !page.style.verbose && index >= MOST_EVIDENCE && !is_quote(it) {
            page.elide();
            continue;
        }
        page.labelled(
            &label(if it.basis == Basis::Inferred {
                "inferred"
            } else {
                "seen"
            }),
            &it.text,
        );
    }
}

fn label(word: &str) -> String {
    format!("  {word:<10}")
}

fn remedy(page: &mut TextPage, word: &str, remedy: &Remedy) {
    page.labelled(
        &label(word),
        &format!("{}{}", remedy.summary, outline::risk(remedy)),
    );
    for detail in remedy.details() {
        match detail {
            Detail::Destroys(text) => page.prose(INDENT, Emphasis::Bad, text),
            Detail::Unguarded(_) if !page.style.verbose => page.elide(),
            Detail::Command(line) | Detail::Unguarded(line) => {
                if let Detail::Unguarded(_) = detail {
                    page.prose(INDENT, Emphasis::Quiet, Detail::BY_HAND);
                }
                page.line(format!(
                    "{INDENT}{}",
                    page.style.paint(Emphasis::Command, line)
                ));
            }
        }
    }
}
