//! etcd, as the API server sees it.

use super::api_server;
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Trait;
use crate::diagnose::rules::examined::Examined;
use crate::diagnose::vocabulary::{Finding, Nature, Remedy, Rule};
use crate::model::ObjectId;

pub const RULE: Rule = Rule {
    id: "etcd-unavailable",
    description: "The API server's own etcd checks fail. Nothing can be written, so leases lapse as a consequence.",
};

pub(super) fn phase(case: &Case) -> Examined {
    match case.health() {
        Ok(_) => Examined::present(examine(case)),
        Err(gap) => api_server::without_health(case, gap),
    }
}

pub(super) fn examine(case: &Case) -> Option<Finding> {
    let health = case.health().ok()?;
    let failures: Vec<_> = api_server::failing(health)
        .filter(|check| check.name.starts_with("etcd"))
        .collect();
    failures.first()?;
    let on_host = if case.profile.is(Trait::OneProcess) {
        "journalctl -u microshift-etcd.scope"
    } else {
        "crictl ps -a --name etcd"
    };
    let summary = "The API server cannot reach etcd. Nothing can be written, and what is read may be an old copy.";
    let finding = RULE
        .fault(ObjectId::component("etcd"), "unavailable", summary)
        .of_nature(if api_server::is_starting(case, health) {
            Nature::Waiting
        } else {
            Nature::Fault
        })
        .observed_all(failures.into_iter().map(api_server::quote));
    Some(finding.remedy(Remedy::look(
        "On each control-plane host, check that etcd runs, has disk space, and reaches its peers",
        on_host.into(),
    )))
}

#[cfg(test)]
mod tests {
    use crate::diagnose::rules::startup::api_server::tests::failing;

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
        assert_eq!(
            cluster.check().gist(),
            "blocked etcd-unavailable:Component/etcd"
        );
    }
}
