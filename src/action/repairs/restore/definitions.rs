//! Where the definitions of roles and bindings come from. Nothing is ever made up.

use serde_json::{Value, json};

use crate::action::plan::FieldPath;
use crate::diagnose::Case;
use crate::diagnose::facts::definitions::{baseline, earlier};
use crate::model::{ObjectId, kind};

pub use crate::diagnose::facts::definitions::{Definition, DefinitionSource, upstream};

pub fn find(case: &Case, id: &ObjectId) -> Option<Definition> {
    upstream(case)
        .iter()
        .find(|definition| definition.object.id() == *id)
        .cloned()
        .or_else(|| from_baseline(case, id))
        .or_else(|| from_profile(case, id))
        .or_else(|| earlier(case).find(|definition| definition.object.id() == *id))
}

fn from_baseline(case: &Case, id: &ObjectId) -> Option<Definition> {
    let object = baseline(case)?.definition(id)?;
    let (saved, mut manifest) = (json!(object), skeleton(id));
    // The rules of an aggregated role are only a copy.
    let grant = if saved["aggregationRule"].is_null() {
        "rules"
    } else {
        "aggregationRule"
    };
    for key in [grant, "roleRef", "subjects"] {
        if !saved[key].is_null() {
            manifest[key] = saved[key].clone();
        }
    }
    // A namespace's labels hold its Pod Security level, and a role's say where it is aggregated.
    for (key, value) in object.meta().labels.iter() {
        if !key.starts_with("unwedge/") {
            FieldPath::label(key).write(&mut manifest, json!(value));
        }
    }
    Definition::new(manifest, DefinitionSource::Baseline)
}

/// A namespace or an account needs no definition, but takes its labels from one.
pub fn or_bare(case: &Case, id: &ObjectId) -> Value {
    from_baseline(case, id).map_or_else(|| skeleton(id), |definition| definition.manifest)
}

fn from_profile(case: &Case, id: &ObjectId) -> Option<Definition> {
    let controller = case
        .profile
        .controller_using(id)
        .filter(|_| id.kind == kind::CLUSTER_ROLE_BINDING)?;
    let account = controller.account.as_ref()?;
    let subjects =
        json!([{"kind": "ServiceAccount", "namespace": account.namespace, "name": account.name}]);
    let manifest = binding(id, &controller.role(), subjects);
    Definition::new(manifest, DefinitionSource::Profile)
}

/// The start of a role's or a binding's manifest.
pub fn skeleton(id: &ObjectId) -> Value {
    let api_version = if id.kind.group.is_empty() {
        "v1".into()
    } else {
        format!("{}/v1", id.kind.group)
    };
    let mut manifest =
        json!({"apiVersion": api_version, "kind": id.kind.name, "metadata": {"name": id.name}});
    if let Some(namespace) = id.namespace.non_empty() {
        manifest["metadata"]["namespace"] = json!(namespace);
    }
    manifest
}

pub fn binding(id: &ObjectId, role: &ObjectId, subjects: Value) -> Value {
    let mut manifest = skeleton(id);
    manifest["roleRef"] =
        json!({"apiGroup": role.kind.group, "kind": role.kind.name, "name": role.name});
    manifest["subjects"] = subjects;
    manifest
}
