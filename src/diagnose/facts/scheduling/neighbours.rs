//! Where a pod may run, given where the other pods are: pod affinity, anti-affinity and topology spread.

use std::collections::BTreeMap;

use super::{Misfit, Scheduler};
use crate::diagnose::facts::{placement, pods};
use crate::model::objects::{Node, Pod, PodAffinityTerm, SpreadConstraint};
use crate::model::{ObjectId, Selector, Text, kind};

/// How many matching pods each value of a node label has.
struct Census<'a> {
    key: &'a Text,
    counts: BTreeMap<&'a Text, i32>,
}

impl Census<'_> {
    /// `None` for a node without the label.
    fn at(&self, node: &Node) -> Option<i32> {
        let domain = node.metadata.labels.get(self.key)?;
        Some(self.counts.get(domain).copied().unwrap_or_default())
    }
}

/// One pod's demands on its neighbours.
pub(super) struct Neighbours<'a> {
    wanted: Vec<Census<'a>>,
    shunned: Vec<Census<'a>>,
    /// Each with the most pods that a domain may have already.
    spread: Vec<(Census<'a>, i32)>,
}

impl Neighbours<'_> {
    pub(super) fn admit(&self, node: &Node) -> Result<(), Misfit> {
        if self
            .wanted
            .iter()
            .any(|census| census.at(node).is_none_or(|count| count == 0))
        {
            Err(Misfit::PodAffinity)
        } else if self.shunned.iter().any(|census| census.at(node) > Some(0)) {
            Err(Misfit::AntiAffinity)
        } else if self
            .spread
            .iter()
            .any(|(census, most)| census.at(node).is_none_or(|count| count > *most))
        {
            Err(Misfit::Spread)
        } else {
            Ok(())
        }
    }
}

impl<'a> Scheduler<'a, '_> {
    pub(super) fn neighbours(&self, pod: &'a Pod) -> Neighbours<'a> {
        let affinity = pod.spec.affinity.iter();
        let of_term = |term: &'a PodAffinityTerm| {
            let is_local = term.namespaces.is_empty() && term.namespace_selector.is_none();
            let scope = if is_local {
                pod.metadata.namespace.as_str()
            } else {
                ""
            };
            self.census(
                &term.topology_key,
                scope,
                term.label_selector.as_ref(),
                |other, _| self.term_matches(term, pod, other),
            )
        };
        // The first of a group of pods that want each other may go anywhere.
        let wanted = affinity
            .clone()
            .flat_map(|it| &it.pod_affinity.required)
            .filter_map(|term| {
                Some(of_term(term)).filter(|census| {
                    !census.counts.is_empty() || !self.term_matches(term, pod, pod)
                })
            });
        let spread = pod
            .spec
            .topology_spread_constraints
            .iter()
            .filter(|it| it.when_unsatisfiable == "DoNotSchedule");
        Neighbours {
            wanted: wanted.collect(),
            shunned: affinity
                .flat_map(|it| &it.pod_anti_affinity.required)
                .map(of_term)
                .collect(),
            spread: spread
                .map(|constraint| self.spread(pod, constraint))
                .collect(),
        }
    }

    /// Whether a pod on the node will not have this one beside it.
    pub(super) fn is_shunned_by(&self, resident: &Pod, pod: &Pod) -> bool {
        let mut terms = resident
            .spec
            .affinity
            .iter()
            .flat_map(|it| &it.pod_anti_affinity.required);
        terms.any(|term| self.term_matches(term, resident, pod))
    }

    fn term_matches(&self, term: &PodAffinityTerm, owner: &Pod, other: &Pod) -> bool {
        let namespace = &other.metadata.namespace;
        let is_in_scope = || match &term.namespace_selector {
            None if term.namespaces.is_empty() => *namespace == owner.metadata.namespace,
            _ if term.namespaces.contains(namespace) => true,
            None => false,
            Some(selector) => {
                let id = ObjectId::cluster(kind::NAMESPACE, namespace);
                selector.is_empty()
                    || self
                        .case
                        .peek(&id)
                        .is_some_and(|it| selector.matches(&it.meta().labels))
            }
        };
        term.label_selector
            .iter()
            .any(|it| it.matches(&other.metadata.labels))
            && is_in_scope()
    }

    /// By default a cordoned node still counts as a domain, and its emptiness then holds the others down.
    fn spread(&self, pod: &'a Pod, constraint: &'a SpreadConstraint) -> (Census<'a>, i32) {
        let counts = |node: &Node| {
            let is_open =
                || !self.is_closed(node) && placement::untolerated(&pod.spec, node).is_empty();
            placement::has_labels_for(&pod.spec, node)
                && (constraint.node_taints_policy != "Honor" || is_open())
        };
        let selector = constraint.label_selector.as_ref();
        let census = self.census(
            &constraint.topology_key,
            &pod.metadata.namespace,
            selector,
            |_, node| counts(node),
        );
        let least = self
            .nodes
            .values()
            .filter(|node| counts(node))
            .filter_map(|node| census.at(node))
            .min();
        let itself = selector.is_some_and(|it| it.matches(&pod.metadata.labels));
        (
            census,
            least.unwrap_or_default() + constraint.max_skew - i32::from(itself),
        )
    }

    fn census(
        &self,
        key: &'a Text,
        namespace: &str,
        selector: Option<&Selector>,
        counts: impl Fn(&Pod, &Node) -> bool,
    ) -> Census<'a> {
        let mut census = Census {
            key,
            counts: BTreeMap::new(),
        };
        for pod in selector
            .into_iter()
            .flat_map(|it| pods::selected(self.case, namespace, it).seen)
        {
            if let Some(node) = self
                .node_of(pod)
                .filter(|node| pod.is_active() && counts(pod, node))
                && let Some(domain) = node.metadata.labels.get(key)
            {
                *census.counts.entry(domain).or_default() += 1;
            }
        }
        census
    }
}
