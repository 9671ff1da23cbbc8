//! A change bound to the whole object: the exact request, and the state that it replaces.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::edit::{PlannedWrite, Reversal, Subresource, WriteKind};
use super::field::{self, FieldChange};
use crate::model::{ObjectId, Text, kind};
use crate::source::redact;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Create,
    Edit,
    Delete,
    /// A script on a host.
    Run,
}

/// As plans show it and the history keeps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Write {
    pub verb: Verb,
    pub object: ObjectId,
    /// Empty for what is yet to be created.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub uid: Text,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub purpose: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<FieldChange>,
    pub request: WriteRequest,
    pub command: String,
    /// The whole object before the write, less its secrets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prior: Option<Value>,
    pub undo: Reversal,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WriteRequest {
    pub method: String,
    /// Empty in a plan made from a file.
    pub path: String,
    pub content_type: String,
    pub body: Value,
}

impl Write {
    /// `current` is null for what does not exist. `None` if nothing would change.
    pub fn bind(
        change: &PlannedWrite,
        current: &Value,
        path: &str,
        kubectl_flags: &[String],
    ) -> Option<Self> {
        let fields = change.fields(current);
        let verb = match change.operation {
            WriteKind::Create(_) => Verb::Create,
            WriteKind::Edit(..) if fields.is_empty() => return None,
            WriteKind::Edit(..) => Verb::Edit,
            WriteKind::Delete => Verb::Delete,
        };
        let uid = current["metadata"]["uid"].as_str().unwrap_or_default();
        Some(Self {
            verb,
            object: change.object.clone(),
            uid: uid.into(),
            purpose: change.purpose.clone(),
            request: WriteRequest::new(&change.operation, &fields, current, path),
            command: change.command(&fields, kubectl_flags),
            prior: change
                .is_saved
                .then(|| without_secrets(&change.object, current.clone())),
            undo: change.reversal.clone(),
            fields,
        })
    }

    /// The server answers such a write with the object as it was before, which says nothing of its effect.
    pub fn removes_object(&self) -> bool {
        let is_last_finalizer = |field: &FieldChange| {
            field.path.to_string().ends_with(".finalizers") && field.after.is_null()
        };
        self.verb == Verb::Delete || self.fields.iter().any(is_last_finalizer)
    }

    /// Whether the object, null if there is none, is as this write would leave it.
    pub fn shows_in(&self, object: &Value) -> bool {
        let meta = &object["metadata"];
        let is_same = meta["uid"] == self.uid.as_str();
        match self.verb {
            Verb::Create => !object.is_null(),
            Verb::Run => false,
            Verb::Delete => !is_same || !meta["deletionTimestamp"].is_null(),
            Verb::Edit if is_same => self.fields.iter().all(|field| field.is_written_in(object)),
            // The edit that removes the last finalizer removes the object.
            Verb::Edit => self
                .prior
                .as_ref()
                .is_some_and(|prior| !prior["metadata"]["deletionTimestamp"].is_null()),
        }
    }
}

impl WriteRequest {
    fn new(operation: &WriteKind, fields: &[FieldChange], current: &Value, path: &str) -> Self {
        const JSON: &str = "application/json";
        let meta = &current["metadata"];
        let (uid, version) = (&meta["uid"], &meta["resourceVersion"]);
        let (method, path, content_type, body) = match operation {
            WriteKind::Create(manifest) => {
                let (collection, _) = path.rsplit_once('/').unwrap_or_default();
                ("POST", collection.to_owned(), JSON, manifest.clone())
            }
            WriteKind::Delete => {
                let preconditions = json!({"uid": uid, "resourceVersion": version});
                let options = json!({"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": preconditions});
                ("DELETE", path.to_owned(), JSON, options)
            }
            // This subresource takes no patch.
            WriteKind::Edit(Subresource::Finalize, _) => {
                let mut whole = current.clone();
                field::apply(fields, &mut whole);
                ("PUT", format!("{path}/finalize"), JSON, whole)
            }
            WriteKind::Edit(subresource, _) => {
                let mut patch = field::patch(fields);
                patch["metadata"]["uid"] = uid.clone();
                patch["metadata"]["resourceVersion"] = version.clone();
                let format = match field::is_strategic(fields) {
                    true => "application/strategic-merge-patch+json",
                    false => "application/merge-patch+json",
                };
                let suffix = match subresource {
                    Subresource::Approval => "/approval",
                    _ => "",
                };
                ("PATCH", format!("{path}{suffix}"), format, patch)
            }
        };
        Self {
            method: method.into(),
            path,
            content_type: content_type.into(),
            body,
        }
    }
}

/// Of a Secret only the metadata is left, and of any container neither its environment's values nor its arguments.
fn without_secrets(id: &ObjectId, mut object: Value) -> Value {
    fn strip(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(strip),
            Value::Object(fields) => {
                fields
                    .retain(|key, _| !matches!(key.as_str(), "args" | "command" | "managedFields"));
                if let Some(Value::Array(variables)) = fields.get_mut("env") {
                    for variable in variables.iter_mut().filter_map(Value::as_object_mut) {
                        variable.remove("value");
                    }
                }
                fields.values_mut().for_each(strip);
            }
            _ => {}
        }
    }
    redact(&mut object);
    match (id.kind, &mut object) {
        (kind::SECRET, Value::Object(fields)) => {
            fields.retain(|key, _| matches!(key.as_str(), "apiVersion" | "kind" | "metadata"));
        }
        // Its keys are the user's own, whatever they are called.
        (kind::CONFIG_MAP, _) => {}
        (_, object) => strip(object),
    }
    object
}

/// An object without what moves by itself.
pub fn substance(object: &Value, with_status: bool) -> Value {
    let mut object = object.clone();
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|key, _| with_status || key != "status");
    }
    if let Some(meta) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        meta.retain(|key, _| !matches!(key.as_str(), "resourceVersion" | "managedFields"));
    }
    object
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::action::plan::field::FieldPath;
    use crate::model::Object;

    fn saved(kind: crate::model::Kind, whole: &Value) -> Write {
        let change = PlannedWrite::edit(&Object::decode(kind, whole).unwrap())
            .set(FieldPath::label("a"), "b");
        Write::bind(&change.saved(), whole, "/path", &[]).unwrap()
    }

    #[test]
    fn no_secret_reaches_the_history() {
        let applied = json!({"kubectl.kubernetes.io/last-applied-configuration": "hunter2"});
        let metadata = json!({"name": "db", "annotations": applied});
        let container = json!({"name": "main", "args": ["hunter2"], "env": [{"name": "PASS", "value": "hunter2"}]});
        let secret = json!({"kind": "Secret", "metadata": metadata, "data": {"pass": "hunter2"}});
        let pod = json!({"kind": "Pod", "metadata": metadata, "spec": {"containers": [container]}});
        for write in [saved(kind::SECRET, &secret), saved(kind::POD, &pod)] {
            assert_eq!(write.prior.as_ref().unwrap()["metadata"]["name"], "db");
            assert!(!json!(write).to_string().contains("hunter2"));
        }
    }

    #[test]
    fn an_edit_and_a_delete_name_the_uid_and_the_version_that_were_seen() {
        let whole = json!({"metadata": {"name": "db", "uid": "u1", "resourceVersion": "7"}});
        let expected = json!({"uid": "u1", "resourceVersion": "7"});
        let edit = saved(kind::POD, &whole);
        assert!(field::holds(&edit.request.body["metadata"], &expected));
        let delete = PlannedWrite::delete(&Object::decode(kind::POD, &whole).unwrap());
        let delete = Write::bind(&delete, &whole, "/path", &[]).unwrap();
        assert_eq!(delete.request.body["preconditions"], expected);
    }
}
