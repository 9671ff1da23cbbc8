//! The two nodes together, as their administrator sees them from a workstation.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::lan::Lan;
use super::node::Node;
use super::shell;
use super::until;
use crate::harness::{Product, Scratch};

pub struct Cluster {
    /// 192.0.2.10, with the control plane.
    pub control: Node,
    /// 192.0.2.11, with DNS and all that has no toleration.
    pub worker: Node,
    pub(super) lan: Arc<Lan>,
    pub(super) usr_local: PathBuf,
    pub(super) folder: Scratch,
}

impl Cluster {
    pub fn nodes(&self) -> [&Node; 2] {
        [&self.control, &self.worker]
    }

    pub fn power_on(&self) {
        self.nodes().into_iter().for_each(Node::power_on);
    }

    pub fn power_off(&self) {
        self.nodes().into_iter().for_each(Node::power_off);
    }

    /// `unwedge` on the workstation, where it has the admin's kubeconfig, and `ssh control` and `ssh worker` log in.
    pub fn product(&self) -> Product {
        self.lan
            .product(&self.usr_local.join("bin/unwedge"))
            .kubeconfig(self.kubeconfig())
    }

    /// Puts these entries before the others in the workstation's configuration of `ssh`.
    pub fn add_ssh_hosts(&self, entries: &str) {
        let config = self.lan.path("ssh_config");
        shell::write(&config, format!("{entries}{}", shell::read(&config)));
    }

    /// The workstation's copy of the admin's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.lan.path(".kube/config")
    }

    /// Runs a program on the workstation. Here and below, the line is split as a shell would.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        shell::run(&mut self.lan.command(line))
    }

    #[track_caller]
    pub fn kubectl(&self, line: &str) -> String {
        shell::succeeded(self.try_kubectl(line))
    }

    pub fn try_kubectl(&self, line: &str) -> Result<String, String> {
        let mut command = self.lan.command("");
        command
            .arg(self.usr_local.join("bin/kubectl"))
            .arg("--request-timeout=20s");
        shell::attempt(command.args(shell::words(line)))
    }

    /// What `kubectl get` gives for these arguments, or null if it fails.
    pub fn get(&self, what: &str) -> Value {
        let text = self.try_kubectl(&format!("get {what} -o json"));
        text.map_or(Value::Null, |text| {
            serde_json::from_str(&text).expect("JSON")
        })
    }

    /// Waits until the text is anywhere in what [`get`](Self::get) gives.
    #[track_caller]
    pub fn await_mention(&self, what: &str, text: &str) {
        until(&format!("{what} shows {text}"), || {
            self.get(what).to_string().contains(text)
        });
    }

    #[track_caller]
    pub fn apply(&self, manifests: &str) {
        let file = self.folder.write("manifests.yaml", manifests);
        self.kubectl(&format!("apply -f '{}'", file.display()));
    }

    /// Replaces text, which must be there, in the JSON of an object such as `configmap/coredns -n kube-system`.
    #[track_caller]
    pub fn edit(&self, object: &str, old: &str, new: &str) {
        let text = self.get(object).to_string();
        assert!(text.contains(old), "{object} has no {old:?}: {text}");
        let file = self.folder.write("edited.json", text.replace(old, new));
        self.kubectl(&format!("replace -f '{}'", file.display()));
    }

    /// Asks through the Service from the other node, so it takes kube-proxy, the pod network and CoreDNS.
    pub fn resolves_names(&self) -> bool {
        let lookup =
            "timeout 2 busybox nslookup -type=a kubernetes.default.svc.cluster.local 10.96.0.10";
        self.control
            .try_run(lookup)
            .is_ok_and(|answer| answer.contains("10.96.0.1\n"))
    }

    /// Waits for proof from this boot, since what the API server has kept of the last one looks healthy too.
    #[track_caller]
    pub fn await_healthy(&self) {
        until("names resolve", || self.resolves_names());
        for leader in ["kube-controller-manager", "kube-scheduler"] {
            until(&format!("{leader} leads"), || {
                let lease = self.get(&format!("lease/{leader} -n kube-system"));
                is_since_boot(&lease["spec"]["renewTime"], &self.control)
            });
        }
        until("every pod is ready", || self.are_pods_ready());
    }

    pub fn are_pods_ready(&self) -> bool {
        let pods = self.get("pods --all-namespaces");
        pods["items"]
            .as_array()
            .is_some_and(|pods| pods.iter().all(|pod| self.is_ready(pod)))
    }

    fn is_ready(&self, pod: &Value) -> bool {
        let node = self
            .nodes()
            .into_iter()
            .find(|node| pod["spec"]["nodeName"] == node.name);
        let container = &pod["status"]["containerStatuses"][0];
        let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
        conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
            && node.is_some_and(|node| {
                is_since_boot(&container["state"]["running"]["startedAt"], node)
            })
    }
}

fn is_since_boot(time: &Value, node: &Node) -> bool {
    let time = time
        .as_str()
        .and_then(|text| text.parse::<Timestamp>().ok());
    time.is_some_and(|time| time.as_second() >= node.booted_at().as_second())
}
