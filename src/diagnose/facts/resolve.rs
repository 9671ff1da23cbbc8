//! From `KIND/NAME`, as a user types it, to one object.

use std::fmt;
use std::str::FromStr;

use super::dependents;
use super::journal::Start;
use crate::diagnose::knowledge::Case;
use crate::model::Filter;
use crate::model::{ApiResource, Gap, Known, Object, ObjectId, Query, Text, kind};
use crate::settings::nearest;

/// `KIND/NAME` or `KIND/NAMESPACE/NAME`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypedName {
    pub kind: Text,
    pub namespace: Option<Text>,
    pub name: Text,
}

impl FromStr for TypedName {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let parts: Vec<Text> = typed.split('/').map(Text::new).collect();
        match &parts[..] {
            _ if parts.iter().any(|part| part.is_empty()) => None,
            [kind, name] => Some(Self {
                kind: kind.clone(),
                namespace: None,
                name: name.clone(),
            }),
            [kind, namespace, name] => Some(Self {
                kind: kind.clone(),
                namespace: Some(namespace.clone()),
                name: name.clone(),
            }),
            _ => None,
        }
        .ok_or_else(|| "give a kind and a name, such as namespace/shop or pvc data".to_owned())
    }
}

impl fmt::Display for TypedName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{}/{namespace}/{}", self.kind, self.name),
            None => write!(f, "{}/{}", self.kind, self.name),
        }
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ResolveError {
    #[error(
        "this cluster has no kind \"{typed}\". {}",
        advice(near, "`kubectl api-resources` lists the kinds.")
    )]
    UnknownKind { typed: Text, near: Vec<String> },
    #[error("this cluster has no kind \"{typed}\": it does not serve the API {}", groups.join(" or "))]
    NotServed {
        typed: Text,
        groups: Vec<&'static str>,
    },
    #[error("\"{typed}\" is a kind in more than one API group. Name one of: {}", choices.join(", "))]
    Ambiguous { typed: Text, choices: Vec<String> },
    #[error("{object} does not exist, and nothing that was seen needs it. {}", advice(&offers(object, near, elsewhere), "Check the name, and the namespace given with -n."))]
    NotFound {
        object: ObjectId,
        near: Vec<String>,
        /// The other namespaces that have an object of this kind and name.
        elsewhere: Box<[Text]>,
    },
    /// Not a mistake of the user's: the answer is "could not tell".
    #[error(
        "cannot tell what kind \"{typed}\" is: what would settle it is unseen ({gap}). Name its API group too"
    )]
    Unseen { typed: Text, gap: Gap },
}

fn advice(near: &[String], otherwise: &str) -> String {
    if near.is_empty() {
        otherwise.to_owned()
    } else {
        format!("Did you mean {}?", near.join(" or "))
    }
}

/// The kinds that a spelling could mean. As with `kubectl`, a built-in kind wins over an add-on's.
pub fn resolve_kind<'a>(
    case: &Case<'a>,
    typed: &Text,
) -> Result<Vec<&'a ApiResource>, ResolveError> {
    let matching = |resources: &'a [ApiResource]| {
        resources
            .iter()
            .filter(|resource| resource.is_spelled(typed))
            .collect::<Vec<_>>()
    };
    let known = [
        matching(kind::well_known()),
        matching(&case.snapshot.origin.kinds),
    ]
    .concat();
    if let Some(built_in) = known.iter().find(|resource| !resource.version.is_empty()) {
        return Ok(vec![built_in]);
    }
    let discovery = match case.discovery() {
        Ok(discovery) => discovery,
        Err(gap) if known.is_empty() || gap.is_passing() => {
            return Err(ResolveError::Unseen {
                typed: typed.clone(),
                gap,
            });
        }
        Err(_) => return Ok(known),
    };
    let served = matching(&discovery.resources);
    if !served.is_empty() {
        return Ok(served);
    }
    if !known.is_empty() {
        let groups = known.iter().map(|resource| resource.kind.group).collect();
        return Err(ResolveError::NotServed {
            typed: typed.clone(),
            groups,
        });
    }
    let names = discovery
        .resources
        .iter()
        .flat_map(|resource| resource.short_names.iter().chain([&resource.plural]));
    let near = nearest(&typed.to_lowercase(), names.map(Text::as_str));
    Err(ResolveError::UnknownKind {
        typed: typed.clone(),
        near: near.into_iter().map(String::from).collect(),
    })
}

/// The object meant. It may be unseen, or missing if something needs it.
pub fn resolve(case: &Case, spelled: &TypedName) -> Result<ObjectId, ResolveError> {
    if spelled.kind.eq_ignore_ascii_case(kind::COMPONENT.name) {
        return component(case, &spelled.name);
    }
    let namespace = spelled
        .namespace
        .as_ref()
        .or(case.snapshot.origin.namespace.non_empty());
    let namespace = namespace.map_or("default", Text::as_str);
    let resources = resolve_kind(case, &spelled.kind)?;
    let id_in = |resource: &&ApiResource| {
        ObjectId::new(
            resource.kind,
            if resource.namespaced { namespace } else { "" },
            &spelled.name,
        )
    };
    let candidates: Vec<_> = resources
        .iter()
        .map(id_in)
        .map(|id| (case.object(&id), id))
        .collect();
    let present: Vec<_> = candidates
        .iter()
        .filter(|(known, _)| matches!(known, Known::Present(_)))
        .collect();
    let possible = if present.is_empty() {
        candidates
            .iter()
            .filter(|(known, _)| !known.is_absent())
            .collect()
    } else {
        present
    };
    match (&possible[..], &candidates[..]) {
        ([(_, id)], _) => Ok(id.clone()),
        ([], [(_, id)]) if dependents::is_needed(case, id) => Ok(id.clone()),
        ([], [(_, id), ..]) => Err(ResolveError::NotFound {
            object: id.clone(),
            near: near_objects(case, &candidates),
            elsewhere: namesakes(case, id).into(),
        }),
        ([(Known::Unseen(gap), _), ..], _) => Err(ResolveError::Unseen {
            typed: spelled.kind.clone(),
            gap: gap.clone(),
        }),
        _ => Err(ResolveError::Ambiguous {
            typed: spelled.kind.clone(),
            choices: resources
                .iter()
                .map(|resource| format!("{}/{}", resource.qualified(), spelled.name))
                .collect(),
        }),
    }
}

fn component(case: &Case, name: &Text) -> Result<ObjectId, ResolveError> {
    let known: Vec<&str> = ["etcd", "kube-apiserver"]
        .into_iter()
        .chain(case.profile.components.keys().map(Text::as_str))
        .chain(Start::latest(case).into_iter().flat_map(Start::components))
        .collect();
    let object = ObjectId::component(name);
    if known.contains(&name.as_str()) {
        return Ok(object);
    }
    Err(ResolveError::NotFound {
        object,
        near: known.into_iter().map(String::from).collect(),
        elsewhere: Box::default(),
    })
}

/// Like names in the same namespace.
fn near_objects(case: &Case, candidates: &[(Known<&Object>, ObjectId)]) -> Vec<String> {
    let near = |(_, id): &(_, ObjectId)| {
        let neighbours = case.optionally(|| case.all_in::<Object>(id.kind, &id.namespace).seen);
        let names = nearest(
            &id.name,
            neighbours.iter().map(|object| object.meta().name.as_str()),
        );
        names.into_iter().map(String::from).collect::<Vec<_>>()
    };
    candidates.iter().flat_map(near).collect()
}

fn namesakes(case: &Case, id: &ObjectId) -> Vec<Text> {
    if id.namespace.is_empty() {
        return Vec::new();
    }
    let query = Query::all(id.kind).filtered(Filter::Name(id.name.clone()));
    let found = case.optionally(|| case.list::<Object>(query).seen);
    found
        .iter()
        .map(|object| object.meta().namespace.clone())
        .collect()
}

/// The same name in other namespaces comes before like names.
fn offers(object: &ObjectId, near: &[String], elsewhere: &[Text]) -> Vec<String> {
    const MOST_NAMESPACES: usize = 4;
    let namesakes = elsewhere
        .iter()
        .take(MOST_NAMESPACES)
        .map(|namespace| format!("{} -n {namespace}", object.name));
    namesakes.chain(near.iter().cloned()).collect()
}
