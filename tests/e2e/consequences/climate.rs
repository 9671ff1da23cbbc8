//! What all the worlds in one cluster have to share.

pub const BINDER: &str = "persistent-volume-binder";
pub const CLAIM_PROTECTION: &str = "pvc-protection-controller";
pub const COLLECTOR: &str = "generic-garbage-collector";
pub const DEPLOYMENTS: &str = "deployment-controller";
pub const NAMESPACES: &str = "namespace-controller";
pub const POD_COLLECTOR: &str = "pod-garbage-collector";
pub const REPLICA_SETS: &str = "replicaset-controller";
pub const STATEFUL_SETS: &str = "statefulset-controller";

/// Neighbouring seeds share a climate, so that a short range needs one cluster.
const SEEDS_IN_A_ROW: u64 = 12;

const CLIMATES: [(&[&str], bool); 12] = [
    (&[], false),
    (&[COLLECTOR], false),
    (&[], true),
    (&[CLAIM_PROTECTION], false),
    (&[STATEFUL_SETS], false),
    (&[], false),
    (&[NAMESPACES], false),
    (&[REPLICA_SETS, DEPLOYMENTS], false),
    (&[], false),
    (&[POD_COLLECTOR], true),
    (&[CLAIM_PROTECTION, COLLECTOR, BINDER], false),
    (&[], false),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Climate {
    /// Built-in controllers that lose their binding, in the order of their return.
    pub stopped: &'static [&'static str],
    /// The pods of a deleted node stay for up to a minute, which not every batch should wait for.
    pub has_mortal_nodes: bool,
}

impl Climate {
    pub fn of(seed: u64) -> Self {
        let (stopped, has_mortal_nodes) =
            CLIMATES[(seed / SEEDS_IN_A_ROW) as usize % CLIMATES.len()];
        Self {
            stopped,
            has_mortal_nodes,
        }
    }
}

pub fn binding_of(controller: &str) -> String {
    format!("clusterrolebinding/system:controller:{controller}")
}
