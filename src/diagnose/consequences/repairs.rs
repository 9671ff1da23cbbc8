//! What a repair changes, in the model's terms. A remedy's label and its plan both start here, so they agree.

use crate::diagnose::facts::{aggregation, definitions, dependents, pods, protection};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Change, ControllerRef, Repair};
use crate::model::objects::{Binding, Csr, KUBELET_CLIENT_SIGNER, Role};
use crate::model::{Identity, Object, ObjectId, Query, Text, kind};

pub fn changes_of(case: &Case, repair: &Repair) -> Vec<Change> {
    match repair.clone() {
        Repair::Restore(object) => restoring(case, &object),
        Repair::Scale { workload, replicas } => {
            vec![
                Change::revive(&workload),
                Change::Scale { workload, replicas },
            ]
        }
        Repair::Nudge(object) => {
            let workload = case
                .object(&object)
                .present()
                .filter(|_| object.kind.is_workload());
            let top =
                workload.map(|it| pods::workload_of(case, it.meta()).unwrap_or_else(|| it.id()));
            top.iter()
                .map(Change::revive)
                .chain([Change::Retry(object)])
                .collect()
        }
        Repair::ApproveCertificate(request) => {
            let request = case.get::<Csr>(&request).present();
            let client =
                request.filter(|request| request.spec.signer_name == KUBELET_CLIENT_SIGNER);
            client
                .and_then(Csr::node)
                .map(Change::NodeReturns)
                .into_iter()
                .collect()
        }
        Repair::ExemptNamespace {
            configuration,
            webhook,
            namespace,
        } => {
            vec![Change::BypassWebhook {
                configuration,
                webhook,
                namespace: Some(namespace),
            }]
        }
        Repair::SuspendWebhook {
            configuration,
            webhook,
        } => {
            vec![Change::BypassWebhook {
                configuration,
                webhook,
                namespace: None,
            }]
        }
        Repair::DeleteFinishedPod(object) | Repair::DeleteApiService(object) => {
            vec![Change::delete(&object)]
        }
        Repair::RemoveHook { machine, hook } => vec![Change::RemoveHook { machine, hook }],
        Repair::Host(host, _) => vec![Change::NodeReturns(host.name)],
        Repair::MarkOutOfService(node) => vec![Change::NodeLost(node.name)],
        Repair::Finalize { object, finalizer } => {
            vec![Change::RemoveFinalizer { object, finalizer }]
        }
        Repair::Unprotect(object) => {
            let cascade_sources = case
                .object(&object)
                .present()
                .map(|it| protection::cascade_sources(case, it))
                .unwrap_or_default();
            cascade_sources
                .iter()
                .map(|source| source.object.id())
                .chain([object])
                .map(Change::Unprotect)
                .collect()
        }
        Repair::Retain(_)
        | Repair::RescueClaim(_)
        | Repair::Protect(_)
        | Repair::ProtectSystem
        | Repair::PutBack(_) => Vec::new(),
    }
}

/// What works again once this namespace, account, role or binding is as it should be.
pub fn restoring(case: &Case, id: &ObjectId) -> Vec<Change> {
    let built_in = |name: &Text| Change::Revive(ControllerRef::BuiltIn(name.clone()));
    let mut changes: Vec<Change> = case
        .profile
        .controller_using(id)
        .map(|it| built_in(&it.name))
        .into_iter()
        .collect();
    match id.kind {
        kind::NAMESPACE => {
            let controllers = case.profile.controllers.iter();
            let housed = controllers.filter(|it| {
                it.account
                    .as_ref()
                    .is_some_and(|account| account.namespace == id.name)
            });
            changes.extend(
                housed
                    .map(|it| built_in(&it.name))
                    .chain([Change::CreateNamespace(id.name.clone())]),
            );
        }
        kind::SERVICE_ACCOUNT if changes.is_empty() => {
            changes.extend(
                dependents::of(case, id)
                    .iter()
                    .filter(|user| user.kind.is_workload())
                    .map(Change::revive),
            );
        }
        kind::CRD => changes.extend(
            id.name
                .split_once('.')
                .map(|(_, group)| Change::Define(Some(group.into()))),
        ),
        kind::ROLE => changes.extend(holders_of(case, id)),
        kind::CLUSTER_ROLE => {
            let defined = || {
                definitions::cluster_roles(case)
                    .into_iter()
                    .find(|role| role.metadata.name == id.name)
            };
            changes.extend(holders_of(case, id));
            changes.extend(
                case.get(id)
                    .present()
                    .into_iter()
                    .chain(defined())
                    .flat_map(|role| feeding(case, role)),
            );
        }
        kind::CLUSTER_ROLE_BINDING | kind::ROLE_BINDING => {
            changes.extend(
                case.get(id)
                    .present()
                    .into_iter()
                    .flat_map(|binding| granting(case, binding)),
            );
        }
        _ => {}
    }
    changes
}

fn holders_of(case: &Case, role: &ObjectId) -> Vec<Change> {
    let mut bindings = case
        .list::<Binding>(Query::within(kind::ROLE_BINDING, &role.namespace))
        .seen;
    if role.kind == kind::CLUSTER_ROLE {
        bindings.extend(case.all::<Binding>(kind::CLUSTER_ROLE_BINDING).seen);
    }
    bindings
        .into_iter()
        .filter(|it| it.role() == *role)
        .flat_map(|it| granting(case, it))
        .collect()
}

/// What works again once this role's rules reach the roles that aggregate it.
pub fn feeding(case: &Case, role: &Role) -> Vec<Change> {
    aggregation::fed_by(case, role)
        .into_iter()
        .flat_map(|fed| holders_of(case, &fed.metadata.id()))
        .collect()
}

/// What works again once this binding grants its role.
pub fn granting(case: &Case, binding: &Binding) -> Vec<Change> {
    let is_user = |identity: Identity| {
        binding
            .subjects
            .iter()
            .any(|it| it.kind == "User" && it.name == identity.user)
    };
    let users = case
        .profile
        .controllers
        .iter()
        .filter(|controller| is_user(controller.identity()));
    let users =
        users.map(|controller| Change::Revive(ControllerRef::BuiltIn(controller.name.clone())));
    binding
        .accounts()
        .flat_map(|account| restoring(case, &account))
        .chain(users)
        .collect()
}

/// What follows once whatever is wrong with this object has been put right, by means that are not known.
pub fn mending(case: &Case, id: &ObjectId) -> Vec<Change> {
    let mut changes = match id.kind {
        kind::FINALIZER => {
            return vec![Change::Revive(ControllerRef::OfFinalizer(id.name.clone()))];
        }
        kind::COMPONENT => return vec![Change::Revive(ControllerRef::BuiltIn(id.name.clone()))],
        kind::LIFECYCLE_HOOK => return Vec::new(),
        kind::NODE => vec![Change::NodeReturns(id.name.clone())],
        kind::NAMESPACE => Vec::new(),
        kind if kind.is_workload() => vec![Change::revive(id)],
        _ => restoring(case, id),
    };
    if let Some(Object::WebhookConfiguration(found)) = case.object(id).present() {
        changes.extend(found.webhooks.iter().map(|webhook| Change::BypassWebhook {
            configuration: id.clone(),
            webhook: webhook.name.clone(),
            namespace: None,
        }));
    }
    changes.push(Change::Unblock(id.clone()));
    changes
}
