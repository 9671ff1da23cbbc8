//! A control plane that holds many projects, and the faults that are staged on it.
//!
//! Once the system workloads run, the controllers and kubelets are stopped and objects are written directly, at
//! the size that real ones have. So nothing but the API server competes with what is measured.

use std::{fs, path::Path};

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::harness::{Api, Cluster, ControlPlane, NODES, Part, Programs, timestamp, until};

/// More than there are cores, since each mostly waits for the server.
const THREADS: usize = 8;
const PROJECTS_PER_NODE: usize = 30;
const IMAGE: &str = "registry.example/shop/web:1.42.0";
/// In seconds. A lease of this term needs no renewing.
pub const LONG_TERM: u32 = 1_000_000_000;
pub const LEADERS: [&str; 2] = ["kube-controller-manager", "kube-scheduler"];

/// Filling takes minutes, so etcd's data is kept for the next run.
pub fn start(programs: &Programs, name: &str, fill: impl FnOnce() -> ControlPlane) -> ControlPlane {
    let version = std::env::var("UNWEDGE_KUBE_VERSION").unwrap_or("default".into());
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{version}"));
    if !kept.exists() {
        eprintln!("Filling a control plane, to be kept in {}", kept.display());
        let unfinished = kept.with_added_extension("part");
        fs::create_dir_all(&unfinished).expect("the target folder is writable");
        fill().export_etcd(&unfinished);
        fs::rename(unfinished, &kept).expect("the target folder is writable");
    }
    let plane = ControlPlane::importing(programs, &kept);
    plane.start(Part::Etcd);
    plane.start(Part::ApiServer);
    until("the server has read all pods", || {
        plane
            .api
            .request(
                "GET",
                "/api/v1/pods?resourceVersion=0&labelSelector=none",
                None,
            )
            .is_ok()
    });
    renew_all(&plane.api);
    plane
}

/// A lease from before the API server started does not show that its holder is alive.
pub fn renew_all(api: &Api) {
    let leases = leases(api);
    in_parallel(leases.len(), |index| renew(api, &leases[index], LONG_TERM));
}

pub fn renew(api: &Api, lease: &str, term_seconds: u32) {
    api.patch(
        lease,
        json!({"spec": {"leaseDurationSeconds": term_seconds, "renewTime": timestamp(0)}}),
    );
}

pub fn name(project: usize) -> String {
    format!("project-{project:05}")
}

/// The leaders' leases, and then the nodes'.
pub fn leases(api: &Api) -> Vec<String> {
    let of_node = |node: &Value| format!("lease/kube-node-lease/{}", name_of(node));
    let leaders = LEADERS.map(|leader| format!("lease/kube-system/{leader}"));
    leaders
        .into_iter()
        .chain(api.list("nodes").iter().map(of_node))
        .collect()
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"]
        .as_str()
        .expect("an object has a name")
}

pub fn fill(programs: &Programs, projects: usize) -> ControlPlane {
    let cluster = Cluster::start(programs);
    let added = (NODES.len()..projects / PROJECTS_PER_NODE).map(|node| format!("node-{node}"));
    let nodes: Vec<String> = NODES.map(String::from).into_iter().chain(added).collect();
    nodes[NODES.len()..]
        .iter()
        .for_each(|node| cluster.add_node(node));
    until("every node runs its daemons", || {
        let runs_everywhere = |set: &Value| set["status"]["numberAvailable"] == nodes.len();
        cluster.list("daemonsets").iter().all(runs_everywhere) && cluster.is_healthy()
    });
    let Cluster { plane, kubelet } = cluster;
    plane.stop(Part::ControllerManager);
    plane.stop(Part::Scheduler);
    drop(kubelet);
    leases(&plane.api)
        .iter()
        .for_each(|lease| renew(&plane.api, lease, LONG_TERM));
    in_parallel(projects, |project| add_project(&plane.api, project, &nodes));
    plane
}

pub fn in_parallel(count: usize, work: impl Fn(usize) + Sync + Send) {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(THREADS)
        .build()
        .expect("threads");
    pool.install(|| (0..count).into_par_iter().for_each(work));
}

pub fn add_project(api: &Api, project: usize, nodes: &[String]) {
    let name = name(project);
    let post = |path: &str, object: Value| {
        api.request("POST", &format!("/api/v1/{path}"), Some(&object))
            .expect("an object is created")["metadata"]
            .take()
    };
    let post_inside = |plural: &str, object| post(&format!("namespaces/{name}/{plural}"), object);
    post("namespaces", json!({"metadata": {"name": name}}));
    for account in ["default", "builder", "deployer"] {
        post_inside("serviceaccounts", json!({"metadata": {"name": account}}));
    }

    let (modes, size) = (["ReadWriteOnce"], json!({"storage": "1Gi"}));
    let spec = json!({"accessModes": modes, "resources": {"requests": size}, "volumeName": name});
    let claim = post_inside(
        "persistentvolumeclaims",
        json!({"metadata": {"name": "data"}, "spec": spec}),
    );
    let spec = json!({
        "accessModes": modes, "capacity": size, "hostPath": {"path": format!("/data/{name}")},
        "claimRef": {"namespace": name, "name": "data", "uid": claim["uid"]},
    });
    post(
        "persistentvolumes",
        json!({"metadata": {"name": name}, "spec": spec}),
    );
    for bound in [format!("pvc/{name}/data"), format!("pv/{name}")] {
        api.patch_status(&bound, json!({"phase": "Bound"}));
    }

    let labels = json!({"app": "shop", "tier": "web", "release": "stable"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container()]}});
    let controller =
        json!({"metadata": {"name": "web"}, "spec": {"replicas": 3, "template": template}});
    let uid = post_inside("replicationcontrollers", controller)["uid"].take();
    let counts =
        json!({"replicas": 3, "readyReplicas": 3, "availableReplicas": 3, "observedGeneration": 1});
    api.patch_status(&format!("rc/{name}/web"), counts);
    let owner = json!({"apiVersion": "v1", "kind": "ReplicationController", "name": "web", "uid": uid, "controller": true});
    for replica in 0..3 {
        let metadata =
            json!({"name": format!("web-{replica}"), "labels": labels, "ownerReferences": [owner]});
        let spec = json!({"nodeName": nodes[(project * 3 + replica) % nodes.len()], "containers": [container()]});
        post_inside("pods", json!({"metadata": metadata, "spec": spec}));
        let running = json!({"running": {"startedAt": timestamp(0)}});
        api.patch_status(
            &format!("pod/{name}/web-{replica}"),
            pod_status(running, true),
        );
    }
}

fn container() -> Value {
    let setting =
        |n| json!({"name": format!("SETTING_{n}"), "value": format!("value-of-setting-{n}")});
    json!({
        "name": "web", "image": IMAGE, "ports": [{"containerPort": 8080}],
        "env": (0..10).map(setting).collect::<Vec<_>>(),
        "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "128Mi"}},
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}},
    })
}

fn pod_status(state: Value, ready: bool) -> Value {
    let conditions = [
        "PodReadyToStartContainers",
        "Initialized",
        "Ready",
        "ContainersReady",
        "PodScheduled",
    ]
    .map(|name| {
        let status = if ready || !name.ends_with("Ready") {
            "True"
        } else {
            "False"
        };
        json!({"type": name, "status": status, "lastTransitionTime": timestamp(0)})
    });
    // Soon after the API server's start, only a cause that cannot clear by itself is reported.
    let last = (!ready).then(|| json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}}));
    let container = json!({
        "name": "web", "ready": ready, "started": ready, "restartCount": if ready { 0 } else { 6 }, "state": state, "lastState": last, "image": IMAGE, "imageID": format!("registry.example/shop/web@sha256:{}", "ab".repeat(32)),
        "containerID": format!("cri-o://{}", "cd".repeat(32)),
    });
    json!({"phase": "Running", "conditions": conditions, "containerStatuses": [container]})
}

/// Takes away the account of DNS, and its pods. No controller runs, so its status still says that all is well.
pub fn break_dns(api: &Api) {
    api.delete("serviceaccount/kube-system/coredns");
    for pod in api
        .list("pods/kube-system")
        .iter()
        .map(name_of)
        .filter(|pod| pod.starts_with("coredns"))
    {
        api.try_delete(
            &format!("pod/kube-system/{pod}"),
            json!({"gracePeriodSeconds": 0}),
        )
        .expect("a pod is deleted");
    }
}

/// Makes one pod of the project crash, or run again. Its ReplicationController's status does not show it.
pub fn crash(api: &Api, project: &str, is_crashing: bool) {
    let state = match is_crashing {
        true => json!({"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 5m0s"}}),
        false => json!({"running": {"startedAt": timestamp(0)}}),
    };
    api.patch_status(
        &format!("pod/{project}/web-1"),
        pod_status(state, !is_crashing),
    );
}
