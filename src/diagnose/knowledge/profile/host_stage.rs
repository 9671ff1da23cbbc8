//! The phases of a host, which are the same on every distribution and come before the cluster's.

use std::sync::LazyLock;

use super::Phase;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostStage {
    Machine,
    Network,
    Runtime,
    Kubelet,
    Certificates,
    StaticPods,
}

impl HostStage {
    pub fn phases() -> &'static [(Self, Phase)] {
        static PHASES: LazyLock<[(HostStage, Phase); 6]> = LazyLock::new(|| {
            use HostStage::*;
            let rows: [(_, _, _, &[&str]); 6] = [
                (Machine, "host-machine", "Disk and clock", &[]),
                (Network, "host-network", "Host network", &[]),
                (Runtime, "host-runtime", "Container runtime", &[]),
                (Kubelet, "host-kubelet", "Kubelet", &["host-runtime"]),
                (Certificates, "host-certificates", "Certificates", &[]),
                (
                    StaticPods,
                    "host-static-pods",
                    "Static pods",
                    &["host-kubelet"],
                ),
            ];
            rows.map(|(stage, id, title, needs)| {
                let needs = needs.iter().map(|&need| need.into()).collect();
                (
                    stage,
                    Phase {
                        id: id.into(),
                        title: title.into(),
                        needs,
                        ..Phase::default()
                    },
                )
            })
        });
        &*PHASES
    }
}
