//! A world as it stands in the cluster, for a person who has to understand a disagreement.

use serde_json::Value;

use super::{
    state::{State, claims_of, finalizers, is_deleting, is_ready},
    world::{World, items, text},
};

pub fn world(world: &World, state: &State) -> String {
    let is_telling = |object: &Value| {
        object["kind"] != "ServiceAccount" && object["metadata"]["name"] != "kube-root-ca.crt"
    };
    let own = state
        .0
        .iter()
        .filter(|(address, object)| world.has(address) && is_telling(object));
    own.map(|(address, object)| {
        format!(
            "    {} {}: {}\n",
            address.kind,
            address.name,
            facts(world, object).join("; ")
        )
    })
    .collect()
}

fn facts(world: &World, object: &Value) -> Vec<String> {
    let (metadata, spec) = (&object["metadata"], &object["spec"]);
    let owner = |it: &Value| {
        let blocking = if it["blockOwnerDeletion"] == true {
            " (blocking)"
        } else {
            ""
        };
        format!("{} {}{blocking}", text(&it["kind"]), text(&it["name"]))
    };
    let owners: Vec<String> = items(&metadata["ownerReferences"])
        .iter()
        .map(owner)
        .collect();
    let shown = |value: &Value| {
        if value.is_null() {
            String::new()
        } else {
            value.to_string().replace('"', "")
        }
    };
    let flag = |holds: bool, word: &str| {
        if holds {
            word.to_owned()
        } else {
            String::new()
        }
    };
    let facts = [
        ("", flag(is_deleting(object), "DELETING")),
        (
            "",
            flag(object["kind"] == "Node" && !is_ready(object), "dead"),
        ),
        ("", shown(&object["status"]["phase"])),
        (
            "in ",
            flag(
                metadata["namespace"] != world.namespace(),
                text(&metadata["namespace"]),
            ),
        ),
        ("on ", shown(&spec["nodeName"])),
        ("mounts ", claims_of(object).join(", ")),
        ("replicas ", shown(&spec["replicas"])),
        ("", shown(&spec["podManagementPolicy"])),
        ("", shown(&spec["persistentVolumeClaimRetentionPolicy"])),
        ("policy ", shown(&spec["persistentVolumeReclaimPolicy"])),
        ("claim ", shown(&spec["claimRef"]["name"])),
        ("attaches ", shown(&spec["source"]["persistentVolumeName"])),
        ("owned by ", owners.join(", ")),
        ("finalizers ", finalizers(object).join(", ")),
    ];
    facts
        .into_iter()
        .filter(|(_, fact)| !fact.is_empty())
        .map(|(lead, fact)| format!("{lead}{fact}"))
        .collect()
}
