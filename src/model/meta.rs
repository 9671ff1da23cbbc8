//! The metadata and conditions that every kind shares.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use super::id::ObjectId;
use super::kind::Kind;
use super::labels::Labels;
use super::list::List;
use super::slim::slim;
use super::text::Text;

slim! {
    pub struct Meta {
        #[serde(skip)]
        pub kind: Kind,
        pub name: Text,
        pub namespace: Text,
        pub uid: Text,
        pub resource_version: Text,
        pub generation: i64,
        pub creation_timestamp: Option<Timestamp>,
        /// The end of the grace period, not the time of the request.
        pub deletion_timestamp: Option<Timestamp>,
        pub deletion_grace_period_seconds: Option<i32>,
        pub labels: Labels,
        #[serde(deserialize_with = "known_annotations")]
        pub annotations: Labels,
        pub finalizers: List<Text>,
        pub owner_references: List<OwnerReference>,
        pub managed_fields: List<Manager>,
    }

    pub struct OwnerReference {
        pub api_version: Text,
        pub kind: Text,
        pub name: Text,
        pub uid: Text,
        pub controller: Option<bool>,
        pub block_owner_deletion: Option<bool>,
    }

    /// Who wrote to an object, and when by the API server's clock.
    pub struct Manager {
        pub manager: Text,
        pub time: Option<Timestamp>,
        pub subresource: Text,
        pub fields_v1: ManagedFields,
    }

    pub struct ManagedFields {
        #[serde(rename = "f:metadata")]
        pub metadata: ManagedMetadata,
        /// Of a ConfigMap or Secret: its keys, each after `f:`, which are known this way without its data.
        #[serde(rename = "f:data")]
        pub data: BTreeMap<Text, Nothing>,
    }

    pub struct ManagedMetadata {
        #[serde(rename = "f:finalizers")]
        pub finalizers: BTreeMap<Text, Nothing>,
    }

    pub struct Nothing {}

    pub struct Condition {
        #[serde(rename = "type")]
        pub name: Text,
        pub status: Truth,
        pub reason: Text,
        pub message: Text,
        pub last_transition_time: Option<Timestamp>,
/// Only nodes have it.
pub last_heartbeat_time: Option<Timestamp>,
    }
}

/// Any other annotation may hold a secret (the last-applied one holds whole objects), so it is dropped.
const KEPT_ANNOTATIONS: &[&str] = &[
    "unwedge/",
    "argocd.argoproj.io/sync-options",
    "argocd.argoproj.io/tracking-id",
    "auth.openshift.io/certificate-not-after",
    "cluster.x-k8s.io/",
    "deployment.kubernetes.io/revision",
    "helm.sh/hook",
    "helm.sh/resource-policy",
    "kubernetes.io/config.mirror",
    "kubernetes.io/service-account.",
    "kustomize.toolkit.fluxcd.io/",
    "machine.openshift.io/",
    "machineconfiguration.openshift.io/reason",
    "machineconfiguration.openshift.io/state",
    "meta.helm.sh/",
    "openshift.io/required-scc",
    "openshift.io/sa.scc.",
    "openshift.io/serving-cert-secret-name",
    "pv.kubernetes.io/",
    "rbac.authorization.kubernetes.io/",
    "storageclass.kubernetes.io/",
    "volume.kubernetes.io/",
    // How operators are told to keep what a deleted object stands for.
    "/cleanup-policy",
    "/deletion-policy",
    "/reconcile-policy",
    "strimzi.io/managed",
];

fn known_annotations<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Labels, D::Error> {
    let all = Labels::deserialize(deserializer)?;
    let kept = all.iter().filter(|(key, _)| Meta::keeps_annotation(key));
    Ok(kept
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect())
}

impl Meta {
    pub fn keeps_annotation(key: &str) -> bool {
        KEPT_ANNOTATIONS.iter().any(|part| key.contains(part))
    }

    pub fn id(&self) -> ObjectId {
        ObjectId::new(self.kind, &self.namespace, &self.name)
    }

    pub fn is_terminating(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    pub fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references
            .iter()
            .find(|owner| owner.controller == Some(true))
    }

    pub fn is_owned_by(&self, owner: &Meta) -> bool {
        self.owner_references
            .iter()
            .any(|reference| reference.uid == owner.uid && reference.name == owner.name)
    }

    /// Of a ConfigMap or Secret, as far as field managers have noted them.
    pub fn data_keys(&self) -> impl Iterator<Item = &str> {
        let keys = self
            .managed_fields
            .iter()
            .flat_map(|it| it.fields_v1.data.keys());
        keys.filter_map(|key| key.strip_prefix("f:"))
    }

    /// The latest write to anything but a subresource such as `status`.
    pub fn last_edit(&self) -> Option<&Manager> {
        self.managed_fields
            .iter()
            .filter(|entry| entry.subresource.is_empty())
            .max_by_key(|entry| entry.time)
    }
}

impl OwnerReference {
    pub fn kind(&self) -> Kind {
        Kind::of(&self.api_version, &self.kind)
    }
}

impl Manager {
    pub fn set_finalizer(&self, finalizer: &str) -> bool {
        self.fields_v1
            .metadata
            .finalizers
            .contains_key(format!("v:\"{finalizer}\"").as_str())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Text")]
pub enum Truth {
    True,
    False,
    #[default]
    Unknown,
}

/// YAML written by hand may hold a boolean where the API has a word.
impl From<Text> for Truth {
    fn from(word: Text) -> Self {
        match word.as_str() {
            "True" | "true" => Self::True,
            "False" | "false" => Self::False,
            _ => Self::Unknown,
        }
    }
}

pub type Conditions = List<Condition>;

impl Conditions {
    pub fn named(&self, name: &str) -> Option<&Condition> {
        self.iter().find(|condition| condition.name == name)
    }

    /// The condition of that name, if it has that status.
    pub fn when(&self, name: &str, status: Truth) -> Option<&Condition> {
        self.named(name)
            .filter(|condition| condition.status == status)
    }

    pub fn holds(&self, name: &str) -> bool {
        self.when(name, Truth::True).is_some()
    }

    pub fn last_change(&self) -> Option<Timestamp> {
        self.iter()
            .filter_map(|condition| condition.last_transition_time)
            .max()
    }
}
