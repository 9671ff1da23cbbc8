//! A report for a terminal. The answer comes first: the verdict, the root cause, and the next command.

use textwrap::core::display_width;

use super::outline;
use super::root::{self, Extent};
use super::style::{Emphasis, Style, TextPage};
use crate::diagnose::vocabulary::words;
use crate::diagnose::{Judged, Report, Severity, Verdict};
use crate::model::Medium;

/// Names up to this width get their states in one column.
const ALIGNED: usize = 56;
/// Without `-v`, the roots that are explained, and the notes that are listed.
const MOST_ROOTS: usize = 8;
const MOST_NOTES: usize = 4;

pub fn report(report: &Report, style: Style) -> String {
    let mut page = TextPage::new(style);
    header(&mut page, report);
    let roots: Vec<_> = outline::ROOT_TITLES
        .iter()
        .flat_map(|(severity, title)| {
            outline::roots_in_full(report, *severity)
                .into_iter()
                .map(move |(root, more)| (*title, root, more))
        })
        .collect();
    let told = if style.verbose {
        roots.len()
    } else {
        roots.len().min(MOST_ROOTS)
    };
    if let Some((title, first, _)) = roots.first() {
        root::answer(&mut page, report, title, first);
    }
    page.line("");
    tree(&mut page, report);
    if let Some(sentence) = outline::no_chain(report) {
        page.prose("", Emphasis::Plain, &sentence);
    }
    for (index, (title, root, left_out)) in roots.iter().take(told).enumerate() {
        match index {
            0 => root::grounds_under(
                &mut page,
                &format!("More on {}", root.finding.object()),
                report,
                root,
            ),
            _ => root::whole(&mut page, report, title, root),
        }
        if *left_out > 0 {
            page.line(format!(
                "\n  There are {left_out} more like this; -o json has them all."
            ));
        }
    }
    if roots.len() > told {
        page.elide();
        page.line(format!(
            "\nNot explained here: {}.",
            words::some_of(
                roots[told..]
                    .iter()
                    .map(|(_, root, _)| root.finding.object())
            )
        ));
    }
    for finding in outline::deletions_on_the_way(report) {
        page.heading(&format!("Waiting to be deleted: {}", finding.object()));
        root::details(&mut page, finding, Extent::Link);
    }
    restart_plan(&mut page, report);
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
    closing(&mut page, report);
    if let Some((_, first, _)) = roots.first() {
        root::remind(&mut page, first);
    }
    page.finish()
}

fn header(page: &mut TextPage, report: &Report) {
    let style = page.style;
    let verdict = style.paint(
        outline::verdict_tone(report.verdict),
        &report.verdict.to_string().to_uppercase(),
    );
    let work = report
        .preflight
        .as_ref()
        .map(|it| format!("preflight {}", it.maintenance.action()));
    let parts = [
        verdict,
        outline::tally(report),
        work.unwrap_or_default(),
        report.origin.context.to_string(),
        report.distribution.to_string(),
    ];
    let parts: Vec<String> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    page.line(parts.join(style.glyph(" · ", " - ")));
    if let Some(preflight) = report
        .preflight
        .as_ref()
        .filter(|_| report.verdict == Verdict::Ready)
    {
        page.prose(
            "",
            Emphasis::Plain,
            &format!(
                "Nothing that was seen stands in the way of the {}.",
                preflight.maintenance
            ),
        );
    }
}

pub(super) fn tree(page: &mut TextPage, report: &Report) {
    let style = page.style;
    let rows = outline::tree(report, style);
    let width = |row: &outline::TreeRow| display_width(&row.lead) + display_width(&row.name);
    let aligned = rows
        .iter()
        .filter(|row| !row.state.is_empty())
        .map(width)
        .filter(|width| *width <= ALIGNED);
    let column = aligned.max().unwrap_or_default();
    for row in &rows {
        let lead = style.paint(
            if row.lead.starts_with(' ') {
                Emphasis::Quiet
            } else {
                row.tone
            },
            &row.lead,
        );
        if row.state.is_empty() {
            page.prose(&lead, Emphasis::Plain, &row.name);
            continue;
        }
        let padding = " ".repeat(column.saturating_sub(width(row)) + 2);
        page.line(format!(
            "{lead}{}{padding}{}",
            row.name,
            style.paint(row.tone, &row.state)
        ));
    }
}

fn restart_plan(page: &mut TextPage, report: &Report) {
    let Some(plan) = report.preflight.as_ref().and_then(|it| it.plan.as_ref()) else {
        return;
    };
    for (title, steps) in outline::plan_parts(plan) {
        page.heading(title);
        for (number, step) in (1..).zip(steps) {
            page.prose(&format!("  {number}. "), Emphasis::Plain, step);
        }
    }
    page.line("");
    page.prose("", Emphasis::Plain, &plan.deadline());
}

fn notes(page: &mut TextPage, report: &Report) {
    // With nothing else to say, a note is the answer, and is told in full.
    let is_answer = |note: &&Judged| {
        let is_of_phase = report
            .phases
            .iter()
            .flat_map(|phase| &phase.findings)
            .any(|id| *id == note.id);
        note.silence.is_none() && (report.subject.is_some() || is_of_phase || page.style.verbose)
    };
    let (answers, mut others): (Vec<_>, Vec<_>) = outline::notes(report).partition(is_answer);
    // Beside a fault, what needs no action is noise.
    if !page.style.verbose
        && report.preflight.is_none()
        && report.all_roots().next().is_some()
        && others.extract_if(.., |it| it.silence.is_none()).count() > 0
    {
        page.elide();
    }
    if !answers.is_empty() || !others.is_empty() {
        page.heading("Notes");
    }
    for note in answers {
        page.line(format!("  {}", note.object()));
        root::details(page, note, Extent::Whole);
    }
    let told = if page.style.verbose {
        others.len()
    } else {
        others.len().min(MOST_NOTES)
    };
    others[..told]
        .iter()
        .for_each(|note| page.prose("  - ", Emphasis::Plain, &outline::note(note)));
    if others.len() > told {
        let silenced = others[told..]
            .iter()
            .filter(|it| it.silence.is_some())
            .count();
        let silenced = super::only_if(silenced > 0, format!(", {silenced} of them silenced"));
        page.elide();
        page.line(format!("  - And {} more{silenced}.", others.len() - told));
    }
}

fn closing(page: &mut TextPage, report: &Report) {
    page.line("");
    for remark in &report.origin.remarks {
        page.prose("", Emphasis::Warning, remark);
    }
    if report.origin.medium != Medium::Live && report.has(Severity::Blocker) {
        page.prose(
            "",
            Emphasis::Quiet,
            "This was read from a file. Check your context before you run a command above.",
        );
    }
    // What `why` has covered is a list of kinds, which matters only where it found nothing.
    if page.style.verbose || report.subject.is_none() || !report.has(Severity::Blocker) {
        page.prose("", Emphasis::Quiet, &report.scope);
    }
    if page.has_elided() {
        page.prose(
            "",
            Emphasis::Quiet,
            "Add -v for all the evidence, remedies and notes.",
        );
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

    #[test]
    fn every_rule_gives_its_root_and_the_next_step_within_one_screen() {
        use rayon::prelude::*;
        let style = Style {
            width: Some(80),
            ..Style::default()
        };
        let rules: Vec<_> = crate::diagnose::rules::rows()
            .map(|(_, rule)| rule)
            .collect();
        rules.par_iter().for_each(|rule| {
            let [firing, _] = (rule.fixtures)();
            let Some(root) = firing.all_roots().next() else {
                return;
            };
            let text = report(&firing, style);
            let rows = text.lines().flat_map(|line| {
                std::iter::repeat_n(line, display_width(line).div_ceil(80).max(1))
            });
            let screen = rows.take(24).collect::<Vec<_>>().join("\n");
            let command = root
                .finding
                .remedies
                .iter()
                .take(2)
                .find_map(|it| it.command.as_deref());
            let parts = [
                &root.finding.object().to_string(),
                command.unwrap_or("  next  "),
            ];
            assert!(
                root.finding.remedies.is_empty() || parts.iter().all(|part| screen.contains(part)),
                "{}:\n{text}",
                rule.id
            );
        });
    }
}
