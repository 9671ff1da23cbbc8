//! Asks for all that a file should hold, since a file can answer only what was asked when it was made.

use std::collections::BTreeSet;

use super::check::check;
use super::inventory;
use super::timeline;
use crate::diagnose::facts::baseline;
use crate::diagnose::graph::Causes;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::Maintenance;
use crate::diagnose::vocabulary::{Depth, Lead, Report};
use crate::model::{Filter, Kind, Object, ObjectId, Query, Urgency, kind};

/// Up to this many namespaces, every well-known kind is read whole, so that any later question has its answer.
const SMALL_CLUSTER: usize = 100;
/// Those for which `Object::is_troubled` can hold though they are not being deleted.
const CAN_BE_TROUBLED: [Kind; 6] = [
    kind::POD,
    kind::DEPLOYMENT,
    kind::DAEMON_SET,
    kind::STATEFUL_SET,
    kind::PVC,
    kind::PV,
];

/// Runs `check`, and follows every lead that `why` would for what is troubled or terminating.
pub fn capture(case: &Case, depth: Depth) -> Report {
    let report = check(case, depth);
    if case.is_reachable() {
        case.with_urgency(Urgency::Background, || read_around(case));
        inventory::read_all(case, &report);
        if depth == Depth::Deep {
            read_for_later(case, &report);
        }
    }
    report
}

fn read_around(case: &Case) {
    let _ = (case.discovery(), case.version(), case.identity());
    let namespaces = case.all::<Object>(kind::NAMESPACE).complete();
    if namespaces.is_ok_and(|all| all.len() <= SMALL_CLUSTER) {
        kind::well_known()
            .iter()
            .for_each(|known| drop(case.all::<Object>(known.kind)));
    }
    let system = baseline::system_objects(case);

    let listed = CAN_BE_TROUBLED.map(|kind| {
        case.list::<Object>(Query::all(kind).filtered(Filter::Troubled))
            .seen
    });
    let troubled = listed
        .into_iter()
        .flatten()
        .chain(case.snapshot.objects().filter(|it| it.is_troubled()));
    let accounts = case
        .profile
        .controllers
        .iter()
        .filter_map(|controller| controller.account.clone());
    let subjects: BTreeSet<ObjectId> = troubled
        .map(Object::id)
        .chain(accounts)
        .chain(system.into_iter().filter(|id| id.kind.is_workload()))
        .collect();
    // One graph for them all, so that what many wait for is examined once.
    let mut causes = Causes::new(case);
    for subject in subjects {
        causes.trace(|| case.follow(&Lead::Working(subject)));
    }
}

/// What `preflight` and the timeline ask that is no list of a well-known kind.
fn read_for_later(case: &Case, report: &Report) {
    case.optionally(|| {
        timeline::moments(case, report);
        let namespaces = case.all::<Object>(kind::NAMESPACE).complete();
        if namespaces.is_ok_and(|all| all.len() <= SMALL_CLUSTER) {
            for maintenance in [Maintenance::Restart(Vec::new()), Maintenance::Upgrade(None)] {
                case.foresee(&maintenance);
            }
        }
    });
}
