//! Namespaces, with those that the cluster needs and lacks.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::row::{Cell, Row, RowHealth, column, optional};
use super::{TableContext, TableSpec};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Presence;
use crate::diagnose::questions::teardown::teardown;
use crate::diagnose::vocabulary::{Severity, Teardown};
use crate::model::objects::Namespace;
use crate::model::{ObjectId, Truth, kind};

pub(super) const TABLE: TableSpec = TableSpec {
    noun: "namespaces",
    columns: &[
        column("NAME"),
        column("PHASE"),
        column("SYSTEM"),
        optional("PROTECTED"),
        optional("AGE"),
    ],
    rows,
    detail,
};

fn rows(survey: &mut TableContext) -> Vec<Row> {
    let case = survey.case;
    let mut rows = Vec::new();
    for namespace in survey.take(case.all::<Namespace>(kind::NAMESPACE)) {
        let meta = &namespace.metadata;
        let is_system = case.profile.is_system_namespace(&meta.name);
        let cells = vec![
            Cell::of(&meta.name),
            Cell::state(meta, "Active"),
            Cell::flag(is_system),
            Cell::protected(meta),
            Cell::age(meta),
        ];
        rows.push(Row {
            is_system,
            ..Row::of(meta, cells)
        });
    }
    for (name, _) in case
        .profile
        .namespaces
        .iter()
        .filter(|(_, presence)| **presence == Presence::Required)
    {
        let id = ObjectId::cluster(kind::NAMESPACE, name);
        if case.object(&id).is_absent() {
            let mut row = Row::new(
                id,
                [name.as_str(), "Missing", "yes", "", ""]
                    .map(Cell::of)
                    .into(),
            );
            row.mark(
                RowHealth::Troubled,
                "This namespace is missing, and the cluster needs it.",
            );
            rows.push(Row {
                is_system: true,
                ..row
            });
        }
    }
    for row in &mut rows {
        survey.judge(row, &row.id.clone());
    }
    rows
}

/// Puts the terminating namespaces that have one cause together, each with that cause.
pub(super) fn group(case: &Case, rows: &mut [Row]) -> Option<Arc<Teardown>> {
    let teardown = rows
        .iter()
        .any(|row| row.health <= RowHealth::Changing)
        .then(|| teardown(case))?;
    let members = teardown
        .groups
        .iter()
        .enumerate()
        .flat_map(|(index, group)| group.namespaces.iter().map(move |id| (id, (index, group))));
    let members: BTreeMap<_, _> = members.collect();
    let chains: BTreeMap<_, _> = teardown
        .report
        .others
        .iter()
        .filter_map(|id| Some((&id.object, teardown.report.get(id)?)))
        .collect();
    for row in rows.iter_mut().filter(|row| row.cause.is_none()) {
        if let (Some((_, group)), Some(finding)) = (members.get(&row.id), chains.get(&row.id)) {
            row.explain(
                &teardown.report,
                finding,
                if group.is_stuck {
                    Severity::Warning
                } else {
                    Severity::Note
                },
            );
        }
    }
    rows.sort_by_cached_key(|row| members.get(&row.id).map_or(usize::MAX, |(index, _)| *index));
    Some(teardown)
}

fn detail(survey: &TableContext, row: &mut Row) {
    let namespace = survey.case.get::<Namespace>(&row.id).present();
    let conditions = namespace.into_iter().flat_map(Namespace::conditions);
    for condition in conditions.filter(|condition| condition.status == Truth::True) {
        row.note(
            None,
            format!("The namespace's status says: {}", condition.message),
        );
    }
}
