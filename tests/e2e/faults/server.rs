//! A server that forgets, changes its kinds, floods the console, or lets it list but not watch.

use std::thread::scope;

use serde_json::{Value, json};

use super::Watcher;
use crate::harness::{self, PodFault, Product, Scope, pod};

fn requests(product: &Product, verb: &str, resource: &str) -> Vec<String> {
    let reads = product.reads().into_iter();
    reads
        .filter(|read| read.verb == verb && read.resource == resource)
        .map(|read| read.uri)
        .collect()
}

/// Events are watched in etcd itself, where other kinds have a cache that keeps its history.
#[test]
fn a_watch_that_is_answered_with_410_gone_starts_over() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let watcher = Watcher::open(&cluster, cluster.product());
    let fault = PodFault::Waiting("CreateContainerConfigError".into(), "no settings".into());
    cluster.kubelet.afflict("shop/crash-waiting", fault);
    cluster.apply(pod("shop/crash-waiting", json!({"nodeName": "node-a"})));
    let complain = |message: &str| {
        cluster.apply(json!({
            "apiVersion": "v1", "kind": "Event", "metadata": {"namespace": "shop", "name": "complaint"},
            "involvedObject": {"kind": "Pod", "namespace": "shop", "name": "crash-waiting"},
            "type": "Warning", "message": message,
        }));
        watcher.console.wait_for(message);
    };
    complain("BeforeCompaction");

    let listed = requests(&watcher.product, "list", "events").len();
    harness::until("the events are listed again", || {
        cluster.plane.compact_etcd();
        requests(&watcher.product, "list", "events").len() > listed
    });
    let is_gone = |uri: &String| {
        cluster
            .request("GET", uri, None)
            .is_ok_and(|event| event["object"]["code"] == 410)
    };
    assert!(
        requests(&watcher.product, "watch", "events")
            .iter()
            .any(is_gone)
    );
    complain("AfterCompaction");
    watcher.agrees_with_check(&["crash-waiting"]);
    watcher.mend("crash-waiting");
}

#[test]
fn what_a_restored_etcd_has_forgotten_leaves_the_screen() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let backup = cluster.plane.save_etcd();
    let watcher = Watcher::open(&cluster, cluster.product());
    watcher.crash("crash-forgotten");
    watcher.agrees_with_check(&["crash-forgotten"]);
    cluster.plane.restore_etcd(&backup);
    watcher.crash("crash-later");
    watcher.agrees_with_check(&["crash-later"]);
    watcher.mend("crash-later");
}

#[test]
fn a_kind_is_followed_as_it_comes_changes_and_goes() {
    const DEFINITION: &str = "crd/machines.cluster.x-k8s.io";
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let product = cluster.product();
    let watcher = Watcher::open(&cluster, product);
    let add_machine = |name: &str| {
        let metadata = json!({"namespace": "default", "name": name});
        cluster.apply(
            json!({"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Machine", "metadata": metadata}),
        );
        watcher.console.wait_for(name);
    };
    let lists = || requests(&watcher.product, "list", "machines").len();
    watcher.console.press("5");
    cluster.define("cluster.x-k8s.io/v1beta1", "Machine", Scope::Namespaced);
    add_machine("first-machine");

    // A changed definition gets a new cache, which ends the watches on the old one.
    let listed = lists();
    cluster.patch(
        DEFINITION,
        json!({"spec": {"names": {"shortNames": ["ma"]}}}),
    );
    harness::until("the machines are listed again", || lists() > listed);
    add_machine("second-machine");

    cluster.patch_status(
        "machine/default/first-machine",
        json!({"nodeRef": "no object"}),
    );
    watcher
        .console
        .wait_until("the readable machine alone", |screen| {
            screen.contains("Unreadable")
                && screen.contains("second-machine")
                && !screen.contains("first-machine")
        });
    let report = cluster.product().run("check -o json").report();
    let is_failed = |gap: &Value| gap["resource"] == "machines" && gap["reason"] == "failed";
    assert!(
        report.0["unseen"].as_array().unwrap().iter().any(is_failed),
        "{report}"
    );

    cluster.delete(DEFINITION);
    cluster.await_gone(DEFINITION);
    watcher
        .console
        .wait_until("no machine", |screen| !screen.contains("-machine"));
    watcher.console.press("1");
    watcher.agrees_with_check(&[]);
}

#[test]
fn keys_work_in_a_storm_and_the_console_catches_up() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let watcher = Watcher::open(&cluster, cluster.product());
    scope(|scope| {
        scope.spawn(|| cluster.plane.storm(8000, 1000));
        watcher.console.press("2");
        watcher.console.wait_for("kube-node-lease");
        watcher.crash("crash-in-storm");
    });
    assert!(cluster.get("namespace/shop")["metadata"]["annotations"]["storm"].is_string());
    // It comes on the same watch as the storm, and after all of it.
    let label = |value| {
        cluster.patch(
            "namespace/shop",
            json!({"metadata": {"labels": {"unwedge/protected": value}}}),
        )
    };
    label(json!("guard"));
    watcher.console.wait_for("as a guard");
    label(json!(null));
    watcher.console.press("1");
    watcher.agrees_with_check(&["crash-in-storm"]);
    watcher.mend("crash-in-storm");
}

#[test]
fn a_user_who_may_not_watch_sees_changes_all_the_same() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    cluster.apply(
        "
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: lister}
        rules: [{apiGroups: ['*'], resources: ['*'], verbs: [get, list]}]
        ---
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: lister}
        roleRef: {kind: ClusterRole, name: lister}
        subjects: [{kind: User, name: bob}]",
    );
    let watcher = Watcher::open(
        &cluster,
        cluster
            .product()
            .kubeconfig(cluster.plane.kubeconfig("bob")),
    );
    watcher.crash("crash-polled");
    watcher.agrees_with_check(&["crash-polled"]);
    let watches: Vec<_> = watcher
        .product
        .reads()
        .into_iter()
        .filter(|read| read.verb == "watch")
        .collect();
    assert!(
        !watches.is_empty() && watches.iter().all(|watch| watch.code != Some(200)),
        "{watches:?}"
    );
    watcher.mend("crash-polled");
    cluster.delete("clusterrolebinding/lister");
    cluster.delete("clusterrole/lister");
}
