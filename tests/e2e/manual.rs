//! The sessions with which the manual's task pages open. `UNWEDGE_RECORD=1` rewrites them.

use std::path::Path;

use regex::Regex;
use serde_json::json;

use crate::harness::{self, Product, pod};

/// Runs the session's command on a terminal of 80 columns, and compares what it prints with the page.
fn holds(page: &str, session: &str, product: &Product, flags: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("docs")
        .join(page);
    let text = std::fs::read_to_string(&path).unwrap();
    let opening = format!("<!-- session: {session} -->\n```console\n$ unwedge ");
    let (line, rest) = text
        .split_once(&opening)
        .and_then(|(_, rest)| rest.split_once('\n'))
        .expect("the session is there");
    let (shown, _) = rest.split_once("```").expect("the session ends");
    let mut terminal = product.terminal(&format!("{line} {flags}"), 80, 100);
    terminal.wait_for_exit();
    let printed: String = terminal
        .text()
        .trim_end()
        .lines()
        .map(|line| line.trim_end().to_owned() + "\n")
        .collect();
    if std::env::var_os("UNWEDGE_RECORD").is_some() {
        let before = &text[..text.len() - rest.len()];
        return std::fs::write(path, [before, &printed, &rest[shown.len()..]].concat()).unwrap();
    }
    // Ages and the version of Kubernetes differ from run to run.
    let varying = Regex::new("[0-9]+[sm] ago|Kubernetes 1[.][0-9]+").unwrap();
    let words = |text: &str| {
        varying
            .replace_all(&text.split_whitespace().collect::<Vec<_>>().join(" "), "…")
            .into_owned()
    };
    assert!(
        words(&printed) == words(shown),
        "{page} is out of date. The program prints:\n{printed}"
    );
}

#[test]
fn the_sessions_from_demos() {
    for (page, demo) in [
        ("will-not-start.md", "corefile-typo"),
        ("will-not-delete.md", "claim-in-use"),
    ] {
        holds(
            page,
            demo,
            &Product::offline(),
            &format!(
                "--from '{}/assets/demos/{demo}.unwedge'",
                env!("CARGO_MANIFEST_DIR")
            ),
        );
    }
}

#[test]
fn the_session_before_a_drain() {
    let Some(cluster) = harness::fresh() else {
        return;
    };
    // The pods of the cluster's own workloads could be anywhere, so they are kept off the node.
    let cordon =
        |is_on: bool| cluster.patch("node/node-a", json!({"spec": {"unschedulable": is_on}}));
    cordon(true);
    harness::until("the node is empty", || {
        let mut pods = cluster.list("pods");
        pods.retain(|it| {
            it["spec"]["nodeName"] == "node-a"
                && it["metadata"]["ownerReferences"][0]["kind"] != "DaemonSet"
        });
        for pod in &pods {
            let [namespace, name] =
                ["namespace", "name"].map(|it| pod["metadata"][it].as_str().unwrap());
            drop(cluster.request(
                "DELETE",
                &format!("/api/v1/namespaces/{namespace}/pods/{name}"),
                None,
            ));
        }
        pods.is_empty()
            && cluster
                .list("pods")
                .iter()
                .all(|it| it["status"]["phase"] == "Running")
    });
    cordon(false);
    harness::until("the cluster is healthy", || cluster.is_healthy());
    cluster.running_pod("shop/debug", json!({"nodeName": "node-a"}));
    let on_a = json!([{"weight": 100, "preference": {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["node-a"]}]}}]);
    let ledger = pod(
        "shop/ledger",
        json!({"affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": on_a}}}),
    );
    let (metadata, selector) = (
        &ledger["metadata"],
        json!({"matchLabels": {"app": "ledger"}}),
    );
    let template = json!({"metadata": {"labels": metadata["labels"]}, "spec": ledger["spec"]});
    cluster.apply(json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": metadata, "spec": {"selector": selector, "template": template}}));
    cluster.await_object("statefulset/shop/ledger", |it| {
        it["status"]["availableReplicas"] == 1
    });
    cluster.apply(json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": {"minAvailable": 1, "selector": selector}}));
    cluster.await_object("poddisruptionbudgets/shop/ledger", |it| {
        it["status"]["currentHealthy"] == 1
    });
    holds("before-you-act.md", "drain", &cluster.product(), "");
}

#[test]
fn the_session_on_a_fleet() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let closed = cluster.plane.proxy();
    closed.reject_connections();
    let address = |index| {
        if index % 2 == 0 {
            closed.address()
        } else {
            cluster.plane.address()
        }
    };
    let contexts: Vec<_> = (1..=5)
        .map(|index| (format!("edge-{index}"), address(index)))
        .collect();
    let product = Product::offline();
    let kubeconfig = product.write(
        "fleet.kubeconfig",
        cluster.plane.kubeconfig_of_fleet(&contexts),
    );
    holds(
        "many-clusters.md",
        "fleet",
        &product.kubeconfig(kubeconfig),
        "",
    );
}
