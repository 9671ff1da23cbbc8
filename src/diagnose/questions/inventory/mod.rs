//! What the console's tables hold: one row for each object, trouble first, each with its reason.

mod accounts;
mod controllers;
mod description;
mod machines;
mod namespaces;
mod row;
#[cfg(test)]
mod tests;
mod volumes;
mod workloads;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::why::why;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Judged, Rate, Report, Severity, Teardown};
use crate::model::{Gap, Listing, ObjectId, Text, Urgency, kind};

pub use self::description::Description;
pub use self::row::{Cell, Column, Row, RowHealth};

/// Rows that get a closer look in one pass. With more, a source would read every pod in the cluster instead.
const MOST_DETAILED: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableKind {
    Namespaces,
    Controllers,
    Accounts,
    Machines,
    Volumes,
    Workloads,
}

/// How one table is made.
struct TableSpec {
    /// What it lists, in the plural.
    noun: &'static str,
    columns: &'static [Column],
    /// Every row, from lists that are cheap to keep.
    rows: fn(&mut TableContext) -> Vec<Row>,
    /// Fills in what costs a request for each row.
    detail: fn(&TableContext, &mut Row),
}

impl TableKind {
    pub const ALL: [Self; 6] = [
        Self::Namespaces,
        Self::Controllers,
        Self::Accounts,
        Self::Machines,
        Self::Volumes,
        Self::Workloads,
    ];

    fn table_spec(self) -> &'static TableSpec {
        match self {
            Self::Namespaces => &namespaces::TABLE,
            Self::Controllers => &controllers::TABLE,
            Self::Accounts => &accounts::TABLE,
            Self::Machines => &machines::TABLE,
            Self::Volumes => &volumes::TABLE,
            Self::Workloads => &workloads::TABLE,
        }
    }

    pub fn noun(self) -> &'static str {
        self.table_spec().noun
    }

    pub fn columns(self) -> &'static [Column] {
        self.table_spec().columns
    }
}

/// Which rows, in which order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TableOptions {
    /// Empty for all.
    pub namespace: Text,
    /// Words that a row must hold, or with a leading `!` must not.
    pub filter: String,
    /// The column to sort by. Without one, trouble comes first.
    pub sort: Option<usize>,
    pub reversed: bool,
    /// The rows on screen.
    pub visible: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub rows: Vec<Row>,
    /// Before the filter.
    pub total: usize,
    pub troubled: usize,
    /// Why there may be more rows. It is `Stale` only if these once were all.
    pub gap: Option<Gap>,
    /// Whether the rows were seen earlier, and are no longer kept current.
    pub is_stale: bool,
    /// The namespaces that are terminating, by cause. Only their table has it.
    pub teardown: Option<Arc<Teardown>>,
    /// For whoever watches over time to fill in.
    pub rate: Option<Rate>,
}

/// What a table's rows are made from.
struct TableContext<'a> {
    case: &'a Case<'a>,
    report: &'a Report,
    namespace: &'a Text,
    /// The gravest finding about each object.
    findings: BTreeMap<&'a ObjectId, &'a Judged>,
    gap: Option<Gap>,
}

impl<'a> TableContext<'a> {
    /// What was seen of a list that the table is made of.
    fn take<T>(&mut self, listing: Listing<'a, T>) -> Vec<&'a T> {
        self.gap = self.gap.take().into_iter().chain(listing.gap).min();
        listing.seen
    }

    /// Gives the row the health and the reason of what `check` found about the object, if anything.
    fn judge(&self, row: &mut Row, object: &ObjectId) {
        if let Some(finding) = self.findings.get(object) {
            row.explain(self.report, finding, finding.severity);
        }
    }

    /// `check` keeps quiet about what is young. A row on screen says what it waits for all the same.
    fn look_closer(&self, row: &mut Row) {
        if row.health == RowHealth::Changing
            && row.cause.is_none()
            && row.id.kind != kind::NAMESPACE
        {
            let report = why(self.case, row.subject());
            if let Some(finding) = report.others.first().and_then(|id| report.get(id)) {
                row.explain(&report, finding, Severity::Note);
            }
        }
    }
}

/// Shows what a broken watch last saw, and says so.
pub fn table(case: &Case, report: &Report, subject: TableKind, outlook: &TableOptions) -> Table {
    let table_spec = subject.table_spec();
    let findings = report
        .findings
        .iter()
        .rev()
        .map(|judged| (judged.object(), judged))
        .collect();
    let mut survey = TableContext {
        case,
        report,
        namespace: &outlook.namespace,
        findings,
        gap: None,
    };
    case.with_urgency(Urgency::Background, || {
        let (mut rows, has_met_stale) = case.with_stale(|| (table_spec.rows)(&mut survey));
        let teardown = (subject == TableKind::Namespaces)
            .then(|| namespaces::group(case, &mut rows))
            .flatten();
        let is_down = case.snapshot.connection().is_down();
        let is_stale =
            has_met_stale || (is_down && !rows.is_empty()) || survey.gap == Some(Gap::Stale);
        if is_stale {
            rows.iter_mut()
                .for_each(|row| row.health = RowHealth::Unknown);
        }
        let total = rows.len();
        let troubled = rows
            .iter()
            .filter(|row| row.health <= RowHealth::Troubled)
            .count();
        arrange(&mut rows, outlook);
        for row in rows
            .iter_mut()
            .skip(outlook.visible.start)
            .take(outlook.visible.len().min(MOST_DETAILED))
        {
            case.with_stale(|| (table_spec.detail)(&survey, row));
            survey.look_closer(row);
        }
        Table {
            rows,
            total,
            troubled,
            gap: survey.gap.take(),
            is_stale,
            teardown,
            rate: None,
        }
    })
}

/// Looks up what each table shows when it is opened, so that a snapshot holds it.
pub fn read_all(case: &Case, report: &Report) {
    for subject in TableKind::ALL {
        case.optionally(|| {
            table(
                case,
                report,
                subject,
                &TableOptions {
                    visible: 0..MOST_DETAILED,
                    ..TableOptions::default()
                },
            )
        });
    }
}

fn arrange(rows: &mut Vec<Row>, outlook: &TableOptions) {
    let filter = outlook.filter.to_lowercase();
    let words: Vec<&str> = filter
        .split_whitespace()
        .filter(|word| *word != "!")
        .collect();
    if !words.is_empty() {
        rows.retain(|row| {
            let text = row.searchable();
            words.iter().all(|word| {
                word.strip_prefix('!')
                    .map_or_else(|| text.contains(word), |word| !text.contains(word))
            })
        });
    }
    match outlook.sort {
        Some(column) => rows.sort_by(|a, b| a.cells.get(column).cmp(&b.cells.get(column))),
        None => rows.sort_by_cached_key(Row::urgency),
    }
    if outlook.reversed {
        rows.reverse();
    }
}
