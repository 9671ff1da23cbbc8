//! The console outlasts faults of the server and of the line, and afterwards says what a fresh `check` says.

mod answers;
mod credentials;
mod line;
mod server;

use serde_json::json;

use crate::harness::{Cluster, PodFault, Product, Terminal, pod};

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
        Self {
            cluster,
            console: product.terminal("", 160, 48),
            product,
        }
    }

    /// Starts the console, and waits until it finds the cluster ready.
    fn open(cluster: &'a Cluster, product: Product) -> Self {
        let watcher = Self::start(cluster, product);
        watcher.console.wait_until("a ready cluster", |screen| {
            is_live(screen) && header(screen).contains("READY")
        });
        watcher
    }

    /// Gives the cluster a fault that shows under this name.
    fn crash(&self, name: &str) {
        self.cluster.kubelet.afflict(
            &format!("shop/{name}"),
            PodFault::CrashLoop("no database".into()),
        );
        self.cluster
            .apply(pod(&format!("shop/{name}"), json!({"nodeName": "node-a"})));
        self.cluster
            .await_object(&format!("pod/shop/{name}"), |pod| {
                pod.to_string().contains("CrashLoopBackOff")
            });
    }

    fn mend(&self, name: &str) {
        self.cluster
            .try_delete(
                &format!("pod/shop/{name}"),
                json!({"gracePeriodSeconds": 0}),
            )
            .unwrap();
    }

    #[track_caller]
    fn await_stale(&self) {
        self.console.wait_until("that it is stale", |screen| {
            header(screen).contains("stale")
        });
    }

    /// Waits until the console is live and shows the verdict and findings of `check`, which has of the crashing
    /// pods exactly these.
    #[track_caller]
    fn agrees_with_check(&self, crashing: &[&str]) {
        let product = self.cluster.product();
        self.console
            .wait_until(&format!("what `check` says, with {crashing:?}"), |screen| {
                if !is_live(screen) || !crashing.iter().all(|name| screen.contains(name)) {
                    return false;
                }
                let report = product.run("check -o json").report();
                let names = [report.objects("blocker"), report.objects("warning")].concat();
                let names: Vec<&str> = names
                    .iter()
                    .filter_map(|object| object.rsplit('/').next())
                    .collect();
                let is_pod = |word: &&str| word.starts_with("crash-");
                let mut shown = screen
                    .split(|c: char| !c.is_alphanumeric() && c != '-')
                    .filter(is_pod);
                header(screen).contains(&report.verdict().to_uppercase())
                    && names.iter().all(|name| screen.contains(name))
                    && names
                        .iter()
                        .copied()
                        .filter(is_pod)
                        .eq(crashing.iter().copied())
                    && shown.all(|name| crashing.contains(&name))
            });
    }
}
