//! Credentials that lapse while the console is open.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::Watcher;
use crate::harness;

#[test]
fn a_certificate_that_expires_is_replaced_by_the_next_login() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let lasting = |seconds| {
        let expiry = SystemTime::now() + Duration::from_secs(seconds);
        cluster
            .plane
            .kubeconfig_for_certificate_until("dana", "system:masters", expiry)
    };
    let kubeconfig = lasting(15);
    let watcher = Watcher::start(&cluster, cluster.product().kubeconfig(&kubeconfig));
    watcher.console.wait_for("credentials rejected");
    assert!(
        watcher
            .product
            .reads()
            .iter()
            .any(|read| read.user == "dana"),
        "it was never valid"
    );
    watcher.crash("crash-unseen");
    fs::copy(lasting(3600), kubeconfig).unwrap();
    watcher.agrees_with_check(&["crash-unseen"]);
    watcher.mend("crash-unseen");
}

#[test]
fn a_token_that_lapses_is_fetched_again_from_its_plugin() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let metadata = json!({"namespace": "default", "name": "operator"});
    cluster.apply(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));
    cluster.apply(json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "operator"},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "operator"}],
    }));
    let path = format!("{}/token", cluster.path("sa/default/operator"));
    let issued = cluster
        .request("POST", &path, Some(&json!({"spec": {}})))
        .unwrap();
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "cat", "args": ["credential"]});
    let product = cluster.product().kubeconfig(
        cluster
            .plane
            .kubeconfig_with(cluster.plane.address(), &json!({"exec": exec})),
    );
    product.write(
        "credential",
        json!({"status": {"token": issued["status"]["token"]}}).to_string(),
    );
    let watcher = Watcher::open(&cluster, product);

    cluster.delete("sa/default/operator");
    watcher.await_stale();
    cluster.delete("clusterrolebinding/operator");
    watcher.crash("crash-unseen");
    watcher.product.write(
        "credential",
        json!({"status": {"token": cluster.plane.token("admin")}}).to_string(),
    );
    watcher.agrees_with_check(&["crash-unseen"]);
    watcher.mend("crash-unseen");
}

#[test]
fn version_1_certificates_and_rare_keys_sign_in() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (product, authority) = (harness::Product::offline(), cluster.plane.authority());
    product.write("ca.crt", &authority.certificate);
    product.write("ca.key", &authority.key);
    let openssl = |line: &str| {
        let output = std::process::Command::new("openssl")
            .args(line.split(' '))
            .current_dir(product.path(""))
            .output();
        assert!(
            output.expect("openssl is installed").status.success(),
            "openssl {line}"
        );
    };
    let user =
        json!({"client-certificate": product.path("me.crt"), "client-key": product.path("me.key")});
    let signed_in = harness::Product::offline().kubeconfig(
        cluster
            .plane
            .kubeconfig_with(cluster.plane.address(), &user),
    );
    for key in [
        "ecparam -genkey -name secp521r1 -out me.key",
        "genrsa -out me.key 1024",
        "genrsa -out me.key 2048",
    ] {
        openssl(key);
        openssl("req -new -key me.key -subj /CN=dana/O=system:masters -out me.csr");
        // Without extensions, OpenSSL before 3.2 writes version 1.
        openssl("x509 -req -in me.csr -CA ca.crt -CAkey ca.key -set_serial 1 -days 1 -out me.crt");
        signed_in.run("why ns/default").exits(0);
    }
}
