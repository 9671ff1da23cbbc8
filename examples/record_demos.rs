//! Records the files of `unwedge demo` on a real control plane.
//!
//! `cargo build && cargo run --example record_demos [NAME…]`. A recording holds only what the rules asked
//! for, so record again when they have learned to ask for more.

#[path = "../tests/harness/mod.rs"]
pub mod harness;

use std::{fs::File, io::Write, path::Path, process::Command, thread::sleep, time::Duration};

use harness::{Cluster, Product, Programs, Running, Scope};
use serde_json::{Value, json};

type Script = fn(&Take);

const DEMOS: [(&str, Script); 5] = [
    ("projects-deleted", projects_deleted),
    ("controller-forbidden", controller_forbidden),
    ("claim-in-use", claim_in_use),
    ("machine-stuck", machine_stuck),
    ("microshift-deadlock", microshift_deadlock),
];

const REAL: &str = "Recorded on a real etcd, API server, controller manager and scheduler. A script played the kubelets.";
const ALLOCATOR: &str = "namespace-security-allocation-controller";
/// Leaves a stretch of the recording before and after each event, for the replay.
const PAUSE: Duration = Duration::from_secs(4);

fn main() {
    let chosen: Vec<String> = std::env::args().skip(1).collect();
    let programs = Programs::for_tests().expect("the programs of a control plane");
    // Cargo puts examples in a folder beside the program.
    let program = std::env::current_exe()
        .unwrap()
        .parent()
        .unwrap()
        .with_file_name("unwedge");
    for (name, script) in DEMOS
        .into_iter()
        .filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|it| it == name))
    {
        println!("recording {name}");
        let cluster = Cluster::start(programs);
        let product = Product::at(&program).on(&cluster.plane);
        // As `unwedge demo` does, so that the rules ask here for what they will ask for there.
        product.write(
            "config/unwedge/config.toml",
            "[overdue]\ndefault = \"20s\"\n",
        );
        let take = Take { cluster, product };
        script(&take);
        let destination =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("assets/demos/{name}.unwedge"));
        std::fs::copy(take.product.path("take"), destination).unwrap();
    }
}

struct Take {
    cluster: Cluster,
    product: Product,
}

impl Take {
    fn roll(&self, flags: &str, notes: &[&str]) -> Running {
        let notes = notes
            .iter()
            .chain([&REAL])
            .flat_map(|note| ["--note", note]);
        let mut recorder = self.product.spawn(&format!(
            "record take --overwrite {flags} {}",
            shlex::try_join(notes).unwrap()
        ));
        recorder.wait_for("Recording");
        sleep(PAUSE);
        recorder
    }

    /// Stops once the recorder has reported this object as the end of a chain.
    fn cut_after(&self, mut recorder: Running, cause: &str) {
        recorder.wait_for(cause);
        sleep(PAUSE * 2);
        recorder.signal("INT");
        print!("{}", recorder.finish().exits(0).stderr);
    }

    /// An account of `openshift-infra`, with its role and binding.
    fn infra_controller(&self, account: &str) {
        self.cluster.apply(format!(
            "
            apiVersion: v1
            kind: ServiceAccount
            metadata: {{namespace: openshift-infra, name: {account}}}
            ---
            apiVersion: rbac.authorization.k8s.io/v1
            kind: ClusterRole
            metadata: {{name: 'system:openshift:controller:{account}'}}
            rules: [{{apiGroups: [''], resources: [namespaces], verbs: [get, list, watch, update, patch]}}]
            ---
            apiVersion: rbac.authorization.k8s.io/v1
            kind: ClusterRoleBinding
            metadata: {{name: 'system:openshift:controller:{account}'}}
            roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'system:openshift:controller:{account}'}}
            subjects: [{{kind: ServiceAccount, namespace: openshift-infra, name: {account}}}]
            "
        ));
    }

    /// Does the allocator's work for the namespaces that exist.
    fn allocate_ranges(&self) {
        for (index, namespace) in self.cluster.list("namespaces").iter().enumerate() {
            let range = format!("{}/10000", 1_000_000_000 + index * 10_000);
            let annotations = json!({"openshift.io/sa.scc.uid-range": range, "openshift.io/sa.scc.mcs": format!("s0:c{},c0", index + 1)});
            let name = namespace["metadata"]["name"].as_str().unwrap();
            self.cluster.patch(
                &format!("namespace/{name}"),
                json!({"metadata": {"annotations": annotations}}),
            );
        }
    }
}

fn projects_deleted(take: &Take) {
    let cluster = &take.cluster;
    cluster.define("config.openshift.io/v1", "ClusterVersion", Scope::Cluster);
    cluster.define("logs.example.com/v1", "Archive", Scope::Namespaced);
    let projects = ["shop", "log-operator", "openshift-infra"];
    projects
        .iter()
        .for_each(|project| cluster.namespace(project));
    [ALLOCATOR, "build-controller", "deployer-controller"]
        .iter()
        .for_each(|account| take.infra_controller(account));
    cluster.running_deployment("log-operator/archiver", 1, json!({}));
    cluster.apply(
        "
        apiVersion: config.openshift.io/v1
        kind: ClusterVersion
        metadata: {name: version}
        status: {desired: {version: 4.21.0}}
        ---
        apiVersion: logs.example.com/v1
        kind: Archive
        metadata: {namespace: openshift-infra, name: audit, finalizers: [logs.example.com/flush]}
        ",
    );
    take.allocate_ranges();
    let recorder = take.roll("", &[
        "Someone deleted all projects. The operator that must release one object went with them.",
        "Staged: OpenShift's ClusterVersion, ServiceAccounts and UID ranges, and the operator. No OpenShift controller ran.",
    ]);
    projects
        .iter()
        .for_each(|project| cluster.delete(&format!("namespace/{project}")));
    cluster.await_mention("namespaces", "logs.example.com/flush");
    take.cut_after(recorder, "flush");
}

fn controller_forbidden(take: &Take) {
    let recorder = take.roll(
        "",
        &["A clean-up of RBAC took a controller's binding. It showed when the DNS pods were evicted."],
    );
    take.cluster
        .delete("clusterrolebinding/system:controller:replicaset-controller");
    sleep(PAUSE);
    take.cluster
        .delete_all("pods/kube-system?labelSelector=k8s-app=kube-dns");
    take.cut_after(recorder, "replicaset-controller");
}

fn claim_in_use(take: &Take) {
    take.cluster.bound_claim("shop/orders", "Delete");
    take.cluster
        .running_pod_with_claim("shop/orders-db", "orders");
    let recorder = take.roll(
        "",
        &[
            "A PVC was deleted while a database used it. The PV will be destroyed when the pod stops.",
            "Staged: the PV. No storage driver ran.",
        ],
    );
    take.cluster.delete("pvc/shop/orders");
    take.cut_after(recorder, "orders-db");
}

fn machine_stuck(take: &Take) {
    let (cluster, machine) = (
        &take.cluster,
        "machines.machine.openshift.io/openshift-machine-api/worker-b",
    );
    cluster.define("machine.openshift.io/v1beta1", "Machine", Scope::Namespaced);
    cluster.namespace("openshift-machine-api");
    cluster.running_deployment(
        "openshift-machine-api/machine-api-controllers",
        1,
        json!({"nodeName": "node-a"}),
    );
    cluster.running_deployment(
        "shop/payments",
        1,
        json!({"nodeSelector": {"kubernetes.io/hostname": "node-b"}}),
    );
    for letter in ["a", "b", "c"] {
        cluster.apply(format!(
            "
            apiVersion: machine.openshift.io/v1beta1
            kind: Machine
            metadata: {{namespace: openshift-machine-api, name: worker-{letter}, finalizers: [machine.machine.openshift.io]}}
            status: {{phase: Running, nodeRef: {{kind: Node, name: node-{letter}}}}}
            "
        ));
    }
    cluster.apply(
        "
        apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {namespace: shop, name: payments}
        spec: {minAvailable: 1, selector: {matchLabels: {app: payments}}}
        ",
    );
    cluster.await_object("pdb/shop/payments", |budget| {
        budget["status"]["currentHealthy"] == 1
    });
    let recorder = take.roll("", &[
        "A machine was deleted, and its node cannot be drained.",
        "Staged: the machines, and the cordon and status that their controller would write. No machine controller ran.",
    ]);
    cluster.delete(machine);
    cluster.patch("node/node-b", json!({"spec": {"unschedulable": true}}));
    cluster.patch_status(machine, json!({"phase": "Deleting"}));
    take.cut_after(recorder, "PodDisruptionBudget");
}

fn microshift_deadlock(take: &Take) {
    const INSTALLER: &str = "infrastructure-services-manager";
    let cluster = &take.cluster;
    cluster.namespace("openshift-infra");
    take.infra_controller(ALLOCATOR);
    let metadata = json!({"namespace": "kube-public", "name": "microshift-version"});
    let data = json!({"major": "4", "minor": "21", "patch": "0"});
    cluster.apply(
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}),
    );
    take.allocate_ranges();
    cluster.apply(
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "openshift-service-ca"}}),
    );
    cluster.await_object("namespace/openshift-service-ca", Value::is_object);

    // Opened for reading too, a named pipe does not wait for its reader.
    let pipe = take.product.path("journal");
    assert!(
        Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    let journal = File::options().read(true).write(true).open(pipe).unwrap();
    let log = |service: &str, level: char, message: &str| {
        let now = jiff::Timestamp::now();
        let header = format!(
            "{service} {level}{} 2314 run.go:1]",
            now.strftime("%m%d %T%.6f")
        );
        writeln!(
            &journal,
            "{now:.0} edge microshift[2314]: {header} {message}"
        )
        .unwrap();
    };
    let announce = |service: &str, news: &str| {
        log(
            service,
            'I',
            &format!("\"SERVICE {news}\" service=\"{service}\""),
        )
    };
    log("???", 'I', r#""Version" microshift="4.21.0""#);
    log("???", 'I', r#""MICROSHIFT STARTING""#);
    let recorder = take.roll(
        "--journal journal",
        &[
            "MicroShift restarts and finds a namespace without a UID range.",
            "Staged: the journal, written in MicroShift's format, and its objects. No MicroShift ran.",
        ],
    );
    let rounds: [(&[&str], u64); 5] = [
        (
            &["network-configuration", "etcd", "sysconfwatch-controller"],
            2,
        ),
        (&["kube-apiserver"], 5),
        (
            &[
                "kube-scheduler",
                "kube-controller-manager",
                "openshift-crd-manager",
            ],
            3,
        ),
        (
            &["route-controller-manager", "openshift-default-scc-manager"],
            2,
        ),
        (&["microshift-mdns-controller"], 0),
    ];
    for (services, seconds) in rounds {
        services
            .iter()
            .for_each(|service| announce(service, "STARTING"));
        sleep(Duration::from_secs(seconds));
        services
            .iter()
            .for_each(|service| announce(service, "READY"));
    }
    announce(INSTALLER, "STARTING");
    sleep(Duration::from_secs(10));
    let no_range = r#"error fetching namespace \"openshift-service-ca\": unable to find annotation openshift.io/sa.scc.uid-range"#;
    log(
        "kube-apiserver",
        'E',
        &format!("\"failed to mutate object for PSA using SCC\" err=\"{no_range}\""),
    );
    sleep(PAUSE);
    let failure = format!(
        "\"SERVICE FAILED - stopping MicroShift\" err=\"context deadline exceeded\" service=\"{INSTALLER}\""
    );
    log(INSTALLER, 'E', &failure);
    take.cut_after(recorder, INSTALLER);
}
