//! The harness's own instruments, on which the other tests' verdicts rest.

use std::process::Command;

use serde_json::json;

use crate::harness::{self, Api, PodFault, Scope, Terminal, key};

#[test]
fn the_kubelet_runs_breaks_and_ends_pods() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let space = cluster.own_namespace();
    let (place, pod, claim) = (
        format!("{space}/db"),
        format!("pod/{space}/db"),
        format!("pvc/{space}/data"),
    );
    cluster.bound_claim(&format!("{space}/data"), "Retain");
    cluster.running_pod_with_claim(&place, "data");

    cluster
        .kubelet
        .afflict(&place, PodFault::CrashLoop("disk full".into()));
    cluster.await_mention(&format!("pods/{space}"), "disk full");

    cluster.dry_run_delete(&pod).expect("admission allows it");
    assert!(cluster.get(&pod)["metadata"]["deletionTimestamp"].is_null());
    let nobody = cluster.plane.api_as("nobody", &[]);
    assert_eq!(
        nobody.dry_run_delete(&pod).expect_err("forbidden").code,
        Some(403)
    );

    cluster.delete(&claim);
    assert!(cluster.exists(&claim));
    cluster.delete(&pod);
    cluster.await_gone(&claim);
}

#[test]
fn a_lost_response_is_still_a_write_in_the_audit_log() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let space = cluster.own_namespace();
    cluster.define("harness.example.com/v1", "Probe", Scope::Namespaced);
    let probe = format!("probe/{space}/one");
    let staged = cluster.apply(json!({
        "apiVersion": "harness.example.com/v1", "kind": "Probe",
        "metadata": {"namespace": space, "name": "one"}, "status": {"phase": "Running"},
    }));
    assert_eq!(staged["status"]["phase"], "Running");

    let proxy = cluster.plane.proxy();
    let (product, bystander) = (cluster.product().through(&proxy), cluster.product());
    let client =
        Api::connect(&std::fs::read_to_string(product.path("proxied.kubeconfig")).unwrap());
    client
        .dry_run_delete(&probe)
        .expect("the proxy passes it on");
    assert!(product.writes().is_empty());

    let (direct, watched) = (cluster.plane.api.clone(), probe.clone());
    proxy.lose_response_when(move || !direct.exists(&watched));
    assert_eq!(
        client
            .try_delete(&probe, json!({}))
            .expect_err("no answer")
            .code,
        None
    );

    assert!(!cluster.exists(&probe));
    let writes: Vec<_> = product
        .writes()
        .into_iter()
        .map(|write| (write.verb, write.name))
        .collect();
    assert_eq!(writes, [("delete".to_owned(), "one".to_owned())]);
    assert!(
        bystander
            .writes()
            .iter()
            .all(|write| write.namespace != space)
    );
}

#[test]
fn the_terminal_notices_a_mode_left_on() {
    let mut shell = Command::new("/bin/sh");
    shell.env("PATH", std::env::var_os("PATH").unwrap());
    shell.args([
        "-c",
        "stty -echo; echo asking; read -r word; stty echo; echo got $word; exit 3",
    ]);
    let mut terminal = Terminal::start(&shell, 40, 5);
    terminal.wait_for("asking");
    assert!(!terminal.is_restored());

    terminal.press(&format!("hello{}", key::ENTER));
    assert_eq!(terminal.wait_for_exit().exit_code(), 3);
    assert_eq!(terminal.text(), "asking\ngot hello");
    assert!(terminal.is_restored());
}
