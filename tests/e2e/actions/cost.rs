//! Repairs that would cost a disk by way of something else.

use serde_json::json;

use super::{policy_of, refuses};
use crate::harness;

#[test]
fn a_printed_remedy_is_refused_until_the_disk_is_kept() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (shop, product) = (cluster.own_namespace(), cluster.product());
    let volume = cluster.bound_claim(&format!("{shop}/data"), "Delete");
    cluster.running_pod_with_claim(&format!("{shop}/job"), "data");
    cluster.finish_pod(&format!("{shop}/job"));
    cluster.delete(&format!("pvc/{shop}/data"));

    let report = product
        .run(&format!("why pvc/data -n {shop} -o json"))
        .exits(1)
        .report();
    let remedies = report.finding(&format!("Pod/{shop}/job"))["remedies"].clone();
    let line = |index: usize| {
        remedies[index]["command"]
            .as_str()
            .unwrap()
            .replacen("unwedge ", "", 1)
    };
    assert_eq!(
        [&remedies[0]["risk"], &remedies[1]["risk"]],
        ["reversible", "irreversible"]
    );
    assert!(
        remedies[1]["destroys"][0]
            .as_str()
            .unwrap()
            .contains(&volume),
        "{remedies}"
    );

    refuses(
        &product,
        &format!("{} --yes --confirm job", line(1)),
        &volume,
    );
    product.run(&format!("{} --yes", line(0))).exits(0);
    product.run(&format!("{} --confirm job", line(1))).exits(0);
    cluster.await_gone(&format!("pvc/{shop}/data"));
    assert_eq!(policy_of(cluster, &volume), "Retain");
}

#[test]
fn undoing_a_scale_up_asks_before_it_stops_the_last_pod_of_a_deleted_claim() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (shop, product) = (cluster.own_namespace(), cluster.product());
    let volume = cluster.bound_claim(&format!("{shop}/data"), "Delete");
    let mount =
        json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]});
    cluster.apply(harness::deployment(&format!("{shop}/db"), 0, mount));
    product
        .run(&format!(
            "repair scale deployment/db -n {shop} --replicas 1 --yes"
        ))
        .exits(0);
    cluster.await_object(&format!("deployment/{shop}/db"), |now| {
        now["status"]["availableReplicas"] == 1
    });
    cluster.delete(&format!("pvc/{shop}/data"));
    refuses(&product, "undo --yes", &volume);
}
