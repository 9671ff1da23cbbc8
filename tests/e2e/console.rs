//! The console on a real control plane.

use serde_json::json;

use crate::harness::{self, Cluster, Part, Terminal};

const ACCOUNT: &str = "sa/kube-system/coredns";

fn lose_the_dns_account(cluster: &Cluster) {
    cluster.delete(ACCOUNT);
    cluster.delete_all("pods/kube-system?labelSelector=k8s-app%3Dkube-dns");
}

fn await_header(console: &Terminal, text: &str) -> String {
    console.wait_until(&format!("{text} in its first line"), |screen| {
        screen
            .lines()
            .next()
            .is_some_and(|line| line.contains(text))
    })
}

#[test]
fn it_names_a_root_unasked_follows_its_repair_and_rides_out_an_outage() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    lose_the_dns_account(&cluster);
    let product = cluster.product();
    product.write("config/unwedge/config.toml", "bell = true");
    let console = product.terminal("", 80, 24);
    console.wait_until("the root", |screen| {
        screen.lines().any(|line| {
            line.contains("› ")
                && line.contains("ServiceAccount kube-system/coredns")
                && line.contains("◀ root")
        })
    });
    await_header(&console, "BLOCKED");

    cluster.apply(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": "kube-system", "name": "coredns"}}));
    cluster.patch(
        "deploy/kube-system/coredns",
        json!({"spec": {"replicas": 3}}),
    );
    await_header(&console, "READY");
    assert!(
        console.written().contains(&b'\x07'),
        "the bell tells of the new verdict"
    );

    console.press("2");
    console.wait_until("the whole table", |screen| {
        screen.contains("PHASE") && screen.contains("kube-flannel") && !screen.contains("loading")
    });
    cluster.plane.stop(Part::ApiServer);
    let screen = console.wait_until("stale rows", |screen| {
        screen.contains("no connection") && screen.contains("Stale")
    });
    assert!(
        screen.contains("kube-flannel") && !screen.contains("live"),
        "{screen}"
    );
    cluster.plane.start(Part::ApiServer);
    cluster.namespace("after-the-outage");
    console.wait_until("live rows", |screen| {
        screen.contains("· live")
            && screen.contains("after-the-outage")
            && !screen.contains("Stale")
    });
    assert!(product.writes().is_empty());
}

#[test]
fn yaml_never_shows_a_secrets_values_or_a_clusters_escape_codes() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let namespace = cluster.own_namespace();
    let metadata = json!({"namespace": namespace, "name": "key", "annotations": {"note": "\u{1b}]0;owned\u{7}"}});
    cluster.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"password": "aHVudGVyMg=="}}));
    let product = cluster.product();
    let console = product.terminal("", 100, 30);
    console.wait_for("1 Startup");
    console.press(&format!(":yaml secret/{namespace}/key\r"));
    console.wait_for("password: (hidden)");
    let written = String::from_utf8_lossy(&console.written()).into_owned();
    assert!(!written.contains("aHVudGVyMg") && !written.contains("\u{1b}]0;"));
}

#[test]
fn a_root_cause_is_three_keys_and_a_confirmation_from_its_repair() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    lose_the_dns_account(&cluster);

    let reader = cluster.product();
    let console = reader.terminal("--readonly", 80, 24);
    console.wait_for("missing ◀ root");
    await_header(&console, "read-only");
    console.press("a");
    console.wait_for("Disabled: --readonly is set");
    console.press("\ryes\r?");
    console.wait_for("In this view");
    assert!(reader.writes().is_empty());

    let product = cluster.product();
    let console = product.terminal("", 80, 24);
    console.wait_for("missing ◀ root");
    console.press("a");
    console.wait_for("see the plan");
    console.press("\r");
    let plan = console.wait_for("type yes and press Enter");
    assert!(
        plan.contains("https://127.0.0.1") && plan.contains("admin"),
        "the server and the identity:\n{plan}"
    );
    console.press("\r\rno\r");
    console.wait_for("That did not match");
    assert!(product.writes().is_empty() && !cluster.exists(ACCOUNT));

    console.press("yes\r");
    await_header(&console, "READY");
    assert!(cluster.exists(ACCOUNT));
    console.wait_for("enter close");
    console.press("7");
    console.wait_until("its entry", |screen| {
        screen
            .lines()
            .any(|line| line.contains("Restore ServiceAccount") && line.contains("done"))
    });
}

#[test]
fn the_walkthrough_asks_for_each_step_and_ends_when_the_cluster_is_up() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    lose_the_dns_account(&cluster);
    let product = cluster.product();
    let console = product.terminal("", 160, 48);
    console.wait_for("missing ◀ root");
    console.press("w");
    console.wait_for("type yes and press Enter");
    assert!(product.writes().is_empty());
    // A controller in back-off may need a nudge as a further step.
    let asks = |screen: &str| screen.lines().any(|line| line.trim() == ">");
    while asks(&console.wait_until("a question or the end", |screen| {
        asks(screen) || screen.contains("enter close")
    })) {
        let before = product.writes().len();
        console.press("yes\r");
        console.wait_until("the step's write", |screen| {
            product.writes().len() > before || screen.contains("enter close")
        });
    }
    await_header(&console, "READY");
}
