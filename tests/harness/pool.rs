//! Lends clusters to tests, since starting one costs more than most tests do.
//!
//! Each function gives `None`, having said that the test is skipped, where no control plane can be had.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};

use super::{ApiError, Cluster, NODES, Programs, holds_within};

/// About what a new cluster costs, so waiting longer for an old one to recover would not pay.
const RECOVERY: Duration = Duration::from_secs(5);

/// Besides the shared one. Their tests mostly wait, so this is more than a small machine has cores.
const MOST_CLUSTERS: usize = 6;

/// What a test must leave as it found it, for its cluster to be lent again.
const FIXTURES: &[&str] = &[
    "apiservices",
    "certificatesigningrequests",
    "clusterrolebindings",
    "clusterroles",
    "configmaps",
    "customresourcedefinitions",
    "daemonsets",
    "deployments",
    "jobs",
    "limitranges",
    "mutatingwebhookconfigurations",
    "namespaces",
    "nodes",
    "persistentvolumeclaims",
    "persistentvolumes",
    "poddisruptionbudgets",
    "priorityclasses",
    "resourcequotas",
    "rolebindings",
    "roles",
    "secrets",
    "serviceaccounts",
    "services",
    "statefulsets",
    "storageclasses",
    "validatingwebhookconfigurations",
    "volumeattachments",
];

struct Pool {
    idle: Vec<(Cluster, Census)>,
    lent: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool {
    idle: Vec::new(),
    lent: 0,
});
static RETURNED: Condvar = Condvar::new();

/// The cluster that tests use side by side. Stay in [`Cluster::own_namespace`], and expect others' trouble in
/// the verdict of `check`.
pub fn shared() -> Option<&'static Cluster> {
    static SHARED: OnceLock<Cluster> = OnceLock::new();
    let programs = Programs::for_tests()?;
    Some(SHARED.get_or_init(|| Cluster::start(programs)))
}

/// A healthy cluster for this test alone, which may break anything. If the test leaves it serving and its
/// objects as they were, stopped leaders and the kubelet's faults are mended and the next test gets it.
pub fn exclusive() -> Option<Loan> {
    let programs = Programs::for_tests()?;
    let (slot, idle) = Slot::take();
    let (cluster, census) = idle.unwrap_or_else(|| {
        let cluster = Cluster::start(programs);
        let census = Census::of(&cluster).expect("a new cluster answers");
        (cluster, census)
    });
    Some(Loan {
        cluster: Some(cluster),
        census: Some(census),
        _slot: slot,
    })
}

/// A healthy cluster that no test has used or will use.
pub fn fresh() -> Option<Loan> {
    let programs = Programs::for_tests()?;
    let (slot, idle) = Slot::take();
    if let Some(idle) = idle {
        let mut pool = pool();
        if pool.lent + pool.idle.len() < MOST_CLUSTERS {
            pool.idle.push(idle);
        }
    }
    Some(Loan {
        cluster: Some(Cluster::start(programs)),
        census: None,
        _slot: slot,
    })
}

/// Dereferences to the [`Cluster`]. A test that held two could wait for itself.
pub struct Loan {
    cluster: Option<Cluster>,
    census: Option<Census>,
    _slot: Slot,
}

impl Deref for Loan {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        self.cluster.as_ref().expect("present until dropped")
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if let (Some(cluster), Some(census)) = (self.cluster.take(), self.census.take())
            && !std::thread::panicking()
            && mend(&cluster, &census)
        {
            pool().idle.push((cluster, census));
        }
    }
}

/// Whether the cluster is fit for another test. Deleting leftovers would take longer than starting anew.
fn mend(cluster: &Cluster, original: &Census) -> bool {
    let serves = cluster.request("GET", "/readyz", None).is_ok();
    if !serves || Census::of(cluster).as_ref() != Some(original) {
        return false;
    }
    cluster.kubelet.cure("");
    for node in NODES {
        cluster.kubelet.power_on(node);
    }
    cluster.plane.start_all();
    holds_within(RECOVERY, || cluster.is_healthy()) && forget_events(cluster).is_ok()
}

/// Old complaints would be evidence in the next test.
fn forget_events(cluster: &Cluster) -> Result<(), ApiError> {
    for namespace in cluster.try_list("namespaces")? {
        let name = namespace["metadata"]["name"].as_str().unwrap_or_default();
        cluster.request("DELETE", &format!("/api/v1/namespaces/{name}/events"), None)?;
    }
    Ok(())
}

#[derive(PartialEq)]
struct Census(BTreeSet<String>);

impl Census {
    fn of(cluster: &Cluster) -> Option<Self> {
        let mut objects = Vec::new();
        for kind in FIXTURES {
            objects.extend(cluster.try_list(kind).ok()?);
        }
        let is_lasting = |pod: &Value| {
            pod["metadata"]["ownerReferences"].is_null() || pod["metadata"]["finalizers"].is_array()
        };
        objects.extend(
            cluster
                .try_list("pods")
                .ok()?
                .into_iter()
                .filter(is_lasting),
        );
        // Asked for by path, since Kubernetes 1.29 does not serve them.
        let policies = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies";
        if let Ok(list) = cluster.request("GET", policies, None) {
            objects.extend(list["items"].as_array().into_iter().flatten().cloned());
        }
        Some(Self(objects.iter().map(fingerprint).collect()))
    }
}

/// An object without what differs when it is made again or merely reported on.
fn fingerprint(object: &Value) -> String {
    let metadata = [
        "namespace",
        "name",
        "labels",
        "finalizers",
        "deletionTimestamp",
    ]
    .map(|field| &object["metadata"][field]);
    let content = ["spec", "data", "rules", "roleRef", "subjects"].map(|field| &object[field]);
    json!([metadata, content]).to_string()
}

/// The right to run one cluster.
struct Slot;

impl Slot {
    fn take() -> (Self, Option<(Cluster, Census)>) {
        let mut pool = RETURNED
            .wait_while(pool(), |pool| pool.lent >= MOST_CLUSTERS)
            .unwrap_or_else(PoisonError::into_inner);
        pool.lent += 1;
        (Self, pool.idle.pop())
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        pool().lent -= 1;
        RETURNED.notify_one();
    }
}

fn pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}
