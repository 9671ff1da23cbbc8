//! What a pod asks for, in a pod or in a workload's template.

use super::{NameReference, Toleration};
use crate::model::kind::{self, Kind};
use crate::model::labels::{Labels, Requirement};
use crate::model::list::List;
use crate::model::meta::Nothing;
use crate::model::slim::slim;
use crate::model::text::Text;

slim! {
    pub struct PodSpec {
        pub node_name: Text,
        pub node_selector: Labels,
        pub affinity: Option<Box<Affinity>>,
        pub tolerations: List<Toleration>,
        pub scheduler_name: Text,
        pub scheduling_gates: List<NameReference>,
        pub service_account_name: Text,
        pub automount_service_account_token: Option<bool>,
        pub priority_class_name: Text,
        pub runtime_class_name: Text,
        pub host_network: bool,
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
        pub env: List<EnvVar>,
        pub env_from: List<EnvFrom>,
        pub resources: Resources,
        pub security_context: Option<SecurityContext>,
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
        pub host_path: Option<Nothing>,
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
