//! What keeps the cluster going: components with their leases, controllers, system workloads and operators.

use super::row::{Cell, Row, RowHealth, column, optional};
use super::{TableContext, TableSpec, accounts};
use crate::diagnose::facts::leases::LeaseState;
use crate::diagnose::facts::rbac::Permission;
use crate::diagnose::facts::{leases, pods, rbac, system};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::{Component, Controller, Phase, Presence, Trait};
use crate::model::objects::{ClusterOperator, Lease, Workload};
use crate::model::{Access, Known, ObjectId, Text, Truth, kind};

pub(super) const TABLE: TableSpec = TableSpec {
    noun: "controllers",
    columns: &[
        column("NAME"),
        column("KIND"),
        column("READY"),
        optional("IDENTITY"),
    ],
    rows,
    detail,
};

fn rows(survey: &mut TableContext) -> Vec<Row> {
    let case = survey.case;
    let mut rows: Vec<Row> = case
        .profile
        .components
        .iter()
        .map(|(name, component)| component_row(survey, name, component))
        .collect();
    let stopped: Vec<Text> = rows
        .iter()
        .filter(|row| row.health <= RowHealth::Changing)
        .map(|row| row.id.name.clone())
        .collect();
    rows.extend(
        system::workloads(case)
            .into_iter()
            .map(|(phase, workload)| workload_row(survey, phase, workload)),
    );
    if case.profile.is(Trait::Scc) {
        let operators = case.all::<ClusterOperator>(kind::CLUSTER_OPERATOR).seen;
        rows.extend(
            operators
                .into_iter()
                .map(|operator| operator_row(survey, operator)),
        );
    }
    rows.iter_mut().for_each(|row| row.is_system = true);
    rows.extend(
        case.profile.controllers.iter().map(|controller| {
            controller_row(survey, controller, stopped.contains(&controller.host))
        }),
    );
    rows
}

fn cells(name: &str, kind: &str, ready: &str, identity: &str) -> Vec<Cell> {
    [name, kind, ready, identity].map(Cell::of).into()
}

fn component_row(survey: &TableContext, name: &Text, component: &Component) -> Row {
    let lease = survey.case.get::<Lease>(&component.lease());
    let (ready, health, reason) = match &lease {
        Known::Present(lease) => match leases::lease_state(survey.case, lease) {
            LeaseState::Fresh => ("leading", RowHealth::Fine, String::new()),
            LeaseState::Returning => (
                "returning",
                RowHealth::Changing,
                "The leader lease has not been renewed since the API server came back.".into(),
            ),
            LeaseState::Lapsed => (
                "expired",
                RowHealth::Troubled,
                "The leader lease is no longer renewed.".into(),
            ),
        },
        Known::Absent if component.lease_is == Presence::Optional => (
            "no lease",
            RowHealth::Idle,
            "This component runs without a leader lease here.".into(),
        ),
        Known::Absent => (
            "no lease",
            RowHealth::Changing,
            "The leader lease has not been acquired.".into(),
        ),
        Known::Unseen(gap) => (
            "unseen",
            RowHealth::Unknown,
            format!("The leader lease could not be read ({gap})."),
        ),
    };
    let holder = lease
        .present()
        .map_or("", |lease| &lease.spec.holder_identity);
    let id = ObjectId::component(name);
    let mut row = Row::new(id.clone(), cells(name, "leader lease", ready, holder));
    row.mark(health, reason);
    survey.judge(&mut row, &id);
    row
}

/// Counts the pods, because a dead controller leaves the status as it was.
fn workload_row(survey: &TableContext, phase: &Phase, workload: &Workload) -> Row {
    let (meta, desired) = (&workload.metadata, workload.desired());
    let pods = pods::of(survey.case, workload);
    let ready = pods
        .seen
        .iter()
        .filter(|pod| pod.is_active() && pod.is_ready())
        .count();
    let count = if pods.gap.is_some() && pods.seen.is_empty() {
        format!("?/{desired}")
    } else {
        format!("{ready}/{desired}")
    };
    let mut row = Row::of(
        meta,
        cells(
            &meta.id().path(),
            meta.kind.name,
            &count,
            &accounts::account_of(workload).path(),
        ),
    );
    match pods.gap {
        Some(gap) => row.mark(
            RowHealth::Unknown,
            format!("The pods could not be listed ({gap})."),
        ),
        None if ready < usize::try_from(desired).unwrap_or(0) => row.mark(
            RowHealth::Changing,
            format!("{ready} of {desired} pods are ready."),
        ),
        None => {}
    }
    row.note(
        None,
        format!("Needed by the startup phase {}.", phase.title),
    );
    survey.judge(&mut row, &meta.id());
    row
}

fn operator_row(survey: &TableContext, operator: &ClusterOperator) -> Row {
    let (meta, conditions) = (&operator.metadata, &operator.status.conditions);
    let trouble = [
        (
            "Available",
            Truth::False,
            "unavailable",
            RowHealth::Troubled,
        ),
        ("Degraded", Truth::True, "degraded", RowHealth::Troubled),
        (
            "Progressing",
            Truth::True,
            "progressing",
            RowHealth::Changing,
        ),
    ];
    let found = trouble.into_iter().find_map(|(name, truth, word, health)| {
        Some((word, health, conditions.when(name, truth)?.message.as_str()))
    });
    let (word, health, reason) = found.unwrap_or(match conditions.holds("Available") {
        true => ("available", RowHealth::Fine, ""),
        false => (
            "unknown",
            RowHealth::Unknown,
            "This operator has not reported its status.",
        ),
    });
    let mut row = Row::of(meta, cells(&meta.name, "operator", word, ""));
    row.mark(health, reason);
    survey.judge(&mut row, &meta.id());
    row
}

fn permissions<'a>(case: &Case, controller: &'a Controller) -> Vec<(&'a Access, Permission)> {
    let identity = controller.identity();
    let roles = rbac::roles_of(case, &identity, "");
    controller
        .needs
        .iter()
        .map(|need| (need, rbac::permission(case, &identity, &roles, need)))
        .collect()
}

fn controller_row(survey: &TableContext, controller: &Controller, is_host_stopped: bool) -> Row {
    let case = survey.case;
    let parts: Vec<ObjectId> = controller
        .account
        .iter()
        .cloned()
        .chain([controller.binding(), controller.role()])
        .collect();
    let is_left_out = controller.presence == Presence::Optional
        && case.object(&controller.role()).is_absent()
        && case.object(&controller.binding()).is_absent();
    let permissions = if is_left_out {
        Vec::new()
    } else {
        permissions(case, controller)
    };
    let denied = permissions
        .iter()
        .find(|(_, permission)| matches!(permission, Permission::Denied { .. }));
    let unseen = permissions.iter().find_map(|(_, permission)| {
        if let Permission::Unseen(gap) = permission {
            Some(gap)
        } else {
            None
        }
    });
    let (ready, health, reason) = match (denied, unseen) {
        _ if is_left_out => ("not installed", RowHealth::Idle, String::new()),
        // Whether that is a fault is for the rules to say: it may act under another identity.
        (Some((need, _)), _) => (
            "forbidden",
            RowHealth::Unknown,
            format!("This controller has no permission to {need}."),
        ),
        _ if is_host_stopped => (
            "stopped",
            RowHealth::Changing,
            format!(
                "This controller runs in {}, which has no active leader.",
                controller.host
            ),
        ),
        (None, Some(gap)) => (
            "unseen",
            RowHealth::Unknown,
            format!("This controller's permissions could not be read ({gap})."),
        ),
        (None, None) => ("permitted", RowHealth::Fine, String::new()),
    };
    let identity = controller
        .account
        .as_ref()
        .map_or_else(|| controller.role_name.to_string(), ObjectId::path);
    let mut row = Row::new(
        controller.role(),
        cells(&controller.name, "controller", ready, &identity),
    );
    row.mark(health, reason);
    let at_fault = parts.iter().find(|part| survey.findings.contains_key(part));
    if let Some(part) = at_fault {
        survey.judge(&mut row, part);
    }
    let host = is_host_stopped.then(|| ObjectId::component(&controller.host));
    row.other_subject = at_fault.cloned().or(host).map(Box::new);
    row
}

fn detail(survey: &TableContext, row: &mut Row) {
    if let Some(controller) = survey
        .case
        .profile
        .controller_using(&row.id)
        .filter(|_| row.health != RowHealth::Idle)
    {
        row.note(
            None,
            format!(
                "Runs in {}, with the role and binding {}.",
                controller.host, controller.role_name
            ),
        );
        note_needs(survey.case, controller, row);
    }
}

/// What the controller must be allowed: one note for what it lacks, one for what is unseen, one for what it has.
pub(super) fn note_needs(case: &Case, controller: &Controller, row: &mut Row) {
    let permissions = permissions(case, controller);
    let health_of = |permission: &Permission| match permission {
        Permission::Denied { .. } => RowHealth::Troubled,
        Permission::Unseen(_) => RowHealth::Unknown,
        Permission::Granted => RowHealth::Fine,
    };
    for (health, lead) in [
        (RowHealth::Troubled, "Missing permissions"),
        (RowHealth::Unknown, "Required permissions, not checked"),
        (RowHealth::Fine, "Granted permissions"),
    ] {
        let needs: Vec<&Access> = permissions
            .iter()
            .filter(|(_, permission)| health_of(permission) == health)
            .map(|(need, _)| *need)
            .collect();
        let by_resource = needs
            .chunk_by(|a, b| (&a.group, &a.resource) == (&b.group, &b.resource))
            .map(|needs| {
                format!(
                    "{} {}",
                    needs
                        .iter()
                        .map(|need| need.verb.as_str())
                        .collect::<Vec<_>>()
                        .join(","),
                    needs[0].resource
                )
            });
        if !needs.is_empty() {
            row.note(
                health,
                format!("{lead}: {}.", by_resource.collect::<Vec<_>>().join("; ")),
            );
        }
    }
}
