//! Processes in namespaces and cgroups of their own, which all end together, at the latest with this program.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::shell::{self, command, words};
use crate::harness::{self, PATIENCE, Process, Tether};

/// When `unshare` dies so does its child, and the kernel then kills the rest of that PID namespace.
const UNSHARE: &str = "unshare --fork --kill-child --pid --net --mount --uts --ipc";
/// A cgroup namespace is rooted where its maker is, so it is made only after the move.
const ON_RELEASE: &str = r#"read -r _ && exec unshare --cgroup "$@" </dev/null"#;

pub struct Sandbox {
    unshare: Process,
    first_process: u32,
    _cgroups: Vec<Cgroup>,
}

impl Sandbox {
    /// The program waits for [`release`](Self::release), so that its network can be wired first.
    pub fn hold(name: &str, program: &[&Path], log: &Path) -> Self {
        let name = format!("unwedge-{}-{name}", std::process::id());
        let cgroups = Cgroup::in_each_hierarchy(&name);
        let log = File::create(log).unwrap();
        let unshare = Process::spawn(
            command(&words(UNSHARE))
                .args(clocks_from_zero())
                .args(["sh", "-c", ON_RELEASE, &name])
                .args(program)
                .stdin(Stdio::piped())
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                // systemd would take the terminal's Ctrl-C for Ctrl-Alt-Del.
                .process_group(0),
        );
        let children = format!("/proc/{0}/task/{0}/children", unshare.child.id());
        let first_process: u32 = harness::eventually("unshare has made the namespaces", || {
            shell::read(&children).trim().parse().ok()
        });
        for cgroup in &cgroups {
            shell::write(cgroup.path.join("cgroup.procs"), first_process.to_string());
        }
        Self {
            unshare,
            first_process,
            _cgroups: cgroups,
        }
    }

    pub fn release(&mut self) {
        let mut gate = self.unshare.child.stdin.take().expect("one release");
        gate.write_all(b"\n").expect("the first process waits");
    }

    pub fn has_ended(&mut self) -> bool {
        self.unshare.exit_status().is_some()
    }

    pub fn id(&self) -> u32 {
        self.first_process
    }

    /// The words that run a program in the namespaces that these flags of `nsenter` name.
    pub fn enter(&self, namespaces: &str) -> Vec<String> {
        words(&format!("nsenter --target {} {namespaces}", self.id()))
    }
}

/// So that a node's uptime tells when it was switched on. Older kernels cannot do that.
fn clocks_from_zero() -> Vec<String> {
    if !Path::new("/proc/self/ns/time").exists() {
        return Vec::new();
    }
    let uptime = shell::read("/proc/uptime");
    let (seconds, _) = uptime.split_once('.').expect("seconds with decimals");
    words(&format!("--time --boottime=-{seconds}"))
}

struct Cgroup {
    path: PathBuf,
    _tether: Tether,
}

impl Cgroup {
    /// Below this program's own, whose limits then hold for the nodes too.
    fn in_each_hierarchy(name: &str) -> Vec<Self> {
        let own = shell::read("/proc/self/cgroup");
        let places = own
            .lines()
            .filter_map(|line| line.split_once(':')?.1.split_once(':'));
        places
            .filter(|(controllers, _)| !controllers.is_empty())
            .map(|(controllers, path)| {
                format!(
                    "/sys/fs/cgroup/{}{path}",
                    controllers.trim_start_matches("name=")
                )
            })
            .map(|parent| Self::create(Path::new(&parent), name))
            .collect()
    }

    fn create(parent: &Path, name: &str) -> Self {
        let path = parent.join(name);
        let removal = r#"for _ in $(seq 60); do find "$0" -type d -delete && break; sleep 1; done"#;
        let tether = Tether::new(removal, path.as_os_str());
        fs::create_dir(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        // A new cpuset has no processors, and takes no process until it does.
        for setting in ["cpuset.cpus", "cpuset.mems"] {
            if let Ok(inherited) = fs::read(parent.join(setting)) {
                shell::write(path.join(setting), inherited);
            }
        }
        Self {
            path,
            _tether: tether,
        }
    }
}

impl Drop for Cgroup {
    /// Only an empty cgroup can be removed, so this also waits for the last process to die.
    fn drop(&mut self) {
        harness::holds_within(PATIENCE, || {
            let below = walkdir::WalkDir::new(&self.path).contents_first(true);
            for entry in below
                .into_iter()
                .flatten()
                .filter(|entry| entry.file_type().is_dir())
            {
                let _ = fs::remove_dir(entry.path());
            }
            !self.path.exists()
        });
    }
}
