//! Who needs an object, which matters most when it is missing.

use super::{contents, pods, webhooks};
use crate::diagnose::knowledge::Case;
use crate::model::objects::{ApiService, Binding, Pod, PodSpec, Pvc};
use crate::model::{ObjectId, Query, kind};

/// What a pod must have to be admitted and started.
pub fn needs_of(spec: &PodSpec, namespace: &str) -> Vec<ObjectId> {
    let classes = [
        (kind::PRIORITY_CLASS, &spec.priority_class_name),
        (kind::RUNTIME_CLASS, &spec.runtime_class_name),
    ];
    let classes = classes
        .into_iter()
        .filter(|(_, name)| !name.is_empty())
        .map(|(kind, name)| ObjectId::cluster(kind, name));
    let local = spec
        .required_configuration()
        .into_iter()
        .chain(spec.claims().map(|name| (kind::PVC, name)));
    let local = local.map(|(kind, name)| ObjectId::new(kind, namespace, name));
    [ObjectId::new(
        kind::SERVICE_ACCOUNT,
        namespace,
        spec.account(),
    )]
    .into_iter()
    .chain(classes)
    .chain(local)
    .collect()
}

/// The objects seen to refer to this one.
pub fn of(case: &Case, object: &ObjectId) -> Vec<ObjectId> {
    case.once_for(object.clone(), || search(case, object))
}

fn search(case: &Case, object: &ObjectId) -> Vec<ObjectId> {
    let namespace = &object.namespace;
    let mut users: Vec<ObjectId> = Vec::new();
    if matches!(
        object.kind,
        kind::SERVICE_ACCOUNT
            | kind::CONFIG_MAP
            | kind::SECRET
            | kind::PVC
            | kind::PRIORITY_CLASS
            | kind::RUNTIME_CLASS
    ) {
        let workloads = pods::workloads_in(case, namespace)
            .seen
            .into_iter()
            .map(|workload| (&workload.metadata, workload.pod_spec()));
        let pods = if namespace.is_empty() {
            Vec::new()
        } else {
            case.list::<Pod>(Query::within(kind::POD, namespace)).seen
        };
        let pods = pods
            .into_iter()
            .filter(|pod| pod.is_active())
            .map(|pod| (&pod.metadata, &pod.spec));
        let needing = workloads
            .chain(pods)
            .filter(|(meta, spec)| needs_of(spec, &meta.namespace).contains(object));
        users.extend(
            needing.map(|(meta, _)| pods::workload_of(case, meta).unwrap_or_else(|| meta.id())),
        );
    }
    match object.kind {
        kind::SERVICE_ACCOUNT | kind::CLUSTER_ROLE | kind::NAMESPACE => {
            let names_it = |binding: &&Binding| {
                binding.role() == *object
                    || binding.accounts().any(|account| {
                        account == *object || account.namespace_id().as_ref() == Some(object)
                    })
            };
            users.extend(
                case.all::<Binding>(kind::CLUSTER_ROLE_BINDING)
                    .seen
                    .into_iter()
                    .filter(names_it)
                    .map(|binding| binding.metadata.id()),
            );
        }
        kind::SERVICE => {
            let hooks = webhooks::configurations(case)
                .seen
                .into_iter()
                .flat_map(webhooks::hooks_of);
            users.extend(
                hooks
                    .filter(|hook| hook.backend().as_ref() == Some(object))
                    .map(|hook| hook.configuration.metadata.id()),
            );
            let apis = case.all::<ApiService>(kind::API_SERVICE).seen.into_iter();
            users.extend(
                apis.filter(|api| {
                    api.spec
                        .service
                        .as_ref()
                        .is_some_and(|service| service.id() == *object)
                })
                .map(|api| api.metadata.id()),
            );
        }
        kind::PV | kind::STORAGE_CLASS => {
            let names_it = |claim: &&Pvc| match object.kind {
                kind::PV => claim.spec.volume_name == object.name,
                _ => claim.spec.storage_class_name.as_ref() == Some(&object.name),
            };
            users.extend(
                case.all::<Pvc>(kind::PVC)
                    .seen
                    .into_iter()
                    .filter(names_it)
                    .map(|claim| claim.metadata.id()),
            );
        }
        _ => {}
    }
    users.sort();
    users.dedup();
    users
}

pub fn is_needed(case: &Case, object: &ObjectId) -> bool {
    let profile = case.profile;
    let is_required = || {
        profile
            .phases
            .iter()
            .flat_map(|phase| &phase.workloads)
            .flat_map(|matcher| matcher.required())
            .any(|id| id == *object)
    };
    profile.controller_using(object).is_some()
        || (object.kind == kind::NAMESPACE && profile.is_system_namespace(&object.name))
        || is_required()
        || !case.optionally(|| of(case, object)).is_empty()
        || (object.kind == kind::NAMESPACE
            && !case
                .optionally(|| contents::of_namespace(case, &object.name))
                .seen
                .is_empty())
}
