//! A repair can destroy: it may let a deletion finish that was stuck. This works out what a plan releases.

mod lever;
mod pending;

pub use self::{
    lever::Lever,
    pending::{Pending, doom},
};
use super::{
    Confirmation,
    draft::{Draft, unread},
};
use crate::{
    diagnose::{Case, Repair, finalizers},
    model::{Filter, Object, ObjectId, Query, kind},
};

/// Makes the plan ask for the name of each thing that it would let be destroyed, and offer `Retain` first.
pub fn weigh(case: &Case, draft: &mut Draft) {
    let ((losses, teardowns), gaps) = case.tracking(|| {
        let levers: Vec<Lever> = draft.levers.iter().flat_map(|lever| lever.unfold(case)).collect();
        (released(case, &levers), levers.iter().flat_map(|lever| teardowns(case, lever)).collect::<Vec<_>>())
    });
    for loss in losses {
        let why = format!("This lets a deletion go ahead, and then {}.", loss.fate);
        offer_retain(draft, &loss);
        draft
            .confirmations
            .push(Confirmation { alias: loss.handle.map(Box::new), ..Confirmation::new(loss.data, why) });
    }
    for (object, what) in teardowns {
        draft.confirm(
            &object,
            format!("{object} is being deleted. Once its controller runs, that destroys {what}."),
        );
    }
    if let Some(first) =
        draft.changes.first().filter(|_| !gaps.is_empty()).map(|change| change.object.clone())
    {
        let unread = unread(case, gaps);
        draft.confirm(
            &first,
            format!("Whether this lets a deletion destroy data is unseen: {unread} could not be read."),
        );
    }
}

pub fn offer_retain(draft: &mut Draft, loss: &Pending) {
    if loss.data.kind == kind::VOLUME {
        draft.safer.push(Repair::Retain(loss.data.clone()).into());
    }
}

pub fn released(case: &Case, levers: &[Lever]) -> Vec<Pending> {
    let Some(reach) =
        levers.iter().map(Lever::reach).reduce(|one, other| if one == other { one } else { "" })
    else {
        return Vec::new();
    };
    let going =
        levers.iter().filter_map(|lever| if let Lever::Removal(id) = lever { Some(id) } else { None });
    let mut found = pending::find(case, reach, &going.collect::<Vec<_>>());
    found.retain(|pending| levers.iter().any(|lever| lever.frees(case, pending)));
    found
}

/// Custom resources whose controller, by the catalogue, destroys something outside the cluster when it returns.
fn teardowns(case: &Case, lever: &Lever) -> Vec<(ObjectId, String)> {
    let Lever::Workload(workload) = lever else { return Vec::new() };
    if lever::is_system(case, workload) {
        return Vec::new();
    }
    let resources = case.discovery().into_iter().flat_map(|discovery| &discovery.resources);
    let custom =
        resources.filter(|it| !it.kind.is_built_in() && it.verbs.has("watch") && it.verbs.has("delete"));
    let deleting = custom
        .flat_map(|resource| case.list::<Object>(Query::all(resource.kind).filtered(Filter::Troubled)).seen);
    let teardown = |object: &Object| {
        finalizers::on(object).find_map(|finalizer| {
            let what =
                case.handbook.finalizers.find(object.meta().kind, finalizer)?.revival_destroys.as_ref()?;
            lever::is_clearer(case, workload, object, finalizer).then(|| (object.id(), what.to_string()))
        })
    };
    deleting.filter_map(teardown).collect()
}
