//! etcd, as the API server sees it.

use super::health::{failing, is_starting, quote, without_health};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Trait;
use crate::diagnose::rules::host;
use crate::diagnose::vocabulary::{Examined, Finding, Remedy, Rule};
use crate::model::ObjectId;

pub const RULE: Rule = Rule {
    id: "etcd-unavailable",
    description: "The API server's own etcd checks fail. Nothing can be written, so leases expire as a result.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

pub fn phase(case: &Case) -> Examined {
    match case.health() {
        // A server may list its checks and have none of etcd, which is no word on it.
        Ok(health)
            if !health.checks.is_empty()
                && !health
                    .checks
                    .iter()
                    .any(|check| check.name.starts_with("etcd")) =>
        {
            Examined {
                detail: Some("not among the API server's checks".into()),
                ..Examined::present([])
            }
        }
        Ok(_) => Examined::present(examine(case)),
        Err(gap) => without_health(case, gap),
    }
}

pub fn component(case: &Case, id: &ObjectId) -> Vec<Finding> {
    let own = (id.name == "etcd").then(|| examine(case));
    own.into_iter().flatten().collect()
}

pub fn examine(case: &Case) -> Option<Finding> {
    let health = case.health().ok()?;
    let failures: Vec<_> = failing(health)
        .filter(|check| check.name.starts_with("etcd"))
        .collect();
    failures.first()?;
    let on_host = if case.profile.is(Trait::OneProcess) {
        "journalctl -u microshift-etcd.scope"
    } else {
        "crictl ps -a --name etcd"
    };
    let summary = "The API server cannot reach etcd. Nothing can be written, and reads may return stale data.";
    let finding = RULE
        .fault(ObjectId::component("etcd"), "unavailable", summary)
        .waiting_if(is_starting(case, health))
        .observed_all(failures.into_iter().map(quote))
        .caused_by(host::behind_static_pod(case, None, "etcd"));
    Some(finding.remedy(Remedy::look(
        "On each control-plane host, check that etcd runs, has disk space, and reaches its peers",
        on_host.into(),
    )))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::startup::api_server::tests::failing;
    use crate::diagnose::vocabulary::Report;

    pub fn fixtures() -> [Report; 2] {
        ["etcd", "kms-providers"].map(|check| failing(check).check())
    }

    #[test]
    fn leases_that_lapse_with_etcd_are_no_further_roots() {
        let cluster = failing("etcd").with(
            "
            id: Lease/kube-system/kube-scheduler
            spec: {renewTime: -10m}
            ---
            id: Lease/kube-node-lease/node-a
            spec: {renewTime: -10m}",
        );
        cluster.assert_check("blocked etcd-unavailable:Component/etcd");
    }
}
