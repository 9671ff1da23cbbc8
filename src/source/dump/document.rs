//! Turns parsed YAML or JSON into slim objects, one item at a time.

use serde_json::Value;

use crate::model::{Kind, Object};

/// One object, or one list.
#[derive(Debug)]
pub struct Manifest {
    pub shape: Shape,
    pub objects: Vec<Object>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// A `PodList` or the like, as the API server sent it, with every item read and no page to follow.
    ListOf(Kind),
    /// A bare array, with every item read.
    Array,
    /// Anything else. `kubectl get` prints a `List` whatever selector it was given.
    Loose,
}

/// What one file holds.
#[derive(Debug, Default)]
pub struct FileContents {
    pub documents: Vec<Manifest>,
    /// The first thing in it that could not be read.
    pub problem: Option<String>,
}

/// The items of a list whose end has not been read yet.
#[derive(Default)]
pub struct OpenList {
    objects: Vec<Object>,
    /// The API server leaves the kind out of items, and YAML names it only after them.
    untyped: Vec<String>,
    last_is_untyped: bool,
    /// Tells `[]` from a file with nothing in it.
    pub is_array: bool,
    problem: Option<String>,
}

impl OpenList {
    pub fn push(&mut self, item: Value, implied: Option<Kind>) {
        if !item["metadata"]["name"].is_string() && !item["metadata"]["name"].is_number() {
            return;
        }
        let kind = kind_of(&item).or(implied);
        self.last_is_untyped = kind.is_none();
        match kind {
            Some(kind) => self.decode(kind, item),
            None => self.untyped.push(item.to_string()),
        }
    }

    fn decode(&mut self, kind: Kind, mut item: Value) {
        drop_nulls(&mut item);
        match Object::decode(kind, &item) {
            Ok(object) => self.objects.push(object),
            Err(error) => self.fail(format!("{kind} {}: {error}", item["metadata"]["name"])),
        }
    }

    pub fn fail(&mut self, problem: String) {
        self.problem.get_or_insert(problem);
    }

    pub fn append(&mut self, later: Self) {
        self.objects.extend(later.objects);
        self.untyped.extend(later.untyped);
        self.last_is_untyped = later.last_is_untyped;
        self.problem = self.problem.take().or(later.problem);
    }

    /// For a list that is cut short where YAML cannot tell: half a pod would look like a sick one.
    pub fn drop_last(&mut self) {
        if self.last_is_untyped {
            self.untyped.pop();
        } else {
            self.objects.pop();
        }
    }
}

impl FileContents {
    /// Ends a document. `rest` is all of it but the items, and null for a bare array.
    pub fn close(&mut self, mut items: OpenList, rest: Value, implied: Option<Kind>) {
        let listed = listed_kind(&rest);
        if let Some(kind) = listed.or(implied) {
            for item in std::mem::take(&mut items.untyped) {
                items.decode(kind, serde_json::from_str(&item).unwrap_or_default());
            }
        }
        let is_paged = rest["metadata"]["continue"]
            .as_str()
            .is_some_and(|token| !token.is_empty());
        let shape = match listed {
            _ if items.problem.is_some() || !items.untyped.is_empty() || is_paged => Shape::Loose,
            Some(kind) => Shape::ListOf(kind),
            None if rest.is_null() && items.is_array => Shape::Array,
            None => Shape::Loose,
        };
        items.push(rest, implied);
        self.problem = self.problem.take().or(items.problem);
        if shape != Shape::Loose || !items.objects.is_empty() {
            self.documents.push(Manifest {
                shape,
                objects: items.objects,
            });
        }
    }
}

fn kind_of(object: &Value) -> Option<Kind> {
    let name = object["kind"].as_str().filter(|name| !name.is_empty())?;
    Some(Kind::of(object["apiVersion"].as_str()?, name))
}

/// The kind of the items of a `PodList` or the like.
pub fn listed_kind(list: &Value) -> Option<Kind> {
    let name = list["kind"]
        .as_str()?
        .strip_suffix("List")
        .filter(|name| !name.is_empty())?;
    list["metadata"]["name"]
        .is_null()
        .then_some(Kind::of(list["apiVersion"].as_str()?, name))
}

/// To the API, a null field is an unset one, whatever its type.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            drop_nulls(field);
            !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
