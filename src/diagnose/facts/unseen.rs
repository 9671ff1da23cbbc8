//! What lookups did not get, in the terms of a report.

use crate::model::LogId;
use std::collections::{BTreeMap, BTreeSet};

use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Unseen, words};
use crate::model::{Gap, Question, Text, Want};

/// Such as `pods (forbidden) and secrets (timed out)`.
pub fn in_words(case: &Case, gaps: Vec<(Want, Gap)>) -> String {
    words::some_of(
        gather(case, gaps)
            .iter()
            .map(|it| format!("{} ({})", it.resource, it.gap)),
    )
}

/// One row for each resource and reason.
pub fn gather(case: &Case, gaps: Vec<(Want, Gap)>) -> Vec<Unseen> {
    let mut rows: BTreeMap<(Text, Gap), Unseen> = BTreeMap::new();
    let distinct: BTreeSet<(Want, Gap)> = gaps.into_iter().collect();
    for (want, gap) in distinct {
        let (resource, namespace, is_partial) = match want {
            Want::Objects(query) => {
                let plural = case
                    .optionally(|| case.resource(query.kind))
                    .map(|resource| resource.plural.clone());
                let is_partial = query.namespace.is_empty() && case.holds_some(query.kind);
                (
                    plural.unwrap_or_else(|| query.kind.for_kubectl().into()),
                    query.namespace,
                    is_partial,
                )
            }
            Want::Lines(LogId::Container(log)) => ("pods/log".into(), log.pod.namespace, false),
            Want::Lines(LogId::Program { program, .. }) => (
                format!("the journal of {program}").into(),
                Text::default(),
                false,
            ),
            Want::Lines(LogId::StaticPod { pod, .. }) => {
                (format!("the log of {pod}").into(), Text::default(), false)
            }
            Want::Answer(Question::Host(target)) if !target.is_empty() => {
                (format!("the host {target}").into(), Text::default(), false)
            }
            Want::Answer(question) => (asked_of(&question).into(), Text::default(), false),
        };
        let row = rows.entry((resource.clone(), gap.clone()));
        let row = row.or_insert(Unseen {
            resource,
            gap,
            namespaces: Vec::new(),
            is_partial: false,
        });
        row.namespaces.push(namespace);
        row.is_partial |= is_partial;
    }
    let tidy = |mut row: Unseen| {
        row.namespaces.sort();
        row.namespaces.dedup();
        if row.namespaces.iter().any(|namespace| namespace.is_empty()) {
            row.namespaces.clear();
        }
        row
    };
    rows.into_values().map(tidy).collect()
}

fn asked_of(question: &Question) -> &'static str {
    match question {
        Question::Health => "/readyz",
        Question::Version => "/version",
        Question::Discovery => "/apis",
        Question::Metrics => "/metrics",
        Question::Started => "/metrics/slis",
        Question::Identity => "selfsubjectreviews",
        Question::Access(_) => "subjectaccessreviews",
        Question::Probe(_) => "dry runs",
        Question::Host(_) => "this host",
    }
}
