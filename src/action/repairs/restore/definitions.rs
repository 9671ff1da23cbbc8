//! Where the definitions of roles and bindings come from. Nothing is ever made up.

use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::{
    action::{change::Change, field::Path},
    diagnose::Case,
    model::{Inquiry, Object, ObjectId, kind},
};

macro_rules! versions {
    ($($minor:literal),*) => {
        static BOOTSTRAP: [(u32, &str, OnceLock<Vec<Definition>>); [$($minor),*].len()] =
            [$(($minor, include_str!(concat!("../../../../assets/roles/1.", $minor, ".json")), OnceLock::new())),*];
    };
}
versions!(29, 30, 31, 32, 33, 34);

#[derive(Clone, Debug)]
pub struct Definition {
    pub manifest: Value,
    pub object: Object,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// What an API server of the cluster's own version creates.
    Upstream,
    /// What the snapshot given with `--baseline` holds.
    Baseline,
    /// A controller's binding, which follows from the names in the profile.
    Profile,
}

impl Definition {
    fn new(manifest: Value, source: Source) -> Option<Self> {
        let object = Object::decode(Change::create(manifest.clone()).object.kind, &manifest).ok()?;
        Some(Self { manifest, object, source })
    }
}

/// Empty for a version that is not known.
pub fn upstream(case: &Case) -> &'static [Definition] {
    let minor = case.version().ok().and_then(|version| version.minor());
    let Some((_, text, parsed)) = BOOTSTRAP.iter().find(|(known, ..)| Some(*known) == minor) else {
        return &[];
    };
    parsed.get_or_init(|| {
        let manifests: Vec<Value> = serde_json::from_str(text).expect("the built-in roles are JSON");
        manifests.into_iter().filter_map(|manifest| Definition::new(manifest, Source::Upstream)).collect()
    })
}

pub fn find(case: &Case, id: &ObjectId) -> Option<Definition> {
    upstream(case)
        .iter()
        .find(|definition| definition.object.id() == *id)
        .cloned()
        .or_else(|| from_baseline(case, id))
        .or_else(|| from_profile(case, id))
}

/// A baseline of another minor version is no source: roles change between them.
fn from_baseline(case: &Case, id: &ObjectId) -> Option<Definition> {
    let baseline = case.handbook.baseline.as_ref()?;
    let minor = |inquiry: &Inquiry| inquiry.version().ok()?.minor();
    let then = minor(&Inquiry::new(&baseline.snapshot, baseline.at));
    if then.zip(minor(case)).is_some_and(|(then, now)| then != now) {
        return None;
    }
    let object = baseline.definition(id)?;
    let (saved, mut manifest) = (json!(object), skeleton(id));
    for key in ["rules", "roleRef", "subjects"].into_iter().filter(|key| !saved[key].is_null()) {
        manifest[key] = saved[key].clone();
    }
    // A namespace's labels hold its Pod Security level, and a role's say where it is aggregated.
    let labels = object.meta().labels.iter().filter(|(key, _)| !key.starts_with("unwedge/"));
    labels.for_each(|(key, value)| Path::label(key).write(&mut manifest, json!(value)));
    Definition::new(manifest, Source::Baseline)
}

/// A namespace or an account needs no definition, but takes its labels from one.
pub fn or_bare(case: &Case, id: &ObjectId) -> Value {
    from_baseline(case, id).map_or_else(|| skeleton(id), |definition| definition.manifest)
}

fn from_profile(case: &Case, id: &ObjectId) -> Option<Definition> {
    let controller = case.profile.controller_using(id).filter(|_| id.kind == kind::CLUSTER_ROLE_BINDING)?;
    let account = controller.account.as_ref()?;
    let subjects = json!([{"kind": "ServiceAccount", "namespace": account.namespace, "name": account.name}]);
    Definition::new(binding(id, &controller.role(), subjects), Source::Profile)
}

/// The start of a role's or a binding's manifest.
pub fn skeleton(id: &ObjectId) -> Value {
    let api_version = if id.kind.group.is_empty() { "v1".into() } else { format!("{}/v1", id.kind.group) };
    let mut manifest =
        json!({"apiVersion": api_version, "kind": id.kind.name, "metadata": {"name": id.name}});
    if let Some(namespace) = id.namespace.non_empty() {
        manifest["metadata"]["namespace"] = json!(namespace);
    }
    manifest
}

pub fn binding(id: &ObjectId, role: &ObjectId, subjects: Value) -> Value {
    let mut manifest = skeleton(id);
    manifest["roleRef"] = json!({"apiGroup": role.kind.group, "kind": role.kind.name, "name": role.name});
    manifest["subjects"] = subjects;
    manifest
}
