//! Snapshots, recordings and baselines of real clusters.

use std::io::Read;

use base64::prelude::*;
use serde_json::{Value, json};

use crate::harness::{self, Part, Product, deployment};

const PLANTED: &str = "planted-9f3b7c";

pub fn unpacked(product: &Product, name: &str) -> String {
    let mut text = String::new();
    flate2::read::GzDecoder::new(std::fs::File::open(product.path(name)).unwrap())
        .read_to_string(&mut text)
        .unwrap();
    text
}

#[test]
fn files_hold_no_planted_secret() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (namespace, product) = (cluster.own_namespace(), cluster.product());
    let mut recorder = product.spawn("record recorded");
    recorder.wait_for("Recording");

    let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": PLANTED, "example.com/token": PLANTED});
    let metadata =
        json!({"namespace": namespace, "name": "planted-in", "annotations": annotations});
    cluster.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"password": PLANTED}}));
    cluster.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"patch": PLANTED, "url": PLANTED}}));
    let container = json!({
        "name": "main", "image": "registry.example/app:1", "command": [PLANTED], "args": [PLANTED],
        "env": [{"name": "PASSWORD", "value": PLANTED}],
        "envFrom": [{"secretRef": {"name": "planted-in"}}, {"configMapRef": {"name": "planted-in"}}],
        "livenessProbe": {"httpGet": {"port": 80, "httpHeaders": [{"name": "Authorization", "value": PLANTED}]}},
    });
    // With no account the rules take it up, read all around it and probe it.
    let spec = json!({"containers": [container], "serviceAccountName": "never-made"});
    let mut troubled = deployment(&format!("{namespace}/planted-in"), 1, spec);
    troubled["metadata"]["annotations"] = annotations.clone();
    troubled["spec"]["template"]["metadata"]["annotations"] = annotations;
    cluster.apply(&troubled);
    cluster.running_pod(
        &format!("{namespace}/planted-in"),
        json!({"containers": [container]}),
    );

    let held = |file: &str, kind: &str| {
        let report = product.run(&format!(
            "why {kind}/planted-in -n {namespace} --from {file}"
        ));
        matches!(report.code, Some(0 | 1))
    };
    let holds_all = |file| {
        ["pod", "secret", "configmap", "deployment"]
            .iter()
            .all(|kind| held(file, kind))
    };
    harness::until("the recording holds the objects", || holds_all("recorded"));
    recorder.signal("INT");
    recorder.finish().exits(0);
    product.run("snapshot saved").exits(0);
    let objects: Vec<Value> = ["pod", "secret", "configmap", "deployment"]
        .map(|kind| cluster.get(&format!("{kind}/{namespace}/planted-in")))
        .into();
    product.write("dump.json", json!(objects).to_string());
    product.run("snapshot converted --from dump.json").exits(0);

    let kubeconfig = std::fs::read_to_string(cluster.plane.kubeconfig("admin")).unwrap();
    let credential = cluster.plane.token("admin");
    assert!(kubeconfig.contains(&credential));
    // Every token of this control plane starts alike.
    let forbidden = [
        PLANTED,
        &BASE64_STANDARD.encode(PLANTED),
        &credential[..16],
        "last-applied",
    ];
    for file in ["recorded", "saved", "converted"] {
        let text = unpacked(&product, file);
        assert!(
            text.matches("\"name\":\"planted-in\"").count() >= 4,
            "{file} lacks the objects"
        );
        for secret in forbidden {
            assert!(!text.contains(secret), "{file} holds {secret}");
        }
    }
    cluster.delete(&format!("namespace/{namespace}"));
}

#[test]
fn a_recorded_restart_and_a_later_incident_read_from_files_as_they_did_live() {
    const BINDING: &str = "ClusterRoleBinding/system:controller:replicaset-controller";
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let product = cluster.product();
    product.run("snapshot good").exits(0);

    let mut recorder = product.spawn("record restart");
    recorder.wait_for("Recording");
    cluster.plane.stop(Part::ApiServer);
    recorder.wait_for("Component kube-apiserver");
    product
        .run("check --from restart -o json")
        .exits(1)
        .report()
        .has_roots(&["Component/kube-apiserver"]);
    product
        .run("snapshot good --overwrite")
        .exits(4)
        .says("does not answer");
    cluster.plane.start_all();
    harness::until("the recorder sees the cluster back", || {
        recorder.so_far().stderr.trim_end().ends_with("ready")
    });
    recorder.signal("KILL");
    recorder.finish();
    let replayed = product
        .run("check --from restart -o json")
        .exits(0)
        .says("cut short")
        .json();
    let api_server = replayed["phases"]
        .as_array()
        .unwrap()
        .iter()
        .find(|phase| phase["id"] == "api-server")
        .unwrap();
    assert!(
        api_server["timing"]["readyAfterSeconds"].as_f64().unwrap() > 0.0,
        "{replayed:#}"
    );

    cluster.await_healthy();
    cluster.delete(&BINDING.to_lowercase());
    cluster.delete_all("pods/kube-system?labelSelector=k8s-app=kube-dns");
    harness::until("the binding is the root", || {
        product.run("check -o json").report().roots() == [BINDING]
    });
    product.run("snapshot bad").exits(0);
    for source in ["", "--from bad"] {
        let report = product
            .run(&format!("check {source} --baseline good -o json"))
            .exits(1)
            .report()
            .has_roots(&[BINDING]);
        assert!(
            report.finding(BINDING)["evidence"]
                .to_string()
                .contains("Since the baseline"),
            "{report}"
        );
        assert_eq!(report.0["baseline"]["differences"][0]["change"], "gone");
        product
            .run(&format!(
                "why deploy/coredns -n kube-system {source} -o json"
            ))
            .exits(1)
            .report()
            .has_roots(&[BINDING]);
    }
}
