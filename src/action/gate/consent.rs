//! What a plan needs from a person, and the proof that it has had it.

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
        } else if self.steps.is_empty() {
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
        let mut overridden: Vec<Guard> = self
            .objections()
            .iter()
            .filter_map(|objection| objection.guard)
            .collect();
        overridden.sort();
        overridden.dedup();
        (self.need(consent) == NextConsent::Ready).then(|| Consented {
            plan: self.clone(),
            overridden,
        })
    }

    pub fn standing_objections(&self, consent: &Consent) -> impl Iterator<Item = &Objection> {
        let stands = |objection: &&Objection| {
            objection
                .guard
                .is_none_or(|guard| !consent.accepted.contains(&guard))
        };
        self.objections().iter().filter(stands)
    }

    pub fn unconfirmed(&self, consent: &Consent) -> impl Iterator<Item = &Confirmation> {
        self.confirmations().iter().filter(|wanted| {
            !consent
                .confirmed
                .iter()
                .any(|typed| self.confirms(typed, wanted))
        })
    }

    /// Takes note of objects in other steps of a walkthrough, so that one name never stands for two of them.
    pub fn among(mut self, rivals: Vec<ObjectId>) -> Self {
        self.rivals = rivals;
        let named: Vec<ObjectId> = self.named().cloned().collect();
        for confirmation in &mut self.draft.confirmations {
            let object = &confirmation.object;
            if named
                .iter()
                .any(|other| other != object && other.name == object.name)
            {
                confirmation.word = protection::spell(object);
            }
        }
        self
    }

    fn named(&self) -> impl Iterator<Item = &ObjectId> {
        self.confirmations()
            .iter()
            .map(|confirmation| &confirmation.object)
            .chain(&self.rivals)
    }

    fn confirms(&self, typed: &str, wanted: &Confirmation) -> bool {
        let aliases = self
            .confirmations()
            .iter()
            .flat_map(|confirmation| confirmation.alias.as_deref());
        let is_alone = |alias: &ObjectId| {
            self.named()
                .chain(aliases)
                .all(|other| other == alias || other.name != alias.name)
        };
        typed == wanted.word
            || wanted
                .alias
                .as_deref()
                .is_some_and(|alias| alias.name == typed && is_alone(alias))
            || typed.parse().is_ok_and(|spelled| {
                wanted
                    .alias
                    .as_deref()
                    .into_iter()
                    .chain([&wanted.object])
                    .any(|id| self.spells(&spelled, id))
            })
    }

    fn spells(&self, spelled: &TypedName, id: &ObjectId) -> bool {
        let assumed = ApiResource::assumed(id.kind, "", "", "", true);
        let served = self
            .draft
            .resources
            .iter()
            .find(|resource| resource.kind == id.kind);
        let has_namesake = || {
            self.named()
                .any(|other| other != id && other.kind == id.kind && other.name == id.name)
        };
        spelled.name == id.name
            && served
                .or(id.kind.well_known())
                .unwrap_or(&assumed)
                .is_spelled(&spelled.kind)
            && spelled
                .namespace
                .as_ref()
                .map_or_else(|| !has_namesake(), |namespace| *namespace == id.namespace)
    }
}
