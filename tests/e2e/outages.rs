//! Each way in which an API server can be out of reach gets its own words.

use std::collections::BTreeSet;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{CertificateParams, KeyPair, date_time_ymd};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection};
use serde_json::json;

use crate::harness::{self, Product};

const API_SERVER: &str = "Component/kube-apiserver";

fn aimed_at(server: impl std::fmt::Display, trusted: &str) -> Product {
    let cluster = json!({"server": format!("https://{server}"), "tls-server-name": "127.0.0.1", "certificate-authority-data": BASE64_STANDARD.encode(trusted)});
    let product = Product::offline();
    let kubeconfig = json!({
        "current-context": "a", "clusters": [{"name": "a", "cluster": cluster}],
        "contexts": [{"name": "a", "context": {"cluster": "a"}}],
    });
    product.write("kubeconfig", kubeconfig.to_string());
    product
}

/// Offers a certificate for those years to whoever connects, and returns it. No request gets past the handshake.
#[expect(
    deprecated,
    reason = "rustls deprecates every way to use ring, the one provider in this build"
)]
fn handshaker(from: i32, until: i32) -> (SocketAddr, String) {
    let (key, mut params) = (
        KeyPair::generate().unwrap(),
        CertificateParams::new(["127.0.0.1".to_owned()]).unwrap(),
    );
    (params.not_before, params.not_after) = (date_time_ymd(from, 1, 1), date_time_ymd(until, 1, 1));
    let certificate = params.self_signed(&key).unwrap();
    let (chain, key) = (
        vec![certificate.der().clone()],
        PrivatePkcs8KeyDer::from(key.serialize_der()),
    );
    let config = Arc::new(
        ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(chain, key.into())
            .unwrap(),
    );
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let _ = ServerConnection::new(config.clone())
                .unwrap()
                .complete_io(&mut client);
        }
    });
    (address, certificate.pem())
}

#[test]
fn a_server_that_cannot_be_reached_is_a_finding_that_says_how() {
    let (expired, early, sound) = (
        handshaker(2020, 2021),
        handshaker(2200, 2201),
        handshaker(2020, 2200),
    );
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    // A socket that is bound and does not listen refuses, and keeps its port from other tests.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    // The resolver turns down so long a label without asking anyone.
    let nameless = format!("{}.invalid", "x".repeat(70));
    let cases = [
        (aimed_at(closed.local_addr().unwrap(), &sound.1), "refuse"),
        (aimed_at(mute.local_addr().unwrap(), &sound.1), "no answer"),
        (aimed_at(nameless, &sound.1), "lookup"),
        (aimed_at(expired.0, &expired.1), "expired"),
        (aimed_at(early.0, &early.1), "not valid yet"),
        (aimed_at(sound.0, &expired.1), "trust"),
    ];
    let runs: Vec<_> = cases
        .iter()
        .map(|(product, words)| (product.spawn("check -o json"), words))
        .collect();
    let mut summaries = BTreeSet::new();
    for (run, words) in runs {
        let report = run.finish().says(words).report();
        let finding = report.finding(API_SERVER);
        assert_ne!(finding["remedies"], json!([]), "{report}");
        summaries.insert(finding["summary"].to_string());
    }
    assert_eq!(summaries.len(), cases.len(), "{summaries:#?}");
}

#[test]
fn an_address_that_knows_no_path_is_not_an_empty_cluster() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (product, server) = (cluster.product(), cluster.plane.address().to_string());
    let direct = std::fs::read_to_string(cluster.plane.kubeconfig("admin")).unwrap();
    let astray = product.write(
        "astray",
        direct.replace(&server, &format!("{server}/clusters/gone")),
    );
    let report = product
        .kubeconfig(astray)
        .run("check -o json")
        .exits(1)
        .says("404")
        .report();
    assert_eq!(report.has_roots(&[API_SERVER]).findings().len(), 1);
}

#[test]
fn rejected_credentials_say_nothing_about_the_cluster() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let wrong_token = cluster
        .plane
        .kubeconfig_with(cluster.plane.address(), &json!({"token": "wrong"}));
    let an_hour_ago = SystemTime::now() - Duration::from_hours(1);
    let expired =
        cluster
            .plane
            .kubeconfig_for_certificate_until("dana", "system:masters", an_hour_ago);
    for kubeconfig in [wrong_token, expired] {
        let report = cluster
            .product()
            .kubeconfig(kubeconfig)
            .run("check -o json")
            .exits(3)
            .says("401")
            .report();
        assert_eq!(report.has_roots(&[]).verdict(), "unknown");
    }
}
