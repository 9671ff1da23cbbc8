//! The namespaces that are terminating.

use crate::diagnose::knowledge::Case;
use crate::model::objects::Namespace;
use crate::model::{Filter, Listing, Query, kind};

#[derive(Clone)]
struct IsMassDelete(bool);

/// From this many at once it is a mass delete.
const CROWD: usize = 25;

pub fn terminating<'a>(case: &Case<'a>) -> Listing<'a, Namespace> {
    case.list(Query::all(kind::NAMESPACE).filtered(Filter::Troubled))
}

pub fn is_mass_delete(case: &Case) -> bool {
    let IsMassDelete(answer) = case.once(|| {
        let (namespaces, gaps) = case.tracking(|| case.optionally(|| terminating(case)));
        // Until the list has come, nothing is done that a crowd would make too costly.
        IsMassDelete(namespaces.seen.len() >= CROWD || !gaps.is_empty())
    });
    answer
}
