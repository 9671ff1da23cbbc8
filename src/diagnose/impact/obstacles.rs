//! Where a deletion would get stuck.

use std::collections::BTreeMap;

use super::{
    How, breakage,
    closure::{Closure, Doomed, Place},
};
use crate::{
    diagnose::{
        Case,
        facts::{
            eviction, machines, protection, storage,
            webhooks::{self, Hook, Operation, Request},
        },
        finalizers::{self, Clearer, Standing},
        rules::startup,
        words,
    },
    model::{
        Kind, Object, ObjectId, Probe, ProbeOutcome, Text, Truth, kind,
        objects::{ApiService, Machine, Node},
    },
};

const MOST_PROBES: usize = 50;

pub struct Obstacle {
    pub place: Place,
    pub reason: String,
    /// Its delete is refused, so it does not even begin to go.
    pub is_refusal: bool,
}

struct Search<'a, 'c> {
    case: &'c Case<'a>,
    closure: &'c Closure<'a>,
    /// Those that refuse when they cannot be called, each with why it could not, once that is known.
    hooks: Vec<(Hook<'a>, Option<Option<&'static str>>)>,
    by_finalizer: BTreeMap<(Kind, Text, Text), Option<String>>,
    by_api: Option<Option<String>>,
    probes: usize,
}

pub fn find(case: &Case, closure: &Closure) -> Vec<Obstacle> {
    let hooks = case
        .optionally(|| webhooks::configurations(case))
        .seen
        .into_iter()
        .filter(|it| !closure.has(&it.metadata.id()));
    let hooks = hooks
        .flat_map(webhooks::hooks_of)
        .filter(|hook| hook.webhook.fails_closed())
        .map(|hook| (hook, None))
        .collect();
    let mut search = Search { case, closure, hooks, by_finalizer: BTreeMap::new(), by_api: None, probes: 0 };
    let mut found = Vec::new();
    for (place, doomed) in closure.all.iter().enumerate() {
        let refusal = search.refusal(doomed).map(|reason| (reason, true));
        let obstacle = refusal.or_else(|| {
            Some((search.by_kind(doomed.object).or_else(|| search.by_finalizers(doomed.object))?, false))
        });
        found.extend(obstacle.map(|(reason, is_refusal)| Obstacle { place, reason, is_refusal }));
    }
    found
}

impl Search<'_, '_> {
    fn refusal(&mut self, doomed: &Doomed) -> Option<String> {
        let (case, meta) = (self.case, doomed.object.meta());
        // The API server deletes a definition's instances without admission.
        if meta.is_terminating()
            || doomed.routes.iter().any(|route| matches!(route.how, How::Target | How::Definition))
        {
            return None;
        }
        if protection::is_protected(meta) {
            self.probes += 1;
            match (self.probes <= MOST_PROBES)
                .then(|| case.optionally(|| case.probe(Probe::Delete(meta.id()))))
            {
                Some(Ok(ProbeOutcome::Admitted)) => {}
                Some(Ok(ProbeOutcome::Refused(message))) => {
                    return Some(format!("Its delete is refused, and retried for ever: {message}"));
                }
                _ => {
                    return Some(
                        "It is labelled as protected, so its delete would be refused, and retried for ever."
                            .into(),
                    );
                }
            }
        }
        self.by_webhook(doomed.object, Operation::Delete)
            .map(|webhook| format!("Its delete must pass {webhook}."))
    }

    fn by_webhook(&mut self, object: &Object, operation: Operation) -> Option<String> {
        let (case, closure) = (self.case, self.closure);
        let request = Request::on(case, operation, object.meta()).filter(|_| !self.hooks.is_empty())?;
        self.hooks.iter_mut().filter(|(hook, _)| hook.meets(case, &request)).find_map(|(hook, failure)| {
            let failure = *failure.get_or_insert_with(|| {
                let is_own = |finding: &crate::diagnose::Finding| {
                    *finding.object() == hook.configuration.metadata.id()
                };
                if hook.backend().is_some_and(|service| breakage::loses_backend(case, closure, &service)) {
                    Some("whose backend is deleted with it")
                } else {
                    case.optionally(|| startup::webhook::refusing(case, &request))
                        .iter()
                        .any(is_own)
                        .then_some("which has no working backend")
                }
            });
            Some(format!("the webhook {}, {}", hook.webhook.name, failure?))
        })
    }

    fn by_kind(&mut self, object: &Object) -> Option<String> {
        let (case, closure) = (self.case, self.closure);
        match object {
            Object::Claim(claim) if !closure.has_namespace_of(&claim.metadata) => {
                let holders = storage::holders(case, claim).seen.into_iter().map(|pod| pod.metadata.id());
                let staying: Vec<_> = holders.filter(|pod| !closure.has(pod)).collect();
                (!staying.is_empty()).then(|| {
                    format!(
                        "It stays Terminating while it is used by {}, and then goes.",
                        words::some_of(staying)
                    )
                })
            }
            Object::Volume(volume) => {
                let claim = storage::claim_of(case, volume).present()?.metadata.id();
                (!closure.has(&claim))
                    .then(|| format!("It stays Terminating while the claim {} is bound to it.", claim.path()))
            }
            Object::Pod(pod) if !pod.is_finished() => {
                let id = ObjectId::cluster(kind::NODE, pod.spec.node_name.non_empty()?);
                case.optionally(|| case.get::<Node>(&id))
                    .present()?
                    .status
                    .conditions
                    .when("Ready", Truth::Unknown)?;
                (!closure.has(&id))
                    .then(|| format!("Its node {} is silent, so no kubelet confirms its end.", id.name))
            }
            Object::Namespace(_) => self.by_api.get_or_insert_with(|| by_api(case, closure)).clone(),
            Object::Machine(machine) => of_machine(case, machine),
            _ => None,
        }
    }

    fn by_finalizers(&mut self, object: &Object) -> Option<String> {
        let (case, closure, meta) = (self.case, self.closure, object.meta());
        let unclearable = finalizers::on(object).find_map(|name| {
            let is_built_in = case
                .handbook
                .finalizers
                .find(meta.kind, name)
                .is_some_and(|entry| entry.controller.built_in.is_some());
            let place = if is_built_in { Text::default() } else { meta.namespace.clone() };
            let known = self.by_finalizer.entry((meta.kind, name.clone(), place));
            known.or_insert_with(|| case.optionally(|| by_finalizer(case, closure, object, name))).clone()
        });
        unclearable.or_else(|| {
            meta.finalizers.first()?;
            self.by_webhook(object, Operation::Update)
                .map(|webhook| format!("The edit that clears its finalizer must pass {webhook}."))
        })
    }
}

fn by_finalizer(case: &Case, closure: &Closure, object: &Object, name: &Text) -> Option<String> {
    let clearer = finalizers::clearer(case, object, name);
    let may_run_outside = case
        .handbook
        .finalizers
        .find(object.meta().kind, name)
        .is_some_and(|entry| entry.controller.may_run_outside);
    let trouble = match (&clearer, finalizers::standing_of(case, object, &clearer)) {
        (Clearer::Workload { id, .. }, _) if closure.has(id) => {
            format!("its controller, {id}, is deleted with it")
        }
        (_, Standing::Down) => "its controller does not run".to_owned(),
        (_, Standing::Forbidden) => "its controller lacks a permission".to_owned(),
        (_, Standing::NotFound) if !may_run_outside => "no controller for it was found".to_owned(),
        _ => return None,
    };
    Some(format!("The finalizer {name} would hold it: {trouble}."))
}

fn by_api(case: &Case, closure: &Closure) -> Option<String> {
    let down = case.all::<ApiService>(kind::API_SERVICE).seen.into_iter();
    let down = down
        .filter(|api| api.spec.service.is_some() && !api.status.conditions.holds("Available"))
        .map(|api| api.metadata.id());
    let api = down.filter(|api| !closure.has(api)).chain(breakage::orphaned_apis(case, closure)).next()?;
    Some(format!(
        "It is emptied, and then stays Terminating while the aggregated API {} does not answer.",
        api.name
    ))
}

fn of_machine(case: &Case, machine: &Machine) -> Option<String> {
    let node = machines::node_of(case, machine).filter(|_| !machines::skips_drain(machine));
    let hook =
        machines::pre_drain_hooks(machine).into_iter().chain(machines::pre_terminate_hooks(machine)).next();
    hook.map(|hook| format!("The lifecycle hook {} holds it until its owner takes that off.", hook.name))
        .or_else(|| {
            let pods = eviction::pods_on(case, &node?.metadata.name)
                .seen
                .into_iter()
                .filter(|pod| eviction::is_drained(pod));
            let guarded: Vec<_> = pods
                .filter(|pod| eviction::refusal(case, pod).is_some())
                .map(|pod| pod.metadata.id().path())
                .collect();
            (!guarded.is_empty()).then(|| {
                format!(
                    "Its drain cannot end: a disruption budget refuses to evict {}.",
                    words::some_of(guarded)
                )
            })
        })
}
