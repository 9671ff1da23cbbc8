//! The actions that fit an object, each with the reason if it cannot be taken.

use super::actor::Actor;
use crate::action::plan::Intent;
use crate::diagnose::facts::{protection, put_back};
use crate::diagnose::{Case, Remedy, Repair, Risk};
use crate::model::finalizer::NAMESPACE_CONTENT;
use crate::model::{Access, Known, Object, ObjectId, kind};

#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    pub intent: Intent,
    pub title: String,
    pub risk: Risk,
    pub disabled: Option<String>,
}

impl Offer {
    pub(super) fn new(intent: Intent) -> Self {
        Self {
            title: intent.title(),
            risk: intent.risk(),
            disabled: None,
            intent,
        }
    }
}

impl Actor {
    /// The repairs that the remedies propose, and then what the object's own state allows.
    pub fn offers(&self, case: &Case, object: &ObjectId, remedies: &[Remedy]) -> Vec<Offer> {
        let proposed = remedies.iter().filter_map(|remedy| remedy.repair.clone());
        let present = object
            .kind
            .is_api_object()
            .then(|| case.object(object).present());
        let repairs = proposed.chain(present.flatten().into_iter().flat_map(fitting));
        let mut offers: Vec<Offer> = Vec::new();
        for intent in repairs.map(Intent::from) {
            if offers.iter().all(|offer| offer.intent != intent) {
                let forbidden = || case.optionally(|| missing_permission(case, &intent));
                let disabled = self.read_only().or_else(forbidden);
                offers.push(Offer {
                    disabled,
                    ..Offer::new(intent)
                });
            }
        }
        offers
    }
}

fn fitting(object: &Object) -> Vec<Repair> {
    let (id, meta) = (object.id(), object.meta());
    let mut repairs = Vec::new();
    if put_back::has_note(meta) {
        repairs.push(Repair::PutBack(id.clone()));
    }
    match object {
        Object::Pv(volume) if volume.spec.reclaim_policy.destroys_data() => {
            repairs.push(Repair::Retain(id.clone()))
        }
        Object::Pvc(claim) if meta.is_terminating() && claim.volume().is_some() => {
            repairs.push(Repair::RescueClaim(id.clone()));
        }
        _ => {}
    }
    if meta.is_terminating() {
        repairs.extend(object.finalizers().map(|name| Repair::Finalize {
            object: id.clone(),
            finalizer: name.clone(),
        }));
    } else if protection::Protection::of(meta) != Some(protection::Protection::Protected) {
        repairs.push(Repair::Protect(id.clone()));
    }
    if protection::is_protected(meta) {
        repairs.push(Repair::Unprotect(id));
    }
    repairs
}

/// Reviews the main requests of an action. The plan's dry run finds any other that is forbidden.
fn missing_permission(case: &Case, intent: &Intent) -> Option<String> {
    let access = |verb: &str, id: &ObjectId, subresource: &str| {
        Some(Access {
            who: None,
            verb: verb.into(),
            group: id.kind.group.into(),
            resource: format!("{}{subresource}", case.resource(id.kind)?.plural).into(),
            namespace: id.namespace.clone(),
            name: if verb == "create" {
                "".into()
            } else {
                id.name.clone()
            },
        })
    };
    let (Intent::Repair(repair), Some(object)) = (intent, intent.object()) else {
        return None;
    };
    let main = match repair {
        Repair::Host(..) => return None,
        Repair::Restore(_) => access("create", object, ""),
        Repair::DeleteFinishedPod(_) | Repair::DeleteApiService(_) => access("delete", object, ""),
        Repair::ApproveCertificate(_) => access("patch", object, "/approval"),
        Repair::RescueClaim(_) => access("patch", &ObjectId::cluster(kind::PV, ""), ""),
        Repair::Finalize { finalizer, .. }
            if object.kind == kind::NAMESPACE && *finalizer == NAMESPACE_CONTENT =>
        {
            access("update", object, "/finalize")
        }
        _ => access("patch", object, ""),
    };
    let installs = matches!(repair, Repair::Protect(_))
        && matches!(case.object(&protection::policy()), Known::Absent);
    let policy = installs
        .then(|| access("create", &protection::policy(), ""))
        .flatten();
    let denied = main
        .into_iter()
        .chain(policy)
        .find(|access| case.allowed(access.clone()) == Ok(false))?;
    Some(match denied.namespace.non_empty() {
        Some(namespace) => format!("you have no permission to {denied} in {namespace}"),
        None => format!("you have no permission to {denied}"),
    })
}
