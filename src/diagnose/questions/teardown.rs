//! The namespaces that are terminating, grouped by what holds them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::diagnose::facts::namespaces::terminating;
use crate::diagnose::graph::{Causes, assemble};
use crate::diagnose::knowledge::Case;
use crate::diagnose::rules;
use crate::diagnose::vocabulary::{FindingId, Lead, Nature, Report, Severity, words};
use crate::model::objects::Namespace;
use crate::model::{Gap, ObjectId};

#[derive(Clone, Debug, PartialEq)]
pub struct Teardown {
    /// Those with system namespaces first, then the largest.
    pub groups: Vec<NamespaceGroup>,
    /// The chain of each namespace, as `why` tells it. `others` holds where they begin.
    pub report: Report,
    /// Why there may be more namespaces.
    pub gap: Option<Gap>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NamespaceGroup {
    /// Such as `Finalizer example.com/cleanup: no controller`.
    pub title: String,
    /// The roots of the first namespace. Where roots lie inside the namespaces, the others have their like.
    pub roots: Vec<FindingId>,
    /// False while they only wait their turn, or for pods to stop.
    pub is_stuck: bool,
    pub has_system: bool,
    /// System namespaces first.
    pub namespaces: Vec<ObjectId>,
}

impl Teardown {
    pub fn total(&self) -> usize {
        self.groups.iter().map(|group| group.namespaces.len()).sum()
    }
}

pub fn teardown(case: &Case) -> Arc<Teardown> {
    case.once(|| Arc::new(examine(case)))
}

fn examine(case: &Case) -> Teardown {
    let mut namespaces = terminating(case);
    let is_system = |id: &ObjectId| case.profile.is_system_namespace(&id.name);
    namespaces
        .seen
        .sort_by_key(|namespace| !case.profile.is_system_namespace(&namespace.metadata.name));
    let mut causes = Causes::new(case);
    let examine = |namespace: &&Namespace| {
        causes.trace(|| rules::follow(case, &Lead::Gone(namespace.metadata.id())))
    };
    let tops: Vec<_> = namespaces.seen.iter().flat_map(examine).collect();
    let mut graph = causes.weigh();
    tops.iter()
        .for_each(|top| graph.report(*top, Severity::Blocker));
    let tops: Vec<_> = tops
        .iter()
        .map(|top| (graph.finding(*top).id.clone(), graph.is_serious(*top)))
        .collect();
    let mut report = assemble::report(case, graph.finish());

    let mut groups: BTreeMap<String, NamespaceGroup> = BTreeMap::new();
    for (top, is_serious) in &tops {
        let roots = roots_of(&report, top);
        let title = title(&report, &top.object, &roots);
        let group = groups.entry(title.clone()).or_insert(NamespaceGroup {
            title,
            roots,
            is_stuck: false,
            has_system: false,
            namespaces: Vec::new(),
        });
        group.is_stuck |= is_serious;
        group.has_system |= is_system(&top.object);
        group.namespaces.push(top.object.clone());
    }
    let mut groups: Vec<NamespaceGroup> = groups.into_values().collect();
    groups.sort_by_key(|group| (!group.has_system, std::cmp::Reverse(group.namespaces.len())));
    report.others = tops.into_iter().map(|(top, _)| top).collect();
    Teardown {
        groups,
        report,
        gap: namespaces.gap,
    }
}

fn roots_of(report: &Report, top: &FindingId) -> Vec<FindingId> {
    let (mut stack, mut passed, mut roots) = (vec![top], BTreeSet::new(), Vec::new());
    while let Some(id) = stack.pop() {
        let Some(finding) = report.get(id).filter(|_| passed.insert(id)) else {
            continue;
        };
        if finding.blocked_by.is_empty()
            || report
                .cycles
                .iter()
                .any(|cycle| cycle.members.first() == Some(id))
        {
            roots.push(id.clone());
        }
        stack.extend(&finding.blocked_by);
    }
    roots.sort();
    roots
}

/// A root inside the namespace goes by its kind, so that namespaces that are held alike share a title.
fn title(report: &Report, namespace: &ObjectId, roots: &[FindingId]) -> String {
    let name = |id: &FindingId| {
        let root = report.get(id)?;
        Some(match root.object() {
            object if object == namespace && root.nature == Nature::Waiting => {
                "Waiting for the namespace controller".to_owned()
            }
            object if object.namespace == namespace.name => {
                format!("Its own {}: {}", object.kind, root.state)
            }
            object => format!("{object}: {}", root.state),
        })
    };
    words::some_of(roots.iter().filter_map(name).collect::<BTreeSet<_>>())
}

/// How fast namespaces finish. One that is gone leaves no trace, so this takes watching over time.
#[derive(Clone, Debug, Default)]
pub struct Pace {
    terminating: BTreeSet<ObjectId>,
    watched_since: Option<Timestamp>,
    finished: VecDeque<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    pub per_minute: f64,
    /// For those that are not stuck. `None` while none finishes.
    pub time_left: Option<SignedDuration>,
}

impl Pace {
    const WINDOW: SignedDuration = SignedDuration::from_mins(2);
    const ENOUGH: SignedDuration = SignedDuration::from_secs(5);

    /// Takes each pass's result. `None` until it has watched long enough to tell.
    pub fn observe(&mut self, teardown: &Teardown) -> Option<Rate> {
        let now = teardown.report.at;
        if teardown.gap.is_some() || teardown.groups.is_empty() || self.watched_since > Some(now) {
            *self = Self::default();
            return None;
        }
        let current: BTreeSet<_> = teardown
            .groups
            .iter()
            .flat_map(|group| group.namespaces.iter().cloned())
            .collect();
        self.finished
            .extend(self.terminating.difference(&current).map(|_| now));
        self.finished
            .retain(|moment| now.duration_since(*moment) <= Self::WINDOW);
        self.terminating = current;
        let watched = now
            .duration_since(*self.watched_since.get_or_insert(now))
            .min(Self::WINDOW);
        let per_second = (watched >= Self::ENOUGH)
            .then(|| self.finished.len() as f64 / watched.as_secs_f64())?;
        let moving: usize = teardown
            .groups
            .iter()
            .filter(|group| !group.is_stuck)
            .map(|group| group.namespaces.len())
            .sum();
        let time_left = SignedDuration::try_from_secs_f64(moving as f64 / per_second)
            .ok()
            .filter(|_| moving > 0);
        Some(Rate {
            per_minute: per_second * 60.0,
            time_left,
        })
    }
}
