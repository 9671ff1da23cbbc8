//! The manifests that worlds are made of.

use serde_json::{Value, json};

use super::world::Address;
use crate::harness;

pub const DRIVER: &str = "csi.example.com";
/// A pod that asks for this node stays unscheduled.
pub const NO_NODE: &str = "nowhere";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

pub fn global(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})
}

pub fn namespaced(api_version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace, "name": name}})
}

fn with_spec(mut manifest: Value, spec: Value) -> Value {
    manifest["spec"] = spec;
    manifest
}

pub fn definition(group: &str, kind: &str, is_namespaced: bool) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    with_spec(
        global(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            &format!("{plural}.{group}"),
        ),
        json!({
            "group": group, "scope": if is_namespaced { "Namespaced" } else { "Cluster" },
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        }),
    )
}

/// Its class is its own name, so that no other claim than the intended one binds it.
pub fn volume(name: &str, policy: &str) -> Value {
    let mut volume = global("v1", "PersistentVolume", name);
    volume["metadata"]["annotations"] = json!({"pv.kubernetes.io/provisioned-by": DRIVER});
    with_spec(
        volume,
        json!({
            "accessModes": ["ReadWriteMany"], "capacity": {"storage": "1Gi"}, "storageClassName": name,
            "persistentVolumeReclaimPolicy": policy, "csi": {"driver": DRIVER, "volumeHandle": name},
        }),
    )
}

fn claim_spec(class: &str) -> Value {
    json!({"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}, "storageClassName": class})
}

pub fn claim(namespace: &str, name: &str, class: &str) -> Value {
    with_spec(
        namespaced("v1", "PersistentVolumeClaim", namespace, name),
        claim_spec(class),
    )
}

pub fn attachment(name: &str, volume: &str, node: &str) -> Value {
    with_spec(
        global("storage.k8s.io/v1", "VolumeAttachment", name),
        json!({"attacher": DRIVER, "nodeName": node, "source": {"persistentVolumeName": volume}}),
    )
}

pub fn claim_mount(claim: &str) -> Value {
    json!([{"name": "data", "persistentVolumeClaim": {"claimName": claim}}])
}

pub fn ephemeral_mount(class: &str) -> Value {
    json!([{"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": claim_spec(class)}}}])
}

/// The namespace controller sleeps for half of the longest grace period.
pub fn pod_spec(node: &str, volumes: Value) -> Value {
    json!({"nodeSelector": {"kubernetes.io/hostname": node}, "terminationGracePeriodSeconds": 2, "volumes": volumes})
}

pub fn stateful_set(place: &str, replicas: u32, pod_spec: Value) -> Value {
    let mut set = harness::deployment(place, replicas, pod_spec);
    set["kind"] = "StatefulSet".into();
    set["spec"]["serviceName"] = "none".into();
    set["spec"]["volumeClaimTemplates"] =
        json!([{"metadata": {"name": "data"}, "spec": claim_spec("none")}]);
    set
}

pub fn budget(namespace: &str, app: &str) -> Value {
    with_spec(
        namespaced("policy/v1", "PodDisruptionBudget", namespace, app),
        json!({"minAvailable": 1, "selector": {"matchLabels": {"app": app}}}),
    )
}

pub fn cluster_role(name: &str) -> Value {
    global(RBAC, "ClusterRole", name)
}

/// An operator's account, and its rights on the kinds that carry its finalizer.
pub fn operator_rights(namespace: &str, name: &str, held: &[&Address]) -> [Value; 3] {
    let verbs = ["get", "list", "watch", "update", "patch"];
    let rule = |it: &&Address| json!({"apiGroups": [it.group()], "resources": [it.plural()], "verbs": verbs});
    let mut role = cluster_role(name);
    role["rules"] = held.iter().map(rule).collect();
    let mut binding = global(RBAC, "ClusterRoleBinding", name);
    binding["roleRef"] =
        json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name});
    binding["subjects"] = json!([{"kind": "ServiceAccount", "namespace": namespace, "name": name}]);
    [
        namespaced("v1", "ServiceAccount", namespace, name),
        role,
        binding,
    ]
}
