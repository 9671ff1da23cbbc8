//! The settings on an object that make its controller keep what it would otherwise destroy.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{
    diagnose::Case,
    model::{
        Filter, Meta, Object, Query, Text,
        objects::{DeletionSettings, Other},
    },
};

/// Holds if each of its fields has its value.
#[derive(Clone, Debug, Deserialize)]
pub struct OptOut(BTreeMap<Field, Expected>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub enum Field {
    Spec(Text),
    Label(Text),
    Annotation(Text),
    NamespaceAnnotation(Text),
}

/// The empty text stands for a field that is not set.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
enum Expected {
    OneOf(Vec<Text>),
    Lacks { lacks: Vec<Text> },
    Is(Text),
}

impl TryFrom<String> for Field {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (field, is_kept) = match (text.strip_prefix("spec."), text.split_once(':')) {
            (Some(path), _) => (Self::Spec(path.into()), DeletionSettings::keeps(path)),
            (_, Some(("label", key))) => (Self::Label(key.into()), true),
            (_, Some(("annotation", key))) => (Self::Annotation(key.into()), Meta::keeps_annotation(key)),
            (_, Some(("namespace-annotation", key))) => {
                (Self::NamespaceAnnotation(key.into()), Meta::keeps_annotation(key))
            }
            _ => {
                return Err(format!(
                    "write \"{text}\" as spec.PATH, label:KEY, annotation:KEY or namespace-annotation:KEY"
                ));
            }
        };
        is_kept
            .then_some(field)
            .ok_or_else(|| format!("\"{text}\" is never read, because it could hold a secret"))
    }
}

impl Field {
    /// Empty if it is not set, and `None` if that is unseen.
    pub fn read(&self, case: &Case, object: &Object) -> Option<Text> {
        let meta = object.meta();
        let value = match self {
            Self::Spec(path) => with_spec(case, object)?.spec.as_ref().and_then(|spec| spec.get(path)),
            Self::Label(key) => meta.labels.get(key),
            Self::Annotation(key) => meta.annotations.get(key),
            Self::NamespaceAnnotation(key) => {
                let namespace = case.optionally(|| case.object(&meta.id().namespace_id()?).present())?;
                namespace.meta().annotations.get(&key.replace("{group}", meta.kind.group))
            }
        };
        Some(value.cloned().unwrap_or_default())
    }
}

/// The object as read whole. Lists hold only its metadata.
pub fn with_spec<'a>(case: &Case<'a>, object: &'a Object) -> Option<&'a Other> {
    let Object::Other(other) = object else { return None };
    if other.spec.is_some() || other.status.is_some() {
        return Some(other);
    }
    let meta = &other.metadata;
    let query = Query::within(meta.kind, &meta.namespace).filtered(Filter::Specs);
    let wholes = case.optionally(|| case.list::<Other>(query)).complete().ok()?;
    wholes.into_iter().find(|whole| whole.metadata.name == meta.name && whole.metadata.uid == meta.uid)
}

impl OptOut {
    /// One that is unseen does not hold.
    pub fn holds(&self, case: &Case, object: &Object) -> bool {
        let is_met = |(field, expected): (&Field, &Expected)| {
            field.read(case, object).is_some_and(|value| match expected {
                Expected::Is(wanted) => value == *wanted,
                Expected::OneOf(wanted) => wanted.contains(&value),
                Expected::Lacks { lacks } => {
                    !matches!(&*value, "" | "?")
                        && value.split(',').all(|item| lacks.iter().all(|it| it != item))
                }
            })
        };
        !self.0.is_empty() && self.0.iter().all(is_met)
    }
}
