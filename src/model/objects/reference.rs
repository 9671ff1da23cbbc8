//! The references in a custom object, known by the shape of their fields. Only names are kept.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::model::list::List;
use crate::model::slim::slim;
use crate::model::text::Text;

const DEEPEST: usize = 5;
const MOST_KEPT: usize = 32;
const LONGEST_NAME: usize = 253;

/// A field that ends so holds an object with a `name`, or a list of them.
const OBJECT_ENDINGS: [&str; 4] = ["Refs", "Ref", "References", "Reference"];
/// A text that is named so may be half of a login, and is no object's name.
const PRIVATE_WORDS: [&str; 6] = ["user", "login", "pass", "token", "key", "account"];

slim! {
    pub struct Reference {
        /// Such as `spec.providerConfigRef`.
        pub field: Text,
        pub shape: ReferenceShape,
        /// Empty where only the name of the field tells it.
        pub kind: Text,
        pub group: Option<Text>,
        pub namespace: Text,
        pub name: Text,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ReferenceShape {
    /// `secretRef: {name: x}`
    #[default]
    Object,
    /// `secretName: x`
    Name,
    /// Either of them, within a list.
    Listed,
}

impl Reference {
    /// What the field calls its target: `providerConfig` of `spec.providerConfigRef`.
    pub fn stem(&self) -> &str {
        let key = self.field.rsplit('.').next().unwrap_or_default();
        let mut endings = OBJECT_ENDINGS.iter().chain(&["Name"]);
        let stem = endings.find_map(|it| key.strip_suffix(it)).unwrap_or(key);
        stem.strip_suffix("Key").unwrap_or(stem)
    }

    pub fn is_in_status(&self) -> bool {
        self.field.starts_with("status.")
    }

    pub(super) fn all_in<'a>(parts: impl IntoIterator<Item = (&'a str, &'a Value)>) -> List<Self> {
        let mut found = Vec::new();
        for (path, part) in parts {
            gather(path, part, None, &mut found);
        }
        found.into_iter().collect()
    }
}

/// `listed` is set below a list.
fn gather(path: &str, value: &Value, listed: Option<ReferenceShape>, found: &mut Vec<Reference>) {
    let key = path.rsplit('.').next().unwrap_or_default();
    if found.len() >= MOST_KEPT {
        return;
    }
    let reference = |shape, name: &str| Reference {
        field: path.into(),
        shape: listed.unwrap_or(shape),
        name: name.into(),
        ..Reference::default()
    };
    match value {
        Value::String(name) if holds_name(key) && is_name(name) => {
            found.push(reference(ReferenceShape::Name, name));
        }
        Value::Array(items) => items
            .iter()
            .for_each(|item| gather(path, item, Some(ReferenceShape::Listed), found)),
        Value::Object(fields) => match word(fields, "name").filter(|_| holds_object(key)) {
            Some(_) if fields.get("optional") == Some(&Value::Bool(true)) => {}
            Some(name) => found.push(Reference {
                kind: word(fields, "kind").unwrap_or_default().into(),
                group: group(fields).map(Text::new),
                namespace: word(fields, "namespace").unwrap_or_default().into(),
                ..reference(ReferenceShape::Object, name)
            }),
            None if path.split('.').count() < DEEPEST => {
                // Any other key is a map's, and so is the user's text.
                let is_field = |key: &str| key.chars().all(|c| c.is_ascii_alphanumeric());
                for (key, inner) in fields.iter().filter(|(key, _)| is_field(key)) {
                    gather(&format!("{path}.{key}"), inner, listed, found);
                }
            }
            None => {}
        },
        _ => {}
    }
}

fn holds_object(key: &str) -> bool {
    key == "secret" || key.ends_with("Secret") || OBJECT_ENDINGS.iter().any(|it| key.ends_with(it))
}

fn holds_name(key: &str) -> bool {
    let lowercase = key.to_lowercase();
    lowercase.ends_with("secretname")
        || key == "serviceAccountName"
        || (key.ends_with("Name") && !PRIVATE_WORDS.iter().any(|it| lowercase.contains(it)))
}

fn is_name(text: &str) -> bool {
    (1..=LONGEST_NAME).contains(&text.len())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
}

fn word<'a>(fields: &'a Map<String, Value>, key: &str) -> Option<&'a str> {
    fields.get(key)?.as_str().filter(|text| is_name(text))
}

fn group(fields: &Map<String, Value>) -> Option<&str> {
    let of_version = || {
        let version = fields.get("apiVersion")?.as_str()?;
        let group = version.split_once('/').map_or("", |(group, _)| group);
        (group.is_empty() || is_name(group)).then_some(group)
    };
    word(fields, "group")
        .or_else(|| word(fields, "apiGroup"))
        .or_else(of_version)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn references_are_known_by_their_shape_and_hold_only_names() {
        let spec = json!({
            "classRef": {"apiVersion": "example.com/v1", "kind": "Class", "name": "fast"},
            "login": {"passwordSecretKeyRef": {"name": "db", "key": "hunter2"}, "userName": "hunter2"},
            "peerRefs": [{"name": "a"}],
            "spareRef": {"name": "hunter2", "optional": true},
            "nodeName": "node-a", "displayName": "hunter2 and more",
            "tokenRef": "hunter2", "clientSecret": "hunter2", "name": "hunter2",
        });
        let found = Reference::all_in([("spec", &spec)]);
        let mut stems: Vec<_> = found.iter().map(|it| (it.stem(), &*it.name)).collect();
        stems.sort();
        let expected = [
            ("class", "fast"),
            ("node", "node-a"),
            ("passwordSecret", "db"),
            ("peer", "a"),
        ];
        assert_eq!(stems, expected);
        assert!(!json!(found).to_string().contains("hunter2"));
    }
}
