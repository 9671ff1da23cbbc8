//! The status that a kubelet would write for a pod.

use serde_json::{Value, json};

use super::super::timestamp;

#[derive(Clone, Debug)]
pub enum PodFault {
    /// The containers keep exiting, with these last words.
    CrashLoop(String),
    ImagePull,
    /// The containers run and fail their readiness probe.
    NeverReady,
    /// The containers wait with any reason, such as `CreateContainerConfigError`, and a message.
    Waiting(String, String),
    /// The kubelet neither starts the pod nor finishes its deletion, so a test can write its status.
    Untended,
}

pub fn is_ready(object: &Value) -> bool {
    let mut conditions = object["status"]["conditions"]
        .as_array()
        .into_iter()
        .flatten();
    conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}

/// The status to write, or `None` if the pod's own already says as much.
pub fn update(pod: &Value, fault: Option<&PodFault>) -> Option<Value> {
    let now = timestamp(0);
    let waiting =
        |reason: &str, message: &str| json!({"waiting": {"reason": reason, "message": message}});
    let (phase, state) = match fault {
        None | Some(PodFault::NeverReady) => ("Running", json!({"running": {"startedAt": now}})),
        Some(PodFault::CrashLoop(_)) => (
            "Running",
            waiting(
                "CrashLoopBackOff",
                "back-off 5m0s restarting failed container",
            ),
        ),
        Some(PodFault::ImagePull) => {
            let message = format!(
                "Back-off pulling image {}",
                pod["spec"]["containers"][0]["image"]
            );
            ("Pending", waiting("ImagePullBackOff", &message))
        }
        Some(PodFault::Waiting(reason, message)) => ("Pending", waiting(reason, message)),
        Some(PodFault::Untended) => return None,
    };
    let ready = fault.is_none();
    let reason = &pod["status"]["containerStatuses"][0]["state"]["waiting"]["reason"];
    if pod["status"]["phase"] == phase
        && is_ready(pod) == ready
        && *reason == state["waiting"]["reason"]
    {
        return None;
    }

    let mut containers = container_statuses(pod, &state, ready);
    if let Some(PodFault::CrashLoop(last_words)) = fault {
        for container in &mut containers {
            container["restartCount"] = json!(6);
            container["lastState"] = json!({"terminated": {"exitCode": 1, "reason": "Error", "message": last_words, "finishedAt": now}});
        }
    }
    Some(
        json!({"phase": phase, "startTime": now, "conditions": conditions(ready), "containerStatuses": containers}),
    )
}

pub fn succeeded(pod: &Value) -> Value {
    let state =
        json!({"terminated": {"exitCode": 0, "reason": "Completed", "finishedAt": timestamp(0)}});
    let containers = container_statuses(pod, &state, false);
    json!({"phase": "Succeeded", "conditions": conditions(false), "containerStatuses": containers})
}

fn container_statuses(pod: &Value, state: &Value, ready: bool) -> Vec<Value> {
    let status = |container: &Value| {
        json!({
            "name": container["name"], "image": container["image"], "imageID": "",
            "ready": ready, "restartCount": 0, "state": state,
        })
    };
    pod["spec"]["containers"]
        .as_array()
        .into_iter()
        .flatten()
        .map(status)
        .collect()
}

fn conditions(ready: bool) -> [Value; 4] {
    [("PodScheduled", true), ("Initialized", true), ("ContainersReady", ready), ("Ready", ready)].map(|(name, holds)| {
        json!({"type": name, "status": if holds { "True" } else { "False" }, "lastTransitionTime": timestamp(0)})
    })
}
