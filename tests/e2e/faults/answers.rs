//! An answer that is not what was asked for proves nothing.

use serde_json::json;

use crate::harness::{self, Cluster, Gateway, Product};

const STATUS: &str = r#"{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Success"}"#;
const OTHER_LIST: &str = r#"{"kind":"EventList","apiVersion":"v1","metadata":{},"items":[]}"#;

fn behind_gateway(cluster: &Cluster) -> (Gateway, Product) {
    let (gateway, product) = (Gateway::to(&cluster.plane), Product::offline());
    let kubeconfig = product.write("gateway", gateway.kubeconfig());
    (gateway, product.kubeconfig(kubeconfig))
}

fn answer(gateway: &Gateway, part: &'static str, status: u16, body: &'static str) {
    gateway.answer(move |request| request.contains(part).then(|| (status, body.into())));
}

#[test]
fn a_wrong_answer_is_no_empty_list_and_no_unserved_kind() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (gateway, product) = behind_gateway(cluster);
    let why = "why sa/coredns -n kube-system -o json --timeout 4s";
    product.run(why).exits(0);
    let nameless = r#"{"kind":"ServiceAccountList","metadata":{},"items":[{}]}"#;
    for (status, body) in [
        (429, "{}"),
        (200, "{}"),
        (200, STATUS),
        (200, OTHER_LIST),
        (200, nameless),
    ] {
        answer(&gateway, "/serviceaccounts", status, body);
        let report = product.run(why).exits(3).json();
        assert_eq!(report["unseen"][0]["resource"], "serviceaccounts", "{body}");
    }
    let unknown = "why widget/orders --timeout 4s";
    product.run(unknown).exits(2).says("has no kind");
    for body in ["{}", STATUS] {
        gateway.answer(move |request| (request == "GET /apis").then(|| (200, body.into())));
        product
            .run(unknown)
            .exits(3)
            .says("not a list of API groups");
    }
}

#[test]
fn a_wrong_answer_lets_no_write_through_and_confirms_none() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let ((gateway, product), namespace) = (behind_gateway(cluster), cluster.own_namespace());
    let metadata =
        json!({"namespace": namespace, "name": "held", "finalizers": ["quux.invalid/a"]});
    cluster.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
    let held = format!("configmap/{namespace}/held");
    cluster.delete(&held);
    let finalize = format!("finalize {held} --confirm held");
    for body in ["{}", "null", STATUS] {
        gateway.answer(move |it| {
            (it.starts_with("GET") && it.ends_with("/held")).then(|| (200, body.into()))
        });
        product.run(&finalize).exits(4).says("cannot be read");
    }
    answer(&gateway, "dryRun=All&", 200, "{}");
    product.run(&finalize).exits(4).says("dry run");
    answer(&gateway, "/held?fieldManager", 200, "{}");
    product.run(&finalize).exits(1).says("was not written");
    assert!(cluster.exists(&held));
    gateway.answer(|_| None);
    product.run(&finalize).exits(0);
}

#[test]
fn etcd_is_judged_by_livez_where_readyz_leaves_it_out() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let (gateway, product) = behind_gateway(&cluster);
    answer(
        &gateway,
        "/readyz?verbose",
        200,
        "[+]ping ok\nreadyz check passed\n",
    );
    product.run("check").exits(0);
    cluster.plane.stop(harness::Part::Etcd);
    harness::until("the API server misses etcd", || {
        cluster.request("GET", "/livez/etcd", None).is_err()
    });
    product
        .run("check -o json")
        .report()
        .has_roots(&["Component/etcd"]);
}

#[test]
fn a_hostile_answer_ends_in_a_report_that_is_plain_text() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (gateway, product) = behind_gateway(cluster);
    let (last, first, escape) = (
        "9999-12-30T22:00:00Z",
        "0000-01-01T00:00:00Z",
        "\u{1b}]0;x\u{7}\u{202e}",
    );
    let item = json!({
        "metadata": {"name": escape, "namespace": "kube-system", "creationTimestamp": first, "deletionTimestamp": last, "deletionGracePeriodSeconds": i32::MIN},
        "spec": {"replicas": i32::MAX, "leaseDurationSeconds": i64::MAX, "renewTime": last},
        "status": {"readyReplicas": i32::MIN, "conditions": [{"type": "Ready", "status": "False", "message": escape, "lastTransitionTime": last}]},
    });
    let kinds = [
        ("/nodes?", "Node"),
        ("/leases?", "Lease"),
        ("/deployments?", "Deployment"),
        ("/pods?", "Pod"),
        ("/namespaces?", "Namespace"),
    ];
    let bodies: [&(dyn Fn(&str) -> String + Sync); 3] = [
        &|kind| json!({"kind": format!("{kind}List"), "metadata": {}, "items": [item]}).to_string(),
        &|_| format!("{{\"items\":[{}", "[".repeat(100_000)),
        &|_| escape.repeat(1000),
    ];
    for body in bodies {
        let answers = kinds.map(|(part, kind)| (part, body(kind)));
        gateway.answer(move |request| {
            answers
                .iter()
                .find(|(part, _)| request.contains(part))
                .map(|(_, body)| (200, body.clone()))
        });
        let outcome = product.run("check --timeout 5s");
        assert!(matches!(outcome.code, Some(1 | 3)), "{}", outcome.stderr);
        assert!(!outcome.stdout.contains(['\u{1b}', '\u{7}', '\u{202e}']));
    }
}
