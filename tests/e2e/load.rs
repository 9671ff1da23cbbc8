//! What is asked of the API server follows the trouble, not the size of the cluster.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde_json::json;

use crate::harness::{self, AuditedRequest, Part, PodFault, pod, timestamp};

fn lists(requests: Vec<AuditedRequest>) -> Vec<AuditedRequest> {
    requests
        .into_iter()
        .filter(|request| request.verb == "list")
        .collect()
}

#[test]
fn troubled_pods_are_found_among_many_without_reading_the_healthy_ones() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    cluster.kubelet.afflict("shop/many-", PodFault::Untended);
    let set_state = |name: &str, ready: bool| {
        let state = if ready {
            json!({"running": {}})
        } else {
            json!({"waiting": {"reason": "CrashLoopBackOff"}})
        };
        // Soon after the API server's start, only a cause that cannot clear by itself is reported.
        let last = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}});
        let container = json!({"name": "main", "image": "app", "imageID": "", "ready": ready, "restartCount": 6, "state": state, "lastState": if ready { json!(null) } else { last }});
        let condition = json!({"type": "Ready", "status": if ready { "True" } else { "False" }});
        let status = json!({"phase": "Running", "conditions": [condition], "containerStatuses": [container]});
        cluster.patch_status(&format!("pod/shop/{name}"), status);
    };
    (0..100).into_par_iter().for_each(|n| {
        cluster.create(pod(
            &format!("shop/many-{n}"),
            json!({"nodeName": "node-a"}),
        ));
        set_state(&format!("many-{n}"), n != 17);
    });

    let product = cluster.product();
    let report = product.run("check -o json").exits(1).report();
    assert_eq!(report.objects("warning"), ["Pod/shop/many-17"], "{report}");
    let is_all_pods = |list: &&AuditedRequest| {
        list.uri.starts_with("/api/v1/pods?") && !list.uri.contains("Selector=")
    };
    assert_eq!(
        lists(product.requests())
            .iter()
            .find(is_all_pods)
            .map(|list| &list.uri),
        None
    );

    let console = product.terminal("", 160, 48);
    console.wait_for("many-17");
    set_state("many-17", true);
    console.wait_until("the recovery", |screen| !screen.contains("many-17"));
    set_state("many-42", false);
    console.wait_for("many-42");
}

#[test]
fn a_mass_delete_costs_requests_by_kind_and_not_by_namespace() {
    const NAMESPACES: usize = 100;
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let names: Vec<String> = (0..NAMESPACES).map(|n| format!("doomed-{n}")).collect();
    names.par_iter().for_each(|name| {
        cluster
            .create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
        let metadata =
            json!({"namespace": name, "name": "held", "finalizers": ["example.com/hold"]});
        cluster.create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
    });
    // It would spend a minute on deleting nothing, kind by kind.
    cluster.plane.stop(Part::ControllerManager);
    names.par_iter().for_each(|name| {
        cluster.delete(&format!("namespace/{name}"));
        cluster.delete(&format!("configmap/{name}/held"));
    });

    let product = cluster.product();
    product.run("check --deep").says("doomed-");
    let mut by_resource = BTreeMap::<String, usize>::new();
    for request in product.requests() {
        *by_resource.entry(request.resource).or_default() += 1;
    }
    assert!(by_resource.contains_key("configmaps"), "{by_resource:?}");
    assert!(
        by_resource
            .values()
            .all(|requests| *requests < NAMESPACES / 3),
        "{by_resource:?}"
    );
}

#[test]
fn at_most_eight_lists_are_in_flight() {
    const ONE_WAY: Duration = Duration::from_millis(150);
    let Some(cluster) = harness::shared() else {
        return;
    };
    let proxy = cluster.plane.proxy();
    proxy.set_latency(ONE_WAY);
    let product = cluster.product().through(&proxy);
    product.run("check --deep --timeout 150s");
    let mut arrivals: Vec<_> = lists(product.requests())
        .iter()
        .map(|list| list.received)
        .collect();
    arrivals.sort();
    assert!(arrivals.len() > 40, "{arrivals:?}");
    // Of any nine lists, one must have waited for another's answer, which takes a round trip on any machine.
    for nine in arrivals.windows(9) {
        assert!(
            nine[8].duration_since(nine[0]).unsigned_abs() >= 2 * ONE_WAY,
            "{nine:?}"
        );
    }
}

#[test]
fn many_leases_are_listed_while_on_time_and_watched_once_one_is_late() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    for n in 0..30 {
        let metadata = json!({"namespace": "kube-node-lease", "name": format!("spare-{n}"), "labels": {"spare": "yes"}});
        let spec = json!({"leaseDurationSeconds": 3600, "renewTime": timestamp(0)});
        cluster.create(json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec}));
    }
    let product = cluster.product();
    let count = |verb: &str| {
        let is_of_nodes = |read: &&AuditedRequest| {
            read.resource == "leases" && read.namespace == "kube-node-lease"
        };
        product
            .reads()
            .iter()
            .filter(is_of_nodes)
            .filter(|read| read.verb == verb && read.name.is_empty())
            .count()
    };
    let console = product.terminal("", 160, 48);
    console.wait_for("READY");
    harness::until("the leases are listed again", || count("list") > 1);
    assert_eq!(count("watch"), 0);

    // With no controller manager to mark the node, only its lease can tell.
    cluster.plane.stop(Part::ControllerManager);
    cluster.kubelet.power_off("node-b");
    cluster.patch(
        "lease/kube-node-lease/node-b",
        json!({"spec": {"leaseDurationSeconds": 15}}),
    );
    console.wait_for("Node node-b");
    assert!(count("watch") > 0);
    cluster.kubelet.power_on("node-b");
    console.wait_until("the node's return", |screen| {
        !screen.contains("Node node-b")
    });
    cluster.patch(
        "lease/kube-node-lease/node-b",
        json!({"spec": {"leaseDurationSeconds": 40}}),
    );
    cluster.delete_all("leases/kube-node-lease?labelSelector=spare");
}

#[test]
fn a_check_that_outlasts_a_leaders_lease_reads_it_again() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let proxy = cluster.plane.proxy();
    proxy.set_latency(Duration::from_millis(800));
    let product = cluster.product().through(&proxy);
    product.run("check --deep --timeout 150s").exits(0);
    let lists = lists(product.requests());
    let span = lists[lists.len() - 1]
        .received
        .duration_since(lists[0].received);
    assert!(
        span.as_secs() > 16,
        "it took only {span:#}, which no lease would have outlasted"
    );
}

#[test]
fn a_server_that_asks_for_a_pause_gets_it() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    cluster.apply(
        "
        apiVersion: flowcontrol.apiserver.k8s.io/v1
        kind: PriorityLevelConfiguration
        metadata: {name: trickle}
        spec: {type: Limited, limited: {nominalConcurrencyShares: 1, borrowingLimitPercent: 0, limitResponse: {type: Reject}}}
        ---
        # It leaves one seat to the other, which on Kubernetes 1.29 must have a share.
        apiVersion: flowcontrol.apiserver.k8s.io/v1
        kind: PriorityLevelConfiguration
        metadata: {name: ballast}
        spec: {type: Limited, limited: {nominalConcurrencyShares: 1000, limitResponse: {type: Reject}}}
        ---
        apiVersion: flowcontrol.apiserver.k8s.io/v1
        kind: FlowSchema
        metadata: {name: trickle}
        spec:
          matchingPrecedence: 5
          priorityLevelConfiguration: {name: trickle}
          rules:
          - subjects: [{kind: User, user: {name: alice}}]
            resourceRules: [{verbs: ['*'], apiGroups: ['*'], resources: ['*'], clusterScope: true, namespaces: ['*']}]
        ---
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: alice}
        roleRef: {kind: ClusterRole, name: cluster-admin}
        subjects: [{kind: User, name: alice}]
        ",
    );
    cluster.await_object("flowschema/trickle", |schema| {
        schema["status"]["conditions"].is_array()
    });

    let product = cluster
        .product()
        .kubeconfig(cluster.plane.kubeconfig("alice"));
    let start = || {
        (
            product.spawn("wait --timeout 170s --stable-for 2s"),
            Instant::now(),
        )
    };
    let (mut waiting, mut started) = start();
    let most_refused = || {
        let mut refusals = BTreeMap::<String, u64>::new();
        for request in lists(product.requests())
            .into_iter()
            .filter(|request| request.code == Some(429))
        {
            *refusals.entry(request.uri).or_default() += 1;
        }
        refusals.into_values().max().unwrap_or_default()
    };
    harness::until("a request is refused", || {
        // The server may not have taken the seats away yet.
        let (has_ended, is_refused) = (waiting.has_ended(), most_refused() > 0);
        if has_ended && !is_refused {
            (waiting, started) = start();
        }
        is_refused
    });
    cluster.delete("flowschema/trickle");
    waiting.finish().exits(0);
    assert!(
        most_refused() <= started.elapsed().as_secs(),
        "a request came again within a second"
    );
    cluster.delete("prioritylevelconfiguration/trickle");
    cluster.delete("prioritylevelconfiguration/ballast");
    cluster.delete("clusterrolebinding/alice");
}
