//! Faults of a host, named from the host itself, repaired through the gate, and undone.

use crate::rig::{self, Node};

const CERTIFICATE: &str = "/etc/kubernetes/pki/apiserver.crt";

fn read(node: &Node, file: &str) -> String {
    std::fs::read_to_string(node.path(file)).unwrap()
}

#[test]
#[ignore = "needs root"]
fn a_kubelet_that_was_never_enabled_is_started_over_ssh_and_that_is_undone() {
    let cluster = rig::switched_off();
    std::fs::remove_file(
        cluster
            .control
            .path("/etc/systemd/system/multi-user.target.wants/kubelet.service"),
    )
    .unwrap();
    cluster.power_on();
    rig::until("ssh answers", || {
        cluster.control.try_run("systemctl is-active ssh").is_ok()
    });
    let product = cluster.product();
    let state = || {
        cluster
            .control
            .run("systemctl show -P UnitFileState kubelet; systemctl show -P ActiveState kubelet")
    };

    product
        .run("check")
        .exits(1)
        .says("unwedge check --ssh 192.0.2.10");
    product
        .run("check --ssh control -o json")
        .exits(1)
        .report()
        .has_roots(&["Component/kubelet"]);
    product
        .run("repair start-unit control kubelet --ssh control --yes")
        .exits(4);
    assert_eq!(state(), "disabled\ninactive\n");

    product
        .run("repair start-unit control kubelet --ssh control --confirm control")
        .exits(0);
    product
        .run("wait --ssh control --ssh worker --timeout 170s")
        .exits(0);
    assert_eq!(state(), "enabled\nactive\n");

    product.run("undo --ssh control --confirm control").exits(0);
    assert_eq!(state(), "disabled\ninactive\n");
}

#[test]
#[ignore = "needs root"]
fn certificates_are_renewed_on_the_node_and_the_old_ones_can_be_put_back() {
    let cluster = rig::healthy();
    let (node, old) = (&cluster.control, read(&cluster.control, CERTIFICATE));
    let product = node.product();
    let started = || node.run("stat -c %Y /proc/$(pidof kube-apiserver)");
    let before = started();

    product
        .run("repair renew-certificates control --confirm control")
        .exits(0);
    assert_ne!(read(node, CERTIFICATE), old);
    assert_eq!(
        node.run(&format!("cat /var/backups/unwedge/*{CERTIFICATE}")),
        old
    );
    product.run("wait --timeout 170s").exits(0);
    assert_ne!(started(), before);

    product.run("undo --confirm control").exits(0);
    assert_eq!(read(node, CERTIFICATE), old);
    product.run("wait --timeout 170s").exits(0);
}

#[test]
#[ignore = "needs root"]
fn a_host_is_judged_alone_and_its_snapshot_replays_without_secrets() {
    let cluster = rig::switched_off();
    cluster.control.edit(
        "/etc/kubernetes/manifests/etcd.yaml",
        "--data-dir=",
        "--data-dirs=",
    );
    cluster.control.power_on();
    cluster.control.await_log("flag provided but not defined");
    let product = cluster.product().kubeconfig("/nonexistent");
    let root = ["File//etc/kubernetes/manifests/etcd.yaml"];
    product
        .run("check --ssh control -o json")
        .exits(1)
        .report()
        .has_roots(&root);

    let snapshot = crate::capture::snapshot(&product, "etcd-flag", "--ssh control");
    let replay = format!("check -o json --from '{}'", snapshot.display());
    crate::harness::Product::offline()
        .run(&replay)
        .exits(1)
        .report()
        .has_roots(&root);
}

#[test]
fn a_snapshot_of_a_host_replays() {
    let replay = format!(
        "check --from '{}'",
        crate::capture::fixture("etcd-flag").display()
    );
    let outcome = crate::harness::Product::offline().run(&replay).exits(1);
    outcome.says("Root cause: File control:/etc/kubernetes/manifests/etcd.yaml");
}

/// Real swap is the machine's, so the node gets a `/proc/swaps` of its own, and tools that change only that.
const PRETEND_SWAP: &str = r#"set -e
mkdir -p /root/bin
echo 'Filename Type' >/run/swaps
printf '#!/bin/sh\necho Filename Type >/run/swaps\n' >/root/bin/swapoff
printf '#!/bin/sh\necho "$1 file" >>/run/swaps\n' >/root/bin/swapon
chmod +x /root/bin/swapoff /root/bin/swapon
mount --bind /run/swaps /proc/swaps
/root/bin/swapon /swap.img
echo '/swap.img none swap noauto 0 0' >/etc/fstab
sed -i '/failSwapOn/d' /var/lib/kubelet/config.yaml
systemctl restart kubelet"#;

#[test]
#[ignore = "needs root"]
fn swap_that_stops_the_kubelet_is_turned_off_for_good_and_that_is_undone() {
    let cluster = rig::switched_off();
    let node = &cluster.worker;
    node.power_on();
    node.run(PRETEND_SWAP);
    node.await_log("running with swap on");
    let unwedge = |line: &str| node.run(&format!("PATH=/root/bin:$PATH unwedge {line}"));
    let state = || node.run("cat /etc/fstab /proc/swaps; systemctl show -P LoadState swap.target");
    let before = state();
    assert!(unwedge("check || true").contains("unwedge repair swap-off worker"));

    unwedge("repair swap-off worker --confirm worker");
    assert_eq!(
        state(),
        "#unwedge:/swap.img none swap noauto 0 0\nFilename Type\nmasked\n"
    );
    node.await_log("Started kubelet\"");

    unwedge("undo --confirm worker");
    assert_eq!(state(), before);
}
