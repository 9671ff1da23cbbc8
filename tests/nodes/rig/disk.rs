//! A node's disk, as it is before kubeadm has run.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use serde_json::{Value, json};

use super::lan::{GATEWAY, Lan};
use super::shell::{self, command, run, words};

const FOLDERS: [&str; 11] = [
    "dev",
    "proc",
    "run",
    "sys",
    "etc/cni/net.d",
    "etc/default",
    "etc/kubernetes/manifests",
    "etc/ssl/certs",
    "etc/systemd/system/multi-user.target.wants",
    "root/.ssh",
    "var/log/journal",
];

/// The least that the programs in `/usr` need around them, on a node or in a container.
pub fn lay_out_root(root: &Path) {
    // `/lib` is no link, because kube-proxy mounts `/lib/modules`, which the machine may not have.
    for folder in ["etc", "lib/modules", "tmp", "usr"] {
        fs::create_dir_all(root.join(folder)).unwrap();
    }
    fs::set_permissions(root.join("tmp"), Permissions::from_mode(0o1777)).unwrap();
    for link in ["bin", "sbin", "lib64", "lib/x86_64-linux-gnu"] {
        symlink(Path::new("/usr").join(link), root.join(link)).unwrap();
    }
    for name in ["etc/alternatives", "etc/protocols"] {
        shell::copy(Path::new("/").join(name), root.join(name));
    }
    for name in ["etc/passwd", "etc/group"] {
        fs::copy(shell::data(name), root.join(name)).unwrap();
    }
}

/// What all nodes have in common.
pub fn make_template(root: &Path, usr_local: &Path, lan: &Lan) {
    lay_out_root(root);
    run(command(&words("cp -rT"))
        .arg(shell::data("etc"))
        .arg(root.join("etc")));
    for folder in FOLDERS {
        fs::create_dir_all(root.join(folder)).unwrap();
    }
    symlink("../run", root.join("var/run")).unwrap();
    for unit in ["containerd", "kubelet", "ssh"] {
        let link = format!("etc/systemd/system/multi-user.target.wants/{unit}.service");
        symlink(
            format!("/etc/systemd/system/{unit}.service"),
            root.join(link),
        )
        .unwrap();
    }
    shell::copy(
        lan.path("host_key"),
        root.join("etc/ssh/ssh_host_ed25519_key"),
    );
    shell::copy(
        lan.path("user_key.pub"),
        root.join("root/.ssh/authorized_keys"),
    );
    shell::write(
        root.join("etc/containerd/spec.json"),
        container_spec().to_string(),
    );

    let version = |program: &str, flags: &str| {
        let output =
            run(std::process::Command::new(usr_local.join("bin").join(program)).args(words(flags)));
        let first_line = output.lines().next().expect("a version");
        first_line.rsplit(' ').next().expect("a version").to_owned()
    };
    let config = root.join("etc/kubeadm/config.yaml");
    let filled = shell::read(&config)
        .replace("$VERSION", &version("kubeadm", "version -o short"))
        .replace("$ETCD_VERSION", &version("etcd", "--version"));
    shell::write(config, filled);
}

/// Gives a copy of the template its identity. The number is the end of its address.
pub fn personalize(root: &Path, name: &str, number: u8) {
    shell::write(root.join("etc/hostname"), format!("{name}\n"));
    shell::write(root.join("etc/machine-id"), format!("{number:032}\n"));
    shell::write(
        root.join("etc/network.ip"),
        format!(
            "link set lo up\nlink set eth0 up\naddress add 192.0.2.{number}/24 dev eth0\nroute add default via {GATEWAY}\n"
        ),
    );
}

fn container_spec() -> Value {
    let mut spec: Value = serde_json::from_str(&run(&mut command(&words("ctr oci spec")))).unwrap();
    // The default of 1024 open files is too few for an API server.
    spec["process"]["rlimits"] = json!([]);
    let usr = json!({"type": "bind", "source": "/usr", "destination": "/usr", "options": ["rbind", "ro"]});
    spec["mounts"].as_array_mut().expect("mounts").push(usr);
    spec
}
