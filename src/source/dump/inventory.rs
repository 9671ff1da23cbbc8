//! The objects of a whole dump, each once, and the lists that they make up.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{ObjectFile, coverage};
use crate::model::objects::{Crd, Pod};
use crate::model::{ApiResource, Kind, Object, Observation, Query, Slim, Text, kind};

pub struct Inventory {
    objects: BTreeMap<Kind, BTreeMap<(Text, Text), Object>>,
    complete: BTreeSet<Query>,
    /// The latest time that a controller or a kubelet put in any of them.
    pub reported: Option<Timestamp>,
}

impl Inventory {
    pub fn new(files: Vec<ObjectFile>) -> Self {
        let mut inventory = Self {
            objects: BTreeMap::new(),
            complete: coverage::complete_lists(&files),
            reported: files
                .iter()
                .flat_map(|file| &file.documents)
                .filter_map(|document| document.reported)
                .max(),
        };
        let documents = files.into_iter().flat_map(|file| file.documents);
        documents
            .flat_map(|document| document.objects)
            .for_each(|object| inventory.add(object));
        inventory
    }

    /// A dump is gathered over minutes and holds many objects twice. The later copy counts.
    fn add(&mut self, object: Object) {
        let revision = |object: &Object| object.meta().resource_version.parse::<u64>().unwrap_or(0);
        let of_kind = self.objects.entry(object.meta().kind).or_default();
        let kept = of_kind
            .entry(object.key())
            .or_insert_with(|| object.clone());
        if revision(&object) > revision(kept) {
            *kept = object;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    pub fn all(&self) -> impl Iterator<Item = &Object> {
        self.objects.values().flat_map(BTreeMap::values)
    }

    pub fn of<'a, T: Slim + 'a>(&'a self, kind: Kind) -> impl Iterator<Item = &'a T> {
        self.objects
            .get(&kind)
            .into_iter()
            .flat_map(BTreeMap::values)
            .filter_map(T::from_object)
    }

    /// The kinds in it that are not well known, spelled as their definitions say or else as is usual.
    pub fn custom_kinds(&self) -> impl Iterator<Item = ApiResource> {
        let definitions: BTreeMap<Kind, &Crd> = self
            .of::<Crd>(kind::CRD)
            .map(|crd| (crd.defines(), crd))
            .collect();
        self.objects
            .iter()
            .filter(|(kind, _)| kind.well_known().is_none())
            .map(move |(kind, objects)| {
                let is_namespaced = objects.keys().any(|(namespace, _)| !namespace.is_empty());
                let plural = plural(&kind.name.to_lowercase());
                let usual = ApiResource::assumed(*kind, "", &plural, "", is_namespaced);
                match definitions.get(kind).map(|crd| crd.spec.names.clone()) {
                    Some(names) => ApiResource {
                        plural: names.plural,
                        short_names: names.short_names,
                        ..usual
                    },
                    None => usual,
                }
            })
    }

    pub fn declare_complete(&mut self, kind: Kind) {
        self.complete.insert(Query::all(kind));
    }

    /// Whether it holds nodes, and among them each one that a pod runs on.
    pub fn holds_the_nodes_of_its_pods(&self) -> bool {
        self.objects.get(&kind::NODE).is_some_and(|nodes| {
            let mut names = self
                .of::<Pod>(kind::POD)
                .filter_map(|pod| pod.spec.node_name.non_empty());
            names.all(|name| nodes.contains_key(&(Text::default(), name.clone())))
        })
    }

    /// Whether it is what a tool collects of a whole cluster, rather than what somebody picked out of one.
    pub fn covers_a_cluster(&self) -> bool {
        let lists_pods = self.complete.iter().any(|query| query.kind == kind::POD);
        self.is_whole(kind::NODE)
            && (lists_pods || self.objects.contains_key(&kind::CLUSTER_OPERATOR))
    }

    /// A kind that is listed in every namespace is listed whole.
    fn is_whole(&self, kind: Kind) -> bool {
        let mut namespaces = self
            .of::<Object>(kind::NAMESPACE)
            .map(|namespace| &namespace.meta().name)
            .peekable();
        self.complete.contains(&Query::all(kind))
            || (self.complete.contains(&Query::all(kind::NAMESPACE))
                && namespaces.peek().is_some()
                && namespaces
                    .all(|namespace| self.complete.contains(&Query::within(kind, namespace))))
    }

    pub fn observations(&self) -> Vec<Observation> {
        let listed = self.complete.iter().map(|query| query.kind);
        let kinds: BTreeSet<Kind> = self.objects.keys().copied().chain(listed).collect();
        let mut observations = Vec::new();
        for kind in kinds {
            let all = self.of::<Object>(kind).cloned();
            if self.is_whole(kind) {
                observations.push(Observation::listed(Query::all(kind), all.collect()));
                continue;
            }
            let queries = self
                .complete
                .range(Query::all(kind)..)
                .take_while(|query| query.kind == kind);
            let mut lists: BTreeMap<&Text, Vec<Object>> = queries
                .map(|query| (&query.namespace, Vec::new()))
                .collect();
            let mut loose = Vec::new();
            for object in all {
                lists
                    .get_mut(&object.meta().namespace)
                    .unwrap_or(&mut loose)
                    .push(object);
            }
            for (namespace, objects) in lists {
                observations.push(Observation::listed(Query::within(kind, namespace), objects));
            }
            observations.extend((!loose.is_empty()).then_some(Observation::Found(loose)));
        }
        observations
    }
}

fn plural(singular: &str) -> String {
    match singular.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ if singular.ends_with('s') => format!("{singular}es"),
        _ => format!("{singular}s"),
    }
}
