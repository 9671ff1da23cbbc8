//! One node: its power, its disk and its shell.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::lan::Lan;
use super::sandbox::Sandbox;
use super::shell::{self, command, words};
use crate::harness::{self, Product};

pub struct Node {
    pub name: &'static str,
    disk: PathBuf,
    usr_local: PathBuf,
    lan: Arc<Lan>,
    running: RefCell<Option<Sandbox>>,
    booted_at: Cell<Timestamp>,
}

impl Node {
    pub(super) fn new(name: &'static str, folder: &Path, usr_local: &Path, lan: &Arc<Lan>) -> Self {
        Self {
            name,
            disk: folder.join(name),
            usr_local: usr_local.to_owned(),
            lan: lan.clone(),
            running: RefCell::default(),
            booted_at: Cell::default(),
        }
    }

    /// Returns when systemd runs, which is long before Kubernetes does.
    pub fn power_on(&self) {
        assert!(!self.is_on(), "{} is on already", self.name);
        self.booted_at.set(Timestamp::now());
        let log = self.disk.with_extension("log");
        let init = [
            Path::new("sh"),
            &shell::data("init.sh"),
            &self.disk,
            &self.usr_local,
        ];
        let mut sandbox = Sandbox::hold(self.name, &init, &log);
        self.lan.plug(self.name, &sandbox);
        sandbox.release();
        let sshd_started = PathBuf::from(format!("/proc/{}/root/run/sshd", sandbox.id()));
        // Until the root has changed, that path is the machine's.
        let name = format!("/proc/{}/comm", sandbox.id());
        harness::until("the node has booted", || {
            assert!(
                !sandbox.has_ended(),
                "{} did not boot: {}",
                self.name,
                shell::read(&log)
            );
            std::fs::read_to_string(&name).is_ok_and(|name| name == "systemd\n")
                && sshd_started.exists()
        });
        self.running.replace(Some(sandbox));
    }

    /// A power cut: nothing shuts down, and no peer is told.
    pub fn power_off(&self) {
        if let Some(sandbox) = self.running.take() {
            self.lan.unplug(self.name);
            drop(sandbox);
        }
    }

    pub fn is_on(&self) -> bool {
        self.running.borrow().is_some()
    }

    /// Runs shell code as root, and returns its output. There are `systemctl`, `journalctl`, `ctr`, `kubeadm`,
    /// `kubectl` and `etcdctl`.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        shell::succeeded(self.try_run(script))
    }

    pub fn try_run(&self, script: &str) -> Result<String, String> {
        shell::attempt(command(&self.login()).args(["sh", "-c", script]))
    }

    /// Where a file of the node's disk is on the machine, whether the node is on or off.
    pub fn path(&self, file: &str) -> PathBuf {
        self.disk.join(file.trim_start_matches('/'))
    }

    /// Replaces text, which must be there, in a file of the disk.
    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let text = shell::read(self.path(file));
        assert!(text.contains(old), "{file} has no {old:?}:\n{text}");
        shell::write(self.path(file), text.replace(old, new));
    }

    /// Waits for the text in this boot's journal, or in a container's log that was written in this boot.
    #[track_caller]
    pub fn await_log(&self, text: &str) {
        let logs = "journalctl -b -q -o cat; find /var/log/pods -type f -newer /run/sshd -exec cat {} +; true";
        super::until(&format!("{} logs {text:?}", self.name), || {
            self.run(logs).contains(text)
        });
    }

    /// `unwedge` as root runs it on this node, until the next power cut. Its files are the node's, in `/root`.
    pub fn product(&self) -> Product {
        Product::at("/usr/local/bin/unwedge").launched_by(self.login())
    }

    fn login(&self) -> Vec<String> {
        let running = self.running.borrow();
        let sandbox = running
            .as_ref()
            .unwrap_or_else(|| panic!("{} is off", self.name));
        let environment = format!(
            "env -i -C /root HOME=/root LANG=C.UTF-8 TERM=xterm-256color PATH={}",
            shell::PATH
        );
        [sandbox.enter("--all"), words(&environment)].concat()
    }

    pub(super) fn booted_at(&self) -> Timestamp {
        self.booted_at.get()
    }

    pub(super) fn save_disk(&self) {
        self.power_off();
        std::fs::rename(&self.disk, self.disk.with_extension("saved")).unwrap();
    }

    pub(super) fn restore_disk(&self) {
        self.power_off();
        if self.disk.exists() {
            std::fs::remove_dir_all(&self.disk).unwrap();
        }
        shell::copy(self.disk.with_extension("saved"), &self.disk);
    }
}
