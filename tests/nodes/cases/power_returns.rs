//! A healthy cluster comes back from a power cut, and logs errors all the way up.

use crate::case::{Answer, Case};
use crate::rig;

const CASE: Case = Case {
    name: "power-returns",
    answers: &[Answer {
        ask: "check",
        root: None,
        says: &[],
    }],
};

#[test]
#[ignore = "needs root"]
fn live() {
    let cluster = rig::healthy();
    // With no pause, so that every lease and condition of the last boot is still fresh.
    cluster.power_off();
    cluster.power_on();
    cluster.product().run("wait --timeout 170s").exits(0);
    // A lookup can be lost while the rules of kube-proxy change.
    let resolves = (0..3).any(|_| cluster.resolves_names());
    assert!(resolves, "`wait` ended before names resolved");
    cluster.await_healthy();
    CASE.judge(&cluster);
    cluster.hand_on();
}

#[test]
fn replayed() {
    CASE.replay();
}
