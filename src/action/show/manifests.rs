//! What a plan wants the cluster to hold, as manifests for a GitOps repository.

use serde_json::{Value, json};

use crate::action::gate::Plan;
use crate::action::plan::{FieldEdit, WriteKind};
use crate::diagnose::facts::policy::MANIFESTS;

impl Plan {
    /// The policy whole, and of every other object only the fields that protection sets, whether it has them yet or not.
    pub fn manifests(&self) -> Vec<Value> {
        let draft = self.draft();
        let is_policy = |name: &str| MANIFESTS.iter().any(|manifest| manifest["kind"] == name);
        let edits = draft
            .changes
            .iter()
            .filter(|change| matches!(change.operation, WriteKind::Edit(..)));
        let partial = edits.filter(|change| !is_policy(change.object.kind.name)).map(|change| {
            let id = &change.object;
            let api_version = draft.resource(id.kind).map(|resource| resource.api_version());
            let mut manifest =
                json!({"apiVersion": api_version, "kind": id.kind.name, "metadata": {"name": id.name}});
            if let Some(namespace) = id.namespace.non_empty() {
                manifest["metadata"]["namespace"] = json!(namespace);
            }
            for (path, edit) in change.edits() {
                if let FieldEdit::Set(value) = edit
                    && !value.is_null()
                {
                    path.write(&mut manifest, value.clone());
                }
            }
            manifest
        });
        MANIFESTS.iter().cloned().chain(partial).collect()
    }
}
