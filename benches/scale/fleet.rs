//! Many contexts, and `serve` over time. All contexts lead to one control plane, which shares the machine's cores.

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::harness::{Cluster, Exporter, Part, PodFault, Product, Programs, deployment, until};
use crate::process;
use crate::sheet::Figure::{Count, Mebibytes, Percent, Time};
use crate::sheet::{heading, millis, percentile, row, row_with_limit};

const CONTEXTS: usize = 200;
const SILENT: usize = 20;
/// How many contexts the one `serve` follows.
const FOLLOWED: usize = 50;
const SOAK: Duration = Duration::from_secs(3600);
const BETWEEN_RESTARTS: Duration = Duration::from_secs(300);

pub fn check(programs: &Programs) {
    heading(&format!("{CONTEXTS} contexts, {SILENT} of them silent"));
    let cluster = Cluster::start(programs);
    let silent = cluster.plane.proxy();
    silent.go_silent();
    let address = |index| {
        if index % (CONTEXTS / SILENT) == 0 {
            silent.address()
        } else {
            cluster.plane.address()
        }
    };
    let contexts: Vec<_> = (0..CONTEXTS)
        .map(|index| (format!("edge-{index:03}"), address(index)))
        .collect();
    let product = Product::offline();
    let path = product.write(
        "fleet.kubeconfig",
        cluster.plane.kubeconfig_of_fleet(&contexts),
    );
    let product = product.kubeconfig(path);
    // With room to finish, so that a miss is measured.
    let line = "check --contexts * --timeout 2m";
    product
        .run(line)
        .exits(1)
        .says(&format!("{SILENT} blocked, {} ready", CONTEXTS - SILENT));
    let (before, cost) = (
        process::children_cpu(),
        process::median_of(3, || process::run([product.command(line)], 1)),
    );
    row(
        "`check`: its own CPU time",
        &[Time((process::children_cpu() - before) / 3)],
    );
    row_with_limit("`check`", Time(cost.time), millis(10_000));
    row_with_limit(
        "`check`: memory",
        Mebibytes(cost.peak_mib),
        Mebibytes(300.0),
    );

    let answering = contexts
        .iter()
        .filter(|(_, at)| *at == cluster.plane.address())
        .take(FOLLOWED);
    let names: Vec<&str> = answering.map(|(name, _)| name.as_str()).collect();
    let exporter = Exporter::start(&product, &format!("--contexts {}", names.join(",")));
    until("all are ready", || {
        exporter.metrics().matches("verdict=\"ready\"} 1").count() == FOLLOWED
    });
    sleep(Duration::from_secs(10));
    let id = exporter.process.id();
    let files = std::fs::read_dir(format!("/proc/{id}/fd"))
        .expect("Linux")
        .count();
    let idle = Percent(process::cpu_percent(id, Duration::from_secs(10)));
    row(
        &format!("`serve` on {FOLLOWED} contexts: memory, open files, idle CPU"),
        &[Mebibytes(process::resident_mib(id)), Count(files), idle],
    );
}

/// An hour in which namespaces with crashing pods come and go, and the API server is killed every five minutes.
pub fn soak(programs: &Programs) {
    heading("`serve` through an hour of churn");
    let cluster = Cluster::start(programs);
    let exporter = Exporter::start(&cluster.product(), "");
    let is_ready = || exporter.shows(&["unwedge_verdict", "\"ready\""]);
    let (started, mut restarts, mut rounds) = (Instant::now(), 0, 0);
    let (mut memory, mut delays) = (Vec::new(), Vec::new());
    while started.elapsed() < SOAK {
        let namespace = cluster.own_namespace();
        cluster.kubelet.afflict(
            &format!("{namespace}/"),
            PodFault::CrashLoop("panic: out of ideas".into()),
        );
        cluster.apply(deployment(&format!("{namespace}/web"), 3, json!({})));
        until("the crash shows", || {
            exporter.shows(&["unwedge_finding", &namespace])
        });
        cluster.delete(&format!("namespace/{namespace}"));
        cluster.await_gone(&format!("namespace/{namespace}"));
        cluster.kubelet.cure(&namespace);
        rounds += 1;
        if started.elapsed() > BETWEEN_RESTARTS * restarts {
            until("the cluster is ready", is_ready);
            delays.push(time_a_fault(&cluster, &exporter));
            memory.push(Mebibytes(process::resident_mib(exporter.process.id())));
            cluster.plane.stop(Part::ApiServer);
            until("the outage shows", || {
                exporter.shows(&["unwedge_finding", "kube-apiserver"])
            });
            cluster.plane.start(Part::ApiServer);
            restarts += 1;
        }
    }
    row(
        "Namespaces that came and went, restarts of the API server",
        &[Count(rounds), Count(restarts as usize)],
    );
    row("Memory, every five minutes", &memory);
    row_with_limit(
        "A fault to `/metrics`, slowest",
        percentile(delays, 100),
        millis(2000),
    );
}

fn time_a_fault(cluster: &Cluster, exporter: &Exporter) -> Duration {
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"namespace": "kube-system", "name": "coredns"}});
    cluster.delete("serviceaccount/kube-system/coredns");
    let deleted = Instant::now();
    until("the fault shows", || {
        exporter.shows(&["unwedge_finding", "account-missing"])
    });
    let delay = deleted.elapsed();
    cluster.apply(account);
    delay
}
