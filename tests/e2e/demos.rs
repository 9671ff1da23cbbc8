//! The built-in recordings, through today's rules.

use crate::harness::{Product, Report};

fn demo(name: &str) -> Report {
    Product::offline()
        .run(&format!("demo {name} -o json"))
        .exits(1)
        .says("played the kubelets")
        .report()
}

/// The ends of the chains of warnings.
fn warned_of(report: &Report) -> Vec<String> {
    let is_end = |object: &String| {
        report.finding(object)["blockedBy"]
            .as_array()
            .unwrap()
            .is_empty()
    };
    report
        .objects("warning")
        .into_iter()
        .filter(is_end)
        .collect()
}

#[test]
fn each_demo_names_its_cause() {
    demo("controller-forbidden")
        .has_roots(&["ClusterRoleBinding/system:controller:replicaset-controller"]);
    demo("projects-deleted").has_roots(&["Finalizer/logs.example.com/flush"]);
    demo("microshift-deadlock").has_roots(&[
        "Component/cluster-policy-controller + Component/infrastructure-services-manager + Namespace/openshift-service-ca",
    ]);
    assert_eq!(
        warned_of(&demo("claim-in-use").has_roots(&[])),
        ["Pod/shop/orders-db"]
    );
    assert_eq!(
        warned_of(&demo("machine-stuck").has_roots(&[])),
        ["PodDisruptionBudget/shop/payments"]
    );
}

#[test]
fn the_demos_from_real_nodes_end_at_the_configuration() {
    for (name, root) in [
        ("corefile-typo", "ConfigMap/kube-system/coredns"),
        ("proxy-wrong-port", "ConfigMap/kube-system/kube-proxy"),
    ] {
        Product::offline()
            .run(&format!("demo {name} -o json"))
            .exits(1)
            .report()
            .has_roots(&[root]);
    }
}

#[test]
fn an_unknown_demo_lists_the_others() {
    Product::offline()
        .run("demo nothing")
        .exits(2)
        .says("machine-stuck");
}

#[test]
fn without_a_name_the_console_opens_on_the_first_and_offers_the_others() {
    let mut terminal = Product::offline().terminal("demo", 160, 48);
    terminal.wait_for("system:controller:replicaset-controller");
    terminal.wait_for("microshift-deadlock");
    terminal.press("q");
    assert!(terminal.wait_for_exit().success());
}
