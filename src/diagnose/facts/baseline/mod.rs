//! What has gone or changed since a snapshot from when all was well.

mod changes;

use std::collections::BTreeSet;

use super::system;
use crate::diagnose::knowledge::{Baseline, Case};
use crate::diagnose::vocabulary::{Comparison, Difference, DifferenceKind, Finding};
use crate::model::objects::{Binding, Workload};
use crate::model::{Kind, Known, Object, ObjectId, Query, Text, Urgency, kind};

/// Compared throughout the cluster.
const CLUSTER_KINDS: &[Kind] = &[
    kind::CLUSTER_ROLE,
    kind::CLUSTER_ROLE_BINDING,
    kind::NODE,
    kind::PRIORITY_CLASS,
    kind::MUTATING_WEBHOOKS,
    kind::VALIDATING_WEBHOOKS,
    kind::POLICY,
    kind::POLICY_BINDING,
    kind::API_SERVICE,
    kind::CRD,
    kind::STORAGE_CLASS,
    kind::SCC,
];
/// Compared in the system's namespaces.
const NAMESPACED_KINDS: &[Kind] = &[
    kind::SERVICE_ACCOUNT,
    kind::ROLE,
    kind::ROLE_BINDING,
    kind::DEPLOYMENT,
    kind::DAEMON_SET,
    kind::STATEFUL_SET,
    kind::SERVICE,
    kind::QUOTA,
];
/// A new one of these can stop what used to work.
const CAN_REFUSE: &[Kind] = &[
    kind::MUTATING_WEBHOOKS,
    kind::VALIDATING_WEBHOOKS,
    kind::POLICY_BINDING,
    kind::API_SERVICE,
    kind::QUOTA,
];

impl Baseline {
    pub fn compare(&self, case: &Case) -> Comparison {
        let past = self.inquiry();
        let before = system_objects(&Case::open(&past, case.knowledge));
        let mut differences: Vec<Difference> = case.with_urgency(Urgency::Background, || {
            let newcomers = system_objects(case)
                .into_iter()
                .filter(|id| CAN_REFUSE.contains(&id.kind));
            let ids: BTreeSet<ObjectId> = before.into_iter().chain(newcomers).collect();
            ids.iter()
                .filter_map(|id| self.difference(case, id))
                .collect()
        });
        // A namespace that has gone says it for all that was in it.
        let gone = differences
            .iter()
            .filter(|it| it.change == DifferenceKind::Gone)
            .map(|it| it.object.clone());
        let gone: BTreeSet<ObjectId> = gone.collect();
        differences.retain(|it| {
            it.object
                .namespace_id()
                .is_none_or(|namespace| !gone.contains(&namespace))
        });
        differences.sort_by_key(|difference| difference.change);
        Comparison {
            name: self.name.clone(),
            at: self.at,
            is_of_another_cluster: self.is_of_another_cluster(case),
            differences,
        }
    }

    /// Adds how the finding's object differs, and for a binding, how its role does.
    pub fn explain(&self, case: &Case, finding: Finding) -> Finding {
        let id = finding.object().clone();
        let differences = case.optionally(|| {
            let is_binding = matches!(id.kind, kind::ROLE_BINDING | kind::CLUSTER_ROLE_BINDING);
            let role = is_binding.then(|| {
                self.inquiry()
                    .get::<Binding>(&id)
                    .present()
                    .map(Binding::role)
            });
            let related = [id]
                .into_iter()
                .chain(role.flatten())
                .filter(|id| id.kind.is_api_object());
            related
                .filter_map(|id| self.difference(case, &id))
                .collect::<Vec<_>>()
        });
        // Pods come and go, and their being new explains nothing.
        let telling = differences
            .iter()
            .filter(|it| it.change != DifferenceKind::New || CAN_REFUSE.contains(&it.object.kind));
        finding.observed_all(
            telling
                .map(|difference| format!("Since the baseline of {:.0}: {difference}.", self.at)),
        )
    }

    /// `None` where either side is unseen.
    fn difference(&self, case: &Case, id: &ObjectId) -> Option<Difference> {
        let before = self.inquiry().object(id);
        if let Known::Unseen(_) = before {
            return None;
        }
        let (change, details) = match (before, case.object(id)) {
            (Known::Present(_), Known::Absent) => (DifferenceKind::Gone, Vec::new()),
            (Known::Absent, Known::Present(_)) => (DifferenceKind::New, Vec::new()),
            (Known::Present(before), Known::Present(now)) => {
                let is_replaced =
                    before.meta().uid != now.meta().uid && !self.is_of_another_cluster(case);
                let replaced = is_replaced.then(|| "was deleted and re-created".to_owned());
                let details: Vec<Text> = replaced
                    .into_iter()
                    .chain(changes::between(before, now))
                    .map(Text::from)
                    .collect();
                (!details.is_empty()).then_some((DifferenceKind::Changed, details))?
            }
            _ => return None,
        };
        Some(Difference {
            object: id.clone(),
            change,
            details,
        })
    }

    fn is_of_another_cluster(&self, case: &Case) -> bool {
        let id = ObjectId::cluster(kind::NAMESPACE, "kube-system");
        let both = self.definition(&id).zip(case.object(&id).present());
        both.is_some_and(|(before, now)| before.meta().uid != now.meta().uid)
    }
}

/// Reads what a comparison covers. A snapshot does so too, in order to serve as a baseline.
pub fn system_objects(case: &Case) -> BTreeSet<ObjectId> {
    let hosts: BTreeSet<&Text> = system::workloads(case)
        .iter()
        .map(|(_, it)| &it.metadata.namespace)
        .collect();
    let is_system = |name: &Text| {
        case.profile.is_system_namespace(name)
            || hosts.contains(name)
            || name.starts_with("openshift-")
    };
    let namespaces = case
        .all::<Object>(kind::NAMESPACE)
        .seen
        .into_iter()
        .filter(|it| is_system(&it.meta().name));
    let mut ids: BTreeSet<ObjectId> = namespaces.map(Object::id).collect();
    let within = ids.iter().flat_map(|namespace| {
        NAMESPACED_KINDS
            .iter()
            .map(|kind| Query::within(*kind, &namespace.name))
    });
    let queries: Vec<Query> = CLUSTER_KINDS
        .iter()
        .map(|kind| Query::all(*kind))
        .chain(within)
        .collect();
    for query in queries {
        ids.extend(
            case.list::<Object>(query.clone())
                .seen
                .into_iter()
                .map(Object::id),
        );
        // Of ConfigMaps and Secrets, which operators rotate by the hundred, only those that pods need.
        for workload in case.optionally(|| case.list::<Workload>(query).seen) {
            let needed = workload.pod_spec().required_configuration().into_iter();
            let needed = needed.map(|(kind, name)| workload.metadata.id().sibling(kind, name));
            ids.extend(needed.filter(|id| case.object(id).present().is_some()));
        }
    }
    ids
}

#[cfg(test)]
mod tests;
