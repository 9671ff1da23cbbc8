//! MicroShift's restart deadlock, as far as it shows in the API.

use crate::diagnose::facts::journal::{ServiceProgress, Start};
use crate::diagnose::facts::leases::LeaseState;
use crate::diagnose::facts::{nodes, uid_ranges};
use crate::diagnose::knowledge::Case;
use crate::diagnose::knowledge::profile::Trait;
use crate::diagnose::vocabulary::{Finding, Lead, Remedy, Rule};
use crate::model::objects::{Namespace, Node};
use crate::model::{ObjectId, kind};

pub const RULE: Rule = Rule {
    id: "microshift-service-order",
    description: "On MicroShift 4.15 to 4.22.6, `infrastructure-services-manager` creates Deployments that need a UID \
                  range, and `cluster-policy-controller`, which writes it, waits for that service. Inferred from the \
                  API when a system namespace lacks its range and the kubelet, queued behind both, has not started.",
    #[cfg(test)]
    fixtures: tests::fixtures,
};

const POLICY: &str = "cluster-policy-controller";
const INFRASTRUCTURE: &str = "infrastructure-services-manager";

/// A sentence on the order of services, if this release has the one that can deadlock or is unknown.
pub fn known_defect(case: &Case) -> Option<String> {
    if !case.profile.is(Trait::OneProcess) {
        return None;
    }
    let release = case.optionally(|| case.profile.release(case));
    let numbers = release.as_ref().map(|release| {
        release
            .split('.')
            .filter_map(|part| part.parse().ok())
            .collect::<Vec<u32>>()
    });
    let is_affected =
        numbers.is_none_or(|numbers| numbers[..] >= [4, 15][..] && numbers[..] < [4, 22, 7][..]);
    is_affected.then(|| format!("From MicroShift 4.15, {POLICY} starts only after {INFRASTRUCTURE}, which needs the UID range. 4.22.7 and later fix that order."))
}

/// The system namespaces without a range, once there is reason to think that the start is stuck on them.
fn stuck_on<'a>(case: &Case<'a>) -> Vec<&'a Namespace> {
    let has_kubelet = || {
        case.all::<Node>(kind::NODE).complete().map_or(true, |all| {
            all.iter()
                .any(|node| nodes::lease_state(case, node) == LeaseState::Fresh)
        })
    };
    let is_journalled =
        Start::latest(case).is_some_and(|start| start.progress(POLICY) != ServiceProgress::Unseen);
    if is_journalled || known_defect(case).is_none() || has_kubelet() {
        return Vec::new();
    }
    let system = case.profile.namespaces.keys().filter_map(|name| {
        case.get::<Namespace>(&ObjectId::cluster(kind::NAMESPACE, name))
            .present()
    });
    // Admission waits 10 s for a range, and in a normal first boot the namespace is younger than that.
    let has_waited = |namespace: &Namespace| {
        namespace
            .metadata
            .creation_timestamp
            .is_some_and(|made| case.now().duration_since(made).as_secs() > 10)
    };
    system
        .filter(|namespace| uid_ranges::lacking(namespace).is_some() && has_waited(namespace))
        .collect()
}

pub fn ahead_of_kubelet(case: &Case) -> Option<Lead> {
    let suspect = if case.journal().is_some() {
        "kubelet"
    } else {
        POLICY
    };
    case.profile
        .is(Trait::OneProcess)
        .then(|| Lead::Working(ObjectId::component(suspect)))
}

pub fn examine(case: &Case, id: &ObjectId) -> Vec<Finding> {
    let namespaces = if id.name == POLICY && !case.profile.components.contains_key(POLICY) {
        stuck_on(case)
    } else {
        Vec::new()
    };
    if namespaces.is_empty() {
        return Vec::new();
    }
    let basis = "A system namespace has no UID range, and the kubelet has not started. `--journal` would confirm this.";
    let upgrade = Remedy::irreversible(
        "Upgrade to MicroShift 4.22.7 or later, which starts cluster-policy-controller first",
    )
    .command("dnf upgrade microshift");
    let confirm = Remedy::look(
        "Confirm the deadlock from the journal",
        "journalctl -u microshift -b | unwedge check --journal -".into(),
    );
    let infrastructure = RULE
        .fault(
            ObjectId::component(INFRASTRUCTURE),
            "stuck",
            format!("{INFRASTRUCTURE} creates Deployments, which SCC admission blocks until their namespace has a UID range."),
        )
        .inferred(basis)
        .remedy(confirm)
        .suspects(namespaces.iter().map(|namespace| Lead::Working(namespace.metadata.id())));
    let summary =
        format!("{POLICY} writes the UID ranges, but starts only after {INFRASTRUCTURE} is ready.");
    let policy = RULE
        .fault(id.clone(), "not started", summary)
        .inferred(basis)
        .remedy(upgrade.cutting_loop());
    vec![policy.caused_by([infrastructure])]
}

#[cfg(test)]
pub mod tests {
    use crate::diagnose::fixture::{Fixture, Report};

    const ROLE: &str =
        "ClusterRole/system:openshift:controller:namespace-security-allocation-controller";

    pub fn microshift(minor: u32, patch: u32) -> Fixture {
        let cluster = Fixture::healthy().with(&format!(
            "
            id: ConfigMap/kube-public/microshift-version
            data: {{major: '4', minor: '{minor}', patch: '{patch}'}}
            ---
            id: Namespace/openshift-infra"
        ));
        let ranged = |cluster: Fixture, name| {
            cluster.with(&format!("id: Namespace/{name}\nmetadata: {{annotations: {{openshift.io/sa.scc.uid-range: 1/1, openshift.io/sa.scc.mcs: s0}}}}"))
        };
        ["default", "shop", "kube-flannel"]
            .into_iter()
            .fold(cluster, ranged)
    }

    pub fn fixtures() -> [Report; 2] {
        [stuck(22, 4), stuck(22, 7)]
    }

    #[test]
    fn with_every_range_in_place_it_is_ready() {
        let report = microshift(21, 0).without("Lease/kube-system/*").check();
        assert_eq!(
            (report.gist().as_str(), report.distribution.as_str()),
            ("ready", "MicroShift 4.21.0")
        );
    }

    #[test]
    fn ranges_from_an_earlier_boot_do_not_vouch_for_the_allocator() {
        let report = microshift(21, 0)
            .with("id: Namespace/openshift-service-ca")
            .check();
        report.assert_gist(format!("blocked controller-role:{ROLE}"));
        assert!(report.says("4.22.7"));
    }

    fn stuck(minor: u32, patch: u32) -> Report {
        let silent = |name| format!("id: Lease/kube-node-lease/{name}\nspec: {{renewTime: -1h}}");
        microshift(minor, patch)
            .with("id: Namespace/openshift-service-ca")
            .with(&silent("node-a"))
            .with(&silent("node-b"))
            .check()
    }

    #[test]
    fn without_a_kubelet_the_loop_shows_on_the_releases_that_have_it() {
        assert!(
            stuck(22, 4)
                .gist()
                .contains("microshift-service-order:Component/cluster-policy-controller (loop)")
        );
        assert!(stuck(22, 7).cycles.is_empty() && stuck(14, 0).cycles.is_empty());
    }
}
