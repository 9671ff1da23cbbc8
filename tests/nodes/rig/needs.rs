//! What the nodes need of the machine, and the programs that it lacks.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;

use super::shell::{self, command, run, words};
use crate::harness::Programs;

/// Debian's packages, each with a file that shows it to be installed.
const PACKAGES: [(&str, &str); 11] = [
    ("busybox-static", "/usr/bin/busybox"),
    ("conntrack", "/usr/sbin/conntrack"),
    ("containerd", "/usr/bin/containerd"),
    ("containernetworking-plugins", "/usr/lib/cni/ptp"),
    ("iproute2", "/usr/bin/ip"),
    ("iptables", "/usr/sbin/iptables"),
    ("libwrap0", "/var/lib/dpkg/info/libwrap0:amd64.list"),
    ("netbase", "/etc/protocols"),
    ("openssh-client", "/usr/bin/ssh"),
    ("runc", "/usr/sbin/runc"),
    ("systemd", "/usr/lib/systemd/systemd"),
];
const FROM_CONDA: [&str; 10] = [
    "coredns",
    "etcd",
    "etcdctl",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-proxy",
    "kube-scheduler",
    "kubeadm",
    "kubectl",
    "kubelet",
];

/// Names all that is missing at once.
pub fn check() {
    let mut missing = Vec::new();
    if !fs::metadata("/proc/self").is_ok_and(|process| process.uid() == 0) {
        missing.push("root".to_owned());
    }
    if !Path::new("/sys/fs/cgroup/memory/tasks").exists() {
        missing.push("cgroup v1: boot with systemd.unified_cgroup_hierarchy=0".to_owned());
    }
    let absent = PACKAGES
        .iter()
        .filter(|(_, file)| !Path::new(file).exists());
    let absent = absent.map(|(package, _)| package).join(" ");
    if !absent.is_empty() {
        missing.push(format!(
            "Debian's packages: apt-get install --no-install-recommends {absent}"
        ));
    }
    assert!(
        missing.is_empty(),
        "real nodes need\n- {}",
        missing.join("\n- ")
    );
}

/// Fills the folder that nodes and containers see as `/usr/local`.
pub fn gather(usr_local: &Path) {
    let packages = [
        "kubernetes-server=1.34",
        "kubernetes-client=1.34",
        "etcd",
        "coredns",
    ];
    let conda = Programs::install_packages("nodes-1.34", &packages)
        .expect("real nodes need micromamba, mamba or conda");
    let bin = usr_local.join("bin");
    fs::create_dir_all(&bin).unwrap();
    for name in FROM_CONDA {
        if fs::hard_link(conda.path(name), bin.join(name)).is_err() {
            shell::copy(conda.path(name), bin.join(name));
        }
    }
    fs::copy(sshd(&conda.path("openssh-server")), bin.join("sshd")).unwrap();
    // A copy, so that a build in the meantime does not change what is tested.
    let product = product();
    fs::copy(&product, bin.join("unwedge"))
        .unwrap_or_else(|error| panic!("{}: {error}", product.display()));
}

fn product() -> PathBuf {
    std::env::var_os("UNWEDGE_PROGRAM").map_or(env!("CARGO_BIN_EXE_unwedge").into(), PathBuf::from)
}

/// Only unpacks the package, because to install it would start a server on the machine.
fn sshd(cache: &Path) -> PathBuf {
    let (installed, unpacked) = (PathBuf::from("/usr/sbin/sshd"), cache.join("usr/sbin/sshd"));
    if installed.exists() {
        return installed;
    }
    if !unpacked.exists() {
        let download = tempfile::tempdir().unwrap();
        shell::attempt(
            Command::new("apt-get")
                .args(["download", "openssh-server"])
                .current_dir(&download),
        )
        .unwrap_or_else(|failure| panic!("real nodes need sshd; try apt-get update. {failure}"));
        let package = fs::read_dir(&download)
            .unwrap()
            .next()
            .expect("a package")
            .unwrap();
        run(command(&words("dpkg-deb --extract"))
            .arg(package.path())
            .arg(cache));
    }
    unpacked
}
