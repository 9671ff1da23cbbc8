//! Turns a seed into a world. A plot aims the change at a disk, and chance then puts things in its way.
//!
//! Nothing here knows whether a disk will be lost: only the controllers say.

use serde_json::json;

use super::{
    change::Change,
    climate::{Climate, NAMESPACES},
    disks::{self, Storage},
    props,
    world::{Id, World, operator_of},
};
use crate::dice::Dice;
use crate::harness::{self, NODES};

/// The operators: one runs, one is scaled to zero, and one does not exist.
const AWAKE: &str = "awake";
const ASLEEP: &str = "asleep";
const ABSENT: &str = "absent";

#[derive(Clone, Copy, PartialEq)]
enum Plot {
    DeleteOwner,
    DeleteNamespace,
    DeletePod,
    DeleteNode,
    Evict,
    Finalize,
    ScaleDown,
    WakeOperator,
}

struct Author {
    world: World,
    dice: Dice,
    namespace: Id,
    node: Option<Id>,
    /// From the top down: each owns the next, and the last owns the storage.
    owners: Vec<Id>,
}

pub fn world(seed: u64) -> World {
    let (climate, mut dice, mut world) = (
        Climate::of(seed),
        Dice(seed),
        World {
            seed,
            ..World::default()
        },
    );
    let plot = choose_plot(&mut dice, climate);
    let namespace = world.add(props::global("v1", "Namespace", &world.namespace()));
    let has_node = climate.has_mortal_nodes && (plot == Plot::DeleteNode || dice.chance(50));
    let node = has_node.then(|| world.add(props::global("v1", "Node", &world.own_name("node"))));
    world.dead_node = node.filter(|_| dice.chance(50));

    let mut author = Author {
        world,
        dice,
        namespace,
        node,
        owners: Vec::new(),
    };
    author.add_owners();
    let needs_pod = matches!(
        plot,
        Plot::DeletePod | Plot::DeleteNode | Plot::Evict | Plot::ScaleDown
    );
    let storage = author.add_storage(needs_pod, plot == Plot::ScaleDown);
    match author.dice.below(10) {
        0..2 => drop(author.add_storage(false, false)),
        2..5 => author.add_domino(&storage),
        _ => {}
    }
    let cast = author.world.things.len();
    author.add_obstacles(cast);
    author.add_plot(plot, &storage);
    author.add_chance_events(cast);
    author.add_operator(AWAKE, 1);
    if let Some(operator) = author
        .add_operator(ASLEEP, 0)
        .filter(|_| plot == Plot::WakeOperator)
    {
        author
            .world
            .candidates
            .insert(0, Change::WakeOperator(operator));
    }
    author.world
}

fn choose_plot(dice: &mut Dice, climate: Climate) -> Plot {
    if climate.has_mortal_nodes && dice.chance(55) {
        return Plot::DeleteNode;
    }
    if climate.stopped.contains(&NAMESPACES) && dice.chance(50) {
        return Plot::DeleteNamespace;
    }
    match dice.below(100) {
        0..28 => Plot::DeleteOwner,
        28..36 => Plot::DeleteNamespace,
        36..44 => Plot::DeletePod,
        44..53 => Plot::Evict,
        53..73 => Plot::Finalize,
        73..86 => Plot::ScaleDown,
        _ => Plot::WakeOperator,
    }
}

impl Author {
    fn node_name(&self) -> String {
        self.node.map_or(NODES[0].into(), |node| {
            self.world.address(node).name.clone()
        })
    }

    fn own(&mut self, dependent: Id, owner: Id) {
        self.world.own(dependent, owner, self.dice.chance(50));
    }

    fn hold(&mut self, id: Id, operators: &[&str]) -> String {
        let finalizer = self.world.finalizer(self.dice.pick(operators));
        self.world.hold(id, &finalizer);
        finalizer
    }

    fn deletion(&mut self, id: Id) -> Change {
        let mut cascades = vec!["Background"; 5];
        cascades.extend(["Foreground", "Foreground", "Foreground", "Orphan"]);
        Change::Delete(id, self.dice.pick(&cascades))
    }

    fn delete_earlier(&mut self, id: Id) {
        let deletion = self.deletion(id);
        self.world.history.push(deletion);
    }

    fn add_owners(&mut self) {
        let (namespace, depth) = (self.world.namespace(), self.dice.pick(&[1, 1, 2, 2, 3]));
        let api_version = format!("{namespace}.example/v1");
        for level in 0..depth {
            let name = self.world.own_name(&format!("owner{level}"));
            let is_global = level == 0 && self.dice.chance(30);
            let manifest = match (is_global, self.dice.chance(30)) {
                (true, true) => props::global(&api_version, "Fleet", &name),
                (true, false) => props::cluster_role(&name),
                (false, true) => props::namespaced(&api_version, "Widget", &namespace, &name),
                (false, false) => props::namespaced("v1", "ConfigMap", &namespace, &name),
            };
            let owner = self.world.add(manifest);
            if let Some(&above) = self.owners.last() {
                self.own(owner, above);
            }
            self.owners.push(owner);
        }
        for (kind, is_namespaced) in [("Fleet", false), ("Widget", true)] {
            if !self.world.all(kind).is_empty() {
                self.world.add(props::definition(
                    &format!("{namespace}.example"),
                    kind,
                    is_namespaced,
                ));
            }
        }
        if let Some(node) = self.node.filter(|_| self.dice.chance(20)) {
            self.own(self.owners[0], node);
        }
    }

    fn add_storage(&mut self, needs_pod: bool, needs_workload: bool) -> Storage {
        let node = self.node_name();
        let storage = disks::add(
            &mut self.world,
            &mut self.dice,
            &node,
            needs_pod,
            needs_workload,
        );
        for &anchor in &storage.anchors {
            match self.dice.below(10) {
                0 => {}
                1 | 2 => {
                    let owner = self.dice.pick(&self.owners);
                    self.own(anchor, owner);
                }
                _ => self.own(anchor, self.owners[self.owners.len() - 1]),
            }
        }
        for &attachment in &storage.attachments {
            self.hold(attachment, &[AWAKE, ASLEEP, ABSENT]);
        }
        storage
    }

    /// More storage, which goes only after a part of the first has.
    fn add_domino(&mut self, first: &Storage) {
        let second = self.add_storage(false, false);
        let owner = self.dice.pick(&[&first.claims[..], &first.pods].concat());
        for &anchor in &second.anchors {
            self.world.things[anchor].owners.clear();
            self.own(anchor, owner);
        }
        self.doom_claims(&second, 30);
    }

    /// Finalizers and further owners, among them cycles and one that nothing deletes.
    fn add_obstacles(&mut self, cast: usize) {
        let bystander = self.world.add(props::namespaced(
            "v1",
            "ConfigMap",
            &self.world.namespace(),
            "bystander",
        ));
        for id in (0..cast)
            .filter(|&id| Some(id) != self.node)
            .collect::<Vec<_>>()
        {
            if self.dice.chance(12) {
                self.hold(id, &[AWAKE, AWAKE, AWAKE, ASLEEP, ABSENT]);
            }
            if self.owners.contains(&id) && self.dice.chance(12) {
                self.world
                    .hold(id, self.dice.pick(&["orphan", "foregroundDeletion"]));
            }
            if self.dice.chance(10) {
                let (near, any) = (self.dice.pick(&self.owners), self.dice.below(cast));
                let owner = self.dice.pick(&[bystander, near, near, any]);
                self.own(id, owner);
            }
        }
    }

    /// What to delete so that the owners all go.
    fn root(&mut self) -> Id {
        let definitions = self.world.all("CustomResourceDefinition");
        match self.dice.below(10) {
            0..3 if !definitions.is_empty() => self.dice.pick(&definitions),
            3 => self.dice.pick(&self.owners),
            _ => self.owners[0],
        }
    }

    /// Leaves claims deleted, which only their pods then keep.
    fn doom_claims(&mut self, storage: &Storage, percent: usize) {
        for &claim in &storage.claims {
            if self.dice.chance(percent) {
                self.world.history.push(Change::Delete(claim, "Background"));
            }
        }
    }

    /// Starts a deletion, and holds it on its way to the disks. Returns where, and by which finalizer.
    fn jam(&mut self, storage: &Storage, operators: &[&str]) -> (Id, String) {
        let path = [
            &self.owners[..],
            &storage.anchors,
            &storage.claims,
            &storage.pods,
            &storage.attachments,
        ];
        let held = self.dice.pick(&path.concat());
        let root = if self.dice.chance(15) {
            self.namespace
        } else {
            self.root()
        };
        self.doom_claims(storage, if storage.pods.is_empty() { 0 } else { 45 });
        match storage.workloads.first() {
            Some(&(workload, _)) if storage.pods.contains(&held) && self.dice.chance(40) => {
                self.world.history.push(Change::Scale(workload, 0))
            }
            // Any other deletion mostly passes a held owner by.
            _ if self.owners.contains(&held) => {
                self.world.history.push(Change::Delete(root, "Background"))
            }
            _ => self.delete_earlier(root),
        }
        (held, self.hold(held, operators))
    }

    fn add_plot(&mut self, plot: Plot, storage: &Storage) {
        let change = match plot {
            Plot::DeleteOwner => {
                self.doom_claims(storage, if storage.pods.is_empty() { 0 } else { 20 });
                let target = if self.dice.chance(80) {
                    self.root()
                } else {
                    self.dice.pick(&storage.anchors)
                };
                self.deletion(target)
            }
            Plot::DeleteNamespace => self.deletion(self.namespace),
            Plot::DeletePod => {
                self.doom_claims(storage, 75);
                let pod = self.dice.pick(&storage.pods);
                self.deletion(pod)
            }
            Plot::DeleteNode => {
                self.doom_claims(storage, 60);
                if self.world.dead_node.is_some() && self.dice.chance(60) {
                    let root = if self.dice.chance(30) {
                        self.namespace
                    } else {
                        self.root()
                    };
                    self.delete_earlier(root);
                }
                Change::Delete(self.node.expect("the plot has a node"), "Background")
            }
            Plot::Evict => {
                self.doom_claims(storage, 75);
                let pod = self.dice.pick(&storage.pods);
                if self.dice.chance(20) {
                    let app = self.world.address(pod).name.split('-').next().unwrap();
                    self.world.add(props::budget(&self.world.namespace(), app));
                }
                Change::Evict(pod)
            }
            Plot::Finalize if !storage.claims.is_empty() && self.dice.chance(15) => {
                self.doom_claims(storage, 100);
                Change::Finalize(
                    self.dice.pick(&storage.claims),
                    "kubernetes.io/pvc-protection".into(),
                )
            }
            Plot::Finalize => {
                let (held, finalizer) = self.jam(storage, &[ASLEEP, ABSENT]);
                let change = Change::Finalize(held, finalizer);
                // The deletion may have stopped elsewhere.
                self.world
                    .candidates
                    .push(Change::FinalizeAny(self.dice.below(1000)));
                change
            }
            Plot::ScaleDown => {
                self.doom_claims(storage, 45);
                let (workload, replicas) = self.dice.pick(&storage.workloads);
                Change::Scale(workload, self.dice.below(replicas as usize) as u32)
            }
            Plot::WakeOperator => {
                let (held, finalizer) = self.jam(storage, &[ASLEEP]);
                // Waking it goes before this, unless the operator has gone with its namespace.
                Change::Finalize(held, finalizer)
            }
        };
        self.world.candidates.insert(0, change);
    }

    fn add_chance_events(&mut self, cast: usize) {
        let anything: Vec<Id> = (0..cast).filter(|&id| Some(id) != self.node).collect();
        if self.dice.chance(20) {
            let id = self.dice.pick(&anything);
            self.delete_earlier(id);
        }
        let target = self.dice.pick(&anything);
        let (surprise, last_resort) = (self.deletion(target), self.deletion(self.namespace));
        if self.dice.chance(8) {
            self.world.candidates.insert(0, surprise.clone());
        }
        self.world.candidates.extend([surprise, last_resort]);
    }

    /// Only if something carries its finalizer. Some share the namespace, or the node, of what they tend.
    fn add_operator(&mut self, operator: &str, replicas: u32) -> Option<Id> {
        let finalizer = self.world.finalizer(operator);
        let held = self
            .world
            .things
            .iter()
            .filter(|thing| thing.finalizers.contains(&finalizer));
        let held: Vec<_> = held.map(|thing| &thing.address).collect();
        let name = operator_of(&finalizer).filter(|_| !held.is_empty())?;
        let is_apart = self.dice.chance(75);
        let namespace = if is_apart {
            self.world.own_name(operator)
        } else {
            self.world.namespace()
        };
        let rights = props::operator_rights(&namespace, &name, &held);
        if is_apart {
            self.world.add(props::global("v1", "Namespace", &namespace));
        }
        for manifest in rights {
            self.world.add(manifest);
        }
        let node = if self.dice.chance(25) {
            self.node_name()
        } else {
            NODES[1].into()
        };
        let mut spec = props::pod_spec(&node, json!([]));
        spec["serviceAccountName"] = name.as_str().into();
        Some(self.world.add(harness::deployment(
            &format!("{namespace}/{name}"),
            replicas,
            spec,
        )))
    }
}
