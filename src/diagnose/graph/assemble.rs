//! Turns the findings that count into a report.

use super::annotate;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Cycle, Judged, Report, Verdict};
use crate::model::Text;

/// A report with its verdict still to be set.
pub fn report(case: &Case, (mut findings, cycles): (Vec<Judged>, Vec<Cycle>)) -> Report {
    super::risk::label(case, &mut findings);
    findings
        .iter_mut()
        .for_each(|judged| annotate::complete(case, judged));
    super::cautions::pass_to_roots(&mut findings, &cycles);
    Report {
        origin: case.snapshot.origin.clone(),
        connection: case.snapshot.connection().clone(),
        // A report that is used again keeps the time at which it was made.
        at: case.now_until(|_| None),
        profile: case.profile.name.clone(),
        distribution: case.optionally(|| case.profile.distribution(case)),
        subject: None,
        preflight: None,
        timeline: Vec::new(),
        verdict: Verdict::Unknown,
        phases: Vec::new(),
        index: findings
            .iter()
            .enumerate()
            .map(|(index, judged)| (judged.id.clone(), index))
            .collect(),
        findings,
        others: Vec::new(),
        cycles,
        unseen: Vec::new(),
        baseline: None,
        scope: Text::default(),
    }
}
