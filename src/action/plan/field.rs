//! One field of an object: where it is, how it is to be altered, and the patch that does so.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum PathSegment {
    Key(String),
    /// The item of a list that has this name.
    Item {
        name: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldPath(Vec<PathSegment>);

impl FieldPath {
    /// From keys with dots between them.
    pub fn new(keys: &str) -> Self {
        Self(Vec::new()).then(keys)
    }

    pub fn label(key: &str) -> Self {
        Self::new("metadata.labels").with(PathSegment::Key(key.into()))
    }

    pub fn annotation(key: &str) -> Self {
        Self::new("metadata.annotations").with(PathSegment::Key(key.into()))
    }

    pub fn item(self, name: &str) -> Self {
        self.with(PathSegment::Item { name: name.into() })
    }

    pub fn then(self, keys: &str) -> Self {
        keys.split('.')
            .fold(self, |path, key| path.with(PathSegment::Key(key.into())))
    }

    fn with(mut self, step: PathSegment) -> Self {
        self.0.push(step);
        self
    }

    pub fn is_mark(&self) -> bool {
        ["metadata.labels", "metadata.annotations"]
            .iter()
            .any(|map| self.0.starts_with(&Self::new(map).0))
    }

    /// Null where there is nothing. The API leaves out an empty list, so that is null too.
    pub fn read(&self, object: &Value) -> Value {
        let found = self.0.iter().try_fold(object, |value, step| match step {
            PathSegment::Key(key) => value.get(key),
            PathSegment::Item { name } => {
                value.as_array()?.iter().find(|item| item["name"] == **name)
            }
        });
        found
            .filter(|value| **value != json!([]))
            .cloned()
            .unwrap_or_default()
    }

    /// Sets it, and makes whatever leads to it.
    pub fn write(&self, object: &mut Value, value: Value) {
        let place = self.0.iter().try_fold(object, |place, step| match step {
            PathSegment::Key(key) => {
                if !place.is_object() {
                    *place = json!({});
                }
                Some(&mut place[key])
            }
            PathSegment::Item { name } => {
                if !place.is_array() {
                    *place = json!([]);
                }
                let items = place.as_array_mut()?;
                let index = items
                    .iter()
                    .position(|item| item["name"] == **name)
                    .unwrap_or_else(|| {
                        items.push(json!({"name": name}));
                        items.len() - 1
                    });
                items.get_mut(index)
            }
        });
        if let Some(place) = place {
            *place = value;
        }
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(index, step)| match step {
                PathSegment::Key(key) if index == 0 => f.write_str(key),
                PathSegment::Key(key) if !key.contains(['.', '/']) => write!(f, ".{key}"),
                PathSegment::Key(name) | PathSegment::Item { name } => write!(f, "[{name}]"),
            })
    }
}

/// Plans see only slim objects, so a list is never written from what they saw of it: they say what to add or drop.
#[derive(Clone, Debug, PartialEq)]
pub enum FieldEdit {
    /// Null removes the field.
    Set(Value),
    Add(Vec<Value>),
    /// Drops the items that hold all of this.
    Drop(Value),
    /// Sets it, on the understanding that it still has the value `from`.
    Swap {
        from: Value,
        to: Value,
    },
}

impl FieldEdit {
    pub fn set(value: impl Serialize) -> Self {
        Self::Set(json!(value))
    }

    pub fn remove() -> Self {
        Self::Set(Value::Null)
    }

    /// `None` if the object is as it should be already.
    pub fn on(&self, path: &FieldPath, object: &Value) -> Option<FieldChange> {
        let before = path.read(object);
        let mut items = before.as_array().cloned().unwrap_or_default();
        let after = match self {
            Self::Set(value) | Self::Swap { to: value, .. } => value.clone(),
            Self::Add(new) => {
                let missing = new.iter().filter(|new| !items.contains(new));
                let missing: Vec<_> = missing.cloned().collect();
                items.into_iter().chain(missing).collect()
            }
            Self::Drop(pattern) => {
                items.retain(|item| !holds(item, pattern));
                items.into()
            }
        };
        let after = if after == json!([]) {
            Value::Null
        } else {
            after
        };
        (before != after).then(|| FieldChange {
            path: path.clone(),
            before,
            after,
        })
    }
}

/// A field with its value before and after a write. Null stands for no value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldChange {
    pub path: FieldPath,
    pub before: Value,
    pub after: Value,
}

impl FieldChange {
    pub fn is_written_in(&self, object: &Value) -> bool {
        holds(&self.path.read(object), &self.after)
    }
}

/// Whether `value` is `wanted`, give or take the keys that a server fills in.
pub fn holds(value: &Value, wanted: &Value) -> bool {
    match (value, wanted) {
        (Value::Object(_), Value::Object(wanted)) => {
            wanted.iter().all(|(key, part)| holds(&value[key], part))
        }
        (Value::Array(items), Value::Array(wanted)) => {
            let mut pairs = items.iter().zip(wanted);
            items.len() == wanted.len() && pairs.all(|(item, part)| holds(item, part))
        }
        _ => value == wanted,
    }
}

/// Leaves `object` as writing these fields would.
pub fn apply(fields: &[FieldChange], object: &mut Value) {
    for field in fields {
        field.path.write(object, field.after.clone());
    }
}

/// Only a strategic merge patch can reach into a list.
pub fn is_strategic(fields: &[FieldChange]) -> bool {
    let mut segments = fields.iter().flat_map(|field| &field.path.0);
    segments.any(|segment| matches!(segment, PathSegment::Item { .. }))
}

/// The merge patch that writes these fields.
pub fn patch(fields: &[FieldChange]) -> Value {
    let mut patch = json!({});
    for field in fields {
        let value = replacing(&field.before, &field.after);
        field.path.write(&mut patch, value);
    }
    patch
}

/// A merge patch keeps the keys that it does not name, so those that are to go must be named with null.
fn replacing(before: &Value, after: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (before, after) else {
        return after.clone();
    };
    let keys = old.keys().chain(new.keys());
    keys.map(|key| (key.clone(), replacing(&before[key], &after[key])))
        .collect::<Map<_, _>>()
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropping_one_item_keeps_all_that_the_others_hold() {
        let node = json!({"spec": {"taints": [{"key": "a", "timeAdded": "noon"}, {"key": "b", "value": "x"}]}});
        let field = FieldEdit::Drop(json!({"key": "b"}))
            .on(&FieldPath::new("spec.taints"), &node)
            .unwrap();
        assert_eq!(
            patch(&[field]),
            json!({"spec": {"taints": [{"key": "a", "timeAdded": "noon"}]}})
        );
    }

    #[test]
    fn a_patch_of_one_webhook_names_no_other() {
        let hooks = json!({"webhooks": [{"name": "a", "failurePolicy": "Fail"}, {"name": "b", "failurePolicy": "Fail"}]});
        let path = FieldPath::new("webhooks").item("b").then("failurePolicy");
        let field = FieldEdit::set("Ignore").on(&path, &hooks).unwrap();
        assert_eq!(
            patch(&[field]),
            json!({"webhooks": [{"name": "b", "failurePolicy": "Ignore"}]})
        );
        assert_eq!(path.to_string(), "webhooks[b].failurePolicy");
    }

    #[test]
    fn what_is_so_already_is_no_change() {
        let object = json!({"metadata": {"finalizers": ["a"]}});
        let on = |edit: FieldEdit, path: FieldPath| edit.on(&path, &object);
        let (add, drop) = (
            FieldEdit::Add(vec![json!("a")]),
            FieldEdit::Drop(json!("a")),
        );
        assert_eq!(on(add, FieldPath::new("metadata.finalizers")), None);
        assert_eq!(on(drop, FieldPath::new("spec.finalizers")), None);
        assert_eq!(on(FieldEdit::remove(), FieldPath::label("a/b")), None);
    }

    #[test]
    fn setting_a_map_removes_the_keys_that_it_had_besides() {
        let field = FieldEdit::Set(json!({"a": 1}))
            .on(&FieldPath::new("spec"), &json!({"spec": {"a": 2, "b": 3}}));
        assert_eq!(
            patch(&[field.unwrap()]),
            json!({"spec": {"a": 1, "b": null}})
        );
    }
}
