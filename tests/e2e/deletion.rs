//! Deletions that do not finish, staged for the real controllers.

use serde_json::{Value, json};

use crate::harness::{self, Cluster, Product, Report, Scope, deployment, pod};

fn why(product: &Product, object: &str) -> Report {
    product
        .run(&format!("why {object} -o json --timeout 150s"))
        .exits(1)
        .report()
}

fn held(api_version: &str, kind: &str, namespace: &str, name: &str, finalizer: &str) -> Value {
    let metadata = json!({"namespace": namespace, "name": name, "finalizers": [finalizer]});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
}

fn await_report(cluster: &Cluster, namespace: &str, text: &str) {
    cluster.await_object(&format!("namespace/{namespace}"), |now| {
        now["status"].to_string().contains(text)
    });
}

#[test]
fn a_claim_is_held_by_its_finished_pod_and_keeps_the_next_one_out() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let shop = cluster.own_namespace();
    let volume = cluster.bound_claim(&format!("{shop}/data"), "Delete");
    cluster.running_pod_with_claim(&format!("{shop}/report"), "data");
    cluster.finish_pod(&format!("{shop}/report"));
    cluster.delete(&format!("pvc/{shop}/data"));
    cluster.apply(pod(
        &format!("{shop}/next"),
        json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}),
    ));
    cluster.await_mention(&format!("pods/{shop}"), "is being deleted");

    let report = why(&cluster.product(), &format!("pod/{shop}/next"))
        .has_roots(&[&format!("Pod/{shop}/report")]);
    assert!(
        report
            .to_string()
            .contains(&format!("{volume} (5Gi) and its disk are destroyed"))
    );
    cluster.delete(&format!("pod/{shop}/report"));
    cluster.await_gone(&format!("pvc/{shop}/data"));
}

#[test]
fn a_namespace_is_judged_by_its_contents_and_leaves_them_behind_when_forced() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (shop, product) = (cluster.own_namespace(), cluster.product());
    let agent = format!("pod/{shop}/agent");
    cluster.apply(held(
        "v1",
        "ConfigMap",
        &shop,
        "state",
        "other.example/keep",
    ));
    cluster.running_pod(&format!("{shop}/agent"), json!({}));
    cluster.patch(
        &agent,
        json!({"metadata": {"finalizers": ["example.com/flush"]}}),
    );
    cluster.delete(&format!("namespace/{shop}"));
    cluster.await_object(&agent, |now| {
        now["metadata"]["deletionGracePeriodSeconds"] == 0
    });
    assert!(
        why(&product, &format!("ns/{shop}"))
            .roots()
            .contains(&"Finalizer/example.com/flush".into())
    );

    cluster.patch(&agent, json!({"metadata": {"finalizers": []}}));
    await_report(cluster, &shop, "other.example/keep");
    why(&product, &format!("ns/{shop}")).has_roots(&["Finalizer/other.example/keep"]);

    let forced =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": shop}, "spec": {}});
    cluster
        .request(
            "PUT",
            &format!("/api/v1/namespaces/{shop}/finalize"),
            Some(&forced),
        )
        .unwrap();
    cluster.await_gone(&format!("namespace/{shop}"));
    for subject in [format!("cm/{shop}/state"), format!("ns/{shop}")] {
        why(&product, &subject).has_roots(&[&format!("Namespace/{shop}")]);
    }
}

#[test]
fn the_users_catalogue_and_times_are_used() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let (shop, product) = (cluster.own_namespace(), cluster.product());
    cluster.apply(deployment(&format!("{shop}/night-shift"), 0, json!({})));
    cluster.apply(held(
        "v1",
        "ConfigMap",
        &shop,
        "state",
        "ours.example/archive",
    ));
    cluster.delete(&format!("configmap/{shop}/state"));
    let is_warned = || {
        let report = product.run("check --deep -o json --timeout 150s").report();
        report
            .objects("warning")
            .contains(&format!("ConfigMap/{shop}/state"))
    };
    assert!(!is_warned());

    product.write("config/unwedge/config.toml", "[overdue]\nconfigmaps = '0s'");
    product.write(
        "config/unwedge/finalizers.toml",
        "[[controllers]]\ntitle = 'the archiver'\nworkloads = ['night-*']\n[[controllers.finalizers]]\n\
         names = ['ours.example/*']\nwaits_for = 'the upload'\nremoval = 'loses the archive'",
    );
    assert!(is_warned());
    let report = why(&product, &format!("cm/{shop}/state"))
        .has_roots(&[&format!("Deployment/{shop}/night-shift")]);
    assert!(
        report
            .to_string()
            .contains("Removing it by hand loses the archive")
    );
}

#[test]
fn a_dry_run_finds_the_policy_that_guards_a_finalizer_and_removes_nothing() {
    let Some(cluster) = harness::shared().filter(|cluster| cluster.has_admission_policies()) else {
        return;
    };
    let (shop, product) = (cluster.own_namespace(), cluster.product());
    cluster.apply(format!(
        "
        apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicy
        metadata: {{name: {shop}}}
        spec:
          matchConstraints:
            namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {shop}}}}}
            resourceRules: [{{operations: [UPDATE], apiGroups: [''], apiVersions: [v1], resources: [secrets]}}]
          validations: [{{expression: \"object.metadata.name != 'guarded' || has(object.metadata.finalizers)\"}}]
        ---
        apiVersion: admissionregistration.k8s.io/v1
        kind: ValidatingAdmissionPolicyBinding
        metadata: {{name: {shop}}}
        spec: {{policyName: {shop}, validationActions: [Deny]}}"
    ));
    let [guarded, free] = ["guarded", "free"].map(|name| {
        cluster.apply(held("v1", "Secret", &shop, name, "example.com/cleanup"));
        cluster.delete(&format!("secret/{shop}/{name}"));
        format!("secret/{shop}/{name}")
    });
    let (dry_run, removal) = (
        format!("{}?dryRun=All", cluster.path(&guarded)),
        json!({"metadata": {"finalizers": null}}),
    );
    harness::until("the policy is in force", || {
        cluster.request("PATCH", &dry_run, Some(&removal)).is_err()
    });

    why(&product, &guarded).has_roots(&[&format!("ValidatingAdmissionPolicy/{shop}")]);
    why(&product, &free).has_roots(&["Finalizer/example.com/cleanup"]);
    assert!(
        product
            .requests()
            .iter()
            .any(|request| !request.is_read() && format!("{request:?}").contains("secrets/free"))
    );
    assert!(cluster.exists(&free) && product.writes().is_empty());
}

/// These faults would hold every other test's namespaces, or add kinds under their feet.
#[test]
fn machines_and_namespaces_are_followed_across_the_cluster() {
    let Some(cluster) = harness::fresh() else {
        return;
    };
    let product = cluster.product();
    cluster.namespace("machines");
    product
        .run("why machine/machines/worker")
        .exits(2)
        .says("does not serve the API machine.openshift.io or cluster");
    for api in ["machine.openshift.io/v1beta1", "cluster.x-k8s.io/v1beta2"] {
        cluster.define(api, "Machine", Scope::Namespaced);
    }
    let mut machine = held(
        "machine.openshift.io/v1beta1",
        "Machine",
        "machines",
        "worker",
        "machine.machine.openshift.io",
    );
    machine["status"] = json!({"nodeRef": {"name": "node-a"}});
    cluster.apply(machine);
    cluster.running_deployment("shop/ledger", 1, json!({"nodeName": "node-a"}));
    cluster.apply(
        "
        apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {namespace: shop, name: ledger}
        spec: {minAvailable: 1, selector: {matchLabels: {app: ledger}}}",
    );
    cluster.await_object("pdb/shop/ledger", |now| {
        now["status"]["currentHealthy"] == 1
    });
    cluster.delete("machines.machine.openshift.io/machines/worker");
    why(&product, "machine/machines/worker").has_roots(&["PodDisruptionBudget/shop/ledger"]);
    cluster.apply(held(
        "cluster.x-k8s.io/v1beta2",
        "Machine",
        "machines",
        "worker",
        "machine.cluster.x-k8s.io",
    ));
    product
        .run("why machine/machines/worker")
        .exits(2)
        .says("machines.cluster.x-k8s.io")
        .says("machines.machine.openshift.io");

    a_failing_conversion_is_named_without_waiting_for_it(&cluster);

    cluster.apply(deployment("kube-system/metrics", 0, json!({})));
    cluster.apply(
        "
        apiVersion: v1
        kind: Service
        metadata: {namespace: kube-system, name: metrics}
        spec: {selector: {app: metrics}, ports: [{port: 443}]}
        ---
        apiVersion: apiregistration.k8s.io/v1
        kind: APIService
        metadata: {name: v1.metrics.example.com}
        spec:
          {group: metrics.example.com, version: v1, service: {namespace: kube-system, name: metrics},
           groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true}",
    );
    cluster.await_object("apiservice/v1.metrics.example.com", |now| {
        now["status"]["conditions"][0]["status"] == "False"
    });
    cluster.delete("namespace/shop");
    await_report(&cluster, "shop", "DiscoveryFailed");
    why(&product, "ns/shop").has_roots(&["Deployment/kube-system/metrics"]);
}

fn a_failing_conversion_is_named_without_waiting_for_it(cluster: &Cluster) {
    const DEFINITION: &str = "crd/widgets.example.com";
    cluster.namespace("workshop");
    cluster.define("example.com/v1", "Widget", Scope::Namespaced);
    cluster.apply(
        "{apiVersion: example.com/v1, kind: Widget, metadata: {namespace: workshop, name: old}}",
    );
    let version = |name: &str, storage: bool| json!({"name": name, "served": true, "storage": storage, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let service = json!({"service": {"namespace": "workshop", "name": "converter"}});
    let conversion = json!({"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": service}});
    let versions = [version("v2", true), version("v1", false)];
    cluster.patch(
        DEFINITION,
        json!({"spec": {"versions": versions, "conversion": conversion}}),
    );
    harness::until("the conversion fails", || {
        let list = cluster.request(
            "GET",
            "/apis/example.com/v2/widgets?resourceVersion=0",
            None,
        );
        list.is_err_and(|error| error.message.contains("conversion webhook"))
    });
    cluster.delete("namespace/workshop");

    let product = cluster.product();
    let report = why(&product, "ns/workshop");
    assert!(
        report
            .finding("CustomResourceDefinition/widgets.example.com")
            .to_string()
            .contains("conversion webhook for")
    );
    assert_eq!(
        product
            .reads()
            .iter()
            .filter(|read| read.resource == "widgets")
            .count(),
        1
    );
    cluster.patch(
        DEFINITION,
        json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}}),
    );
}
