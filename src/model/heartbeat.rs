//! Tells the changes that only say "still alive" from those that are news.

use jiff::SignedDuration;

use super::meta::{Condition, Meta};
use super::objects::{NodeStatus, Object};

impl Object {
    /// Whether this differs from `earlier` only as it does all day on a healthy cluster.
    pub(super) fn is_heartbeat_of(&self, earlier: &Self) -> bool {
        is_same_object(self.meta(), earlier.meta())
            && match (self, earlier) {
                // A renewal that comes late may end a lapse, and so is news.
                (Self::Lease(now), Self::Lease(then)) => {
                    let term = then.spec.lease_duration_seconds;
                    let pause = now
                        .written()
                        .zip(then.written())
                        .map(|(now, then)| now.duration_since(then));
                    now.spec.holder_identity == then.spec.holder_identity
                        && now.spec.lease_duration_seconds == term
                        && pause.is_some_and(|pause| pause <= SignedDuration::from_secs(term / 2))
                }
                (Self::Node(now), Self::Node(then)) => {
                    now.spec == then.spec
                        && without_heartbeats(&now.status) == without_heartbeats(&then.status)
                }
                _ => false,
            }
    }
}

fn is_same_object(now: &Meta, then: &Meta) -> bool {
    let (resource_version, managed_fields) =
        (then.resource_version.clone(), then.managed_fields.clone());
    Meta {
        resource_version,
        managed_fields,
        ..now.clone()
    } == *then
}

fn without_heartbeats(status: &NodeStatus) -> NodeStatus {
    let timeless = |condition: &Condition| Condition {
        last_heartbeat_time: None,
        ..condition.clone()
    };
    NodeStatus {
        conditions: status.conditions.iter().map(timeless).collect(),
        ..status.clone()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::model::kind;
    use crate::model::objects::Object;

    fn lease(holder: &str, second: u32) -> Object {
        let written = json!([{"time": format!("2025-01-01T00:00:{second:02}Z")}]);
        let metadata =
            json!({"name": "leader", "resourceVersion": second, "managedFields": written});
        let spec = json!({"holderIdentity": holder, "leaseDurationSeconds": 15});
        Object::decode(kind::LEASE, &json!({"metadata": metadata, "spec": spec})).unwrap()
    }

    #[test]
    fn only_a_timely_renewal_by_the_same_holder_is_a_heartbeat() {
        assert!(lease("a", 2).is_heartbeat_of(&lease("a", 0)));
        assert!(!lease("b", 2).is_heartbeat_of(&lease("a", 0)));
        assert!(!lease("a", 20).is_heartbeat_of(&lease("a", 0)));
    }
}
