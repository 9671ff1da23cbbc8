//! Adds random disks to a world, with their claims and whatever uses them.

use serde_json::{Value, json};

use super::{
    props,
    world::{ANY_SUFFIX, Id, World},
};
use crate::dice::Dice;
use crate::harness;

/// Volumes and their users.
#[derive(Default)]
pub struct Storage {
    /// What has to be deleted for the disks to go.
    pub anchors: Vec<Id>,
    pub claims: Vec<Id>,
    pub pods: Vec<Id>,
    /// Each with its number of replicas.
    pub workloads: Vec<(Id, u32)>,
    pub attachments: Vec<Id>,
}

struct Builder<'a> {
    world: &'a mut World,
    dice: &'a mut Dice,
    node: &'a str,
    storage: Storage,
}

/// `needs_workload` asks for something to scale, and `needs_pod` for something to evict.
pub fn add(
    world: &mut World,
    dice: &mut Dice,
    node: &str,
    needs_pod: bool,
    needs_workload: bool,
) -> Storage {
    let mut builder = Builder {
        world,
        dice,
        node,
        storage: Storage::default(),
    };
    match builder.dice.below(10) + if needs_workload { 2 } else { 0 } {
        0..5 => builder.shared_claim(needs_pod, needs_workload),
        5..7 => builder.ephemeral_claim(needs_workload),
        _ => builder.stateful_set(),
    }
    builder.storage
}

impl Builder<'_> {
    fn name(&self, stem: &str) -> String {
        format!("{stem}{}", self.world.things.len())
    }

    fn place(&self, name: &str) -> String {
        format!("{}/{name}", self.world.namespace())
    }

    fn volume(&mut self) -> String {
        let name = self.world.own_name(&self.name("disk"));
        self.world.add(props::volume(
            &name,
            if self.dice.chance(85) {
                "Delete"
            } else {
                "Retain"
            },
        ));
        if self.dice.chance(12) {
            let attachment = self.world.own_name(&self.name("attachment"));
            self.storage
                .attachments
                .push(
                    self.world
                        .add(props::attachment(&attachment, &name, self.node)),
                );
        }
        name
    }

    fn claim(&mut self, name: &str) -> Id {
        let volume = self.volume();
        let claim = self
            .world
            .add(props::claim(&self.world.namespace(), name, &volume));
        self.storage.claims.push(claim);
        claim
    }

    fn bare_pod(&mut self, volumes: Value) -> Id {
        let phase = self.dice.pick(&[
            "Running",
            "Running",
            "Running",
            "Running",
            "Succeeded",
            "Pending",
        ]);
        let spec = props::pod_spec(
            if phase == "Pending" {
                props::NO_NODE
            } else {
                self.node
            },
            volumes,
        );
        let pod = self
            .world
            .add(harness::pod(&self.place(&self.name("pod")), spec));
        self.world.things[pod].is_finished = phase == "Succeeded";
        self.storage.anchors.push(pod);
        self.storage.pods.push(pod);
        pod
    }

    fn workload(&mut self, manifest: Value, replicas: u32, pod_names: Vec<String>) {
        let workload = self.world.add(manifest);
        self.storage.anchors.push(workload);
        self.storage.workloads.push((workload, replicas));
        for name in pod_names {
            let pod = self
                .world
                .expect(&harness::pod(&self.place(&name), json!({})));
            self.storage.pods.push(pod);
        }
    }

    fn deployment(&mut self, replicas: u32, volumes: Value) {
        let name = self.name("web");
        let manifest = harness::deployment(
            &self.place(&name),
            replicas,
            props::pod_spec(self.node, volumes),
        );
        self.workload(manifest, replicas, vec![format!("{name}-{ANY_SUFFIX}")]);
    }

    fn shared_claim(&mut self, needs_pod: bool, needs_workload: bool) {
        let name = self.name("data");
        let claim = self.claim(&name);
        self.storage.anchors.push(claim);
        for _ in 0..self
            .dice
            .pick(&[0, 0, 1, 1, 1, 2])
            .max(usize::from(needs_pod))
        {
            if (needs_workload && self.storage.workloads.is_empty()) || self.dice.chance(40) {
                let replicas = self.dice.pick(&[1, 1, 2]);
                self.deployment(replicas, props::claim_mount(&name));
            } else {
                let pod = self.bare_pod(props::claim_mount(&name));
                if self.dice.chance(15) {
                    self.world.own(claim, pod, self.dice.chance(50));
                }
            }
        }
    }

    fn ephemeral_claim(&mut self, needs_workload: bool) {
        let volume = self.volume();
        if needs_workload || self.dice.chance(40) {
            return self.deployment(1, props::ephemeral_mount(&volume));
        }
        let pod = self.bare_pod(props::ephemeral_mount(&volume));
        let name = format!("{}-data", self.world.address(pod).name);
        self.storage.claims.push(self.world.expect(&props::claim(
            &self.world.namespace(),
            &name,
            &volume,
        )));
    }

    fn stateful_set(&mut self) {
        let (name, replicas) = (self.name("db"), self.dice.pick(&[1, 2, 2, 3]));
        // One more is the claim that an earlier scale-down left behind.
        for ordinal in 0..replicas + u32::from(self.dice.chance(15)) {
            let claim = self.claim(&format!("data-{name}-{ordinal}"));
            self.world.things[claim].manifest.as_mut().unwrap()["metadata"]["labels"] =
                json!({"app": name});
        }
        let mut set = props::stateful_set(
            &self.place(&name),
            replicas,
            props::pod_spec(self.node, json!([])),
        );
        let [when_deleted, when_scaled] =
            [(); 2].map(|()| self.dice.pick(&["Delete", "Delete", "Retain"]));
        set["spec"]["persistentVolumeClaimRetentionPolicy"] =
            json!({"whenDeleted": when_deleted, "whenScaled": when_scaled});
        set["spec"]["podManagementPolicy"] = self.dice.pick(&["OrderedReady", "Parallel"]).into();
        self.workload(
            set,
            replicas,
            (0..replicas)
                .map(|ordinal| format!("{name}-{ordinal}"))
                .collect(),
        );
    }
}
