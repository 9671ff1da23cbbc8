//! What one finalizer, or one step of a deletion, waits for.

use std::collections::BTreeSet;

use super::finding::{Basis, Finding, Lead, Nature, Quote};
use super::remedy::Remedy;
use crate::model::finalizer::FOREGROUND;
use crate::model::{Object, Text, kind};

/// Objects followed from one finding, at most.
const MOST_FOLLOWED: usize = 50;

#[derive(Default)]
pub struct Hold {
    pub causes: Vec<Finding>,
    pub leads: Vec<Lead>,
    pub observed: Vec<String>,
    pub inferred: Vec<String>,
    pub cautions: Vec<(Basis, String)>,
    pub remedies: Vec<Remedy>,
    /// The lines of logs that are among the evidence.
    pub quotes: Vec<Quote>,
    /// A sentence that says what the controller fails at, where no other object is at fault.
    pub failure: Option<String>,
}

impl Hold {
    pub fn by(causes: impl IntoIterator<Item = Finding>) -> Self {
        Self {
            causes: causes.into_iter().collect(),
            ..Self::default()
        }
    }

    /// By objects that must go first.
    pub fn until_gone<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        Self {
            leads: unlike(objects)
                .map(|object| Lead::Gone(object.id()))
                .collect(),
            ..Self::default()
        }
    }

    pub fn suspecting(mut self, lead: Lead) -> Self {
        self.leads.push(lead);
        self
    }

    pub fn observed(mut self, texts: impl IntoIterator<Item = String>) -> Self {
        self.observed.extend(texts);
        self
    }

    /// Whether something stands before the controller, which then is not the one to blame.
    pub fn blocks(&self) -> bool {
        !self.causes.is_empty() || !self.leads.is_empty()
    }

    pub fn and(mut self, other: Self) -> Self {
        for cause in other.causes {
            match self
                .causes
                .iter_mut()
                .find(|known| share_a_controller(known, &cause))
            {
                Some(known) => known.absorb(cause),
                None => self.causes.push(cause),
            }
        }
        self.leads.extend(other.leads);
        for text in other.observed {
            if !self.observed.contains(&text) {
                self.observed.push(text);
            }
        }
        self.inferred.extend(other.inferred);
        self.cautions.extend(other.cautions);
        self.remedies.extend(other.remedies);
        self.quotes.extend(other.quotes);
        self.failure = self.failure.or(other.failure);
        self
    }

    pub fn onto(self, mut finding: Finding) -> Finding {
        if let Some(failure) = self.failure {
            finding.summary = format!("{} {failure}", finding.summary).into();
            finding.nature = finding.nature.max(Nature::Fault);
        }
        finding.quotes.extend(self.quotes);
        let finding = finding
            .caused_by(self.causes)
            .suspects(self.leads)
            .observed_all(self.observed);
        let finding = self.inferred.into_iter().fold(finding, Finding::inferred);
        let finding = self
            .cautions
            .into_iter()
            .fold(finding, |finding, (basis, text)| {
                finding.caution(basis, text)
            });
        finding.remedies(self.remedies)
    }
}

/// Of the objects that are held alike, one stands for all.
pub fn unlike<'a>(
    objects: impl IntoIterator<Item = &'a Object>,
) -> impl Iterator<Item = &'a Object> {
    let mut met = BTreeSet::new();
    objects
        .into_iter()
        .filter(move |object| met.insert(likeness(object)))
        .take(MOST_FOLLOWED)
}

/// Equal for objects whose deletions have the same explanation.
fn likeness(object: &Object) -> impl Ord {
    let meta = object.meta();
    let own: Option<&Text> = match object {
        _ if meta.finalizers.has(FOREGROUND) => Some(&meta.name),
        Object::Pod(pod) if meta.deletion_grace_period_seconds != Some(0) => {
            Some(&pod.spec.node_name)
        }
        Object::Pvc(_)
        | Object::Pv(_)
        | Object::VolumeAttachment(_)
        | Object::VolumeSnapshot(_) => Some(&meta.name),
        Object::Namespace(_) | Object::Crd(_) | Object::Node(_) => Some(&meta.name),
        Object::Machine(_) | Object::MachineGroup(_) => Some(&meta.name),
        _ => None,
    };
    // Admission tells the objects that are yet to be deleted apart by their labels.
    let labels = (!meta.is_terminating()).then_some(&meta.labels);
    (meta.kind, &meta.namespace, &meta.finalizers, labels, own)
}

/// Whether two findings are about finalizers that one missing controller set, going by their domain.
fn share_a_controller(one: &Finding, other: &Finding) -> bool {
    let domain = |finding: &Finding| {
        let (domain, _) = finding
            .object()
            .name
            .split_once('/')
            .filter(|_| finding.object().kind == kind::FINALIZER)?;
        Some(domain.to_owned())
    };
    domain(one).is_some_and(|own| Some(own) == domain(other))
}
