//! Finds what is meant to clear a finalizer in this cluster.

use std::sync::Arc;

use super::controller_state::{EDIT, may};
use super::inference::{self, Candidate, Search};
use crate::diagnose::facts::{pods, storage};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::catalogue::CatalogueEntry;
use crate::model::objects::Workload;
use crate::model::{Gap, Kind, Object, ObjectId, Text, kind};

#[derive(Clone, Debug, PartialEq)]
pub enum FinalizerController {
    /// The profile's controller of this name.
    BuiltIn(Text),
    Component(ObjectId),
    /// With no clues, the catalogue names it. Otherwise it is inferred from them.
    Workload {
        id: ObjectId,
        clues: Vec<String>,
    },
    /// The catalogue says that a provider runs it, or may, and no workload here is it.
    Outside,
    /// No workload fits. `traces` are what it left behind, and `is_gone` says that it ran in this cluster.
    NotFound {
        traces: Vec<String>,
        is_gone: bool,
    },
    Unseen(Gap),
}

impl FinalizerController {
    pub fn workload(&self) -> Option<&ObjectId> {
        match self {
            Self::Workload { id, .. } => Some(id),
            _ => None,
        }
    }
}

/// All that a search depends on.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SearchKey {
    pub kind: Kind,
    pub finalizer: Text,
    /// The field manager that set the finalizer.
    pub manager: Option<Text>,
    pub driver: Option<Text>,
}

pub fn controller_of(case: &Case, object: &Object, finalizer: &Text) -> FinalizerController {
    let meta = object.meta();
    let entry = case.knowledge.finalizers.find(meta.kind, finalizer);
    let controller = entry.map(|entry| &entry.controller);
    if let Some(name) = controller.and_then(|controller| controller.built_in.clone()) {
        return FinalizerController::BuiltIn(name);
    }
    if let Some(name) = controller.and_then(|controller| controller.component.as_ref()) {
        return FinalizerController::Component(ObjectId::component(name));
    }
    if controller.is_some_and(|controller| controller.runs_outside) {
        return FinalizerController::Outside;
    }
    let setter = meta
        .managed_fields
        .iter()
        .find(|manager| manager.set_finalizer(finalizer));
    let subject = SearchKey {
        kind: meta.kind,
        finalizer: finalizer.clone(),
        manager: setter.map(|setter| setter.manager.clone()),
        driver: storage::driver_of(case, object),
    };
    let mut search = Search::clone(&remembered(case, &subject, entry));
    let is_sidecar = controller.is_some_and(|controller| controller.sidecar.is_some());
    if !is_sidecar
        && search
            .candidates
            .iter()
            .all(|candidate| !candidate.clues.is_empty())
    {
        case.optionally(|| inference::add_grants(case, &subject, &meta.namespace, &mut search));
    }
    if let Some(controller) = controller.filter(|_| !is_sidecar) {
        search
            .candidates
            .retain(|candidate| candidate.is_credible_as(controller));
        // Cluster API's own controller may write to every provider's kinds.
        if !controller.names_workloads() {
            let is_another = |id: &ObjectId| {
                let workload = case.peek(id);
                workload.is_some_and(|it| case.knowledge.finalizers.names_workload(it.meta()))
            };
            if search.candidates.iter().any(|it| !is_another(&it.workload)) {
                search.candidates.retain(|it| !is_another(&it.workload));
            }
        }
    }
    match (best(case, object, &search.candidates), search.gap) {
        (Some(found), _) => FinalizerController::Workload {
            id: found.workload.clone(),
            clues: found.clues.clone(),
        },
        (None, Some(gap)) => FinalizerController::Unseen(gap),
        (None, None) if controller.is_some_and(|controller| controller.may_run_outside()) => {
            FinalizerController::Outside
        }
        (None, None) => {
            let is_named = controller.is_some_and(|controller| controller.names_workloads());
            FinalizerController::NotFound {
                is_gone: is_named || !search.traces.is_empty(),
                traces: search.traces,
            }
        }
    }
}

/// What creates the dependents of this object, given the field manager that one of them was written by.
pub fn creator_of(case: &Case, owner: &Object, manager: Option<&Text>) -> FinalizerController {
    let subject = SearchKey {
        kind: owner.meta().kind,
        finalizer: Text::default(),
        manager: manager.cloned(),
        driver: None,
    };
    let search = remembered(case, &subject, None);
    best(case, owner, &search.candidates).map_or(FinalizerController::Outside, |found| {
        FinalizerController::Workload {
            id: found.workload.clone(),
            clues: found.clues.clone(),
        }
    })
}

/// Each reads every workload, and a mass delete asks the same one for each object.
fn remembered(case: &Case, subject: &SearchKey, entry: Option<&CatalogueEntry>) -> Arc<Search> {
    case.once_for(subject.clone(), || Arc::new(search(case, subject, entry)))
}

fn search(case: &Case, subject: &SearchKey, entry: Option<&CatalogueEntry>) -> Search {
    let workloads = pods::workloads_in(case, "");
    let mut search = Search {
        gap: workloads.gap,
        ..Search::default()
    };
    if search.gap.as_ref().is_some_and(Gap::is_passing) {
        return search;
    }
    let controller = entry.map(|entry| &entry.controller);
    if let Some(sidecar) = controller.and_then(|controller| controller.sidecar.as_ref()) {
        search.candidates = beside_driver(case, &workloads.seen, sidecar, subject.driver.as_ref());
        return search;
    }
    let named = |workload: &&Workload| {
        let weight = usize::MAX - controller?.rank(&workload.metadata)?;
        Some(Candidate {
            workload: workload.metadata.id(),
            weight,
            clues: Vec::new(),
        })
    };
    search.candidates = workloads.seen.iter().filter_map(named).collect();
    if search.candidates.is_empty() {
        inference::add_names(subject, &workloads.seen, &mut search);
        case.optionally(|| inference::add_grants(case, subject, "", &mut search));
    }
    search
}

/// The workloads that run this sidecar beside a CSI driver.
pub fn driver_workloads(case: &Case, sidecar: &str, driver: &Text) -> Vec<ObjectId> {
    let candidates = beside_driver(
        case,
        &pods::workloads_in(case, "").seen,
        sidecar,
        Some(driver),
    );
    let most = candidates.iter().map(|candidate| candidate.weight).max();
    candidates
        .into_iter()
        .filter(|it| Some(it.weight) == most)
        .map(|it| it.workload)
        .collect()
}

/// Container arguments are not kept, so a sidecar's driver is told by the words that their names share.
fn beside_driver(
    case: &Case,
    workloads: &[&Workload],
    sidecar: &str,
    driver: Option<&Text>,
) -> Vec<Candidate> {
    let drivers = case.optionally(|| case.all::<Object>(kind::CSI_DRIVER).complete());
    let is_only_driver =
        drivers.is_ok_and(|all| all.iter().all(|other| Some(&other.meta().name) == driver));
    let words: Vec<&str> = driver
        .iter()
        .flat_map(|driver| inference::telling_words(driver))
        .collect();
    let candidate = |workload: &&Workload| {
        let (id, containers) = (workload.metadata.id(), &workload.pod_spec().containers);
        containers
            .iter()
            .find(|container| container.name == sidecar || container.image.contains(sidecar))?;
        let images = containers
            .iter()
            .filter_map(|container| container.image.rsplit('/').next());
        let names = images
            .chain([id.path().as_str()])
            .collect::<Vec<_>>()
            .join(" ");
        let weight = words.iter().filter(|word| names.contains(**word)).count();
        let fit = if weight > 0 {
            "its names resemble the driver's"
        } else {
            "no other driver is installed"
        };
        let clues = vec![format!("it runs {sidecar}, and {fit}")];
        (weight > 0 || is_only_driver).then_some(Candidate {
            workload: id,
            weight,
            clues,
        })
    };
    workloads.iter().filter_map(candidate).collect()
}

/// Among equals, as with one operator for each namespace, the one that is near and allowed to act.
fn best<'a>(case: &Case, object: &Object, candidates: &'a [Candidate]) -> Option<&'a Candidate> {
    const MOST_WEIGHED: usize = 8;
    let most = candidates.iter().map(|candidate| candidate.weight).max()?;
    let equals: Vec<&Candidate> = candidates
        .iter()
        .filter(|candidate| candidate.weight == most)
        .collect();
    if let [only] = equals[..] {
        return Some(only);
    }
    let is_allowed = |candidate: &&&Candidate| {
        let workload = case.get::<Workload>(&candidate.workload).present();
        workload.is_some_and(|workload| may(case, workload, EDIT, object) == Some(true))
    };
    let near = equals
        .iter()
        .find(|candidate| candidate.workload.namespace == object.meta().namespace);
    let is_one_installation = equals
        .iter()
        .all(|other| other.workload.namespace == equals[0].workload.namespace);
    near.or_else(|| equals.iter().take(MOST_WEIGHED).find(is_allowed))
        .or(equals.first().filter(|_| is_one_installation))
        .copied()
}
