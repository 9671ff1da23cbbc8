//! Pods and the state of their containers.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::PodSpec;
use crate::model::list::List;
use crate::model::meta::{Conditions, Meta};
use crate::model::slim::slim;
use crate::model::text::Text;

slim! {
    pub struct Pod {
        pub metadata: Meta,
        pub spec: PodSpec,
        pub status: PodStatus,
    }

    pub struct PodStatus {
        pub phase: PodPhase,
        pub reason: Text,
        pub message: Text,
        #[serde(rename = "podIP")]
        pub pod_ip: Text,
        pub start_time: Option<Timestamp>,
        pub conditions: Conditions,
        pub init_container_statuses: List<ContainerStatus>,
        pub container_statuses: List<ContainerStatus>,
    }

    pub struct ContainerStatus {
        pub name: Text,
        pub image: Text,
        pub ready: bool,
        pub restart_count: i32,
        pub state: ContainerState,
        pub last_state: ContainerState,
    }

    pub struct ContainerState {
        pub waiting: Option<Box<Waiting>>,
        pub running: Option<Running>,
        pub terminated: Option<Box<Terminated>>,
    }

    pub struct Waiting {
        pub reason: Text,
        pub message: Text,
    }

    pub struct Running {
        pub started_at: Option<Timestamp>,
    }

    pub struct Terminated {
        pub exit_code: i32,
        pub reason: Text,
        pub message: Text,
        pub finished_at: Option<Timestamp>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum PodPhase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
    #[serde(other)]
    Unknown,
}

impl Pod {
    pub fn is_ready(&self) -> bool {
        self.status.conditions.holds("Ready")
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.status.phase, PodPhase::Succeeded | PodPhase::Failed)
    }

    /// Whether its workload counts it as one of its replicas.
    pub fn is_active(&self) -> bool {
        !self.is_finished() && !self.metadata.is_terminating()
    }

    /// The API's copy of a static pod, which the kubelet runs from a file.
    pub fn is_mirror(&self) -> bool {
        self.metadata.annotations.has("kubernetes.io/config.mirror")
    }

    pub fn container_statuses(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.status
            .init_container_statuses
            .iter()
            .chain(&self.status.container_statuses)
    }

    /// The claims that it names, with those that its ephemeral volumes get.
    pub fn claims(&self) -> impl Iterator<Item = Text> {
        let ephemeral = self
            .spec
            .volumes
            .iter()
            .filter(|volume| volume.ephemeral.is_some());
        self.spec
            .claims()
            .cloned()
            .chain(ephemeral.map(|volume| format!("{}-{}", self.metadata.name, volume.name).into()))
    }
}
