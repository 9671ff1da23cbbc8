//! What every rule about a terminating object starts from.

use jiff::{SignedDuration, Timestamp};

use crate::diagnose::facts::{events, namespaces};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Finding, Rule};
use crate::model::kind;
use crate::model::{Meta, Text};

pub fn opening(rule: &Rule, case: &Case, meta: &Meta, summary: impl Into<Text>) -> Finding {
    let when = requested(meta).map(|moment| {
        // A time that counts up would have a whole crowd judged anew every second.
        let when = match is_one_of_a_crowd(case, meta) {
            true => format!("at {moment}"),
            false => case.ago(moment),
        };
        format!("The deletion was requested {when}, and cannot be cancelled.")
    });
    rule.waiting(meta.id(), "terminating", summary)
        .since(meta.deletion_timestamp)
        .observed_all(when)
}

/// When the delete was asked for. The deletion timestamp is the end of the grace period.
pub fn requested(meta: &Meta) -> Option<Timestamp> {
    let grace = SignedDuration::from_secs(
        meta.deletion_grace_period_seconds
            .unwrap_or_default()
            .into(),
    );
    meta.deletion_timestamp?.checked_sub(grace).ok()
}

/// Whether its namespace is seen to be terminating.
pub fn is_home_going(case: &Case, meta: &Meta) -> bool {
    let home = meta.id().namespace_id().and_then(|id| case.peek(&id));
    home.is_some_and(|namespace| namespace.meta().is_terminating())
}

/// A close look at each object of a mass delete would mean reading every event and spec in the cluster.
pub fn is_one_of_a_crowd(case: &Case, meta: &Meta) -> bool {
    (meta.kind == kind::NAMESPACE || is_home_going(case, meta)) && namespaces::is_mass_delete(case)
}

/// The latest warning about the object since it was deleted.
pub fn complaint(case: &Case, meta: &Meta) -> Option<String> {
    if is_one_of_a_crowd(case, meta) {
        return None;
    }
    let event = events::last_warning(case, &meta.id())
        .filter(|event| event.last_seen() >= requested(meta))?;
    Some(events::quote(case, event))
}
