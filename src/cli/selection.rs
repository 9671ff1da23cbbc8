//! The objects that a kind and a label selector stand for.

use super::exit::{Exit, Failure};
use crate::diagnose::{Case, ResolveError, resolve_kind};
use crate::model::{Object, ObjectId, Query, Selector, Text};

/// An empty `namespace` is every one.
pub fn matching(
    case: &Case,
    kinds: &[Text],
    namespace: &str,
    selector: &Selector,
) -> Result<Vec<ObjectId>, Failure> {
    let mut ids = Vec::new();
    for typed in kinds {
        let mut found = Vec::new();
        for resource in resolve_kind(case, typed)? {
            let namespace = if resource.namespaced { namespace } else { "" };
            let query = Query::within(resource.kind, namespace).labelled(selector);
            let objects = case.list::<Object>(query).complete().map_err(|gap| {
                let name = resource.qualified();
                let why = format!("cannot tell which {name} there are: the list is unseen ({gap})");
                Failure::new(Exit::CouldNotTell, why)
            })?;
            found.extend((!objects.is_empty()).then_some((resource.qualified(), objects)));
        }
        if found.len() > 1 {
            let choices = found.into_iter().map(|(name, _)| name).collect();
            let typed = typed.clone();
            return Err(ResolveError::Ambiguous { typed, choices }.into());
        }
        let objects = found.into_iter().flat_map(|(_, objects)| objects);
        ids.extend(objects.map(Object::id));
    }
    Ok(ids)
}
