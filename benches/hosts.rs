//! Measures how soon a dead control plane is explained from its host. `docs/performance.md` has the method and figures.
//!
//! `cargo bench --bench hosts` needs what the tests on real nodes need.

#[path = "../tests/harness/mod.rs"]
pub mod harness;
#[path = "../tests/nodes/rig/mod.rs"]
pub mod rig;

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use harness::Product;
use itertools::Itertools;

const RUNS: usize = 7;
const ONE_WAY: Duration = Duration::from_millis(50);
const HOSTS: usize = 20;

fn main() {
    if let Some(address) = std::env::args().skip_while(|word| word != "relay").nth(1) {
        return relay(&address);
    }
    let cluster = rig::switched_off();
    cluster.control.edit(
        "/etc/kubernetes/manifests/kube-apiserver.yaml",
        "--allow-privileged",
        "--allow-privilege",
    );
    cluster.control.power_on();
    cluster.control.await_log("unknown flag");
    let this = std::env::current_exe().unwrap();
    let hosts = format!(
        "Host far*\n  HostName 192.0.2.10\n  ProxyCommand {} relay %h:22\nHost mute\n  ProxyCommand sleep 60\n",
        this.display()
    );
    cluster.add_ssh_hosts(&hosts);

    let far = (1..=HOSTS)
        .map(|number| format!("--ssh far{number}"))
        .join(" ");
    measure("On the node", &cluster.control.product(), "check");
    measure(
        "Over ssh, 100 ms away",
        &cluster.product(),
        "check --ssh far",
    );
    measure(
        &format!("{HOSTS} such hosts"),
        &cluster.product(),
        &format!("check {far}"),
    );
    measure(
        "One such host beside one that never answers, with --timeout 3s",
        &cluster.product(),
        "check --ssh far --ssh mute --timeout 3s",
    );
}

/// A run counts only if it names the manifest.
fn measure(what: &str, product: &Product, line: &str) {
    let run = |_| {
        let start = Instant::now();
        product.run(line).exits(1).says("kube-apiserver.yaml");
        start.elapsed()
    };
    let times: Vec<Duration> = (0..RUNS).map(run).sorted().collect();
    println!(
        "{what}: {:.2?}, at most {:.2?}",
        times[RUNS / 2],
        times[RUNS - 1]
    );
}

/// As ssh's `ProxyCommand`, it holds every byte back on its way.
fn relay(address: &str) {
    let server = TcpStream::connect(address).unwrap();
    server.set_nodelay(true).unwrap();
    let upstream = server.try_clone().unwrap();
    // The handshake of TCP takes a round trip too.
    thread::sleep(2 * ONE_WAY);
    thread::spawn(|| delay(io::stdin(), upstream));
    delay(server, io::stdout());
}

fn delay(mut from: impl Read + Send + 'static, mut to: impl Write) {
    let (sender, chunks) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = [0; 1 << 16];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            drop(sender.send((Instant::now() + ONE_WAY, buffer[..count].to_vec())));
        }
    });
    for (due, chunk) in chunks {
        thread::sleep(due.saturating_duration_since(Instant::now()));
        if to.write_all(&chunk).and_then(|()| to.flush()).is_err() {
            return;
        }
    }
}
