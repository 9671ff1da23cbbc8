//! Decides when leases are better listed now and then than watched.
//!
//! Every node renews its lease all day, so on a large cluster a watch never rests, and yet brings no news.

use std::time::Duration;

use jiff::Timestamp;

use super::OVERDUE;
use crate::model::objects::Lease;
use crate::model::{Object, Slim};

pub const POLL: Duration = Duration::from_secs(10);
/// After watching them for this long, they are listed to see whether all are on time again.
pub const WATCH: Duration = Duration::from_secs(60);
/// Fewer cost little to watch.
const MANY: usize = 24;

pub fn are_many(objects: &[Object]) -> bool {
    objects.len() >= MANY && objects.iter().all(|it| matches!(it, Object::Lease(_)))
}

/// Whether none can run out before the next list has come or is overdue. So no lapse is ever judged from a list.
pub fn outlast_a_poll(objects: &[Object], now: Timestamp) -> bool {
    let time_left = |lease: &Lease| {
        let age = now.duration_since(lease.last_renewal()?).as_secs();
        u64::try_from(lease.spec.lease_duration_seconds.checked_sub(age)?).ok()
    };
    let outlasts = |lease| time_left(lease).is_some_and(|left| left > (POLL + OVERDUE).as_secs());
    objects.iter().filter_map(Lease::from_object).all(outlasts)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::kind;

    fn lease(term: i64, renewed: Option<i64>) -> Object {
        let renewed = renewed.map(|second| Timestamp::from_second(second).unwrap());
        let spec = json!({"leaseDurationSeconds": term, "renewTime": renewed});
        Object::decode(kind::LEASE, &json!({"spec": spec})).unwrap()
    }

    #[test]
    fn one_lease_that_is_late_or_short_keeps_all_watched() {
        let now = Timestamp::from_second(100).unwrap();
        let beside_a_timely_one = |other| outlast_a_poll(&[lease(40, Some(95)), other], now);
        assert!(beside_a_timely_one(lease(40, Some(89))));
        assert!(!beside_a_timely_one(lease(40, Some(79))));
        assert!(!beside_a_timely_one(lease(40, Some(0))));
        assert!(!beside_a_timely_one(lease(15, Some(100))));
        assert!(!beside_a_timely_one(lease(40, None)));
    }
}
