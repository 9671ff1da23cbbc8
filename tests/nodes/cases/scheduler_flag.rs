//! The scheduler's static pod has a mistyped flag. Only its log says so.

use crate::case::{Answer, Case};
use crate::rig;

const CASE: Case = Case {
    name: "scheduler-flag",
    answers: &[Answer {
        ask: "check",
        root: Some("Component/kube-scheduler"),
        says: &["unknown flag: --bind-adress"],
    }],
};

#[test]
#[ignore = "needs root"]
fn live() {
    let cluster = rig::switched_off();
    let manifest = "/etc/kubernetes/manifests/kube-scheduler.yaml";
    cluster
        .control
        .edit(manifest, "--bind-address", "--bind-adress");
    cluster.power_on();
    rig::until("names resolve", || cluster.resolves_names());
    cluster.await_mention(
        "pod/kube-scheduler-control -n kube-system",
        "CrashLoopBackOff",
    );
    CASE.judge(&cluster);
}

#[test]
fn replayed() {
    CASE.replay();
}
