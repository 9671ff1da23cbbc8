//! What a plan needs from a person, and the proof that it has had it.

use itertools::Itertools;

use super::plan::Plan;
use crate::action::plan::{Confirmation, Guard, Objection};
use crate::diagnose::TypedName;
use crate::diagnose::facts::protection;
use crate::model::{ApiResource, ObjectId};

/// What the user has said, by flags or at a prompt.
#[derive(Clone, Debug, Default)]
pub struct Consent {
    pub yes: bool,
    /// Each a name, or `KIND/NAMESPACE/NAME`.
    pub confirmed: Vec<String>,
    pub accepted: Vec<Guard>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum NextConsent {
    /// The cluster is as the plan would leave it.
    Nothing,
    Refused,
    Yes,
    Name(Confirmation),
    Ready,
}

/// A plan that has met no objection but those accepted by name, and has had the consent that it needs.
#[derive(Debug)]
pub struct Consented {
    pub(super) plan: Plan,
    pub(super) overridden: Vec<Guard>,
}

impl Consented {
    pub fn plan(&self) -> &Plan {
        &self.plan
    }
}

impl Plan {
    /// The next thing that stands between this plan and its writes.
    pub fn need(&self, consent: &Consent) -> NextConsent {
        if self.standing_objections(consent).next().is_some() {
            NextConsent::Refused
        } else if self.writes().len() == 0 {
            NextConsent::Nothing
        } else if self.read_only.is_some() {
            NextConsent::Refused
        } else if let Some(confirmation) = self.unconfirmed(consent).next() {
            NextConsent::Name(confirmation.clone())
        } else if self.confirmations().is_empty() && !consent.yes {
            NextConsent::Yes
        } else {
            NextConsent::Ready
        }
    }

    pub fn consent(&self, consent: &Consent) -> Option<Consented> {
        let guards = self.objections().iter().filter_map(|it| it.guard);
        let overridden = guards.sorted().dedup().collect();
        (self.need(consent) == NextConsent::Ready).then(|| Consented {
            plan: self.clone(),
            overridden,
        })
    }

    pub fn standing_objections(&self, consent: &Consent) -> impl Iterator<Item = &Objection> {
        let is_accepted = |guard: Guard| consent.accepted.contains(&guard);
        let objections = self.objections().iter();
        objections.filter(move |it| !it.guard.is_some_and(is_accepted))
    }

    pub fn unconfirmed(&self, consent: &Consent) -> impl Iterator<Item = &Confirmation> {
        self.confirmations().iter().filter(|wanted| {
            let mut typed = consent.confirmed.iter();
            !typed.any(|typed| self.confirms(typed, wanted))
        })
    }

    /// Takes note of objects in other steps of a walkthrough, so that one name never stands for two of them.
    pub fn among(mut self, other_named: Vec<ObjectId>) -> Self {
        self.other_named = other_named;
        let named: Vec<ObjectId> = self.named().cloned().collect();
        for confirmation in &mut self.draft.confirmations {
            let object = &confirmation.object;
            let is_namesake = |other: &ObjectId| other != object && other.name == object.name;
            if named.iter().any(is_namesake) {
                confirmation.word = protection::spell(object);
            }
        }
        self
    }

    fn named(&self) -> impl Iterator<Item = &ObjectId> {
        self.draft.to_confirm().chain(&self.other_named)
    }

    fn confirms(&self, typed: &str, wanted: &Confirmation) -> bool {
        let aliases = self
            .confirmations()
            .iter()
            .flat_map(|it| it.alias.as_deref());
        let is_alone = |alias: &ObjectId| {
            self.named()
                .chain(aliases)
                .all(|other| other == alias || other.name != alias.name)
        };
        let alias = wanted.alias.as_deref();
        let mut ids = alias.into_iter().chain([&wanted.object]);
        typed == wanted.word
            || alias.is_some_and(|alias| alias.name == typed && is_alone(alias))
            || typed
                .parse()
                .is_ok_and(|spelled| ids.any(|id| self.spells(&spelled, id)))
    }

    fn spells(&self, spelled: &TypedName, id: &ObjectId) -> bool {
        let assumed = ApiResource::assumed(id.kind, "", "", "", true);
        let served = self.draft.resource(id.kind).or(id.kind.well_known());
        let has_namesake = || {
            self.named()
                .any(|other| other != id && other.kind == id.kind && other.name == id.name)
        };
        spelled.name == id.name
            && served.unwrap_or(&assumed).is_spelled(&spelled.kind)
            && spelled
                .namespace
                .as_ref()
                .map_or_else(|| !has_namesake(), |namespace| *namespace == id.namespace)
    }
}
