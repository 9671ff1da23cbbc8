//! Owner references, read as the garbage collector reads them.

use std::collections::{BTreeMap, BTreeSet};

use super::contents::{self, Contents};
use crate::diagnose::knowledge::Case;
use crate::model::{Known, Meta, Object, ObjectId, OwnerReference, Text};

#[derive(Clone, Copy, Debug)]
pub enum Owner<'a> {
    Present(&'a Object),
    /// Nothing of that name and UID is where the collector looks, so the reference keeps nothing alive.
    Dangling,
    /// The collector cannot look it up, and so leaves the dependent alone: its kind is not served, or it is
    /// namespaced and the dependent is not.
    Unresolvable,
    Unseen,
}

pub fn resolve<'a>(case: &Case<'a>, dependent: &Meta, reference: &OwnerReference) -> Owner<'a> {
    let kind = reference.kind();
    let resource = match case.discovery() {
        Ok(discovery)
            if discovery.find(kind).is_none()
                && !discovery.is_broken(kind.group)
                && !case.is_dump() =>
        {
            return Owner::Unresolvable;
        }
        _ => case.resource(kind),
    };
    let id = match resource.map(|resource| resource.namespaced) {
        None => return Owner::Unseen,
        Some(true) if dependent.namespace.is_empty() => return Owner::Unresolvable,
        Some(true) => ObjectId::new(kind, &dependent.namespace, &reference.name),
        Some(false) => ObjectId::cluster(kind, &reference.name),
    };
    match case.object(&id) {
        Known::Present(owner) if owner.meta().uid == reference.uid => Owner::Present(owner),
        Known::Present(_) | Known::Absent => Owner::Dangling,
        Known::Unseen(_) => Owner::Unseen,
    }
}

/// The reference by which `dependent` belongs to `owner`. One across namespaces is void.
pub fn reference_to<'a>(dependent: &'a Meta, owner: &Meta) -> Option<&'a OwnerReference> {
    let is_in_reach = owner.namespace.is_empty() || owner.namespace == dependent.namespace;
    let names_it = |reference: &&OwnerReference| {
        reference.uid == owner.uid
            && reference.name == owner.name
            && reference.kind == owner.kind.name
    };
    dependent
        .owner_references
        .iter()
        .find(names_it)
        .filter(|_| is_in_reach)
}

/// What the object owns directly. An owner in no namespace can own anything anywhere.
pub fn dependents<'a>(case: &Case<'a>, owner: &Meta) -> Contents<'a> {
    let mut all = match owner.namespace.non_empty() {
        Some(namespace) => contents::of_namespace(case, namespace),
        None => contents::everything(case),
    };
    all.seen
        .retain(|object| reference_to(object.meta(), owner).is_some());
    all
}

/// An index of who owns what, which reads no more of the cluster than has been asked about.
#[derive(Default)]
pub struct Family<'a> {
    by_owner: BTreeMap<&'a Text, BTreeMap<ObjectId, &'a Object>>,
    by_namespace: BTreeMap<Text, Vec<&'a Object>>,
    read: BTreeSet<Text>,
    /// Whether the whole cluster was read with no gap, which leaves nothing to read by namespace.
    is_whole: bool,
}

impl<'a> Family<'a> {
    /// The empty namespace stands for the whole cluster.
    fn read(&mut self, case: &Case<'a>, namespace: &Text) {
        if self.is_whole || !self.read.insert(namespace.clone()) {
            return;
        }
        let found = if namespace.is_empty() {
            contents::everything(case)
        } else {
            contents::of_namespace(case, namespace)
        };
        self.is_whole =
            namespace.is_empty() && found.unlisted.iter().all(|(_, gap)| gap.is_passing());
        let mut by_namespace: BTreeMap<Text, Vec<&Object>> = BTreeMap::new();
        for object in found.seen {
            by_namespace
                .entry(object.meta().namespace.clone())
                .or_default()
                .push(object);
            for reference in &object.meta().owner_references {
                self.by_owner
                    .entry(&reference.uid)
                    .or_default()
                    .insert(object.id(), object);
            }
        }
        self.by_namespace.extend(by_namespace);
    }

    pub fn dependents(&mut self, case: &Case<'a>, owner: &Meta) -> Vec<&'a Object> {
        self.read(case, &owner.namespace);
        let named = self
            .by_owner
            .get(&owner.uid)
            .into_iter()
            .flat_map(BTreeMap::values)
            .copied();
        named
            .filter(|dependent| reference_to(dependent.meta(), owner).is_some())
            .collect()
    }

    pub fn contents(&mut self, case: &Case<'a>, namespace: &Text) -> Vec<&'a Object> {
        self.read(case, namespace);
        self.by_namespace
            .get(namespace)
            .cloned()
            .unwrap_or_default()
    }
}
