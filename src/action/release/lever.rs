//! What a repair sets going again, and which pending deletions that reaches.

use super::Pending;
use crate::{
    diagnose::{
        Case,
        facts::{
            dependents, pods, system,
            webhooks::{self, Operation, Request},
        },
        finalizers::{self, Clearer},
    },
    model::{
        Filter, Identity, Labels, Object, ObjectId, Query, Text, kind,
        objects::{ApiService, Pod, Service, Workload},
    },
};

#[derive(Clone, Debug, PartialEq)]
pub enum Lever {
    /// The profile's controller of this name can work again.
    Controller(Text),
    /// This workload runs again.
    Workload(ObjectId),
    /// This webhook no longer refuses.
    Webhook { configuration: ObjectId, name: Text },
    /// A broken API no longer holds up namespaces and the garbage collector.
    Discovery,
    /// This object goes, or its deletion goes on.
    Removal(ObjectId),
    /// The pods that are being deleted on this node go. With `evicts`, so do all its others.
    Node { name: Text, evicts: bool },
}

impl Lever {
    /// What can work again once this account exists and has its permissions.
    pub fn of_account(case: &Case, account: &ObjectId) -> Vec<Self> {
        let controller = case
            .profile
            .controller_using(account)
            .map(|controller| Self::Controller(controller.name.clone()));
        let users = || {
            dependents::of(case, account)
                .into_iter()
                .filter(|user| user.kind.is_workload())
                .map(Self::Workload)
                .collect()
        };
        controller.map_or_else(users, |lever| vec![lever])
    }

    pub fn of_user(case: &Case, user: &Text) -> Option<Self> {
        let controller =
            case.profile.controllers.iter().find(|controller| controller.identity() == Identity::user(user));
        controller.map(|controller| Self::Controller(controller.name.clone()))
    }

    /// With the levers that it pulls in turn.
    pub(super) fn unfold(&self, case: &Case) -> Vec<Self> {
        let mut levers = vec![self.clone()];
        match self {
            Self::Node { name, evicts } => {
                let on_node =
                    case.list::<Pod>(Query::all(kind::POD).filtered(Filter::OnNode(name.clone()))).seen;
                let leaving = on_node.into_iter().filter(|pod| *evicts || pod.metadata.is_terminating());
                levers.extend(leaving.map(|pod| Self::Removal(pod.metadata.id())));
            }
            Self::Workload(id) => {
                let is_served = |backend: Option<ObjectId>| {
                    let service = backend
                        .filter(|it| it.namespace == id.namespace)
                        .and_then(|it| case.get::<Service>(&it).present());
                    service.is_some_and(|service| {
                        pods::workloads_behind(case, service).seen.iter().any(|it| it.metadata.id() == *id)
                    })
                };
                let hooks = webhooks::configurations(case).seen.into_iter().flat_map(webhooks::hooks_of);
                levers.extend(hooks.filter(|hook| is_served(hook.backend())).map(|hook| Self::Webhook {
                    configuration: hook.configuration.metadata.id(),
                    name: hook.webhook.name.clone(),
                }));
                let apis = case.all::<ApiService>(kind::API_SERVICE).seen;
                let serves_api =
                    apis.iter().any(|api| is_served(api.spec.service.as_ref().map(|service| service.id())));
                levers.extend(serves_api.then_some(Self::Discovery));
            }
            _ => {}
        }
        levers
    }

    /// The one namespace that it can reach, or the empty text.
    pub(super) fn reach(&self) -> &str {
        if let Self::Removal(object) = self { &object.namespace } else { "" }
    }

    /// Errs on the side of yes: it asks whether the deletion passes through here, not whether nothing else holds it.
    pub(super) fn frees(&self, case: &Case, pending: &Pending) -> bool {
        let outer = pending.waits_on.get(1..).unwrap_or_default();
        let awaits_driver = pending.waits_on.is_empty();
        let via_namespace = outer.iter().any(|id| id.kind == kind::NAMESPACE);
        match self {
            Self::Controller(name) => match name.as_str() {
                "kube-controller-manager" | "persistent-volume-binder" => true,
                "namespace-controller" => via_namespace,
                "generic-garbage-collector"
                | "pvc-protection-controller"
                | "pod-garbage-collector"
                | "node-controller"
                | "job-controller"
                | "cronjob-controller"
                | "ttl-after-finished-controller"
                | "statefulset-controller" => !awaits_driver,
                // These start pods, among them a driver's.
                "kube-scheduler"
                | "deployment-controller"
                | "replicaset-controller"
                | "daemon-set-controller" => awaits_driver,
                _ => false,
            },
            Self::Workload(id) => {
                let held =
                    pending.waits_on.iter().chain([&pending.data]).filter_map(|id| case.object(id).present());
                held.into_iter().any(|object| clears(case, id, object))
                    || (awaits_driver && may_start_driver(case, id))
            }
            Self::Webhook { configuration, name } => {
                let hooks = webhooks::configurations(case).seen.into_iter().flat_map(webhooks::hooks_of);
                let mut hooks = hooks.filter(|hook| {
                    hook.configuration.metadata.id() == *configuration && hook.webhook.name == *name
                });
                let requests = requests_on_the_way(case, pending);
                hooks.any(|hook| {
                    requests
                        .iter()
                        .any(|request| hook.webhook.rules.iter().any(|rule| request.is_covered_by(rule)))
                })
            }
            Self::Discovery => !outer.is_empty(),
            Self::Removal(id) => {
                let pod = case.get::<Pod>(id).present().filter(|_| id.kind == kind::POD);
                let is_beside =
                    pending.handle.as_ref().is_some_and(|handle| handle.namespace == id.namespace);
                let holds = |pod: &Pod| {
                    pod.claims().any(|name| pending.handle == Some(id.sibling(kind::CLAIM, name)))
                };
                // A namespace deletes nothing else while one of its pods remains.
                pending.waits_on.contains(id)
                    || pod.is_some_and(|pod| !awaits_driver && is_beside && (via_namespace || holds(pod)))
            }
            Self::Node { evicts, .. } => awaits_driver && !evicts,
        }
    }
}

/// Whether the workload is the controller of one of the object's finalizers.
pub(super) fn clears(case: &Case, workload: &ObjectId, object: &Object) -> bool {
    finalizers::on(object).any(|finalizer| is_clearer(case, workload, object, finalizer))
}

pub(super) fn is_clearer(case: &Case, workload: &ObjectId, object: &Object, finalizer: &Text) -> bool {
    matches!(finalizers::clearer(case, object, finalizer), Clearer::Workload { id, .. } if id == *workload)
}

pub(super) fn is_system(case: &Case, workload: &ObjectId) -> bool {
    system::workloads(case).iter().any(|(_, known)| known.metadata.id() == *workload)
}

/// It looks like a storage driver, or drivers need it in order to run.
fn may_start_driver(case: &Case, id: &ObjectId) -> bool {
    let is_storage =
        |text: &str| ["provisioner", "csi", "snapshot", "storage"].iter().any(|word| text.contains(word));
    let runs_storage = |workload: &Workload| {
        workload.pod_spec().containers.iter().any(|it| is_storage(&it.image) || is_storage(&it.name))
    };
    is_storage(&id.path())
        || case.get::<Workload>(id).present().is_some_and(runs_storage)
        || is_system(case, id)
}

/// The requests that controllers have yet to make before the data is gone.
fn requests_on_the_way(case: &Case, pending: &Pending) -> Vec<Request> {
    let namespace = pending.handle.as_ref().map_or("default", |handle| &handle.namespace);
    let on_pods = |operation| Request::new(operation, "", "pods", namespace, &Labels::default());
    let mut requests = match pending.waits_on.is_empty() {
        true => vec![on_pods(Operation::Create)],
        false => vec![on_pods(Operation::Update), on_pods(Operation::Delete)],
    };
    for object in pending.waits_on.iter().chain([&pending.data]).filter_map(|id| case.object(id).present()) {
        let each = [Operation::Update, Operation::Delete]
            .map(|operation| Request::on(case, operation, object.meta()));
        requests.extend(each.into_iter().flatten());
    }
    requests
}
