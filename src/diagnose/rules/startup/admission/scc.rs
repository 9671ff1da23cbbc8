//! No security context constraint that a pod's account may use allows the pod.

use strum::IntoEnumIterator;

use super::pod_security::HostAccess;
use super::uid_range;
use crate::diagnose::facts::rbac::Permission;
use crate::diagnose::facts::{rbac, uid_ranges};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Trait;
use crate::diagnose::rules::startup::missing;
use crate::diagnose::vocabulary::{Examined, Finding, Remedy, Rule, kubectl_on, shell_line};
use crate::model::objects::{Namespace, Scc, Workload};
use crate::model::{Access, Identity, ObjectId, Text, kind};

pub const RULE: Rule = Rule {
    id: "scc",
    description: "A pod needs host access, and its ServiceAccount cannot use any SecurityContextConstraints (SCC) \
        that allows it. The narrowest SCC that would allow it is named. Admission also fails while any default SCC \
        is missing.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

/// Admission waits for all of these. The `-v2` ones came with OpenShift 4.11.
const DEFAULTS: [&str; 7] = [
    "anyuid",
    "hostaccess",
    "hostmount-anyuid",
    "hostnetwork",
    "nonroot",
    "privileged",
    "restricted",
];
const NEWER_DEFAULTS: [&str; 3] = ["hostnetwork-v2", "nonroot-v2", "restricted-v2"];

pub fn phase(case: &Case) -> Examined {
    let missing = uid_ranges::is_enforced(case).then(|| missing_defaults(case));
    Examined::stopped(missing.unwrap_or_default())
}

fn missing_defaults(case: &Case) -> Vec<Finding> {
    let all = case.optionally(|| case.all::<Scc>(kind::SCC).seen);
    let has = |name: &&str| all.iter().any(|scc| scc.metadata.name == *name);
    let expected = DEFAULTS.iter().filter(|_| DEFAULTS.iter().any(has)).chain(
        NEWER_DEFAULTS
            .iter()
            .filter(|_| NEWER_DEFAULTS.iter().any(has)),
    );
    let absent =
        expected.filter_map(|name| missing::if_absent(case, &ObjectId::cluster(kind::SCC, *name)));
    absent
        .map(|finding| {
            finding.inferred(
                "SCC admission denies every pod while one of the default SCCs is missing.",
            )
        })
        .collect()
}

pub fn refusing(case: &Case, workload: &Workload) -> Vec<Finding> {
    let namespace = workload
        .metadata
        .id()
        .namespace_id()
        .filter(|_| case.profile.is(Trait::Scc));
    let namespace = namespace
        .and_then(|id| case.get::<Namespace>(&id).present())
        .filter(|namespace| !uid_ranges::is_exempt(namespace));
    let Some(namespace) = namespace else {
        return Vec::new();
    };
    let mut causes = missing_defaults(case);
    causes.extend(uid_range::examine(case, namespace));
    causes.extend(case.optionally(|| unusable(case, workload)));
    causes
}

fn allows(scc: &Scc, access: HostAccess) -> bool {
    match access {
        HostAccess::Network => scc.allow_host_network,
        HostAccess::Pid => scc.allow_host_pid,
        HostAccess::Ipc => scc.allow_host_ipc,
        HostAccess::Paths => scc.allow_host_dir_volume_plugin,
        HostAccess::Privileged => scc.allow_privileged_container,
    }
}

fn account(workload: &Workload) -> ObjectId {
    workload
        .metadata
        .id()
        .sibling(kind::SERVICE_ACCOUNT, workload.pod_spec().account())
}

fn unusable(case: &Case, workload: &Workload) -> Option<Finding> {
    let asked = HostAccess::of(workload.pod_spec());
    asked.first()?;
    let mut fitting = case.all::<Scc>(kind::SCC).complete().ok()?;
    fitting.retain(|scc| asked.iter().all(|access| allows(scc, *access)));
    let account = account(workload);
    let identity = Identity::account(&account);
    let may_be_usable = |scc: &&Scc| {
        let access = Access {
            who: None,
            verb: "use".into(),
            group: kind::SCC.group.into(),
            resource: "securitycontextconstraints".into(),
            namespace: account.namespace.clone(),
            name: scc.metadata.name.clone(),
        };
        scc.users.contains(&identity.user)
            || identity
                .groups
                .iter()
                .any(|group| scc.groups.contains(group))
            || !matches!(
                rbac::may(case, &identity, &access),
                Permission::Denied { .. }
            )
    };
    if fitting.iter().any(may_be_usable) {
        return None;
    }
    let breadth = |scc: &Scc| HostAccess::iter().filter(|it| allows(scc, *it)).count();
    let narrowest = &fitting.iter().min_by_key(|scc| breadth(scc))?.metadata;
    let grant = shell_line([
        "oc",
        "adm",
        "policy",
        "add-scc-to-user",
        &narrowest.name,
        "-z",
        &account.name,
        "-n",
        &account.namespace,
    ]);
    let summary = format!(
        "{account} cannot use SCC {}, or any other SCC that allows the pods of {}.",
        narrowest.name,
        workload.metadata.id()
    );
    let finding = RULE
        .fault(narrowest.id(), "not usable", summary)
        .observed(format!("The pods need {}.", HostAccess::list(&asked)));
    Some(
        finding.remedy(
            Remedy::reversible("If you trust these pods, let their ServiceAccount use this SCC")
                .command(grant),
        ),
    )
}

pub fn named_in(workload: &Workload, message: &Text) -> Option<Finding> {
    message
        .contains("unable to validate against any security context constraint")
        .then(|| {
            let id = workload.metadata.id();
            let review = format!(
                "{} | oc adm policy scc-subject-review -f -",
                kubectl_on("get", &id, &["-o", "yaml"])
            );
            let summary =
                format!("This ServiceAccount cannot use any SCC that allows the pods of {id}.");
            RULE.fault(account(workload), "no usable SCC", summary)
                .observed(message)
                .remedy(Remedy::look(
                    "See which SCC would allow the pods. Grant that SCC, or reduce the pods' privileges",
                    review,
                ))
        })
}

#[cfg(test)]
mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    fn router(users: &str) -> Fixture {
        Fixture::healthy().with(&format!(
            "
            id: ClusterVersion/version
            ---
            id: Namespace/shop
            metadata: {{annotations: {{openshift.io/sa.scc.uid-range: 1000/10, openshift.io/sa.scc.mcs: s0}}}}
            ---
            id: SecurityContextConstraints/edge
            allowHostNetwork: true
            users: [{users}]
            ---
            id: Deployment/shop/router
            spec: {{selector: {{matchLabels: {{app: router}}}}, template: {{spec: {{hostNetwork: true}}}}}}"
        ))
    }

    pub fn fixtures() -> [Report; 2] {
        ["", "'system:serviceaccount:shop:default'"].map(|it| router(it).why("deploy/shop/router"))
    }

    #[test]
    fn the_constraint_that_would_fit_is_named_unless_the_account_may_use_it() {
        let [unusable, usable] = fixtures();
        unusable.assert_gist("blocked scc:SecurityContextConstraints/edge");
        usable.assert_gist("blocked workload-short:Deployment/shop/router");
    }
}
