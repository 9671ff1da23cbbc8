//! The API server does not answer, or says that it is not ready.

use super::etcd;
use crate::diagnose::facts::journal;
use crate::diagnose::knowledge::profile::{Check, Phase, Trait};
use crate::diagnose::knowledge::{Case, PATIENCE};
use crate::diagnose::rules::examined::Examined;
use crate::diagnose::vocabulary::{Finding, Lead, Nature, Remedy, Risk, Rule, kubectl, words};
use crate::model::{Connection, Gap, Health, HealthCheck, ObjectId, Outage, Text};

pub const UNREACHABLE: Rule = Rule {
    id: "api-server-unreachable",
    description: "The API server does not answer. A refused connection, a timeout, a name that does not resolve \
                  and a certificate that is expired or untrusted each get their own next step.",
};

pub const CREDENTIALS: Rule = Rule {
    id: "credentials-rejected",
    description: "Your credentials were rejected, or could not be produced. That says nothing about the cluster, \
                  so this is a note and the verdict is unknown.",
};

pub const NOT_READY: Rule = Rule {
    id: "api-server-not-ready",
    description: "A check of `/readyz` fails. Start-up hooks that have not finished are waited for.",
};

pub fn id() -> ObjectId {
    ObjectId::component("kube-apiserver")
}

pub fn is_reachable(case: &Case) -> bool {
    !matches!(case.snapshot.connection, Connection::Down { .. })
}

pub fn examine(case: &Case) -> Vec<Finding> {
    match &case.snapshot.connection {
        Connection::Down { outage, detail } => vec![unreachable(case, *outage, detail)],
        _ => case
            .health()
            .ok()
            .and_then(|health| not_ready(case, health))
            .into_iter()
            .collect(),
    }
}

pub fn examine_without_connection(case: &Case, phase: &Phase) -> Examined {
    let mut examined = Examined::unseen(Gap::Failed("no connection".into()));
    if phase.checks.contains(&Check::ApiServer) {
        examined.stopping = examine(case);
    }
    examined
}

pub(super) fn phase(case: &Case) -> Examined {
    match case.health() {
        Ok(_) => Examined::present(examine(case)),
        Err(gap) => without_health(case, gap),
    }
}

/// A provider may hide `/readyz`, and then a server that answers is all that can be asked for.
pub(super) fn without_health(case: &Case, gap: Gap) -> Examined {
    if case.profile.is(Trait::Managed) && gap == Gap::Forbidden {
        Examined {
            detail: Some("hidden by the provider".into()),
            ..Examined::present([])
        }
    } else {
        Examined::unseen(gap)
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
            "On a control-plane host, see whether it runs and what it last logged",
            on_host.to_owned(),
        ),
        Outage::TimedOut => (
            "timed out",
            format!(
                "{server} does not answer in time: its host is off or overloaded, or the way to it is cut."
            ),
            "Check the VPN, proxy, firewall and load balancer on the way, then the host",
            kubectl(&["get", "--raw=/livez", "--request-timeout=30s", "-v=6"]),
        ),
        Outage::NameNotFound => (
            "name not found",
            format!("The name in {server} does not resolve from this machine."),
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
            "Compare the clocks of both",
            "timedatectl".to_owned(),
        ),
        Outage::CertificateUntrusted => (
            "certificate untrusted",
            format!(
                "The kubeconfig does not trust the certificate of {server}: it is for another name, or from another authority."
            ),
            "Fetch a fresh kubeconfig if the cluster was rebuilt or its authority rotated; otherwise find out what answers there",
            show_address,
        ),
        Outage::Other => (
            "unreachable",
            format!("The request to {server} failed."),
            "Try it by hand",
            kubectl(&["get", "--raw=/readyz", "-v=6"]),
        ),
        Outage::CredentialsRejected | Outage::NoCredentials => return no_access(outage, detail),
    };
    let host =
        matches!(outage, Outage::Refused | Outage::TimedOut | Outage::Other).then(journal::process);
    UNREACHABLE
        .fault(id(), state, summary)
        .observed(detail)
        .remedy(Remedy::look(step, command))
        .suspects(host.map(Lead::Working))
}

fn no_access(outage: Outage, detail: &Text) -> Finding {
    let (state, summary) = match outage {
        Outage::NoCredentials => (
            "no credentials",
            "The kubeconfig's credentials could not be produced, so nothing was asked.",
        ),
        _ => (
            "credentials rejected",
            "It answers, but rejects your credentials. The cluster itself may be fine.",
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

/// Checks that fail in every normal start or stop.
pub(super) fn is_transitional(check: &HealthCheck) -> bool {
    check.name.starts_with("poststarthook/")
        || matches!(
            check.name.as_str(),
            "informer-sync" | "autoregister-completion" | "shutdown"
        )
}

pub(super) fn failing(health: &Health) -> impl Iterator<Item = &HealthCheck> {
    health.checks.iter().filter(|check| check.failure.is_some())
}

pub(super) fn quote(check: &HealthCheck) -> String {
    format!(
        "/readyz/{}: {}",
        check.name,
        check.failure.as_deref().unwrap_or_default()
    )
}

/// Whether the server is still within the time that a normal start takes.
pub(super) fn is_starting(case: &Case, health: &Health) -> bool {
    let started = || case.optionally(|| case.metrics().ok()?.process_start);
    failing(health).any(is_transitional)
        && !started()
            .and_then(|start| start.checked_add(PATIENCE).ok())
            .is_some_and(|end| case.has_reached(end))
}

fn not_ready(case: &Case, health: &Health) -> Option<Finding> {
    if health.ready {
        return None;
    }
    let summary = match words::some_of(failing(health).map(|check| &check.name)) {
        names if names.is_empty() => {
            "It answers, but says that it is not ready, and not why.".to_owned()
        }
        names => format!("It answers, but is not ready. Failing: {names}."),
    };
    let step = Remedy::new(Risk::ReadOnly, "Read its log for these checks")
        .command(kubectl(&["get", "--raw=/readyz?verbose"]));
    let finding = NOT_READY
        .fault(id(), "not ready", summary)
        .of_nature(if is_starting(case, health) {
            Nature::Waiting
        } else {
            Nature::Fault
        })
        .observed_all(failing(health).map(quote));
    Some(finding.remedy(step).caused_by(etcd::examine(case)))
}

#[cfg(test)]
pub(super) mod tests {
    use crate::diagnose::fixture::Fixture;
    use crate::model::{Answer, Connection, Health, HealthCheck, Observation, Outage, Question};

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
        Fixture::healthy().observing(Observation::Connection(Connection::Down {
            outage,
            detail: "error".into(),
        }))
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
            assert_eq!(
                report.gist(),
                "blocked api-server-unreachable:Component/kube-apiserver"
            );
            report.findings[0].remedies[0].summary.clone()
        });
        assert_eq!(std::collections::BTreeSet::from(steps).len(), outages.len());
    }

    #[test]
    fn rejected_credentials_blame_nothing() {
        let report = down(Outage::CredentialsRejected).check();
        assert_eq!(report.gist(), "unknown");
        assert!(report.says("Log in again"));
    }

    #[test]
    fn an_unfinished_hook_is_waited_for_and_another_check_is_not() {
        assert_eq!(
            failing("poststarthook/rbac/bootstrap-roles").check().gist(),
            "starting"
        );
        assert_eq!(
            failing("kms-providers").check().gist(),
            "blocked api-server-not-ready:Component/kube-apiserver"
        );
    }
}
