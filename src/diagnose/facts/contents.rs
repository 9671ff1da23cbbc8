//! Everything of every kind, in one namespace or in the cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::words;
use crate::model::{ApiResource, Gap, Kind, Object, Text, kind};

/// Every API server refuses to delete these.
pub const IMMORTAL_NAMESPACES: [&str; 3] = ["default", "kube-public", "kube-system"];

#[derive(Clone, Debug, Default)]
pub struct Contents<'a> {
    /// By kind, namespace and name. Events are left out: they expire, and nothing waits for them.
    pub seen: Vec<&'a Object>,
    /// The kinds of which there may be more.
    pub unlisted: Vec<(Kind, Gap)>,
    /// `group/version` of the APIs that do not even say which kinds they have.
    pub broken_apis: Vec<Text>,
    /// Why the list of kinds is unseen, so that only those known otherwise were tried.
    pub discovery_gap: Option<Gap>,
}

/// The kinds that are worth listing, each with whether it is namespaced.
pub struct StoredKinds {
    kinds: Vec<(Kind, bool)>,
    broken_apis: Vec<Text>,
    discovery_gap: Option<Gap>,
}

pub fn of_namespace<'a>(case: &Case<'a>, namespace: &str) -> Contents<'a> {
    gather(case, namespace, |is_namespaced| is_namespaced)
}

/// The most costly reading there is.
pub fn everything<'a>(case: &Case<'a>) -> Contents<'a> {
    gather(case, "", |_| true)
}

fn stored_kinds(case: &Case) -> StoredKinds {
    let (resources, broken_apis, discovery_gap): (Vec<&ApiResource>, _, _) = match case.discovery()
    {
        Ok(discovery) => (
            discovery.resources.iter().collect(),
            discovery.broken.clone(),
            None,
        ),
        Err(gap) if gap.is_passing() => (Vec::new(), Vec::new(), Some(gap)),
        Err(gap) => (
            kind::well_known()
                .iter()
                .chain(&case.snapshot.origin.kinds)
                .collect(),
            Vec::new(),
            Some(gap),
        ),
    };
    let mut kinds: Vec<_> = resources
        .iter()
        .filter(|it| is_stored(it))
        .map(|it| (it.kind, it.namespaced))
        .collect();
    kinds.sort_by_cached_key(|(kind, _)| (kind.name, kind.well_known().is_none(), kind.group));
    kinds.dedup_by_key(|(kind, _)| *kind);
    StoredKinds {
        kinds,
        broken_apis,
        discovery_gap,
    }
}

fn gather<'a>(case: &Case<'a>, namespace: &str, wanted: impl Fn(bool) -> bool) -> Contents<'a> {
    let stored = case.once(|| Arc::new(stored_kinds(case)));
    let (broken_apis, discovery_gap) = (stored.broken_apis.clone(), stored.discovery_gap.clone());
    let mut contents = Contents {
        broken_apis,
        discovery_gap,
        ..Contents::default()
    };
    let namespace = Text::new(namespace);
    let mut met = BTreeSet::new();
    for &(kind, _) in stored
        .kinds
        .iter()
        .filter(|(_, is_namespaced)| wanted(*is_namespaced))
    {
        let listing = case.all_in::<Object>(kind, &namespace);
        // OpenShift serves roles and bindings a second time, in a group of its own.
        let is_new = |object: &&'a Object| {
            met.insert((
                kind.name,
                &object.meta().namespace,
                &object.meta().name,
                &object.meta().uid,
            ))
        };
        contents
            .seen
            .extend(listing.seen.into_iter().filter(is_new));
        contents.unlisted.extend(listing.gap.map(|gap| (kind, gap)));
    }
    contents
}

/// Leaves out what cannot be deleted, and the kinds that are only views of others.
fn is_stored(resource: &ApiResource) -> bool {
    let is_view = matches!(
        (resource.kind.group, resource.kind.name),
        ("" | "events.k8s.io", "Event")
            | ("project.openshift.io", "Project")
            | ("image.openshift.io", "ImageStreamTag" | "ImageTag")
    );
    resource.verbs.has("list") && resource.verbs.has("delete") && !is_view
}

impl Contents<'_> {
    /// What was not seen, each in a few words. Empty only if `seen` is all there is.
    pub fn gaps(&self) -> Vec<String> {
        let mut by_gap: BTreeMap<&Gap, Vec<Kind>> = BTreeMap::new();
        self.unlisted
            .iter()
            .for_each(|(kind, gap)| by_gap.entry(gap).or_default().push(*kind));
        let kinds = by_gap
            .into_iter()
            .map(|(gap, kinds)| format!("{} ({gap})", words::some_of(kinds)));
        let apis = self
            .broken_apis
            .iter()
            .map(|api| format!("the kinds of {api} (unavailable)"));
        let discovery = self
            .discovery_gap
            .iter()
            .map(|gap| format!("the list of kinds ({gap})"));
        discovery.chain(apis).chain(kinds).collect()
    }
}

/// `Pod agent; 3 ConfigMap (a, b and c)`.
pub fn tally<'a>(objects: impl IntoIterator<Item = &'a Object>) -> String {
    let mut by_kind: BTreeMap<Kind, Vec<&Text>> = BTreeMap::new();
    for meta in objects.into_iter().map(Object::meta) {
        by_kind.entry(meta.kind).or_default().push(&meta.name);
    }
    let of_kind = |(kind, names): (Kind, Vec<&Text>)| match names[..] {
        [name] => format!("{kind} {name}"),
        _ => format!("{} {kind} ({})", names.len(), words::some_of(names)),
    };
    by_kind
        .into_iter()
        .map(of_kind)
        .collect::<Vec<_>>()
        .join("; ")
}

/// Every kind that can be listed and deleted.
pub fn kinds(case: &Case) -> Vec<Kind> {
    let stored = case.once(|| Arc::new(stored_kinds(case)));
    stored.kinds.iter().map(|(kind, _)| *kind).collect()
}
