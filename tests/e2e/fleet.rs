//! `--contexts`, with a cluster that is well, one that never answers, and one that asks for a login.

use serde_json::{Value, json};

use crate::harness::{self, Cluster, Product, Proxy, key};

fn fleet(cluster: &Cluster) -> (Product, Proxy) {
    let (silent, address) = (cluster.plane.proxy(), cluster.plane.address());
    silent.go_silent();
    let contexts = [
        ("edge-1", address),
        ("edge-2", address),
        ("edge-silent", silent.address()),
        ("edge-login", address),
        ("office", address),
    ];
    let mut config: Value = serde_json::from_str(
        &cluster
            .plane
            .kubeconfig_of_fleet(&contexts.map(|(name, at)| (name.to_owned(), at))),
    )
    .unwrap();
    config["users"][3]["user"] =
        json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "false"}});
    let product = Product::offline();
    let path = product.write("fleet.kubeconfig", config.to_string());
    (product.kubeconfig(path), silent)
}

#[test]
fn each_cluster_gets_its_own_verdict() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let (product, _silent) = fleet(&cluster);
    let all = product
        .run("check --contexts edge-* -o json")
        .exits(1)
        .json();
    let verdicts: Vec<String> = all["clusters"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {}", it["context"], it["verdict"]).replace('"', ""))
        .collect();
    assert_eq!(
        verdicts,
        [
            "edge-silent blocked",
            "edge-login unknown",
            "edge-1 ready",
            "edge-2 ready"
        ]
    );
    product
        .run("wait --contexts edge-?,office")
        .exits(0)
        .says("3 clusters: 3 ready");
    product
        .run("preflight restart --contexts edge-?")
        .exits(0)
        .says("(edge-1 and edge-2)");
    product
        .run("preflight drain node-x --contexts edge-?")
        .exits(3)
        .says("node-x does not exist");
    product
        .run("check --contexts edge-1,egde-2")
        .exits(2)
        .says("no context matches \"egde-2\"");
    product
        .run("restore --yes --contexts office")
        .exits(2)
        .says("Name one cluster with --context");
}

#[test]
fn enter_opens_a_cluster_and_escape_goes_back() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (product, _silent) = fleet(cluster);
    let mut console = product.terminal("--contexts office,edge-login", 80, 24);
    console.wait_for("2 clusters");
    console.press("/office");
    console.press(key::ENTER);
    console.wait_for("open cluster");
    console.press(key::ENTER);
    assert!(
        console
            .wait_for("· live")
            .lines()
            .next()
            .unwrap()
            .contains("office")
    );
    console.press(key::ESCAPE);
    console.wait_for("2 clusters");
    console.press("q");
    assert!(console.wait_for_exit().success() && console.is_restored());
}
