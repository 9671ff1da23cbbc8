//! What is done to etcd behind the back of the API server.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::super::Api;
use super::ControlPlane;

/// Each mostly waits for etcd.
const WRITERS: usize = 8;

impl ControlPlane {
    /// Changes an annotation of one namespace after the other, and returns how many changes a second were made.
    ///
    /// An API server on a small machine takes only a few hundred writes a second. These it does not have to take,
    /// but it still decodes, caches and sends each one.
    pub fn storm(&self, changes: usize, per_second: u32) -> f64 {
        let (etcd, namespaces) = (self.etcd(), self.api.list("namespaces"));
        let (next, started) = (AtomicUsize::new(0), Instant::now());
        let write = || {
            while let change = next.fetch_add(1, Ordering::Relaxed)
                && change < changes
            {
                let due = started + Duration::from_secs(change as u64) / per_second;
                sleep(due.saturating_duration_since(Instant::now()));
                put(&etcd, namespaces[change % namespaces.len()].clone(), change);
            }
        };
        scope(|scope| (0..WRITERS).for_each(|_| drop(scope.spawn(write))));
        changes as f64 / started.elapsed().as_secs_f64()
    }

    /// Writes the objects that `of` gives for each number, each with its key below `/registry/`.
    pub fn write_behind(&self, count: usize, of: impl Fn(usize) -> Vec<(String, String)> + Sync) {
        let (etcd, next) = (self.etcd(), AtomicUsize::new(0));
        let put = |(key, value): (String, String)| {
            let [key, value] =
                [format!("/registry/{key}"), value].map(|text| BASE64_STANDARD.encode(text));
            json!({"requestPut": {"key": key, "value": value}})
        };
        let write = || {
            while let number = next.fetch_add(1, Ordering::Relaxed)
                && number < count
            {
                let puts: Vec<Value> = of(number).into_iter().map(put).collect();
                etcd.request("POST", "/v3/kv/txn", Some(&json!({"success": puts})))
                    .expect("etcd takes a write");
            }
        };
        scope(|scope| (0..WRITERS).for_each(|_| drop(scope.spawn(write))));
    }

    /// Forgets all history, so that a watch from any earlier revision is answered with 410 Gone.
    pub fn compact_etcd(&self) {
        let etcd = self.etcd();
        let status = etcd
            .request("POST", "/v3/maintenance/status", Some(&json!({})))
            .expect("etcd answers");
        // It fails if nothing was written since the last time.
        let _ = etcd.request(
            "POST",
            "/v3/kv/compaction",
            Some(&json!({"revision": status["header"]["revision"]})),
        );
    }

    /// A client of etcd's JSON gateway.
    fn etcd(&self) -> Api {
        let cluster = json!({"server": format!("http://{}", self.supervisor.etcd.address)});
        let kubeconfig = json!({
            "current-context": "etcd", "clusters": [{"name": "etcd", "cluster": cluster}],
            "contexts": [{"name": "etcd", "context": {"cluster": "etcd"}}],
        });
        Api::connect(&kubeconfig.to_string())
    }
}

fn put(etcd: &Api, mut namespace: Value, change: usize) {
    (namespace["apiVersion"], namespace["kind"]) = ("v1".into(), "Namespace".into());
    namespace["metadata"]["resourceVersion"].take();
    namespace["metadata"]["annotations"]["storm"] = change.to_string().into();
    let key = format!(
        "/registry/namespaces/{}",
        namespace["metadata"]["name"].as_str().expect("a name")
    );
    let [key, value] = [key, namespace.to_string()].map(|text| BASE64_STANDARD.encode(text));
    etcd.request(
        "POST",
        "/v3/kv/put",
        Some(&json!({"key": key, "value": value})),
    )
    .expect("etcd takes a write");
}
