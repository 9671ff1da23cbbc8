//! The annotations that SCC admission needs on a namespace.

use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Trait;
use crate::model::objects::Namespace;
use crate::model::{Object, kind};

pub const RANGE: &str = "openshift.io/sa.scc.uid-range";
pub const LEVEL: &str = "openshift.io/sa.scc.mcs";

pub fn is_exempt(namespace: &Namespace) -> bool {
    let meta = &namespace.metadata;
    // No pod runs in kube-node-lease, so its range is never missed.
    let names = [
        "default",
        "kube-system",
        "kube-public",
        "kube-node-lease",
        "openshift",
        "openshift-infra",
        "openshift-node",
    ];
    names.contains(&meta.name.as_str())
        || ["0", "1"]
            .iter()
            .any(|level| meta.labels.is("openshift.io/run-level", level))
}

/// The annotation that this namespace needs and lacks.
pub fn lacking(namespace: &Namespace) -> Option<&'static str> {
    let meta = &namespace.metadata;
    [RANGE, LEVEL]
        .into_iter()
        .find(|key| !meta.annotations.has(key) && !is_exempt(namespace) && !meta.is_terminating())
}

pub fn is_enforced(case: &Case) -> bool {
    let has_ranges = || {
        case.all::<Namespace>(kind::NAMESPACE)
            .seen
            .iter()
            .any(|namespace| namespace.metadata.annotations.has(RANGE))
    };
    case.profile.is(Trait::Scc)
        && case.optionally(|| has_ranges() || !case.all::<Object>(kind::SCC).seen.is_empty())
}
