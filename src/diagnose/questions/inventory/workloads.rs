//! The failing workloads, with one row for each root cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::row::{Cell, Row, column, optional};
use super::{TableContext, TableSpec};
use crate::diagnose::vocabulary::{FindingId, Judged, Severity, words};
use crate::model::{Gap, ObjectId, kind};

/// Those that the detail of a row names.
const MOST_LISTED: usize = 200;

pub(super) const TABLE: TableSpec = TableSpec {
    noun: "failing workloads",
    columns: &[
        column("ROOT CAUSE"),
        column("STATE"),
        column("AFFECTS"),
        optional("AGE"),
    ],
    rows,
    detail: |_, _| {},
};

fn rows(survey: &mut TableContext) -> Vec<Row> {
    let report = survey.report;
    // With no gap and no rows, the table would say that nothing fails.
    let unreachable = (!survey.case.is_reachable()).then(|| Gap::Failed("no connection".into()));
    let of_pods = report
        .unseen
        .iter()
        .find(|it| it.resource == "pods")
        .map(|it| it.gap.clone());
    survey.gap = unreachable.or(of_pods);
    let is_failing = |it: &&Judged| {
        it.severity > Severity::Note
            && (it.object().kind.is_workload() || it.object().kind == kind::POD)
    };
    let mut groups: BTreeMap<&FindingId, (&Judged, BTreeMap<&ObjectId, &Judged>)> = BTreeMap::new();
    for victim in report.findings.iter().filter(is_failing) {
        for root in report.roots_behind(std::slice::from_ref(&victim.id)) {
            groups
                .entry(&root.id)
                .or_insert((root, BTreeMap::new()))
                .1
                .entry(victim.object())
                .or_insert(victim);
        }
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|(_, victims)| Reverse(victims.len()));
    let row = |(root, victims): (&Judged, BTreeMap<&ObjectId, &Judged>)| {
        let since = victims
            .values()
            .filter_map(|it| it.since)
            .chain(root.since)
            .min();
        let age = since.map_or(Cell::of(""), |since| Cell::Age(Reverse(since)));

        let cells = vec![
            Cell::of(root.object().to_string()),
            Cell::of(&root.state),
            Cell::of(words::count(victims.len(), "workload")),
            age,
        ];
        let mut row = Row::new(root.object().clone(), cells);
        row.explain(report, root, root.severity);
        // The cells say all that fits in a line.
        row.reason = Default::default();
        for victim in victims
            .values()
            .filter(|it| it.id != root.id)
            .take(MOST_LISTED)
        {
            row.note(None, format!("{}: {}", victim.object(), victim.state));
        }
        row
    };
    groups.into_iter().map(row).collect()
}
