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
            let resource = draft.resources.iter().find(|resource| resource.kind == id.kind);
            let api_version = resource.map(|resource| resource.api_version());
            let mut manifest =
                json!({"apiVersion": api_version, "kind": id.kind.name, "metadata": {"name": id.name}});
            if let Some(namespace) = id.namespace.non_empty() {
                manifest["metadata"]["namespace"] = json!(namespace);
            }
            for (path, alter) in change.alterations() {
                if let FieldEdit::Set(value) = alter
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
