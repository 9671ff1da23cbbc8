//! Finds etcd and the Kubernetes servers, installing them from conda-forge on first use.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use etcetera::BaseStrategy;

const DEFAULT_VERSION: &str = "1.34";
const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];

/// A folder with `etcd`, `kube-apiserver`, `kube-controller-manager` and `kube-scheduler`.
#[derive(Clone, Debug)]
pub struct Programs(PathBuf);

impl Programs {
    /// The programs that the environment asks for. Without any, says that the calling test is skipped.
    pub fn for_tests() -> Option<&'static Self> {
        static FOUND: OnceLock<Option<Programs>> = OnceLock::new();
        let found = FOUND.get_or_init(|| match std::env::var_os("UNWEDGE_KUBE_BIN") {
            Some(folder) => Some(Self(
                std::path::absolute(folder).expect("UNWEDGE_KUBE_BIN is a path"),
            )),
            None => Self::install(
                &std::env::var("UNWEDGE_KUBE_VERSION").unwrap_or(DEFAULT_VERSION.into()),
            ),
        });
        if found.is_none() {
            let why = "no control plane: install micromamba, mamba or conda, or set UNWEDGE_KUBE_BIN to a \
                       folder with etcd and the Kubernetes servers";
            assert!(!std::env::var("CI").is_ok_and(|ci| ci == "true"), "{why}");
            announce(&format!(
                "SKIPPED {}: {why}",
                std::thread::current().name().unwrap_or("a test")
            ));
        }
        found.as_ref()
    }

    /// The programs of a version such as `1.34`, or `None` if they are not cached and nothing can install them.
    pub fn install(version: &str) -> Option<Self> {
        Self::install_packages(version, &[&format!("kubernetes-server={version}"), "etcd"])
    }

    /// Any packages of conda-forge, cached under that name.
    pub fn install_packages(name: &str, packages: &[&str]) -> Option<Self> {
        let cache = etcetera::choose_base_strategy()
            .expect("a home folder")
            .cache_dir()
            .join("unwedge-tests");
        fs::create_dir_all(&cache).expect("the cache is writable");
        let lock = File::create(cache.join(format!("{name}.lock"))).expect("the cache is writable");
        lock.lock().expect("the cache can be locked");

        let prefix = cache.join(name);
        let finished = prefix.join("installed");
        if !finished.exists() {
            let installer = INSTALLERS
                .into_iter()
                .find(|name| Command::new(name).arg("--version").output().is_ok())?;
            announce(&format!(
                "Installing {} into {}",
                packages.join(" and "),
                prefix.display()
            ));
            create_environment(installer, &prefix, packages);
            File::create(finished).expect("the cache is writable");
        }
        Some(Self(prefix.join("bin")))
    }

    /// A program of one of conda-forge's packages.
    pub fn tool(package: &str, program: &str) -> PathBuf {
        Self::install_packages(package, &[package])
            .expect("micromamba, mamba or conda")
            .path(program)
    }

    pub fn path(&self, program: &str) -> PathBuf {
        self.0.join(program)
    }
}

fn create_environment(installer: &str, prefix: &Path, packages: &[&str]) {
    if prefix.exists() {
        fs::remove_dir_all(prefix).expect("an interrupted installation can be removed");
    }
    let done = Command::new(installer)
        .args([
            "create",
            "--yes",
            "--quiet",
            "--override-channels",
            "--channel",
            "conda-forge",
            "--prefix",
        ])
        .arg(prefix)
        .args(packages)
        .stdin(Stdio::null())
        .output()
        .expect("the installer starts");
    let complaint = String::from_utf8_lossy(&done.stderr);
    assert!(
        done.status.success(),
        "{installer} could not install {packages:?}:\n{complaint}"
    );
}

/// Unlike `eprintln!`, this is not captured by the test runner.
fn announce(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}
