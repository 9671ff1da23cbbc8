//! Everyday faults side by side, each followed to the thing to change.

use crate::case::{Answer, Case};
use crate::rig;

const CASE: Case = Case {
    name: "applications",
    answers: &[
        Answer {
            ask: "why deployment/storefront -n shop",
            root: Some("Deployment/shop/storefront"),
            says: &["iveness", "8081"],
        },
        Answer {
            ask: "why deployment/billing -n shop",
            root: Some("Secret/shop/payments"),
            says: &["api-key"],
        },
        Answer {
            ask: "why deployment/catalogue -n shop",
            root: Some("Deployment/shop/catalogue"),
            says: &["column price does not exist"],
        },
        Answer {
            ask: "why deployment/mailer -n shop",
            root: Some("Service/shop/outbox"),
            says: &["no such host"],
        },
        Answer {
            ask: "why deployment/thumbnails -n shop",
            root: Some("Deployment/shop/thumbnails"),
            says: &["OOMKilled", "48Mi"],
        },
        Answer {
            ask: "why deployment/search -n shop",
            root: Some("Deployment/shop/search"),
            says: &["search:2.l", "not found"],
        },
        Answer {
            ask: "why deployment/checkout -n shop",
            root: Some("Service/shop/ledger"),
            says: &["await-ledger"],
        },
        Answer {
            ask: "why deployment/reports -n shop",
            root: Some("Deployment/shop/reports"),
            says: &["render-reports", "not found"],
        },
    ],
};

#[test]
#[ignore = "needs root"]
fn live() {
    let cluster = rig::healthy();
    // To containerd, a web server with no files is a registry with no images.
    cluster
        .worker
        .run("mkdir /run/empty && busybox httpd -p 127.0.0.1:5000 -h /run/empty >/dev/null 2>&1");
    cluster.apply(include_str!("applications.yaml"));
    for (app, symptom) in [
        ("billing", "CreateContainerConfigError"),
        ("catalogue", "CrashLoopBackOff"),
        ("mailer", "CrashLoopBackOff"),
        ("reports", "StartError"),
        ("search", "ImagePullBackOff"),
        ("storefront", "CrashLoopBackOff"),
        ("thumbnails", "OOMKilled"),
    ] {
        cluster.await_mention(&format!("pods -n shop -l app={app}"), symptom);
    }
    cluster.worker.await_log("waiting for ledger");
    CASE.judge(&cluster);
}

#[test]
fn replayed() {
    CASE.replay();
}
