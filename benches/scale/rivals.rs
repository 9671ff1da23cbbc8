//! What `unwedge` is measured against: curl, kubectl and k9s.

use std::{process::Command, time::Duration};

use crate::{
    console::Watched,
    harness::{ControlPlane, Product, Programs},
    process::{self, Cost},
    sheet::{Figure::*, row},
};

const KINDS: [&str; 6] = [
    "namespaces",
    "serviceaccounts",
    "persistentvolumeclaims",
    "replicationcontrollers",
    "pods",
    "nodes",
];

pub struct Rivals(Programs);

impl Rivals {
    pub fn install() -> Self {
        let installed = Programs::install_packages("rivals", &["k9s", "kubernetes-client=1.34"]);
        Self(installed.expect("micromamba, mamba or conda, to install k9s and kubectl"))
    }

    pub fn kubectl(&self, plane: &ControlPlane) -> Product {
        Product::at(self.0.path("kubectl")).on(plane)
    }

    pub fn measure(&self, plane: &ControlPlane) {
        let compact = floor(plane, "?pretty=false", 3);
        row("The floor without indentation", &[Time(compact)]);
        let Cost { time, peak_mib } = process::run([self.kubectl(plane).command(&get_all())], 0);
        row("kubectl", &[Time(time), Mebibytes(peak_mib)]);

        let k9s = Product::at(self.0.path("k9s")).on(plane);
        k9s.write(
            "config/k9s/config.yaml",
            "k9s:\n  skipLatestRevCheck: true\n",
        );
        let console = Watched::start(&k9s, "--all-namespaces --command pods --splashless");
        let time = console.time_until("its pod list", |screen| screen.contains("kube-flannel-ds"));
        let idle = process::cpu_percent(console.terminal.id(), Duration::from_secs(10));
        row(
            "k9s: pod list, memory, idle CPU",
            &[
                Time(time),
                Mebibytes(process::peak_mib(console.terminal.id())),
                Percent(idle),
            ],
        );
    }
}

pub fn get_all() -> String {
    format!("get {} --all-namespaces", KINDS.join(","))
}

/// The time that curl takes to fetch the six lists. The API server indents its JSON for curl unless told not to.
pub fn floor(plane: &ControlPlane, query: &str, runs: usize) -> Duration {
    let fetch = |kind| {
        let mut curl = Command::new("curl");
        curl.args([
            "--silent",
            "--fail",
            "--insecure",
            "--noproxy",
            "*",
            "--oauth2-bearer",
            &plane.token("admin"),
        ]);
        curl.arg(format!("https://{}/api/v1/{kind}{query}", plane.address()));
        curl
    };
    process::median_of(runs, || process::run(KINDS.map(fetch), 0)).time
}
