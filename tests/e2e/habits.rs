//! What hands that know `kubectl` type.

use crate::harness;

#[test]
fn a_name_in_another_namespace_is_offered_and_a_write_never_takes_it() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (namespace, product) = (cluster.own_namespace(), cluster.product());
    cluster.bound_claim(&format!("{namespace}/ledger"), "Retain");
    let offer = format!("Did you mean ledger -n {namespace}?");
    product
        .run(&format!("why pvc ledger -n {namespace}"))
        .exits(0);
    product.run("why pvc ledger").exits(2).says(&offer);
    product
        .terminal("why pvc ledger", 80, 24)
        .wait_for(&format!("{namespace}/ledger"));
    product
        .terminal("protect pvc ledger --yes", 200, 24)
        .wait_for(&offer);
    product
        .run(&format!("why pvc legder -n {namespace}"))
        .exits(2)
        .says("Did you mean ledger?");
    product
        .run("why deploymnet web")
        .exits(2)
        .says("Did you mean deployments");
    product
        .run("preflight drain node/node-z")
        .exits(2)
        .says("Did you mean node-a");
    assert!(product.writes().is_empty());
}

#[test]
fn a_shell_is_offered_contexts_kinds_and_names() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let product = cluster.product().env("UNWEDGE_COMPLETE", "fish");
    for (typed, offered) in [
        ("check --context t", "test"),
        ("why depl", "deployments"),
        ("why -n kube-system deploy c", "coredns"),
        ("-n kube-system impact deploy/c", "deploy/coredns"),
        ("why -n kube-sys", "kube-system"),
        ("preflight drain node-", "node-b"),
    ] {
        let outcome = product.run(&format!("-- unwedge {typed}")).exits(0);
        assert!(
            outcome.stdout.lines().any(|line| line == offered),
            "{typed}: {outcome}"
        );
    }
}
