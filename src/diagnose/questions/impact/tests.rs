//! Previews on small clusters.

use super::*;
use crate::diagnose::facts::resolve::resolve;
use crate::diagnose::rules::deletion::scenes::*;

fn preview(cluster: &Fixture, targets: &[&str], cascade: Cascade) -> Impact {
    cluster.examine(|case| {
        let ids: Vec<_> = targets
            .iter()
            .map(|typed| resolve(case, &typed.parse().unwrap()).unwrap())
            .collect();
        impact(case, &ids, PreviewedOperation::Delete(cascade))
    })
}

fn of(cluster: &Fixture, target: &str) -> Impact {
    preview(cluster, &[target], Cascade::Background)
}

/// The names, those of held objects in brackets.
fn deleted(impact: &Impact) -> String {
    let name = |it: &Deleted| {
        if it.is_held {
            format!("({})", it.object.name)
        } else {
            it.object.name.to_string()
        }
    };
    impact
        .deleted
        .iter()
        .map(name)
        .collect::<Vec<_>>()
        .join(" ")
}

fn names(effects: &[AffectedObject]) -> Vec<&str> {
    effects
        .iter()
        .map(|effect| effect.object.name.as_str())
        .collect()
}

fn lost(impact: &Impact) -> Vec<&str> {
    impact
        .data_loss
        .iter()
        .map(|loss| loss.object.name.as_str())
        .collect()
}

fn broken(impact: &Impact) -> Vec<&str> {
    impact
        .broken
        .iter()
        .map(|broken| broken.effect.object.name.as_str())
        .collect()
}

/// `a` owns `b`, which owns `c`. `shared` belongs to `a` and `z`.
fn family() -> Fixture {
    Fixture::healthy()
        .set("ConfigMap/shop/a", "metadata: {}")
        .set("Secret/shop/z", "metadata: {}")
        .owned("ConfigMap/shop/b", &["v1 ConfigMap a"])
        .owned("ConfigMap/shop/c", &["v1 ConfigMap b"])
        .owned("ConfigMap/shop/shared", &["v1 ConfigMap a", "v1 Secret z"])
}

#[test]
fn a_dependent_goes_with_its_last_owner() {
    let one = of(&family(), "cm/shop/a");
    assert_eq!(
        (deleted(&one).as_str(), names(&one.kept)),
        ("a b c", vec!["shared"])
    );
    assert_eq!(
        deleted(&preview(
            &family(),
            &["cm/shop/a", "secret/shop/z"],
            Cascade::Background
        )),
        "a z b shared c"
    );
    assert_eq!(
        deleted(&of(&family().without("Secret/shop/z"), "cm/shop/a")),
        "a b shared c"
    );
}

#[test]
fn what_could_not_be_listed_is_stated() {
    let impact = of(&family().forbidding(kind::SECRET), "cm/shop/a");
    assert!(!impact.is_complete && impact.unseen[0].resource == "secrets");
    assert!(impact.kept[0].reason.contains("could not be read"));
    assert!(of(&family(), "cm/shop/a").is_complete);
}

#[test]
fn orphaning_is_by_flag_by_finalizer_or_by_kind() {
    assert_eq!(
        deleted(&preview(&family(), &["cm/shop/a"], Cascade::Orphan)),
        "a"
    );
    let marked = family().set("ConfigMap/shop/b", "metadata: {finalizers: [orphan]}");
    assert_eq!(deleted(&of(&marked, "cm/shop/a")), "a b");
    assert_eq!(deleted(&of(&marked, "cm/shop/b")), "b c");
    let job = Fixture::healthy()
        .set("Job/shop/run", "metadata: {}")
        .owned("Pod/shop/worker", &["batch/v1 Job run"]);
    assert_eq!(deleted(&of(&job, "job/shop/run")), "run worker");
    assert_eq!(
        deleted(&preview(&job, &["job/shop/run"], Cascade::Unset)),
        "run"
    );
}

#[test]
fn a_loop_of_owners_ends() {
    assert_eq!(
        deleted(&of(
            &family().owned("ConfigMap/shop/a", &["v1 ConfigMap c"]),
            "cm/shop/b"
        )),
        "b c a"
    );
}

#[test]
fn what_waits_behind_a_finalizer_depends_on_the_cascade() {
    let cluster = family().set(
        "ConfigMap/shop/b",
        "metadata: {finalizers: [example.com/cleanup]}",
    );
    assert_eq!(deleted(&of(&cluster, "cm/shop/a")), "a (b) (c)");
    let foreground = preview(&cluster, &["cm/shop/a"], Cascade::Foreground);
    assert_eq!(
        (deleted(&foreground).as_str(), names(&foreground.stuck)),
        ("(a) (b) c", vec!["b"])
    );
}

#[test]
fn a_claim_takes_its_data_unless_that_is_retained() {
    for (policy, gone, lost) in [
        ("Delete", "data disk", 1),
        ("Recycle", "data", 1),
        ("Retain", "data", 0),
    ] {
        let impact = of(&bound_claim(policy), "pvc/shop/data");
        assert_eq!(
            (deleted(&impact).as_str(), impact.data_loss.len()),
            (gone, lost),
            "{policy}"
        );
    }
    assert_eq!(
        lost(&of(
            &bound_claim("Retain").forbidding(kind::PV),
            "pvc/shop/data"
        )),
        ["disk"]
    );
    let in_use = of(&bound_claim("Delete").in_use(), "pvc/shop/data");
    assert_eq!(
        (deleted(&in_use).as_str(), lost(&in_use)),
        ("(data) (disk)", vec!["disk"])
    );
}

#[test]
fn an_operator_that_goes_with_its_objects_wedges_the_namespace() {
    let cluster = Fixture::healthy()
        .deployed("shop/widget-operator")
        .set(WIDGET, "metadata: {finalizers: [example.com/cleanup]}");
    let impact = of(&cluster, "ns/shop");
    assert_eq!(names(&impact.stuck), ["orders"]);
    assert!(deleted(&impact).starts_with("(shop) "));
    assert!(of(&cluster, WIDGET).stuck.is_empty());
}

#[test]
fn a_webhook_that_loses_its_backend_breaks_a_phase_and_holds_the_namespace() {
    let cluster = Fixture::healthy()
        .deployed("shop/guard")
        .set("Service/shop/guard", "spec: {selector: {app: guard}}");
    let impact = of(
        &cluster
            .set(WIDGET, "metadata: {}")
            .guarded("DELETE", "widgets"),
        "ns/shop",
    );
    assert_eq!(
        (names(&impact.stuck), impact.broken[0].phase.0.as_str()),
        (vec!["orders"], "extensions")
    );
}

#[test]
fn deleting_every_namespace_spares_only_those_that_the_server_keeps() {
    let all = [
        "ns/default",
        "ns/kube-system",
        "ns/kube-flannel",
        "ns/kube-node-lease",
        "ns/shop",
    ];
    let impact = preview(&bound_claim("Delete"), &all, Cascade::Background);
    let phases: Vec<_> = impact
        .broken
        .iter()
        .map(|broken| broken.phase.0.as_str())
        .collect();
    assert_eq!(
        (names(&impact.refused), phases),
        (vec!["default", "kube-system"], vec!["bootstrap", "network"])
    );
    assert_eq!(
        (lost(&impact), names(&impact.returning)),
        (vec!["disk"], vec!["kube-node-lease"])
    );
}

#[test]
fn a_replica_comes_back_and_breaks_nothing() {
    let impact = of(&Fixture::healthy(), "rs/kube-system/coredns-7d4");
    assert_eq!(
        names(&impact.returning),
        ["coredns-7d4", "coredns-a", "coredns-b"]
    );
    assert!(impact.broken.is_empty());
    assert_eq!(
        of(&Fixture::healthy(), "sa/kube-system/coredns").broken[0]
            .phase
            .0,
        "dns"
    );
}

#[test]
fn a_machine_takes_its_node_its_pods_and_its_local_volumes() {
    let cluster = machine().set("PersistentVolume/local", PINNED);
    let impact = of(&cluster, MACHINE);
    assert_eq!(deleted(&impact), "worker node-a coredns-a flannel-a");
    assert_eq!(
        (lost(&impact), names(&impact.returning)),
        (vec!["local", "worker"], vec!["coredns-a"])
    );
    assert_eq!(
        names(&of(&with_budget(cluster, 1, 0), MACHINE).stuck),
        ["worker"]
    );
}

#[test]
fn the_text_leads_with_what_cannot_be_undone() {
    let cluster = bound_claim("Delete")
        .deployed("shop/widget-operator")
        .set(WIDGET, "metadata: {finalizers: [example.com/cleanup]}");
    let impact = preview(
        &cluster,
        &["ns/shop", "ns/kube-flannel", "ns/default"],
        Cascade::Background,
    );
    insta::assert_snapshot!(crate::output::impact::text(
        &impact,
        None,
        crate::output::Style::default()
    ));
}

#[test]
fn the_last_pod_of_a_deleted_claim_takes_its_disk_and_one_of_two_only_brings_that_nearer() {
    let one = deleted_claim("Delete").in_use();
    let impact = of(&one, "pod/shop/db");
    assert_eq!(
        (deleted(&impact).as_str(), lost(&impact)),
        ("db data disk", vec!["disk"])
    );
    let impact = of(
        &one.running("shop/copy", "node-a").mounting("copy"),
        "pod/shop/db",
    );
    assert!(
        lost(&impact).is_empty() && impact.remarks[0].contains("closer to finishing"),
        "{impact:?}"
    );
}

#[test]
fn what_only_breaks_is_named_too() {
    let signer = "spec: {template: {spec: {serviceAccountName: signer, volumes: [{secret: {secretName: keys}}]}}}";
    let cluster = with_operator(bound_claim("Retain"), "update")
        .set(WIDGET, "metadata: {finalizers: [example.com/cleanup]}")
        .deployed("shop/signer")
        .set("Deployment/shop/signer", signer)
        .set("Secret/shop/keys", "metadata: {}")
        .set("ServiceAccount/shop/signer", "metadata: {}")
        .set("CSIDriver/acme.csi.example.com", "metadata: {}")
        .running("shop/bare", "node-a")
        .set("PersistentVolume/disk", PINNED);
    for (target, victims) in [
        ("secret/shop/keys", &["signer"][..]),
        ("sa/shop/signer", &["signer"]),
        ("node/node-a", &["bare", "disk"]),
        ("ns/ops", &["orders"]),
        ("csidriver/acme.csi.example.com", &["data"]),
        ("deployment/shop/signer", &[]),
    ] {
        assert_eq!(broken(&of(&cluster, target)), victims, "{target}");
    }
}

#[test]
fn a_job_replaces_a_pod_only_within_its_backoff_limit() {
    let returning = |limit| {
        let cluster = Fixture::healthy()
            .set("Job/shop/run", &format!("spec: {{backoffLimit: {limit}}}"))
            .running("shop/run", "node-a")
            .owned("Pod/shop/run", &["batch/v1 Job run"]);
        of(&cluster, "pod/shop/run").returning.len()
    };
    assert_eq!([0, 1].map(returning), [0, 1]);
}
