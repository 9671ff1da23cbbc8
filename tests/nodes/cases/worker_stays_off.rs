//! After a power cut only the control plane returns. The worker, which has DNS, still looks well at first.

use crate::case::{Answer, Case};
use crate::rig;

const CASE: Case = Case {
    name: "worker-stays-off",
    answers: &[Answer {
        ask: "check",
        root: Some("Node/worker"),
        says: &["coredns"],
    }],
};

#[test]
#[ignore = "needs root"]
fn live() {
    let cluster = rig::healthy();
    cluster.power_off();
    cluster.control.power_on();
    let product = cluster.product();
    let mut wait = product.spawn("wait --timeout 1h");
    cluster.await_mention("node/worker", "NodeStatusUnknown");
    assert!(!wait.has_ended(), "{}", wait.so_far());
    CASE.judge(&cluster);
    product.run("wait --timeout 10s").exits(1);
}

#[test]
fn replayed() {
    CASE.replay();
}
