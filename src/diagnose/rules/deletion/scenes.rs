//! The clusters that the deletion rules' tests start from.

use std::sync::Arc;

pub use crate::diagnose::fixture::{Fixture, Report};
use crate::diagnose::questions::check::check;
use crate::diagnose::vocabulary::Depth;
use crate::model::{ContainerLog, ContainerRun, Log, LogId, ObjectId, Observation, kind};

pub const WIDGET: &str = "Widget.example.com/shop/orders";
pub const OPERATOR: &str = "Deployment/ops/keeper";
pub const MACHINE: &str = "Machine/machines/worker";
pub const CAPI_MACHINE: &str = "Machine.cluster.x-k8s.io/machines/worker";

/// Puts a volume on the disks of `node-a`.
pub const PINNED: &str = "spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: \
                          [{key: kubernetes.io/hostname, operator: In, values: [node-a]}]}]}}}";

impl Fixture {
    /// Lays one line of YAML over an object, or makes the object.
    pub fn set(self, id: &str, fields: &str) -> Self {
        self.with(&format!("{{id: {id}, {fields}}}"))
    }

    /// Marks it as deleted a minute ago, with these finalizers.
    pub fn deleting(self, id: &str, finalizers: &str) -> Self {
        let times = "deletionTimestamp: -1m, deletionGracePeriodSeconds: 0";
        self.set(
            id,
            &format!("metadata: {{{times}, finalizers: [{finalizers}]}}"),
        )
    }

    /// The owners, each `apiVersion Kind name`, block their own deletion. The first controls the object.
    pub fn owned(self, id: &str, owners: &[&str]) -> Self {
        let reference = |(index, owner): (usize, &&str)| {
            let [version, kind, name] = owner.split(' ').collect::<Vec<_>>()[..] else {
                panic!("{owner}")
            };
            let flags = format!("blockOwnerDeletion: true, controller: {}", index == 0);
            format!("{{apiVersion: {version}, kind: {kind}, name: {name}, uid: {name}, {flags}}}")
        };
        let references: Vec<String> = owners.iter().enumerate().map(reference).collect();
        self.set(
            id,
            &format!("metadata: {{ownerReferences: [{}]}}", references.join(", ")),
        )
    }

    /// A ready pod labelled `app: NAME`. `place` is `NAMESPACE/NAME`.
    pub fn running(self, place: &str, node: &str) -> Self {
        let name = place.rsplit('/').next().unwrap();
        let status = "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}";
        self.set(
            &format!("Pod/{place}"),
            &format!("metadata: {{labels: {{app: {name}}}}}, spec: {{nodeName: {node}}}, {status}"),
        )
    }

    /// A Deployment with one ready pod on `node-b`, in a namespace that exists.
    pub fn deployed(self, place: &str) -> Self {
        let (namespace, name) = place.split_once('/').unwrap();
        let labels = format!("{{app: {name}}}");
        let spec = format!(
            "spec: {{selector: {{matchLabels: {labels}}}, template: {{metadata: {{labels: {labels}}}}}}}"
        );
        self.set(
            &format!("Namespace/{namespace}"),
            "spec: {finalizers: [kubernetes]}",
        )
        .set(
            &format!("ServiceAccount/{namespace}/default"),
            "metadata: {}",
        )
        .set(
            &format!("Deployment/{place}"),
            &format!("{spec}, status: {{replicas: 1, readyReplicas: 1}}"),
        )
        .running(place, "node-b")
    }

    pub fn scaled_to_zero(self, place: &str) -> Self {
        self.set(
            &format!("Deployment/{place}"),
            "spec: {replicas: 0}, status: null",
        )
        .without(&format!("Pod/{place}"))
    }

    pub fn mounting(self, pod: &str) -> Self {
        self.set(
            &format!("Pod/shop/{pod}"),
            "spec: {volumes: [{persistentVolumeClaim: {claimName: data}}]}",
        )
    }

    /// The pod `shop/db` runs on `node-a` and mounts the claim `data`.
    pub fn in_use(self) -> Self {
        self.running("shop/db", "node-a").mounting("db")
    }

    /// A closed webhook `guard`, whose Service `shop/guard` is not made.
    pub fn guarded(self, operation: &str, resource: &str) -> Self {
        let rule =
            format!("{{operations: [{operation}], apiGroups: ['*'], resources: [{resource}]}}");
        let client = "{service: {namespace: shop, name: guard}}";
        self.set(
            "ValidatingWebhookConfiguration/guard",
            &format!("webhooks: [{{name: guard, clientConfig: {client}, rules: [{rule}]}}]"),
        )
    }

    pub fn with_silent(self, node: &str) -> Self {
        self.set(
            &format!("Node/{node}"),
            "status: {conditions: [{type: Ready, status: Unknown, lastTransitionTime: -9m}]}",
        )
        .set(
            &format!("Lease/kube-node-lease/{node}"),
            "spec: {renewTime: -10m}",
        )
    }

    /// Gives the operator of `stalled_widget` this log.
    pub fn logging(self, lines: &[&str]) -> Self {
        let log = Arc::new(Log::of_container(lines.iter().copied()));
        self.observing(Observation::Read {
            id: operator_log(),
            log,
        })
    }

    pub fn check_deeply(&self) -> Report {
        self.examine(|case| check(case, Depth::Deep))
    }
}

/// A deleted widget that `example.com/cleanup` holds.
pub fn held_widget() -> Fixture {
    Fixture::healthy().deleting(WIDGET, "example.com/cleanup")
}

/// Adds a running operator that only its role gives away.
pub fn with_operator(cluster: Fixture, verbs: &str) -> Fixture {
    cluster
        .deployed("ops/keeper")
        .set(OPERATOR, "spec: {template: {spec: {serviceAccountName: keeper}}}")
        .set("ServiceAccount/ops/keeper", "metadata: {}")
        .set("ClusterRole/keeper", &format!("rules: [{{apiGroups: [example.com], resources: [widgets], verbs: [{verbs}]}}]"))
        .set("ClusterRoleBinding/keeper", "roleRef: {kind: ClusterRole, name: keeper}, subjects: [{kind: ServiceAccount, namespace: ops, name: keeper}]")
}

/// A deleted widget whose operator runs, and may edit it.
pub fn stalled_widget() -> Fixture {
    with_operator(held_widget(), "update")
        .set("Pod/ops/keeper", "spec: {containers: [{name: main}]}")
}

pub fn operator_log() -> LogId {
    LogId::Container(ContainerLog {
        pod: ObjectId::new(kind::POD, "ops", "keeper"),
        container: "main".into(),
        run: ContainerRun::Current,
    })
}

/// The claim `shop/data`, bound to the volume `disk`.
pub fn bound_claim(policy: &str) -> Fixture {
    let source = "capacity: {storage: 5Gi}, csi: {driver: acme.csi.example.com}, claimRef: {namespace: shop, name: data, uid: data}";
    Fixture::healthy()
        .set("PersistentVolumeClaim/shop/data", "spec: {volumeName: disk}, status: {phase: Bound}")
        .set("PersistentVolumeClaim/shop/data", "metadata: {finalizers: [kubernetes.io/pvc-protection]}")
        .set(
            "PersistentVolume/disk",
            &format!("spec: {{persistentVolumeReclaimPolicy: {policy}, {source}}}, status: {{phase: Bound}}"),
        )
}

pub fn deleted_claim(policy: &str) -> Fixture {
    bound_claim(policy).deleting(
        "PersistentVolumeClaim/shop/data",
        "kubernetes.io/pvc-protection",
    )
}

/// An OpenShift machine on `node-a`, with its controller on `node-b`.
pub fn machine() -> Fixture {
    Fixture::healthy().deployed("machines/machine-api-controllers").set(
        MACHINE,
        "metadata: {finalizers: [machine.machine.openshift.io]}, status: {nodeRef: {name: node-a}}",
    )
}

pub fn deleted_machine() -> Fixture {
    machine().deleting(MACHINE, "machine.machine.openshift.io")
}

/// A Cluster API machine on `node-a`, whose controller reports this reason.
pub fn deleted_capi_machine(reason: &str) -> Fixture {
    let status = format!(
        "status: {{nodeRef: {{name: node-a}}, conditions: [{{type: Deleting, status: 'True', reason: {reason}}}]}}"
    );
    Fixture::healthy()
        .deployed("machines/capi-controller-manager")
        .deleting(CAPI_MACHINE, "machine.cluster.x-k8s.io")
        .set(CAPI_MACHINE, &status)
}

/// Adds the pod `shop/ledger` on `node-a`, under a budget that wants one healthy pod of this many.
pub fn with_budget(cluster: Fixture, expected: i32, allowed: i32) -> Fixture {
    let status = format!(
        "status: {{expectedPods: {expected}, desiredHealthy: 1, currentHealthy: 1, disruptionsAllowed: {allowed}}}"
    );
    let spec = "spec: {minAvailable: 1, selector: {matchLabels: {app: ledger}}}";
    cluster.running("shop/ledger", "node-a").set(
        "PodDisruptionBudget/shop/ledger",
        &format!("{spec}, {status}"),
    )
}

/// The StatefulSet `shop/db` with two pods, each with a claim whose volume is deleted with it.
pub fn database(when_scaled: &str) -> Fixture {
    let spec = format!(
        "spec: {{replicas: 2, selector: {{matchLabels: {{set: db}}}}, volumeClaimTemplates: [{{metadata: {{name: data}}}}], \
         persistentVolumeClaimRetentionPolicy: {{whenScaled: {when_scaled}}}}}, status: {{readyReplicas: 2}}"
    );
    (0..2).fold(Fixture::healthy().set("StatefulSet/shop/db", &spec), |cluster, n| {
        let (pod, bound) = (format!("Pod/shop/db-{n}"), "status: {phase: Bound}");
        let mount = format!("spec: {{volumes: [{{persistentVolumeClaim: {{claimName: data-db-{n}}}}}]}}");
        let claim = format!("claimRef: {{namespace: shop, name: data-db-{n}, uid: data-db-{n}}}");
        cluster
            .running(&format!("shop/db-{n}"), "node-a")
            .set(&pod, &format!("metadata: {{labels: {{set: db}}}}, {mount}"))
            .owned(&pod, &["apps/v1 StatefulSet db"])
            .set(
                &format!("PersistentVolumeClaim/shop/data-db-{n}"),
                &format!("metadata: {{finalizers: [kubernetes.io/pvc-protection]}}, spec: {{volumeName: pv-{n}}}, {bound}"),
            )
            .set(&format!("PersistentVolume/pv-{n}"), &format!("spec: {{persistentVolumeReclaimPolicy: Delete, {claim}}}, {bound}"))
    })
}
