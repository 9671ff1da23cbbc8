//! Stands in for every node's kubelet. Pods get no IP, so the API server never dials one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::super::{Api, ApiError, timestamp};
use super::pod_status::{self, PodFault, is_ready};

const HEARTBEAT: Duration = Duration::from_secs(3);
const NO_NETWORK: &str = "container runtime network not ready: NetworkReady=false \
    reason:NetworkPluginNotReady message:Network plugin returns error: cni plugin not initialized";

#[derive(Default)]
struct Orders {
    powered: BTreeSet<String>,
    /// By the start of a pod's `NAMESPACE/NAME`.
    faults: BTreeMap<String, PodFault>,
}

pub struct Kubelet {
    orders: Arc<Mutex<Orders>>,
    nudge: Sender<()>,
    _watch: AbortOnDropHandle<()>,
}

impl Kubelet {
    pub(super) fn start(api: &Api) -> Self {
        let (nudge, nudges) = channel();
        let orders = Arc::<Mutex<Orders>>::default();
        let kubelet = Self {
            orders: orders.clone(),
            _watch: api.on_change("pods", nudge.clone()),
            nudge,
        };
        let api = api.clone();
        std::thread::spawn(move || run(&api, &orders, &nudges));
        kubelet
    }

    pub fn power_on(&self, node: &str) {
        self.order(|orders| orders.powered.insert(node.to_owned()));
    }

    /// The node falls silent, and its pods never finish terminating. It turns Unknown after 20 s.
    pub fn power_off(&self, node: &str) {
        self.order(|orders| orders.powered.remove(node));
    }

    /// Afflicts the present and future pods whose `NAMESPACE/NAME` starts with `pods`.
    pub fn afflict(&self, pods: &str, fault: PodFault) {
        self.order(|orders| orders.faults.insert(pods.to_owned(), fault));
    }

    /// Lifts the faults whose pods start with `pods`.
    pub fn cure(&self, pods: &str) {
        self.order(|orders| {
            orders
                .faults
                .retain(|afflicted, _| !afflicted.starts_with(pods))
        });
    }

    /// Waits for a round under way, so that no write follows on the old orders.
    fn order<T>(&self, change: impl FnOnce(&mut Orders) -> T) {
        change(&mut self.orders.lock().expect("the kubelet runs"));
        let _ = self.nudge.send(());
    }
}

fn run(api: &Api, orders: &Mutex<Orders>, nudges: &Receiver<()>) {
    let mut next_heartbeat = Instant::now();
    loop {
        let woken = nudges.recv_timeout(next_heartbeat.saturating_duration_since(Instant::now()));
        if woken == Err(RecvTimeoutError::Disconnected) {
            return;
        }
        // One round serves a whole burst of changes.
        std::thread::sleep(Duration::from_millis(100));
        nudges.try_iter().for_each(drop);
        let heartbeat = Instant::now() >= next_heartbeat;
        if heartbeat {
            next_heartbeat = Instant::now() + HEARTBEAT;
        }
        // Whatever fails, in an outage or on a conflict, is tried again in the next round.
        let _ = round(api, orders, heartbeat);
    }
}

fn round(api: &Api, orders: &Mutex<Orders>, heartbeat: bool) -> Result<(), ApiError> {
    if orders.lock().expect("unpoisoned").powered.is_empty() {
        return Ok(());
    }
    let (nodes, pods) = (api.try_list("nodes")?, api.try_list("pods")?);
    let orders = orders.lock().expect("unpoisoned");
    for node in nodes
        .iter()
        .filter(|node| orders.powered.contains(name(node)))
    {
        let pods = || {
            pods.iter()
                .filter(|pod| pod["spec"]["nodeName"] == name(node))
        };
        let networked = pods().any(|pod| name(pod).starts_with("kube-flannel") && is_ready(pod));
        if heartbeat {
            let renewal = json!({"spec": {"renewTime": timestamp(0)}});
            let lease = api.path(&format!("lease/kube-node-lease/{}", name(node)));
            let _ = api.request("PATCH", &lease, Some(&renewal));
        }
        report_node(api, node, networked)?;
        for pod in pods() {
            let _ = tend_pod(api, &orders, pod, networked);
        }
    }
    Ok(())
}

fn report_node(api: &Api, node: &Value, networked: bool) -> Result<(), ApiError> {
    let (status, reason, message) = match networked {
        true => ("True", "KubeletReady", "kubelet is posting ready status"),
        false => ("False", "KubeletNotReady", NO_NETWORK),
    };
    let mut conditions = node["status"]["conditions"]
        .as_array()
        .into_iter()
        .flatten();
    if conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == status) {
        return Ok(());
    }
    let ready = json!({
        "type": "Ready", "status": status, "reason": reason, "message": message,
        "lastHeartbeatTime": timestamp(0), "lastTransitionTime": timestamp(0),
    });
    let patch = json!({"status": {"conditions": [ready]}});
    api.request(
        "PATCH",
        &format!("/api/v1/nodes/{}/status", name(node)),
        Some(&patch),
    )
    .map(drop)
}

fn tend_pod(api: &Api, orders: &Orders, pod: &Value, networked: bool) -> Result<(), ApiError> {
    let metadata = &pod["metadata"];
    let place = format!(
        "{}/{}",
        metadata["namespace"].as_str().unwrap_or_default(),
        name(pod)
    );
    let fault = orders
        .faults
        .iter()
        .rfind(|(pods, _)| place.starts_with(*pods))
        .map(|(_, fault)| fault);
    let object = format!("pod/{place}");
    let write = |status: Value| {
        let patch =
            json!({"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status});
        api.request(
            "PATCH",
            &format!("{}/status", api.path(&object)),
            Some(&patch),
        )
        .map(drop)
    };

    if matches!(fault, Some(PodFault::Untended)) {
        return Ok(());
    }
    if metadata["deletionGracePeriodSeconds"]
        .as_u64()
        .is_some_and(|seconds| seconds > 0)
    {
        // A kubelet reports the containers' end before it lets the pod go, which shows if a finalizer holds it.
        write(pod_status::succeeded(pod))?;
        let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}});
        return api.try_delete(&object, options).map(drop);
    }
    let phase = &pod["status"]["phase"];
    let finished =
        metadata["deletionTimestamp"].is_string() || phase == "Succeeded" || phase == "Failed";
    if finished || !(networked || pod["spec"]["hostNetwork"] == true) {
        return Ok(());
    }
    pod_status::update(pod, fault).map_or(Ok(()), write)
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}
