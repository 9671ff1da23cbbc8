//! Which disks a change destroys, judged in random worlds by what the real controllers then do.
//!
//! `UNWEDGE_SEEDS=0..300` or `UNWEDGE_SEEDS=7,40..52` chooses the worlds, and `--nocapture` shows the tally.

mod batch;
mod change;
mod climate;
mod describe;
mod disks;
mod generate;
mod prediction;
mod props;
mod rest;
mod stage;
mod stand_ins;
mod state;
mod verdict;
mod world;

use std::{collections::BTreeMap, sync::Mutex};

use crate::harness::Programs;
use climate::Climate;
use verdict::{Tally, Trial};

const DEFAULT_SEEDS: &str = "0..12";
const WORLDS_PER_BATCH: usize = 40;
/// A batch spends much of its time waiting for the controllers' timers.
const BATCHES_AT_ONCE: usize = 2;

fn try_all(seeds: &[u64]) -> Vec<Trial> {
    let mut by_climate: BTreeMap<Climate, Vec<u64>> = BTreeMap::new();
    seeds
        .iter()
        .for_each(|&seed| by_climate.entry(Climate::of(seed)).or_default().push(seed));
    let batches = Mutex::new(
        by_climate
            .values()
            .flat_map(|seeds| seeds.chunks(WORLDS_PER_BATCH)),
    );
    let next = || batches.lock().unwrap().next();
    std::thread::scope(|scope| {
        let work = || {
            std::iter::from_fn(next)
                .flat_map(batch::run)
                .collect::<Vec<_>>()
        };
        let workers = [(); BATCHES_AT_ONCE].map(|()| scope.spawn(work));
        workers
            .into_iter()
            .flat_map(|worker| worker.join().expect("every batch runs to its end"))
            .collect()
    })
}

#[test]
fn every_disk_that_a_change_destroys_was_predicted() {
    if Programs::for_tests().is_none() {
        return;
    }
    let seeds = crate::dice::seeds(DEFAULT_SEEDS);
    let mut trials = try_all(&seeds);
    trials.sort_by_key(|trial| trial.seed);
    trials.iter().for_each(Trial::print_disagreement);
    let tally = Tally::of(&trials);
    println!("{tally}");

    assert!(
        tally.missing_seeds.is_empty(),
        "losses were not predicted, in seeds {:?}",
        tally.missing_seeds
    );
    assert!(
        tally.unanswered_seeds.is_empty(),
        "no prediction came, in seeds {:?}",
        tally.unanswered_seeds
    );
    // A few seeds that are replayed need not lose anything.
    let enough = if seeds.len() < 12 { 0 } else { seeds.len() / 4 };
    assert!(
        tally.losing_seeds.len() >= enough,
        "too few worlds lost a disk for the run to prove anything"
    );
}
