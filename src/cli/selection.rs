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
            let query = Query::within(
                resource.kind,
                if resource.namespaced { namespace } else { "" },
            )
            .labelled(selector);
            let objects = case.list::<Object>(query).complete().map_err(|gap| {
                Failure::new(
                    Exit::CouldNotTell,
                    format!(
                        "cannot tell which {} there are: the list is unseen ({gap})",
                        resource.qualified()
                    ),
                )
            })?;
            found.extend((!objects.is_empty()).then_some((resource.qualified(), objects)));
        }
        if found.len() > 1 {
            return Err(ResolveError::Ambiguous {
                typed: typed.clone(),
                choices: found.into_iter().map(|(name, _)| name).collect(),
            }
            .into());
        }
        ids.extend(
            found
                .into_iter()
                .flat_map(|(_, objects)| objects)
                .map(Object::id),
        );
    }
    Ok(ids)
}
