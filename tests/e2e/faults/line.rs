//! A line that breaks, falls silent or is slow.

use std::time::Duration;

use super::{Watcher, header, is_live};
use crate::harness::{self, Part};

#[test]
fn twenty_outages_leave_no_connections_behind() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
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
        watcher.console.wait_until("the outage", |screen| {
            header(screen).contains("no connection")
        });
        if outage == 1 {
            watcher.crash("crash-meanwhile");
        }
        proxy.heal();
        cluster.plane.start(Part::ApiServer);
        watcher.console.wait_until("the return", is_live);
    }
    watcher.agrees_with_check(&["crash-meanwhile"]);
    harness::until("the old connections are closed", || {
        proxy.connections_open() < 2 * connections
    });
    watcher.mend("crash-meanwhile");
    watcher.agrees_with_check(&[]);
}

#[test]
fn a_line_that_goes_silent_is_noticed_and_replaced() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let proxy = cluster.plane.proxy();
    let watcher = Watcher::open(&cluster, cluster.product().through(&proxy));
    proxy.go_silent();
    watcher.crash("crash-unheard");
    watcher.await_stale();
    // What was open stays mute for good, as behind a firewall that has forgotten it.
    proxy.strand_connections();
    proxy.heal();
    watcher.agrees_with_check(&["crash-unheard"]);

    // New connections work all along, so only each watch's own deadline can tell.
    proxy.strand_connections();
    watcher.mend("crash-unheard");
    watcher.agrees_with_check(&[]);
}

#[test]
fn a_health_check_on_a_dead_connection_is_not_blamed_on_etcd() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let proxy = cluster.plane.proxy();
    let watcher = Watcher::open(&cluster, cluster.product().through(&proxy));
    let checks = || -> Vec<String> {
        let uris = watcher.product.reads().into_iter().map(|read| read.uri);
        uris.filter(|uri| uri.starts_with("/readyz"))
            .skip_while(|uri| !uri.contains("exclude=etcd"))
            .collect()
    };
    // The next request may also be the renewal of a watch.
    harness::until("a health check is lost", || {
        proxy.strand_next_request();
        harness::holds_within(Duration::from_secs(14), || !checks().is_empty())
    });
    harness::until("health is checked again", || checks().len() > 2);
    watcher.agrees_with_check(&[]);
    assert!(!String::from_utf8_lossy(&watcher.console.written()).contains("BLOCKED"));
}

#[test]
fn on_a_slow_line_the_startup_verdict_comes_first() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let proxy = cluster.plane.proxy();
    proxy.set_latency(Duration::from_millis(150));
    proxy.set_bandwidth(1_000_000 / 8);
    let watcher = Watcher::start(&cluster, cluster.product().through(&proxy));
    watcher
        .console
        .wait_until("the startup verdict alone", |screen| {
            header(screen).contains("STARTED")
        });
    watcher.agrees_with_check(&[]);
}
