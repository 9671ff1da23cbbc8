//! How far a mend reaches: which pods may start, or turn ready, because of the changes.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::outcome::{self, Outcome};
use super::simulation::{DeletionStep, Simulation};
use crate::diagnose::facts::{pods, services, storage, webhooks};
use crate::diagnose::vocabulary::{Change, ControllerRef};
use crate::model::objects::{Binding, POLICY_NAME, Pod, Service, Workload};
use crate::model::{Known, Object, ObjectId, Query, Text, kind};

/// Where the changes themselves make something work.
#[derive(Default)]
pub struct Mends {
    is_everywhere: bool,
    /// Whether they bring back a finalizer's controller, wherever that runs.
    installs_a_controller: bool,
    namespaces: BTreeSet<Text>,
    /// For other namespaces: whether something that they rely on runs in one of those.
    reached: RefCell<BTreeMap<Text, bool>>,
}

impl Mends {
    pub fn of(changes: &[Change]) -> Self {
        let mut mends = Self::default();
        for change in changes {
            let namespace = match change {
                Change::Revive(ControllerRef::Workload(id)) => Some(&id.namespace),
                Change::Revive(ControllerRef::OfFinalizer(_)) => {
                    mends.installs_a_controller = true;
                    continue;
                }
                Change::CreateNamespace(namespace) => Some(namespace),
                Change::BypassWebhook { namespace, .. } => namespace.as_ref(),
                Change::Delete { object, .. } | Change::Unblock(object) => match object.kind {
                    kind::QUOTA | kind::LIMIT_RANGE => Some(&object.namespace),
                    kind::MUTATING_WEBHOOKS | kind::VALIDATING_WEBHOOKS => None,
                    kind::POLICY | kind::POLICY_BINDING if object.name != POLICY_NAME => None,
                    _ => continue,
                },
                _ if change.mends() => None,
                _ => continue,
            };
            mends.is_everywhere |= namespace.is_none();
            mends.namespaces.extend(namespace.cloned());
        }
        mends
    }

    pub fn is_empty(&self) -> bool {
        !self.is_everywhere && !self.installs_a_controller && self.namespaces.is_empty()
    }
}

impl<'a> Simulation<'a, '_> {
    /// Whether the changes may give the pods of a namespace what they lack. The empty one is outside them all.
    pub(super) fn mended(&self, namespace: &Text) -> Outcome {
        let mends = &self.controllers.mends;
        if mends.is_empty() {
            return Outcome::NEVER;
        }
        let is_reached = || {
            let serves = |home| self.case.optionally(|| self.serves(home, namespace));
            *mends
                .reached
                .borrow_mut()
                .entry(namespace.clone())
                .or_insert_with(|| mends.namespaces.iter().any(serves))
        };
        Outcome::chance(
            mends.is_everywhere
                || self.controllers.mends_the_system
                || mends.namespaces.contains(namespace)
                || is_reached(),
        )
    }

    /// For what an operator may bring with it: the backend of a webhook or an API, or the owner of a hook.
    pub(super) fn operator_mended(&self, namespace: &Text) -> Outcome {
        Outcome::chance(self.controllers.mends.installs_a_controller).or(self.mended(namespace))
    }

    /// Whether a mend in `home` may start a webhook's backend, a node's agent, or a controller of `namespace`.
    fn serves(&self, home: &Text, namespace: &Text) -> bool {
        let case = self.case;
        let is_down = |id: ObjectId| match case.get::<Service>(&id) {
            Known::Present(service) => !services::is_served(case, service),
            Known::Absent | Known::Unseen(_) => true,
        };
        let has_rights = |workload: &Workload| {
            let account = ObjectId::new(kind::SERVICE_ACCOUNT, home, workload.pod_spec().account());
            let local = namespace
                .non_empty()
                .map(|it| Query::within(kind::ROLE_BINDING, it));
            local
                .into_iter()
                .chain([Query::all(kind::CLUSTER_ROLE_BINDING)])
                .any(|query| {
                    let bindings = case.list::<Binding>(query);
                    bindings.gap.is_some()
                        || bindings
                            .seen
                            .iter()
                            .any(|it| it.accounts().any(|it| it == account))
                })
        };
        let may_start = |workload: &&Workload| {
            workload.reported_ready() < workload.desired()
                || self
                    .controllers
                    .revived_workloads
                    .contains(&workload.metadata.id())
        };
        let hooks = webhooks::configurations(case)
            .seen
            .into_iter()
            .flat_map(webhooks::hooks_of);
        hooks
            .filter_map(|hook| hook.backend())
            .filter(|id| id.namespace == *home)
            .any(is_down)
            || pods::workloads_in(case, home)
                .seen
                .into_iter()
                .filter(may_start)
                .any(|it| it.metadata.kind == kind::DAEMON_SET || has_rights(it))
    }

    /// Whether the changes may put a healthy pod in the place of one of these that is not.
    pub(super) fn any_recovers(&mut self, pods: impl IntoIterator<Item = &'a Pod>) -> Outcome {
        if self.changes.is_empty() {
            return Outcome::NEVER;
        }
        let case = self.case;
        let unhealthy = pods.into_iter().filter(|pod| !is_healthy(pod));
        outcome::any(unhealthy.map(|pod| case.optionally(|| self.recovers(pod))))
    }

    /// It is replaced, or a volume that it waits for is let go.
    fn recovers(&mut self, pod: &Pod) -> Outcome {
        let (case, id) = (self.case, pod.metadata.id());
        let mut freed = vec![self.read_id(DeletionStep::Gone, &id)];
        for name in pod.spec.claims() {
            let Some(whole @ Object::Pvc(claim)) =
                case.object(&id.sibling(kind::PVC, name)).present()
            else {
                continue;
            };
            freed.push(self.read(DeletionStep::Gone, whole));
            let Some(volume) = claim.volume() else {
                continue;
            };
            for attachment in storage::attachments(case, |it| {
                it.spec.source.persistent_volume_name == volume.name
            })
            .seen
            {
                freed.push(self.read_id(DeletionStep::Gone, &attachment.metadata.id()));
                freed.push(
                    self.node_lost(&ObjectId::cluster(kind::NODE, &attachment.spec.node_name)),
                );
            }
        }
        outcome::any(freed.into_iter().map(Outcome::into_chance))
    }
}

/// As its workload's controller sees it.
pub fn is_healthy(pod: &Pod) -> bool {
    pod.is_ready() && pod.is_active()
}
