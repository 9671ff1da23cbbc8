//! A small healthy cluster: three nodes, kube-proxy, flannel, CoreDNS and the Deployment `shop/web`.

mod kubelet;
mod pod_status;
mod stage;

use std::ops::Deref;

use serde_json::{Value, json};

pub use kubelet::Kubelet;
pub use pod_status::PodFault;
pub use stage::{Scope, deployment, pod};

use super::{Api, ControlPlane, Product, Programs, timestamp, until};

pub const NODES: [&str; 3] = ["node-a", "node-b", "node-c"];

/// Each workload, and how many pods it has.
const WORKLOADS: [(&str, &str, usize); 4] = [
    ("daemonset", "kube-system/kube-proxy", NODES.len()),
    ("daemonset", "kube-flannel/kube-flannel-ds", NODES.len()),
    ("deployment", "kube-system/coredns", 2),
    ("deployment", "shop/web", 3),
];

/// Dereferences to an [`Api`] that may do anything.
pub struct Cluster {
    pub kubelet: Kubelet,
    pub plane: ControlPlane,
}

impl Cluster {
    /// Tests borrow one through `shared`, `exclusive` or `fresh` instead, which bound how many run.
    pub fn start(programs: &Programs) -> Self {
        let cluster = Self::empty(programs);
        cluster.populate();
        cluster
    }

    /// A running control plane with no nodes and no workloads.
    pub fn empty(programs: &Programs) -> Self {
        let plane = ControlPlane::new(programs);
        plane.start_all();
        Self {
            kubelet: Kubelet::start(&plane.api),
            plane,
        }
    }

    /// Adds the nodes and workloads, and waits until they are healthy.
    pub fn populate(&self) {
        for node in NODES {
            self.add_node(node);
        }
        self.namespace("kube-flannel");
        self.namespace("shop");
        self.apply(include_str!("system.yaml"));
        // Otherwise the application's pods all land on the first node to be ready.
        until("the nodes are ready", || self.nodes_are_ready());
        self.apply(deployment("shop/web", 3, json!({})));
        self.await_healthy();
    }

    pub fn add_node(&self, name: &str) {
        let room = json!({"cpu": "16", "memory": "64Gi", "pods": "250"});
        let labels = json!({"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"});
        let node = self.create(json!({
            "apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels},
            "status": {"capacity": room, "allocatable": room},
        }));
        let owner = json!({"apiVersion": "v1", "kind": "Node", "name": name, "uid": node["metadata"]["uid"]});
        self.apply(json!({
            "apiVersion": "coordination.k8s.io/v1", "kind": "Lease",
            "metadata": {"name": name, "namespace": "kube-node-lease", "ownerReferences": [owner]},
            "spec": {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": timestamp(0)},
        }));
        self.kubelet.power_on(name);
    }

    /// `unwedge`, set up to reach this cluster as `admin`.
    pub fn product(&self) -> Product {
        Product::offline().on(&self.plane)
    }

    /// Kubernetes has ValidatingAdmissionPolicies from 1.30 on.
    pub fn has_admission_policies(&self) -> bool {
        self.request(
            "GET",
            "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies",
            None,
        )
        .is_ok()
    }

    #[track_caller]
    pub fn await_healthy(&self) {
        until("the nodes and workloads are healthy", || self.is_healthy());
    }

    /// Whether the nodes and workloads that the cluster began with are all ready.
    pub fn is_healthy(&self) -> bool {
        self.nodes_are_ready()
            && WORKLOADS
                .iter()
                .all(|&(kind, place, pods)| self.runs(kind, place, pods))
    }

    fn nodes_are_ready(&self) -> bool {
        let is_fit = |node: &Value| pod_status::is_ready(node) && node["spec"]["taints"].is_null();
        self.try_list("nodes")
            .is_ok_and(|nodes| nodes.len() >= NODES.len() && nodes.iter().all(is_fit))
    }

    fn runs(&self, kind: &str, place: &str, wanted: usize) -> bool {
        let (namespace, name) = stage::split(place);
        let is_serving = |pod: &&Value| {
            pod["metadata"]["name"]
                .as_str()
                .is_some_and(|pod| pod.starts_with(name))
                && pod["metadata"]["deletionTimestamp"].is_null()
                && pod_status::is_ready(pod)
        };
        let pods = self
            .try_list(&format!("pods/{namespace}"))
            .unwrap_or_default();
        let available = if kind == "daemonset" {
            "numberAvailable"
        } else {
            "availableReplicas"
        };
        pods.iter().filter(is_serving).count() >= wanted
            && self
                .request("GET", &self.path(&format!("{kind}/{place}")), None)
                .is_ok_and(|workload| {
                    workload["status"][available]
                        .as_u64()
                        .is_some_and(|count| count >= wanted as u64)
                })
    }
}

impl Deref for Cluster {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.plane.api
    }
}
