//! The props that most incidents need. A `place` is `NAMESPACE/NAME`.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::super::until;
use super::{Cluster, pod_status};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Namespaced,
    Cluster,
}

/// The manifest of a pod with one container. The fields of `spec` are laid over its spec.
pub fn pod(place: &str, spec: Value) -> Value {
    let (namespace, name) = split(place);
    let mut whole = json!({"containers": [{"name": "main", "image": "registry.example/app:1"}]});
    for (field, value) in spec.as_object().expect("a pod spec is an object") {
        whole[field] = value.clone();
    }
    let metadata = json!({"namespace": namespace, "name": name, "labels": {"app": name}});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": whole})
}

/// The manifest of a Deployment of such [pods](pod), labelled `app=NAME`.
pub fn deployment(place: &str, replicas: u32, pod_spec: Value) -> Value {
    let pod = pod(place, pod_spec);
    let labels = &pod["metadata"]["labels"];
    let template = json!({"metadata": {"labels": labels}, "spec": pod["spec"]});
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": pod["metadata"],
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template},
    })
}

pub fn split(place: &str) -> (&str, &str) {
    place.split_once('/').expect("a place is NAMESPACE/NAME")
}

impl Cluster {
    /// Makes a namespace and waits until it can take pods.
    pub fn namespace(&self, name: &str) {
        self.apply(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
        self.await_object(&format!("serviceaccount/{name}/default"), Value::is_object);
    }

    /// Makes a namespace that no other test uses, and returns its name.
    pub fn own_namespace(&self) -> String {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let name = format!("test-{:03}", MADE.fetch_add(1, Ordering::Relaxed));
        self.namespace(&name);
        name
    }

    /// Defines a custom kind that takes any fields and has a status subresource.
    pub fn define(&self, api_version: &str, kind: &str, scope: Scope) {
        let (group, version) = api_version.split_once('/').expect("GROUP/VERSION");
        let plural = plural(&kind.to_lowercase());
        let mut metadata = json!({"name": format!("{plural}.{group}")});
        if group.ends_with(".k8s.io") {
            metadata["annotations"] =
                json!({"api-approved.kubernetes.io": "unapproved, for tests"});
        }
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        self.apply(json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata,
            "spec": {
                "group": group, "scope": format!("{scope:?}"), "names": {"kind": kind, "plural": plural},
                "versions": [{
                    "name": version, "served": true, "storage": true, "schema": schema,
                    "subresources": {"status": {}},
                }],
            },
        }));
        until(&format!("{kind} is served"), || {
            self.try_list(&format!("{plural}.{group}")).is_ok()
        });
    }

    /// Binds a new claim to a new CSI volume with the policy `Delete` or `Retain`. Returns the volume's name.
    pub fn bound_claim(&self, place: &str, reclaim_policy: &str) -> String {
        let (namespace, name) = split(place);
        let volume = format!("pv-{namespace}-{name}");
        self.apply(format!(
            "
            apiVersion: storage.k8s.io/v1
            kind: CSIDriver
            metadata: {{name: csi.example.com}}
            spec: {{attachRequired: false}}
            ---
            apiVersion: v1
            kind: PersistentVolume
            metadata: {{name: {volume}, annotations: {{pv.kubernetes.io/provisioned-by: csi.example.com}}}}
            spec:
              accessModes: [ReadWriteOnce]
              capacity: {{storage: 5Gi}}
              storageClassName: standard
              persistentVolumeReclaimPolicy: {reclaim_policy}
              csi: {{driver: csi.example.com, volumeHandle: {volume}}}
            ---
            apiVersion: v1
            kind: PersistentVolumeClaim
            metadata: {{namespace: {namespace}, name: {name}}}
            spec:
              accessModes: [ReadWriteOnce]
              resources: {{requests: {{storage: 5Gi}}}}
              storageClassName: standard
              volumeName: {volume}
            "
        ));
        self.await_object(&format!("pvc/{place}"), |claim| {
            claim["status"]["phase"] == "Bound"
        });
        volume
    }

    /// Makes a [pod] and waits until it is ready.
    pub fn running_pod(&self, place: &str, spec: Value) -> Value {
        self.apply(pod(place, spec));
        self.await_object(&format!("pod/{place}"), pod_status::is_ready)
    }

    /// A ready pod that mounts a claim of its namespace.
    pub fn running_pod_with_claim(&self, place: &str, claim: &str) -> Value {
        self.running_pod(
            place,
            json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}),
        )
    }

    /// Makes a [deployment] and waits until all its pods are available.
    pub fn running_deployment(&self, place: &str, replicas: u32, pod_spec: Value) -> Value {
        self.apply(deployment(place, replicas, pod_spec));
        self.await_object(&format!("deployment/{place}"), |now| {
            now["status"]["availableReplicas"] == replicas
        })
    }

    /// Lets a pod's containers exit successfully.
    pub fn finish_pod(&self, place: &str) {
        let object = format!("pod/{place}");
        self.patch_status(&object, pod_status::succeeded(&self.get(&object)));
    }
}

fn plural(singular: &str) -> String {
    match singular.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ if singular.ends_with(['s', 'x']) => format!("{singular}es"),
        _ => format!("{singular}s"),
    }
}
