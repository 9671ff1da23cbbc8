//! A blocking Kubernetes client for staging and inspecting.
//!
//! An object is written `KIND/NAME` or `KIND/NAMESPACE/NAME`, and a collection `KIND` or `KIND/NAMESPACE`,
//! with an optional query: `pods/shop?labelSelector=app=web`. KIND is spelled as `kubectl` takes it.

mod kinds;
mod transport;

use std::fmt::Display;
use std::sync::mpsc::Sender;

use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

pub use transport::ApiError;

use super::{PATIENCE, holds_within};
use kinds::Kinds;
use transport::Transport;

#[derive(Clone)]
pub struct Api {
    server: Transport,
    kinds: Kinds,
}

impl Api {
    /// Takes the text of a kubeconfig.
    /// Sends a request with its own headers.
    pub fn forward(
        &self,
        request: http::request::Builder,
        body: Option<&Value>,
    ) -> Result<Value, ApiError> {
        self.server.send(request, body)
    }

    pub fn connect(kubeconfig: &str) -> Self {
        Self {
            server: Transport::connect(kubeconfig),
            kinds: Kinds::default(),
        }
    }

    /// Any request. The body of a `PATCH` is a merge patch, or a JSON patch if it is an array.
    pub fn request(
        &self,
        method: &str,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Value, ApiError> {
        let media = match (method, body) {
            ("PATCH", Some(Value::Array(_))) => "application/json-patch+json",
            ("PATCH", _) => "application/merge-patch+json",
            _ => "application/json",
        };
        self.server.send(
            http::Request::builder()
                .method(method)
                .uri(path)
                .header("Content-Type", media),
            body,
        )
    }

    /// The URL path of an object.
    #[track_caller]
    pub fn path(&self, object: &str) -> String {
        let (kind, place) = object
            .split_once('/')
            .expect("an object is KIND/[NAMESPACE/]NAME");
        let (namespace, name) = place
            .split_once('/')
            .map_or((None, place), |(space, name)| (Some(space), name));
        let kind = self.kinds.named(&self.server, kind);
        assert_eq!(
            kind.namespaced,
            namespace.is_some(),
            "{object} has the wrong scope"
        );
        format!("{}/{name}", kind.collection(namespace))
    }

    /// Applies YAML documents or a JSON value, each with its `status` if it has one. Returns the last object.
    #[track_caller]
    pub fn apply(&self, manifests: impl Display) -> Value {
        succeeded("apply", self.try_apply(manifests))
    }

    pub fn try_apply(&self, manifests: impl Display) -> Result<Value, ApiError> {
        let mut last = Value::Null;
        for mut object in parse(&manifests.to_string()) {
            let status = object
                .as_object_mut()
                .and_then(|fields| fields.remove("status"));
            let name = object["metadata"]["name"]
                .as_str()
                .expect("a manifest has a name");
            let path = format!("{}/{name}", self.collection_of(&object));
            let request = http::Request::patch(format!("{path}?fieldManager=harness&force=true"))
                .header("Content-Type", "application/apply-patch+yaml");
            last = self.server.send(request, Some(&object))?;
            if let Some(status) = status {
                last = self.request(
                    "PATCH",
                    &format!("{path}/status"),
                    Some(&json!({"status": status})),
                )?;
            }
        }
        Ok(last)
    }

    /// Posts one manifest, which needs no right but `create` and may have a `generateName`.
    #[track_caller]
    pub fn create(&self, manifest: impl Display) -> Value {
        let [object] = &parse(&manifest.to_string())[..] else {
            panic!("create takes one manifest")
        };
        succeeded(
            "create",
            self.request("POST", &self.collection_of(object), Some(object)),
        )
    }

    /// The object, or null if it does not exist, so that indexing into it is always safe.
    #[track_caller]
    pub fn get(&self, object: &str) -> Value {
        match self.request("GET", &self.path(object), None) {
            Err(ApiError {
                code: Some(404), ..
            }) => Value::Null,
            answer => succeeded(object, answer),
        }
    }

    #[track_caller]
    pub fn exists(&self, object: &str) -> bool {
        !self.get(object).is_null()
    }

    #[track_caller]
    pub fn list(&self, collection: &str) -> Vec<Value> {
        succeeded(collection, self.try_list(collection))
    }

    pub fn try_list(&self, collection: &str) -> Result<Vec<Value>, ApiError> {
        let mut list = self.request("GET", &self.collection_path(collection), None)?;
        Ok(list["items"]
            .as_array_mut()
            .map(std::mem::take)
            .unwrap_or_default())
    }

    #[track_caller]
    pub fn patch(&self, object: &str, patch: Value) -> Value {
        succeeded(
            object,
            self.request("PATCH", &self.path(object), Some(&patch)),
        )
    }

    /// Merges `status` into the object's status.
    #[track_caller]
    pub fn patch_status(&self, object: &str, status: Value) -> Value {
        let path = format!("{}/status", self.path(object));
        succeeded(
            object,
            self.request("PATCH", &path, Some(&json!({"status": status}))),
        )
    }

    /// Asks for the deletion, and does not wait for it.
    #[track_caller]
    pub fn delete(&self, object: &str) {
        succeeded(
            object,
            self.try_delete(object, json!({"propagationPolicy": "Background"})),
        );
    }

    /// `options` are DeleteOptions, such as `propagationPolicy` and `gracePeriodSeconds`.
    pub fn try_delete(&self, object: &str, options: Value) -> Result<Value, ApiError> {
        self.request("DELETE", &self.path(object), Some(&options))
    }

    /// What admission says to a delete.
    pub fn dry_run_delete(&self, object: &str) -> Result<Value, ApiError> {
        self.try_delete(object, json!({"dryRun": ["All"]}))
    }

    #[track_caller]
    pub fn delete_all(&self, collection: &str) {
        succeeded(
            collection,
            self.request("DELETE", &self.collection_path(collection), None),
        );
    }

    /// Waits until the object, null while absent, meets the condition, and returns it. Rides out restarts.
    #[track_caller]
    pub fn await_object(&self, object: &str, mut holds: impl FnMut(&Value) -> bool) -> Value {
        let path = self.path(object);
        let mut last = Ok(Value::Null);
        let held = holds_within(PATIENCE, || {
            last = match self.request("GET", &path, None) {
                Err(ApiError {
                    code: Some(404), ..
                }) => Ok(Value::Null),
                answer => answer,
            };
            last.as_ref().is_ok_and(&mut holds)
        });
        let last = succeeded(object, last);
        assert!(held, "gave up waiting for {object}, which is now {last:#}");
        last
    }

    #[track_caller]
    pub fn await_gone(&self, object: &str) {
        self.await_object(object, Value::is_null);
    }

    /// Waits until the JSON of some member of the collection contains the text.
    #[track_caller]
    pub fn await_mention(&self, collection: &str, text: &str) {
        super::until(&format!("{collection} mention {text:?}"), || {
            self.try_list(collection)
                .is_ok_and(|items| items.iter().any(|item| item.to_string().contains(text)))
        });
    }

    pub(super) fn on_change(&self, collection: &str, nudge: Sender<()>) -> AbortOnDropHandle<()> {
        self.server.on_change(
            &self.kinds.named(&self.server, collection).collection(None),
            nudge,
        )
    }

    fn collection_path(&self, collection: &str) -> String {
        let (place, query) = collection.split_once('?').unwrap_or((collection, ""));
        let (kind, namespace) = place
            .split_once('/')
            .map_or((place, None), |(kind, space)| (kind, Some(space)));
        format!(
            "{}?{query}",
            self.kinds.named(&self.server, kind).collection(namespace)
        )
    }

    fn collection_of(&self, object: &Value) -> String {
        let kind = self.kinds.of(&self.server, object);
        let namespace = object["metadata"]["namespace"]
            .as_str()
            .unwrap_or("default");
        kind.collection(kind.namespaced.then_some(namespace))
    }
}

/// Takes YAML that is indented to suit the Rust around it.
fn parse(manifests: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(&textwrap::dedent(manifests))
        .unwrap_or_else(|error| panic!("bad manifest: {error}"))
}

#[track_caller]
fn succeeded<T>(subject: &str, answer: Result<T, ApiError>) -> T {
    match answer {
        Ok(value) => value,
        Err(error) => panic!("{subject}: {error}"),
    }
}
