//! Runs the worlds of one climate side by side in one cluster.
//!
//! Each world's own change is judged first, and then the return of each stopped controller, in every world.

use super::{
    change::Change,
    climate::{Climate, binding_of},
    describe, generate,
    prediction::{self, Disks},
    rest::await_rest,
    stage,
    state::State,
    verdict::Trial,
    world::World,
};
use crate::harness::{self, Cluster, Outcome};

struct Batch<'a> {
    cluster: &'a Cluster,
    worlds: &'a [World],
    stopped: &'static [&'static str],
    /// As it last came to rest.
    state: State,
}

struct Asked<'a> {
    world: &'a World,
    sort: &'static str,
    question: String,
    answer: Result<Disks, Outcome>,
}

pub fn run(seeds: &[u64]) -> Vec<Trial> {
    let cluster = &*harness::fresh().expect("the programs were found");
    let stopped = Climate::of(seeds[0]).stopped;
    let mut worlds: Vec<World> = seeds.iter().copied().map(generate::world).collect();
    stage::build(cluster, &mut worlds);
    await_rest(cluster, &worlds, &[]);
    let bindings: Vec<_> = stopped
        .iter()
        .map(|controller| stage::stop(cluster, controller))
        .collect();
    for world in &worlds {
        world
            .history
            .iter()
            .for_each(|change| change.make(world, cluster));
    }
    let mut batch = Batch {
        cluster,
        worlds: &worlds,
        stopped,
        state: await_rest(cluster, &worlds, stopped),
    };

    let mut trials = batch.try_own_changes();
    for binding in &bindings {
        trials.extend(batch.try_revival(binding));
    }
    trials
}

impl<'a> Batch<'a> {
    fn try_own_changes(&mut self) -> Vec<Trial> {
        let (cluster, product) = (self.cluster, self.cluster.product());
        let choose = |world: &'a World| {
            Some((
                world,
                world
                    .candidates
                    .iter()
                    .find_map(|change| change.possible(world, &self.state))?,
            ))
        };
        let changes: Vec<(&World, Change)> = self.worlds.iter().filter_map(choose).collect();
        let ask = |(world, change): &(&'a World, Change)| {
            let question = change.question(world);
            Asked {
                world,
                sort: change.sort(world),
                answer: prediction::ask(&product, &question),
                question,
            }
        };
        let asked = changes.iter().map(ask).collect();
        self.judge(asked, self.stopped, || {
            changes
                .iter()
                .for_each(|(world, change)| change.make(world, cluster))
        })
    }

    /// Of the first controller that is still stopped.
    fn try_revival(&mut self, binding: &serde_json::Value) -> Vec<Trial> {
        let (cluster, controller) = (self.cluster, self.stopped[0]);
        let question = format!("restore {} --dry-run", binding_of(controller));
        let answer = prediction::ask(&cluster.product(), &question);
        let asked = |world| Asked {
            world,
            sort: "controller",
            question: question.clone(),
            answer: answer.clone(),
        };
        let asked = self.worlds.iter().map(asked).collect();
        self.judge(asked, &self.stopped[1..], || {
            stage::revive(cluster, controller, binding)
        })
    }

    fn judge(
        &mut self,
        asked: Vec<Asked>,
        still_stopped: &'static [&'static str],
        change: impl FnOnce(),
    ) -> Vec<Trial> {
        let before = State::read(self.cluster, self.worlds);
        for world in self.worlds {
            // A loss that was under way would be blamed on the change.
            assert_eq!(
                before.lost_disks(world),
                self.state.lost_disks(world),
                "seed {} was not at rest",
                world.seed
            );
        }
        change();
        let was_stopped = std::mem::replace(&mut self.stopped, still_stopped);
        self.state = await_rest(self.cluster, self.worlds, self.stopped);

        let trial = |Asked {
                         world,
                         sort,
                         question,
                         answer,
                     }| {
            let lost_before = before.lost_disks(world);
            let volumes = world.all("PersistentVolume");
            let is_at_stake = |disk: &String| {
                volumes.iter().any(|&id| world.address(id).name == *disk)
                    && !lost_before.contains(disk)
            };
            let [then, now] = [&before, &self.state].map(|state| describe::world(world, state));
            Trial {
                seed: world.seed,
                sort,
                question,
                predicted: answer.map(|disks| {
                    disks
                        .into_iter()
                        .filter(|(disk, _)| is_at_stake(disk))
                        .collect()
                }),
                lost: &self.state.lost_disks(world) - &lost_before,
                story: format!("  before, with {was_stopped:?} stopped:\n{then}  after:\n{now}"),
            }
        };
        asked.into_iter().map(trial).collect()
    }
}
