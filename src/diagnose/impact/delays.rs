//! What would wait behind the obstacles.

use super::{
    Cascade, How,
    closure::{Closure, Place, Route},
    obstacles::Obstacle,
};
use crate::{
    diagnose::{
        Case,
        facts::{owners, storage},
    },
    model::{Object, kind},
};

/// From this release on, a namespace's other contents are deleted only once its pods are gone.
const PODS_GO_FIRST: u32 = 33;

/// For each doomed object, whether it stays for as long as the obstacles do.
pub fn held(case: &Case, closure: &Closure, obstacles: &[Obstacle]) -> Vec<bool> {
    let count = closure.all.len();
    let (mut stays, mut untouched, mut has_held_pod) =
        (vec![false; count], vec![false; count], vec![false; count]);
    if obstacles.is_empty() {
        return stays;
    }
    let pods_go_first =
        case.optionally(|| case.version()).is_ok_and(|version| version.minor() >= Some(PODS_GO_FIRST));
    for obstacle in obstacles {
        stays[obstacle.place] = true;
        untouched[obstacle.place] = obstacle.is_refusal;
        let id = closure.all[obstacle.place].object.id();
        if let Some(namespace) = id.namespace_id().and_then(|namespace| closure.place(&namespace)) {
            has_held_pod[namespace] |= pods_go_first && id.kind == kind::POD && !obstacle.is_refusal;
        }
    }
    let awaited_by = awaited_by(case, closure);
    let mut is_settled = false;
    // Causes come before what they take along, and wait for it, so each round goes down the list and up again.
    while !is_settled {
        is_settled = true;
        for place in (0..count).chain((0..count).rev()) {
            let doomed = &closure.all[place];
            let is_cut = |route: &Route| {
                route.after.iter().any(|&cause| match route.how {
                    How::Namespace => {
                        untouched[cause] || (has_held_pod[cause] && doomed.object.meta().kind != kind::POD)
                    }
                    How::Definition => untouched[cause],
                    How::Owner if closure.all[cause].policy == Cascade::Foreground => untouched[cause],
                    _ => stays[cause],
                })
            };
            if !untouched[place] && !doomed.object.meta().is_terminating() && doomed.routes.iter().all(is_cut)
            {
                (untouched[place], stays[place], is_settled) = (true, true, false);
            }
            for &waiting in &awaited_by[place] {
                if stays[place] && !stays[waiting] {
                    (stays[waiting], is_settled) = (true, false);
                }
            }
        }
    }
    stays
}

/// For each doomed object, those that cannot go before it.
fn awaited_by(case: &Case, closure: &Closure) -> Vec<Vec<Place>> {
    let mut waiting = vec![Vec::new(); closure.all.len()];
    for (place, doomed) in closure.all.iter().enumerate() {
        for route in &doomed.routes {
            let waits = |cause: &&Place| match route.how {
                How::Namespace | How::Definition => true,
                How::Owner => {
                    let owner = &closure.all[**cause];
                    let reference = owners::reference_to(doomed.object.meta(), owner.object.meta());
                    owner.policy == Cascade::Foreground
                        && reference.is_some_and(|it| it.block_owner_deletion == Some(true))
                }
                How::Target | How::Controller => false,
            };
            waiting[place].extend(route.after.iter().filter(waits));
        }
        if let Object::Claim(claim) = doomed.object {
            let holders = storage::holders(case, claim).seen.into_iter();
            holders
                .filter_map(|pod| closure.place(&pod.metadata.id()))
                .for_each(|pod| waiting[pod].push(place));
        }
    }
    waiting
}
