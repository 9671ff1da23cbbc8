//! Compares predictions with what happened, and counts.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use super::prediction::Disks;
use crate::harness::Outcome;

/// One change, as one world saw it.
pub struct Trial {
    pub seed: u64,
    pub sort: &'static str,
    pub question: String,
    /// Only the world's own disks that were not lost already.
    pub predicted: Result<Disks, Outcome>,
    pub lost: BTreeSet<String>,
    /// The world before and after.
    pub story: String,
}

impl Trial {
    fn missed(&self) -> Vec<&String> {
        self.lost
            .iter()
            .filter(|disk| {
                self.predicted
                    .as_ref()
                    .is_ok_and(|it| !it.contains_key(*disk))
            })
            .collect()
    }

    /// The disks that were predicted, as held or not.
    fn predicted_as(&self, is_held: bool) -> impl Iterator<Item = &String> {
        self.predicted
            .iter()
            .flatten()
            .filter(move |(_, held)| **held == is_held)
            .map(|(disk, _)| disk)
    }

    fn spared(&self, is_held: bool) -> Vec<&String> {
        self.predicted_as(is_held)
            .filter(|disk| !self.lost.contains(*disk))
            .collect()
    }

    /// Predicted, though with a comfort that was wrong.
    fn lost_though_held(&self) -> Vec<&String> {
        self.predicted_as(true)
            .filter(|disk| self.lost.contains(*disk))
            .collect()
    }

    pub fn print_disagreement(&self) {
        let Self {
            seed,
            question,
            story,
            ..
        } = self;
        if let Err(outcome) = &self.predicted {
            println!("UNANSWERED seed {seed}: {outcome}");
        }
        let classes = [
            ("MISS", self.missed(), story.as_str()),
            ("FALSE", self.spared(false), story),
            ("NOT HELD", self.lost_though_held(), story),
            ("HELD", self.spared(true), ""),
        ];
        for (class, disks, story) in classes.iter().filter(|(_, disks, _)| !disks.is_empty()) {
            print!("{class} seed {seed}: {disks:?} by `unwedge {question}`\n{story}");
        }
    }
}

const COLUMNS: [&str; 8] = [
    "trials",
    "unanswered",
    "losing",
    "disks lost",
    "missed",
    "not held",
    "held",
    "false",
];

#[derive(Default)]
pub struct Tally {
    pub losing_seeds: BTreeSet<u64>,
    pub missing_seeds: BTreeSet<u64>,
    pub unanswered_seeds: BTreeSet<u64>,
    seeds: BTreeSet<u64>,
    by_sort: BTreeMap<&'static str, [usize; COLUMNS.len()]>,
}

impl Tally {
    pub fn of(trials: &[Trial]) -> Self {
        let mut tally = Self::default();
        for trial in trials {
            let (is_losing, is_unanswered) = (!trial.lost.is_empty(), trial.predicted.is_err());
            tally.seeds.insert(trial.seed);
            tally.losing_seeds.extend(is_losing.then_some(trial.seed));
            tally
                .missing_seeds
                .extend(trial.missed().first().map(|_| trial.seed));
            tally
                .unanswered_seeds
                .extend(is_unanswered.then_some(trial.seed));
            let counts = [
                1,
                is_unanswered.into(),
                is_losing.into(),
                trial.lost.len(),
                trial.missed().len(),
                trial.lost_though_held().len(),
                trial.spared(true).len(),
                trial.spared(false).len(),
            ];
            for row in [trial.sort, "total"] {
                let sums = tally.by_sort.entry(row).or_default();
                sums.iter_mut()
                    .zip(counts)
                    .for_each(|(sum, count)| *sum += count);
            }
        }
        tally
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(
            out,
            "{:12}{}",
            "change",
            COLUMNS.map(|title| format!("{title:>12}")).concat()
        )?;
        for (sort, counts) in &self.by_sort {
            writeln!(
                out,
                "{sort:12}{}",
                counts.map(|count| format!("{count:>12}")).concat()
            )?;
        }
        let [all, losing, missing] =
            [&self.seeds, &self.losing_seeds, &self.missing_seeds].map(BTreeSet::len);
        write!(
            out,
            "Of {all} seeds, {losing} lost a disk, and {missing} lost one that was not predicted."
        )
    }
}
