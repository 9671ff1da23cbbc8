//! A host's certificates. Those that have ended are one finding, since a year's end takes them all at once.

use jiff::SignedDuration;
use wildmatch::WildMatch;

use super::{machine, procedure};
use crate::diagnose::facts::hosts::{Site, host_in, is_loopback};
use crate::diagnose::vocabulary::{Finding, HostRepair, Nature, Remedy, Repair, Rule, words};
use crate::model::host::{Certificate, FileRole, Procedure};

pub const ENDED: Rule = Rule {
    id: "certificate-expired",
    description: "Certificates on a host have expired by its clock, or those that only a person renews expire within two weeks.",
    #[cfg(test)]
    fixtures: super::tests::expired_fixtures,
};

pub const UNCOVERED: Rule = Rule {
    id: "certificate-name",
    description: "The API server's certificate lacks the address that it advertises, or one that the host's kubeconfigs call.",
    #[cfg(test)]
    fixtures: super::tests::uncovered_fixtures,
};

const NOTICE: SignedDuration = SignedDuration::from_hours(14 * 24);

pub fn examine(site: &Site) -> Vec<Finding> {
    ending(site).into_iter().chain(uncovered(site)).collect()
}

fn is_kubelets(certificate: &Certificate) -> bool {
    certificate.common_name.starts_with("system:node:")
}

/// Whether the distribution's own tool renews it. A kubelet that is a program of its own rotates its own.
pub fn is_renewable(site: &Site, certificate: &Certificate) -> bool {
    let mut folders = site.layout.renewal.iter().flat_map(|it| &it.replaces);
    let is_rotated = is_kubelets(certificate) && site.node_program() == "kubelet";
    !certificate.is_authority
        && !is_rotated
        && folders.any(|it| WildMatch::new(&format!("{it}*")).matches(&certificate.path))
}

/// A kubelet with a rotated certificate no longer reads the one in its kubeconfig.
fn ended<'a>(site: &Site<'a>) -> Vec<&'a Certificate> {
    let all = &site.host.certificates;
    let has_rotated = all
        .iter()
        .any(|it| is_kubelets(it) && it.not_after >= site.now)
        && site.node_program() == "kubelet";
    let mut ended: Vec<_> = all
        .iter()
        .filter(|it| it.not_after < site.now && !(has_rotated && is_kubelets(it)))
        .collect();
    ended.sort_by_key(|it| {
        (
            !it.is_authority,
            !it.path.contains("apiserver.crt"),
            is_kubelets(it),
            &it.path,
        )
    });
    ended
}

pub fn kubelets_has_ended(site: &Site) -> bool {
    ended(site)
        .into_iter()
        .any(|it| is_kubelets(it) || it.is_authority)
}

fn renew(site: &Site) -> Remedy {
    let repair = Repair::Host(site.id(), HostRepair::RenewCertificates);
    Remedy::reversible(
        "Back up the certificates, renew them with the distribution's own tool, and restart what uses them",
    )
    .repair(repair)
}

/// What makes certificates fail now: the clock, or their end.
pub fn invalid(site: &Site) -> Option<Finding> {
    if let Some(clock) = machine::clock(site).filter(|it| it.nature == Nature::Fault) {
        return Some(clock);
    }
    let ended = ended(site);
    let (first, others) = ended.split_first()?;
    let with = match others.len() {
        0 => String::new(),
        count => format!(", and so did {}", words::count(count, "other certificate")),
    };
    let summary = format!(
        "The certificate {} expired {} ago{with}.",
        first.path,
        words::span(site.age_of(first.not_after))
    );
    let mut finding = ENDED.fault(site.file_id(&first.path), "expired", summary);
    finding = finding.observed_all(ended.iter().map(|it| {
        format!(
            "{} ({}) expired at {}.",
            it.path, it.common_name, it.not_after
        )
    }));
    if first.is_authority {
        return Some(finding.remedy(Remedy::irreversible(
            "A certificate authority has expired, which renewing cannot fix. Copy its folder, then sign a new certificate for the same key, and hand that to every node",
        )));
    }
    if ended.iter().any(|it| is_renewable(site, it)) {
        finding = finding.remedy(renew(site));
    }
    if ended.iter().any(|it| !is_renewable(site, it)) {
        finding = finding.remedies(procedure::steps(site, Procedure::KubeletCertificate, &[]));
    }
    Some(finding)
}

fn ending(site: &Site) -> Option<Finding> {
    let is_long_lived = |it: &&Certificate| it.not_after.duration_since(it.not_before) > NOTICE * 6;
    let first = site
        .certificates
        .iter()
        .filter(|it| is_renewable(site, it))
        .filter(is_long_lived)
        .min_by_key(|it| it.not_after)?;
    let left = -site.age_of(first.not_after);
    (left >= SignedDuration::ZERO && left < NOTICE).then(|| {
        let summary = format!(
            "The certificate {} expires in {}, at {}.",
            first.path,
            words::span(left),
            first.not_after
        );
        ENDED
            .fault(site.file_id(&first.path), "expires soon", summary)
            .remedy(renew(site))
    })
}

pub fn uncovered(site: &Site) -> Option<Finding> {
    let serving = site
        .certificates
        .iter()
        .find(|it| it.common_name == "kube-apiserver" && !it.names.is_empty())?;
    // OpenShift and others choose among several by the name that is called.
    site.layout
        .procedures
        .get(&Procedure::Names)
        .filter(|_| site.manifest("kube-apiserver").is_some())?;
    let kubeconfigs = site
        .files
        .iter()
        .filter(|file| file.role == FileRole::Kubeconfig);
    let called = kubeconfigs.flat_map(|file| {
        file.settings
            .iter()
            .filter(|it| it.key == "server")
            .map(move |it| (file, it))
    });
    let covers = |name: &str, host: &str| {
        name.eq_ignore_ascii_case(host)
            || name
                .strip_prefix("*.")
                .is_some_and(|domain| host.split_once('.').is_some_and(|(_, rest)| rest == domain))
    };
    let mut used = site
        .setting("kube-apiserver", &["advertise-address"])
        .into_iter()
        .chain(called);
    let (file, setting) = used.find(|(_, it)| {
        let host = host_in(&it.value);
        !host.is_empty()
            && !is_loopback(host)
            && !serving.names.iter().any(|name| covers(name, host))
    })?;
    let host = host_in(&setting.value);
    Some(
        UNCOVERED
            .fault(
                site.file_id(&serving.path),
                "wrong names",
                format!("The API server's certificate is not valid for {host}."),
            )
            .observed(format!(
                "{}, line {}, names {host}.",
                file.path, setting.line
            ))
            .observed(format!(
                "The certificate is for {}.",
                itertools::join(&serving.names, ", ")
            ))
            .remedies(procedure::steps(site, Procedure::Names, &[("new", host)])),
    )
}
