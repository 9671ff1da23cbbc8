//! What changes cost on small clusters. The end-to-end tests hold the model against real controllers.

use super::*;
use crate::diagnose::facts::resolve::resolve;
use crate::diagnose::rules::deletion::scenes::*;

const PVC: &str = "PersistentVolumeClaim/shop/data";

/// Each loss as `name:timing`. `change` gets the object that is named.
fn cost_of(cluster: &Fixture, object: &str, change: impl Fn(ObjectId) -> Change) -> String {
    cluster.examine(|case| {
        let id = resolve(case, &object.parse().unwrap()).unwrap();
        let losses = cost(case, &[change(id)], Reach::Everything).losses;
        losses
            .iter()
            .map(|loss| format!("{}:{:?}", loss.object.name, loss.timing))
            .collect::<Vec<_>>()
            .join(" ")
    })
}

fn deleting(cluster: &Fixture, object: &str) -> String {
    cost_of(cluster, object, |id| Change::delete(&id))
}

fn reviving(cluster: &Fixture, workload: &str) -> String {
    cost_of(cluster, workload, |id| Change::revive(&id))
}

fn finalizing(cluster: &Fixture, object: &str, name: &str) -> String {
    cost_of(cluster, object, |object| Change::RemoveFinalizer {
        object,
        finalizer: name.into(),
    })
}

fn in_use() -> Fixture {
    deleted_claim("Delete")
        .running("shop/db", "node-a")
        .mounting("db")
}

#[test]
fn an_operator_lets_a_pod_go_which_lets_a_deleted_claim_go() {
    let setter = r#"{manager: keeper, fieldsV1: {"f:metadata": {"f:finalizers": {'v:"example.com/flush"': {}}}}}"#;
    let cluster = with_operator(in_use(), "update")
        .scaled_to_zero("ops/keeper")
        .deployed("shop/web")
        .deleting("Pod/shop/db", "example.com/flush")
        .set(
            "Pod/shop/db",
            &format!("metadata: {{managedFields: [{setter}]}}"),
        );
    assert_eq!(reviving(&cluster, OPERATOR), "disk:AtOnce");
    assert_eq!(reviving(&cluster, "Deployment/shop/web"), "");
}

#[test]
fn an_owner_that_is_finalized_takes_the_last_holder_along() {
    let cluster = in_use()
        .deleting(WIDGET, "example.com/cleanup")
        .owned("Pod/shop/db", &["example.com/v1 Widget orders"]);
    assert_eq!(
        finalizing(&cluster, WIDGET, "example.com/cleanup"),
        "disk:AtOnce"
    );
    let orphaning = cluster.deleting(WIDGET, "example.com/cleanup, orphan");
    assert_eq!(finalizing(&orphaning, WIDGET, "example.com/cleanup"), "");
    assert_eq!(finalizing(&orphaning, WIDGET, "orphan"), "disk:Held");
}

#[test]
fn a_released_volume_waits_only_for_its_attachment() {
    let cluster = bound_claim("Delete")
        .without(PVC)
        .set("PersistentVolume/disk", "status: {phase: Released}")
        .set(
            "VolumeAttachment/link",
            "spec: {nodeName: node-a, source: {persistentVolumeName: disk}}",
        )
        .deleting("VolumeAttachment/link", "external-attacher/acme");
    assert_eq!(
        finalizing(&cluster, "VolumeAttachment/link", "external-attacher/acme"),
        "disk:AtOnce"
    );
    assert_eq!(deleting(&cluster, "Deployment/kube-system/coredns"), "");
}

#[test]
fn a_statefulset_takes_the_claims_of_the_pods_that_it_sheds_only_if_told_to() {
    let scaling = |policy, replicas| {
        cost_of(&database(policy), "sts/shop/db", |workload| Change::Scale {
            workload,
            replicas,
        })
    };
    assert_eq!(scaling("Delete", 1), "pv-1:AtOnce");
    assert_eq!(scaling("Delete", 0), "pv-0:AtOnce pv-1:AtOnce");
    assert_eq!(
        [
            scaling("Retain", 0),
            scaling("Delete", 3),
            deleting(&database("Delete"), "pod/shop/db-1")
        ],
        [""; 3]
    );
}

#[test]
fn an_eviction_and_a_lost_node_free_what_their_pods_held() {
    assert_eq!(
        cost_of(&in_use(), "pod/shop/db", Change::Evict),
        "disk:AtOnce"
    );
    let guarded = with_budget(deleted_claim("Delete"), 1, 0).mounting("ledger");
    assert_eq!(
        cost_of(&guarded, "pod/shop/ledger", Change::Evict),
        "disk:Held"
    );
    let silent = in_use().with_silent("node-a");
    assert_eq!(deleting(&silent, "pod/shop/db"), "disk:Held");
    assert_eq!(
        cost_of(&silent, "node/node-a", |node| Change::NodeLost(node.name)),
        "disk:AtOnce"
    );
    assert_eq!(
        [
            deleting(&silent, "node/node-a"),
            deleting(&silent, "node/node-b")
        ],
        ["disk:AtOnce", ""]
    );
}

#[test]
fn opt_outs_are_read_from_the_object() {
    const SYNC: &str = "Kustomization.kustomize.toolkit.fluxcd.io/shop/sync";
    let labels =
        "{kustomize.toolkit.fluxcd.io/name: sync, kustomize.toolkit.fluxcd.io/namespace: shop}";
    let cluster = bound_claim("Delete").set(PVC, &format!("metadata: {{labels: {labels}}}")).set(
        SYNC,
        "metadata: {finalizers: [finalizers.fluxcd.io]}, status: {inventory: {entries: [{id: shop_data__PersistentVolumeClaim}]}}",
    );
    for (spec, lost) in [
        ("prune: true", true),
        ("prune: false", false),
        ("prune: false, deletionPolicy: Delete", true),
        ("prune: true, deletionPolicy: Orphan", false),
        ("prune: true, suspend: true", false),
    ] {
        let cost = deleting(
            &cluster.clone().set(SYNC, &format!("spec: {{{spec}}}")),
            SYNC,
        );
        assert_eq!(
            (cost.contains("sync"), cost.contains("disk:AtOnce")),
            (lost, lost),
            "{spec}: {cost}"
        );
    }
    let spared = cluster.set(SYNC, "spec: {prune: true}").set(
        PVC,
        "metadata: {annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}}",
    );
    assert!(!deleting(&spared, SYNC).contains("disk"));
}

#[test]
fn an_annotation_on_the_object_overrules_one_on_its_namespace() {
    const DB: &str = "DBInstance.rds.services.k8s.aws/shop/db";
    let cluster = Fixture::healthy().set(
        DB,
        "metadata: {finalizers: [finalizers.rds.services.k8s.aws/DBInstance]}",
    );
    let retained = cluster.clone().set(
        "Namespace/shop",
        "metadata: {annotations: {rds.services.k8s.aws/deletion-policy: retain}}",
    );
    let overruled = retained.clone().set(
        DB,
        "metadata: {annotations: {services.k8s.aws/deletion-policy: delete}}",
    );
    assert_eq!(
        [&cluster, &retained, &overruled].map(|it| deleting(it, DB)),
        ["db:AtOnce", "", "db:AtOnce"]
    );
}

#[test]
fn a_storage_system_takes_its_volumes_whatever_their_policy() {
    const CEPH: &str = "CephCluster.ceph.rook.io/rook/ceph";
    const POOL: &str = "CephBlockPool.ceph.rook.io/rook/pool";
    let cluster = bound_claim("Retain")
        .set(
            "PersistentVolume/disk",
            "spec: {csi: {driver: rook.rbd.csi.ceph.com}}",
        )
        .deployed("rook/rook-ceph-operator")
        .deleting(CEPH, "cephcluster.ceph.rook.io")
        .set(POOL, "metadata: {}");
    assert_eq!(deleting(&cluster, POOL), "disk:AtOnce ceph:AtOnce");
    let remedies = cluster.why(CEPH).findings[0].remedies.clone();
    assert!(
        remedies[0].summary.starts_with("To keep") && remedies[0].destroys.is_empty(),
        "{remedies:?}"
    );
}

#[test]
fn what_is_unseen_is_a_gap_unless_it_lies_outside_the_namespace_of_the_change() {
    let gaps = |cluster: Fixture| {
        let pod = ObjectId::new(kind::POD, "shop", "db");
        cluster.forbidding(kind::PV).examine(|case| {
            cost(case, &[Change::delete(&pod)], Reach::Everything)
                .gaps
                .len()
        })
    };
    assert!(gaps(in_use()) > 0);
    assert_eq!(gaps(Fixture::healthy().running("shop/db", "node-a")), 0);
}

#[test]
fn a_very_long_line_of_owners_is_followed_to_its_end() {
    let link = |n: usize| {
        format!(
            "{{id: ConfigMap/shop/c{}, metadata: {{ownerReferences: [{{apiVersion: v1, kind: ConfigMap, name: c{n}, uid: c{n}}}]}}}}",
            n + 1
        )
    };
    let line = (0..600).map(link).collect::<Vec<_>>().join("\n---\n");
    let cluster = bound_claim("Delete")
        .set("ConfigMap/shop/c0", "metadata: {}")
        .with(&line)
        .owned(PVC, &["v1 ConfigMap c600"]);
    assert_eq!(deleting(&cluster, "cm/shop/c0"), "disk:AtOnce");
}
