//! The pods of a workload, and the workload of a pod.

use super::leases::LeaseState;
use super::{boot, nodes};
use crate::diagnose::knowledge::Case;
use crate::model::objects::{Node, Pod, Service, Workload};
use crate::model::{Known, Listing, Meta, Object, ObjectId, Query, Selector, kind};

pub fn selected<'a>(case: &Case<'a>, namespace: &str, selector: &Selector) -> Listing<'a, Pod> {
    case.list(Query::within(kind::POD, namespace).labelled(selector))
}

/// Selectors may overlap, so a pod that another kind of workload controls is left out.
pub fn of<'a>(case: &Case<'a>, workload: &Workload) -> Listing<'a, Pod> {
    let meta = &workload.metadata;
    let mut pods = selected(case, &meta.namespace, &workload.spec.selector);
    pods.seen.retain(|pod| {
        pod.metadata
            .controller()
            .is_none_or(|owner| match meta.kind {
                kind::DEPLOYMENT => {
                    owner.kind == "ReplicaSet"
                        && owner
                            .name
                            .rsplit_once('-')
                            .is_some_and(|(name, _)| meta.name == name)
                }
                kind => owner.kind == kind.name && owner.name == meta.name,
            })
    });
    pods
}

/// The workload that a person would name: a Deployment rather than its ReplicaSet.
pub fn workload_of(case: &Case, meta: &Meta) -> Option<ObjectId> {
    let owner = meta
        .controller()
        .filter(|owner| owner.kind().is_workload())?;
    let id = ObjectId::new(owner.kind(), &meta.namespace, &owner.name);
    let hash = meta
        .labels
        .get("pod-template-hash")
        .filter(|_| id.kind == kind::REPLICA_SET);
    let deployment =
        hash.and_then(|hash| owner.name.strip_suffix(hash.as_str())?.strip_suffix('-'));
    let deployment = deployment.map(|name| id.sibling(kind::DEPLOYMENT, name));
    Some(
        deployment
            .filter(|deployment| !case.get::<Object>(deployment).is_absent())
            .unwrap_or(id),
    )
}

/// The Deployments, StatefulSets and DaemonSets of a namespace, or of all with an empty one.
pub fn workloads_in<'a>(case: &Case<'a>, namespace: &str) -> Listing<'a, Workload> {
    let mut all = Listing {
        seen: Vec::new(),
        gap: None,
    };
    for kind in [kind::DEPLOYMENT, kind::STATEFUL_SET, kind::DAEMON_SET] {
        let listing = case.list::<Workload>(Query::within(kind, namespace));
        all.seen.extend(listing.seen);
        all.gap = all.gap.or(listing.gap);
    }
    all
}

/// The workloads whose pods a Service would select.
pub fn workloads_behind<'a>(case: &Case<'a>, service: &Service) -> Listing<'a, Workload> {
    let selector = Selector::from(service.spec.selector.clone());
    let mut workloads = workloads_in(case, &service.metadata.namespace);
    workloads
        .seen
        .retain(|workload| !selector.is_empty() && selector.matches(workload.pod_labels()));
    workloads
}

pub fn node_of<'a>(case: &Case<'a>, pod: &Pod) -> Known<&'a Node> {
    case.optionally(|| case.get(&ObjectId::cluster(kind::NODE, &pod.spec.node_name)))
}

/// A pod reads Ready for as long as nobody says otherwise, so that counts only while its kubelet is heard from.
pub fn is_serving(case: &Case, pod: &Pod) -> bool {
    pod.is_ready()
        && pod.is_active()
        && match node_of(case, pod) {
            Known::Present(node) => {
                nodes::lease_state(case, node) == LeaseState::Fresh
                    && !boot::is_from_last_boot(case, pod, node)
            }
            Known::Absent => false,
            Known::Unseen(_) => true,
        }
}

/// A DaemonSet's pod is not evicted, so it stays on a node that a scale-down has stopped.
pub fn is_retired_daemon(case: &Case, pod: &Pod) -> bool {
    pod.is_daemon()
        && node_of(case, pod)
            .present()
            .is_some_and(|node| nodes::is_retired(case, node))
}
