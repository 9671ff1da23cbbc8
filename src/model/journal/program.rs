//! The programs of a node whose journals are read, and the names that they go by.

pub const NODE_PROGRAMS: [&str; 11] = [
    "containerd",
    "crio",
    "dockerd",
    "cri-dockerd",
    "etcd",
    "k8s-dqlite",
    "kubelet",
    "k3s",
    "rke2",
    "k0s",
    "kubelite",
];

/// From a syslog identifier, or the name of a unit without `.service`.
pub fn node_program(name: &str) -> Option<&'static str> {
    let name = name.rsplit("microk8s.daemon-").next()?;
    let name = match name {
        "kubenswrapper" | "hyperkube" => "kubelet",
        "docker" => "dockerd",
        "cri-docker" => "cri-dockerd",
        "k0scontroller" | "k0sworker" => "k0s",
        _ => name.trim_end_matches("-agent").trim_end_matches("-server"),
    };
    NODE_PROGRAMS.into_iter().find(|program| *program == name)
}
