//! An index of who owns what, which reads no more of the cluster than has been asked about.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    diagnose::{
        Case,
        facts::{contents, owners},
    },
    model::{Meta, Object, ObjectId, Text},
};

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
        self.is_whole = namespace.is_empty() && found.unlisted.iter().all(|(_, gap)| gap.is_passing());
        let mut by_namespace: BTreeMap<Text, Vec<&Object>> = BTreeMap::new();
        for object in found.seen {
            by_namespace.entry(object.meta().namespace.clone()).or_default().push(object);
            for reference in &object.meta().owner_references {
                self.by_owner.entry(&reference.uid).or_default().insert(object.id(), object);
            }
        }
        self.by_namespace.extend(by_namespace);
    }

    pub fn dependents(&mut self, case: &Case<'a>, owner: &Meta) -> Vec<&'a Object> {
        self.read(case, &owner.namespace);
        let named = self.by_owner.get(&owner.uid).into_iter().flat_map(BTreeMap::values).copied();
        named.filter(|dependent| owners::reference_to(dependent.meta(), owner).is_some()).collect()
    }

    pub fn contents(&mut self, case: &Case<'a>, namespace: &Text) -> Vec<&'a Object> {
        self.read(case, namespace);
        self.by_namespace.get(namespace).cloned().unwrap_or_default()
    }
}
