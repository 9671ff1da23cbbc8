//! Versions that may not run together after an upgrade.

use itertools::Itertools;

use crate::diagnose::facts::{etcd, pods, system};
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{Examined, Finding, Maintenance, Release, Remedy, Rule, words};
use crate::model::objects::{Node, PodSpec};
use crate::model::{ObjectId, Selector, Text, kind};

pub const RULE: Rule = Rule {
    id: "version-skew",
    description: "An upgrade skips a minor release or goes back, or would leave a kubelet, kube-proxy or a part of the \
        control plane further behind than Kubernetes allows. An etcd too old to move to 3.6 is a warning.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

/// The minor releases of Kubernetes before and after an upgrade.
#[derive(Clone, Copy)]
pub struct Step {
    pub from: u32,
    pub to: u32,
}

impl Step {
    /// `None` for other work, and while the version is unseen.
    pub fn of(case: &Case, maintenance: &Maintenance) -> Option<Self> {
        let Maintenance::Upgrade(release) = maintenance else {
            return None;
        };
        let from = case
            .version()
            .ok()
            .filter(|_| case.is_reachable())?
            .minor()?;
        Some(Self {
            from,
            to: release.map_or(from + 1, Release::kubernetes_minor),
        })
    }
}

pub fn foresee(case: &Case, maintenance: &Maintenance) -> Examined {
    let Some(step @ Step { from, to }) = Step::of(case, maintenance) else {
        return Examined::default();
    };
    if !(from..=from + 1).contains(&to) {
        let reason = if to < from {
            "a downgrade is not supported"
        } else {
            "no minor release may be skipped"
        };
        let summary = format!("The API server runs 1.{from} and cannot go to 1.{to}: {reason}.");
        let remedy = Remedy::look(
            format!("Upgrade to 1.{} first", from + 1),
            "unwedge preflight upgrade".into(),
        );
        let finding = RULE.fault(
            ObjectId::component("kube-apiserver"),
            format!("1.{from}"),
            summary,
        );
        return Examined::stopped([finding.remedies((to > from).then_some(remedy))]);
    }
    let nodes = case.all::<Node>(kind::NODE).seen.into_iter();
    let kubelets = nodes.filter_map(|it| {
        Some((
            minor(&it.status.node_info.kubelet_version)?,
            &it.metadata.name,
        ))
    });
    let proxies = system::of_phase(case, system::SERVICE_PROXY).into_iter();
    let proxies = proxies
        .filter_map(|it| Some((minor(tag(it.pod_spec(), "kube-proxy")?)?, &it.metadata.name)));
    let mut stopping = Vec::from_iter(
        behind(step, "kubelet", 3, kubelets)
            .into_iter()
            .chain(behind(step, "kube-proxy", 3, proxies)),
    );
    for name in [
        "kube-apiserver",
        system::CONTROLLER_MANAGER,
        system::SCHEDULER,
    ] {
        let mirrors = case.optionally(|| {
            pods::selected(case, "kube-system", &Selector::equals("component", name)).seen
        });
        let versions = mirrors
            .into_iter()
            .filter_map(|pod| Some((minor(tag(&pod.spec, name)?)?, &pod.spec.node_name)));
        stopping.extend(behind(step, name, 1, versions));
    }
    Examined::stopped(stopping).and(Examined::impaired(old_etcd(case, step)))
}

fn minor(version: &str) -> Option<u32> {
    match version.parse().ok()? {
        Release::Kubernetes(minor) => Some(minor),
        Release::OpenShift(_) => None,
    }
}

fn tag<'a>(spec: &'a PodSpec, program: &str) -> Option<&'a str> {
    let container = spec
        .containers
        .iter()
        .find(|it| it.programs().contains(&program))?;
    Some(container.image.split('@').next()?.rsplit_once(':')?.1)
}

/// `versions` has the minor release of each instance, and where it runs.
fn behind<'a>(
    Step { to, .. }: Step,
    program: &str,
    most_lag: u32,
    versions: impl Iterator<Item = (u32, &'a Text)>,
) -> Option<Finding> {
    // Before 1.25, a node could lag by only two.
    let is_too_old = |minor: u32| {
        minor
            + if minor < 25 {
                most_lag.min(2)
            } else {
                most_lag
            }
            < to
    };
    let old = versions
        .filter(|(minor, _)| is_too_old(*minor))
        .sorted()
        .collect_vec();
    let (oldest, _) = old.first()?;
    let places = words::some_of(old.iter().map(|(_, place)| place));
    let summary = format!(
        "{program} 1.{oldest} is too old for an API server of 1.{to}. That concerns {places}."
    );
    Some(
        RULE.fault(ObjectId::component(program), format!("1.{oldest}"), summary)
            .remedy(Remedy::reversible(format!(
                "First upgrade {program} to 1.{} or later",
                to.saturating_sub(most_lag)
            ))),
    )
}

/// kubeadm brings etcd 3.6 with Kubernetes 1.34.
fn old_etcd(case: &Case, Step { from, to }: Step) -> Option<Finding> {
    const SAFE_PATCH: u32 = 26;
    let pods = if from < 34 && to >= 34 {
        etcd::pods(case)
    } else {
        Vec::new()
    };
    let patch = pods
        .iter()
        .filter_map(|pod| {
            let rest = tag(&pod.spec, "etcd")?
                .trim_start_matches('v')
                .strip_prefix("3.5.")?;
            rest.split('-').next()?.parse::<u32>().ok()
        })
        .min()
        .filter(|patch| *patch < SAFE_PATCH)?;
    let summary = format!(
        "etcd runs 3.5.{patch}. If the upgrade brings etcd 3.6, as kubeadm's does, removed members can come back and cost the quorum."
    );
    Some(
        RULE.fault(ObjectId::component("etcd"), format!("3.5.{patch}"), summary)
            .remedy(Remedy::reversible(format!(
                "First upgrade etcd to 3.5.{SAFE_PATCH} or later"
            ))),
    )
}

#[cfg(test)]
mod tests {
    use super::super::scenes::*;
    use crate::diagnose::Maintenance;
    use crate::diagnose::fixture::{Fixture, Report};

    pub fn fixtures() -> [Report; 2] {
        ["v1.31.9", "v1.32.0+k3s1"].map(|version| {
            upgrade(db("").with(&format!(
                "id: Node/node-a\nstatus: {{nodeInfo: {{kubeletVersion: {version}}}}}"
            )))
        })
    }

    #[test]
    fn only_this_release_and_the_next_can_be_reached() {
        let verdict = |to: &str| {
            Fixture::healthy()
                .calling(Vec::new())
                .preflight(Maintenance::Upgrade(to.parse().ok()))
                .verdict
                .to_string()
        };
        assert_eq!(
            ["1.33", "v1.34.9", "1.35", "4.22", "1.36"].map(verdict),
            ["blocked", "ready", "ready", "ready", "blocked"]
        );
    }
}
