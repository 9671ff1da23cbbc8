use crate::diagnose::fixture::{Fixture, NOW, Report};
use crate::model::{ContainerLog, ContainerRun, Log, LogId, ObjectId, Observation, kind};

const APP: &str = "Pod/default/app";
const CRASHING: &str = "
id: Pod/default/app
metadata: {labels: {app: app}}
spec:
  nodeName: node-a
  serviceAccountName: app
  containers: [{name: main, volumeMounts: [{name: settings, mountPath: /etc/app}]}]
  volumes: [{name: settings, configMap: {name: settings}}]
status:
  phase: Running
  containerStatuses:
  - {name: main, restartCount: 5, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1}}}
---
id: ConfigMap/default/settings
metadata: {managedFields: [{manager: kubectl, fieldsV1: {'f:data': {'f:app.yml': {}}}}]}
---
id: Service/default/kubernetes
spec: {clusterIP: 10.96.0.1, ports: [{port: 443}]}
---
id: EndpointSlice/default/kubernetes
metadata: {labels: {kubernetes.io/service-name: kubernetes}}
endpoints: [{addresses: [192.0.2.1]}]
ports: [{port: 6443}]
---
id: Service/default/db
spec: {clusterIP: 10.96.0.7, selector: {app: db}, ports: [{port: 5432, targetPort: 5432}]}
---
id: Pod/default/db
metadata: {labels: {app: db}}
spec: {nodeName: node-a, containers: [{name: db, ports: [{containerPort: 5432}]}]}
status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}";

const PROXY: &str = "
id: DaemonSet/kube-system/kube-proxy
spec: {selector: {matchLabels: {k8s-app: kube-proxy}}}
status: {desiredNumberScheduled: 1}
---
id: Pod/kube-system/kube-proxy-a
metadata:
  labels: {k8s-app: kube-proxy}
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: kube-proxy, controller: true}]
spec:
  nodeName: node-a
  hostNetwork: true
  containers: [{name: kube-proxy, volumeMounts: [{name: settings, mountPath: /var/lib/kube-proxy}]}]
  volumes: [{name: settings, configMap: {name: kube-proxy}}]
status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}";

const REFUSED: &str = "dial tcp 10.96.0.7:5432: connect: connection refused";
const FORBIDDEN: &str = r#"secrets is forbidden: User "system:serviceaccount:default:app" cannot list resource "secrets" in API group "" in the namespace "default""#;
const ITSELF: &str = "blocked crash-loop:Pod/default/app";

fn saying(line: &str) -> Fixture {
    Fixture::healthy()
        .with(CRASHING)
        .with_log(APP, "main", line)
}

fn why(cluster: Fixture) -> Report {
    cluster.why(APP)
}

pub fn rejected_fixtures() -> [Report; 2] {
    ["/etc/app/app.yml", "/usr/share/app/app.yml"]
        .map(|file| why(saying(&format!("FATAL: the colour in {file} is no colour"))))
}

pub fn key_fixtures() -> [Report; 2] {
    ["app.yaml", "app.yml"].map(|file| {
        why(saying(&format!(
            "open /etc/app/{file}: no such file or directory"
        )))
    })
}

pub fn port_fixtures() -> [Report; 2] {
    [5433, 5432].map(|target| {
        why(saying(REFUSED).with(&format!(
            "id: Service/default/db\nspec: {{ports: [{{port: 5432, targetPort: {target}}}]}}"
        )))
    })
}

pub fn policy_fixtures() -> [Report; 2] {
    [80, 5432].map(|port| {
        let policy = format!("id: NetworkPolicy/default/only\nspec: {{policyTypes: [Ingress], ingress: [{{ports: [{{port: {port}}}]}}]}}");
        why(saying("dial tcp 10.96.0.7:5432: i/o timeout").with(&policy))
    })
}

pub fn access_fixtures() -> [Report; 2] {
    let role =
        "id: Role/default/app\nrules: [{apiGroups: [''], resources: [secrets], verbs: [list]}]";
    let binding = "id: RoleBinding/default/app\nroleRef: {kind: Role, name: app}\nsubjects: [{kind: ServiceAccount, name: app, namespace: default}]";
    [
        why(saying(FORBIDDEN).with(role)),
        why(saying(FORBIDDEN).with(role).with(binding)),
    ]
}

pub fn provider_fixtures() -> [Report; 2] {
    let failure = r#"E0101 00:00:00.000000 1 reflector.go:205] "Failed to watch" err="failed to list *v1.Service: Get \"https://192.0.2.1:6444/api/v1/services\": dial tcp 192.0.2.1:6444: connect: connection refused""#;
    [
        failure,
        "I0101 00:00:00.000000 1 server.go:1] Caches are synced",
    ]
    .map(|line| {
        why(saying("dial tcp 10.96.0.1:443: i/o timeout")
            .with(PROXY)
            .with_log("Pod/kube-system/kube-proxy-a", "kube-proxy", line))
    })
}

#[test]
fn each_clue_ends_at_the_thing_to_change_only_if_the_cluster_confirms_it() {
    for (reports, root) in [
        (
            rejected_fixtures(),
            "configuration-rejected:ConfigMap/default/settings",
        ),
        (key_fixtures(), "key-missing:ConfigMap/default/settings"),
        (port_fixtures(), "service-port:Service/default/db"),
        (
            policy_fixtures(),
            "traffic-denied:NetworkPolicy/default/only",
        ),
        (access_fixtures(), "access-denied:RoleBinding/default/app"),
        (
            provider_fixtures(),
            "configuration-rejected:ConfigMap/kube-system/kube-proxy",
        ),
    ] {
        reports[0].assert_gist(format!("blocked {root}"));
        reports[1].assert_gist(ITSELF);
    }
}

#[test]
fn an_unknown_host_is_a_missing_service_only_if_it_is_named_like_one() {
    let looking_up = |host: &str| {
        why(saying(&format!(
            "dial tcp: lookup {host} on 10.96.0.10:53: no such host"
        )))
    };
    for host in [
        "queue",
        "queue.default",
        "queue.default.svc.cluster.local",
        "queue-0.queue.default.svc",
    ] {
        looking_up(host).assert_gist("blocked object-missing:Service/default/queue");
    }
    for host in ["example.com", "queue.example.com", "db"] {
        looking_up(host).assert_gist(ITSELF);
    }
}

#[test]
fn a_refused_connection_leads_to_the_service_without_pods() {
    why(saying(REFUSED).without("Pod/default/db"))
        .assert_gist("blocked service-no-endpoints:Service/default/db");
}

#[test]
fn a_deleted_proxy_is_known_by_the_settings_that_it_left() {
    let cluster = || saying("dial tcp 10.96.0.1:443: i/o timeout");
    why(cluster()).assert_gist(ITSELF);
    why(cluster().with("id: ConfigMap/kube-system/kube-proxy"))
        .assert_gist("blocked object-missing:DaemonSet/kube-system/kube-proxy");
}

#[test]
fn refused_credentials_lead_to_the_only_secret() {
    let with = |secrets: &[&str]| {
        let volumes: Vec<String> = secrets
            .iter()
            .map(|name| format!("{{secret: {{secretName: {name}}}}}"))
            .collect();
        let spec = format!("id: {APP}\nspec: {{volumes: [{}]}}", volumes.join(", "));
        why(saying(r#"FATAL: password authentication failed for user "app""#).with(&spec))
    };
    with(&["login"]).assert_gist("blocked configuration-rejected:Secret/default/login");
    with(&["login", "tls"]).assert_gist(ITSELF);
}

#[test]
fn a_kind_that_is_not_served_leads_to_its_definition() {
    let report = why(saying(
        r#"no matches for kind "Policy" in version "example.com/v1""#,
    ));
    report.assert_gist("blocked object-missing:CustomResourceDefinition/policies.example.com");
}

#[test]
fn a_target_port_whose_name_no_pod_has_is_found_without_a_caller() {
    let named =
        saying("").with("id: Service/default/db\nspec: {ports: [{port: 5432, targetPort: sql}]}");
    named
        .why("Service/default/db")
        .assert_gist("blocked service-port:Service/default/db");
}

#[test]
fn a_pod_without_the_clusters_dns_is_told_so_however_its_client_puts_it() {
    let on_the_host = format!("id: {APP}\nspec: {{hostNetwork: true}}");
    for line in [
        "lookup db on 192.0.2.53:53: no such host",
        "The connection to the server db:5432 was refused",
    ] {
        assert!(
            why(saying(line).with(&on_the_host)).says("ClusterFirstWithHostNet"),
            "{line}"
        );
        assert!(!why(saying(line)).says("dnsPolicy"), "{line}");
    }
}

#[test]
fn a_static_pod_that_lacks_a_file_is_at_fault_between_its_crashes() {
    let between = "
id: Pod/kube-system/manager-node-a
metadata: {annotations: {kubernetes.io/config.mirror: a}}
spec: {nodeName: node-a}
status:
  phase: Running
  conditions: [{type: Ready, status: 'False', lastTransitionTime: -5s}]
  containerStatuses:
  - {name: main, restartCount: 2, state: {running: {startedAt: -5s}}, lastState: {terminated: {exitCode: 1, startedAt: -50s, finishedAt: -20s}}}";
    let failure = format!("{NOW} open /pki/sa.key: no such file or directory");
    let pod = ObjectId::new(kind::POD, "kube-system", "manager-node-a");
    let id = LogId::Container(ContainerLog {
        pod,
        container: "main".into(),
        run: ContainerRun::Previous,
    });
    let log = Log::of_container([failure.as_str()]).into();
    let cluster = Fixture::healthy()
        .with(between)
        .observing(Observation::Read { id, log });
    cluster
        .why("Pod/kube-system/manager-node-a")
        .assert_gist("blocked crash-loop:Component/manager");
}
