//! Each built-in profile is detected, and what is normally absent there raises no alarm.

use crate::diagnose::fixture::Fixture;
use crate::diagnose::vocabulary::Verdict;
use crate::model::{Answer, Gap, Observation, Question, ServerVersion, Want, kind};

fn versioned(cluster: Fixture, version: &str) -> Fixture {
    cluster.answering(
        Question::Version,
        Answer::Version(ServerVersion {
            git_version: version.into(),
        }),
    )
}

#[track_caller]
fn assert_ready_as(cluster: Fixture, profile: &str) {
    let report = cluster.check();
    assert_eq!(
        (report.profile.as_str(), report.verdict),
        (profile, Verdict::Ready),
        "{}",
        report.outline()
    );
}

#[test]
fn self_managed_distributions() {
    assert_ready_as(
        Fixture::healthy().with("id: ConfigMap/kube-system/kubeadm-config"),
        "kubeadm",
    );
    assert_ready_as(versioned(Fixture::healthy(), "v1.33.1+rke2r1"), "rke2");
    let one_process = Fixture::healthy()
        .without("Lease/kube-system/*")
        .without("DaemonSet/kube-flannel/flannel");
    assert_ready_as(versioned(one_process, "v1.33.1+k3s1"), "k3s");
}

#[test]
fn managed_clusters_may_hide_their_control_plane() {
    let hidden = Observation::Failed {
        want: Want::Answer(Question::Health),
        gap: Gap::Forbidden,
    };
    let managed = Fixture::healthy().forbidding(kind::LEASE).observing(hidden);
    assert_eq!(managed.check().verdict, Verdict::Unknown);
    assert_ready_as(versioned(managed.clone(), "v1.33.1-eks-1a2b3c"), "eks");
    assert_ready_as(versioned(managed.clone(), "v1.33.1-gke.100"), "gke");
    assert_ready_as(
        managed.with("id: Node/node-a\nmetadata: {labels: {kubernetes.azure.com/role: agent}}"),
        "aks",
    );
}

#[test]
fn a_managed_cluster_scaled_to_no_nodes_is_not_broken() {
    let pending = |name| {
        format!("
        id: Pod/kube-system/{name}
        spec: {{nodeName: ''}}
        status: {{phase: Pending, conditions: [{{type: PodScheduled, status: 'False', reason: Unschedulable, lastTransitionTime: -9h}}]}}")
    };
    let empty = Fixture::healthy()
        .without("Node/*")
        .without("DaemonSet/kube-flannel/flannel")
        .with(&pending("coredns-a"))
        .with(&pending("coredns-b"));
    empty.assert_check("blocked no-nodes:Component/kubelet");
    assert_ready_as(versioned(empty, "v1.33.1-eks-1a2b3c"), "eks");
}
