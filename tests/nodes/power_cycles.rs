//! `preflight restart`, judged by what a power cycle of real nodes then does.

use std::time::Duration;

use crate::rig::{self, Cluster, Node};

/// Brings the fault about in a healthy cluster, asks, cuts the power, and sees the start fail for that reason.
fn foreseen(root: &str, fault: impl FnOnce(&Cluster), symptom: impl FnOnce(&Cluster)) {
    let cluster = rig::healthy();
    fault(&cluster);
    assert!(
        cluster.resolves_names(),
        "the fault must not show before the restart"
    );
    let forecast = forecast(&cluster);
    cluster.power_off();
    cluster.power_on();
    symptom(&cluster);
    let is_back = rig::holds_within(Duration::from_secs(10), || {
        cluster.resolves_names() && cluster.are_pods_ready()
    });
    assert!(!is_back, "a false alarm: the cluster came back");
    assert!(
        forecast.iter().any(|it| it.contains(root)),
        "a miss: the forecast names {forecast:?}"
    );
}

/// The roots of the blockers, and the objects of the warnings.
fn forecast(cluster: &Cluster) -> Vec<String> {
    let report = cluster
        .product()
        .run("preflight restart --ssh control --ssh worker -o json")
        .report();
    assert_ne!(report.verdict(), "unknown", "{report}");
    [report.roots(), report.objects("warning")].concat()
}

fn stays_down(node: &Node, unit: &str) {
    rig::until("the boot ends", || {
        node.try_run("systemctl is-active multi-user.target")
            .is_ok()
    });
    assert!(
        node.try_run(&format!("systemctl is-active {unit}"))
            .is_err()
    );
}

macro_rules! faults {
    ($($name:ident: $root:literal, $fault:expr, $symptom:expr;)*) => {$(
        #[test]
        #[ignore = "needs root"]
        fn $name() {
            foreseen($root, $fault, $symptom);
        }
    )*};
}

faults! {
    kubelet_disabled: "kubelet",
        |it| drop(it.worker.run("systemctl disable kubelet")),
        |it| stays_down(&it.worker, "kubelet");
    runtime_masked: "containerd",
        |it| drop(it.control.run("cd /etc/systemd/system && mv containerd.service /root && systemctl mask containerd")),
        |it| stays_down(&it.control, "containerd");
    runtime_config_edited: "/etc/containerd/config.toml",
        |it| it.worker.edit("/etc/containerd/config.toml", "version = 2", "version = two"),
        |it| it.worker.await_log("failed to load TOML");
    kubelet_config_edited: "/var/lib/kubelet/config.yaml",
        |it| it.worker.edit("/var/lib/kubelet/config.yaml", "kind: KubeletConfiguration", "kind: [KubeletConfiguration"),
        |it| it.worker.await_log("failed to decode");
    kubelet_kubeconfig_deleted: "/etc/kubernetes/kubelet.conf",
        |it| drop(it.worker.run("rm /etc/kubernetes/kubelet.conf")),
        |it| it.worker.await_log("unable to load bootstrap kubeconfig");
    signing_key_deleted: "/etc/kubernetes/pki/sa.key",
        |it| drop(it.control.run("rm /etc/kubernetes/pki/sa.key")),
        |it| it.control.await_log("sa.key: no such file");
    dns_account_deleted: "ServiceAccount/kube-system/coredns",
        |it| drop(it.kubectl("delete serviceaccount coredns -n kube-system")),
        |it| it.worker.await_log("failed to fetch token");
    dns_binding_deleted: "ServiceAccount/kube-system/coredns",
        |it| drop(it.kubectl("delete clusterrolebinding system:coredns")),
        |it| it.worker.await_log("system:serviceaccount:kube-system:coredns");
    proxy_config_deleted: "ConfigMap/kube-system/kube-proxy",
        |it| drop(it.kubectl("delete configmap kube-proxy -n kube-system")),
        |it| it.await_mention("events -n kube-system", r#"configmap \"kube-proxy\" not found"#);
    network_role_deleted: "ClusterRole/podnet",
        |it| drop(it.kubectl("delete clusterrole podnet")),
        |it| it.worker.await_log("system:serviceaccount:kube-system:podnet");
}

#[test]
#[ignore = "needs root"]
fn harmless_changes_raise_no_alarm_and_the_cluster_comes_back() {
    let cluster = rig::healthy();
    cluster.worker.edit(
        "/etc/containerd/config.toml",
        "version = 2",
        "# edited\nversion = 2",
    );
    cluster.worker.run("echo '/swap.img none swap noauto 0 0' >/etc/fstab; rm -f /etc/kubernetes/bootstrap-kubelet.conf");
    cluster.kubectl("delete configmap kubelet-config -n kube-system");
    assert_eq!(forecast(&cluster), [""; 0]);
    cluster.power_off();
    cluster.power_on();
    cluster.await_healthy();
}
