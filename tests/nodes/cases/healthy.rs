//! Nothing is wrong, so nothing may be said to be.

use crate::case::{Answer, Case};
use crate::rig;

const CASE: Case = Case {
    name: "healthy",
    answers: &[
        Answer {
            ask: "check --deep",
            root: None,
            says: &[],
        },
        Answer {
            ask: "why deployment/coredns -n kube-system",
            root: None,
            says: &[],
        },
    ],
};

#[test]
#[ignore = "needs root"]
fn live() {
    let cluster = rig::healthy();
    cluster.product().run("wait --timeout 170s").exits(0);
    CASE.judge(&cluster);
    cluster.hand_on();
}

#[test]
fn replayed() {
    CASE.replay();
}
