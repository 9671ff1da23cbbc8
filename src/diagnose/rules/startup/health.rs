//! Readings of `/readyz` that the rules for etcd and the API server share.

use crate::diagnose::knowledge::profile::Trait;
use crate::diagnose::knowledge::{Case, PATIENCE};
use crate::diagnose::vocabulary::Examined;
use crate::model::{Gap, Health, HealthCheck};

/// A provider may hide `/readyz`, and then a server that answers is all that can be asked for.
pub fn without_health(case: &Case, gap: Gap) -> Examined {
    if case.profile.is(Trait::Managed) && gap == Gap::Forbidden {
        Examined {
            detail: Some("hidden by the provider".into()),
            ..Examined::present([])
        }
    } else {
        Examined::unseen(gap)
    }
}

/// Checks that fail in every normal start or stop.
fn is_transitional(check: &HealthCheck) -> bool {
    check.name.starts_with("poststarthook/")
        || matches!(
            check.name.as_str(),
            "informer-sync" | "autoregister-completion" | "shutdown"
        )
// OpenShift's, until the server has reached its aggregated servers.
|| (check.name.starts_with("api-openshift-") && check.name.ends_with("-available"))
}

pub fn failing(health: &Health) -> impl Iterator<Item = &HealthCheck> {
    health.checks.iter().filter(|check| check.failure.is_some())
}

pub fn quote(check: &HealthCheck) -> String {
    format!(
        "/readyz/{}: {}",
        check.name,
        check.failure.as_deref().unwrap_or_default()
    )
}

/// Whether the server is still within the time that a normal start takes.
pub fn is_starting(case: &Case, health: &Health) -> bool {
    let started = || case.optionally(|| case.metrics().ok()?.process_start);
    failing(health).any(is_transitional)
        && !started()
            .and_then(|start| start.checked_add(PATIENCE).ok())
            .is_some_and(|end| case.has_reached(end))
}
