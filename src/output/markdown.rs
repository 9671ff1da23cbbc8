//! A report as an incident note, ready to paste into a ticket.

use itertools::Itertools;

use super::style::{Style, TextPage, only_if};
use super::{outline, text};
use crate::diagnose::vocabulary::Moment;
use crate::diagnose::{Basis, Detail, Judged, Remedy, Report, Root};

pub fn report(report: &Report) -> String {
    let subject = match (&report.subject, &report.preflight) {
        (Some(subject), _) => subject.to_string(),
        (None, Some(preflight)) => {
            format!("The {} on {}", preflight.maintenance, report.origin.context)
        }
        (None, None) => report.origin.context.to_string(),
    };
    let tally = outline::tally(report);
    let tally = only_if(!tally.is_empty(), format!(": {tally}"));
    let mut blocks = vec![
        format!("# {} is {}{tally}", escape(&subject), report.verdict),
        escape(&format!(
            "{} on {}, at {:.0}. {}",
            report.distribution, report.origin.context, report.at, report.scope
        )),
    ];
    blocks.extend(outline::no_chain(report).map(|sentence| escape(&sentence)));
    for (severity, title) in outline::ROOT_TITLES {
        for (root, left_out) in outline::roots_in_full(report, severity) {
            root_cause(&mut blocks, report, title, root);
            blocks.extend((left_out > 0).then(|| format!("There are {left_out} more like it.")));
        }
    }
    for finding in outline::deletions_on_the_way(report) {
        blocks.push(heading("Waiting to be deleted", finding));
        details(&mut blocks, finding);
    }
    let mut tree = TextPage::new(Style {
        verbose: true,
        ..Style::default()
    });
    text::tree(&mut tree, report);
    let tree = tree.finish();
    if !tree.is_empty() {
        blocks.extend(["## Chains of causes".into(), fenced("text", &tree)]);
    }
    if let Some(plan) = report.preflight.as_ref().and_then(|it| it.plan.as_ref()) {
        for (title, steps) in outline::plan_parts(plan) {
            blocks.extend([
                format!("## {title}"),
                steps
                    .iter()
                    .map(|step| format!("1. {}", escape(step)))
                    .join("\n"),
            ]);
        }
        blocks.push(escape(&plan.deadline()));
    }
    let moment = |it: &Moment| format!("At {} UTC: {}", it.at.strftime("%F %T"), it.text);
    section(
        &mut blocks,
        "Timeline",
        Moment::in_order(&report.timeline).into_iter().map(moment),
    );
    let notes = outline::notes(report).map(outline::note);
    section(&mut blocks, "Notes", notes);
    if let Some(comparison) = &report.baseline {
        let title = escape(&outline::baseline_title(comparison));
        section(&mut blocks, &title, outline::differences(comparison));
    }
    section(&mut blocks, "Unseen", outline::unseen_rows(&report.unseen));
    section(&mut blocks, "About the source", &report.origin.remarks);
    blocks.join("\n\n") + "\n"
}

/// A heading and a list, unless the list is empty.
pub fn section(
    blocks: &mut Vec<String>,
    title: &str,
    items: impl IntoIterator<Item = impl AsRef<str>>,
) {
    let list = list(items);
    if !list.is_empty() {
        blocks.extend([format!("## {title}"), list]);
    }
}

pub fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    items
        .into_iter()
        .map(|item| format!("- {}", escape(item.as_ref())))
        .join("\n")
}

fn heading(title: &str, finding: &Judged) -> String {
    format!("## {title}: {}", escape(&finding.object().to_string()))
}

fn root_cause(
    blocks: &mut Vec<String>,
    report: &Report,
    title: &str,
    Root { finding, cycle }: Root,
) {
    blocks.push(heading(title, finding));
    if let Some(cycle) = cycle {
        let mut steps = outline::loop_steps(report, cycle)
            .into_iter()
            .map(|step| format!("1. {}", escape(&step)));
        blocks.push("This is a loop: each waits for the next, and the last for the first, where it is cheapest to cut.".into());
        blocks.push(steps.join("\n"));
    }
    details(blocks, finding);
    if let Some(step) = outline::stopgap(report, finding).filter(|_| cycle.is_none()) {
        remedy(blocks, "Meanwhile", step);
    }
}

fn details(blocks: &mut Vec<String>, finding: &Judged) {
    blocks.push(escape(&finding.summary));
    let mut evidence = finding.evidence.iter().map(|evidence| {
        let basis = match evidence.basis {
            Basis::Inferred => "Inferred",
            Basis::Observed => "Seen",
        };
        format!("- {basis}: {}", escape(&evidence.text))
    });
    blocks.extend(Some(evidence.join("\n")).filter(|list| !list.is_empty()));
    for (index, step) in finding.remedies.iter().enumerate() {
        remedy(blocks, if index == 0 { "Remedy" } else { "Or" }, step);
    }
}

fn remedy(blocks: &mut Vec<String>, label: &str, remedy: &Remedy) {
    let (summary, risk) = (escape(&remedy.summary), outline::risk(remedy));
    blocks.push(format!("**{label}:** {summary}{risk}"));
    blocks.extend(remedy.details().into_iter().map(|detail| match detail {
        Detail::Command(line) => fenced("sh", line),
        Detail::Destroys(text) => format!("> {}", escape(text)),
        Detail::Unguarded(line) => format!("{}\n\n{}", Detail::BY_HAND, fenced("sh", line)),
    }));
}

/// One line of outside text, such that it makes no markup, HTML, link or mention.
pub fn escape(text: &str) -> String {
    let word = |(index, word): (usize, &str)| {
        // Trackers link addresses and mentions even through a backslash, but not inside code.
        let is_linked = word.contains("://") || word.contains("www.") || word.contains(['@', '#']);
        if is_linked && !word.contains('`') {
            return format!("`{word}`");
        }
        let opens_block =
            index == 0 && word.starts_with(|c: char| c.is_ascii_digit() || "-+=".contains(c));
        let is_special = |c: char| {
            "\\`*_[]<>|~&$#@".contains(c) || ((opens_block || is_linked) && "-+=.):".contains(c))
        };
        word.chars()
            .flat_map(|c| is_special(c).then_some('\\').into_iter().chain([c]))
            .collect()
    };
    text.split_whitespace().enumerate().map(word).join(" ")
}

/// In a fence longer than any run of backticks inside.
pub fn fenced(language: &str, text: &str) -> String {
    let runs = text.split(|c| c != '`').map(str::len);
    let longest = runs.max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::fixture::Fixture;

    #[test]
    fn cluster_text_makes_no_markup() {
        assert_eq!(
            escape("- <img src=x> ![a](b) *c* @all https://x.example"),
            r"\- \<img src=x\> !\[a\](b) \*c\* `@all` `https://x.example`"
        );
        assert_eq!(fenced("sh", "a ```` b"), "`````sh\na ```` b\n`````");
    }

    #[test]
    fn a_note_has_the_verdict_the_root_and_its_remedy() {
        let note = report(
            &Fixture::healthy()
                .without("ServiceAccount/kube-system/coredns")
                .without("Pod/kube-system/coredns-*")
                .check(),
        );
        assert!(
            note.starts_with("# test is blocked: 1 root cause\n"),
            "{note}"
        );
        assert!(note.contains("## Root cause: ServiceAccount kube-system/coredns"));
        assert!(note.contains("```sh\nkubectl create serviceaccount coredns -n kube-system\n```"));
    }
}
