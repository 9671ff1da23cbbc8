//! Each walkthrough from its incident to its end.

use serde_json::json;

use super::{REFUSED, history, policy_of, refusal, refuses, stuck_map};
use crate::harness::{self, Cluster, Scope, WebhookBackend, holds_within, signing_request, until};

const PATIENT: &str = "--timeout 170s";

#[test]
fn deletions_are_walked_to_their_end() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    a_claim_deleted_by_mistake_gets_its_data_back(&cluster);
    a_machine_stuck_in_its_drain_goes(&cluster);
    the_infra_namespace_finishes_and_is_made_again(&cluster);
}

#[test]
fn a_cluster_that_does_not_start_is_walked_up() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    a_webhook_deadlock_is_cut_and_put_back(&cluster);
    expired_kubelet_certificates_are_approved(&cluster);
}

#[test]
fn a_suspended_webhook_is_put_back_only_once_it_answers() {
    const GATE: &str = "validatingwebhookconfiguration/by-url";
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let (product, backend) = (cluster.product(), WebhookBackend::dead());
    let suspend = |resource: &str, operation: &str| {
        let note =
            json!({"version": 1, "items": [{"what": "suspension", "webhook": "url.example.com"}]});
        cluster.apply(json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
            "metadata": {"name": "by-url", "labels": {"unwedge/put-back": "true"}, "annotations": {"unwedge/put-back": note.to_string()}},
            "webhooks": [{
                "name": "url.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
                "failurePolicy": "Ignore", "clientConfig": backend.client_config(),
                "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": [resource], "operations": [operation]}],
            }],
        }));
    };
    let policy = || cluster.get(GATE)["webhooks"][0]["failurePolicy"].clone();
    suspend("pods/exec", "CONNECT");
    refuses(&product, "recover --yes", "Cannot tell whether the webhook");

    suspend("configmaps", "CREATE");
    until("the failure shows", || {
        product
            .run("recover --yes --timeout 1s")
            .mentions("does not answer")
    });
    refuses(
        &product,
        "recover --with put-back --yes",
        "--accept backend-down",
    );
    assert_eq!(policy(), "Ignore");

    backend.revive();
    for (resource, operation) in [
        ("configmaps", "CREATE"),
        ("serviceaccounts", "UPDATE"),
        ("serviceaccounts", "DELETE"),
    ] {
        suspend(resource, operation);
        product.run("recover --yes").exits(0);
        assert_eq!(policy(), "Fail", "{operation}");
    }
    cluster.delete(GATE);
}

fn a_claim_deleted_by_mistake_gets_its_data_back(cluster: &Cluster) {
    let product = cluster.product();
    let volume = cluster.bound_claim("shop/data", "Delete");
    let lasting =
        json!({"example.com/token": "planted-51c2", "notes": "a \"line\"\n".repeat(24_000)});
    let transient = json!({
        "kubectl.kubernetes.io/last-applied-configuration": "{}",
        "volume.beta.kubernetes.io/storage-provisioner": "disk.example.com",
        "volume.kubernetes.io/selected-node": "node-a",
    });
    cluster.patch(
        "pvc/shop/data",
        json!({"metadata": {"annotations": transient}}),
    );
    let old = cluster.patch(
        "pvc/shop/data",
        json!({"metadata": {"labels": {"app": "db"}, "annotations": lasting}}),
    );
    cluster.running_pod_with_claim("shop/db", "data");
    cluster.running_pod_with_claim("shop/report", "data");
    cluster.finish_pod("shop/report");
    cluster.delete("pvc/shop/data");
    refuses(
        &product,
        "finalize pvc/shop/data --confirm data",
        "in use by Pod shop/db",
    );

    let mut first = product.spawn(&format!(
        "recover pvc/shop/data --yes --confirm report {PATIENT}"
    ));
    first.wait_for("to do this by hand");
    first.signal("KILL");
    assert_eq!(
        (
            policy_of(cluster, &volume),
            cluster.exists("pod/shop/report")
        ),
        (json!("Retain"), false)
    );

    // Another machine, with no history, finishes the job.
    let elsewhere = cluster.product();
    elsewhere
        .run("check")
        .exits(1)
        .says("PVC rescue is not finished");
    elsewhere.run("snapshot saved").exits(0);
    let saved = crate::recordings::unpacked(&elsewhere, "saved");
    assert!(
        saved.contains("hasAnnotations")
            && !saved.contains("planted-51c2")
            && !saved.contains("unwedge.rescue")
    );
    let second = elsewhere.spawn(&format!("recover pvc/shop/data --yes {PATIENT}"));
    cluster.delete("pod/shop/db");
    second.finish().exits(0);
    let new = cluster.get("pvc/shop/data");
    assert_ne!(new["metadata"]["uid"], old["metadata"]["uid"]);
    assert_eq!(
        [
            &new["status"]["phase"],
            &new["spec"]["volumeName"],
            &new["metadata"]["labels"]["app"]
        ],
        ["Bound", &volume, "db"]
    );
    let mut annotations = new["metadata"]["annotations"].as_object().unwrap().clone();
    annotations.remove("pv.kubernetes.io/bind-completed");
    assert!(
        json!(annotations) == lasting,
        "{:?}",
        annotations.keys().collect::<Vec<_>>()
    );
    assert_eq!(policy_of(cluster, &volume), "Delete");
    assert!(
        !cluster.get(&format!("pv/{volume}"))["metadata"]["annotations"]
            .to_string()
            .contains("unwedge")
    );
}

fn a_machine_stuck_in_its_drain_goes(cluster: &Cluster) {
    const MACHINE: &str = "machines.machine.openshift.io/openshift-machine-api/worker";
    let product = cluster.product();
    cluster.namespace("openshift-machine-api");
    cluster.define("machine.openshift.io/v1beta1", "Machine", Scope::Namespaced);
    cluster.running_deployment(
        "openshift-machine-api/machine-api-controllers",
        1,
        json!({"nodeName": "node-c"}),
    );
    cluster.running_deployment("shop/ledger", 1, json!({"nodeName": "node-a"}));
    cluster.apply(
        "
        apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {namespace: shop, name: ledger}
        spec: {minAvailable: 1, selector: {matchLabels: {app: ledger}}}
        ---
        apiVersion: machine.openshift.io/v1beta1
        kind: Machine
        metadata: {namespace: openshift-machine-api, name: worker, finalizers: [machine.machine.openshift.io]}
        spec: {lifecycleHooks: {preDrain: [{name: Audit, owner: security}]}}
        status: {nodeRef: {name: node-a}}",
    );
    cluster.await_object("pdb/shop/ledger", |budget| {
        budget["status"]["currentHealthy"] == 1
    });
    cluster.delete(MACHINE);
    refuses(
        &product,
        &format!("recover {MACHINE} --yes"),
        "--confirm worker",
    );

    let mut walk = product.spawn(&format!(
        "recover {MACHINE} --yes --confirm worker {PATIENT}"
    ));
    walk.wait_for("to do this by hand");
    walk.so_far().says("PodDisruptionBudget shop/ledger");
    assert!(cluster.get(MACHINE)["spec"]["lifecycleHooks"]["preDrain"].is_null());
    assert!(
        product
            .writes()
            .iter()
            .all(|write| write.resource == "machines"),
        "a budget is only printed"
    );
    // The admin relaxes the budget, and the test plays the machine controller.
    cluster.patch("pdb/shop/ledger", json!({"spec": {"minAvailable": 0}}));
    cluster.patch(MACHINE, json!({"metadata": {"finalizers": null}}));
    walk.finish().exits(0).says("Every goal is met");
}

fn the_infra_namespace_finishes_and_is_made_again(cluster: &Cluster) {
    const ACCOUNTS: [&str; 2] = ["build-controller", "deployer-controller"];
    let product = cluster.product();
    cluster.define("config.openshift.io/v1", "ClusterVersion", Scope::Cluster);
    cluster.apply(
        "{apiVersion: config.openshift.io/v1, kind: ClusterVersion, metadata: {name: version}}",
    );
    cluster.namespace("openshift-infra");
    for account in ACCOUNTS {
        cluster.apply(format!(
            "
            {{apiVersion: v1, kind: ServiceAccount, metadata: {{namespace: openshift-infra, name: {account}}}}}
            ---
            {{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: 'system:openshift:controller:{account}'}}}}
            ---
            apiVersion: rbac.authorization.k8s.io/v1
            kind: ClusterRoleBinding
            metadata: {{name: 'system:openshift:controller:{account}'}}
            roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'system:openshift:controller:{account}'}}
            subjects: [{{kind: ServiceAccount, namespace: openshift-infra, name: {account}}}]"
        ));
    }
    stuck_map(
        cluster,
        "openshift-infra",
        "nightly",
        &["quux.invalid/upload"],
    );
    cluster.delete("namespace/openshift-infra");
    cluster.await_gone("sa/openshift-infra/build-controller");
    refuses(&product, "restore --yes", "must finish first");
    product.run("snapshot saved").exits(0);
    let can_protect = cluster.has_admission_policies();
    let last_step = if can_protect {
        "Protect Namespace openshift-infra (later)"
    } else {
        "cannot be protected"
    };
    product
        .run("recover namespace/openshift-infra --from saved")
        .exits(0)
        .says(last_step);

    // The crowd is deleted later, so that the namespace controller comes to it last.
    let mut walk = product.spawn(&format!(
        "recover namespace/openshift-infra --yes --confirm nightly {PATIENT}"
    ));
    for index in 0..200 {
        let metadata = json!({"name": format!("project-{index}"), "labels": {"crowd": "yes"}});
        cluster.create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
    }
    walk.wait_for("history entry 1");
    (0..200).for_each(|index| cluster.delete(&format!("namespace/project-{index}")));
    let walked = walk.finish().exits(0);
    assert_eq!(walked.mentions("needs Kubernetes 1.30"), !can_protect);
    assert!(
        ACCOUNTS
            .iter()
            .all(|account| cluster.exists(&format!("sa/openshift-infra/{account}")))
    );
    assert_eq!(
        refusal(cluster, "namespace/openshift-infra").contains("is protected"),
        can_protect
    );
    let actions: Vec<_> = history(&product)
        .iter()
        .map(|entry| entry["action"].clone())
        .filter(|action| action != "nudge")
        .collect();
    assert_eq!(
        actions,
        ["finalize", "restore", "protect"][..2 + usize::from(can_protect)]
    );
}

fn a_webhook_deadlock_is_cut_and_put_back(cluster: &Cluster) {
    const GATE: &str = "validatingwebhookconfiguration/gate";
    let product = cluster.product();
    let before = cluster.apply(
        "
        {apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {selector: {app: web}, ports: [{port: 443}]}}
        ---
        apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingWebhookConfiguration
        metadata: {name: gate}
        webhooks:
        - name: gate.example.com
          admissionReviewVersions: [v1]
          sideEffects: None
          clientConfig: {service: {namespace: shop, name: web}}
          namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [shop, kube-system]}]}
          rules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}]",
    );
    let probe = harness::pod("kube-flannel/probe", json!({}));
    until("the webhook is in force", || {
        cluster
            .request(
                "POST",
                "/api/v1/namespaces/kube-flannel/pods?dryRun=All",
                Some(&probe),
            )
            .is_err_and(|error| error.message.contains("gate.example.com"))
    });
    cluster.delete_all("pods/kube-flannel");
    for node in ["node-a", "node-b", "node-c"] {
        cluster.await_object(&format!("node/{node}"), |it| {
            it["spec"]["taints"].to_string().contains("not-ready")
        });
    }
    cluster.delete_all("pods/shop");
    let mut last = None;
    let shows = holds_within(harness::PATIENCE, || {
        last.insert(product.run("check"))
            .mentions("break the loop here")
    });
    assert!(shows, "no loop shows: {}", last.unwrap());
    product
        .run("recover --with suspend-webhook --dry-run")
        .exits(0)
        .says("--confirm gate");

    // The harness's pods read Ready, and answer nothing.
    let mut walk = product.spawn(&format!("recover --yes {PATIENT}"));
    walk.wait_for("gate.example.com does not answer");
    walk.signal("KILL");
    assert!(cluster.is_healthy());
    refuses(
        &product,
        "recover --with put-back --yes",
        "--accept backend-down",
    );
    refuses(&product, "undo 1 --yes", "--accept backend-down");
    product.run("recover --yes --accept backend-down").exits(0);
    let after = cluster.get(GATE);
    assert_eq!(
        (&after["webhooks"], &after["metadata"]["annotations"]),
        (&before["webhooks"], &before["metadata"]["annotations"])
    );
    let actions: Vec<_> = history(&product)
        .iter()
        .map(|entry| entry["action"].clone())
        .filter(|action| action != "nudge")
        .collect();
    assert_eq!(actions, ["exempt-namespace", "put-back"]);
    cluster.delete(GATE);
}

fn expired_kubelet_certificates_are_approved(cluster: &Cluster) {
    let product = cluster.product();
    let ask = |requester: &str, groups: &[&str], name: &str, node: &str| {
        let spec = json!({
            "request": signing_request(&format!("system:node:{node}"), "system:nodes"),
            "signerName": "kubernetes.io/kube-apiserver-client-kubelet",
            "usages": ["digital signature", "client auth"],
        });
        let request = json!({"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest", "metadata": {"name": name}, "spec": spec});
        let api = cluster.plane.api_as(requester, groups);
        until("the request is taken", || {
            api.request(
                "POST",
                "/apis/certificates.k8s.io/v1/certificatesigningrequests",
                Some(&request),
            )
            .is_ok()
        });
    };
    cluster.apply(
        "
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: bootstrap}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'system:node-bootstrapper'}
        subjects: [{kind: Group, name: 'system:bootstrappers'}]",
    );
    let nodes = ["node-a", "node-b", "node-c"];
    for node in nodes {
        cluster.kubelet.power_off(node);
        ask(
            "system:bootstrap:abcdef",
            &["system:bootstrappers"],
            &format!("csr-{node}"),
            node,
        );
    }
    nodes.iter().for_each(|node| {
        drop(cluster.await_object(&format!("node/{node}"), |it| {
            it["status"].to_string().contains("NodeStatusUnknown")
        }))
    });
    product
        .run("recover --yes")
        .exits(REFUSED)
        .says("--confirm csr-node-c");

    let walk = product.spawn(&format!(
        "recover --yes --confirm csr-node-a --confirm csr-node-b --confirm csr-node-c {PATIENT}"
    ));
    for node in nodes {
        cluster.await_object(&format!("csr/csr-{node}"), |request| {
            request["status"]["conditions"][0]["type"] == "Approved"
        });
    }
    nodes.iter().for_each(|node| cluster.kubelet.power_on(node));
    walk.finish().exits(0).says("Every goal is met");
}
