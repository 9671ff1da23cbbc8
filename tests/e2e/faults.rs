//! The console outlasts faults of the server and of the line, and afterwards says what a fresh `check` says.

use std::fs;
use std::thread::scope;
use std::time::Duration;

use serde_json::json;

use crate::harness::{self, Cluster, Part, PodFault, Product, Scope, Terminal, pod};

/// A console on a cluster whose trouble the test turns on and off.
struct Watcher<'a> {
    cluster: &'a Cluster,
    console: Terminal,
    product: Product,
}

fn header(screen: &str) -> &str {
    screen.lines().next().unwrap_or_default()
}

fn is_live(screen: &str) -> bool {
    header(screen).contains("· live")
}

impl<'a> Watcher<'a> {
    fn start(cluster: &'a Cluster, product: Product) -> Self {
        Self { cluster, console: product.terminal("", 160, 48), product }
    }

    /// Starts the console, and waits until it finds the cluster ready.
    fn open(cluster: &'a Cluster, product: Product) -> Self {
        let watcher = Self::start(cluster, product);
        watcher
            .console
            .wait_until("a ready cluster", |screen| is_live(screen) && header(screen).contains("READY"));
        watcher
    }

    /// Gives the cluster a fault that shows under this name.
    fn crash(&self, name: &str) {
        self.cluster.kubelet.afflict(&format!("shop/{name}"), PodFault::CrashLoop("no database".into()));
        self.cluster.apply(pod(&format!("shop/{name}"), json!({"nodeName": "node-a"})));
        self.cluster
            .await_object(&format!("pod/shop/{name}"), |pod| pod.to_string().contains("CrashLoopBackOff"));
    }

    fn mend(&self, name: &str) {
        self.cluster.try_delete(&format!("pod/shop/{name}"), json!({"gracePeriodSeconds": 0})).unwrap();
    }

    #[track_caller]
    fn await_stale(&self) {
        self.console.wait_until("that it is stale", |screen| header(screen).contains("stale"));
    }

    /// Waits until the console is live and shows the verdict and findings of `check`, which has of the crashing
    /// pods exactly these.
    #[track_caller]
    fn agrees_with_check(&self, crashing: &[&str]) {
        let product = self.cluster.product();
        self.console.wait_until(&format!("what `check` says, with {crashing:?}"), |screen| {
            if !is_live(screen) || !crashing.iter().all(|name| screen.contains(name)) {
                return false;
            }
            let report = product.run("check -o json").report();
            let names = [report.objects("blocker"), report.objects("warning")].concat();
            let names: Vec<&str> = names.iter().filter_map(|object| object.rsplit('/').next()).collect();
            let is_pod = |word: &&str| word.starts_with("crash-");
            let mut shown = screen.split(|c: char| !c.is_alphanumeric() && c != '-').filter(is_pod);
            header(screen).contains(&report.verdict().to_uppercase())
                && names.iter().all(|name| screen.contains(name))
                && names.iter().copied().filter(is_pod).eq(crashing.iter().copied())
                && shown.all(|name| crashing.contains(&name))
        });
    }
}

#[test]
fn twenty_outages_leave_no_connections_behind() {
    let Some(cluster) = harness::exclusive() else { return };
    let proxy = cluster.plane.proxy();
    let watcher = Watcher::open(&cluster, cluster.product().through(&proxy));
    let connections = proxy.connections_open();
    for outage in 1..=20 {
        // A real restart takes seconds, so most outages are made by the proxy. The benchmark makes twenty.
        let is_real = outage % 10 == 0;
        if is_real {
            cluster.plane.stop(Part::ApiServer)
        } else {
            proxy.reject_connections()
        }
        watcher.console.wait_until("the outage", |screen| header(screen).contains("no connection"));
        if outage == 1 {
            watcher.crash("crash-meanwhile");
        }
        proxy.heal();
        cluster.plane.start(Part::ApiServer);
        watcher.console.wait_until("the return", is_live);
    }
    watcher.agrees_with_check(&["crash-meanwhile"]);
    harness::until("the old connections are closed", || proxy.connections_open() < 2 * connections);
    watcher.mend("crash-meanwhile");
    watcher.agrees_with_check(&[]);
}

#[test]
fn a_line_that_goes_silent_is_noticed_and_replaced() {
    let Some(cluster) = harness::exclusive() else { return };
    let proxy = cluster.plane.proxy();
    let watcher = Watcher::open(&cluster, cluster.product().through(&proxy));
    proxy.go_silent();
    watcher.crash("crash-unheard");
    watcher.await_stale();
    // What was open stays mute for good, as behind a firewall that has forgotten it.
    proxy.strand_connections();
    proxy.heal();
    watcher.agrees_with_check(&["crash-unheard"]);
    watcher.mend("crash-unheard");
}

#[test]
fn what_a_restored_etcd_has_forgotten_leaves_the_screen() {
    let Some(cluster) = harness::exclusive() else { return };
    let backup = cluster.plane.save_etcd();
    let watcher = Watcher::open(&cluster, cluster.product());
    watcher.crash("crash-forgotten");
    watcher.agrees_with_check(&["crash-forgotten"]);
    cluster.plane.restore_etcd(&backup);
    watcher.crash("crash-later");
    watcher.agrees_with_check(&["crash-later"]);
    watcher.mend("crash-later");
}

#[test]
fn an_expired_certificate_is_replaced_by_the_next_login() {
    let Some(cluster) = harness::exclusive() else { return };
    let kubeconfig = cluster.plane.kubeconfig_for_expired_certificate("dana", "system:masters");
    let product = cluster.product().kubeconfig(&kubeconfig);
    let watcher = Watcher::start(&cluster, product);
    watcher.console.wait_for("credentials rejected");
    fs::copy(cluster.plane.kubeconfig_for_certificate("dana", "system:masters"), kubeconfig).unwrap();
    watcher.agrees_with_check(&[]);
}

#[test]
fn a_token_that_lapses_is_fetched_again_from_its_plugin() {
    let Some(cluster) = harness::exclusive() else { return };
    let metadata = json!({"namespace": "default", "name": "operator"});
    cluster.apply(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));
    cluster.apply(json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "operator"},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "operator"}],
    }));
    let path = format!("{}/token", cluster.path("sa/default/operator"));
    let issued = cluster.request("POST", &path, Some(&json!({"spec": {}}))).unwrap();
    let exec =
        json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "cat", "args": ["credential"]});
    let product = cluster
        .product()
        .kubeconfig(cluster.plane.kubeconfig_with(cluster.plane.address(), &json!({"exec": exec})));
    product.write("credential", json!({"status": {"token": issued["status"]["token"]}}).to_string());
    let watcher = Watcher::open(&cluster, product);

    cluster.delete("sa/default/operator");
    watcher.await_stale();
    cluster.delete("clusterrolebinding/operator");
    watcher.crash("crash-unseen");
    watcher
        .product
        .write("credential", json!({"status": {"token": cluster.plane.token("admin")}}).to_string());
    watcher.agrees_with_check(&["crash-unseen"]);
    watcher.mend("crash-unseen");
}

#[test]
fn a_kind_is_followed_as_it_comes_outruns_its_watch_and_goes() {
    const DEFINITION: &str = "crd/machines.cluster.x-k8s.io";
    let Some(cluster) = harness::exclusive() else { return };
    let product = cluster.product();
    let watcher = Watcher::open(&cluster, product);
    let add_machine = |name: &str| {
        let metadata = json!({"namespace": "default", "name": name});
        cluster.apply(
            json!({"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Machine", "metadata": metadata}),
        );
        watcher.console.wait_for(name);
    };
    let lists = || {
        watcher
            .product
            .reads()
            .iter()
            .filter(|read| read.verb == "list" && read.resource == "machines")
            .count()
    };
    watcher.console.press("5");
    cluster.define("cluster.x-k8s.io/v1beta1", "Machine", Scope::Namespaced);
    add_machine("first-machine");

    // A changed definition gets a new cache, which answers 410 Gone to a watch from before its time.
    let listed = lists();
    cluster.patch(DEFINITION, json!({"spec": {"names": {"shortNames": ["ma"]}}}));
    harness::until("the machines are listed again", || lists() > listed);
    add_machine("second-machine");

    cluster.delete(DEFINITION);
    cluster.await_gone(DEFINITION);
    watcher.console.wait_until("no machine", |screen| !screen.contains("-machine"));
    watcher.console.press("1");
    watcher.agrees_with_check(&[]);
}

#[test]
fn on_a_slow_line_the_startup_verdict_comes_first() {
    let Some(cluster) = harness::exclusive() else { return };
    let proxy = cluster.plane.proxy();
    proxy.set_latency(Duration::from_millis(150));
    proxy.set_bandwidth(1_000_000 / 8);
    let watcher = Watcher::start(&cluster, cluster.product().through(&proxy));
    watcher.console.wait_until("the startup verdict alone", |screen| header(screen).contains("STARTED"));
    watcher.agrees_with_check(&[]);
}

#[test]
fn keys_work_in_a_storm_and_the_console_catches_up() {
    let Some(cluster) = harness::exclusive() else { return };
    let watcher = Watcher::open(&cluster, cluster.product());
    scope(|scope| {
        for namespace in ["default", "kube-public", "kube-flannel", "shop"] {
            let cluster = &*cluster;
            let label = move |value| {
                cluster.patch(
                    &format!("namespace/{namespace}"),
                    json!({"metadata": {"labels": {"storm": value}}}),
                )
            };
            scope.spawn(move || {
                (0..500)
                    .map(|n| json!(n.to_string()))
                    .chain([json!(null)])
                    .for_each(|value| drop(label(value)))
            });
        }
        watcher.console.press("2");
        watcher.console.wait_for("kube-node-lease");
        watcher.console.press("1");
        watcher.crash("crash-in-storm");
    });
    watcher.agrees_with_check(&["crash-in-storm"]);
    watcher.mend("crash-in-storm");
}
