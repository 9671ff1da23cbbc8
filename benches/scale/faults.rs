//! Speed and cost while the cluster or the line to it is in trouble.

use std::{
    thread::{scope, sleep},
    time::{Duration, Instant},
};

use serde_json::json;

use crate::{
    Stage,
    console::{Watched, header},
    harness::Part,
    process, projects,
    sheet::{Figure::*, millis, percentile, row, row_with_limit},
};

const RESTARTS: usize = 20;
const STORM_CHANGES: usize = 20_000;
const STORM_RATE: u32 = 1000;
pub const DELETED: usize = 500;

fn is_live(screen: &str) -> bool {
    header(screen).contains("· live")
}

pub fn bad_line(stage: &Stage) {
    let proxy = stage.plane.proxy();
    let product = stage.product().through(&proxy);
    proxy.set_latency(Duration::from_millis(150));
    proxy.set_bandwidth(1_000_000 / 8);
    let console = Watched::start(&product, "");
    let (started, ready) = (
        console.time_until_header(&["STARTED", "READY"]),
        console.time_until_header(&["READY"]),
    );
    row(
        "At 300 ms and 1 Mbit/s: startup verdict, all the rest",
        &[Time(started), Time(ready)],
    );

    proxy.go_silent();
    row_with_limit(
        "A silent line is noticed",
        Time(console.wait_until("stale data", |screen| !is_live(screen))),
        millis(15_000),
    );
    let first_frame = Watched::start(&product, "").time_until_header(&["unwedge"]);
    row_with_limit(
        "First frame on a silent line",
        Time(first_frame),
        millis(50),
    );
}

pub fn restarts(stage: &Stage) {
    let console = Watched::start(&stage.product(), "");
    console.time_until_header(&["READY"]);
    let (mut delays, mut memory) = (Vec::new(), Vec::new());
    for _ in 0..RESTARTS {
        stage.plane.stop(Part::ApiServer);
        console.wait_until("the outage", |screen| !is_live(screen));
        scope(|scope| {
            // Starting waits for the server too, but looks too seldom to time it.
            scope.spawn(|| stage.plane.start(Part::ApiServer));
            while stage.plane.api.request("GET", "/readyz", None).is_err() {
                sleep(Duration::from_millis(50));
            }
            projects::renew_all(&stage.plane.api);
            delays.push(console.wait_until("the return", |screen| {
                is_live(screen) && header(screen).contains("READY")
            }));
        });
        memory.push(Mebibytes(process::resident_mib(console.terminal.id())));
    }
    row_with_limit(
        "Current after the API server is ready, slowest of 20",
        percentile(delays, 100),
        millis(3000),
    );
    row(
        "Memory after restart 1, 10 and 20",
        &[memory[0], memory[RESTARTS / 2 - 1], memory[RESTARTS - 1]],
    );
}

/// Changes namespaces, with their table open.
pub fn storm(stage: &Stage) {
    let (console, mut rate) = (on_namespaces(stage), 0.0);
    let id = console.terminal.id();
    let before = Mebibytes(process::resident_mib(id));
    let keys = time_keys_during(&console, || {
        rate = stage.plane.storm(STORM_CHANGES, STORM_RATE)
    });
    row("Storm: changes", &[PerSecond(rate)]);
    row(
        "Storm: memory before, and at its peak",
        &[before, Mebibytes(process::peak_mib(id))],
    );
    row_with_limit(
        "Storm: key to frame, 99th percentile",
        percentile(keys, 99),
        millis(16),
    );

    let behind = time_a_change_after(stage, &console, || {
        stage.plane.storm(STORM_CHANGES / 10, STORM_RATE);
    });
    row_with_limit(
        "Storm: its last change to the screen",
        Time(behind),
        millis(250),
    );
}

/// Changes the last row of the namespaces, right after `work`.
fn time_a_change_after(stage: &Stage, console: &Watched, work: impl FnOnce()) -> Duration {
    const SHOWN: &str = "as a guard";
    let last = projects::name(stage.projects - 1);
    let label = |value| {
        stage.plane.api.patch(
            &format!("namespace/{last}"),
            json!({"metadata": {"labels": {"unwedge/protected": value}}}),
        )
    };
    console.terminal.press("G");
    console.wait_until("the last row", |screen| screen.contains(&last));
    work();
    label(json!("guard"));
    let time = console.wait_until("the change", |screen| screen.contains(SHOWN));
    label(json!(null));
    console.wait_until("the change undone", |screen| !screen.contains(SHOWN));
    time
}

/// Deletes namespaces and then their pods. No controller runs, so the namespaces stay terminating.
pub fn mass_delete(stage: &Stage) {
    let (api, console) = (&stage.plane.api, on_namespaces(stage));
    let keys = time_keys_during(&console, || {
        projects::in_parallel(DELETED, |project| {
            api.delete(&format!("namespace/{}", projects::name(project)))
        });
        projects::in_parallel(DELETED, |project| {
            api.delete_all(&format!("pods/{}", projects::name(project)))
        });
    });
    row_with_limit(
        "Mass delete: key to frame, 99th percentile",
        percentile(keys, 99),
        millis(16),
    );
    console
        .terminal
        .wait_for(&format!("{DELETED} · Pod in the namespace"));
    let changes = (0..10)
        .map(|_| time_a_change_after(stage, &console, || ()))
        .collect();
    row_with_limit(
        "Mass delete: a change to the screen, slowest of 10",
        percentile(changes, 100),
        millis(250),
    );
    row(
        "Mass delete: peak memory",
        &[Mebibytes(process::peak_mib(console.terminal.id()))],
    );
    drop(console);

    let (product, started) = (stage.product(), Instant::now());
    product.run("check").exits(1);
    row(
        "Mass delete: `check`, its requests",
        &[Time(started.elapsed()), Count(product.requests().len())],
    );
}

pub fn on_namespaces(stage: &Stage) -> Watched {
    let console = Watched::start(&stage.product(), "");
    console.time_until_header(&["BLOCKED", "READY"]);
    console.open("2", "Namespaces");
    console
}

pub fn time_keys_during(console: &Watched, work: impl FnOnce() + Send) -> Vec<Duration> {
    scope(|scope| {
        let work = scope.spawn(work);
        console.time_keys(|_| !work.is_finished())
    })
}
