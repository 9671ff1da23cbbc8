//! Claims with their volumes and pods, and the volumes that have no claim.

use super::row::{Cell, Row, RowHealth, column, optional};
use super::{TableContext, TableSpec};
use crate::model::objects::{ClaimPhase, Pod, Pv, Pvc, ReclaimPolicy, VolumePhase};
use crate::model::{Known, Query, Text, kind};

pub(super) const TABLE: TableSpec = TableSpec {
    noun: "PVCs and PVs",
    columns: &[
        column("PVC"),
        column("STATE"),
        optional("PV"),
        column("RECLAIM"),
        optional("SIZE"),
        optional("PROTECTED"),
        column("USED BY"),
    ],
    rows,
    detail,
};

const USED_BY: usize = 6;

fn rows(survey: &mut TableContext) -> Vec<Row> {
    let case = survey.case;
    let claims = survey.take(case.list::<Pvc>(Query::within(kind::PVC, survey.namespace)));
    let volumes = case.all::<Pv>(kind::PV).seen;
    let mut rows: Vec<Row> = claims
        .into_iter()
        .map(|claim| claim_row(survey, claim))
        .collect();
    let is_unclaimed = |volume: &&Pv| volume.status.phase != VolumePhase::Bound;
    if survey.namespace.is_empty() {
        rows.extend(
            volumes
                .into_iter()
                .filter(is_unclaimed)
                .map(|volume| volume_row(survey, volume)),
        );
    }
    rows
}

fn policy_and_size(volume: &Pv) -> [Cell; 2] {
    let size = volume
        .spec
        .capacity
        .get("storage")
        .cloned()
        .unwrap_or_default();
    [
        Cell::of(format!("{:?}", volume.spec.reclaim_policy)),
        Cell::of(size),
    ]
}

fn claim_row(survey: &TableContext, claim: &Pvc) -> Row {
    let meta = &claim.metadata;
    let [policy, size] = match claim.volume().map(|id| survey.case.get::<Pv>(&id)) {
        Some(Known::Present(volume)) => policy_and_size(volume),
        Some(Known::Unseen(gap)) if gap.is_passing() => [Cell::Pending, Cell::Pending],
        Some(Known::Unseen(_)) => ["unseen", ""].map(Cell::of),
        Some(Known::Absent) | None => ["", ""].map(Cell::of),
    };
    let name = Cell::of(meta.id().path());
    let state = Cell::state(meta, format!("{:?}", claim.status.phase));
    let mut row = Row::of(
        meta,
        vec![
            name,
            state,
            Cell::of(&claim.spec.volume_name),
            policy,
            size,
            Cell::protected(meta),
            Cell::Pending,
        ],
    );
    match claim.status.phase {
        _ if meta.is_terminating() => {}
        ClaimPhase::Bound => {}
        ClaimPhase::Pending => row.mark(RowHealth::Changing, "This PVC has no PV yet."),
        ClaimPhase::Lost => row.mark(RowHealth::Troubled, "The PV of this PVC is missing."),
    }
    survey.judge(&mut row, &meta.id());
    row
}

fn volume_row(survey: &TableContext, volume: &Pv) -> Row {
    let (meta, [policy, size]) = (&volume.metadata, policy_and_size(volume));
    let state = Cell::state(meta, format!("{:?}", volume.status.phase));
    let name = Cell::of(format!("(PV {})", meta.name));
    let mut row = Row::of(
        meta,
        vec![
            name,
            state,
            Cell::of(&meta.name),
            policy,
            size,
            Cell::protected(meta),
            Cell::of(""),
        ],
    );
    match (volume.status.phase, volume.claim()) {
        (VolumePhase::Failed, _) => row.mark(RowHealth::Troubled, &volume.status.message),
        _ if meta.is_terminating() => {}
        (VolumePhase::Released, Some(claim)) => row.mark(
            RowHealth::Idle,
            format!("PVC {} was deleted.", claim.path()),
        ),
        _ => row.mark(RowHealth::Idle, "No PVC is bound to this PV."),
    }
    survey.judge(&mut row, &meta.id());
    row
}

fn detail(survey: &TableContext, row: &mut Row) {
    let case = survey.case;
    let Some(claim) = (row.id.kind == kind::PVC)
        .then(|| case.get::<Pvc>(&row.id).present())
        .flatten()
    else {
        return;
    };
    let pods = case.all_in::<Pod>(kind::POD, &row.id.namespace);
    let users = pods
        .seen
        .iter()
        .filter(|pod| pod.claims().any(|name| name == row.id.name));
    let names: Vec<&Text> = users.map(|pod| &pod.metadata.name).collect();
    row.cells[USED_BY] = Cell::some_of(&names, pods.gap);
    match claim
        .volume()
        .and_then(|id| case.get::<Pv>(&id).present())
        .map(|volume| volume.spec.reclaim_policy)
    {
        Some(ReclaimPolicy::Retain) => row.note(None, "The data is kept if this PVC is deleted."),
        Some(_) => row.note(
            RowHealth::Troubled,
            "The data is destroyed if this PVC is deleted.",
        ),
        None => {}
    }
}
