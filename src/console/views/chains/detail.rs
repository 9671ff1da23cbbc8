//! What the detail pane says about a row of the tree.

use crate::console::analysis::outline::{Id, OutlineNode, phase_of};
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::views::finding;
use crate::console::widgets::document::Document;
use crate::console::widgets::signs::{self, Sign};
use crate::diagnose::vocabulary::words;
use crate::diagnose::{PhaseReport, PhaseState, Report, Verdict};
use crate::model::Gap;
use crate::output::outline;

/// The pane's title and its text.
pub fn of(report: &Report, node: Option<&OutlineNode>, scene: &Scene) -> (String, Document) {
    let mut document = Document::default();
    let Some(node) = node else {
        overall(&mut document, report);
        let title = report.subject.as_ref().map(|it| format!("Why {it}"));
        return (title.unwrap_or_default(), document);
    };
    let first = node.findings.first().and_then(|id| report.get(id));
    let title = match (&node.id, first) {
        (Id::Finding(_), Some(first)) => {
            document = finding::document(report, first, scene);
            first.object().to_string()
        }
        (Id::Alike { .. } | Id::Members, Some(first)) => {
            let (count, object) = (node.findings.len(), first.object());
            document.muted(format!("{count} are alike. The first is {object}."));
            document.append(finding::document(report, first, scene));
            format!("{count} × {}", object.kind)
        }
        (Id::Phase(id), _) => phase_of(report, id)
            .inspect(|phase| describe_phase(&mut document, report, phase, scene))
            .map(|phase| phase.title.to_string())
            .unwrap_or_default(),
        (Id::Remarks, _) => {
            for remark in &report.origin.remarks {
                document.bullet(remark);
            }
            report.origin.context.to_string()
        }
        (Id::Forecast, _) => {
            forecast(&mut document, report);
            "Preview".into()
        }
        (Id::Warnings, _) if report.preflight.is_some() => {
            finding::causes(&mut document, report, &node.findings, scene);
            "Preview".into()
        }
        (Id::Unseen, _) => {
            if report.subject.is_some() && report.others.is_empty() {
                overall(&mut document, report);
                document.gap();
            }
            unseen(&mut document, report);
            "Unseen".into()
        }
        (Id::Notes, _) => {
            document.text("These need no action.");
            node.findings
                .iter()
                .filter_map(|id| report.get(id))
                .for_each(|note| document.bullet(outline::note(note)));
            "Notes".into()
        }
        _ => {
            document.text("These stop no startup phase: failing applications, deletions past their time, and faults that will stop the next restart.");
            finding::causes(&mut document, report, &node.findings, scene);
            "Warnings".into()
        }
    };
    (title, document)
}

fn describe_phase(document: &mut Document, report: &Report, phase: &PhaseReport, scene: &Scene) {
    let sign = match phase.gap {
        Some(Gap::Loading) => signs::WAITING,
        _ => Sign::from(phase.state),
    };
    let text = match (phase.state, &phase.gap) {
        (_, Some(Gap::Loading)) => "is still being read".into(),
        (_, Some(gap)) => format!("could not be judged ({gap})"),
        (PhaseState::Waiting, _) => format!("waits for an earlier one: it {}", phase.detail),
        (PhaseState::Starting, _) => "is starting, and nothing is known to stop it".into(),
        (PhaseState::Degraded, _) => "is up, with a warning".into(),
        (PhaseState::Absent, _) => "does not exist in this cluster".into(),
        (state, _) => format!("is {state}"),
    };
    let text = format!("The phase \"{}\" {text}.", phase.title);
    document.signed(sign, text);
    finding::causes(document, report, &phase.findings, scene);
    document.gap();
    let needs: Vec<&str> = report
        .phases
        .iter()
        .filter(|other| phase.needs.contains(&other.id))
        .map(|other| other.title.as_str())
        .collect();
    if !needs.is_empty() {
        document.field("Needs", needs.join(", "));
    }
    if let Some(timing) = phase.timing {
        let after = words::span(timing.ready_after);
        document.field("Ready", format!("{after} after the start was first seen"));
        let critical = if timing.critical {
            ". The start waited for this phase"
        } else {
            ""
        };
        document.field("Took", format!("{}{critical}", words::span(timing.took)));
    }
    let is_complete = scene.analysis.as_ref().is_some_and(|it| it.is_complete);
    if report.verdict == Verdict::Ready && is_complete {
        document.heading("The cluster");
        overall(document, report);
    }
}

fn overall(document: &mut Document, report: &Report) {
    let is_loading = report.unseen.iter().any(|unseen| unseen.gap.is_passing());
    let sign = if is_loading {
        signs::WAITING
    } else {
        Sign::from(report.verdict)
    };
    let text = match (&report.subject, report.verdict) {
        _ if is_loading => "Looking…".into(),
        (Some(subject), Verdict::Ready) => format!("Nothing holds {subject} up."),
        (Some(subject), _) => {
            format!("Nothing that was seen holds {subject} up, but not all could be seen.")
        }
        (None, Verdict::Ready) => "Nothing that was seen is wrong.".into(),
        (None, verdict) => format!("The cluster is {verdict}."),
    };
    document.signed(sign, text);
    document.muted(&report.scope);
}

fn unseen(document: &mut Document, report: &Report) {
    document.text("These could not be read. They are taken as neither missing nor healthy.");
    for unseen in report.unseen.iter().filter(|it| !it.gap.is_passing()) {
        let place = if unseen.namespaces.is_empty() {
            String::new()
        } else {
            format!(" in {}", words::some_of(&unseen.namespaces))
        };
        document.bullet(format!("{}{place}: {}", unseen.resource, unseen.gap));
    }
}

fn forecast(document: &mut Document, report: &Report) {
    document.signed(report.verdict.into(), &report.scope);
    for plan in report.preflight.iter().flat_map(|it| &it.plan) {
        for (title, steps) in outline::plan_parts(plan) {
            document.heading(title);
            (1..).zip(steps).for_each(|(number, step)| {
                document.labelled(ThemeRole::Muted, format!("{number}. "), step)
            });
        }
        document.gap();
        document.text(plan.deadline());
    }
}
