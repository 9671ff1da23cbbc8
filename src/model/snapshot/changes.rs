//! What differs between two snapshots, and which lookups that could give another answer.

use std::collections::{BTreeMap, BTreeSet};

use imbl::OrdMap;
use imbl::ordmap::DiffItem;

use super::{Key, Snapshot};
use crate::model::kind::Kind;
use crate::model::objects::Object;
use crate::model::query::{Filter, Query};
use crate::model::text::Text;
use crate::model::want::Want;

#[derive(Default)]
pub struct Changes {
    kinds: BTreeMap<Kind, KindChanges>,
    /// Answers and logs.
    others: BTreeSet<Want>,
}

#[derive(Default)]
struct KindChanges {
    /// The namespaces of the lists that have come, gone or changed their gap. Empty stands for all.
    lists: BTreeSet<Text>,
    /// Each as it was and as it is, since either may be what a query matches.
    objects: BTreeMap<Key, Vec<Object>>,
}

impl Changes {
    /// `None` where something has changed that any reading may rest on. The maps share what is unchanged, so this
    /// costs little.
    pub fn between(old: &Snapshot, new: &Snapshot) -> Option<Self> {
        if (&old.origin, &old.connections, old.last_outage)
            != (&new.origin, &new.connections, new.last_outage)
        {
            return None;
        }
        let mut changes = Self::default();
        let answers = differing(&old.answers, &new.answers)
            .map(|(question, _)| Want::Answer(question.clone()));
        let logs = differing(&old.logs, &new.logs).map(|(id, _)| Want::Lines(id.clone()));
        changes.others = answers.chain(logs).collect();
        let gone = old
            .feeds
            .keys()
            .filter(|query| !new.feeds.contains_key(*query));
        for query in new.feeds.keys().chain(gone) {
            match old.feeds.get(query).zip(new.feeds.get(query)) {
                Some((old, new)) if old.gap == new.gap => {
                    for (key, object) in differing(&old.objects, &new.objects) {
                        let versions = changes
                            .kinds
                            .entry(query.kind)
                            .or_default()
                            .objects
                            .entry(key.clone());
                        versions.or_default().push(object.clone());
                    }
                }
                _ => drop(
                    changes
                        .kinds
                        .entry(query.kind)
                        .or_default()
                        .lists
                        .insert(query.namespace.clone()),
                ),
            }
        }
        Some(changes)
    }

    /// Whether any of these lookups, which are sorted, may now give another answer.
    pub fn bear_on(&self, lookups: &[Want]) -> bool {
        let (queries, others) =
            lookups.split_at(lookups.partition_point(|it| it.query().is_some()));
        others.iter().any(|it| self.others.contains(it))
            || self.kinds.iter().any(|(kind, changes)| {
                let first = queries
                    .partition_point(|it| it.query().is_some_and(|query| query.kind < *kind));
                let of_kind = queries[first..].iter().filter_map(Want::query);
                of_kind
                    .take_while(|query| query.kind == *kind)
                    .any(|query| changes.bear_on(query))
            })
    }
}

impl KindChanges {
    fn bear_on(&self, query: &Query) -> bool {
        let namespace = &query.namespace;
        let is_relisted = match namespace.is_empty() {
            true => !self.lists.is_empty(),
            false => self.lists.contains("") || self.lists.contains(namespace),
        };
        let name = match &query.filter {
            Filter::Name(name) if query.is_one() => Some(name),
            _ => None,
        };
        let start = (namespace.clone(), name.cloned().unwrap_or_default());
        let nearby = self
            .objects
            .range(&start..)
            .take_while(|(key, _)| match name {
                Some(_) => **key == start,
                None => namespace.is_empty() || key.0 == *namespace,
            });
        is_relisted
            || nearby
                .flat_map(|(_, versions)| versions)
                .any(|object| query.matches(object))
    }
}

/// The entries that only one of the maps has, and both sides of those that differ.
fn differing<'a, K: Ord + Clone, V: PartialEq + Clone>(
    old: &'a OrdMap<K, V>,
    new: &'a OrdMap<K, V>,
) -> impl Iterator<Item = (&'a K, &'a V)> {
    let differences = (!old.ptr_eq(new))
        .then(|| old.diff(new))
        .into_iter()
        .flatten();
    differences
        .flat_map(|difference| match difference {
            DiffItem::Add(key, value) | DiffItem::Remove(key, value) => [Some((key, value)), None],
            DiffItem::Update { old, new } => [Some(old), Some(new)],
        })
        .flatten()
}
