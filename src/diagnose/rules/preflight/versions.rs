//! Versions of APIs that an upgrade takes away, and old versions in which custom resources are stored.

use itertools::Itertools;

use super::at_most_some;
use super::skew::Step;
use super::with_specs;
use crate::diagnose::knowledge::Case;
use crate::diagnose::vocabulary::{
    Examined, Finding, Maintenance, Nature, Release, Remedy, Rule, words,
};
use crate::model::objects::{Crd, Other};
use crate::model::{Gap, Kind, ObjectId, kind};

pub const REMOVED: Rule = Rule {
    id: "removed-api-in-use",
    description: "An API that the new release removes is still called, by the API server's metrics or by OpenShift's \
        APIRequestCounts, which name the callers.",
    #[cfg(test)]
    fixtures: tests::removed_fixtures,
};

pub const STORED: Rule = Rule {
    id: "old-stored-version",
    description: "A CRD may have objects stored in an old version, so no update of the CRD can drop that version. A \
        warning once the version is no longer served, and a note before.",
    #[cfg(test)]
    fixtures: tests::stored_fixtures,
};

pub fn foresee(case: &Case, maintenance: &Maintenance) -> Examined {
    let Some(step) = Step::of(case, maintenance) else {
        return Examined::default();
    };
    let mut stored = case
        .all::<Crd>(kind::CRD)
        .seen
        .into_iter()
        .filter_map(stored)
        .collect_vec();
    stored.sort_by_key(|it| it.nature == Nature::Remark);
    by_request_counts(case, step)
        .unwrap_or_else(|| by_metrics(case, step))
        .and(Examined::impaired(at_most_some(stored)))
}

fn is_removed(release: &str, step: Step) -> bool {
    release
        .parse()
        .is_ok_and(|it: Release| (step.from + 1..=step.to).contains(&it.kubernetes_minor()))
}

/// `api` is `RESOURCE.VERSION.GROUP`.
fn removed(api: &str, release: &str) -> Finding {
    let id = ObjectId::cluster(
        kind::API_SERVICE,
        api.split_once('.').map_or(api, |(_, rest)| rest),
    );
    let summary = format!(
        "{api} is still called, and Kubernetes {release} removes it. Its callers would get 404 Not Found."
    );
    REMOVED.fault(id, format!("removed in {release}"), summary)
}

/// `None` on a cluster that does not count requests.
fn by_request_counts(case: &Case, step: Step) -> Option<Examined> {
    let counts = Kind::new("apiserver.openshift.io", "APIRequestCount");
    case.optionally(|| case.resource(counts))?;
    let counts = with_specs(case, counts);
    let finding = |count: &Other| {
        let status = count
            .status
            .as_ref()
            .filter(|it| is_removed(&it.removed_in_release, step))?;
        // These two list every API that is served.
        let callers = status
            .callers
            .iter()
            .filter(|it| {
                !it.ends_with(":generic-garbage-collector")
                    && *it != "system:kube-controller-manager"
            })
            .collect_vec();
        callers.first()?;
        let callers = words::some_of(callers);
        Some(
            removed(&count.metadata.name, &status.removed_in_release)
                .observed(format!(
                    "{} was called in the last 24 hours by {callers}.",
                    count.metadata.name
                ))
                .remedy(Remedy::reversible(format!(
                    "First move {callers} to a newer version of the API"
                ))),
        )
    };
    Some(Examined::impaired(counts.into_iter().filter_map(finding)))
}

fn by_metrics(case: &Case, step: Step) -> Examined {
    let Some(apis) = case
        .metrics()
        .ok()
        .and_then(|it| it.deprecated_apis.as_ref())
    else {
        return Examined::unseen(Gap::NotCaptured);
    };
    Examined::impaired(apis.iter().filter(|api| is_removed(&api.removed_release, step)).map(|api| {
        let name = [&api.resource, &api.version, &api.group].iter().filter(|it| !it.is_empty()).join(".");
        removed(&name, &api.removed_release)
            .observed(format!("apiserver_requested_deprecated_apis has {name}. That metric covers one API server since its start, and names no caller."))
            .remedy(Remedy::reversible("Find the callers by the annotation k8s.io/removed-release in the audit log, and move them to a newer version of the API"))
    }))
}

fn stored(crd: &Crd) -> Option<Finding> {
    let (id, versions) = (crd.metadata.id(), &crd.spec.versions);
    let current = &versions.iter().find(|it| it.storage)?.name;
    let old = crd
        .status
        .stored_versions
        .iter()
        .filter(|it| *it != current)
        .collect_vec();
    old.first()?;
    let is_served = old
        .iter()
        .all(|old| versions.iter().any(|it| it.name == **old && it.served));
    let old = words::some_of(old);
    let summary = format!(
        "CRD {} may still have objects stored as {old}. An update of the CRD that drops {old} is refused.",
        id.name
    );
    Some(STORED.fault(id, format!("stores {old}"), summary)
        .of_nature(if is_served { Nature::Remark } else { Nature::Fault })
        .remedy(Remedy::reversible(format!("Write each object again, which stores it as {current}. Then remove {old} from status.storedVersions"))))
}

#[cfg(test)]
mod tests {
    use super::super::scenes::*;
    use crate::diagnose::Maintenance;
    use crate::diagnose::fixture::{Fixture, Report};
    use crate::model::DeprecatedApi;

    pub fn removed_fixtures() -> [Report; 2] {
        ["1.35", "1.37"].map(|release| {
            let api = DeprecatedApi {
                group: "networking.k8s.io".into(),
                version: "v1beta1".into(),
                resource: "ipaddresses".into(),
                removed_release: release.into(),
            };
            Fixture::healthy()
                .calling(vec![api])
                .preflight(Maintenance::Upgrade(None))
        })
    }

    pub fn stored_fixtures() -> [Report; 2] {
        ["[v1alpha1, v1]", "[v1]"].map(|stored| {
            upgrade(Fixture::healthy().with(&format!(
                "
            id: CustomResourceDefinition/widgets.example.com
            spec: {{versions: [{{name: v1alpha1}}, {{name: v1, served: true, storage: true}}]}}
            status: {{storedVersions: {stored}}}"
            )))
        })
    }

    #[test]
    fn openshift_names_the_callers_but_not_its_own_garbage_collector() {
        let called_by = |user: &str| {
            upgrade(Fixture::healthy().with(&format!("
            id: APIRequestCount.apiserver.openshift.io/ipaddresses.v1beta1.networking.k8s.io
            status: {{removedInRelease: '1.35', last24h: [{{byNode: [{{byUser: [{{username: '{user}'}}]}}]}}]}}")))
        };
        assert!(
            called_by("system:serviceaccount:shop:sync").says("by system:serviceaccount:shop:sync")
        );
        called_by("system:kube-controller-manager").assert_gist("ready");
    }

    #[test]
    fn without_metrics_the_callers_are_unseen() {
        Fixture::healthy()
            .preflight(Maintenance::Upgrade(None))
            .assert_gist("unknown");
    }
}
