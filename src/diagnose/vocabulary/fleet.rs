//! The reports of many clusters, folded by what is wrong with them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::finding::FindingId;
use super::report::{Judged, Report, Verdict};
use crate::model::Text;

/// By context. A cluster has no report until it has answered or failed to.
#[derive(Clone, Default)]
pub struct Fleet(pub BTreeMap<Text, Option<Arc<Report>>>);

/// Clusters with the same verdict and the same roots.
pub struct Alike<'a> {
    pub contexts: Vec<&'a Text>,
    /// That of the first.
    pub report: Option<&'a Report>,
}

impl Fleet {
    pub fn reports(&self) -> impl Iterator<Item = &Report> {
        self.0.values().filter_map(Option::as_deref)
    }

    pub fn verdicts(&self) -> impl Iterator<Item = Verdict> {
        self.0
            .values()
            .map(|report| report.as_ref().map_or(Verdict::Unknown, |it| it.verdict))
    }

    /// The worst of all.
    pub fn verdict(&self) -> Verdict {
        self.verdicts().max().unwrap_or(Verdict::Unknown)
    }

    /// The worst first, and of those the most common.
    pub fn folded(&self) -> Vec<Alike<'_>> {
        let mut groups: BTreeMap<(Option<Verdict>, Vec<&FindingId>), Alike> = BTreeMap::new();
        for (context, report) in &self.0 {
            let report = report.as_deref();
            let mut roots: Vec<_> = report
                .iter()
                .flat_map(|it| it.headline_findings())
                .map(|it| &it.id)
                .collect();
            roots.sort();
            let group = groups.entry((report.map(|it| it.verdict), roots));
            group
                .or_insert(Alike {
                    contexts: Vec::new(),
                    report,
                })
                .contexts
                .push(context);
        }
        let mut groups: Vec<Alike> = groups.into_values().collect();
        groups.sort_by_key(|it| {
            (
                Reverse(it.report.map_or(Verdict::Unknown, |it| it.verdict)),
                Reverse(it.contexts.len()),
                it.contexts[0],
            )
        });
        groups
    }
}

impl Report {
    /// The gravest roots. With none, what a phase that is not up waits for, or why it cannot be judged.
    pub fn headline_findings(&self) -> Vec<&Judged> {
        let roots: Vec<&Judged> = self
            .gravest_roots()
            .into_iter()
            .map(|root| root.finding)
            .collect();
        match self
            .phases
            .iter()
            .find(|phase| !phase.state.is_up() && !phase.findings.is_empty())
        {
            Some(phase) if roots.is_empty() || self.verdict == Verdict::Starting => {
                self.roots_behind(&phase.findings)
            }
            _ => roots,
        }
    }
}
