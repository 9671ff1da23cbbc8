//! A report for a terminal: the verdict, the tree, then each root with its evidence and remedies.

use itertools::Itertools;
use textwrap::core::display_width;

use super::outline;
use super::style::{Emphasis, Style, TextPage};
use crate::diagnose::{Basis, Detail, Judged, Remedy, Report, Root, Severity};
use crate::model::Medium;

/// Names up to this width get their states in one column.
const ALIGNED: usize = 56;

pub fn report(report: &Report, style: Style) -> String {
    let mut page = TextPage::new(style);
    header(&mut page, report);
    page.line("");
    tree(&mut page, report);
    if let Some(sentence) = outline::no_chain(report) {
        page.prose("", Emphasis::Plain, &sentence);
    }
    for (severity, title) in outline::ROOT_TITLES {
        for (root, left_out) in outline::roots_in_full(report, severity) {
            root_cause(&mut page, report, title, root);
            if left_out > 0 {
                page.line(format!(
                    "\n  There are {left_out} more like it; -o json has them all."
                ));
            }
        }
    }
    for finding in outline::deletions_on_the_way(report) {
        page.heading(&format!("On the way: {}", finding.object()));
        details(&mut page, finding);
    }
    notes(&mut page, report);
    if let Some(comparison) = &report.baseline {
        page.heading(&outline::baseline_title(comparison));
        page.list("  - ", &outline::differences(comparison));
    }
    let unseen = outline::unseen_rows(&report.unseen);
    if !unseen.is_empty() {
        page.heading("Unseen");
        page.list("  ", &unseen);
    }
    page.line("");
    for remark in &report.origin.remarks {
        page.prose("", Emphasis::Warning, remark);
    }
    if report.origin.medium != Medium::Live && report.has(Severity::Blocker) {
        let caution =
            "This was read from a file. Check your context before you run a command above.";
        page.prose("", Emphasis::Quiet, caution);
    }
    page.prose("", Emphasis::Quiet, &report.scope);
    page.finish()
}

fn header(page: &mut TextPage, report: &Report) {
    let style = page.style;
    let verdict = style.paint(
        outline::verdict_tone(report.verdict),
        &report.verdict.to_string().to_uppercase(),
    );
    let parts = [
        verdict,
        outline::tally(report),
        report.origin.context.to_string(),
        report.distribution.to_string(),
    ];
    let mut parts = parts.iter().filter(|part| !part.is_empty());
    page.line(parts.join(style.glyph(" · ", " - ")));
}

pub(super) fn tree(page: &mut TextPage, report: &Report) {
    let style = page.style;
    let rows = outline::tree(report, style);
    let width = |row: &outline::TreeRow| display_width(&row.lead) + display_width(&row.name);
    let aligned = rows.iter().map(width).filter(|width| *width <= ALIGNED);
    let column = aligned.max().unwrap_or_default();
    for row in &rows {
        let padding = " ".repeat(column.saturating_sub(width(row)) + 2);
        let lead_tone = if row.lead.starts_with(' ') {
            Emphasis::Quiet
        } else {
            row.tone
        };
        let lead = style.paint(lead_tone, &row.lead);
        let state = style.paint(row.tone, &row.state);
        page.line(format!("{lead}{}{padding}{state}", row.name));
    }
}

fn root_cause(page: &mut TextPage, report: &Report, title: &str, Root { finding, cycle }: Root) {
    let style = page.style;
    let Some(cycle) = cycle else {
        page.heading(&format!("{title}: {}", finding.object()));
        details(page, finding);
        return outline::stopgap(report, finding)
            .into_iter()
            .for_each(|step| remedy(page, "  meanwhile ", step));
    };
    page.heading(&format!(
        "{title}: a loop, in which each waits for the next"
    ));
    let steps = outline::loop_steps(report, cycle);
    for (index, step) in steps.iter().enumerate() {
        let (rail, cut) = match index {
            0 => (style.glyph("┌▶", "+>"), "  (cut here)"),
            _ if index + 1 == steps.len() => (style.glyph("└─", "+-"), ""),
            _ => (style.glyph("│ ", "| "), ""),
        };
        let cut = style.paint(Emphasis::Heading, cut);
        page.line(format!("  {rail} {step}{cut}"));
    }
    let object = style.paint(Emphasis::Heading, &finding.object().to_string());
    page.line(format!("\n  {object}"));
    details(page, finding);
}

fn details(page: &mut TextPage, finding: &Judged) {
    page.prose("  ", Emphasis::Plain, &finding.summary);
    for evidence in &finding.evidence {
        let label = match evidence.basis {
            Basis::Inferred => "  inferred  ",
            Basis::Observed => "  seen      ",
        };
        page.labelled(label, &evidence.text);
    }
    for (index, step) in finding.remedies.iter().enumerate() {
        let label = if index == 0 { "remedy" } else { "or" };
        remedy(page, &format!("  {label:<10}"), step);
    }
}

fn remedy(page: &mut TextPage, label: &str, remedy: &Remedy) {
    let summary = format!("{}{}", remedy.summary, outline::risk(remedy.risk));
    page.labelled(label, &summary);
    const INDENT: &str = "              ";
    for detail in remedy.details() {
        if let Detail::Unguarded(_) = detail {
            page.prose(INDENT, Emphasis::Quiet, Detail::BY_HAND);
        }
        match detail {
            Detail::Command(line) | Detail::Unguarded(line) => page.line(format!(
                "{INDENT}{}",
                page.style.paint(Emphasis::Command, line)
            )),
            Detail::Destroys(text) => page.prose(INDENT, Emphasis::Bad, text),
        }
    }
}

fn notes(page: &mut TextPage, report: &Report) {
    let notes: Vec<_> = outline::notes(report).collect();
    if !notes.is_empty() {
        page.heading("Notes");
    }
    for note in notes {
        // With nothing else to say, a note is the answer, and is told in full.
        let mut of_phases = report.phases.iter().flat_map(|phase| &phase.findings);
        if report.subject.is_some() || of_phases.any(|id| *id == note.id) {
            page.line(format!("  {}", note.object()));
            details(page, note);
        } else {
            let line = format!("{}: {}", note.object(), note.summary);
            page.prose("  - ", Emphasis::Plain, &line);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::fixture::Fixture;

    #[test]
    fn a_root_behind_a_webhook_comes_with_the_way_around_it() {
        let cluster = Fixture::healthy().with("
            id: ValidatingWebhookConfiguration/left-over
            webhooks: [{name: old.example.com, rules: [{resources: [pods]}], clientConfig: {service: {namespace: shop, name: gone}}}]");
        let text = report(&cluster.check(), Style::default());
        assert!(
            text.contains("Root cause: Service shop/gone")
                && text.contains("meanwhile Set failurePolicy to Ignore on old.example.com"),
            "{text}"
        );
    }

    #[test]
    fn a_blocked_cluster() {
        let cluster = Fixture::healthy()
            .without("ServiceAccount/kube-system/coredns")
            .without("Pod/kube-system/coredns-*");
        let mut blocked = cluster.check();
        blocked
            .findings
            .iter_mut()
            .filter(|judged| judged.severity == Severity::Note)
            .for_each(|note| note.finding.nature = crate::diagnose::Nature::Waiting);
        insta::assert_snapshot!(report(
            &blocked,
            Style {
                width: Some(80),
                ..Style::default()
            }
        ));
        let style = Style {
            ascii: true,
            ..Style::default()
        };
        assert!(report(&blocked, style).is_ascii());
    }
}
