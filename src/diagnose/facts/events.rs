//! Events as evidence. They expire and their wording changes, so no rule rests on them alone.

use crate::diagnose::knowledge::Case;
use crate::model::objects::Event;
use crate::model::{Filter, ObjectId, Query, kind};

/// Newest first.
pub fn about<'a>(case: &Case<'a>, object: &ObjectId) -> Vec<&'a Event> {
    let query =
        Query::within(kind::EVENT, &object.namespace).filtered(Filter::About(object.name.clone()));
    let mut events = case.optionally(|| case.list::<Event>(query).seen);
    events.retain(|event| event.involved_object.kind == object.kind.name);
    events.sort_by_key(|event| std::cmp::Reverse(event.last_seen()));
    events
}

pub fn last_warning<'a>(case: &Case<'a>, object: &ObjectId) -> Option<&'a Event> {
    about(case, object)
        .into_iter()
        .find(|event| event.is_warning())
}

/// `ReplicaSet coredns-7d4, 12s ago: …`
pub fn quote(case: &Case, event: &Event) -> String {
    let when = event
        .last_seen()
        .map(|moment| format!(", {}", case.ago(moment)))
        .unwrap_or_default();
    format!(
        "{} {}{when}: {}",
        event.involved_object.kind, event.involved_object.name, event.message
    )
}
