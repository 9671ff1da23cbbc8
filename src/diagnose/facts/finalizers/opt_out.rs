//! The settings on an object that make its controller keep what it would otherwise destroy.

use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::opt_out::{Expected, ObjectField, OptOut};
use crate::model::objects::Other;
use crate::model::{Filter, Object, Query, Text};

impl ObjectField {
    /// Empty if it is not set, and `None` if that is unseen.
    pub fn read(&self, case: &Case, object: &Object) -> Option<Text> {
        let meta = object.meta();
        let value = match self {
            Self::Spec(path) => with_spec(case, object)?
                .spec
                .as_ref()
                .and_then(|spec| spec.get(path)),
            Self::Label(key) => meta.labels.get(key),
            Self::Annotation(key) => meta.annotations.get(key),
            Self::NamespaceAnnotation(key) => {
                let namespace =
                    case.optionally(|| case.object(&meta.id().namespace_id()?).present())?;
                namespace
                    .meta()
                    .annotations
                    .get(&key.replace("{group}", meta.kind.group))
            }
        };
        Some(value.cloned().unwrap_or_default())
    }
}

/// The object as read whole. Lists hold only its metadata.
pub fn with_spec<'a>(case: &Case<'a>, object: &'a Object) -> Option<&'a Other> {
    let Object::Other(other) = object else {
        return None;
    };
    if other.spec.is_some() || other.status.is_some() {
        return Some(other);
    }
    let meta = &other.metadata;
    let query = Query::within(meta.kind, &meta.namespace).filtered(Filter::Specs);
    let wholes = case
        .optionally(|| case.list::<Other>(query))
        .complete()
        .ok()?;
    wholes
        .into_iter()
        .find(|whole| whole.metadata.name == meta.name && whole.metadata.uid == meta.uid)
}

impl OptOut {
    /// One that is unseen does not hold.
    pub fn holds(&self, case: &Case, object: &Object) -> bool {
        let is_met = |(field, expected): (&ObjectField, &Expected)| {
            field
                .read(case, object)
                .is_some_and(|value| match expected {
                    Expected::Is(wanted) => value == *wanted,
                    Expected::OneOf(wanted) => wanted.contains(&value),
                    Expected::Lacks { lacks } => {
                        !matches!(&*value, "" | "?")
                            && value
                                .split(',')
                                .all(|item| lacks.iter().all(|it| it != item))
                    }
                })
        };
        !self.0.is_empty() && self.0.iter().all(is_met)
    }
}
