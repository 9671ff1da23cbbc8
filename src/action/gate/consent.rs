//! What a plan needs from a person, and the proof that it has had it.

use serde::Serialize;

use super::Plan;
use crate::{
    action::{Guard, Objection},
    diagnose::{Spelled, facts::protection},
    model::{ApiResource, ObjectId},
};

/// What the user has said, by flags or at a prompt.
#[derive(Clone, Debug, Default)]
pub struct Consent {
    pub yes: bool,
    /// Each a name, or `KIND/NAMESPACE/NAME`.
    pub confirmed: Vec<String>,
    pub accepted: Vec<Guard>,
}

/// An object whose name must be typed, because what happens to it cannot be taken back.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Confirmation {
    pub object: ObjectId,
    pub why: String,
    /// What to type: its name, or its kind and namespace too where the name is shared.
    pub word: String,
    /// Another object that stands for the same thing, as a claim does for its volume.
    #[serde(skip)]
    pub alias: Option<Box<ObjectId>>,
}

impl Confirmation {
    pub fn new(object: ObjectId, why: String) -> Self {
        Self { word: object.name.to_string(), object, why, alias: None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Need {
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
    pub fn need(&self, consent: &Consent) -> Need {
        if self.standing_objections(consent).next().is_some() {
            Need::Refused
        } else if self.steps.is_empty() {
            Need::Nothing
        } else if self.read_only.is_some() {
            Need::Refused
        } else if let Some(confirmation) = self.unconfirmed(consent).next() {
            Need::Name(confirmation.clone())
        } else if self.confirmations().is_empty() && !consent.yes {
            Need::Yes
        } else {
            Need::Ready
        }
    }

    pub fn consent(&self, consent: &Consent) -> Option<Consented> {
        let mut overridden: Vec<Guard> =
            self.objections().iter().filter_map(|objection| objection.guard).collect();
        overridden.sort();
        overridden.dedup();
        (self.need(consent) == Need::Ready).then(|| Consented { plan: self.clone(), overridden })
    }

    pub fn standing_objections(&self, consent: &Consent) -> impl Iterator<Item = &Objection> {
        let stands =
            |objection: &&Objection| objection.guard.is_none_or(|guard| !consent.accepted.contains(&guard));
        self.objections().iter().filter(stands)
    }

    pub fn unconfirmed(&self, consent: &Consent) -> impl Iterator<Item = &Confirmation> {
        self.confirmations()
            .iter()
            .filter(|wanted| !consent.confirmed.iter().any(|typed| self.confirms(typed, wanted)))
    }

    /// Takes note of objects in other steps of a walkthrough, so that one name never stands for two of them.
    pub(in crate::action) fn among(mut self, rivals: Vec<ObjectId>) -> Self {
        self.rivals = rivals;
        let named: Vec<ObjectId> = self.named().cloned().collect();
        for confirmation in &mut self.draft.confirmations {
            let object = &confirmation.object;
            if named.iter().any(|other| other != object && other.name == object.name) {
                confirmation.word = protection::spell(object);
            }
        }
        self
    }

    fn named(&self) -> impl Iterator<Item = &ObjectId> {
        self.confirmations().iter().map(|confirmation| &confirmation.object).chain(&self.rivals)
    }

    fn confirms(&self, typed: &str, wanted: &Confirmation) -> bool {
        let aliases = self.confirmations().iter().flat_map(|confirmation| confirmation.alias.as_deref());
        let is_alone = |alias: &ObjectId| {
            self.named().chain(aliases).all(|other| other == alias || other.name != alias.name)
        };
        typed == wanted.word
            || wanted.alias.as_deref().is_some_and(|alias| alias.name == typed && is_alone(alias))
            || typed.parse().is_ok_and(|spelled| {
                wanted
                    .alias
                    .as_deref()
                    .into_iter()
                    .chain([&wanted.object])
                    .any(|id| self.spells(&spelled, id))
            })
    }

    fn spells(&self, spelled: &Spelled, id: &ObjectId) -> bool {
        let assumed = ApiResource::assumed(id.kind, "", "", "", true);
        let served = self.draft.resources.iter().find(|resource| resource.kind == id.kind);
        let has_namesake =
            || self.named().any(|other| other != id && other.kind == id.kind && other.name == id.name);
        spelled.name == id.name
            && served.or(id.kind.well_known()).unwrap_or(&assumed).is_spelled(&spelled.kind)
            && spelled
                .namespace
                .as_ref()
                .map_or_else(|| !has_namesake(), |namespace| *namespace == id.namespace)
    }
}
