//! The kinds that keep pods running, in one shape, and the budgets that guard their pods.

use super::PodSpec;
use crate::model::kind;
use crate::model::labels::{Labels, Selector};
use crate::model::list::List;
use crate::model::meta::{Conditions, Meta, Nothing};
use crate::model::slim::slim;
use crate::model::text::Text;

slim! {
    pub struct Workload {
        pub metadata: Meta,
        pub spec: WorkloadSpec,
        pub status: WorkloadStatus,
    }

    pub struct WorkloadSpec {
        pub replicas: Option<i32>,
        pub paused: bool,
        pub min_ready_seconds: i32,
        pub strategy: UpdateStrategy,
        pub selector: Selector,
        pub template: PodTemplate,
        pub volume_claim_templates: List<super::MetadataOnly>,
        #[serde(rename = "persistentVolumeClaimRetentionPolicy")]
        pub claim_retention: ClaimRetention,
        pub ordinals: Ordinals,
        pub pod_management_policy: Text,
        pub update_strategy: UpdateStrategy,
        pub ttl_seconds_after_finished: Option<i32>,
        pub backoff_limit: Option<i32>,
        pub backoff_limit_per_index: Option<i32>,
        pub pod_failure_policy: Option<Nothing>,
    }

    pub struct UpdateStrategy {
        #[serde(rename = "type")]
        pub name: Text,
        pub rolling_update: Option<RollingUpdate>,
    }

    pub struct RollingUpdate {
        pub partition: i32,
    }

    /// `whenDeleted` works by an owner reference on each claim, so it need not be read.
    pub struct ClaimRetention {
        pub when_scaled: Option<super::ReclaimPolicy>,
    }

    pub struct Ordinals {
        pub start: i32,
    }

    pub struct PodTemplate {
        pub metadata: TemplateMeta,
        pub spec: PodSpec,
    }

    pub struct TemplateMeta {
        pub labels: Labels,
    }

    pub struct WorkloadStatus {
        pub observed_generation: i64,
        pub replicas: i32,
        pub ready_replicas: i32,
        pub updated_replicas: Option<i32>,
        pub desired_number_scheduled: i32,
        pub updated_number_scheduled: i32,
        pub number_ready: i32,
        pub update_revision: Text,
        pub failed: i32,
        pub conditions: Conditions,
    }

    pub struct Pdb {
        pub metadata: Meta,
        pub spec: BudgetSpec,
        pub status: BudgetStatus,
    }

    pub struct BudgetSpec {
        /// An absent selector matches no pod, an empty one every pod.
        pub selector: Option<Selector>,
        pub min_available: Text,
        pub max_unavailable: Text,
        pub unhealthy_pod_eviction_policy: Text,
    }

    pub struct BudgetStatus {
        pub observed_generation: i64,
        pub disruptions_allowed: i32,
        pub current_healthy: i32,
        pub desired_healthy: i32,
        pub expected_pods: i32,
    }
}

impl Workload {
    /// For a DaemonSet this is its controller's last word. A Job wants no pods for good.
    pub fn desired(&self) -> i32 {
        match self.metadata.kind {
            kind::DAEMON_SET => self.status.desired_number_scheduled,
            kind::JOB => 0,
            _ => self.spec.replicas.unwrap_or(1),
        }
    }

    /// What its status says, which a dead controller leaves as it was.
    pub fn reported_ready(&self) -> i32 {
        self.status.ready_replicas.max(self.status.number_ready)
    }

    /// Of a Job.
    pub fn is_finished(&self) -> bool {
        self.status.conditions.holds("Complete") || self.status.conditions.holds("Failed")
    }

    /// Whether a Job fails once this many more of its pods have. A pod that is deleted counts as failed.
    pub fn fails_after(&self, pods: usize) -> bool {
        let limit = self.spec.backoff_limit.unwrap_or(6);
        let spare = limit.saturating_sub(self.status.failed);
        self.metadata.kind == kind::JOB && pods > usize::try_from(spare).unwrap_or(0)
    }

    pub fn pod_spec(&self) -> &PodSpec {
        &self.spec.template.spec
    }

    pub fn pod_labels(&self) -> &Labels {
        &self.spec.template.metadata.labels
    }
}
