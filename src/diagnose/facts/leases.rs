//! Whether the holder of a lease is alive.

use jiff::{SignedDuration, Timestamp};

use super::boot;
use crate::diagnose::knowledge::{Case, PATIENCE};
use crate::model::objects::Lease;

/// A dump is collected over minutes, and its leases are compared with the time of its end.
pub const DUMP_MARGIN: SignedDuration = SignedDuration::from_mins(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeaseState {
    Fresh,
    /// Not renewed since the API server came back, which was only a short while ago.
    Returning,
    Lapsed,
}

pub fn lease_state(case: &Case, lease: &Lease) -> LeaseState {
    let Some(renewed) = lease.last_renewal() else {
        return LeaseState::Lapsed;
    };
    // A lease that was released has a duration of 1 s, and a successor needs a moment to take it.
    let duration = SignedDuration::from_secs(lease.spec.lease_duration_seconds.max(15));
    let margin = if case.is_dump() {
        DUMP_MARGIN
    } else {
        SignedDuration::from_secs(1)
    };
    let has_passed = |since: Timestamp, wait| {
        since
            .checked_add(wait)
            .is_ok_and(|end| case.has_reached(end))
    };
    if !has_passed(renewed, duration.saturating_add(margin)) {
        // However fresh, a renewal from before the API server started says nothing of the holder now.
        let is_from_before =
            !case.is_dump() && boot::api_return(case).is_some_and(|back| renewed < back);
        return if is_from_before {
            LeaseState::Returning
        } else {
            LeaseState::Fresh
        };
    }
    let restarted = case.optionally(|| case.metrics().ok()?.process_start);
    match case.snapshot.last_outage.max(restarted) {
        Some(back) if renewed <= back && !has_passed(back, PATIENCE) => LeaseState::Returning,
        _ => LeaseState::Lapsed,
    }
}

/// How far the holder's clock is ahead of the API server's.
pub fn skew(lease: &Lease) -> Option<SignedDuration> {
    Some(lease.spec.renew_time?.duration_since(lease.written()?))
}
