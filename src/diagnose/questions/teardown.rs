//! What holds each of the namespaces that are terminating.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::diagnose::facts::namespaces::terminating;
use crate::diagnose::graph::{Causes, assemble};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::teardown::NamespaceGroup;
use crate::diagnose::vocabulary::{FindingId, Lead, Nature, Report, Severity, Teardown, words};
use crate::model::ObjectId;
use crate::model::objects::Namespace;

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
    let examine =
        |namespace: &&Namespace| causes.trace(|| case.follow(&Lead::Gone(namespace.metadata.id())));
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
    let mut roots: Vec<_> = report
        .roots_behind(std::slice::from_ref(top))
        .iter()
        .map(|it| it.id.clone())
        .collect();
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
                format!("{} in the namespace: {}", object.kind, root.state)
            }
            object => format!("{object}: {}", root.state),
        })
    };
    words::some_of(roots.iter().filter_map(name).collect::<BTreeSet<_>>())
}
