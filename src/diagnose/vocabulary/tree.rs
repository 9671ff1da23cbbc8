//! Chains of causes, shaped for reading: like siblings fold, and nothing is told twice.

use std::collections::BTreeSet;

use super::finding::FindingId;
use super::report::{Judged, Report, Severity};

/// Past this depth a chain skips to its end.
const MOST_DEPTH: usize = 24;

#[derive(Clone, Debug)]
pub struct Branch<'a> {
    pub finding: &'a Judged,
    /// Siblings of the same rule and state, with the same causes, that this row stands for too.
    pub alike: Vec<&'a Judged>,
    pub mark: Mark,
    pub causes: Vec<Branch<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Link,
    /// The end of the chain.
    Root,
    /// Stands further up this very chain: the loop closes here.
    Loop,
    /// Its causes are shown elsewhere in the tree.
    Repeat,
    /// The links between its parent and it are left out.
    Distant,
}

impl Report {
    /// The chains from `tops`. Pass one `shown` to several calls to tell each chain once among them.
    pub fn chains<'a>(
        &'a self,
        tops: &[FindingId],
        shown: &mut BTreeSet<&'a FindingId>,
    ) -> Vec<Branch<'a>> {
        self.branches(tops, &mut Vec::new(), shown)
    }

    fn branches<'a>(
        &'a self,
        ids: &[FindingId],
        path: &mut Vec<&'a FindingId>,
        shown: &mut BTreeSet<&'a FindingId>,
    ) -> Vec<Branch<'a>> {
        let mut branches: Vec<Branch<'a>> = Vec::new();
        for finding in ids.iter().filter_map(|id| self.get(id)) {
            if let Some(branch) = branches
                .iter_mut()
                .find(|branch| is_alike(branch.finding, finding))
            {
                branch.alike.push(finding);
                continue;
            }
            let (mark, causes) = if path.contains(&&finding.id) {
                (Mark::Loop, Vec::new())
            } else if finding.blocked_by.is_empty() {
                (
                    if finding.severity == Severity::Note {
                        Mark::Link
                    } else {
                        Mark::Root
                    },
                    Vec::new(),
                )
            } else if !shown.insert(&finding.id) {
                (Mark::Repeat, Vec::new())
            } else if path.len() == MOST_DEPTH {
                (Mark::Link, vec![self.end_of(finding)])
            } else {
                path.push(&finding.id);
                let causes = self.branches(&finding.blocked_by, path, shown);
                path.pop();
                (Mark::Link, causes)
            };
            branches.push(Branch {
                finding,
                alike: Vec::new(),
                mark,
                causes,
            });
        }
        branches
    }

    fn end_of<'a>(&'a self, mut finding: &'a Judged) -> Branch<'a> {
        let mut passed = BTreeSet::new();
        while let Some(cause) = finding
            .blocked_by
            .first()
            .and_then(|id| self.get(id))
            .filter(|cause| passed.insert(&cause.id))
        {
            finding = cause;
        }
        Branch {
            finding,
            alike: Vec::new(),
            mark: Mark::Distant,
            causes: Vec::new(),
        }
    }
}

fn is_alike(a: &Judged, b: &Judged) -> bool {
    (a.id.rule, a.object().kind, a.severity, &a.state)
        == (b.id.rule, b.object().kind, b.severity, &b.state)
        && a.blocked_by == b.blocked_by
}
