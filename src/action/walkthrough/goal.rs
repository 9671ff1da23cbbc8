//! What a walkthrough is for, and the goals that follow from that.

use crate::action::repairs::rescue;
use crate::diagnose::facts::put_back as notes;
use crate::diagnose::{Case, Depth};
use crate::model::{Known, ObjectId, kind};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Aim {
    Cluster,
    /// A deleted claim is rescued, any other deletion is finished, and the rest is made to work.
    Object(ObjectId),
    /// The deletion is finished, even a claim's.
    Deletion(ObjectId),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Goal {
    Startup,
    Working(ObjectId),
    Gone(ObjectId),
    SystemNamespace(ObjectId),
    Rescued(ObjectId),
}

impl Aim {
    /// Adds the goals that the cluster's state calls for. One that has been taken up stays, though its cause passes.
    pub(super) fn adopt(&self, case: &Case, goals: &mut Vec<Goal>) {
        let is_lost = |namespace: &ObjectId| match case.object(namespace) {
            Known::Present(found) => found.meta().is_terminating(),
            known => known.is_absent(),
        };
        let is_system = |namespace: &ObjectId| {
            namespace.kind == kind::NAMESPACE && case.profile.is_system_namespace(&namespace.name)
        };
        let is_terminating = |id: &ObjectId| {
            case.object(id)
                .present()
                .map(|it| it.meta().is_terminating())
        };
        let mut wanted: Vec<Goal> = match self {
            Self::Cluster => {
                let names = case.profile.namespaces.keys();
                let system = names.map(|name| ObjectId::cluster(kind::NAMESPACE, name));
                let leaving = system.filter(|id| is_terminating(id) == Some(true));
                let rescues = notes::with_notes(case, Depth::Watched)
                    .into_iter()
                    .filter_map(rescue::claim_awaited_by);
                leaving
                    .map(Goal::SystemNamespace)
                    .chain([Goal::Startup])
                    .chain(rescues.map(Goal::Rescued))
                    .collect()
            }
            _ if !goals.is_empty() => Vec::new(),
            Self::Deletion(id) if is_terminating(id) == Some(false) => {
                vec![Goal::Working(id.clone())]
            }
            Self::Deletion(id) => vec![Goal::Gone(id.clone())],
            Self::Object(id) if !id.kind.is_api_object() => vec![Goal::Working(id.clone())],
            Self::Object(id) if is_system(id) => vec![Goal::SystemNamespace(id.clone())],
            Self::Object(id) => {
                match (
                    case.object(id),
                    id.namespace_id().filter(is_system).filter(is_lost),
                ) {
                    (Known::Unseen(_), _) => Vec::new(),
                    _ if rescue::can_be_rescued(case, id) => vec![Goal::Rescued(id.clone())],
                    (Known::Present(object), _)
                        if let Some(claim) = rescue::claim_awaited_by(object) =>
                    {
                        vec![Goal::Rescued(claim)]
                    }
                    (Known::Present(object), _) if object.meta().is_terminating() => {
                        vec![Goal::Gone(id.clone())]
                    }
                    (_, Some(namespace)) => {
                        vec![Goal::SystemNamespace(namespace), Goal::Working(id.clone())]
                    }
                    (_, None) => vec![Goal::Working(id.clone())],
                }
            }
        };
        wanted.retain(|goal| !goals.contains(goal));
        goals.extend(wanted);
    }
}
