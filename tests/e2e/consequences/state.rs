//! What the cluster holds at one moment, and which disks are lost by then.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::world::{Address, World, items, text};
use crate::harness::{Api, ApiError};

/// Every namespaced kind that a world's deletion can wait for is here, or is one of its custom kinds.
const KINDS: [(&str, &str); 14] = [
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("policy/v1", "PodDisruptionBudget"),
    ("rbac.authorization.k8s.io/v1", "ClusterRole"),
    ("storage.k8s.io/v1", "VolumeAttachment"),
    ("v1", "ConfigMap"),
    ("v1", "Namespace"),
    ("v1", "Node"),
    ("v1", "PersistentVolume"),
    ("v1", "PersistentVolumeClaim"),
    ("v1", "Pod"),
    ("v1", "ServiceAccount"),
];

pub struct State(pub BTreeMap<Address, Value>);

impl State {
    /// The objects of these worlds, and all nodes.
    pub fn read(api: &Api, worlds: &[World]) -> Self {
        let mut state = Self(BTreeMap::new());
        KINDS
            .iter()
            .for_each(|(api_version, kind)| state.read_kind(api, api_version, kind));
        let defined: Vec<Value> = state
            .all("CustomResourceDefinition")
            .map(|(_, it)| it["spec"].clone())
            .collect();
        for spec in defined {
            state.read_kind(
                api,
                &format!("{}/v1", text(&spec["group"])),
                text(&spec["names"]["kind"]),
            );
        }
        state.0.retain(|address, _| {
            address.kind == "Node" || worlds.iter().any(|world| world.has(address))
        });
        state
    }

    fn read_kind(&mut self, api: &Api, api_version: &str, kind: &str) {
        let everywhere = Address::of(&json!({"apiVersion": api_version, "kind": kind}));
        let mut list = match api.request("GET", &everywhere.collection(), None) {
            // Its definition has just gone.
            Err(ApiError {
                code: Some(404), ..
            }) => return,
            answer => answer.unwrap_or_else(|error| panic!("{kind}: {error}")),
        };
        for mut object in list["items"]
            .as_array_mut()
            .map(std::mem::take)
            .unwrap_or_default()
        {
            (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
            self.0.insert(Address::of(&object), object);
        }
    }

    pub fn get(&self, address: &Address) -> Option<&Value> {
        self.0.get(address)
    }

    pub fn all<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = (&'a Address, &'a Value)> {
        self.0
            .iter()
            .filter(move |(address, _)| address.kind == kind)
    }

    pub fn named<'a>(&'a self, kind: &'a str, name: &Value) -> Option<&'a Value> {
        self.all(kind)
            .find(|(address, _)| *name == address.name)
            .map(|(_, object)| object)
    }

    /// The volumes whose disk a provisioner would have destroyed.
    pub fn lost_disks(&self, world: &World) -> BTreeSet<String> {
        let is_attached = |name: &str| {
            self.all("VolumeAttachment")
                .any(|(_, it)| it["spec"]["source"]["persistentVolumeName"] == name)
        };
        let volumes = world
            .all("PersistentVolume")
            .into_iter()
            .map(|id| &world.things[id]);
        volumes
            .filter(|it| {
                it.manifest.as_ref().unwrap()["spec"]["persistentVolumeReclaimPolicy"] != "Retain"
            })
            .filter(|it| {
                self.get(&it.address)
                    .is_none_or(|volume| volume["status"]["phase"] == "Released")
            })
            .map(|it| it.address.name.clone())
            .filter(|name| !is_attached(name))
            .collect()
    }

    /// Changes whenever a deletion, or anything that one may wait for, takes a step.
    pub fn fingerprint(&self) -> String {
        let of = |object: &Value| {
            let metadata = [
                "uid",
                "generation",
                "deletionTimestamp",
                "finalizers",
                "ownerReferences",
            ]
            .map(|field| &object["metadata"][field]);
            json!([
                metadata,
                object["spec"]["nodeName"],
                object["status"]["phase"],
                is_ready(object)
            ])
            .to_string()
        };
        self.0.values().map(of).collect()
    }
}

pub fn is_deleting(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

pub fn finalizers(object: &Value) -> Vec<&str> {
    items(&object["metadata"]["finalizers"])
        .iter()
        .map(text)
        .collect()
}

/// The status of one of its conditions, or nothing.
pub fn condition<'a>(object: &'a Value, name: &str) -> &'a str {
    items(&object["status"]["conditions"])
        .iter()
        .find(|it| it["type"] == name)
        .map_or("", |it| text(&it["status"]))
}

pub fn is_ready(object: &Value) -> bool {
    condition(object, "Ready") == "True"
}

/// The names of the claims that a pod mounts.
pub fn claims_of(pod: &Value) -> Vec<String> {
    let claim = |volume: &Value| match volume["ephemeral"].is_object() {
        true => Some(format!(
            "{}-{}",
            text(&pod["metadata"]["name"]),
            text(&volume["name"])
        )),
        false => volume["persistentVolumeClaim"]["claimName"]
            .as_str()
            .map(Into::into),
    };
    items(&pod["spec"]["volumes"])
        .iter()
        .filter_map(claim)
        .collect()
}
