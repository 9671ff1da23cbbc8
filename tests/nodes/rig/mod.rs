//! A kubeadm cluster of two nodes, each a set of namespaces with its own systemd. Tests take turns on it.
//!
//! ```text
//! let cluster = rig::switched_off();
//! cluster.worker.edit("/etc/containerd/config.toml", "version = 2", "version = two");
//! cluster.power_on();
//! cluster.worker.await_log("failed to load TOML");
//! cluster.product().run("check").exits(1);
//! ```

mod cluster;
mod disk;
mod images;
mod install;
mod lan;
mod needs;
mod node;
mod sandbox;
mod shell;

use std::ops::Deref;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use cluster::Cluster;
pub use node::Node;

use crate::harness;

/// Never dropped: its processes, cgroups and folder are tethered to this program.
static CLUSTER: LazyLock<Mutex<Cluster>> = LazyLock::new(|| Mutex::new(Cluster::install()));

/// One test's use of the cluster. At its end the power is cut, unless it is [handed on](Self::hand_on).
pub struct Turn {
    cluster: MutexGuard<'static, Cluster>,
    is_handed_on: bool,
}

/// The disks of a healthy cluster that has lost its power.
pub fn switched_off() -> Turn {
    let turn = Turn::take();
    turn.restore();
    turn
}

/// A cluster in which everything runs.
pub fn healthy() -> Turn {
    let turn = Turn::take();
    if !turn.control.is_on() {
        turn.restore();
        turn.power_on();
        turn.await_healthy();
    }
    turn
}

/// Like [`harness::holds_within`], at a pace that leaves the processors to the nodes.
pub fn holds_within(limit: Duration, mut holds: impl FnMut() -> bool) -> bool {
    harness::holds_within(limit, || {
        let held = holds();
        if !held {
            std::thread::sleep(Duration::from_secs(1));
        }
        held
    })
}

/// Has patience for a boot and several rounds of a kubelet's back-off.
#[track_caller]
pub fn until(what: &str, holds: impl FnMut() -> bool) {
    let held = holds_within(2 * harness::PATIENCE, holds);
    assert!(held, "gave up waiting until {what}");
}

impl Turn {
    fn take() -> Self {
        // A test that failed has left the cluster switched off, like any other.
        let cluster = CLUSTER.lock().unwrap_or_else(PoisonError::into_inner);
        Self {
            cluster,
            is_handed_on: false,
        }
    }

    /// Saves the next test a boot. Only for a test that has undone all that it did.
    #[track_caller]
    pub fn hand_on(mut self) {
        self.await_healthy();
        self.is_handed_on = true;
    }

    fn print_state(&self) {
        let pods = self.try_kubectl("get nodes,pods --all-namespaces -o wide");
        eprintln!("{}", pods.unwrap_or_else(|failure| failure));
        for node in self.nodes().into_iter().filter(|node| node.is_on()) {
            let journal = node.try_run("journalctl -b -n 20");
            eprintln!("{}", journal.unwrap_or_else(|failure| failure));
        }
    }
}

impl Deref for Turn {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.print_state();
        }
        if !self.is_handed_on {
            self.power_off();
        }
    }
}
