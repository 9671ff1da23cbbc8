//! Each table on a small cluster: what comes first, and with what reason.

use super::*;
use crate::diagnose::fixture::Fixture;
use crate::diagnose::questions::check::check;
use crate::diagnose::vocabulary::Depth;
use crate::model::{Connection, Observation, Outage, Query, SourceId, Want, kind};

fn table_of(fixture: &Fixture, subject: TableKind, outlook: TableOptions) -> Table {
    fixture.examine(|case| {
        table(
            case,
            &check(case, Depth::Watched),
            subject,
            &TableOptions {
                visible: 0..40,
                ..outlook
            },
        )
    })
}

fn first(fixture: &Fixture, subject: TableKind) -> Row {
    table_of(fixture, subject, TableOptions::default())
        .rows
        .remove(0)
}

fn names(table: &Table) -> Vec<&str> {
    table.rows.iter().map(|row| row.id.name.as_str()).collect()
}

const PVC: &str = "
    id: PersistentVolumeClaim/shop/data
    spec: {volumeName: disk}
    status: {phase: Bound}
    ---
    id: PersistentVolume/disk
    spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data}}
    status: {phase: Bound}
    ---
    id: Pod/shop/db
    spec: {nodeName: node-a, volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}
    status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}";

#[test]
fn a_healthy_cluster_has_no_row_in_trouble() {
    for subject in TableKind::ALL
        .into_iter()
        .filter(|it| *it != TableKind::Workloads)
    {
        let table = table_of(
            &Fixture::healthy().with(PVC),
            subject,
            TableOptions::default(),
        );
        assert!(!table.rows.is_empty(), "{subject:?}");
        for row in &table.rows {
            assert!(row.health >= RowHealth::Fine, "{row:?}");
            assert_eq!(row.cells.len(), subject.columns().len(), "{row:?}");
        }
    }
}

#[test]
fn a_missing_account_comes_first_with_who_needs_it() {
    let fixture = Fixture::healthy()
        .without("ServiceAccount/kube-system/coredns")
        .without("Pod/kube-system/coredns*");
    let row = first(&fixture, TableKind::Accounts);
    assert_eq!(
        (row.id.name.as_str(), row.health),
        ("coredns", RowHealth::Blocked)
    );
    assert!(
        row.cells.contains(&Cell::of("Missing"))
            && row.cells.contains(&Cell::of("Deployment coredns")),
        "{row:?}"
    );

    let row = first(&fixture, TableKind::Controllers);
    assert!(
        row.cells.contains(&Cell::of("0/2")),
        "the status says 2/2, and the pods are counted: {row:?}"
    );
    assert_eq!(row.reason, "ServiceAccount kube-system/coredns: missing");
}

#[test]
fn a_controller_without_its_binding_says_what_it_lacks() {
    let binding = "system:controller:replicaset-controller";
    let row = first(
        &Fixture::healthy().without(&format!("ClusterRoleBinding/{binding}")),
        TableKind::Controllers,
    );
    assert_eq!(
        (row.health, row.subject().clone()),
        (
            RowHealth::Troubled,
            ObjectId::cluster(kind::CLUSTER_ROLE_BINDING, binding)
        )
    );
    assert!(
        row.notes
            .iter()
            .any(|note| note.text.starts_with("Missing permissions") && note.text.contains("pods")),
        "{:?}",
        row.notes
    );
}

#[test]
fn a_claim_shows_its_policy_and_its_pods_and_never_none_for_unseen_pods() {
    let fixture = Fixture::healthy().with(PVC);
    let cells = first(&fixture, TableKind::Volumes).cells;
    assert!(
        cells.contains(&Cell::of("Delete")) && cells.contains(&Cell::of("db")),
        "{cells:?}"
    );
    let blind = fixture.without("Pod/shop/db").forbidding(kind::POD);
    assert_eq!(
        first(&blind, TableKind::Volumes).cells.last(),
        Some(&Cell::of("unseen (forbidden)"))
    );
}

#[test]
fn a_machine_stands_for_its_node() {
    let machine =
        "id: Machine/machines/worker-1\nstatus: {phase: Running, nodeRef: {name: node-a}}";
    assert_eq!(
        names(&table_of(
            &Fixture::healthy().with(machine),
            TableKind::Machines,
            TableOptions::default()
        )),
        ["worker-1", "node-b"]
    );
}

#[test]
fn filters_and_orders_apply_to_every_cell() {
    let table = |filter: &str, sort, reversed| {
        table_of(
            &Fixture::healthy(),
            TableKind::Namespaces,
            TableOptions {
                filter: filter.into(),
                sort,
                reversed,
                ..TableOptions::default()
            },
        )
    };
    assert_eq!(
        names(&table("KUBE !node yes", None, false)),
        ["kube-public", "kube-system"]
    );
    assert_eq!(names(&table("!kube", Some(0), true)), ["shop", "default"]);
}

#[test]
fn rows_from_before_an_outage_are_kept_and_marked_stale() {
    let fixture = Fixture::healthy()
        .observing(Observation::Connection(
            SourceId::Api,
            Connection::Down {
                outage: Outage::Refused,
                detail: Text::default(),
            },
        ))
        .observing(Observation::Failed {
            want: Want::Objects(Query::all(kind::NAMESPACE)),
            gap: Gap::Stale,
        });
    let table = table_of(&fixture, TableKind::Namespaces, TableOptions::default());
    assert_eq!(
        (table.rows.len(), &table.gap, table.is_stale),
        (6, &Some(Gap::Stale), true)
    );
    assert!(
        table
            .rows
            .iter()
            .all(|row| row.health == RowHealth::Unknown)
    );
}

#[test]
fn rows_stay_stale_when_their_list_then_fails() {
    let namespaces = Want::Objects(Query::all(kind::NAMESPACE));
    let fixture = Fixture::healthy().observing(Observation::Failed {
        want: namespaces,
        gap: Gap::TimedOut,
    });
    let table = table_of(&fixture, TableKind::Namespaces, TableOptions::default());
    assert_eq!(
        (table.rows.len(), &table.gap, table.is_stale),
        (6, &Some(Gap::TimedOut), true)
    );
    assert!(
        table
            .rows
            .iter()
            .all(|row| row.health == RowHealth::Unknown)
    );
}
