//! What changes cost on small clusters. The end-to-end tests hold the model against real controllers.

use super::*;
use crate::diagnose::facts::resolve::resolve;
use crate::diagnose::rules::deletion::scenes::*;
use crate::diagnose::vocabulary::ControllerRef;

const PVC: &str = "PersistentVolumeClaim/shop/data";

/// Each loss as `name:timing`. `change` gets the object that is named.
fn cost_of(cluster: &Fixture, object: &str, change: impl Fn(ObjectId) -> Change) -> String {
    cluster.examine(|case| {
        let id = resolve(case, &object.parse().unwrap()).unwrap();
        let losses = cost(case, &[change(id)], Reach::Everything).losses;
        losses
            .iter()
            .map(|loss| format!("{}:{:?}", loss.object.name, loss.timing))
            .collect::<Vec<_>>()
            .join(" ")
    })
}

fn deleting(cluster: &Fixture, object: &str) -> String {
    cost_of(cluster, object, |id| Change::delete(&id))
}

fn reviving(cluster: &Fixture, workload: &str) -> String {
    cost_of(cluster, workload, |id| Change::revive(&id))
}

fn finalizing(cluster: &Fixture, object: &str, name: &str) -> String {
    cost_of(cluster, object, |object| Change::RemoveFinalizer {
        object,
        finalizer: name.into(),
    })
}

fn in_use() -> Fixture {
    deleted_claim("Delete")
        .running("shop/db", "node-a")
        .mounting("db")
}

#[test]
fn an_operator_lets_a_pod_go_which_lets_a_deleted_claim_go() {
    let setter = r#"{manager: keeper, fieldsV1: {"f:metadata": {"f:finalizers": {'v:"example.com/flush"': {}}}}}"#;
    let cluster = with_operator(in_use(), "update")
        .scaled_to_zero("ops/keeper")
        .deployed("shop/web")
        .deleting("Pod/shop/db", "example.com/flush")
        .set(
            "Pod/shop/db",
            &format!("metadata: {{managedFields: [{setter}]}}"),
        );
    assert_eq!(reviving(&cluster, OPERATOR), "disk:AtOnce");
    assert_eq!(reviving(&cluster, "Deployment/shop/web"), "");
}

#[test]
fn an_owner_that_is_finalized_takes_the_last_holder_along() {
    let cluster = in_use()
        .deleting(WIDGET, "example.com/cleanup")
        .owned("Pod/shop/db", &["example.com/v1 Widget orders"]);
    assert_eq!(
        finalizing(&cluster, WIDGET, "example.com/cleanup"),
        "disk:AtOnce"
    );
    let orphaning = cluster.deleting(WIDGET, "example.com/cleanup, orphan");
    assert_eq!(finalizing(&orphaning, WIDGET, "example.com/cleanup"), "");
    assert_eq!(finalizing(&orphaning, WIDGET, "orphan"), "disk:Held");
}

#[test]
fn a_released_volume_waits_only_for_its_attachment() {
    let cluster = bound_claim("Delete")
        .without(PVC)
        .set("PersistentVolume/disk", "status: {phase: Released}")
        .set(
            "VolumeAttachment/link",
            "spec: {nodeName: node-a, source: {persistentVolumeName: disk}}",
        )
        .deleting("VolumeAttachment/link", "external-attacher/acme");
    assert_eq!(
        finalizing(&cluster, "VolumeAttachment/link", "external-attacher/acme"),
        "disk:AtOnce"
    );
    assert_eq!(deleting(&cluster, "Deployment/kube-system/coredns"), "");
}

#[test]
fn a_statefulset_takes_the_claims_of_the_pods_that_it_sheds_only_if_told_to() {
    let scaling = |policy, replicas| {
        cost_of(&database(policy), "sts/shop/db", |workload| Change::Scale {
            workload,
            replicas,
        })
    };
    assert_eq!(scaling("Delete", 1), "pv-1:AtOnce");
    assert_eq!(scaling("Delete", 0), "pv-0:AtOnce pv-1:AtOnce");
    assert_eq!(
        [
            scaling("Retain", 0),
            scaling("Delete", 3),
            deleting(&database("Delete"), "pod/shop/db-1")
        ],
        [""; 3]
    );
}

#[test]
fn an_eviction_and_a_lost_node_free_what_their_pods_held() {
    assert_eq!(
        cost_of(&in_use(), "pod/shop/db", Change::Evict),
        "disk:AtOnce"
    );
    let guarded = with_budget(deleted_claim("Delete"), 1, 0).mounting("ledger");
    assert_eq!(
        cost_of(&guarded, "pod/shop/ledger", Change::Evict),
        "disk:Held"
    );
    let silent = in_use().with_silent("node-a");
    assert_eq!(deleting(&silent, "pod/shop/db"), "disk:Held");
    assert_eq!(
        cost_of(&silent, "node/node-a", |node| Change::NodeLost(node.name)),
        "disk:AtOnce"
    );
    assert_eq!(
        [
            deleting(&silent, "node/node-a"),
            deleting(&silent, "node/node-b")
        ],
        ["disk:AtOnce", ""]
    );
}

#[test]
fn opt_outs_are_read_from_the_object() {
    const SYNC: &str = "Kustomization.kustomize.toolkit.fluxcd.io/shop/sync";
    let labels =
        "{kustomize.toolkit.fluxcd.io/name: sync, kustomize.toolkit.fluxcd.io/namespace: shop}";
    let cluster = bound_claim("Delete").set(PVC, &format!("metadata: {{labels: {labels}}}")).set(
        SYNC,
        "metadata: {finalizers: [finalizers.fluxcd.io]}, status: {inventory: {entries: [{id: shop_data__PersistentVolumeClaim}]}}",
    );
    for (spec, lost) in [
        ("prune: true", true),
        ("prune: false", false),
        ("prune: false, deletionPolicy: Delete", true),
        ("prune: true, deletionPolicy: Orphan", false),
        ("prune: true, suspend: true", false),
    ] {
        let cost = deleting(
            &cluster.clone().set(SYNC, &format!("spec: {{{spec}}}")),
            SYNC,
        );
        assert_eq!(
            (cost.contains("sync"), cost.contains("disk:AtOnce")),
            (lost, lost),
            "{spec}: {cost}"
        );
    }
    let spared = cluster.set(SYNC, "spec: {prune: true}").set(
        PVC,
        "metadata: {annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}}",
    );
    assert!(!deleting(&spared, SYNC).contains("disk"));
}

#[test]
fn an_annotation_on_the_object_overrules_one_on_its_namespace() {
    const DB: &str = "DBInstance.rds.services.k8s.aws/shop/db";
    let cluster = Fixture::healthy().set(
        DB,
        "metadata: {finalizers: [finalizers.rds.services.k8s.aws/DBInstance]}",
    );
    let retained = cluster.clone().set(
        "Namespace/shop",
        "metadata: {annotations: {rds.services.k8s.aws/deletion-policy: retain}}",
    );
    let overruled = retained.clone().set(
        DB,
        "metadata: {annotations: {services.k8s.aws/deletion-policy: delete}}",
    );
    assert_eq!(
        [&cluster, &retained, &overruled].map(|it| deleting(it, DB)),
        ["db:AtOnce", "", "db:AtOnce"]
    );
}

#[test]
fn a_storage_system_takes_its_volumes_whatever_their_policy() {
    const CEPH: &str = "CephCluster.ceph.rook.io/rook/ceph";
    const POOL: &str = "CephBlockPool.ceph.rook.io/rook/pool";
    let cluster = bound_claim("Retain")
        .set(
            "PersistentVolume/disk",
            "spec: {csi: {driver: rook.rbd.csi.ceph.com}}",
        )
        .deployed("rook/rook-ceph-operator")
        .deleting(CEPH, "cephcluster.ceph.rook.io")
        .set(POOL, "metadata: {}");
    assert_eq!(deleting(&cluster, POOL), "disk:AtOnce ceph:AtOnce");
    let remedies = cluster.why(CEPH).findings[0].remedies.clone();
    assert!(
        remedies[0].summary.starts_with("To keep") && remedies[0].destroys.is_empty(),
        "{remedies:?}"
    );
}

#[test]
fn what_is_unseen_is_a_gap_unless_it_lies_outside_the_namespace_of_the_change() {
    let gaps = |cluster: Fixture| {
        let pod = ObjectId::new(kind::POD, "shop", "db");
        cluster.forbidding(kind::PV).examine(|case| {
            cost(case, &[Change::delete(&pod)], Reach::Everything)
                .gaps
                .len()
        })
    };
    assert!(gaps(in_use()) > 0);
    assert_eq!(gaps(Fixture::healthy().running("shop/db", "node-a")), 0);
}

#[test]
fn a_very_long_line_of_owners_is_followed_to_its_end() {
    let link = |n: usize| {
        format!(
            "{{id: ConfigMap/shop/c{}, metadata: {{ownerReferences: [{{apiVersion: v1, kind: ConfigMap, name: c{n}, uid: c{n}}}]}}}}",
            n + 1
        )
    };
    let line = (0..600).map(link).collect::<Vec<_>>().join("\n---\n");
    let cluster = bound_claim("Delete")
        .set("ConfigMap/shop/c0", "metadata: {}")
        .with(&line)
        .owned(PVC, &["v1 ConfigMap c600"]);
    assert_eq!(deleting(&cluster, "cm/shop/c0"), "disk:AtOnce");
}

const SET: &str = "StatefulSet/shop/db";
const JOB: &str = "Job/shop/run";
const UNREADY: &str = "status: {phase: Pending, conditions: null}";
const HOLD: &str = "example.com/hold";

fn scaling(cluster: &Fixture, workload: &str, replicas: i32) -> String {
    cost_of(cluster, workload, |workload| Change::Scale {
        workload,
        replicas,
    })
}

#[test]
fn a_scale_down_waits_for_the_pods_that_stay() {
    let stalled = database("Delete").set("Pod/shop/db-0", UNREADY);
    assert_eq!(scaling(&stalled, SET, 1), "pv-1:Held");
    let shrunk = stalled.set(SET, "spec: {replicas: 1}");
    assert_eq!(deleting(&shrunk, "pod/shop/db-0"), "pv-1:Possibly");
    let held = shrunk.clone().deleting("Pod/shop/db-0", HOLD);
    assert_eq!(finalizing(&held, "pod/shop/db-0", HOLD), "pv-1:Possibly");
    let silent = shrunk
        .clone()
        .set("Pod/shop/db-0", "spec: {nodeName: node-b}")
        .with_silent("node-b");
    assert_eq!(
        cost_of(&silent, "node/node-b", |node| Change::NodeLost(node.name)),
        "pv-1:Possibly"
    );
    let parallel = shrunk
        .clone()
        .set(SET, "spec: {podManagementPolicy: Parallel}");
    assert_eq!(deleting(&parallel, "pod/shop/db-0"), "");
    assert_eq!(
        deleting(&shrunk.running("shop/web", "node-a"), "pod/shop/web"),
        ""
    );
}

#[test]
fn a_scale_down_takes_the_last_pod_first() {
    let held = database("Delete")
        .set(SET, "spec: {replicas: 0}")
        .deleting("Pod/shop/db-1", HOLD);
    assert_eq!(
        finalizing(&held, "pod/shop/db-1", HOLD),
        "pv-0:AtOnce pv-1:AtOnce"
    );
    let parallel = held.set(SET, "spec: {podManagementPolicy: Parallel}");
    assert_eq!(finalizing(&parallel, "pod/shop/db-1", HOLD), "pv-1:AtOnce");
}

#[test]
fn an_unseen_namespace_or_owner_may_be_deleting_the_pvc() {
    let has_gap = |cluster: Fixture, kind| {
        let pod = ObjectId::new(kind::POD, "shop", "db");
        let cluster = cluster.running("shop/db", "node-a").forbidding(kind);
        cluster.examine(|case| {
            !cost(case, &[Change::delete(&pod)], Reach::Everything)
                .gaps
                .is_empty()
        })
    };
    let owned = bound_claim("Delete").owned(PVC, &["storage.k8s.io/v1 StorageClass fast"]);
    assert!(has_gap(bound_claim("Delete"), kind::NAMESPACE));
    assert!(has_gap(owned, kind::STORAGE_CLASS));
    assert!(!has_gap(bound_claim("Retain"), kind::NAMESPACE));
    assert!(!has_gap(bound_claim("Delete"), kind::STORAGE_CLASS));
}

/// A running Job that owns the PVC.
fn job(spec: &str) -> Fixture {
    bound_claim("Delete")
        .set(JOB, &format!("metadata: {{generation: 1}}, spec: {{selector: {{matchLabels: {{app: run}}}}, {spec}}}"))
        .running("shop/run", "node-a")
        .owned("Pod/shop/run", &["batch/v1 Job run"])
        .owned(PVC, &["batch/v1 Job run"])
}

#[test]
fn a_finished_job_with_a_ttl_takes_its_pvc() {
    let finished = |spec| {
        job(spec).set(
            JOB,
            "status: {conditions: [{type: Complete, status: 'True'}]}",
        )
    };
    let fates = |cluster: Fixture| {
        let bypass = |configuration| Change::BypassWebhook {
            configuration,
            webhook: "guard".into(),
            namespace: None,
        };
        let claim = ObjectId::new(kind::PVC, "shop", "data");
        let protected = cluster
            .clone()
            .set(JOB, "metadata: {labels: {unwedge/protected: 'true'}}");
        (
            cluster.examine(|case| is_doomed(case, case.object(&claim).present().unwrap())),
            cost_of(&protected, JOB, Change::Unprotect),
            cost_of(
                &cluster.guarded("DELETE", "jobs"),
                "ValidatingWebhookConfiguration/guard",
                bypass,
            ),
        )
    };
    let (ttl, lost) = ("ttlSecondsAfterFinished: 0", "disk:AtOnce".to_owned());
    assert_eq!(fates(finished(ttl)), (true, lost.clone(), lost));
    assert_eq!(fates(finished("backoffLimit: 0")), Default::default());
    assert_eq!(fates(job(ttl)), Default::default());
    assert_eq!(finished(ttl).check().outline(), job(ttl).check().outline());
    assert!(finished(ttl).examine(|case| pending(case, Reach::Watched).losses.is_empty()));
}

#[test]
fn an_eviction_can_fail_a_job() {
    let evicting = |spec| cost_of(&job(spec), "pod/shop/run", Change::Evict);
    assert_eq!(
        evicting("ttlSecondsAfterFinished: 0, backoffLimit: 0"),
        "disk:AtOnce"
    );
    assert_eq!(
        evicting("ttlSecondsAfterFinished: 0, podFailurePolicy: {}"),
        "disk:Possibly"
    );
    assert_eq!(evicting("ttlSecondsAfterFinished: 0, backoffLimit: 1"), "");
    assert_eq!(evicting("backoffLimit: 0"), "");
}

#[test]
fn a_job_is_never_mid_rollout() {
    let cluster = job("backoffLimit: 6")
        .owned(PVC, &["v1 Pod run"])
        .deployed("shop/web");
    let web = ObjectId::new(kind::DEPLOYMENT, "shop", "web");
    let changes = [
        Change::revive(&web),
        Change::Scale {
            workload: web,
            replicas: 4,
        },
    ];
    assert_eq!(
        cluster.examine(|case| cost(case, &changes, Reach::Everything).losses),
        []
    );
}

#[test]
fn deleting_the_pod_that_stalls_a_rollout_lets_it_reach_the_next() {
    let stalled = database("Retain")
        .deleting(
            "PersistentVolumeClaim/shop/data-db-0",
            "kubernetes.io/pvc-protection",
        )
        .set(
            "Pod/shop/db-0",
            "metadata: {labels: {controller-revision-hash: old}}",
        )
        .set("Pod/shop/db-1", UNREADY)
        .set(SET, "status: {updateRevision: new}");
    assert_eq!(deleting(&stalled, "pod/shop/db-1"), "pv-0:Possibly");
    for still in [
        "status: {updateRevision: old}",
        "spec: {updateStrategy: {type: OnDelete}}",
        "spec: {updateStrategy: {rollingUpdate: {partition: 1}}}",
    ] {
        assert_eq!(
            deleting(&stalled.clone().set(SET, still), "pod/shop/db-1"),
            "",
            "{still}"
        );
    }
}

/// A Deployment whose template no longer has the deleted PVC that its pod mounts.
fn rolling() -> Fixture {
    deleted_claim("Delete")
        .deployed("shop/db")
        .mounting("db")
        .set(
            "ReplicaSet/shop/db-1",
            "spec: {selector: {matchLabels: {app: db}}}",
        )
        .set(
            "Pod/shop/db",
            "metadata: {labels: {pod-template-hash: '1'}}",
        )
        .owned("Pod/shop/db", &["apps/v1 ReplicaSet db-1"])
}

#[test]
fn a_mend_reaches_its_own_namespace_and_those_that_it_serves() {
    let cluster = rolling()
        .deployed("bank/web")
        .set("ResourceQuota/shop/cap", "spec: {}")
        .set("ResourceQuota/bank/cap", "spec: {}");
    assert_eq!(deleting(&cluster, "quota/shop/cap"), "disk:Possibly");
    assert_eq!(deleting(&cluster, "quota/bank/cap"), "");
    assert_eq!(reviving(&cluster, "Deployment/bank/web"), "");
    assert_eq!(
        reviving(&with_operator(cluster.clone(), "update"), OPERATOR),
        "disk:Possibly"
    );
    let install = |_| Change::Revive(ControllerRef::OfFinalizer(HOLD.into()));
    assert_eq!(cost_of(&cluster, "ns/bank", install), "");
    let guarded = cluster.guarded("CREATE", "pods");
    assert_eq!(
        deleting(&guarded, "ValidatingWebhookConfiguration/guard"),
        "disk:Possibly"
    );
}

#[test]
fn a_replicaset_can_be_scaled_under_its_deployment() {
    assert_eq!(
        [0, 1].map(|replicas| scaling(&rolling(), "rs/shop/db-1", replicas)),
        ["disk:AtOnce", ""]
    );
}

#[test]
fn deleting_what_may_refuse_a_delete_may_free_it() {
    const BINDING: &str = "ValidatingAdmissionPolicyBinding/keep";
    const HOOKS: &str = "ValidatingWebhookConfiguration/keep";
    let costs = |resource: &str, action: &str| {
        let rules = format!("[{{operations: [DELETE], apiGroups: [''], resources: [{resource}]}}]");
        let cluster = bound_claim("Delete")
            .deleting("Namespace/shop", "")
            .set(
                "ValidatingAdmissionPolicy/keep",
                &format!("spec: {{matchConstraints: {{resourceRules: {rules}}}}}"),
            )
            .set(
                BINDING,
                &format!("spec: {{policyName: keep, validationActions: [{action}]}}"),
            )
            .set(
                HOOKS,
                &format!("webhooks: [{{name: keep, failurePolicy: Ignore, rules: {rules}}}]"),
            );
        [BINDING, HOOKS].map(|it| deleting(&cluster, it))
    };
    assert_eq!(
        costs("persistentvolumeclaims", "Deny"),
        ["disk:Possibly"; 2]
    );
    assert_eq!(costs("persistentvolumeclaims", "Warn")[0], "");
    assert_eq!(costs("secrets", "Deny"), [""; 2]);
}

#[test]
fn deleting_a_budget_lets_a_drain_end() {
    let cost = |allowed| {
        deleting(
            &with_budget(deleted_machine(), 1, allowed),
            "pdb/shop/ledger",
        )
    };
    assert_eq!([cost(0), cost(1)], ["worker:AtOnce", ""]);
}

#[test]
fn a_taint_evicts_once_the_node_controller_works() {
    let tainted = in_use().set(
        "Node/node-a",
        "spec: {taints: [{key: repair, effect: NoExecute}]}",
    );
    let cost = |toleration: &str| {
        let cluster = tainted.clone().set(
            "Pod/shop/db",
            &format!("spec: {{tolerations: [{toleration}]}}"),
        );
        cost_of(&cluster, "node/node-a", |_| {
            Change::Revive(ControllerRef::BuiltIn("node-controller".into()))
        })
    };
    assert_eq!(
        [
            "",
            "{operator: Exists, tolerationSeconds: 60}",
            "{operator: Exists}"
        ]
        .map(cost),
        ["disk:AtOnce", "disk:AtOnce", ""]
    );
}

#[test]
fn installing_the_crd_of_a_missing_owner_takes_the_pvc() {
    use crate::diagnose::rules::deletion::pending_loss::RULE;
    let warnings = |policy, owners: &[&str]| {
        let cluster = bound_claim(policy)
            .set("ConfigMap/shop/keeper", "metadata: {}")
            .owned(PVC, owners);
        cluster.examine(|case| unserved::findings(case, Reach::Watched, &RULE))
    };
    let missing = "gone.example.com/v1 Db orders";
    let [warning] = &warnings("Delete", &[missing])[..] else {
        panic!()
    };
    assert!(
        warning.summary.contains("Db orders") && warning.summary.contains("disk"),
        "{warning:?}"
    );
    assert!(warnings("Retain", &[missing]).is_empty());
    assert!(warnings("Delete", &[missing, "v1 ConfigMap keeper"]).is_empty());
}

#[test]
fn a_finalizer_on_a_pv_or_on_the_pod_of_an_ephemeral_pvc_keeps_no_data() {
    let held = bound_claim("Delete").set(
        "PersistentVolume/disk",
        &format!("metadata: {{finalizers: [{HOLD}]}}"),
    );
    assert_eq!(deleting(&held, PVC), "disk:AtOnce");
    const SCRATCH: &str = "PersistentVolumeClaim/shop/db-scratch";
    let mounted = |volume: &str| {
        bound_claim("Delete")
            .without(PVC)
            .set(
                SCRATCH,
                "metadata: {finalizers: [kubernetes.io/pvc-protection]}, spec: {volumeName: disk}",
            )
            .set(
                "PersistentVolume/disk",
                "spec: {claimRef: {name: db-scratch, uid: db-scratch}}",
            )
            .running("shop/db", "node-a")
            .set(
                "Pod/shop/db",
                &format!("spec: {{volumes: [{{name: scratch, {volume}}}]}}"),
            )
            .deleting("Pod/shop/db", HOLD)
            .owned(SCRATCH, &["v1 Pod db"])
    };
    assert_eq!(deleting(&mounted("ephemeral: {}"), SCRATCH), "disk:AtOnce");
    assert_eq!(
        deleting(
            &mounted("persistentVolumeClaim: {claimName: db-scratch}"),
            SCRATCH
        ),
        "disk:Held"
    );
}
