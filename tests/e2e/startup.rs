//! Clusters that do not come up, staged on a real control plane.

use serde_json::json;

use crate::harness::{self, Cluster, Part, PodFault, Report, holds_within};

const DNS: &str = "deployment/kube-system/coredns";
const DNS_PODS: &str = "pods/kube-system?labelSelector=k8s-app=kube-dns";

/// Controllers take a moment to react, so this asks until the report holds.
#[track_caller]
fn report_when(cluster: &Cluster, line: &str, holds: impl Fn(&Report) -> bool) -> Report {
    let product = cluster.product();
    let mut last = None;
    let held = holds_within(std::time::Duration::from_secs(120), || {
        holds(last.insert(product.run(&format!("{line} -o json")).report()))
    });
    let report = last.expect("one attempt at least");
    assert!(
        held,
        "`{line}` never gave the expected report; its last was {report}"
    );
    report
}

#[track_caller]
fn expect_roots(cluster: &Cluster, line: &str, roots: &[&str]) -> Report {
    report_when(cluster, line, |report| report.roots() == roots)
}

#[track_caller]
fn expect_ready(cluster: &Cluster) {
    report_when(cluster, "check", |report| report.verdict() == "ready");
}

#[test]
fn dns_is_followed_to_each_of_its_causes() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let product = cluster.product();
    assert!(
        product
            .run("check -o json")
            .exits(0)
            .report()
            .objects("warning")
            .is_empty()
    );
    product.run("").exits(0).says("READY");

    cluster.delete("serviceaccount/kube-system/coredns");
    let warned = product.run("check -o json").exits(1).report();
    assert_eq!(
        (
            warned.verdict(),
            &warned.finding("ServiceAccount/kube-system/coredns")["severity"]
        ),
        ("degraded", &json!("warning"))
    );
    product.run("wait --timeout 60s").exits(0);

    cluster.delete_all(DNS_PODS);
    assert_eq!(
        expect_roots(&cluster, "check", &["ServiceAccount/kube-system/coredns"]).phase("dns"),
        Some("blocked")
    );
    expect_roots(
        &cluster,
        "why deploy/coredns -n kube-system",
        &["ServiceAccount/kube-system/coredns"],
    );
    product
        .run("why deploy/web -n shop")
        .exits(0)
        .says("Nothing was found");
    product.run("wait --for scheduler --timeout 60s").exits(0);
    product.run("wait --timeout 5s").exits(1);

    cluster.apply(
        "{apiVersion: v1, kind: ServiceAccount, metadata: {name: coredns, namespace: kube-system}}",
    );
    cluster.patch(
        DNS,
        json!({"spec": {"template": {"metadata": {"labels": {"try": "2"}}}}}),
    );
    expect_ready(&cluster);

    cluster.kubelet.afflict(
        "kube-system/coredns",
        PodFault::CrashLoop("no \u{1b}[2J Corefile".into()),
    );
    expect_roots(&cluster, "check", &["Deployment/kube-system/coredns"]);
    assert!(
        !product
            .run("check")
            .says("Corefile")
            .stdout
            .contains('\u{1b}')
    );
    assert!(product.writes().is_empty());
}

#[test]
fn a_controller_without_its_permissions_is_found_although_statuses_read_healthy() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let role = "clusterrole/system:controller:job-controller";
    cluster.patch(role, json!({"rules": [{"apiGroups": ["", "batch"], "resources": ["pods", "jobs/status"], "verbs": ["create", "update", "patch"]}]}));
    let warned = report_when(&cluster, "check", |report| report.verdict() == "degraded");
    assert_eq!(
        warned.finding("ClusterRole/system:controller:job-controller")["state"],
        "lacks delete pods"
    );

    cluster.delete("clusterrolebinding/system:controller:replicaset-controller");
    report_when(&cluster, "check", |report| {
        report.objects("warning").len() == 2
    });
    cluster.delete_all(DNS_PODS);
    let report = expect_roots(
        &cluster,
        "check",
        &["ClusterRoleBinding/system:controller:replicaset-controller"],
    );
    assert!(
        report
            .to_string()
            .contains("Access review: system:serviceaccount:kube-system:replicaset-controller")
    );
}

#[test]
fn the_setting_that_refuses_a_pod_is_named() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let refused = |stage: &dyn Fn(&str), spec, root: &str| {
        let space = cluster.own_namespace();
        stage(&space);
        let probe = harness::pod(&format!("{space}/probe"), serde_json::Value::clone(&spec));
        let pods = format!("/api/v1/namespaces/{space}/pods?dryRun=All");
        harness::until("admission refuses", || {
            cluster.request("POST", &pods, Some(&probe)).is_err()
        });
        cluster.apply(harness::deployment(&format!("{space}/app"), 1, spec));
        expect_roots(
            cluster,
            &format!("why deployment/app -n {space}"),
            &[&root.replace("NS", &space)],
        );
        cluster.delete(&format!("deployment/{space}/app"));
    };
    let quota = |hard: &'static str| {
        move |space: &str| {
            drop(cluster.apply(format!("{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: q, namespace: {space}}}, spec: {{hard: {hard}}}}}")))
        }
    };
    let enforce = |level: &'static str| {
        move |space: &str| {
            drop(cluster.patch(
                &format!("namespace/{space}"),
                json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": level}}}),
            ))
        }
    };
    let policy = |space: &str| {
        cluster.apply(format!("
            apiVersion: admissionregistration.k8s.io/v1
            kind: ValidatingAdmissionPolicy
            metadata: {{name: {space}}}
            spec:
              matchConstraints:
                namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {space}}}}}
                resourceRules: [{{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}}]
              validations: [{{expression: 'false'}}]
            ---
            apiVersion: admissionregistration.k8s.io/v1
            kind: ValidatingAdmissionPolicyBinding
            metadata: {{name: {space}}}
            spec: {{policyName: {space}, validationActions: [Deny]}}"));
    };
    refused(
        &|_| (),
        json!({"priorityClassName": "gone"}),
        "PriorityClass/gone",
    );
    refused(&quota("{pods: '0'}"), json!({}), "ResourceQuota/NS/q");
    refused(&quota("{limits.cpu: '4'}"), json!({}), "ResourceQuota/NS/q");
    refused(
        &enforce("baseline"),
        json!({"hostNetwork": true}),
        "Namespace/NS",
    );
    refused(&enforce("restricted"), json!({}), "Namespace/NS");
    if cluster
        .request(
            "GET",
            "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies",
            None,
        )
        .is_ok()
    {
        refused(&policy, json!({}), "ValidatingAdmissionPolicy/NS");
    }
}

#[test]
fn a_pod_that_cannot_start_is_followed_to_what_it_lacks() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let space = cluster.own_namespace();
    let stuck = |name: &str, fault: Option<PodFault>, spec, root: &str, rule: &str| {
        let (place, root) = (format!("{space}/{name}"), root.replace("NS", &space));
        fault
            .into_iter()
            .for_each(|fault| cluster.kubelet.afflict(&place, fault));
        cluster.apply(harness::deployment(&place, 2, spec));
        report_when(
            cluster,
            &format!("why deployment/{name} -n {space}"),
            |report| report.roots() == [root.as_str()] && report.finding(&root)["rule"] == rule,
        );
        cluster.delete(&format!("deployment/{place}"));
    };
    let creating = || Some(PodFault::Waiting("ContainerCreating".into(), String::new()));
    stuck(
        "pull",
        Some(PodFault::ImagePull),
        json!({}),
        "Deployment/NS/pull",
        "image-pull",
    );
    stuck(
        "fit",
        None,
        json!({"nodeSelector": {"zone": "moon"}}),
        "Deployment/NS/fit",
        "no-node-fits",
    );
    stuck(
        "tls",
        creating(),
        json!({"volumes": [{"name": "v", "secret": {"secretName": "tls"}}]}),
        "Secret/NS/tls",
        "object-missing",
    );
    let claim = json!({"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]});
    stuck(
        "db",
        None,
        claim,
        "PersistentVolumeClaim/NS/data",
        "object-missing",
    );
}

#[test]
fn a_webhook_that_refuses_the_network_it_needs_is_one_loop() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    cluster.apply("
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
          namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-flannel}}
          rules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}]");
    report_when(&cluster, "check", |report| {
        report
            .findings()
            .iter()
            .any(|finding| finding["rule"] == "webhook-restart-loop")
    });

    cluster.delete_all("pods/kube-flannel");
    harness::until("no node is ready", || {
        cluster
            .list("nodes")
            .iter()
            .all(|node| node["spec"]["taints"].is_array())
    });
    cluster.delete_all("pods/shop");
    let members = "DaemonSet/kube-flannel/kube-flannel-ds + Deployment/shop/web + Node/node-a + Node/node-b + Node/node-c + Service/shop/web + ValidatingWebhookConfiguration/gate";
    let is_the_loop = |root: &String| {
        root.split(" + ").all(|member| members.contains(member))
            && root.contains("gate")
            && root.contains("DaemonSet")
    };
    report_when(
        &cluster,
        "check",
        |report| matches!(&report.roots()[..], [root] if is_the_loop(root)),
    );
    cluster
        .product()
        .run("check")
        .says("ValidatingWebhookConfiguration gate: backend down  (break the loop here)");
}

#[test]
fn each_part_of_the_control_plane_is_named_and_wait_rides_out_the_restart() {
    let Some(cluster) = harness::fresh() else {
        return;
    };
    let product = cluster.product();
    cluster.plane.stop(Part::ControllerManager);
    cluster.plane.stop(Part::Scheduler);
    expect_roots(
        &cluster,
        "check",
        &[
            "Component/kube-controller-manager",
            "Component/kube-scheduler",
        ],
    );
    cluster.plane.stop(Part::Etcd);
    expect_roots(&cluster, "check", &["Component/etcd"]);
    cluster.plane.stop(Part::ApiServer);
    expect_roots(&cluster, "why machine/any", &["Component/kube-apiserver"]);

    let mut waiting = product.spawn("wait --timeout 170s --stable-for 1s -o json");
    waiting.wait_for("root cause: Component kube-apiserver");
    cluster.plane.start_all();
    let outcome = waiting.finish().exits(0);
    let phases = outcome.json()["phases"].clone();
    assert!(
        phases
            .as_array()
            .unwrap()
            .iter()
            .any(|phase| phase["timing"]["critical"] == true),
        "{phases:#}"
    );
    let blamed: Vec<_> = outcome
        .stderr
        .lines()
        .filter(|line| line.contains("root cause") && !line.contains("kube-apiserver"))
        .collect();
    assert!(
        blamed.is_empty(),
        "a normal start named a root cause: {blamed:?}"
    );
}

#[test]
fn the_reading_role_is_enough_and_less_is_said_to_be_unseen() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let nobody = cluster
        .product()
        .kubeconfig(cluster.plane.kubeconfig("nobody"))
        .run("check -o json")
        .exits(3)
        .report();
    assert!(
        nobody.objects("blocker").is_empty()
            && nobody.0["unseen"]
                .as_array()
                .unwrap()
                .contains(&json!({"resource": "nodes", "reason": "forbidden"}))
    );

    cluster.apply(include_str!("../../assets/rbac/read.yaml"));
    cluster.apply(include_str!("../../assets/rbac/repair.yaml"));
    cluster.apply(
        "
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: reader}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: unwedge-read}
        subjects: [{kind: User, name: alice}]",
    );
    report_when(&cluster, "check --as alice", |report| {
        report.verdict() == "ready" && report.0["unseen"] == json!([])
    });
    cluster.delete("serviceaccount/kube-system/coredns");
    cluster.delete_all(DNS_PODS);
    expect_roots(
        &cluster,
        "check --as alice",
        &["ServiceAccount/kube-system/coredns"],
    );
}
