//! Dumps and journals, which need no cluster.

use std::{io::Write, process::Stdio};

use crate::harness::Product;

const STUCK: &str = "\
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    namespace: shop
    name: data
    deletionTimestamp: '2024-05-01T10:00:00Z'
    finalizers: [kubernetes.io/pvc-protection]
  status: {phase: Bound}
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: db}
  spec:
    nodeName: node-a
    volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- apiVersion: backup.example.com/v1
  kind: Policy
  metadata:
    namespace: shop
    name: nightly
    deletionTimestamp: '2024-05-01T09:00:00Z'
    finalizers: [backup.example.com/upload]
";

fn journal(lines: &[&str]) -> String {
    let line = |text: &&str| {
        format!(
            "Aug 21 10:15:01 edge microshift[7]: ??? I0821 10:15:01.000000 7 run.go:1] {text}\n"
        )
    };
    lines.iter().map(line).collect()
}

const ETCD_STARTS: [&str; 2] = [
    r#""MICROSHIFT STARTING""#,
    r#""SERVICE STARTING" service="etcd""#,
];

#[test]
fn why_explains_piped_kubectl_output() {
    let outcome = Product::offline().run_with_input("why pvc/data -n shop --from - -o json", STUCK);
    outcome.exits(1).report().has_roots(&["Pod/shop/db"]);
}

#[test]
fn a_custom_kind_in_a_dump_is_spelled_as_kubectl_takes_it() {
    let product = Product::offline();
    product.write("stuck.yaml", STUCK);
    for kind in ["Policy", "policies.backup.example.com"] {
        product
            .run(&format!("why {kind}/nightly -n shop --from stuck.yaml"))
            .exits(1)
            .says("backup.example.com/upload");
    }
}

#[test]
fn what_a_dump_does_not_hold_is_unseen() {
    let product = Product::offline();
    product.write("stuck.yaml", STUCK);
    product
        .run("why sa/coredns -n kube-system --from stuck.yaml")
        .exits(3)
        .says("not captured");
}

#[test]
fn a_dump_becomes_a_snapshot_that_says_the_same() {
    let product = Product::offline();
    product.write("stuck.yaml", STUCK);
    product
        .run("snapshot small --from stuck.yaml --note 'ticket 17'")
        .exits(0)
        .says("3 objects");
    let outcome = product
        .run("why pvc/data -n shop --from small -o json")
        .exits(1)
        .says("ticket 17");
    outcome.report().has_roots(&["Pod/shop/db"]);
}

#[test]
fn no_file_is_replaced_unasked() {
    let product = Product::offline();
    let dump = product.write("stuck.yaml", STUCK);
    product
        .run("snapshot stuck.yaml --from stuck.yaml")
        .exits(2)
        .says("--overwrite");
    product.run("snapshot saved --from stuck.yaml").exits(0);
    let saved = std::fs::read(product.path("saved")).unwrap();
    product
        .run("snapshot saved --from stuck.yaml --note new")
        .exits(2)
        .says("saved already exists");
    product
        .run("snapshot saved --from absent.yaml --overwrite")
        .exits(2)
        .says("absent.yaml");
    product.run("record saved").exits(2).says("--overwrite");
    assert_eq!(std::fs::read(product.path("saved")).unwrap(), saved);
    assert_eq!(std::fs::read_to_string(dump).unwrap(), STUCK);
    for flag in ["overwrite", "yes"] {
        product
            .run(&format!(
                "snapshot saved --from stuck.yaml --{flag} --note by-{flag}"
            ))
            .exits(0);
        product
            .run("check --from saved")
            .says(&format!("by-{flag}"));
    }
}

#[test]
fn a_snapshot_goes_to_standard_output_and_to_devices() {
    let product = Product::offline();
    product.write("stuck.yaml", STUCK);
    product.run("snapshot /dev/null --from stuck.yaml").exits(0);
    for name in ["-", "/dev/stdout"] {
        let line = format!("snapshot {name} --from stuck.yaml");
        let redirected = std::fs::File::create(product.path("redirected")).unwrap();
        assert!(
            product
                .command(&line)
                .stdout(redirected)
                .status()
                .unwrap()
                .success()
        );
        let piped = product.command(&line).output().unwrap().stdout;
        assert!(!String::from_utf8_lossy(&piped).contains("Saved"));
        product.write("piped", piped);
        for file in ["redirected", "piped"] {
            product
                .run(&format!("why pvc/data -n shop --from {file}"))
                .exits(1);
        }
    }
}

#[test]
fn a_bad_file_is_one_message_and_exit_2() {
    let product = Product::offline();
    product.write("notes.txt", "the cluster is down\n");
    product.write(
        "future",
        r#"{"format":"unwedge-recording","version":99,"writer":"unwedge 9.0.0"}"#,
    );
    product
        .run("check --from notes.txt")
        .exits(2)
        .says("no Kubernetes objects");
    product
        .run("check --from absent")
        .exits(2)
        .says("cannot read absent");
    product
        .run("check --from future")
        .exits(2)
        .says("Upgrade unwedge");
    product
        .run("check --from notes.txt --baseline future")
        .exits(2)
        .says("Upgrade unwedge");
    product
        .run("check --journal notes.txt")
        .exits(2)
        .says("no line of the kubelet");
    product
        .run("check --from - --journal -")
        .exits(2)
        .says("only one");
    product
        .run("snapshot nowhere/saved")
        .exits(2)
        .says("cannot write nowhere/saved");
}

#[test]
fn a_journal_is_judged_alone_where_there_is_no_kubeconfig() {
    let failure = r#""SERVICE FAILED - stopping MicroShift" err="no space left" service="etcd""#;
    let text = journal(&ETCD_STARTS) + &journal(&[failure]);
    let outcome = Product::offline()
        .run_with_input("check --journal - -o json", text)
        .exits(1);
    outcome
        .says("no space left")
        .report()
        .has_roots(&["Component/etcd"]);
}

#[test]
fn wait_follows_a_pipe_that_stays_open() {
    let product = Product::offline();
    let log = std::fs::File::create(product.path("log")).unwrap();
    let mut command = product.command("wait --journal - --timeout 3m");
    let mut wait = command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(log)
        .spawn()
        .unwrap();
    let mut pipe = wait.stdin.take().unwrap();
    pipe.write_all(journal(&ETCD_STARTS).as_bytes()).unwrap();
    crate::harness::until("it waits for etcd", || {
        std::fs::read_to_string(product.path("log"))
            .unwrap()
            .contains("etcd")
    });
    pipe.write_all(journal(&[r#""MICROSHIFT READY""#]).as_bytes())
        .unwrap();
    assert!(wait.wait().unwrap().success());
}
