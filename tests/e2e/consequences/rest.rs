//! Knows when the controllers have done all that they ever will.
//!
//! Those that work from a queue have caught up once they have dealt with a sentinel. Those that work on a timer
//! are waited for until the state shows nothing left for them to do. And then nothing may move for a few rounds.

use serde_json::{Value, json};

use super::{
    climate::{
        BINDER, CLAIM_PROTECTION, COLLECTOR, DEPLOYMENTS, NAMESPACES, POD_COLLECTOR, REPLICA_SETS,
        STATEFUL_SETS,
    },
    props, stand_ins,
    state::{State, condition, finalizers, is_deleting, is_ready},
    world::{Address, World, items},
};
use crate::harness::{self, Cluster, PATIENCE, holds_within};

const QUIET_ROUNDS: usize = 3;

pub fn await_rest(cluster: &Cluster, worlds: &[World], stopped: &[&str]) -> State {
    let runs = |controller: &str| !stopped.contains(&controller);
    let (mut state, mut quiet_rounds, mut owed) = (State::read(cluster, worlds), 0, None);
    let is_at_rest = holds_within(PATIENCE, || {
        if owed.is_none() {
            await_sentinels(cluster, &runs);
        }
        let previous = std::mem::replace(&mut state, State::read(cluster, worlds));
        owed = state
            .0
            .iter()
            .find(|(_, it)| is_owed_work(&state, it, &runs))
            .map(|(at, _)| at.clone());
        let has_moved =
            stand_ins::act(cluster, &state) || previous.fingerprint() != state.fingerprint();
        quiet_rounds = if has_moved || owed.is_some() {
            0
        } else {
            quiet_rounds + 1
        };
        quiet_rounds == QUIET_ROUNDS
    });
    assert!(
        is_at_rest,
        "the controllers never came to rest. They still owe work to {owed:?}"
    );
    state
}

fn await_sentinels(cluster: &Cluster, runs: &impl Fn(&str) -> bool) {
    if runs(COLLECTOR) {
        let mut litter = props::namespaced("v1", "ConfigMap", "default", "sentinel");
        litter["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "nobody", "uid": "0"}]);
        cluster.create(litter);
        cluster.await_gone("configmap/default/sentinel");
    }
    if runs(CLAIM_PROTECTION) {
        cluster.create(props::claim("default", "sentinel", "none"));
        cluster.delete("pvc/default/sentinel");
        cluster.await_gone("pvc/default/sentinel");
    }
    for (controller, kind) in [
        (DEPLOYMENTS, "Deployment"),
        (REPLICA_SETS, "ReplicaSet"),
        (STATEFUL_SETS, "StatefulSet"),
    ] {
        if runs(controller) {
            let place = format!("default/sentinel-{controller}");
            let (mut workload, object) = (
                harness::deployment(&place, 0, json!({})),
                format!("{kind}/{place}"),
            );
            workload["kind"] = kind.into();
            workload["spec"]["minReadySeconds"] = cluster.get(&object)["metadata"]["generation"]
                .as_u64()
                .unwrap_or(0)
                .into();
            let generation = cluster.apply(workload)["metadata"]["generation"].as_u64();
            cluster.await_object(&object, |now| {
                now["status"]["observedGeneration"].as_u64() >= generation
            });
        }
    }
}

fn is_owed_work(state: &State, object: &Value, runs: &impl Fn(&str) -> bool) -> bool {
    match object["kind"].as_str() {
        Some("Pod") => is_pod_owed_work(state, object, runs),
        Some("Namespace") => runs(NAMESPACES) && is_namespace_owed_work(state, object),
        Some("PersistentVolume") => {
            let is_its_claim =
                |claim: &Value| claim["metadata"]["uid"] == object["spec"]["claimRef"]["uid"];
            runs(BINDER)
                && object["status"]["phase"] == "Bound"
                && !state
                    .all("PersistentVolumeClaim")
                    .any(|(_, claim)| is_its_claim(claim))
        }
        Some("CustomResourceDefinition") => {
            let is_instance = |at: &Address| {
                object["spec"]["group"] == at.group() && object["spec"]["names"]["kind"] == at.kind
            };
            let instances: Vec<_> = state.0.iter().filter(|(at, _)| is_instance(at)).collect();
            is_deleting(object)
                && finalizers(object).contains(&"customresourcecleanup.apiextensions.k8s.io")
                && (instances.is_empty() || instances.iter().any(|(_, it)| !is_deleting(it)))
        }
        _ => false,
    }
}

/// By the scheduler, the kubelet or the pod collector.
fn is_pod_owed_work(state: &State, pod: &Value, runs: &impl Fn(&str) -> bool) -> bool {
    let grace = pod["metadata"]["deletionGracePeriodSeconds"].as_u64();
    if grace == Some(0) {
        return false;
    }
    if pod["spec"]["nodeName"].is_null() {
        return condition(pod, "PodScheduled").is_empty();
    }
    match state.named("Node", &pod["spec"]["nodeName"]) {
        Some(node) => is_ready(node) && (grace.is_some() || pod["status"]["phase"] == "Pending"),
        None => runs(POD_COLLECTOR),
    }
}

fn is_namespace_owed_work(state: &State, namespace: &Value) -> bool {
    if !is_deleting(namespace) || items(&namespace["spec"]["finalizers"]).is_empty() {
        return false;
    }
    let contents = state
        .0
        .values()
        .filter(|it| it["metadata"]["namespace"] == namespace["metadata"]["name"]);
    let (pods, others): (Vec<&Value>, Vec<&Value>) = contents.partition(|it| it["kind"] == "Pod");
    // Its deletes are in the background, which drops these from what was deleted before.
    let is_untouched = |it: &&Value| {
        !is_deleting(it)
            || finalizers(it)
                .iter()
                .any(|name| matches!(*name, "orphan" | "foregroundDeletion"))
    };
    match pods.is_empty() {
        true => others.is_empty() || others.iter().any(is_untouched),
        false => pods.iter().any(|pod| !is_deleting(pod)),
    }
}
