//! Whether a node may be on its way for a pod that fits on none.

use jiff::{SignedDuration, Timestamp};

use super::events;
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Trait;
use crate::model::objects::{Event, Node, Pod};
use crate::model::{ObjectId, kind};

/// The cluster autoscaler's default for `--max-node-provision-time`.
const PROVISIONING: SignedDuration = SignedDuration::from_mins(15);

pub enum ScaleUp<'a> {
    /// An autoscaler has taken the pod on, and still has time.
    UnderWay(&'a Event),
    /// One runs, and has yet to answer.
    Possible,
    Refused(&'a Event),
}

/// `since` is when the pod was found to fit nowhere.
pub fn scale_up<'a>(case: &Case<'a>, pod: &Pod, since: Option<Timestamp>) -> Option<ScaleUp<'a>> {
    let is_late = since.is_some_and(|since| case.has_lasted(since, PROVISIONING));
    let answer = events::about(case, &pod.metadata.id())
        .into_iter()
        .find_map(|event| match event.reason.as_str() {
            "TriggeredScaleUp" | "Nominated" if !is_late => Some(ScaleUp::UnderWay(event)),
            "NotTriggerScaleUp" | "FailedScaleUp" => Some(ScaleUp::Refused(event)),
            _ => None,
        });
    answer.or_else(|| (!is_late && may_run(case)).then_some(ScaleUp::Possible))
}

/// A provider's autoscaler runs out of sight.
fn may_run(case: &Case) -> bool {
    let is_karpenters = |node: &&Node| node.metadata.labels.has("karpenter.sh/nodepool");
    case.profile.is(Trait::Managed)
        || case
            .optionally(|| case.all::<Node>(kind::NODE).seen)
            .iter()
            .any(is_karpenters)
        || ["kube-system", "openshift-machine-api"]
            .into_iter()
            .any(|namespace| {
                case.peek(&ObjectId::new(
                    kind::CONFIG_MAP,
                    namespace,
                    "cluster-autoscaler-status",
                ))
                .is_some()
            })
}
