//! The right answers to one incident, which hold on the nodes and in their snapshot alike.

use std::path::Path;

use crate::capture;
use crate::harness::{Outcome, PATIENCE, Product};
use crate::rig::{self, Cluster};

pub struct Case {
    /// Of its fixture, and of its demo if it has one.
    pub name: &'static str,
    pub answers: &'static [Answer],
}

pub struct Answer {
    /// `check`, or `why` and an object.
    pub ask: &'static str,
    /// `None` if there must be no blocker and no warning.
    pub root: Option<&'static str>,
    /// Words that only the true cause brings into the findings.
    pub says: &'static [&'static str],
}

impl Case {
    /// Call it once the fault has shown itself. The product may take time to name a root, but has no second guess.
    pub fn judge(&self, cluster: &Cluster) {
        let product = cluster.product();
        let outcomes = self.answers.iter().map(|it| it.first_verdict(&product));
        let outcomes: Vec<Outcome> = outcomes.collect();
        // Saved first, so that a wrong answer can be studied without the nodes.
        let snapshot = capture::snapshot(&product, self.name, "");
        self.assert(outcomes);
        self.holds_in(&snapshot);
    }

    pub fn replay(&self) {
        self.holds_in(&capture::fixture(self.name));
    }

    pub fn holds_in(&self, file: &Path) {
        let (product, file) = (Product::offline(), file.display());
        let ask = |answer: &Answer| product.run(&format!("{} -o json --from '{file}'", answer.ask));
        self.assert(self.answers.iter().map(ask));
    }

    /// Tells of every wrong answer, since it takes minutes to stage the case again.
    fn assert(&self, outcomes: impl IntoIterator<Item = Outcome>) {
        let misses = self
            .answers
            .iter()
            .zip(outcomes)
            .filter_map(|(answer, outcome)| {
                let miss = answer.miss(&outcome)?;
                Some(format!("MISS {}: {miss}\n{outcome}", answer.ask))
            });
        let misses = misses.collect::<Vec<_>>().join("\n");
        assert!(misses.is_empty(), "{misses}");
    }
}

impl Answer {
    fn first_verdict(&self, product: &Product) -> Outcome {
        let mut last = None;
        rig::holds_within(PATIENCE, || {
            let outcome = last.insert(product.run(&format!("{} -o json", self.ask)));
            self.root.is_none() || !outcome.report().roots().is_empty()
        });
        last.expect("one run at least")
    }

    fn miss(&self, outcome: &Outcome) -> Option<String> {
        let report = outcome.report();
        let (roots, warnings) = (report.roots(), report.objects("warning"));
        let findings = report.0["findings"].to_string();
        let code = i32::from(self.root.is_some());
        if roots != self.root.as_slice() {
            Some(format!("the roots are {roots:?}, not {:?}", self.root))
        } else if self.root.is_none() && !warnings.is_empty() {
            Some(format!("it warns of {warnings:?}"))
        } else if outcome.code != Some(code) {
            Some(format!("the exit code is not {code}"))
        } else {
            let unsaid = self.says.iter().find(|text| !findings.contains(*text))?;
            Some(format!("no finding says {unsaid:?}"))
        }
    }
}
