//! The network between the nodes, which has no way out, and the workstation on it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::sandbox::Sandbox;
use super::shell::{self, command, run, words};
use crate::harness::Product;

/// The workstation's address. Nodes route through it, as kube-proxy needs some route, but it forwards nothing.
pub const GATEWAY: &str = "192.0.2.1";

pub struct Lan {
    switch: Sandbox,
    home: PathBuf,
}

impl Lan {
    pub fn new(home: PathBuf) -> Self {
        fs::create_dir(&home).unwrap();
        let idle = ["sleep", "infinity"].map(Path::new);
        let mut switch = Sandbox::hold("lan", &idle, &home.join("switch.log"));
        switch.release();
        let lan = Self { switch, home };
        run(lan
            .command("sh -c")
            .arg("echo 0 >/proc/sys/net/ipv4/ip_forward"));
        run(&mut lan.command("ip link set lo up"));
        // Without an address of its own, a bridge takes that of a port, and loses it when that node is off.
        run(&mut lan.command("ip link add switch address 02:00:00:00:00:01 up type bridge"));
        run(&mut lan.command(&format!("ip address add {GATEWAY}/24 dev switch")));
        lan.set_up_ssh();
        lan
    }

    /// `ssh` finds its configuration by the password file and not by `HOME`, so it takes a wrapper.
    fn set_up_ssh(&self) {
        for key in ["user_key", "host_key"] {
            run(command(&words("ssh-keygen -q -t ed25519 -N '' -C '' -f")).arg(self.path(key)));
        }
        let home = self.home.display();
        shell::write(
            self.path("known_hosts"),
            format!("* {}", shell::read(self.path("host_key.pub"))),
        );
        let config = shell::read(shell::data("ssh_config")).replace("$HOME", &home.to_string());
        shell::write(self.path("ssh_config"), config);
        let wrapper = self.path("bin/ssh");
        shell::write(
            &wrapper,
            format!("#!/bin/sh\nexec /usr/bin/ssh -F '{home}/ssh_config' \"$@\"\n"),
        );
        fs::set_permissions(wrapper, Permissions::from_mode(0o755)).unwrap();
    }

    /// A file of the workstation.
    pub fn path(&self, name: &str) -> PathBuf {
        self.home.join(name)
    }

    pub fn plug(&self, port: &str, node: &Sandbox) {
        let cable = format!("type veth peer name eth0 netns {}", node.id());
        run(&mut self.command(&format!("ip link add {port} up master switch {cable}")));
        // The node has a new hardware address.
        run(&mut self.command("ip neighbour flush dev switch"));
    }

    pub fn unplug(&self, port: &str) {
        // The cable of a node that has crashed is gone already.
        let _ = shell::attempt(&mut self.command(&format!("ip link delete {port}")));
    }

    /// Runs on the workstation, which has the machine's files.
    pub fn command(&self, line: &str) -> Command {
        let mut command = command(&self.switch.enter("--net"));
        command
            .args(words(line))
            .env("HOME", &self.home)
            .env("PATH", self.search_path());
        command
    }

    pub fn product(&self, program: &Path) -> Product {
        Product::at(program)
            .launched_by(self.switch.enter("--net"))
            .env("PATH", self.search_path())
    }

    fn search_path(&self) -> String {
        format!("{}:{}", self.path("bin").display(), shell::PATH)
    }
}
