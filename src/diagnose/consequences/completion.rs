//! What a deleted object waits for before it is gone: its kubelet, its finalizers, and what those wait for.

use super::outcome::{self, Outcome};
use super::simulation::{Assumption, DeletionStep, Simulation};
use crate::diagnose::facts::finalizers::teardown;
use crate::diagnose::facts::leases::LeaseState;
use crate::diagnose::facts::webhooks::Operation;
use crate::diagnose::facts::{contents, eviction, nodes, owners, storage};
use crate::diagnose::knowledge::catalogue::Prerequisite;
use crate::diagnose::vocabulary::{Cascade, Change};
use crate::model::finalizer::{
    CRD_CLEANUP, FOREGROUND, NAMESPACE_CONTENT, ORPHAN, PV_PROTECTION, PVC_PROTECTION,
};
use crate::model::objects::{ApiService, Node, Pod};
use crate::model::{Object, ObjectId, Query, Text, kind};

const COLLECTOR: &str = "generic-garbage-collector";

impl<'a> Simulation<'a, '_> {
    pub(super) fn gone(&mut self, object: &'a Object) -> Outcome {
        let deleted = self.read(DeletionStep::Deleted, object);
        self.after(deleted, object, |this| {
            // A delete with a policy rewrites the collector's own finalizers.
            let own = object
                .finalizers()
                .filter(|name| !matches!(name.as_str(), FOREGROUND | ORPHAN));
            let finalized = outcome::all(
                own.map(|name| this.finalized(object, name))
                    .collect::<Vec<_>>(),
            );
            finalized
                .and(this.by_kind(object))
                .and(this.by_policy(object))
        })
    }

    fn by_kind(&mut self, object: &'a Object) -> Outcome {
        match object {
            Object::Pod(pod) => self.stopped(object, pod),
            Object::Crd(_) if self.is_removed(object, CRD_CLEANUP) => Outcome::FREED,
            Object::Crd(crd) => self.all_gone(object, self.case.all(crd.defines()).seen),
            _ => Outcome::HAPPENS,
        }
    }

    fn by_policy(&mut self, object: &'a Object) -> Outcome {
        if [FOREGROUND, ORPHAN]
            .iter()
            .any(|name| self.is_removed(object, name))
        {
            return Outcome::FREED;
        }
        let waits = match self.policy(object) {
            Cascade::Orphan => self.built_in(object, COLLECTOR),
            Cascade::Foreground => {
                let mut dependents = owners::dependents(self.case, object.meta()).seen;
                dependents.retain(|dependent| {
                    let meta = dependent.meta();
                    let reference = owners::reference_to(meta, object.meta());
                    // One that has another owner only loses its reference.
                    reference.is_some_and(|it| it.block_owner_deletion == Some(true))
                        && (meta.owner_references.len() == 1 || meta.is_terminating())
                });
                self.all_gone(object, dependents)
                    .and(self.built_in(object, COLLECTOR))
            }
            Cascade::Background | Cascade::Unset => return Outcome::HAPPENS,
        };
        // The namespace controller deletes in the background, which takes both finalizers off.
        waits.or(self
            .by_namespace(object)
            .map_or(Outcome::NEVER, |purge| purge.outcome.into_help()))
    }

    /// Whether its kubelet confirms its end, or need not.
    fn stopped(&mut self, object: &'a Object, pod: &Pod) -> Outcome {
        let is_stopped = pod.is_finished() || pod.metadata.deletion_grace_period_seconds == Some(0);
        let Some(name) = pod.spec.node_name.non_empty().filter(|_| !is_stopped) else {
            return Outcome::HAPPENS;
        };
        let (case, id) = (self.case, ObjectId::cluster(kind::NODE, name));
        let is_silent = |node: &Node| nodes::lease_state(case, node) == LeaseState::Lapsed;
        let node = case.optionally(|| case.get::<Node>(&id));
        let kubelet = if self.controllers.returning_nodes.contains(name) {
            Outcome::FREED
        } else if node.is_absent() || node.clone().present().is_some_and(is_silent) {
            Outcome::stuck(
                object,
                format!(
                    "Node {name} is not reporting, so no kubelet confirms that the pod stopped."
                ),
            )
        } else {
            self.admission(object, Operation::Delete)
        };
        let is_out_of_service = node.present().is_some_and(nodes::is_out_of_service);
        let lost = if is_out_of_service {
            Outcome::HAPPENS
        } else {
            self.node_lost(&id)
        };
        if lost.is_never() {
            return kubelet;
        }
        kubelet.or(lost
            .into_help()
            .and(self.built_in(object, "pod-garbage-collector")))
    }

    fn finalized(&mut self, object: &'a Object, name: &Text) -> Outcome {
        if self.is_removed(object, name) {
            return Outcome::FREED;
        }
        let awaited = self.awaited_by_finalizer(object, name);
        let edit = match object {
            Object::Namespace(namespace) if namespace.spec.finalizers.contains(name) => {
                Outcome::HAPPENS
            }
            _ => self
                .admission(object, Operation::Update)
                .and(self.editable(object)),
        };
        self.finalizer_controller(object, name)
            .and(edit)
            .and(awaited)
    }

    /// Nothing can be edited in a namespace that was forced away.
    fn editable(&self, object: &Object) -> Outcome {
        let Some(namespace) = object.id().namespace_id() else {
            return Outcome::HAPPENS;
        };
        if self
            .changes
            .contains(&Change::CreateNamespace(namespace.name.clone()))
        {
            Outcome::FREED
        } else if !self.case.is_dump() && self.case.object(&namespace).is_absent() {
            Outcome::stuck(
                object,
                "The namespace no longer exists, so no finalizer can be removed.",
            )
        } else {
            Outcome::HAPPENS
        }
    }

    pub(super) fn awaited_by_finalizer(&mut self, object: &'a Object, name: &Text) -> Outcome {
        let case = self.case;
        match (object, name.as_str()) {
            (Object::Namespace(_), NAMESPACE_CONTENT) => {
                let contents = contents::of_namespace(case, &object.meta().name).seen;
                self.apis_answer(object)
                    .and(self.all_gone(object, contents))
            }
            (Object::Pvc(claim), PVC_PROTECTION) => {
                let holders = storage::holders(case, claim).seen;
                outcome::all(
                    holders
                        .into_iter()
                        .map(|pod| {
                            let (id, is_named) = (
                                pod.metadata.id(),
                                pod.spec.claims().any(|name| *name == claim.metadata.name),
                            );
                            let mut left = self.read_id(DeletionStep::Gone, &id);
                            // An ephemeral volume is free as soon as its pod has stopped.
                            if let Some(whole) = case.object(&id).present().filter(|_| !is_named) {
                                left = left.or(self
                                    .read(DeletionStep::Deleted, whole)
                                    .and(self.stopped(whole, pod)));
                            }
                            left.awaited_by(object, || {
                                format!("Stays Terminating while used by {id}, then is deleted.")
                            })
                        })
                        .collect::<Vec<_>>(),
                )
            }
            (Object::Pv(volume), PV_PROTECTION) => {
                match storage::claim_of(case, volume).present() {
                    Some(claim) => self.released(volume).awaited_by(object, || {
                        format!(
                            "Stays Terminating while bound to PVC {}.",
                            claim.metadata.id().path()
                        )
                    }),
                    None => Outcome::HAPPENS,
                }
            }
            (Object::Machine(machine), _) if machine.own_finalizer() == name.as_str() => {
                self.vacated(object, machine)
            }
            _ => {
                let Some(entry) = case.knowledge.finalizers.find(object.meta().kind, name) else {
                    return Outcome::HAPPENS;
                };
                let mut awaited = teardown::awaited(case, object, entry);
                awaited.extend(match entry.after {
                    Some(Prerequisite::Dependents) => owners::dependents(case, object.meta()).seen,
                    Some(Prerequisite::Drain) => self.drained_pods(object),
                    None => Vec::new(),
                });
                self.all_gone(object, awaited)
            }
        }
    }

    pub(super) fn all_gone(&mut self, object: &'a Object, awaited: Vec<&'a Object>) -> Outcome {
        let gone = |other: &'a Object| {
            self.read(DeletionStep::Gone, other).awaited_by(object, || {
                format!("Waits for {}, which is not deleted.", other.id())
            })
        };
        outcome::all(awaited.into_iter().map(gone))
    }

    pub(super) fn pods_gone(&mut self, namespace: &'a Object) -> Outcome {
        let pods = self
            .case
            .list::<Object>(Query::within(kind::POD, &namespace.meta().name))
            .seen;
        // A pod whose delete is refused is not counted as remaining.
        let is_counted = |pod: &&Object| {
            pod.meta().is_terminating()
                || self.admission(pod, Operation::Delete).fate == outcome::Fate::Happens
        };
        let counted = pods.into_iter().filter(is_counted).collect();
        self.all_gone(namespace, counted)
    }

    /// The pods that a drain of this node, or of this machine's node, evicts.
    pub(super) fn drained_pods(&self, object: &'a Object) -> Vec<&'a Object> {
        let node = match object {
            Object::Node(node) => Some(&**node),
            Object::Machine(machine) => super::destruction::drained_node(self.case, machine),
            _ => None,
        };
        let Some(node) = node else { return Vec::new() };
        let pods = eviction::pods_on(self.case, &node.metadata.name)
            .seen
            .into_iter();
        let awaited = pods.filter(|pod| eviction::is_awaited(pod, node));
        awaited
            .filter_map(|pod| self.case.object(&pod.metadata.id()).present())
            .collect()
    }

    /// One aggregated API that does not answer keeps every namespace from finishing.
    fn apis_answer(&mut self, namespace: &'a Object) -> Outcome {
        let apis = self
            .case
            .optionally(|| self.case.all::<ApiService>(kind::API_SERVICE))
            .seen;
        let answers = |api: &ApiService| {
            let Some(service) = &api.spec.service else {
                return Outcome::HAPPENS;
            };
            let is_lost = matches!(&self.assumption, Assumption::Likely { gone } if super::admission::loses_backend(self.case, gone, &service.id()));
            if api.status.conditions.holds("Available") && !is_lost {
                return Outcome::HAPPENS;
            }
            let name = &api.metadata.name;
            let reason = format!(
                "Emptied, then stays Terminating while the aggregated API {name} does not answer."
            );
            let removed = self.read_id(DeletionStep::Deleted, &api.metadata.id());
            let mended = self.operator_mended(&service.id().namespace);
            Outcome::stuck(namespace, reason)
                .or(removed.into_help())
                .or(mended)
        };
        outcome::all(apis.into_iter().map(answers))
    }
}
