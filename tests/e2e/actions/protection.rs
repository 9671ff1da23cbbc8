//! `protect`, `unprotect` and their undo.

use serde_json::{Value, json};

use super::{faults, history, policy_of, refusal, refuses};
use crate::harness::{self, Cluster, Scope, until};

#[test]
fn protection_has_no_side_door_and_wedges_nothing() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    if !cluster.has_admission_policies() {
        return refuses(
            &cluster.product(),
            "protect namespace/shop --yes",
            "needs Kubernetes 1.30",
        );
    }
    a_claim_is_guarded_on_every_side(&cluster);
    controllers_stay_free(&cluster);
    the_system_is_protected_by_exact_names(&cluster);
    faults::a_killed_run_shows_in_the_history_and_is_rolled_back_or_finished(&cluster);
    a_lost_policy_is_noticed_and_installed_again(&cluster);
    a_weakened_policy_is_noticed_and_mended(&cluster);
    a_selector_is_one_plan(&cluster);
}

fn a_claim_is_guarded_on_every_side(cluster: &Cluster) {
    let product = cluster.product();
    cluster.define("example.com/v1", "Ledger", Scope::Namespaced);
    let ledger = cluster.apply(
        "{apiVersion: example.com/v1, kind: Ledger, metadata: {namespace: shop, name: books}}",
    );
    let owner = json!({"apiVersion": "example.com/v1", "kind": "Ledger", "name": "books", "uid": ledger["metadata"]["uid"]});
    let (volume, other) = (
        cluster.bound_claim("shop/data", "Delete"),
        cluster.bound_claim("shop/logs", "Delete"),
    );
    cluster.patch(
        "pvc/shop/data",
        json!({"metadata": {"ownerReferences": [owner]}}),
    );

    let manifests = product
        .run("protect pvc/shop/data --dry-run -o yaml")
        .exits(0)
        .stdout;
    let kinds: Vec<Value> = serde_saphyr::from_multiple::<Value>(&manifests)
        .unwrap()
        .iter()
        .map(|it| it["kind"].clone())
        .collect();
    assert_eq!(kinds.len(), 7, "{manifests}");
    assert_eq!(
        kinds[..3],
        [
            "ValidatingAdmissionPolicy",
            "ValidatingAdmissionPolicyBinding",
            "PersistentVolumeClaim"
        ]
    );
    refuses(&product, "protect pvc/shop/data", "--yes");
    refuses(
        &product,
        "protect pvc/shop/data --yes --readonly",
        "--readonly",
    );
    assert!(product.writes().is_empty());

    product
        .run("protect pvc/shop/data --reason 'the books, until 2031' --yes")
        .exits(0)
        .says("Verified");
    assert!(refusal(cluster, "pvc/shop/data").contains("the books, until 2031"));
    for delete in [
        "ledger/shop/books",
        "crd/ledgers.example.com",
        "namespace/shop",
        &format!("pv/{volume}"),
    ] {
        assert!(
            refusal(cluster, delete).contains("unwedge unprotect PersistentVolumeClaim/shop/data"),
            "{delete}"
        );
    }
    assert_eq!(policy_of(cluster, &volume), "Retain");
    let listed = product.run("protect --list -o json").exits(0).json();
    assert_eq!(
        listed["protected"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["isGuard"] == true)
            .count(),
        4
    );

    product.run("protect pvc/shop/logs --yes").exits(0);
    refuses(&product, "undo 1 --yes", "since unwedge wrote it");
    refuses(
        &product,
        "unprotect namespace/shop --yes",
        "is protected only to keep",
    );
    product
        .run("unprotect PersistentVolumeClaim/shop/data --yes")
        .exits(0);
    assert_eq!(
        (
            refusal(cluster, "crd/ledgers.example.com").as_str(),
            policy_of(cluster, &volume)
        ),
        ("", json!("Delete"))
    );
    assert!(refusal(cluster, "namespace/shop").contains("shop/logs"));

    // A claim that has slipped away must not take its volume's data along when the protection is lifted.
    cluster.patch("pvc/shop/logs", json!({"metadata": {"labels": null}}));
    cluster.delete("pvc/shop/logs");
    cluster.await_gone("pvc/shop/logs");
    product
        .run(&format!("unprotect pv/{other} --yes"))
        .exits(0)
        .says("stays at Retain");
    assert_eq!(policy_of(cluster, &other), "Retain");
    product.run("unprotect namespace/shop --yes").exits(0);
    assert_eq!(refusal(cluster, "namespace/shop"), "");
}

fn controllers_stay_free(cluster: &Cluster) {
    let product = cluster.product();
    let pod = cluster.list("pods/shop")[0]["metadata"]["name"]
        .as_str()
        .unwrap()
        .to_owned();
    refuses(
        &product,
        &format!("protect pod/shop/{pod} --yes"),
        "--accept replaceable",
    );

    cluster.apply("{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}");
    for target in ["service/shop/web", "deployment/shop/web", "node/node-c"] {
        product.run(&format!("protect {target} --yes")).exits(0);
    }
    cluster.await_object("endpoints/shop/web", |endpoints| {
        endpoints["metadata"]["labels"]["unwedge/protected"] == "true"
    });
    assert_eq!(refusal(cluster, "endpoints/shop/web"), "");
    cluster.patch(
        "deployment/shop/web",
        json!({"spec": {"template": {"metadata": {"annotations": {"roll": "1"}}}}}),
    );
    cluster.await_gone(&format!("pod/shop/{pod}"));

    let node_controller = cluster
        .plane
        .api_as("system:serviceaccount:kube-system:node-controller", &[]);
    assert!(node_controller.dry_run_delete("node/node-c").is_ok());
    assert!(refusal(cluster, "node/node-c").contains("is protected"));
    product.run("undo --yes").exits(0);
    assert_eq!(refusal(cluster, "node/node-c"), "");
    assert_eq!(history(&product)[2]["undoneBy"], 4);
}

fn the_system_is_protected_by_exact_names(cluster: &Cluster) {
    let product = cluster.product();
    ["kube-lookalike", "vault"]
        .iter()
        .for_each(|name| cluster.namespace(name));
    product.write(
        "config/unwedge/config.toml",
        "[protect]\nsystem = ['namespace/vault', 'namespace/absent', 'scc/unserved']",
    );
    product
        .run("protect --system --yes")
        .exits(0)
        .says("\"namespace/absent\", which matches nothing");
    let protected = [
        "namespace/kube-node-lease",
        "namespace/kube-flannel",
        "namespace/vault",
        "sa/kube-system/coredns",
    ];
    assert!(
        protected
            .iter()
            .all(|object| refusal(cluster, object).contains("is protected"))
    );
    assert_eq!(refusal(cluster, "namespace/kube-lookalike"), "");
    let written = product.writes().len();
    product
        .run("protect --system --yes")
        .exits(0)
        .says("Nothing to do");
    assert_eq!(product.writes().len(), written);
    product.run("unprotect --system --yes").exits(0);
    assert!(
        protected
            .iter()
            .all(|object| refusal(cluster, object).is_empty())
    );
}

fn a_lost_policy_is_noticed_and_installed_again(cluster: &Cluster) {
    let product = cluster.product();
    cluster.delete("validatingadmissionpolicybinding/unwedge-protect");
    until("the policy has lapsed", || {
        refusal(cluster, "service/shop/web").is_empty()
    });
    let warned = product
        .run("check -o json")
        .exits(1)
        .report()
        .objects("warning");
    assert!(
        warned.contains(&"ValidatingAdmissionPolicyBinding/unwedge-protect".to_owned()),
        "{warned:?}"
    );
    product.run("protect service/shop/web --yes").exits(0);
    assert!(refusal(cluster, "service/shop/web").contains("is protected"));
}

fn a_weakened_policy_is_noticed_and_mended(cluster: &Cluster) {
    const POLICY: &str = "validatingadmissionpolicy/unwedge-protect";
    const BINDING: &str = "validatingadmissionpolicybinding/unwedge-protect";
    let product = cluster.product();
    let services = json!([{"operations": ["DELETE"], "apiGroups": [""], "apiVersions": ["*"], "resources": ["services"]}]);
    let never = json!([{"name": "never", "expression": "false"}]);
    let parameters = json!({"apiVersion": "v1", "kind": "Namespace"});
    for (part, spec, field) in [
        (
            POLICY,
            json!({"validations": [{"expression": "true"}]}),
            "spec.validations",
        ),
        (
            POLICY,
            json!({"matchConditions": never, "failurePolicy": "Ignore", "paramKind": parameters}),
            "spec.matchConditions",
        ),
        (
            BINDING,
            json!({"matchResources": {"excludeResourceRules": services}}),
            "spec.matchResources",
        ),
    ] {
        let sound = cluster.get(part)["spec"].clone();
        cluster.patch(part, json!({"spec": spec}));
        until("the policy has lapsed", || {
            refusal(cluster, "service/shop/web").is_empty()
        });
        product.run("check -o json").exits(1).says(field);
        product
            .run("protect service/shop/web --yes")
            .exits(0)
            .says("Verified");
        assert_eq!(cluster.get(part)["spec"], sound);
    }
    assert!(!product.run("check -o json").mentions("protection-lapsed"));
}

fn a_selector_is_one_plan(cluster: &Cluster) {
    let product = cluster.product();
    let claims = ["shop/db-0", "shop/db-1", "vault/db-0", "shop/cache"];
    for claim in claims {
        cluster.bound_claim(claim, "Delete");
        let app = if claim.contains("db") { "db" } else { "cache" };
        cluster.patch(
            &format!("pvc/{claim}"),
            json!({"metadata": {"labels": {"app": app}}}),
        );
    }
    let protected = || claims.map(|claim| !refusal(cluster, &format!("pvc/{claim}")).is_empty());
    product
        .run("protect pvc -l app=db --yes")
        .exits(2)
        .says("no pvc matches");
    product
        .run("protect pvc/db-0 -l app=db --yes")
        .exits(2)
        .says("only the kind");
    product.run("protect pvc -l app=db -n shop --yes").exits(0);
    assert_eq!(
        (protected(), history(&product).len()),
        ([true, true, false, false], 1)
    );
    product.run("protect pvc -l app=db -A --yes").exits(0);
    assert_eq!(protected(), [true, true, true, false]);
    product.run("unprotect pvc -l app=db -A --yes").exits(0);
    assert_eq!(
        (protected(), refusal(cluster, "namespace/vault")),
        ([false; 4], String::new())
    );
}
