//! The order in which a run starts its services: its release's, unless the run itself shows another.

use std::collections::BTreeSet;

use crate::diagnose::knowledge::profile::{MicroShiftRelease, MicroShiftService};
use crate::model::Text;
use crate::model::journal::Run;

const FIRST_WITH_NEW_WORDING: MicroShiftRelease = MicroShiftRelease(4, 15, 0);

pub struct StartupStep<'a> {
    pub name: &'a Text,
    /// `None` for a service that no release in the profile has.
    pub service: Option<&'a MicroShiftService>,
    /// What it needs and what every earlier service needs, since one loop starts them all.
    pub gate: BTreeSet<&'a Text>,
}

pub fn of<'a>(
    services: &'a [MicroShiftService],
    run: &'a Run,
    release: Option<MicroShiftRelease>,
) -> Vec<StartupStep<'a>> {
    let bounds = services
        .iter()
        .flat_map(|service| service.from.into_iter().chain(service.before));
    let releases: BTreeSet<MicroShiftRelease> = bounds
        .chain([MicroShiftRelease::default()])
        .chain(release)
        .collect();
    let order_in = |release| {
        services
            .iter()
            .filter(|service| service.is_in(release))
            .collect::<Vec<_>>()
    };
    let misfit = |candidate: MicroShiftRelease| {
        let wording_differs = run.has_old_wording != (candidate < FIRST_WITH_NEW_WORDING);
        (
            contradictions(&order_in(candidate), run),
            release != Some(candidate),
            wording_differs,
        )
    };
    let best = releases.iter().map(|release| misfit(*release)).min();
    let fitting = releases
        .iter()
        .filter(|release| Some(misfit(**release)) == best);
    let orders: Vec<_> = fitting.map(|release| order_in(*release)).collect();

    // Of the services that it has not come to, only those that it would have in any fitting release.
    let is_certain = |name: &Text| {
        run.service(name).is_some()
            || orders
                .iter()
                .all(|order| order.iter().any(|other| other.name == *name))
    };
    let (mut steps, mut gate) = (Vec::new(), BTreeSet::new());
    for service in orders
        .first()
        .into_iter()
        .flatten()
        .filter(|service| is_certain(&service.name))
    {
        gate.extend(
            service
                .needs
                .iter()
                .filter(|need| steps.iter().any(|step: &StartupStep| step.name == *need)),
        );
        steps.push(StartupStep {
            name: &service.name,
            service: Some(service),
            gate: gate.clone(),
        });
    }
    for seen in &run.services {
        if steps.iter().all(|step| *step.name != seen.name) {
            steps.push(StartupStep {
                name: &seen.name,
                service: None,
                gate: BTreeSet::new(),
            });
        }
    }
    steps
}

/// How many of the run's services this order lacks, or would have started only after one that came later.
fn contradictions(order: &[&MicroShiftService], run: &Run) -> usize {
    let position = |name: &Text| run.services.iter().position(|seen| seen.name == *name);
    let is_contradicted =
        |(index, name): &(usize, &Text)| match order.iter().find(|known| known.name == **name) {
            Some(service) => service
                .needs
                .iter()
                .any(|need| position(need).map_or(!run.is_partial, |at| at > *index)),
            None => true,
        };
    run.services
        .iter()
        .map(|seen| &seen.name)
        .enumerate()
        .filter(is_contradicted)
        .count()
}
