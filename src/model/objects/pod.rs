//! Pods and the state of their containers.

use crate::model::mask::masked;
use jiff::{SignedDuration, Timestamp};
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
        #[serde(deserialize_with = "masked")]
        pub message: Text,
        pub started_at: Option<Timestamp>,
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

    /// Whether a container runs again after exits that were no reboot's. It may read Ready until the next.
    pub fn has_restarted_on_failure(&self) -> bool {
        self.container_statuses()
            .any(|status| status.failed_run().is_some() && status.restart_count >= 2)
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.status.phase, PodPhase::Succeeded | PodPhase::Failed)
    }

    /// Whether its workload counts it as one of its replicas.
    pub fn is_active(&self) -> bool {
        !self.is_finished() && !self.metadata.is_terminating()
    }

    pub fn is_daemon(&self) -> bool {
        self.metadata
            .controller()
            .is_some_and(|owner| owner.kind == "DaemonSet")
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

impl ContainerStatus {
    /// The run before this one, if it ended early by itself or was killed.
    pub fn failed_run(&self) -> Option<&Terminated> {
        let end = self
            .last_state
            .terminated
            .as_deref()
            .filter(|_| self.state.running.is_some())?;
        (!end.is_reboot() && end.lasted()? < Terminated::SHORT_RUN).then_some(end)
    }
}

impl Terminated {
    /// A container that ran for less than this before it failed again is still in its loop.
    pub const SHORT_RUN: SignedDuration = SignedDuration::from_mins(10);

    /// A reboot ends every container, and the runtime then cannot say how.
    pub fn is_reboot(&self) -> bool {
        matches!(self.reason.as_str(), "Unknown" | "ContainerStatusUnknown")
    }

    pub fn lasted(&self) -> Option<SignedDuration> {
        Some(self.finished_at?.duration_since(self.started_at?))
    }
}
