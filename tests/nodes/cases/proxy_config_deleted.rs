//! kube-proxy cannot start without its ConfigMap. No Service works, so the network plugin and DNS fail too.

use crate::case::{Answer, Case};
use crate::rig;

const CASE: Case = Case {
    name: "proxy-config-deleted",
    answers: &[Answer {
        ask: "check",
        root: Some("ConfigMap/kube-system/kube-proxy"),
        says: &[],
    }],
};

#[test]
#[ignore = "needs root"]
fn live() {
    let cluster = rig::healthy();
    cluster.kubectl("delete configmap/kube-proxy -n kube-system");
    cluster.power_off();
    cluster.power_on();
    for node in cluster.nodes() {
        node.await_log(r#"configmap "kube-proxy" not found"#);
    }
    cluster.await_mention("pods -n kube-system -l app=podnet", "CrashLoopBackOff");
    CASE.judge(&cluster);
}

#[test]
fn replayed() {
    CASE.replay();
}
