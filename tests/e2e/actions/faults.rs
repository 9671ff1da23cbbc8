//! What can go wrong around a write.

use std::sync::mpsc;

use serde_json::json;

use super::{REFUSED, history, refuses, stuck_map};
use crate::harness::{self, Cluster, Product, key};

const FIRST: &str = "quux.invalid/first";
const SECOND: &str = "quux.invalid/second";

fn finalize(namespace: &str, finalizer: &str) -> String {
    format!("finalize configmap/held -n {namespace} --finalizer {finalizer}")
}

#[test]
fn an_object_that_changes_or_is_replaced_under_a_plan_is_planned_again() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (namespace, product) = (cluster.own_namespace(), cluster.product());
    let held = stuck_map(cluster, &namespace, "held", &[FIRST, SECOND]);
    let mut terminal = product.terminal(&finalize(&namespace, FIRST), 200, 200);
    let answer = |prompts: usize, meanwhile: &dyn Fn()| {
        terminal.wait_until("the prompt", |screen| {
            screen.matches("to continue:").count() == prompts
        });
        meanwhile();
        terminal.press(&format!("held{}", key::ENTER));
    };
    answer(1, &|| {
        drop(cluster.patch(
            &held,
            json!({"metadata": {"labels": {"edited": "meanwhile"}}}),
        ))
    });
    answer(2, &|| {
        cluster.patch(&held, json!({"metadata": {"finalizers": null}}));
        stuck_map(cluster, &namespace, "held", &[FIRST, SECOND]);
    });
    assert_eq!(
        terminal.wait_for_exit().exit_code(),
        REFUSED as u32,
        "{}",
        terminal.text()
    );
    assert_eq!(terminal.text().matches("planned again").count(), 2);
    terminal.wait_for("replaced by another");
    assert_eq!(
        cluster.get(&held)["metadata"]["finalizers"],
        json!([FIRST, SECOND])
    );
    cluster.patch(&held, json!({"metadata": {"finalizers": null}}));
}

#[test]
fn a_write_whose_answer_is_lost_is_read_back_and_not_sent_again() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (namespace, proxy) = (cluster.own_namespace(), cluster.plane.proxy());
    let product = cluster.product().through(&proxy);
    let held = stuck_map(cluster, &namespace, "held", &[FIRST]);
    let api = cluster.plane.api_as("watcher", &["system:masters"]);
    proxy.lose_response_when(move || !api.exists(&held));
    product
        .run(&format!("{} --confirm held", finalize(&namespace, FIRST)))
        .exits(0)
        .says("read the object back");
    assert_eq!((proxy.lost_responses(), product.writes().len()), (1, 1));
    let entry = &history(&product)[0];
    assert_eq!(entry["results"][0]["result"], "read-back");
    assert_eq!(entry["writes"][0]["prior"]["data"]["args"], "kept");
}

#[test]
fn without_a_history_nothing_is_written() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (namespace, product) = (cluster.own_namespace(), cluster.product());
    let held = stuck_map(cluster, &namespace, "held", &[FIRST]);
    product.write("state/unwedge", "a file where the folder should be");
    refuses(
        &product,
        &format!("{} --confirm held", finalize(&namespace, FIRST)),
        "unless it can save the history",
    );
    cluster.patch(&held, json!({"metadata": {"finalizers": null}}));
}

#[test]
fn instances_that_run_at_once_lose_none_of_each_others_writes() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (namespace, here, elsewhere) = (
        cluster.own_namespace(),
        cluster.product(),
        cluster.product(),
    );
    let held = stuck_map(
        cluster,
        &namespace,
        "held",
        &[FIRST, SECOND, "quux.invalid/third", "quux.invalid/kept"],
    );
    let runs = [
        (&here, FIRST),
        (&here, SECOND),
        (&elsewhere, "quux.invalid/third"),
        (&elsewhere, FIRST),
    ];
    let running = runs.map(|(product, finalizer)| {
        product.spawn(&format!(
            "{} --confirm held",
            finalize(&namespace, finalizer)
        ))
    });
    for run in running {
        run.finish().exits(0);
    }
    assert_eq!(
        cluster.get(&held)["metadata"]["finalizers"],
        json!(["quux.invalid/kept"])
    );
    let entries = [history(&here), history(&elsewhere)];
    assert_eq!(
        entries
            .concat()
            .iter()
            .filter(|entry| entry["outcome"] == "done")
            .count(),
        3
    );
    assert!(
        entries
            .iter()
            .all(|entries| entries.iter().zip(1..).all(|(entry, id)| entry["id"] == id))
    );
    cluster.patch(&held, json!({"metadata": {"finalizers": null}}));
}

/// Called on the cluster that has the policy. Protecting an account is two writes: to it, and to its namespace.
pub fn a_killed_run_shows_in_the_history_and_is_rolled_back_or_finished(cluster: &Cluster) {
    let namespace = cluster.own_namespace();
    let (account, guard) = (
        format!("serviceaccount/{namespace}/default"),
        format!("namespace/{namespace}"),
    );
    let label =
        |object: &str| cluster.get(object)["metadata"]["labels"]["unwedge/protected"].clone();
    let (proxy, protect) = (cluster.plane.proxy(), format!("protect {account} --yes"));
    let product: Product = cluster.product().through(&proxy);
    let kill_after_first_write = || {
        let ((written, is_written), (killed, is_killed)) = (mpsc::channel(), mpsc::channel());
        let (api, watched) = (
            cluster.plane.api_as("watcher", &["system:masters"]),
            account.clone(),
        );
        proxy.lose_response_when(move || {
            api.get(&watched)["metadata"]["labels"].is_object()
                && written.send(()).is_ok()
                && is_killed.recv().is_ok()
        });
        let mut running = product.spawn(&protect);
        is_written.recv_timeout(harness::PATIENCE).unwrap();
        running.signal("KILL");
        running.finish();
        killed.send(()).unwrap();
        assert_eq!(
            (label(&account), label(&guard)),
            (json!("true"), json!(null))
        );
        assert_eq!(history(&product).last().unwrap()["outcome"], "interrupted");
    };

    kill_after_first_write();
    product.run("undo --yes").exits(0);
    assert_eq!((label(&account), label(&guard)), (json!(null), json!(null)));

    kill_after_first_write();
    product.run("check").says("partly protected");
    product.run(&protect).exits(0);
    assert_eq!(
        (label(&account), label(&guard)),
        (json!("true"), json!("guard"))
    );
}

#[test]
fn a_read_only_pattern_refuses_and_one_that_matches_nothing_is_reported() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let product = cluster.product();
    let restore = format!(
        "restore serviceaccount/robot -n {} --yes",
        cluster.own_namespace()
    );
    product.write(
        "config/unwedge/config.toml",
        "[contexts.'te*']\nreadonly = true\n[contexts.test]\nreadonly = false",
    );
    refuses(&product, &restore, "makes the context test read-only");
    assert_eq!(
        product.run("config -o json").exits(0).json()["warnings"],
        json!([])
    );

    let idle = "protect.system = ['ns/default', 'ns/absent']\n[contexts.'prod-*']\nreadonly = true";
    product.write("config/unwedge/config.toml", idle);
    let shown = product
        .run("config")
        .exits(0)
        .says("matches no context")
        .says("\"ns/absent\", which matches nothing");
    assert_eq!(shown.stdout.matches("# Warning").count(), 2);
    product.run(&restore).exits(0).says("matches no context");
}
