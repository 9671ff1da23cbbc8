//! kube-proxy reads Ready but has never reached the API server, so the network plugin and DNS take the blame.

use crate::capture::Demo;
use crate::case::{Answer, Case};
use crate::rig;

const CASE: Case = Case {
    name: "proxy-wrong-port",
    answers: &[Answer {
        ask: "check",
        root: Some("ConfigMap/kube-system/kube-proxy"),
        says: &["192.0.2.10:6433"],
    }],
};
const STORY: &str =
    "Someone edited the configuration of kube-proxy. Nothing happened until the power was cut.";

#[test]
#[ignore = "needs root"]
fn live() {
    let cluster = rig::healthy();
    let demo = Demo::roll(&cluster, CASE.name, STORY);
    cluster.edit("configmap/kube-proxy -n kube-system", ":6443", ":6433");
    cluster.power_off();
    cluster.power_on();
    for node in cluster.nodes() {
        node.await_log("6433: connect: connection refused");
    }
    cluster.await_mention("pods -n kube-system -l app=podnet", "CrashLoopBackOff");
    CASE.judge(&cluster);
    CASE.holds_in(&demo.cut_after("ConfigMap"));
}

#[test]
fn replayed() {
    CASE.replay();
}
