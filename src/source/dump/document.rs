//! Turns parsed YAML or JSON into slim objects, one item at a time.

use jiff::Timestamp;
use serde_json::Value;

use crate::model::{Kind, Object};

use crate::source::limits::Meter;

/// What troubleshoot.sh puts in the place of a value that it redacts.
pub const REDACTED: &str = "***HIDDEN***";
/// The same in YAML, where those stars would read as an alias.
pub const REDACTED_IN_YAML: &str = "(hidden)";
/// The fields that say when something was last reported. Other times may lie in the future.
const REPORTED: [&str; 7] = [
    "eventTime",
    "finishedAt",
    "lastHeartbeatTime",
    "lastTimestamp",
    "lastTransitionTime",
    "lastUpdateTime",
    "startedAt",
];

/// What the reader of one file needs besides its text.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    /// The kind of objects that do not state theirs.
    pub implied: Option<Kind>,
    pub meter: &'a Meter<'a>,
}

/// One object, or one list.
#[derive(Debug)]
pub struct Manifest {
    pub shape: Shape,
    pub objects: Vec<Object>,
    /// The latest time that a controller or a kubelet put in it.
    pub reported: Option<Timestamp>,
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
    /// Whether something with a name was left out for lack of a kind.
    pub has_untyped: bool,
    /// The first thing in it that could not be read.
    pub problem: Option<String>,
}

/// The items of a list whose end has not been read yet.
#[derive(Default)]
pub struct OpenList {
    objects: Vec<Object>,
    /// The API server leaves the kind out of items, and YAML names it only after them.
    untyped: Vec<String>,
    last: LastItem,
    reported: Option<Timestamp>,
    /// Tells `[]` from a file with nothing in it.
    pub is_array: bool,
    problem: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum LastItem {
    #[default]
    Unread,
    Typed,
    Untyped,
}

impl OpenList {
    pub fn push(&mut self, item: Value, reading: Reading) {
        self.last = LastItem::Unread;
        if !item["metadata"]["name"].is_string() && !item["metadata"]["name"].is_number() {
            return;
        }
        reading.meter.count_object();
        match kind_of(&item).or(reading.implied) {
            Some(kind) => self.decode(kind, item),
            None => {
                self.untyped.push(item.to_string());
                self.last = LastItem::Untyped;
            }
        }
    }

    fn decode(&mut self, kind: Kind, mut item: Value) {
        // To the API, a null field is an unset one, whatever its type.
        retain_fields(&mut item, &mut |key, value| {
            let time = value.as_str().filter(|_| REPORTED.contains(&key));
            self.reported = self.reported.max(time.and_then(|time| time.parse().ok()));
            !value.is_null()
        });
        // Redaction spares no number and no time.
        let decoded = Object::decode(kind, &item).or_else(|_| {
            retain_fields(&mut item, &mut |key, value| {
                key == "name" || (value != REDACTED && value != REDACTED_IN_YAML)
            });
            Object::decode(kind, &item)
        });
        match decoded {
            Ok(object) => {
                self.objects.push(object);
                self.last = LastItem::Typed;
            }
            Err(error) => self.fail(format!("{kind} {}: {error}", item["metadata"]["name"])),
        }
    }

    pub fn fail(&mut self, problem: String) {
        self.problem.get_or_insert(problem);
    }

    pub fn append(&mut self, later: Self) {
        self.objects.extend(later.objects);
        self.untyped.extend(later.untyped);
        if later.last != LastItem::Unread || later.problem.is_some() {
            self.last = later.last;
        }
        self.reported = self.reported.max(later.reported);
        self.problem = self.problem.take().or(later.problem);
    }

    /// For a list that is cut short where YAML cannot tell: half a pod would look like a sick one.
    pub fn drop_last(&mut self) {
        match self.last {
            LastItem::Unread => {}
            LastItem::Typed => drop(self.objects.pop()),
            LastItem::Untyped => drop(self.untyped.pop()),
        }
    }
}

impl FileContents {
    /// Ends a document. `rest` is all of it but the items, and null for a bare array.
    pub fn close(&mut self, mut items: OpenList, rest: Value, reading: Reading) {
        let listed = listed_kind(&rest);
        if let Some(kind) = listed.or(reading.implied) {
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
        items.push(rest, reading);
        self.has_untyped |= !items.untyped.is_empty();
        // Other tools have `metadata.name` too, but only an API server gives out a UID.
        if items.untyped.iter().any(|item| item.contains("\"uid\":")) {
            items.fail("it has an object that does not state its kind".into());
        }
        self.problem = self.problem.take().or(items.problem);
        if shape != Shape::Loose || !items.objects.is_empty() {
            self.documents.push(Manifest {
                shape,
                objects: items.objects,
                reported: items.reported,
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

fn retain_fields(value: &mut Value, keep: &mut impl FnMut(&str, &Value) -> bool) {
    match value {
        Value::Object(fields) => fields.retain(|key, field| {
            retain_fields(field, keep);
            keep(key, field)
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| retain_fields(item, keep)),
        _ => {}
    }
}
