//! The largest cluster that Kubernetes supports: 5,000 nodes and 150,000 pods.
//!
//! One project and one node are made through the API server, and copies of them are written straight into etcd.

use std::time::Instant;

use serde_json::{Value, json};

use crate::console::Watched;
use crate::harness::{Api, Cluster, ControlPlane, NODES, Part, Programs, timestamp};
use crate::sheet::{Figure::*, millis, percentile, row, row_with_limit};
use crate::{Stage, faults, process, projects};

pub const PROJECTS: usize = 5000;
const NODE_COUNT: usize = 5000;
/// With two pods of DaemonSets on each node, this makes 150,000.
const REPLICAS: usize = 28;
const SILENT: usize = 1000;
const MODEL_NODE: &str = NODES[0];

/// An object as etcd holds it, with its key.
type Stored = (String, String);

pub fn fill(programs: &Programs) -> ControlPlane {
    let Cluster { plane, kubelet } = Cluster::start(programs);
    plane.stop(Part::ControllerManager);
    plane.stop(Part::Scheduler);
    drop(kubelet);
    let api = &plane.api;
    projects::add_project(api, 0, &[MODEL_NODE.into()]);
    api.patch(
        &format!("rc/{}/web", projects::name(0)),
        json!({"spec": {"replicas": REPLICAS}}),
    );
    let counts = json!({"replicas": REPLICAS, "readyReplicas": REPLICAS, "availableReplicas": REPLICAS, "observedGeneration": 2});
    api.patch_status(&format!("rc/{}/web", projects::name(0)), counts);
    let image = |n| json!({"names": [format!("registry.example/shop/app-{n}@sha256:{}", "ab".repeat(32)), format!("registry.example/shop/app-{n}:1.42.0")], "sizeBytes": 123_456_789});
    api.patch_status(
        &format!("node/{MODEL_NODE}"),
        json!({"images": (0..20).map(image).collect::<Vec<_>>()}),
    );
    for set in api.list("daemonsets") {
        let counts = [
            "desiredNumberScheduled",
            "currentNumberScheduled",
            "updatedNumberScheduled",
            "numberReady",
            "numberAvailable",
        ];
        api.patch_status(
            &format!("daemonset/{}", path(&set)),
            counts
                .into_iter()
                .map(|count| (count, NODE_COUNT))
                .collect(),
        );
    }
    projects::leases(api)
        .iter()
        .for_each(|lease| projects::renew(api, lease, projects::LONG_TERM));
    let models = Models::read(api);
    plane.stop(Part::ApiServer);
    plane.write_behind(NODE_COUNT - NODES.len(), |node| models.node(node));
    plane.write_behind(PROJECTS, |project| models.project(project));
    plane
}

fn path(object: &Value) -> String {
    let parts = ["namespace", "name"].map(|field| object["metadata"][field].as_str());
    parts.into_iter().flatten().collect::<Vec<_>>().join("/")
}

fn stored(prefix: &str, kind: &str, mut object: Value) -> Stored {
    let version = if kind == "Lease" {
        "coordination.k8s.io/v1"
    } else {
        "v1"
    };
    (object["apiVersion"], object["kind"]) = (version.into(), kind.into());
    object["metadata"]["resourceVersion"].take();
    (format!("{prefix}/{}", path(&object)), object.to_string())
}

fn node_name(node: usize) -> String {
    format!("node-{node:04}")
}

struct Models {
    node: Vec<Stored>,
    project: Vec<Stored>,
    pod: Stored,
}

impl Models {
    fn read(api: &Api) -> Self {
        let name = projects::name(0);
        let one = |prefix, kind, id: String| stored(prefix, kind, api.get(&id));
        let mut node = vec![
            one("minions", "Node", format!("node/{MODEL_NODE}")),
            one(
                "leases",
                "Lease",
                format!("lease/kube-node-lease/{MODEL_NODE}"),
            ),
        ];
        let pods = api
            .list("pods/kube-system")
            .into_iter()
            .chain(api.list("pods/kube-flannel"));
        let daemons = pods.filter(|pod| {
            pod["spec"]["nodeName"] == MODEL_NODE
                && pod["metadata"]["ownerReferences"][0]["kind"] == "DaemonSet"
        });
        for mut pod in daemons {
            pod["metadata"]["name"] = format!(
                "{}{MODEL_NODE}",
                pod["metadata"]["generateName"].as_str().expect("a prefix")
            )
            .into();
            node.push(stored("pods", "Pod", pod));
        }
        let mut project = vec![
            one("namespaces", "Namespace", format!("namespace/{name}")),
            one(
                "controllers",
                "ReplicationController",
                format!("rc/{name}/web"),
            ),
            one(
                "persistentvolumeclaims",
                "PersistentVolumeClaim",
                format!("pvc/{name}/data"),
            ),
            one(
                "persistentvolumes",
                "PersistentVolume",
                format!("pv/{name}"),
            ),
        ];
        let accounts = api.list(&format!("serviceaccounts/{name}")).into_iter();
        project
            .extend(accounts.map(|account| stored("serviceaccounts", "ServiceAccount", account)));
        Self {
            node,
            project,
            pod: one("pods", "Pod", format!("pod/{name}/web-0")),
        }
    }

    fn node(&self, node: usize) -> Vec<Stored> {
        let own_uid = format!("\"uid\":\"{node}-");
        self.node
            .iter()
            .map(|model| copy(model, &[(MODEL_NODE, &node_name(node))]))
            .map(|(key, value)| {
                // The object's own UID comes after those of its owners.
                let (before, after) = value.rsplit_once("\"uid\":\"").expect("a UID");
                (key, [before, &own_uid, after].concat())
            })
            .collect()
    }

    fn project(&self, project: usize) -> Vec<Stored> {
        let (model, name) = (projects::name(0), projects::name(project));
        let others = self.project.iter().map(|it| {
            copy(
                it,
                &[
                    (&model, &name),
                    ("\"uid\":\"", &format!("\"uid\":\"{project}-")),
                ],
            )
        });
        others
            .chain((0..REPLICAS).map(|replica| self.pod(project * REPLICAS + replica)))
            .collect()
    }

    fn pod(&self, number: usize) -> Stored {
        let project = number / REPLICAS;
        let (key, value) = copy(
            &self.pod,
            &[
                (&projects::name(0), &projects::name(project)),
                ("web-0", &format!("web-{}", number % REPLICAS)),
                (MODEL_NODE, &node_name(number % (NODE_COUNT - NODES.len()))),
                ("\"uid\":\"", &format!("\"uid\":\"{project}-")),
            ],
        );
        let (before, after) = value.rsplit_once("\"uid\":\"").expect("a UID");
        (key, format!("{before}\"uid\":\"{number}-{after}"))
    }
}

fn copy((key, value): &Stored, renames: &[(&str, &str)]) -> Stored {
    let rename = |text: &String| {
        renames
            .iter()
            .fold(text.clone(), |text, (old, new)| text.replace(old, new))
    };
    (rename(key), rename(value))
}

/// Lets leases lapse, and marks their nodes and pods as the node controller would.
pub fn nodes_fall_silent(stage: &Stage) {
    let (models, console) = (
        Models::read_back(&stage.plane.api),
        faults::on_namespaces(stage),
    );
    let edit = |(key, value): Stored| {
        let mut object: Value = serde_json::from_str(&value).expect("JSON");
        match object["kind"].as_str() {
            Some("Lease") => object["spec"]["leaseDurationSeconds"] = 40.into(),
            kind => {
                let status = if kind == Some("Node") {
                    "Unknown"
                } else {
                    "False"
                };
                object["status"]["conditions"] = json!([{"type": "Ready", "status": status, "lastTransitionTime": timestamp(0)}]);
            }
        }
        (key, object.to_string())
    };
    let on = |node| {
        (node..PROJECTS * REPLICAS)
            .step_by(NODE_COUNT - NODES.len())
            .filter(|number| number / REPLICAS >= faults::DELETED)
    };
    let keys = faults::time_keys_during(&console, || {
        stage.plane.write_behind(SILENT, |node| {
            models.node(node).into_iter().map(edit).collect()
        });
        stage.plane.write_behind(SILENT, |node| {
            on(node).map(|number| edit(models.pod(number))).collect()
        });
    });
    row_with_limit(
        "1,000 silent nodes: key to frame, 99th percentile",
        percentile(keys, 99),
        millis(16),
    );
    show_the_count(&console);
    row(
        "1,000 silent nodes: peak memory",
        &[Mebibytes(process::peak_mib(console.terminal.id()))],
    );
    drop(console);
    let started = Instant::now();
    let report = stage.product().run("check -o json").json();
    let findings = report["findings"].as_array().expect("findings").iter();
    let about_nodes = findings.filter(|it| {
        it["rule"]
            .as_str()
            .is_some_and(|rule| rule.starts_with("node"))
    });
    row_with_limit(
        "1,000 silent nodes: findings about nodes",
        Count(about_nodes.count()),
        Count(1),
    );
    row("1,000 silent nodes: `check`", &[Time(started.elapsed())]);
}

fn show_the_count(console: &Watched) {
    console.terminal.press("1");
    console.wait_until("the count", |screen| {
        screen.contains(&format!("{SILENT} nodes silent"))
    });
}

impl Models {
    /// From a cluster that is already full, where the last project is untouched.
    fn read_back(api: &Api) -> Self {
        let (project, node) = (projects::name(PROJECTS - 1), node_name(0));
        let pod = api.get(&format!("pod/{project}/web-0"));
        let host = pod["spec"]["nodeName"].as_str().expect("a node").to_owned();
        let pod = copy(
            &stored("pods", "Pod", pod),
            &[(&project, &projects::name(0)), (&host, MODEL_NODE)],
        );
        let of_node = [
            ("minions", "Node", "node"),
            ("leases", "Lease", "lease/kube-node-lease"),
        ];
        let of_node = of_node.map(|(prefix, kind, id)| {
            copy(
                &stored(prefix, kind, api.get(&format!("{id}/{node}"))),
                &[(&node, MODEL_NODE)],
            )
        });
        Self {
            node: of_node.into(),
            project: Vec::new(),
            pod,
        }
    }
}
