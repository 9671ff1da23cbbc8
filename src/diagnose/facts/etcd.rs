//! The nodes that run the members of etcd.

use super::pods;
use crate::diagnose::knowledge::Case;
use crate::model::objects::{Node, Pod};
use crate::model::{Selector, Text, kind};

/// The namespace and label of etcd's static pods, under kubeadm and RKE2, and on OpenShift.
const PODS: [(&str, &str); 2] = [("kube-system", "component"), ("openshift-etcd", "app")];

pub struct Member<'a> {
    pub node: &'a Text,
    pub is_up: bool,
}

pub fn pods<'a>(case: &Case<'a>) -> Vec<&'a Pod> {
    let listed = PODS.iter().flat_map(|(namespace, label)| {
        case.optionally(|| pods::selected(case, namespace, &Selector::equals(label, "etcd")).seen)
    });
    listed.filter(|pod| pod.is_mirror()).collect()
}

/// Empty where etcd runs outside the nodes, or the cluster has another datastore.
pub fn members<'a>(case: &Case<'a>) -> Vec<Member<'a>> {
    let of_pod = |pod: &'a Pod| Member {
        node: &pod.spec.node_name,
        is_up: pods::is_serving(case, pod),
    };
    let of_node = |node: &'a Node| Member {
        node: &node.metadata.name,
        is_up: node.is_ready(),
    };
    match &pods(case)[..] {
        // k3s runs etcd in its own process.
        [] => {
            let nodes = case.all::<Node>(kind::NODE).seen.into_iter();
            nodes
                .filter(|node| node.metadata.labels.has("node-role.kubernetes.io/etcd"))
                .map(of_node)
                .collect()
        }
        pods => pods.iter().copied().map(of_pod).collect(),
    }
}
