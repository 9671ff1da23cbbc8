//! Any kind that has no type of its own: its metadata, and what says how its controller handles a delete.

use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::model::id::ObjectId;
use crate::model::kind::Kind;
use crate::model::labels::Labels;
use crate::model::list::List;
use crate::model::meta::Meta;
use crate::model::slim::slim;
use crate::model::text::Text;

slim! {
    /// Secrets included. A source reads only the metadata, unless it is asked with `Filter::Specs`.
    pub struct Other {
        pub metadata: Meta,
        pub spec: Option<DeletionSettings>,
        #[serde(deserialize_with = "if_well_formed")]
        pub status: Option<Box<DeployedStatus>>,
    }

    /// What a GitOps tool has deployed: Argo CD writes `resources`, and Flux `inventory`.
    pub struct DeployedStatus {
        resources: List<ArgoResource>,
        inventory: FluxInventory,
    }

    pub struct ArgoResource {
        group: Text,
        kind: Text,
        namespace: Text,
        name: Text,
    }

    pub struct FluxInventory {
        entries: List<FluxEntry>,
    }

    pub struct FluxEntry {
        /// `NAMESPACE_NAME_GROUP_KIND`, with `__` for a colon in the name.
        id: Text,
    }
}

/// Other kinds use the same field names for other things.
fn if_well_formed<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<Box<DeployedStatus>>, D::Error> {
    let status = Box::<DeployedStatus>::deserialize(&Value::deserialize(from)?).ok();
    Ok(status.filter(|status| status.objects().next().is_some()))
}

impl DeployedStatus {
    pub fn objects(&self) -> impl Iterator<Item = ObjectId> {
        let argo = self
            .resources
            .iter()
            .filter(|it| !it.kind.is_empty() && !it.name.is_empty());
        let argo =
            argo.map(|it| ObjectId::new(Kind::new(&it.group, &it.kind), &it.namespace, &it.name));
        let flux = self.inventory.entries.iter().filter_map(|entry| {
            let (namespace, rest) = entry.id.split_once('_')?;
            let (rest, kind) = rest.rsplit_once('_')?;
            let (name, group) = rest.rsplit_once('_')?;
            Some(ObjectId::new(
                Kind::new(group, kind),
                namespace,
                name.replace("__", ":"),
            ))
        });
        argo.chain(flux)
    }
}

/// The switches in a spec that bear on deletion, by their dotted paths. The rest may hold a secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct DeletionSettings(Labels);

const KEPT_WORDS: [&str; 14] = [
    "cleanup",
    "delet",
    "destroy",
    "keep",
    "orphan",
    "paused",
    "polic",
    "preserve",
    "project",
    "prune",
    "retain",
    "strategy",
    "suspend",
    "uninstall",
];
/// What opt-outs and waits rest on besides.
const KEPT_PATHS: [&str; 6] = [
    "blockPoolName",
    "external.enable",
    "filesystemName",
    "installed",
    "nodeClassRef.name",
    "store",
];
const SECRET_WORDS: [&str; 5] = ["credential", "key", "pass", "secret", "token"];
const LONGEST_VALUE: usize = 80;

impl DeletionSettings {
    pub fn keeps(path: &str) -> bool {
        let lowercase = path.to_lowercase();
        let has = |word: &&str| lowercase.contains(word);
        let is_switch = KEPT_WORDS.iter().any(has) && !SECRET_WORDS.iter().any(has);
        KEPT_PATHS.contains(&path) || (is_switch && path.split('.').count() <= 2)
    }

    /// A list has commas between its items.
    pub fn get(&self, path: &str) -> Option<&Text> {
        self.0.get(path)
    }
}

impl<'de> Deserialize<'de> for DeletionSettings {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let spec = Value::deserialize(from)?;
        let paths = spec
            .as_object()
            .into_iter()
            .flatten()
            .flat_map(|(key, value)| match value.as_object() {
                Some(inner) => inner
                    .iter()
                    .map(|(inner, value)| (format!("{key}.{inner}"), value))
                    .collect(),
                None => vec![(key.clone(), value)],
            });
        let kept = paths.filter(|(path, value)| Self::keeps(path) && !value.is_null());
        Ok(Self(
            kept.map(|(path, value)| (path.into(), as_switch(value).into()))
                .collect(),
        ))
    }
}

/// Free text is not kept, but it is still told apart from a field that is not set.
fn as_switch(value: &Value) -> String {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(as_switch).join(","),
        other => other.to_string(),
    };
    let is_word = text.len() <= LONGEST_VALUE
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.,*".contains(c));
    if is_word { text } else { "?".into() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_spec_keeps_its_switches_and_nothing_else_through_a_recording() {
        let spec = json!({
            "prune": true, "deleteStrategy": {"type": "Uninstall"}, "managementPolicies": ["Observe", "Create"],
            "password": "hunter2", "deleteToken": "hunter2", "policy": "allow hunter2 in",
        });
        let other: Other =
            serde_json::from_value(json!({"spec": spec, "status": {"resources": 3}})).unwrap();
        let written = json!(other);
        let expected = json!({
            "prune": "true", "deleteStrategy.type": "Uninstall", "managementPolicies": "Observe,Create", "policy": "?",
        });
        assert_eq!(written, json!({"spec": expected}));
        assert_eq!(serde_json::from_value::<Other>(written).unwrap(), other);
    }
}
