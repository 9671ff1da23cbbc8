//! Speed and cost on a cluster that holds still.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread::{scope, sleep},
    time::{Duration, Instant},
};

use crate::{
    Size, Stage,
    console::{Watched, header},
    harness::Api,
    process, projects,
    rivals::{self, Rivals},
    sheet::{Figure::*, millis, percentile, row, row_with_limit},
};

const RUNS: usize = 5;
const IDLE: Duration = Duration::from_secs(30);
/// Long enough for the watches of a view that was left to be closed, and for every lease to be renewed.
const CALM: Duration = Duration::from_secs(20);

/// From the start of the program to its verdict, in the console and in `check`.
pub fn verdicts(stage: &Stage, floor: Duration, is_broken: bool) {
    let (verdict_limit, check_share) = match stage.size {
        Size::Largest => (Duration::from_secs(1), 0.2),
        Size::Projects(5000..) => (floor.mul_f64(0.1), 0.5),
        Size::Projects(_) => (floor.mul_f64(0.5), 1.0),
    };
    let (mut frames, mut verdicts) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        let console = Watched::start(&stage.product(), "");
        frames.push(console.time_until_header(&["unwedge"]));
        verdicts.push(console.time_until_header(if is_broken {
            &["BLOCKED"]
        } else {
            &["STARTED", "READY"]
        }));
        // Otherwise the server would still be busy with this run's lists during the next.
        sleep((floor / 2).min(Duration::from_secs(3)));
    }
    row_with_limit("First frame", percentile(frames, 50), millis(50));
    row_with_limit(
        "Startup verdict",
        percentile(verdicts, 50),
        Time(verdict_limit),
    );

    let product = stage.product();
    let check = process::median_of(RUNS, || {
        process::run([product.command("check")], is_broken.into())
    });
    row_with_limit(
        "`check`",
        Time(check.time),
        Time(floor.mul_f64(check_share)),
    );
    row("`check`: memory", &[Mebibytes(check.peak_mib)]);
    if is_broken {
        let report = product
            .run("check -o json")
            .report()
            .has_roots(&["ServiceAccount/kube-system/coredns"]);
        assert!(
            report.to_string().contains("CrashLoopBackOff"),
            "the crashing pod was missed: {report}"
        );
    }
}

/// One console, kept open on a healthy cluster.
pub fn session(stage: &Stage) {
    let api = &stage.plane.api;
    let product = stage.product();
    let console = Watched::start(&product, "");
    let id = console.terminal.id();
    console.time_until_header(&["READY"]);

    let change = |project| {
        projects::crash(api, &projects::name(project), true);
        let shown = console.wait_until("the crash", |screen| header(screen).contains("DEGRADED"));
        projects::crash(api, &projects::name(project), false);
        console.time_until_header(&["READY"]);
        sleep(Duration::from_millis(300));
        shown
    };
    row_with_limit(
        "A pod's crash to the screen, slowest of 10",
        percentile((0..10).map(change).collect(), 100),
        millis(250),
    );

    for (key, title) in [
        ("3", "Controllers"),
        ("4", "Accounts"),
        ("5", "Machines"),
        ("6", "Volumes"),
        ("2", "Namespaces"),
    ] {
        console.open(key, title);
    }
    let keys = console.time_keys(|pressed| pressed < 300);
    row_with_limit(
        "Key to frame, 99th percentile",
        percentile(keys, 99),
        millis(16),
    );
    row_with_limit(
        "Peak memory, all views visited",
        Mebibytes(process::peak_mib(id)),
        Mebibytes(if stage.size == Size::Largest {
            200.0
        } else {
            80.0
        }),
    );
    // Its heartbeats are more writes than an API server on a small machine takes.
    if stage.size == Size::Largest {
        return;
    }

    console.terminal.press("1");
    with_heartbeats(api, || {
        sleep(CALM);
        console.time_until_header(&["READY"]);
        let (before, asked) = (console.terminal.written().len(), product.requests().len());
        row_with_limit(
            "Idle: CPU",
            Percent(process::cpu_percent(id, IDLE)),
            Percent(0.5),
        );
        let bytes = (console.terminal.written().len() - before) as f64;
        row_with_limit(
            "Idle: bytes to the terminal",
            PerSecond(bytes / IDLE.as_secs_f64()),
            PerSecond(100.0),
        );
        row(
            "Idle: requests",
            &[PerSecond(
                (product.requests().len() - asked) as f64 / IDLE.as_secs_f64(),
            )],
        );
    });
}

/// Renews each leader's lease of 15 s every 2 s, and each node's of 40 s every 10 s, as a running cluster does.
fn with_heartbeats(api: &Api, measure: impl FnOnce()) {
    let (leases, is_over) = (projects::leases(api), AtomicBool::new(false));
    let (leaders, nodes) = leases.split_at(projects::LEADERS.len());
    let renew = |leases: &[String], term: u32, period: Duration| {
        let mut due = Instant::now();
        for lease in leases
            .iter()
            .cycle()
            .take_while(|_| !is_over.load(Ordering::Relaxed))
        {
            projects::renew(api, lease, term);
            due += period.div_f64(leases.len() as f64);
            sleep(due.saturating_duration_since(Instant::now()));
        }
    };
    scope(|scope| {
        scope.spawn(|| renew(leaders, 15, Duration::from_secs(2)));
        scope.spawn(|| renew(nodes, 40, Duration::from_secs(10)));
        measure();
        is_over.store(true, Ordering::Relaxed);
    });
    leases
        .iter()
        .for_each(|lease| projects::renew(api, lease, projects::LONG_TERM));
}

/// Reading what `kubectl get -o yaml` printed.
pub fn dump(stage: &Stage, rivals: &Rivals) {
    let product = stage.product();
    let yaml = rivals
        .kubectl(&stage.plane)
        .run(&format!("{} -o yaml", rivals::get_all()))
        .exits(0)
        .stdout;
    product.write("dump.yaml", &yaml);
    let line = "check --from dump.yaml";
    let exit_code = product
        .run(line)
        .code
        .filter(|code| *code != 2)
        .expect("the dump is read");
    let cost = process::median_of(3, || process::run([product.command(line)], exit_code));
    let name = format!("`check --from` a YAML list of {} MiB", yaml.len() >> 20);
    row(&name, &[Time(cost.time), Mebibytes(cost.peak_mib)]);
}
