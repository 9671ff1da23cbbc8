//! What a pod asks for, in a pod or in a workload's template.

use super::{NameReference, Toleration};
use crate::model::kind::{self, Kind};
use crate::model::labels::Selector;
use crate::model::labels::{Labels, Requirement};
use crate::model::list::List;
use crate::model::meta::Nothing;
use crate::model::slim::slim;
use crate::model::text::Text;
use jiff::SignedDuration;

slim! {
    pub struct PodSpec {
        pub node_name: Text,
        pub node_selector: Labels,
        pub affinity: Option<Box<Affinity>>,
        pub tolerations: List<Toleration>,
        pub topology_spread_constraints: List<SpreadConstraint>,
        pub scheduler_name: Text,
        pub scheduling_gates: List<NameReference>,
        pub service_account_name: Text,
        pub automount_service_account_token: Option<bool>,
        pub priority_class_name: Text,
        pub runtime_class_name: Text,
        pub host_network: bool,
        pub dns_policy: Text,
        #[serde(rename = "hostPID")]
        pub host_pid: bool,
        #[serde(rename = "hostIPC")]
        pub host_ipc: bool,
        pub image_pull_secrets: List<NameReference>,
        pub init_containers: List<Container>,
        pub containers: List<Container>,
        pub volumes: List<PodVolume>,
    }

    pub struct Affinity {
        pub node_affinity: NodeAffinity,
        pub pod_affinity: PodAffinity,
        pub pod_anti_affinity: PodAffinity,
    }

    pub struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: List<PodAffinityTerm>,
    }

    pub struct PodAffinityTerm {
        /// An absent selector matches no pod.
        pub label_selector: Option<Selector>,
        pub topology_key: Text,
        pub namespaces: List<Text>,
        pub namespace_selector: Option<Selector>,
    }

    pub struct SpreadConstraint {
        pub label_selector: Option<Selector>,
        pub topology_key: Text,
        pub max_skew: i32,
        pub when_unsatisfiable: Text,
        pub node_taints_policy: Text,
    }

    pub struct NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: NodeSelector,
    }

    pub struct NodeSelector {
        pub node_selector_terms: List<NodeSelectorTerm>,
    }

    pub struct NodeSelectorTerm {
        pub match_expressions: List<Requirement>,
        pub match_fields: List<Requirement>,
    }

    pub struct Container {
        pub name: Text,
        pub image: Text,
        pub image_pull_policy: PullPolicy,
        pub env: List<EnvVar>,
        pub env_from: List<EnvFrom>,
        pub resources: Resources,
        pub security_context: Option<SecurityContext>,
        pub ports: List<ContainerPort>,
        pub volume_mounts: List<VolumeMount>,
        pub startup_probe: Option<Box<ContainerProbe>>,
        pub liveness_probe: Option<Box<ContainerProbe>>,
        pub readiness_probe: Option<Box<ContainerProbe>>,
    }

    pub struct ContainerPort {
        pub name: Text,
        pub container_port: i32,
        pub host_port: i32,
    }

    pub struct VolumeMount {
        pub name: Text,
        pub mount_path: Text,
        pub sub_path: Text,
    }

    /// Its path, headers and command may hold a secret.
    pub struct ContainerProbe {
        http_get: Option<ProbeTarget>,
        tcp_socket: Option<ProbeTarget>,
        grpc: Option<ProbeTarget>,
        pub initial_delay_seconds: i32,
        period_seconds: Option<i32>,
        failure_threshold: Option<i32>,
    }

    pub struct ProbeTarget {
        port: Text,
    }

    pub struct SecurityContext {
        pub privileged: Option<bool>,
    }

    pub struct Resources {
        pub requests: Labels,
        pub limits: Labels,
    }

    pub struct EnvVar {
        pub value_from: Option<Box<EnvSource>>,
    }

    pub struct EnvSource {
        pub config_map_key_ref: Option<NameReference>,
        pub secret_key_ref: Option<NameReference>,
    }

    pub struct EnvFrom {
        pub config_map_ref: Option<NameReference>,
        pub secret_ref: Option<NameReference>,
    }

    pub struct PodVolume {
        pub name: Text,
        pub persistent_volume_claim: Option<ClaimSource>,
        pub config_map: Option<NameReference>,
        pub secret: Option<SecretSource>,
        pub projected: Option<Projected>,
        pub ephemeral: Option<Nothing>,
        pub empty_dir: Option<Nothing>,
        pub host_path: Option<HostPath>,
    }

    pub struct HostPath {
        pub path: Text,
    }

    pub struct ClaimSource {
        pub claim_name: Text,
    }

    pub struct SecretSource {
        pub secret_name: Text,
        pub optional: Option<bool>,
    }

    pub struct Projected {
        pub sources: List<Projection>,
    }

    pub struct Projection {
        pub config_map: Option<NameReference>,
        pub secret: Option<NameReference>,
        pub service_account_token: Option<Nothing>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum PullPolicy {
    Always,
    Never,
    #[default]
    #[serde(other)]
    IfNotPresent,
}

impl PodSpec {
    pub fn account(&self) -> Text {
        self.service_account_name
            .non_empty()
            .cloned()
            .unwrap_or_else(|| "default".into())
    }

    pub fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.init_containers.iter().chain(&self.containers)
    }

    pub fn container(&self, name: &str) -> Option<&Container> {
        self.all_containers()
            .find(|container| container.name == name)
    }

    pub fn claims(&self) -> impl Iterator<Item = &Text> {
        self.volumes
            .iter()
            .filter_map(|volume| Some(&volume.persistent_volume_claim.as_ref()?.claim_name))
    }

    pub fn projections(&self) -> impl Iterator<Item = &Projection> {
        self.volumes
            .iter()
            .flat_map(|volume| &volume.projected)
            .flat_map(|projected| &projected.sources)
    }

    /// The ConfigMaps and Secrets without which the kubelet will not start it, each once.
    pub fn required_configuration(&self) -> Vec<(Kind, &Text)> {
        let env = self.all_containers().flat_map(|it| &it.env);
        let sources = env.flat_map(|variable| &variable.value_from);
        let imports = self.all_containers().flat_map(|it| &it.env_from);
        let pairs = sources
            .map(|it| (&it.config_map_key_ref, &it.secret_key_ref))
            .chain(imports.map(|it| (&it.config_map_ref, &it.secret_ref)))
            .chain(self.projections().map(|it| (&it.config_map, &it.secret)))
            .chain(self.volumes.iter().map(|it| (&it.config_map, &None)));
        let referenced = pairs
            .flat_map(|(map, secret)| [(kind::CONFIG_MAP, map), (kind::SECRET, secret)])
            .filter_map(|(kind, to)| to.as_ref().map(|to| (kind, &to.name, to.optional)));
        let mounted = self.volumes.iter().flat_map(|volume| &volume.secret);
        let mut required: Vec<_> = referenced
            .chain(mounted.map(|secret| (kind::SECRET, &secret.secret_name, secret.optional)))
            .filter(|(_, name, optional)| *optional != Some(true) && !name.is_empty())
            .map(|(kind, name, _)| (kind, name))
            .collect();
        required.sort();
        required.dedup();
        required
    }
}

impl Container {
    /// The number of a port that is given by number or by name.
    pub fn port(&self, spelled: &str) -> Option<i32> {
        let named = self.ports.iter().find(|port| port.name == spelled);
        spelled
            .parse()
            .ok()
            .or(named.map(|port| port.container_port))
    }

    /// What its program may be called: its own name, and its image's without registry and tag.
    pub fn programs(&self) -> [&str; 2] {
        let image = self.image.rsplit('/').next().unwrap_or_default();
        [
            &self.name,
            image.split([':', '@']).next().unwrap_or_default(),
        ]
    }
}

impl ContainerProbe {
    /// A number or a name. `None` for a command.
    pub fn port(&self) -> Option<&Text> {
        let target = [&self.http_get, &self.tcp_socket, &self.grpc]
            .into_iter()
            .flatten()
            .next();
        target.map(|target| &target.port)
    }

    /// How long a container has from its start, if every probe fails.
    pub fn allowance(&self) -> SignedDuration {
        let failures = i64::from(self.failure_threshold.unwrap_or(3));
        let period = i64::from(self.period_seconds.unwrap_or(10));
        SignedDuration::from_secs(i64::from(self.initial_delay_seconds) + failures * period)
    }
}
