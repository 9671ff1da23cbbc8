//! Plays the controllers that the control plane lacks: the worlds' operators, and the detaching of volumes.

use serde_json::{Value, json};

use super::{
    change::remove_finalizer,
    state::{State, claims_of, finalizers, is_deleting, is_ready},
    world::{operator_of, text},
};
use crate::harness::Api;

/// Whether there was anything to do.
pub fn act(api: &Api, state: &State) -> bool {
    let mut has_acted = false;
    for (address, object) in state.0.iter().filter(|(_, object)| is_deleting(object)) {
        for finalizer in finalizers(object)
            .into_iter()
            .filter(|it| has_running_operator(state, it))
        {
            remove_finalizer(api, address, finalizer);
            has_acted = true;
        }
    }
    for (address, attachment) in state.all("VolumeAttachment") {
        if !is_deleting(attachment) && !is_needed(state, attachment) {
            // If this fails, the next round finds the attachment again.
            let _ = api.request("DELETE", &address.path(), Some(&json!({})));
            has_acted = true;
        }
    }
    has_acted
}

fn has_running_operator(state: &State, finalizer: &str) -> bool {
    let Some(operator) = operator_of(finalizer) else {
        return false;
    };
    let runs = |pod: &Value| {
        is_ready(pod)
            && !is_deleting(pod)
            && state
                .named("Node", &pod["spec"]["nodeName"])
                .is_some_and(is_ready)
    };
    state
        .all("Pod")
        .any(|(_, pod)| pod["metadata"]["labels"]["app"] == operator && runs(pod))
}

/// A volume stays attached while an unfinished pod on that node mounts it.
fn is_needed(state: &State, attachment: &Value) -> bool {
    let spec = &attachment["spec"];
    let Some(volume) = state.named("PersistentVolume", &spec["source"]["persistentVolumeName"])
    else {
        return false;
    };
    let claim = &volume["spec"]["claimRef"];
    state.all("Pod").any(|(_, pod)| {
        pod["metadata"]["namespace"] == claim["namespace"]
            && pod["spec"]["nodeName"] == spec["nodeName"]
            && !matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed")
            && claims_of(pod).iter().any(|name| claim["name"] == *name)
    })
}
