//! Machines with their nodes, and the nodes that no machine stands for.

use std::collections::BTreeSet;

use super::row::{Cell, Row, RowHealth, column, optional};
use super::{TableContext, TableSpec};
use crate::model::objects::{Machine, Node};
use crate::model::{Gap, Known, ObjectId, kind};

pub(super) const TABLE: TableSpec = TableSpec {
    noun: "machines and nodes",
    columns: &[
        column("NAME"),
        optional("KIND"),
        column("PHASE"),
        optional("NODE"),
        column("NODE STATE"),
        optional("ROLE"),
        optional("PROTECTED"),
        optional("AGE"),
    ],
    rows,
    detail,
};

fn rows(survey: &mut TableContext) -> Vec<Row> {
    let case = survey.case;
    let nodes = survey.take(case.all::<Node>(kind::NODE));
    let mut machines = Vec::new();
    for kind in [kind::OPENSHIFT_MACHINE, kind::CAPI_MACHINE] {
        let mut listing = case.all::<Machine>(kind);
        // Most clusters have no machine API, and their dumps do not say so.
        listing.gap.take_if(|gap| *gap == Gap::NotCaptured);
        machines.extend(survey.take(listing));
    }
    let claimed: BTreeSet<ObjectId> = machines
        .iter()
        .filter_map(|machine| machine.node())
        .collect();
    let plain = nodes
        .into_iter()
        .filter(|node| !claimed.contains(&node.metadata.id()));
    machines
        .into_iter()
        .map(|machine| machine_row(survey, machine))
        .chain(plain.map(|node| node_row(survey, node)))
        .collect()
}

fn state_and_role(node: &Node) -> [Cell; 2] {
    let state = if node.is_ready() { "Ready" } else { "NotReady" };
    let cordon = if node.spec.unschedulable {
        ", cordoned"
    } else {
        ""
    };
    [
        Cell::of(format!("{state}{cordon}")),
        Cell::of(if node.is_control_plane() {
            "control plane"
        } else {
            "worker"
        }),
    ]
}

fn machine_row(survey: &TableContext, machine: &Machine) -> Row {
    let meta = &machine.metadata;
    let node = machine.node().map(|id| survey.case.get::<Node>(&id));
    let [state, role] = match &node {
        Some(Known::Present(node)) => state_and_role(node),
        Some(Known::Absent) => ["missing", ""].map(Cell::of),
        Some(Known::Unseen(_)) => ["unseen", ""].map(Cell::of),
        None => ["no node", ""].map(Cell::of),
    };
    let node_name = Cell::of(machine.node().map(|id| id.name).unwrap_or_default());
    let phase = Cell::state(meta, &machine.status.phase);
    let mut row = Row::of(
        meta,
        vec![
            Cell::of(&meta.name),
            Cell::of("Machine"),
            phase,
            node_name,
            state,
            role,
            Cell::protected(meta),
            Cell::age(meta),
        ],
    );
    match node {
        _ if meta.is_terminating() => {}
        _ if machine.status.phase == "Failed" => row.mark(
            RowHealth::Troubled,
            "This Machine has failed, and its controller no longer retries.",
        ),
        Some(Known::Present(node)) => judge_node(survey, &mut row, node),
        Some(Known::Absent) => {
            row.mark(RowHealth::Troubled, "The node of this Machine is missing.")
        }
        Some(Known::Unseen(gap)) => row.mark(
            RowHealth::Unknown,
            format!("The node of this Machine could not be read ({gap})."),
        ),
        None => row.mark(
            RowHealth::Changing,
            "No node has joined for this Machine yet.",
        ),
    }
    survey.judge(&mut row, &meta.id());
    row
}

fn node_row(survey: &TableContext, node: &Node) -> Row {
    let (meta, [state, role]) = (&node.metadata, state_and_role(node));
    let name = Cell::of(&meta.name);
    let mut row = Row::of(
        meta,
        vec![
            name.clone(),
            Cell::of("Node"),
            Cell::state(meta, "Active"),
            name,
            state,
            role,
            Cell::protected(meta),
            Cell::age(meta),
        ],
    );
    judge_node(survey, &mut row, node);
    row
}

fn judge_node(survey: &TableContext, row: &mut Row, node: &Node) {
    row.is_system = node.is_control_plane();
    if !node.is_ready() {
        let message = node
            .status
            .conditions
            .named("Ready")
            .and_then(|condition| condition.message.non_empty());
        row.mark(
            RowHealth::Changing,
            message.map_or("The node is not Ready.", |message| message.as_str()),
        );
    }
    let id = node.metadata.id();
    if survey.findings.contains_key(&id) && !row.health.eq(&RowHealth::Blocked) {
        row.other_subject = Some(id.clone().into());
    }
    survey.judge(row, &id);
}

fn detail(survey: &TableContext, row: &mut Row) {
    let case = survey.case;
    let machine = (row.id.kind != kind::NODE)
        .then(|| case.get::<Machine>(&row.id).present())
        .flatten();
    if let Some(hooks) = machine.map(|machine| &machine.spec.lifecycle_hooks) {
        for hook in hooks.pre_drain.iter().chain(&hooks.pre_terminate) {
            row.note(
                None,
                format!("Lifecycle hook {}, owned by {}.", hook.name, hook.owner),
            );
        }
    }
    let node = machine.map_or(Some(row.id.clone()), Machine::node);
    if let Some(node) = node.and_then(|id| case.get::<Node>(&id).present()) {
        if let Some(version) = node.status.node_info.kubelet_version.non_empty() {
            row.note(None, format!("Kubelet {version}."));
        }
        for taint in &node.spec.taints {
            row.note(None, format!("Taint {} ({:?}).", taint.key, taint.effect));
        }
    }
}
