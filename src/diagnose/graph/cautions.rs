//! Carries what must be known before a repair down to the roots, where the remedies are read.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnose::vocabulary::{Cycle, Evidence, Judged};

const MOST_AT_A_ROOT: usize = 4;

pub(super) fn pass_to_roots(findings: &mut [Judged], cycles: &[Cycle]) {
    let index: BTreeMap<_, usize> = findings
        .iter()
        .enumerate()
        .map(|(index, judged)| (&judged.id, index))
        .collect();
    let mut passed: BTreeMap<usize, Vec<Evidence>> = BTreeMap::new();
    for source in findings.iter().filter(|judged| !judged.cautions.is_empty()) {
        let (mut stack, mut met) = (Vec::from_iter(&source.blocked_by), BTreeSet::new());
        while let Some(id) = stack.pop() {
            let Some(&at) = index.get(id).filter(|at| met.insert(**at)) else {
                continue;
            };
            stack.extend(&findings[at].blocked_by);
            if findings[at].blocked_by.is_empty()
                || cycles.iter().any(|cycle| cycle.members.first() == Some(id))
            {
                passed
                    .entry(at)
                    .or_default()
                    .extend_from_slice(&source.cautions);
            }
        }
    }
    for (at, cautions) in passed {
        let root = &mut findings[at].finding;
        let most = root.evidence.len() + MOST_AT_A_ROOT;
        for caution in cautions {
            if root.evidence.len() < most && !root.evidence.contains(&caution) {
                root.cautions.push(caution.clone());
                root.evidence.push(caution);
            }
        }
    }
}
