//! `serve` and `check --watch`: a fault as it comes and goes, up to an alert in a real Prometheus.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::harness::{
    self, Cluster, Exporter, Part, Product, Programs, eventually, http_get, until,
};

const ALERTS: &str = include_str!("../../packaging/prometheus/alerts.yaml");

fn break_dns(cluster: &Cluster) {
    cluster.patch(
        "deployment/kube-system/coredns",
        json!({"spec": {"replicas": 0}}),
    );
}

fn mend_dns(cluster: &Cluster) {
    cluster.patch(
        "deployment/kube-system/coredns",
        json!({"spec": {"replicas": 2}}),
    );
}

#[test]
fn the_manifests_are_admitted_and_their_role_raises_an_alert_that_names_the_root() {
    let Some(cluster) = harness::fresh() else {
        return;
    };
    cluster.apply(include_str!("../../assets/rbac/read.yaml"));
    cluster.apply(include_str!("../../packaging/serve.yaml"));
    cluster.await_object("deployment/unwedge/unwedge", |it| {
        it["status"]["availableReplicas"] == 1
    });
    let product = cluster
        .product()
        .kubeconfig(cluster.plane.kubeconfig_for_account("unwedge/unwedge"));
    let exporter = Exporter::start(&product, "");
    until("the cluster is ready", || {
        exporter.shows(&["unwedge_verdict", "\"ready\""])
    });

    let prometheus = Product::at(Programs::tool("prometheus", "prometheus"));
    prometheus.write("alerts.yaml", ALERTS.replace("for: 2m", "for: 0s"));
    let scrape = json!({"job_name": "unwedge", "honor_labels": true, "static_configs": [{"targets": [exporter.address]}]});
    let config = json!({"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}, "rule_files": ["alerts.yaml"], "scrape_configs": [scrape]});
    prometheus.write("prometheus.yml", config.to_string());
    let address = TcpListener::bind("127.0.0.1:0")
        .and_then(|it| it.local_addr())
        .unwrap()
        .to_string();
    let _running = prometheus.spawn(&format!("--web.listen-address={address}"));
    let firing = || {
        let answer: Value = serde_json::from_str(&http_get(&address, "/api/v1/alerts")?.1).ok()?;
        Some(
            answer["data"]["alerts"]
                .as_array()?
                .iter()
                .find(|it| it["state"] == "firing")
                .cloned(),
        )
    };
    break_dns(&cluster);
    let alert = eventually("an alert fires", || firing()?);
    assert_eq!(
        alert["annotations"],
        json!({
            "summary": "test is blocked by Deployment kube-system/coredns (scaled-to-zero)",
            "description": "For the evidence and the repair, run: unwedge why deployment/coredns -n kube-system",
        })
    );
    mend_dns(&cluster);
    until("the alert clears", || firing() == Some(None));

    cluster.plane.stop(Part::ApiServer);
    until("the outage shows", || {
        exporter.shows(&["unwedge_finding", "name=\"kube-apiserver\""])
    });
    assert_eq!(http_get(&exporter.address, "/healthz").unwrap().0, 200);
    assert!(
        http_get(&exporter.address, "/report")
            .unwrap()
            .1
            .contains("\"verdict\":\"blocked\"")
    );
    let Exporter { mut process, .. } = exporter;
    process.signal("TERM");
    process.finish().exits(0);
    assert!(product.writes().is_empty());
}

#[test]
fn a_watch_prints_a_line_as_a_root_comes_and_goes() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let product = cluster.product();
    let mut watch = product.spawn("check --watch -o json");
    watch.wait_for("\"ready\"");
    break_dns(&cluster);
    watch.wait_for("appeared");
    product
        .run("check -o prometheus")
        .exits(1)
        .says("unwedge_verdict{context=\"test\",verdict=\"blocked\"} 1");
    mend_dns(&cluster);
    watch.wait_for("cleared");
    let lines = watch.so_far().stdout;
    let event = |line| {
        serde_json::from_str::<Value>(line)
            .map(|it| [it["event"].clone(), it["finding"]["rule"].clone()])
            .unwrap()
    };
    assert_eq!(
        json!(lines.lines().map(event).collect::<Vec<_>>()),
        json!([
            ["verdict", null],
            ["appeared", "scaled-to-zero"],
            ["cleared", "scaled-to-zero"]
        ])
    );
}
