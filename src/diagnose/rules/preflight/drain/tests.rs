use super::super::scenes::*;
use crate::diagnose::Maintenance;
use crate::diagnose::fixture::{Fixture, Report};

const APART: &str = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: \
    [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}]}}";

fn requesting(cpu: &str) -> Fixture {
    db(&format!(
        "containers: [{{name: main, resources: {{requests: {{cpu: {cpu}}}}}}}]"
    ))
}

pub fn evicts_fixtures() -> [Report; 2] {
    [
        db(""),
        Fixture::healthy().without("Pod/kube-system/coredns-a"),
    ]
    .map(drain)
}

pub fn unmanaged_fixtures() -> [Report; 2] {
    ["Running", "Succeeded"].map(|phase| {
        drain(db("").with(&format!(
            "id: Pod/shop/bare\nspec: {{nodeName: node-a}}\nstatus: {{phase: {phase}}}"
        )))
    })
}

pub fn local_data_fixtures() -> [Report; 2] {
    ["volumes: [{name: cache, emptyDir: {}}]", ""].map(|spec| drain(db(spec)))
}

pub fn stranded_fixtures() -> [Report; 2] {
    ["2001m", "2"].map(|cpu| drain(requesting(cpu)))
}

pub fn silent_fixtures() -> [Report; 2] {
    ["node-a", "node-b"].map(|node| {
        drain(db("").with(&format!(
            "
        id: Node/{node}
        status: {{conditions: [{{type: Ready, status: Unknown, lastTransitionTime: -9m}}]}}
        ---
        id: Lease/kube-node-lease/{node}
        spec: {{renewTime: -10m}}"
        )))
    })
}

#[test]
fn each_filter_of_the_scheduler_is_named() {
    let on_a = "{nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-a]}]}]}";
    let local = db("volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]").with(&format!("
        id: PersistentVolumeClaim/shop/data
        spec: {{volumeName: local}}
        status: {{phase: Bound}}
        ---
        id: PersistentVolume/local
        spec: {{claimRef: {{namespace: shop, name: data, uid: data}}, nodeAffinity: {{required: {on_a}}}}}"));
    let spread = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, \
        whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: db}}}]";
    for (cluster, reason, is_estimate) in [
        (
            db("nodeSelector: {kubernetes.io/hostname: node-a}"),
            "nodeSelector",
            false,
        ),
        (local, "the PV local", false),
        (
            db("").with("id: Node/node-b\nspec: {taints: [{key: gpu, effect: NoSchedule}]}"),
            "the taint gpu",
            false,
        ),
        (db(APART), "anti-affinity", true),
        (db(spread), "topology spread", true),
        (
            db("containers: [{name: main, ports: [{hostPort: 80}]}]"),
            "hostPort 80",
            true,
        ),
        (requesting("3"), "insufficient cpu", true),
    ] {
        let report = drain(cluster);
        assert!(
            report
                .outline()
                .contains("nowhere-to-run:StatefulSet/shop/db")
                && report.says(reason),
            "{reason}"
        );
        assert_eq!(report.says("This is an estimate"), is_estimate, "{reason}");
    }
}

#[test]
fn a_budget_is_counted_over_all_the_nodes_together() {
    let cluster = budget(db(APART), 2, 1).with(
        "
        id: Node/node-c
        spec: {taints: [{key: gpu, effect: NoSchedule}]}
        status: {conditions: [{type: Ready, status: 'True'}]}",
    );
    drain(cluster.clone()).assert_gist("degraded nowhere-to-run:StatefulSet/shop/db");
    let both = cluster.preflight(Maintenance::Drain(vec!["node-a".into(), "node-b".into()]));
    assert!(
        both.outline().starts_with("blocked")
            && both.says("allows 1 disruption, and 2 of its pods")
    );
}

#[test]
fn a_budget_that_allows_nothing_stops_a_drain_and_an_upgrade() {
    for foresee in [drain, upgrade] {
        foresee(budget(db(""), 2, 2))
            .assert_gist("blocked budget-refuses-eviction:PodDisruptionBudget/shop/db");
        foresee(budget(db(""), 2, 1)).assert_gist("ready");
    }
}

#[test]
fn unseen_budgets_are_not_taken_to_allow_it() {
    drain(db("").forbidding(crate::model::kind::PDB)).assert_gist("unknown");
}
