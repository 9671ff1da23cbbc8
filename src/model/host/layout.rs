//! Where a distribution keeps things on a node, and how they are repaired. Paths may hold `*`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::text::Text;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Layout {
    /// That of its profile.
    #[serde(skip)]
    pub name: Text,
    /// A node has this layout if one of these exists and one of its `node` units is installed.
    pub markers: Vec<Text>,
    /// For each role, the units that may have it.
    pub units: BTreeMap<UnitRole, Vec<Text>>,
    /// The files that each program reads, besides those that its unit names.
    pub configuration: BTreeMap<Text, Vec<Text>>,
    pub manifests: Option<Text>,
    /// Each pod of the control plane, with a path that shows a node to be meant to run it.
    pub static_pods: BTreeMap<Text, Text>,
    pub authority: Option<Text>,
    pub certificates: Vec<Text>,
    pub admin_kubeconfig: Option<Text>,
    pub kubeconfigs: Vec<Text>,
    /// The folders whose disks must have room.
    pub data: Vec<Text>,
    pub backups: Vec<Text>,
    pub renewal: Option<Renewal>,
    /// What a person does, step by step. They are shown, and never run.
    pub procedures: BTreeMap<Procedure, Vec<ManualStep>>,
}

/// In the order of their start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnitRole {
    Runtime,
    Datastore,
    /// The kubelet, or the one process that holds it.
    #[default]
    Node,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Renewal {
    /// The certificates that it renews are below these, which are copied first.
    pub replaces: Vec<Text>,
    /// Files without which it cannot work, such as the authority's key.
    #[serde(default)]
    pub needs: Vec<Text>,
    /// None where a start renews them.
    pub renew: Option<String>,
    /// Makes what uses them read them again. `$unit` is the node's unit.
    pub restart: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Procedure {
    Address,
    Names,
    Restore,
    Quorum,
    Compact,
    KubeletCertificate,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ManualStep {
    pub what: Text,
    /// `{name}`, `{old}`, `{new}`, `{unit}` and `{backup}` are filled in, quoted.
    pub run: Option<Text>,
}
