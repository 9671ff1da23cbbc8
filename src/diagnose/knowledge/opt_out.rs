//! The fields of an object that a row of the catalogue can rest on.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::model::objects::DeletionSettings;
use crate::model::{Meta, Text};

/// Holds if each of its fields has its value.
#[derive(Clone, Debug, Deserialize)]
pub struct OptOut(pub BTreeMap<ObjectField, Expected>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub enum ObjectField {
    Spec(Text),
    Label(Text),
    Annotation(Text),
    NamespaceAnnotation(Text),
}

/// The empty text stands for a field that is not set.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Expected {
    OneOf(Vec<Text>),
    Lacks { lacks: Vec<Text> },
    Is(Text),
}

impl TryFrom<String> for ObjectField {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (field, is_kept) = match (text.strip_prefix("spec."), text.split_once(':')) {
            (Some(path), _) => (Self::Spec(path.into()), DeletionSettings::keeps(path)),
            (_, Some(("label", key))) => (Self::Label(key.into()), true),
            (_, Some(("annotation", key))) => {
                (Self::Annotation(key.into()), Meta::keeps_annotation(key))
            }
            (_, Some(("namespace-annotation", key))) => (
                Self::NamespaceAnnotation(key.into()),
                Meta::keeps_annotation(key),
            ),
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
