//! Guarded writes, judged by what a real control plane holds afterwards.

mod cost;
mod faults;
mod protection;
mod repairs;
mod walkthroughs;

use serde_json::{Value, json};

use crate::harness::{Cluster, Product};

const REFUSED: i32 = 4;

/// A ConfigMap that has been deleted, and that these finalizers hold. Returns its name for the harness.
fn stuck_map(cluster: &Cluster, namespace: &str, name: &str, finalizers: &[&str]) -> String {
    let metadata = json!({"namespace": namespace, "name": name, "finalizers": finalizers});
    cluster.apply(
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"args": "kept"}}),
    );
    let object = format!("configmap/{namespace}/{name}");
    cluster.delete(&object);
    object
}

fn policy_of(cluster: &Cluster, volume: &str) -> Value {
    cluster.get(&format!("pv/{volume}"))["spec"]["persistentVolumeReclaimPolicy"].clone()
}

/// What the policy says against a delete, or nothing.
fn refusal(cluster: &Cluster, object: &str) -> String {
    cluster
        .dry_run_delete(object)
        .err()
        .map(|error| error.message)
        .unwrap_or_default()
}

fn history(product: &Product) -> Vec<Value> {
    product.run("history -o json").exits(0).json()["entries"]
        .as_array()
        .unwrap()
        .clone()
}

/// Asserts that the command is refused for this reason, and sends no write.
#[track_caller]
fn refuses(product: &Product, line: &str, reason: &str) {
    let before = product.writes().len();
    product.run(line).exits(REFUSED).says(reason);
    assert_eq!(
        product.writes().len(),
        before,
        "`{line}` was refused, and yet wrote"
    );
}
