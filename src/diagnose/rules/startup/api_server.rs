//! The API server does not answer, or says that it is not ready.

use super::etcd;
use super::health::{failing, is_starting, quote, without_health};
use crate::diagnose::facts::hosts;
use crate::diagnose::facts::journal;
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Trait;
use crate::diagnose::rules::host;
use crate::diagnose::vocabulary::{Examined, Finding, Lead, Remedy, Rule, kubectl, words};
use crate::model::{Connection, Health, ObjectId, Outage, Text};

pub const UNREACHABLE: Rule = Rule {
    id: "api-server-unreachable",
    description: "The API server does not answer. Each case has its own next step: connection refused, timeout, a \
        name that does not resolve, and an expired or untrusted certificate.",
    #[cfg(test)]
    fixtures: tests::unreachable_fixtures,
};

pub const CREDENTIALS: Rule = Rule {
    id: "credentials-rejected",
    description: "Your credentials were rejected, or could not be loaded. That says nothing about the cluster, so \
        this is a note and the verdict is unknown.",
    #[cfg(test)]
    fixtures: tests::credentials_fixtures,
};

pub const NOT_READY: Rule = Rule {
    id: "api-server-not-ready",
    description: "A check of `/readyz` fails. Unfinished post-start hooks count as still starting.",
    #[cfg(test)]
    fixtures: tests::not_ready_fixtures,
};

pub fn id() -> ObjectId {
    ObjectId::component("kube-apiserver")
}

pub fn component(case: &Case, asked: &ObjectId) -> Vec<Finding> {
    let own = (*asked == id()).then(|| case.optionally(|| examine(case)));
    own.unwrap_or_default()
}

fn examine(case: &Case) -> Vec<Finding> {
    match case.snapshot.connection() {
        Connection::Down { outage, detail } => vec![unreachable(case, *outage, detail)],
        _ => Vec::from_iter(case.health().ok().and_then(|it| not_ready(case, it))),
    }
}

pub fn phase(case: &Case) -> Examined {
    if !case.is_reachable() {
        return Examined::stopped(examine(case));
    }
    match case.health() {
        Ok(_) => Examined::present(examine(case)),
        Err(gap) => without_health(case, gap),
    }
}

fn unreachable(case: &Case, outage: Outage, detail: &Text) -> Finding {
    let server = &case.snapshot.origin.server;
    let show_address = kubectl(&["config", "view", "--minify"]);
    let on_host = if case.profile.is(Trait::OneProcess) {
        "journalctl -u microshift"
    } else {
        "crictl ps -a --name kube-apiserver"
    };
    let (state, summary, step, command) = match outage {
        Outage::Refused => (
            "refused",
            format!("Nothing listens at {server}: the API server is down or restarting."),
            "On a control-plane host, check whether the API server is running, and read its log",
            on_host.to_owned(),
        ),
        Outage::TimedOut => (
            "timed out",
            format!(
                "The request to {server} timed out: the host is off, overloaded or unreachable."
            ),
            "Check the VPN, proxy, firewall and load balancer, then the API server's host",
            kubectl(&["get", "--raw=/livez", "--request-timeout=30s", "-v=6"]),
        ),
        Outage::NameNotFound => (
            "name not found",
            format!("The host name in {server} does not resolve from this machine."),
            "Check the address in the kubeconfig, and this machine's DNS or VPN",
            show_address,
        ),
        Outage::CertificateExpired => (
            "certificate expired",
            format!("The certificate of {server} has expired, by this machine's clock."),
            "Check this machine's clock, then renew the control plane's certificates (shown for kubeadm)",
            "kubeadm certs check-expiration".to_owned(),
        ),
        Outage::CertificateNotYetValid => (
            "certificate not yet valid",
            format!(
                "The certificate of {server} is not valid yet: this machine's clock is behind, or the host's was ahead."
            ),
            "Compare the clocks of this machine and the API server's host",
            "timedatectl".to_owned(),
        ),
        Outage::CertificateUntrusted => (
            "certificate untrusted",
            format!(
                "The kubeconfig does not trust the certificate of {server}: it is for another name, or from another CA."
            ),
            "Get a new kubeconfig if the cluster was rebuilt or its CA was rotated. Otherwise find out which server answers at this address",
            show_address,
        ),
        Outage::Other => (
            "unreachable",
            format!("The request to {server} failed."),
            "Try the request with kubectl",
            kubectl(&["get", "--raw=/readyz", "-v=6"]),
        ),
        Outage::CredentialsRejected | Outage::NoCredentials => {
            return no_access(outage, detail).caused_by(host::behind_credentials(case));
        }
    };
    let on_hosts = host::behind_api_server(case);
    let is_read = hosts::all(case).iter().any(|site| site.is_control_plane());
    let target = Some(hosts::host_in(server))
        .filter(|it| !hosts::is_loopback(it))
        .unwrap_or("CONTROL_PLANE_HOST");
    let read_it = (!is_read && outage != Outage::NameNotFound).then(|| host::read_it(case, target));
    let host =
        matches!(outage, Outage::Refused | Outage::TimedOut | Outage::Other).then(journal::process);
    UNREACHABLE
        .fault(id(), state, summary)
        .observed(detail)
        .remedies(read_it)
        .remedy(Remedy::look(step, command))
        .caused_by(host.iter().flat_map(|_| super::unit::failing(case)))
        .caused_by(on_hosts)
        .suspects(host.map(Lead::Working))
}

fn no_access(outage: Outage, detail: &Text) -> Finding {
    let (state, summary) = match outage {
        Outage::NoCredentials => (
            "no credentials",
            "The kubeconfig's credentials could not be loaded, so no request was sent.",
        ),
        _ => (
            "credentials rejected",
            "The API server answers, but rejects your credentials. The cluster itself may be fine.",
        ),
    };
    let log_in = Remedy::look(
        "Log in again, or use a kubeconfig that is still valid",
        kubectl(&["auth", "whoami"]),
    );
    CREDENTIALS
        .remark(id(), state, summary)
        .observed(detail)
        .remedy(log_in)
}

fn not_ready(case: &Case, health: &Health) -> Option<Finding> {
    if health.ready {
        return None;
    }
    let summary = match words::some_of(failing(health).map(|check| &check.name)) {
        names if names.is_empty() => {
            "The API server reports that it is not ready, and gives no reason.".to_owned()
        }
        names => format!("The API server is not ready. Failing checks: {names}."),
    };
    let checks = kubectl(&["get", "--raw=/readyz?verbose"]);
    let step = Remedy::look(
        "List the failing checks, and look for them in the API server's log",
        checks,
    );
    let finding = NOT_READY
        .fault(id(), "not ready", summary)
        .waiting_if(is_starting(case, health))
        .observed_all(failing(health).map(quote));
    Some(finding.remedy(step).caused_by(etcd::examine(case)))
}

#[cfg(test)]
pub mod tests {
    use crate::diagnose::fixture::{Fixture, Report};
    use crate::model::{
        Answer, Connection, Health, HealthCheck, Observation, Outage, Question, SourceId,
    };

    pub fn failing(check: &str) -> Fixture {
        let checks = vec![HealthCheck {
            name: check.into(),
            failure: Some("reason withheld".into()),
        }];
        Fixture::healthy().answering(
            Question::Health,
            Answer::Health(Health {
                ready: false,
                checks,
            }),
        )
    }

    fn down(outage: Outage) -> Fixture {
        Fixture::healthy().observing(Observation::Connection(
            SourceId::Api,
            Connection::Down {
                outage,
                detail: "error".into(),
            },
        ))
    }

    pub fn unreachable_fixtures() -> [Report; 2] {
        [Outage::Refused, Outage::CredentialsRejected].map(|it| down(it).check())
    }

    pub fn credentials_fixtures() -> [Report; 2] {
        [Outage::CredentialsRejected, Outage::Refused].map(|it| down(it).check())
    }

    pub fn not_ready_fixtures() -> [Report; 2] {
        [failing("kms-providers"), Fixture::healthy()].map(|it| it.check())
    }

    #[test]
    fn each_outage_is_the_root_in_words_of_its_own() {
        let outages = [
            Outage::Refused,
            Outage::TimedOut,
            Outage::NameNotFound,
            Outage::CertificateExpired,
            Outage::CertificateUntrusted,
        ];
        let steps = outages.map(|outage| {
            let report = down(outage).check();
            report.assert_gist("blocked api-server-unreachable:Component/kube-apiserver");
            let remedies = &report.findings[0].remedies;
            let reads_the_host = remedies
                .iter()
                .flat_map(|it| &it.command)
                .any(|line| line.starts_with("unwedge check --ssh "));
            assert_eq!(reads_the_host, outage != Outage::NameNotFound);
            remedies.last().unwrap().summary.clone()
        });
        assert_eq!(std::collections::BTreeSet::from(steps).len(), outages.len());
    }

    #[test]
    fn rejected_credentials_blame_nothing() {
        let report = down(Outage::CredentialsRejected).check();
        report.assert_gist("unknown");
        assert!(report.says("Log in again"));
    }

    #[test]
    fn an_unfinished_hook_is_waited_for_and_another_check_is_not() {
        failing("poststarthook/rbac/bootstrap-roles").assert_check("starting");
        failing("kms-providers")
            .assert_check("blocked api-server-not-ready:Component/kube-apiserver");
    }
}
