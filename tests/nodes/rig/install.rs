//! Makes the cluster with kubeadm, and keeps its disks.

use std::sync::Arc;

use super::cluster::Cluster;
use super::lan::Lan;
use super::node::Node;
use super::{disk, images, needs, shell};
use crate::harness::Scratch;

const CONFIG: &str = "/etc/kubeadm/config.yaml";
const ADMIN: &str = "/etc/kubernetes/admin.conf";

impl Cluster {
    /// Leaves it switched off.
    pub(super) fn install() -> Self {
        needs::check();
        let cluster = Self::unpack();
        cluster.power_on();
        for node in cluster.nodes() {
            node.run("systemctl start containerd && ctr -n k8s.io images import /root/images.tar");
        }
        cluster
            .control
            .run(&format!("kubeadm init --config {CONFIG}"));
        cluster
            .control
            .run(&format!("install -D -m 600 {ADMIN} /root/.kube/config"));
        cluster.fetch_kubeconfig();
        cluster.apply(&shell::read(shell::data("addons.yaml")));
        cluster
            .worker
            .run(&format!("kubeadm join --config {CONFIG}"));
        cluster.await_healthy();
        cluster.nodes().into_iter().for_each(Node::save_disk);
        cluster
    }

    /// Switches it off, and puts back the disks as they were after the installation.
    pub(super) fn restore(&self) {
        self.nodes().into_iter().for_each(Node::restore_disk);
        self.fetch_kubeconfig();
    }

    fn fetch_kubeconfig(&self) {
        shell::write(self.kubeconfig(), shell::read(self.control.path(ADMIN)));
    }

    fn unpack() -> Self {
        let folder = Scratch::new("unwedge-nodes-");
        let [usr_local, template] = ["usr-local", "template"].map(|name| folder.path().join(name));
        needs::gather(&usr_local);
        let lan = Arc::new(Lan::new(folder.path().join("workstation")));
        disk::make_template(&template, &usr_local, &lan);
        images::build(
            &template.join("root/images.tar"),
            &usr_local.join("bin/kubeadm"),
            &template.join(&CONFIG[1..]),
        );
        let [control, worker] = [("control", 10), ("worker", 11)].map(|(name, number)| {
            let node = Node::new(name, folder.path(), &usr_local, &lan);
            shell::copy(&template, node.path("/"));
            disk::personalize(&node.path("/"), name, number);
            node
        });
        Self {
            control,
            worker,
            lan,
            usr_local,
            folder,
        }
    }
}
