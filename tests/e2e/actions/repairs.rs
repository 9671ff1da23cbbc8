//! `finalize`, `restore`, `undo`, and the repairs that `recover` reaches.

use serde_json::json;

use super::{history, policy_of, refuses, stuck_map};
use crate::harness::{self, Cluster, deployment, until};

#[test]
fn finalize_removes_one_finalizer_and_only_with_its_name_typed() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (namespace, product) = (cluster.own_namespace(), cluster.product());
    let held = stuck_map(
        cluster,
        &namespace,
        "held",
        &["quux.invalid/one", "quux.invalid/two"],
    );
    let line = format!("finalize {held} --finalizer quux.invalid/one");
    product
        .run(&format!("{line} --dry-run"))
        .exits(0)
        .says("- metadata.finalizers: quux.invalid/one");
    refuses(
        &product,
        &format!("finalize {held} --confirm held"),
        "Name one with --finalizer",
    );
    refuses(
        &product,
        &format!("{line} --yes --confirm other"),
        "--confirm held",
    );
    product
        .run(&format!("{line} --confirm held --accept everything"))
        .exits(2)
        .says("no such safety check");
    product.run("snapshot saved").exits(0);
    refuses(
        &product,
        &format!("{line} --confirm held --from saved"),
        "Refused",
    );
    product.write(
        "config/unwedge/config.toml",
        "[contexts.test]\nreadonly = true",
    );
    refuses(&product, &format!("{line} --confirm held"), "read-only");
    product.write("config/unwedge/config.toml", "");

    product.run(&format!("{line} --confirm held")).exits(0);
    assert_eq!(
        cluster.get(&held)["metadata"]["finalizers"],
        json!(["quux.invalid/two"])
    );
    refuses(&product, "undo --yes", "cannot be undone");
    cluster.patch(&held, json!({"metadata": {"finalizers": null}}));
}

#[test]
fn repairs_mend_what_is_missing_and_release_no_data_unasked() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    cluster
        .product()
        .run("restore --yes")
        .exits(0)
        .says("Nothing to do");
    an_account_that_wakes_a_binding_needs_its_name(&cluster);
    lost_verbs_go_into_a_role_of_their_own(&cluster);
    reviving_a_controller_offers_retain_first(&cluster);
    a_namespace_is_forced_only_past_a_named_guard(&cluster);
}

fn an_account_that_wakes_a_binding_needs_its_name(cluster: &Cluster) {
    let product = cluster.product();
    cluster.delete("sa/kube-system/coredns");
    cluster.apply(
        "
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: left-over}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
        subjects: [{kind: ServiceAccount, namespace: kube-system, name: coredns}]",
    );
    refuses(&product, "restore --yes", "cluster-admin");
    product.run("restore --confirm coredns").exits(0);
    assert!(cluster.exists("sa/kube-system/coredns"));
    refuses(&product, "undo --confirm coredns", "in use by");

    let file = product.path("state/unwedge/history.jsonl");
    let ours = history(&product)[0]["clusterId"]
        .as_str()
        .unwrap()
        .to_owned();
    std::fs::write(
        &file,
        std::fs::read_to_string(&file)
            .unwrap()
            .replace(&ours, "another"),
    )
    .unwrap();
    refuses(&product, "undo --yes", "another cluster");
}

fn lost_verbs_go_into_a_role_of_their_own(cluster: &Cluster) {
    const ROLE: &str = "system:controller:ttl-controller";
    let (product, role) = (cluster.product(), format!("clusterrole/{ROLE}"));
    let mut rules = cluster.get(&role)["rules"].clone();
    rules[0]["verbs"] = json!(["list", "update", "watch"]);
    let frozen = json!({"annotations": {"rbac.authorization.kubernetes.io/autoupdate": "false"}});
    cluster.patch(&role, json!({"metadata": frozen, "rules": rules}));
    until("the loss shows", || {
        product.run("restore --dry-run").mentions("unwedge:delta")
    });
    refuses(&product, "restore --yes", "autoupdate");
    product.run(&format!("restore --confirm {ROLE}")).exits(0);
    assert_eq!(cluster.get(&role)["rules"], rules);
    let delta = cluster.get(&format!("clusterrole/unwedge:delta:{ROLE}"));
    assert_eq!(
        delta["rules"],
        json!([{"apiGroups": [""], "resources": ["nodes"], "verbs": ["patch"]}])
    );
    product
        .run(&format!("restore {role} --yes"))
        .exits(0)
        .says("Nothing to do");

    let both =
        ["clusterrole", "clusterrolebinding"].map(|kind| format!("{kind}/unwedge:delta:{ROLE}"));
    product
        .run(&format!("undo --confirm {} --confirm {}", both[0], both[1]))
        .exits(0);
    assert!(both.iter().all(|object| !cluster.exists(object)));
    product.run(&format!("restore --confirm {ROLE}")).exits(0);
}

fn reviving_a_controller_offers_retain_first(cluster: &Cluster) {
    let product = cluster.product();
    let volume = cluster.bound_claim("shop/data", "Delete");
    cluster.delete("clusterrolebinding/system:controller:pvc-protection-controller");
    let controller = cluster.plane.api_as(
        "system:serviceaccount:kube-system:pvc-protection-controller",
        &[],
    );
    until("the controller is forbidden", || {
        controller.try_list("pods/shop").is_err()
    });
    cluster.delete("pvc/shop/data");
    refuses(&product, "restore --yes", &volume);
    refuses(
        &product,
        "finalize pvc/shop/data --confirm data",
        "data-loss",
    );

    // What has nothing to do with that claim needs no more than before.
    cluster.apply(deployment("shop/idle", 0, json!({})));
    product.run("recover deployment/shop/idle --yes").exits(0);
    assert_eq!(cluster.get("deployment/shop/idle")["spec"]["replicas"], 1);

    product.run("restore --yes --retain").exits(0);
    cluster.await_gone("pvc/shop/data");
    let retained = history(&product)
        .into_iter()
        .find(|entry| entry["action"] == "retain")
        .unwrap();
    refuses(
        &product,
        &format!("undo {} --yes", retained["id"]),
        "stays at Retain",
    );
    assert_eq!(policy_of(cluster, &volume), "Retain");

    product.run("recover pvc/shop/data --yes").exits(0);
    assert_eq!(cluster.get("pvc/shop/data")["spec"]["volumeName"], volume);
}

fn a_namespace_is_forced_only_past_a_named_guard(cluster: &Cluster) {
    let product = cluster.product();
    cluster.namespace("doomed");
    stuck_map(cluster, "doomed", "held", &["quux.invalid/one"]);
    cluster.delete("namespace/doomed");
    let line = "finalize namespace/doomed --confirm doomed --accept controller-running";
    refuses(&product, line, "ConfigMap");
    product
        .run(&format!("{line} --accept namespace-content"))
        .exits(0);
    assert!(!cluster.exists("namespace/doomed"));
    assert_eq!(
        history(&product)[0]["overridden"],
        json!(["controller-running", "namespace-content"])
    );
}

#[test]
fn an_aggregated_role_is_mended_through_its_feeder() {
    const FEEDER: &str = "ClusterRole/system:aggregate-to-view";
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let (product, feeder) = (cluster.product(), FEEDER.to_lowercase());
    let shows_pods = |wanted| {
        cluster.await_object("clusterrole/admin", |role| {
            role["rules"].to_string().contains("pods/log") == wanted
        });
    };
    product.run("why clusterrole/admin").exits(0);
    let damages: [&dyn Fn(); 3] = [
        &|| cluster.delete(&feeder),
        &|| drop(cluster.patch(&feeder, json!({"metadata": {"labels": null}}))),
        &|| drop(cluster.patch(&feeder, json!({"rules": []}))),
    ];
    // An add-on's feeder, which no definition knows.
    cluster.apply(json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole",
        "metadata": {"name": "extra", "labels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}},
        "rules": [{"apiGroups": ["example.com"], "resources": ["widgets"], "verbs": ["get"]}],
    }));
    for damage in damages {
        damage();
        shows_pods(false);
        product
            .run("why clusterrole/admin -o json")
            .exits(1)
            .report()
            .has_roots(&[FEEDER]);
        product.run("restore clusterrole/admin --yes").exits(0);
        shows_pods(true);
        product
            .run("restore clusterrole/admin --yes")
            .exits(0)
            .says("Nothing to do");
    }
    let written: Vec<_> = super::history(&product)
        .iter()
        .map(|it| it["writes"][0]["object"]["name"].clone())
        .collect();
    assert_eq!(
        written,
        [
            "system:aggregate-to-view",
            "system:aggregate-to-view",
            "unwedge:delta:system:aggregate-to-view"
        ]
    );
    assert_eq!(product.writes().len(), 3);
}
