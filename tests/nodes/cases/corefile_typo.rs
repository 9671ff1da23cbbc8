//! A typo in the Corefile, which does no harm until CoreDNS next starts.

use crate::capture::Demo;
use crate::case::{Answer, Case};
use crate::rig;

const CASE: Case = Case {
    name: "corefile-typo",
    answers: &[Answer {
        ask: "check",
        root: Some("ConfigMap/kube-system/coredns"),
        says: &["Unknown directive 'foward'"],
    }],
};
const STORY: &str =
    "Someone edited the Corefile. Nothing happened until the DNS pods were replaced.";

#[test]
#[ignore = "needs root"]
fn live() {
    let cluster = rig::healthy();
    let demo = Demo::roll(&cluster, CASE.name, STORY);
    cluster.edit("configmap/coredns -n kube-system", "forward .", "foward .");
    cluster.kubectl("delete pods -n kube-system -l k8s-app=kube-dns --wait=false");
    cluster.await_mention(
        "pods -n kube-system -l k8s-app=kube-dns",
        "CrashLoopBackOff",
    );
    CASE.judge(&cluster);
    CASE.holds_in(&demo.cut_after("ConfigMap"));
}

#[test]
fn replayed() {
    CASE.replay();
}
