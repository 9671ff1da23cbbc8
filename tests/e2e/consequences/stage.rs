//! Builds worlds in a cluster, and stops and revives its built-in controllers.

use serde_json::{Value, json};

use super::{
    change::edit_list,
    climate::binding_of,
    props,
    state::{State, condition, is_ready},
    world::{ANY_SUFFIX, Thing, World, operator_of},
};
use crate::harness::{Cluster, PATIENCE, Part, holds_within, until};

pub fn build(cluster: &Cluster, worlds: &mut [World]) {
    let mut driver = props::global("storage.k8s.io/v1", "CSIDriver", props::DRIVER);
    driver["spec"] = json!({"attachRequired": false});
    cluster.create(driver);

    make(cluster, worlds, |kind| kind == "CustomResourceDefinition");
    await_all(cluster, "CustomResourceDefinition", |it| {
        condition(it, "Established") == "True"
    });
    // Otherwise the collector takes up to 30 s to learn of the new kinds.
    restart_controllers(cluster);
    make(cluster, worlds, |kind| matches!(kind, "Namespace" | "Node"));
    for namespace in things(worlds).filter(|thing| thing.address.kind == "Namespace") {
        cluster.await_object(
            &format!("serviceaccount/{}/default", namespace.address.name),
            Value::is_object,
        );
    }
    let runs_pods = |kind: &str| matches!(kind, "Pod" | "Deployment" | "StatefulSet");
    make(cluster, worlds, |kind| {
        !matches!(kind, "CustomResourceDefinition" | "Namespace" | "Node") && !runs_pods(kind)
    });
    await_all(cluster, "Node", |node| {
        is_ready(node) && node["spec"]["taints"].is_null()
    });
    make(cluster, worlds, runs_pods);

    await_all(cluster, "PersistentVolume", |volume| {
        volume["status"]["phase"] == "Bound"
    });
    for kind in ["Deployment", "StatefulSet"] {
        await_all(cluster, kind, |it| {
            it["spec"]["replicas"] == it["status"]["readyReplicas"].as_u64().unwrap_or(0)
        });
    }
    await_all(cluster, "Pod", |pod| {
        is_ready(pod) || pod["spec"]["nodeSelector"]["kubernetes.io/hostname"] == props::NO_NODE
    });
    let state = State::read(cluster, worlds);
    for world in worlds.iter_mut() {
        learn_pod_names(world, &state);
        world
            .things
            .iter()
            .for_each(|thing| dress(cluster, world, thing, &state));
    }
    silence_dead_nodes(cluster, worlds);
}

fn things(worlds: &[World]) -> impl Iterator<Item = &Thing> {
    worlds.iter().flat_map(|world| &world.things)
}

fn make(cluster: &Cluster, worlds: &[World], is_wanted: impl Fn(&str) -> bool) {
    for Thing {
        address, manifest, ..
    } in things(worlds).filter(|thing| is_wanted(&thing.address.kind))
    {
        if address.kind == "Node" {
            cluster.add_node(&address.name);
        } else if manifest.is_some() {
            let made = cluster.request("POST", &address.collection(), manifest.as_ref());
            made.unwrap_or_else(|error| panic!("{address}: {error}"));
        }
    }
}

fn await_all(cluster: &Cluster, kind: &str, holds: impl Fn(&Value) -> bool) {
    let mut late = None;
    holds_within(PATIENCE, || {
        late = cluster.list(kind).into_iter().find(|object| !holds(object));
        late.is_none()
    });
    assert!(late.is_none(), "this {kind} never got ready: {late:#?}");
}

fn learn_pod_names(world: &mut World, state: &State) {
    for address in world.things.iter_mut().map(|thing| &mut thing.address) {
        if let Some(start) = address.name.strip_suffix(ANY_SUFFIX) {
            let found = state
                .all("Pod")
                .find(|(pod, _)| pod.namespace == address.namespace && pod.name.starts_with(start));
            *address = found.expect("a ready Deployment has a pod").0.clone();
        }
    }
}

/// Gives an object what it can have only once the others exist.
fn dress(cluster: &Cluster, world: &World, thing: &Thing, state: &State) {
    let address = &thing.address;
    for &(owner, blocks) in &thing.owners {
        let owner = world.address(owner);
        let uid = &state.get(owner).expect("an owner exists")["metadata"]["uid"];
        let reference = json!({
            "apiVersion": owner.api_version, "kind": owner.kind, "name": owner.name, "uid": uid, "blockOwnerDeletion": blocks,
        });
        edit_list(cluster, address, "harness", "ownerReferences", |list| {
            if list.iter().all(|known| known["uid"] != *uid) {
                list.push(reference.clone());
            }
        });
    }
    for finalizer in &thing.finalizers {
        let manager = operator_of(finalizer).unwrap_or("harness".into());
        edit_list(cluster, address, &manager, "finalizers", |list| {
            list.push(finalizer.as_str().into())
        });
    }
    if address.kind == "VolumeAttachment" {
        cluster.patch_status(
            &format!("volumeattachment/{}", address.name),
            json!({"attached": true}),
        );
    }
    if thing.is_finished {
        cluster.finish_pod(&format!("{}/{}", world.namespace(), address.name));
    }
}

fn silence_dead_nodes(cluster: &Cluster, worlds: &[World]) {
    let dead = || {
        worlds
            .iter()
            .filter_map(|world| Some(&world.address(world.dead_node?).name))
    };
    dead().for_each(|node| cluster.kubelet.power_off(node));
    for node in dead() {
        cluster.await_object(&format!("node/{node}"), |node| !is_ready(node));
    }
}

fn restart_controllers(cluster: &Cluster) {
    cluster.plane.stop(Part::ControllerManager);
    cluster.plane.start(Part::ControllerManager);
}

/// Returns the binding, for [`revive`].
pub fn stop(cluster: &Cluster, controller: &str) -> Value {
    let mut binding = cluster.get(&binding_of(controller));
    cluster.delete(&binding_of(controller));
    await_rights(cluster, controller, false);
    binding["metadata"] =
        json!({"name": binding["metadata"]["name"], "labels": binding["metadata"]["labels"]});
    binding
}

pub fn revive(cluster: &Cluster, controller: &str, binding: &Value) {
    cluster.create(binding);
    await_rights(cluster, controller, true);
    // Ends the back-off that its refused requests have built up.
    restart_controllers(cluster);
}

/// Each of the controllers that can be stopped may list pods.
fn await_rights(cluster: &Cluster, controller: &str, is_allowed: bool) {
    let api = cluster.plane.api_as(
        &format!("system:serviceaccount:kube-system:{controller}"),
        &[],
    );
    until(&format!("the rights of {controller} have changed"), || {
        api.try_list("pods/default").is_ok() == is_allowed
    });
}
