//! `why`: the chain behind one object, and nothing that it does not depend on.

use crate::diagnose::facts::unseen;
use crate::diagnose::graph::{Causes, assemble};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Check;
use crate::diagnose::vocabulary::{Lead, Nature, Report, Severity, Verdict, words};
use crate::model::{Gap, Known, ObjectId};

/// A namespace's contents take a list of every kind.
const MOST_KINDS_NAMED: usize = 20;

pub fn why(case: &Case, subject: &ObjectId) -> Report {
    let (mut report, gaps) = case.tracking(|| explain(case, subject));
    let is_unseen =
        subject.kind.is_api_object() && matches!(case.object(subject), Known::Unseen(_));
    report.unseen = unseen::gather(case, gaps);
    report.verdict = if report.has(Severity::Blocker) {
        Verdict::Blocked
    } else if is_unseen
        || report
            .unseen
            .iter()
            .any(|unseen| unseen.gap != Gap::NotCaptured)
    {
        Verdict::Unknown
    } else {
        Verdict::Ready
    };
    let mut kinds: Vec<_> = case.kinds_read().iter().map(|kind| kind.name).collect();
    kinds.dedup();
    report.scope = format!(
        "Covers {subject} and what it depends on, from {}: {}.",
        words::count(kinds.len(), "kind"),
        if kinds.len() > MOST_KINDS_NAMED {
            words::some_of(&kinds)
        } else {
            kinds.join(", ")
        }
    )
    .into();
    report.subject = Some(subject.clone());
    report
}

fn explain(case: &Case, subject: &ObjectId) -> Report {
    let mut causes = Causes::new(case);
    let mut tops = Vec::new();
    if case.is_reachable() {
        tops = causes.trace(|| case.follow(&Lead::Working(subject.clone())));
        if subject.kind.is_api_object() {
            tops.extend(causes.trace(|| case.asked_about(subject)));
        }
    }
    if tops.is_empty()
        && (!subject.kind.is_api_object()
            || matches!(case.object(subject), Known::Unseen(_))
            || !case.is_reachable())
    {
        tops = causes.trace(|| case.optionally(|| case.examine_check(&Check::ApiServer).stopping));
    }
    let mut graph = causes.weigh();
    for top in &tops {
        let is_remark = graph.finding(*top).nature == Nature::Remark;
        graph.report(
            *top,
            if is_remark {
                Severity::Note
            } else {
                Severity::Blocker
            },
        );
    }
    let others = tops
        .iter()
        .map(|top| graph.finding(*top).id.clone())
        .collect();
    let mut report = assemble::report(case, graph.finish());
    report.others = others;
    report
}
