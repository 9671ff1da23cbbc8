//! Any kind that has no type of its own: its metadata, what it names, and what bears on its deletion.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Reference;
use crate::model::id::ObjectId;
use crate::model::kind::Kind;
use crate::model::labels::Labels;
use crate::model::list::List;
use crate::model::log_line::LogLine;
use crate::model::meta::{Condition, Conditions, Meta};
use crate::model::slim::slim;
use crate::model::text::Text;

slim! {
    /// Secrets included. A source reads only the metadata, unless it is asked with `Filter::Specs`.
    #[serde(from = "WholeObject")]
    pub struct Other {
        pub metadata: Meta,
        pub spec: Option<DeletionSettings>,
        pub status: Option<Box<OtherStatus>>,
        /// From its spec and status, which are not kept.
        #[serde(rename = "unwedgeReferences")]
        pub references: List<Reference>,
    }

    pub struct OtherStatus {
        pub conditions: Conditions,
        pub message: Text,
        /// Of OpenShift's APIRequestCount: the release that drops the API, and who called it in the last day.
        pub removed_in_release: Text,
        pub callers: List<Text>,
        /// What a GitOps tool has deployed: Argo CD writes `resources`, and Flux `inventory`.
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

/// As the API server sends it, or as a recording holds it.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct WholeObject {
    metadata: Meta,
    spec: Option<Value>,
    status: Value,
    unwedge_references: Option<List<Reference>>,
}

impl From<WholeObject> for Other {
    fn from(whole: WholeObject) -> Self {
        let spec = whole.spec.iter().map(|spec| ("spec", spec));
        let parts = spec.chain([("status", &whole.status)]);
        let status = OtherStatus::of(&whole.status);
        Self {
            references: whole
                .unwedge_references
                .unwrap_or_else(|| Reference::all_in(parts)),
            metadata: whole.metadata,
            spec: whole.spec.as_ref().map(DeletionSettings::of),
            status: (status != OtherStatus::default()).then(|| Box::new(status)),
        }
    }
}

const MESSAGE_FIELDS: [&str; 5] = [
    "failureMessage",
    "errorMessage",
    "error",
    "lastError",
    "message",
];
const MOST_CONDITIONS: usize = 16;

fn callers(status: &Value) -> impl Iterator<Item = Text> {
    fn each<'a>(value: &'a Value, field: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
        value[field].as_array().into_iter().flatten()
    }
    let nodes = each(status, "last24h").flat_map(|hour| each(hour, "byNode"));
    let users = nodes.flat_map(|node| each(node, "byUser"));
    users
        .filter_map(|user| user["username"].as_str())
        .unique()
        .map(Text::from)
}

impl OtherStatus {
    /// Kinds use the same field names for different things, so each field counts only if it has the expected form.
    fn of(status: &Value) -> Self {
        // An operator copies its errors there, with whatever credentials they hold.
        let masked = |text: &str| LogLine::new(None, text).message;
        let conditions = status["conditions"].as_array().into_iter().flatten();
        let conditions = conditions
            .filter_map(|it| Condition::deserialize(it).ok())
            .map(|it| Condition {
                message: masked(&it.message),
                ..it
            });
        let mut messages = MESSAGE_FIELDS
            .iter()
            .filter_map(|field| status[field].as_str());
        let mut kept = Self {
            conditions: conditions.take(MOST_CONDITIONS).collect(),
            message: messages
                .find(|it| !it.is_empty())
                .map(masked)
                .unwrap_or_default(),
            removed_in_release: status["removedInRelease"]
                .as_str()
                .unwrap_or_default()
                .into(),
            callers: List::<Text>::deserialize(&status["callers"])
                .unwrap_or_default()
                .iter()
                .cloned()
                .chain(callers(status))
                .collect(),
            resources: List::deserialize(&status["resources"]).unwrap_or_default(),
            inventory: FluxInventory::deserialize(&status["inventory"]).unwrap_or_default(),
        };
        if !kept.lists_objects() {
            (kept.resources, kept.inventory) = Default::default();
        }
        kept
    }

    pub fn lists_objects(&self) -> bool {
        self.objects().next().is_some()
    }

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

    fn of(spec: &Value) -> Self {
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
        Self(
            kept.map(|(path, value)| (path.into(), as_switch(value).into()))
                .collect(),
        )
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

    #[test]
    fn references_and_masked_conditions_outlast_a_recording() {
        let condition =
            json!({"type": "Ready", "status": "False", "message": "dial pg://shop:hunter2@db"});
        let other: Other = serde_json::from_value(json!({
            "spec": {"policyRef": {"name": "strict"}},
            "status": {"nodeName": "node-a", "conditions": [condition, 3], "token": "hunter2"},
        }))
        .unwrap();
        assert_eq!(
            (
                other.references.len(),
                other.status.as_ref().unwrap().conditions.len()
            ),
            (2, 1)
        );
        let written = json!(other);
        assert!(!written.to_string().contains("hunter2"));
        assert_eq!(serde_json::from_value::<Other>(written).unwrap(), other);
    }
}
