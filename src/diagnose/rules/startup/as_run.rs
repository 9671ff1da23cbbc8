//! Clusters as they are really run, and dumps that show only a part of one.

use crate::diagnose::fixture::Fixture;
use crate::model::{
    Answer, Gap, Health, HealthCheck, Medium, Observation, Origin, Probe, ProbeOutcome, Query,
    Question, ServerVersion, kind,
};

fn on(version: &str) -> Fixture {
    Fixture::healthy().answering(
        Question::Version,
        Answer::Version(ServerVersion {
            git_version: version.into(),
        }),
    )
}

fn dumped(cluster: Fixture, lacking: crate::model::Kind) -> Fixture {
    let origin = Origin {
        medium: Medium::Dump,
        is_partial: true,
        ..Origin::default()
    };
    cluster
        .observing(Observation::Origin(origin))
        .observing(Observation::Dropped(crate::model::Want::Objects(
            Query::all(lacking),
        )))
}

const PENDING: &str = "id: Pod/shop/web\nstatus: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, lastTransitionTime: SINCE}]}";

#[test]
fn a_pod_waits_for_the_node_that_an_autoscaler_adds() {
    let pending = |cluster: Fixture, since| cluster.with(&PENDING.replace("SINCE", since));
    let event = |reason| {
        format!(
            "{{id: Event/shop/e, involvedObject: {{kind: Pod, name: web}}, reason: {reason}, lastTimestamp: -2s}}"
        )
    };
    let fault = "degraded no-node-fits:Pod/shop/web";
    pending(Fixture::healthy(), "-3s").assert_check(fault);
    pending(on("v1.34.1-gke.100"), "-3s").assert_check("ready");
    pending(on("v1.34.1-gke.100"), "-3s")
        .with(&event("NotTriggerScaleUp"))
        .assert_check(fault);
    pending(Fixture::healthy(), "-6m")
        .with(&event("TriggeredScaleUp"))
        .assert_check("ready");
    pending(Fixture::healthy(), "-20m")
        .with(&event("TriggeredScaleUp"))
        .assert_check(fault);
}

#[test]
fn dns_may_be_scaled_to_zero_where_the_provider_answers() {
    let off = |cluster: Fixture| {
        cluster
            .with("{id: Deployment/kube-system/coredns, spec: {replicas: 0}}")
            .without("Pod/kube-system/coredns*")
    };
    off(on("v1.34.1-gke.100")).assert_check("ready");
    off(on("v1.34.1-eks-a")).assert_check("blocked scaled-to-zero:Deployment/kube-system/coredns");
}

#[test]
fn a_booting_node_of_eks_auto_mode_lacks_no_plugin() {
    let node = "id: Node/new\nmetadata: {labels: {eks.amazonaws.com/compute-type: auto}}\n\
                status: {conditions: [{type: Ready, status: 'False', message: NetworkReady=false, lastTransitionTime: -5s}]}";
    on("v1.34.1-eks-a")
        .without("DaemonSet/kube-flannel/*")
        .without("Pod/kube-flannel/*")
        .with(node)
        .assert_check("starting");
}

#[test]
fn openshift_waits_for_its_aggregated_servers_in_a_normal_start() {
    let checks = vec![HealthCheck {
        name: "api-openshift-apiserver-available".into(),
        failure: Some("reason withheld".into()),
    }];
    Fixture::healthy()
        .answering(
            Question::Health,
            Answer::Health(Health {
                ready: false,
                checks,
            }),
        )
        .assert_check("starting");
}

#[test]
fn a_refused_dry_run_names_a_mutating_policy_but_not_one_that_only_keeps_users_out() {
    let refused = |cluster: Fixture, message: &str| {
        let probe = Probe::CreatePod(crate::model::ObjectId::new(
            kind::DEPLOYMENT,
            "kube-system",
            "coredns",
        ));
        cluster
            .without("Pod/kube-system/coredns*")
            .answering(
                Question::Probe(probe),
                Answer::Probe(ProbeOutcome::Refused(message.into())),
            )
            .check()
    };
    let mutating = refused(
        Fixture::healthy(),
        "pods \"x\" is forbidden: policy 'sidecar' with binding 'all' denied request: no such key",
    );
    assert!(
        mutating
            .gist()
            .starts_with("blocked admission-denied:MutatingAdmissionPolicy"),
        "{}",
        mutating.gist()
    );
    let aks = Fixture::healthy()
        .with("id: Node/node-a\nmetadata: {labels: {kubernetes.azure.com/role: agent}}");
    assert!(
        !refused(
            aks,
            "ValidatingAdmissionPolicy 'aks-managed-protect-system-namespaces' denied request"
        )
        .says("aks-managed")
    );
}

#[test]
fn part_of_a_cluster_is_never_ready_and_still_shows_its_faults() {
    let unleased = dumped(Fixture::healthy(), kind::LEASE);
    unleased.assert_check("unknown");
    let beat = |when| {
        format!(
            "id: Node/node-a\nstatus: {{conditions: [{{type: Ready, status: 'True', lastHeartbeatTime: {when}}}]}}"
        )
    };
    unleased.clone().with(&beat("-6m")).assert_check("unknown");
    unleased
        .clone()
        .with(&beat("-3h"))
        .assert_check("blocked node-silent:Node/node-a");
    let scheduler = "id: Pod/kube-system/kube-scheduler-node-a\n\
        metadata: {labels: {component: kube-scheduler}, annotations: {kubernetes.io/config.mirror: a}}\nspec: {nodeName: node-a}\n\
        status: {phase: Running, containerStatuses: [{name: c, restartCount: 9, state: {waiting: {reason: CrashLoopBackOff}}}]}";
    unleased
        .with(scheduler)
        .assert_check("blocked crash-loop:Component/kube-scheduler");
}

#[test]
fn a_namespace_names_the_api_that_it_waits_for_even_where_that_is_unseen() {
    let namespace = "id: Namespace/old\nmetadata: {deletionTimestamp: -1h}\nspec: {finalizers: [kubernetes]}\n\
        status: {conditions: [{type: NamespaceDeletionDiscoveryFailure, status: 'True', message: \
        'unable to retrieve the complete list of server APIs: metrics.k8s.io/v1beta1: stale GroupVersion discovery: metrics.k8s.io/v1beta1'}]}";
    let cluster = Fixture::healthy()
        .with(namespace)
        .observing(Observation::list_failed(
            Query::all(kind::API_SERVICE),
            Gap::Forbidden,
        ));
    assert!(
        cluster
            .why("ns/old")
            .gist()
            .ends_with(":APIService/v1beta1.metrics.k8s.io")
    );
}
