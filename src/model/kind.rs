//! Kinds of object, and those that are known without asking the cluster.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::{fmt, ptr};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::discovery::ApiResource;
use super::text::Text;

/// An API group and a kind in it. Versions are the source's business.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Kind {
    pub name: &'static str,
    pub group: &'static str,
}

impl Kind {
    pub fn new(group: &str, name: &str) -> Self {
        Self {
            group: intern(group),
            name: intern(name),
        }
    }

    /// From an object's `apiVersion` and `kind`.
    pub fn of(api_version: &str, name: &str) -> Self {
        Self::new(
            api_version.split_once('/').map_or("", |(group, _)| group),
            name,
        )
    }

    pub fn well_known(self) -> Option<&'static ApiResource> {
        well_known().iter().find(|resource| resource.kind == self)
    }

    /// Whether the API server itself serves it, in a version that is known without asking.
    pub fn is_built_in(self) -> bool {
        self.well_known()
            .is_some_and(|resource| !resource.version.is_empty())
    }

    /// False for the things that a finding can be about but the API does not store.
    pub fn is_api_object(self) -> bool {
        self.group != NO_API
    }

    pub fn is_workload(self) -> bool {
        matches!(
            self,
            DEPLOYMENT | REPLICA_SET | STATEFUL_SET | DAEMON_SET | REPLICATION_CONTROLLER | JOB
        )
    }

    pub fn has_replicas(self) -> bool {
        self.is_workload() && !matches!(self, DAEMON_SET | JOB)
    }

    /// As `kubectl` takes it, qualified where the name alone could be ambiguous.
    pub fn for_kubectl(self) -> String {
        let name = self.name.to_lowercase();
        if self.is_built_in() || self.group.is_empty() {
            name
        } else {
            format!("{name}.{}", self.group)
        }
    }
}

/// Whether an API group is none of Kubernetes' own.
pub fn is_add_on_group(group: &str) -> bool {
    group.contains('.') && !group.ends_with(".k8s.io")
}

/// A cluster has few kinds, so keeping their names for good makes `Kind` a cheap copy.
fn intern(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let name = Text::new(name);
    if name.is_empty() {
        return CORE;
    }
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    names.get(name.as_str()).copied().unwrap_or_else(|| {
        let kept: &str = name.to_string().leak();
        names.insert(kept);
        kept
    })
}

/// Every map of objects or wants compares kinds, mostly copies of one, whose names need not be read.
impl Ord for Kind {
    fn cmp(&self, other: &Self) -> Ordering {
        if ptr::eq(self.name, other.name) && ptr::eq(self.group, other.group) {
            return Ordering::Equal;
        }
        (self.name, self.group).cmp(&(other.name, other.group))
    }
}

impl PartialOrd for Kind {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

/// Stored as `Kind.group`, or `Kind` in the core group.
impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.group {
            "" => serializer.serialize_str(self.name),
            group => serializer.collect_str(&format_args!("{}.{group}", self.name)),
        }
    }
}

impl<'de> Deserialize<'de> for Kind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Text::deserialize(deserializer)?;
        let (name, group) = text.split_once('.').unwrap_or((&text, ""));
        Ok(Self::new(group, name))
    }
}

const NO_API: &str = "unwedge";
pub const COMPONENT: Kind = outside_the_api("Component");
pub const HOST: Kind = outside_the_api("Host");
pub const FILE: Kind = outside_the_api("File");
pub const FINALIZER: Kind = outside_the_api("Finalizer");
pub const LIFECYCLE_HOOK: Kind = outside_the_api("LifecycleHook");

const fn outside_the_api(name: &'static str) -> Kind {
    Kind {
        group: NO_API,
        name,
    }
}

/// The empty text, at an address that exists. `""` has none, which makes glibc's `memcmp` some seventy times
/// slower on processors with AVX-512, and kinds are compared more often than anything else.
const CORE: &str = "core".split_at(0).0;
const RBAC: &str = "rbac.authorization.k8s.io";
const ADMISSION: &str = "admissionregistration.k8s.io";
const NAMESPACED: bool = true;
const CLUSTER: bool = false;

macro_rules! kinds {
    ($($id:ident = $group:expr, $version:expr, $name:expr, $plural:expr, $short:expr, $namespaced:expr;)*) => {
        $(pub const $id: Kind = Kind { group: $group, name: $name };)*

        /// The version is empty for add-on kinds, where only discovery can tell it.
        pub fn well_known() -> &'static [ApiResource] {
            static ALL: LazyLock<Vec<ApiResource>> = LazyLock::new(|| {
                vec![$(ApiResource::assumed($id, $version, $plural, $short, $namespaced)),*]
            });
            &ALL
        }
    };
}

kinds! {
    NAMESPACE = CORE, "v1", "Namespace", "namespaces", "ns", CLUSTER;
    NODE = CORE, "v1", "Node", "nodes", "no", CLUSTER;
    POD = CORE, "v1", "Pod", "pods", "po", NAMESPACED;
    SERVICE = CORE, "v1", "Service", "services", "svc", NAMESPACED;
    ENDPOINTS = CORE, "v1", "Endpoints", "endpoints", "ep", NAMESPACED;
    SERVICE_ACCOUNT = CORE, "v1", "ServiceAccount", "serviceaccounts", "sa", NAMESPACED;
    CONFIG_MAP = CORE, "v1", "ConfigMap", "configmaps", "cm", NAMESPACED;
    SECRET = CORE, "v1", "Secret", "secrets", "", NAMESPACED;
    EVENT = CORE, "v1", "Event", "events", "ev", NAMESPACED;
    PVC = CORE, "v1", "PersistentVolumeClaim", "persistentvolumeclaims", "pvc", NAMESPACED;
    PV = CORE, "v1", "PersistentVolume", "persistentvolumes", "pv", CLUSTER;
    QUOTA = CORE, "v1", "ResourceQuota", "resourcequotas", "quota", NAMESPACED;
    LIMIT_RANGE = CORE, "v1", "LimitRange", "limitranges", "limits", NAMESPACED;
    REPLICATION_CONTROLLER = CORE, "v1", "ReplicationController", "replicationcontrollers", "rc", NAMESPACED;
    DEPLOYMENT = "apps", "v1", "Deployment", "deployments", "deploy", NAMESPACED;
    REPLICA_SET = "apps", "v1", "ReplicaSet", "replicasets", "rs", NAMESPACED;
    STATEFUL_SET = "apps", "v1", "StatefulSet", "statefulsets", "sts", NAMESPACED;
    DAEMON_SET = "apps", "v1", "DaemonSet", "daemonsets", "ds", NAMESPACED;
    JOB = "batch", "v1", "Job", "jobs", "", NAMESPACED;
    CRON_JOB = "batch", "v1", "CronJob", "cronjobs", "cj", NAMESPACED;
    PDB = "policy", "v1", "PodDisruptionBudget", "poddisruptionbudgets", "pdb", NAMESPACED;
    LEASE = "coordination.k8s.io", "v1", "Lease", "leases", "", NAMESPACED;
    ENDPOINT_SLICE = "discovery.k8s.io", "v1", "EndpointSlice", "endpointslices", "", NAMESPACED;
    NETWORK_POLICY = "networking.k8s.io", "v1", "NetworkPolicy", "networkpolicies", "netpol", NAMESPACED;
    PRIORITY_CLASS =  "scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses", "pc", CLUSTER;
    RUNTIME_CLASS = "node.k8s.io", "v1", "RuntimeClass", "runtimeclasses", "", CLUSTER;
    CSR = "certificates.k8s.io", "v1", "CertificateSigningRequest", "certificatesigningrequests", "csr", CLUSTER;
    ROLE = RBAC, "v1", "Role", "roles", "", NAMESPACED;
    ROLE_BINDING = RBAC, "v1", "RoleBinding", "rolebindings", "", NAMESPACED;
    CLUSTER_ROLE = RBAC, "v1", "ClusterRole", "clusterroles", "", CLUSTER;
    CLUSTER_ROLE_BINDING = RBAC, "v1", "ClusterRoleBinding", "clusterrolebindings", "", CLUSTER;
    MUTATING_WEBHOOKS = ADMISSION, "v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", "", CLUSTER;
    VALIDATING_WEBHOOKS = ADMISSION, "v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", "", CLUSTER;
    POLICY = ADMISSION, "v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies", "", CLUSTER;
    POLICY_BINDING = ADMISSION, "v1", "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", "", CLUSTER;
    API_SERVICE = "apiregistration.k8s.io", "v1", "APIService", "apiservices", "", CLUSTER;
    CRD = "apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions", "crd", CLUSTER;
    STORAGE_CLASS = "storage.k8s.io", "v1", "StorageClass", "storageclasses", "sc", CLUSTER;
    CSI_DRIVER = "storage.k8s.io", "v1", "CSIDriver", "csidrivers", "", CLUSTER;
    CSI_NODE = "storage.k8s.io", "v1", "CSINode", "csinodes", "", CLUSTER;
    VOLUME_ATTACHMENT = "storage.k8s.io", "v1", "VolumeAttachment", "volumeattachments", "", CLUSTER;
    VOLUME_SNAPSHOT = "snapshot.storage.k8s.io", "", "VolumeSnapshot", "volumesnapshots", "vs", NAMESPACED;
    SNAPSHOT_CONTENT = "snapshot.storage.k8s.io", "", "VolumeSnapshotContent", "volumesnapshotcontents", "vsc", CLUSTER;
    CLUSTER_VERSION = "config.openshift.io", "", "ClusterVersion", "clusterversions", "", CLUSTER;
    CLUSTER_OPERATOR = "config.openshift.io", "", "ClusterOperator", "clusteroperators", "co", CLUSTER;
    SCC = "security.openshift.io", "", "SecurityContextConstraints", "securitycontextconstraints", "scc", CLUSTER;
    OPENSHIFT_MACHINE = "machine.openshift.io", "", "Machine", "machines", "", NAMESPACED;
    OPENSHIFT_MACHINE_SET = "machine.openshift.io", "", "MachineSet", "machinesets", "", NAMESPACED;
    OPENSHIFT_HEALTH_CHECK = "machine.openshift.io", "", "MachineHealthCheck", "machinehealthchecks", "mhc", NAMESPACED;
    CAPI_CLUSTER = "cluster.x-k8s.io", "", "Cluster", "clusters", "cl", NAMESPACED;
    CAPI_MACHINE = "cluster.x-k8s.io", "", "Machine", "machines", "ma", NAMESPACED;
    CAPI_MACHINE_SET = "cluster.x-k8s.io", "", "MachineSet", "machinesets", "ms", NAMESPACED;
    CAPI_HEALTH_CHECK = "cluster.x-k8s.io", "", "MachineHealthCheck", "machinehealthchecks", "mhc", NAMESPACED;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_core_group_is_empty_and_has_an_address() {
        for kind in [POD, Kind::of("v1", "Pod")] {
            assert_eq!(kind.group, "");
            assert_ne!(kind.group.as_ptr(), std::ptr::dangling());
        }
    }
}
