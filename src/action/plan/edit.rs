//! What a plan means to do to one object, in terms of what its guards saw.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::field::{self, FieldChange, FieldEdit, FieldPath};
use crate::diagnose::{kubectl, kubectl_on, shell_line};
use crate::model::{Kind, Object, ObjectId};

#[derive(Clone, Debug)]
pub struct PlannedWrite {
    pub object: ObjectId,
    /// `None` for what is to be created.
    pub seen: Option<Object>,
    pub operation: WriteKind,
    /// A few words on why this object is touched, where the plan's title does not say.
    pub purpose: Option<String>,
    pub reversal: Reversal,
    /// Whether the history keeps the whole object, and not only the fields that are written.
    pub is_saved: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum WriteKind {
    Create(Value),
    Edit(Subresource, Vec<(FieldPath, FieldEdit)>),
    Delete,
}

/// Where an edit is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subresource {
    Object,
    Approval,
    Finalize,
}

/// What `undo` does with a write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", content = "because", rename_all = "kebab-case")]
pub enum Reversal {
    Possible,
    Impossible(String),
    /// It does no harm, and something else may rest on it.
    Needless(String),
}

impl PlannedWrite {
    pub fn create(manifest: Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let kind = Kind::of(&text(&manifest["apiVersion"]), &text(&manifest["kind"]));
        let meta = &manifest["metadata"];
        let object = ObjectId::new(kind, text(&meta["namespace"]), text(&meta["name"]));
        Self::new(object, None, WriteKind::Create(manifest))
    }

    pub fn edit(object: &Object) -> Self {
        Self::edit_through(Subresource::Object, object)
    }

    pub fn edit_through(subresource: Subresource, object: &Object) -> Self {
        let operation = WriteKind::Edit(subresource, Vec::new());
        Self::new(object.id(), Some(object.clone()), operation)
    }

    pub fn delete(object: &Object) -> Self {
        let change = Self::new(object.id(), Some(object.clone()), WriteKind::Delete);
        change.saved().irreversible(
            "a deletion is permanent. The object's last state is saved in the history",
        )
    }

    fn new(object: ObjectId, seen: Option<Object>, operation: WriteKind) -> Self {
        Self {
            object,
            seen,
            operation,
            purpose: None,
            reversal: Reversal::Possible,
            is_saved: false,
        }
    }

    pub fn with(mut self, path: FieldPath, edit: FieldEdit) -> Self {
        if let WriteKind::Edit(_, edits) = &mut self.operation {
            edits.push((path, edit));
        }
        self
    }

    /// Null removes the field.
    pub fn set(self, path: FieldPath, value: impl Serialize) -> Self {
        self.with(path, FieldEdit::set(value))
    }

    pub fn unset(self, path: FieldPath) -> Self {
        self.with(path, FieldEdit::remove())
    }

    pub fn because(mut self, purpose: impl Into<String>) -> Self {
        self.purpose = Some(purpose.into());
        self
    }

    pub fn saved(mut self) -> Self {
        self.is_saved = true;
        self
    }

    pub fn irreversible(mut self, why: &str) -> Self {
        self.reversal = Reversal::Impossible(why.into());
        self
    }

    pub fn kept(mut self, why: &str) -> Self {
        self.reversal = Reversal::Needless(why.into());
        self
    }

    pub fn edits(&self) -> &[(FieldPath, FieldEdit)] {
        match &self.operation {
            WriteKind::Edit(_, edits) => edits,
            WriteKind::Create(_) | WriteKind::Delete => &[],
        }
    }

    /// The fields of `object` that it would change.
    pub fn fields(&self, object: &Value) -> Vec<FieldChange> {
        self.edits()
            .iter()
            .filter_map(|(path, edit)| edit.on(path, object))
            .collect()
    }

    /// No guard of a label or an annotation reads the status, so that may move on under such a change.
    pub fn only_marks(&self) -> bool {
        matches!(&self.operation, WriteKind::Edit(_, all) if all.iter().all(|(path, _)| path.is_mark()))
    }

    /// The line that does the same by hand, though without preconditions.
    pub fn command(&self, fields: &[FieldChange], flags: &[String]) -> String {
        let object = &self.object;

        let line = match &self.operation {
            WriteKind::Create(manifest) if is_bare(manifest) => {
                let kind = object.kind.for_kubectl();
                match object.namespace.as_str() {
                    "" => kubectl(&["create", &kind, &object.name]),
                    namespace => kubectl(&["create", &kind, &object.name, "-n", namespace]),
                }
            }
            WriteKind::Create(manifest) => return piped(manifest, &["create", "-f", "-"], flags),
            WriteKind::Delete => kubectl_on("delete", object, &["--wait=false"]),
            WriteKind::Edit(Subresource::Approval, _) => {
                kubectl(&["certificate", "approve", &object.name])
            }
            WriteKind::Edit(Subresource::Finalize, _) => {
                let mut namespace = json!(self.seen);
                namespace["apiVersion"] = "v1".into();
                namespace["kind"] = "Namespace".into();
                field::apply(fields, &mut namespace);
                let path = format!("/api/v1/namespaces/{}/finalize", object.name);
                return piped(&namespace, &["replace", "--raw", &path, "-f", "-"], flags);
            }
            WriteKind::Edit(Subresource::Object, _) => {
                let format = match field::is_strategic(fields) {
                    true => "--type=strategic",
                    false => "--type=merge",
                };
                let command = kubectl_on("patch", object, &[format, "-p"]);
                format!("{command} {}", quoted(&field::patch(fields)))
            }
        };
        aimed(&line, flags)
    }
}

/// Whether a name is all that there is to it.
fn is_bare(manifest: &Value) -> bool {
    let has_only = |value: &Value, keys: &[&str]| {
        value
            .as_object()
            .is_some_and(|fields| fields.keys().all(|key| keys.contains(&key.as_str())))
    };
    has_only(manifest, &["apiVersion", "kind", "metadata"])
        && has_only(&manifest["metadata"], &["name", "namespace"])
}

fn piped(document: &Value, arguments: &[&str], flags: &[String]) -> String {
    let reader = aimed(&kubectl(arguments), flags);
    format!("printf %s {} | {reader}", quoted(document))
}

/// JSON reads best in single quotes, which leave its own alone.
fn quoted(document: &Value) -> String {
    let text = document.to_string();
    if text.contains('\'') {
        shell_line([text.as_str()])
    } else {
        format!("'{text}'")
    }
}

fn aimed(line: &str, flags: &[String]) -> String {
    let flags = flags.iter().map(String::as_str);
    let start = shell_line(["kubectl"].into_iter().chain(flags));
    line.replacen("kubectl", &start, 1)
}
