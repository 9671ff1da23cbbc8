//! Service accounts, who needs each, and those that are expected and missing.

use std::collections::BTreeSet;

use super::row::{Cell, Row, RowHealth, column, optional};
use super::{TableContext, TableSpec, controllers};
use crate::diagnose::facts::{pods, rbac, system};
use crate::diagnose::vocabulary::words;
use crate::model::objects::Workload;
use crate::model::{Identity, Meta, Object, ObjectId, Query, kind};

pub(super) const TABLE: TableSpec = TableSpec {
    noun: "ServiceAccounts",
    columns: &[
        column("NAMESPACE"),
        column("NAME"),
        column("STATE"),
        optional("NEEDED BY"),
        optional("PROTECTED"),
        optional("AGE"),
    ],
    rows,
    detail,
};

const NEEDED_BY: usize = 3;

fn rows(survey: &mut TableContext) -> Vec<Row> {
    let case = survey.case;
    let accounts =
        survey.take(case.list::<Object>(Query::within(kind::SERVICE_ACCOUNT, survey.namespace)));
    let of_workloads: BTreeSet<ObjectId> = system::workloads(case)
        .into_iter()
        .map(|(_, workload)| account_of(workload))
        .collect();
    let of_controllers = case
        .profile
        .controllers
        .iter()
        .filter_map(|controller| controller.account.as_ref());
    let in_findings = survey
        .findings
        .keys()
        .copied()
        .filter(|id| id.kind == kind::SERVICE_ACCOUNT);
    let expected: BTreeSet<&ObjectId> = of_workloads
        .iter()
        .chain(of_controllers)
        .chain(in_findings)
        .collect();
    let is_missing = |id: &&ObjectId| {
        (survey.namespace.is_empty() || *survey.namespace == id.namespace)
            && case.object(id).is_absent()
    };

    let mut rows: Vec<Row> = expected
        .into_iter()
        .filter(is_missing)
        .map(|id| missing(id, of_workloads.contains(id)))
        .collect();
    rows.extend(accounts.into_iter().map(|account| present(account.meta())));
    for row in &mut rows {
        let id = row.id.clone();
        row.is_system =
            of_workloads.contains(&id) || case.profile.is_system_namespace(&id.namespace);
        survey.judge(row, &id);
    }
    rows
}

pub(super) fn account_of(workload: &Workload) -> ObjectId {
    ObjectId::new(
        kind::SERVICE_ACCOUNT,
        &workload.metadata.namespace,
        workload.pod_spec().account(),
    )
}

fn present(meta: &Meta) -> Row {
    let state = Cell::state(meta, "Present");
    Row::of(
        meta,
        vec![
            Cell::of(&meta.namespace),
            Cell::of(&meta.name),
            state,
            Cell::Pending,
            Cell::protected(meta),
            Cell::age(meta),
        ],
    )
}

fn missing(id: &ObjectId, is_of_workload: bool) -> Row {
    let mut cells: Vec<Cell> = [id.namespace.as_str(), &id.name, "Missing", "", ""]
        .map(Cell::of)
        .into();
    cells.insert(NEEDED_BY, Cell::Pending);
    let mut row = Row::new(id.clone(), cells);
    match is_of_workload {
        true => row.mark(
            RowHealth::Troubled,
            "This ServiceAccount is missing, and a system workload needs it.",
        ),
        false => row.mark(
            RowHealth::Idle,
            "Not a problem while the controller that uses this ServiceAccount is idle.",
        ),
    }
    row
}

fn detail(survey: &TableContext, row: &mut Row) {
    let case = survey.case;
    let mut users = Vec::new();
    let mut gap = None;
    let controller = case.profile.controller_using(&row.id);
    match controller {
        Some(controller) => users.push(controller.host.to_string()),
        None => {
            let workloads = pods::workloads_in(case, &row.id.namespace);
            let controllers =
                case.all_in::<Workload>(kind::REPLICATION_CONTROLLER, &row.id.namespace);
            let all = workloads.seen.into_iter().chain(controllers.seen);
            let needing = all.filter(|workload| account_of(workload) == row.id);
            users.extend(
                needing.map(|workload| {
                    format!("{} {}", workload.metadata.kind, workload.metadata.name)
                }),
            );
            gap = workloads.gap.or(controllers.gap);
        }
    }
    row.cells[NEEDED_BY] = if users.is_empty() && gap.is_none() {
        Cell::of("no workload")
    } else {
        Cell::some_of(&users, gap)
    };

    let mut bindings = rbac::bindings_of(case, &Identity::account(&row.id), "").seen;
    bindings.retain(|binding| binding.accounts().any(|account| account == row.id));
    if !bindings.is_empty() {
        let roles = words::some_of(bindings.iter().map(|binding| &binding.role_ref.name));
        row.note(None, format!("Bound cluster-wide to {roles}."));
    }
    if let Some(controller) = controller {
        controllers::note_needs(case, controller, row);
    }
}
