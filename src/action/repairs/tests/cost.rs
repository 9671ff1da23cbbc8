//! Which repairs let a stuck deletion destroy data, and which have nothing to do with it.

use super::{finalizing, gist, id, restoring, scale_up, with_claim};
use crate::action::plan::Intent;
use crate::diagnose::Repair;
use crate::diagnose::fixture::Fixture;
use crate::model::kind;

const DELETED_CLAIM: &str = "{id: PersistentVolumeClaim/shop/data, metadata: {deletionTimestamp: -5m, finalizers: [kubernetes.io/pvc-protection]}}";
const DELETED_SHOP: &str = "{id: Namespace/shop, metadata: {deletionTimestamp: -5m}}";
const OWNED: &str = "
    id: Widget.example.com/shop/orders
    metadata: {deletionTimestamp: -5m, finalizers: [example.com/cleanup]}
    ---
    id: PersistentVolumeClaim/shop/data
    metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: orders, uid: orders}]}";

/// What is asked for when this controller's binding is restored.
fn reviving(controller: &str, cluster: &Fixture) -> String {
    let binding = format!("ClusterRoleBinding/system:controller:{controller}");
    let gist = restoring(&cluster.clone().without(&binding), &binding);
    gist.split_once("; ")
        .map(|(_, asked)| asked.to_owned())
        .unwrap_or_default()
}

#[test]
fn only_a_controller_on_the_way_of_a_deletion_releases_it() {
    let cases = [
        (
            DELETED_CLAIM,
            "pvc-protection-controller",
            "confirm pv-data",
        ),
        (DELETED_CLAIM, "replicaset-controller", ""),
        (DELETED_CLAIM, "namespace-controller", ""),
        (DELETED_SHOP, "namespace-controller", "confirm pv-data"),
        (OWNED, "generic-garbage-collector", "confirm pv-data"),
        ("{id: Namespace/shop}", "pvc-protection-controller", ""),
    ];
    for (state, controller, asked) in cases {
        assert_eq!(
            reviving(controller, &with_claim().with(state)),
            asked,
            "{controller} with {state}"
        );
    }
}

#[test]
fn a_retained_volume_is_not_at_stake_and_an_unseen_one_may_be() {
    let retained = "{id: PersistentVolume/pv-data, spec: {persistentVolumeReclaimPolicy: Retain}}";
    let cluster = with_claim().with(DELETED_CLAIM);
    assert_eq!(
        reviving("pvc-protection-controller", &cluster.clone().with(retained)),
        ""
    );
    let asked = reviving("pvc-protection-controller", &cluster.forbidding(kind::PV));
    assert!(asked.starts_with("confirm "), "{asked}");
}

#[test]
fn a_claim_whose_owner_is_gone_awaits_the_collector() {
    let cluster = with_claim()
        .with(OWNED)
        .with("{id: Widget.example.com/shop/other}")
        .without("Widget.example.com/shop/orders");
    assert_eq!(
        reviving("generic-garbage-collector", &cluster),
        "confirm pv-data"
    );
}

#[test]
fn a_driver_that_comes_back_destroys_released_volumes() {
    let cluster = with_claim().without("PersistentVolumeClaim/shop/data").with(
        "
        {id: Deployment/shop/disks, spec: {replicas: 0, template: {spec: {containers: [{name: a, image: csi-provisioner}]}}}}
        ---
        {id: Deployment/shop/web, spec: {replicas: 0}}",
    );
    let scale = |name: &str| gist(&cluster, scale_up(name));
    assert_eq!(
        scale("Deployment/shop/disks"),
        "writes disks; confirm pv-data"
    );
    assert_eq!(scale("Deployment/shop/web"), "writes web");
}

#[test]
fn an_operator_that_comes_back_tears_down_what_was_deleted() {
    let cluster = Fixture::healthy().with(
        "
        {id: StatefulSet/argocd/argocd-application-controller, spec: {replicas: 0}}
        ---
        id: Application.argoproj.io/argocd/shop
        metadata: {deletionTimestamp: -5m, finalizers: [resources-finalizer.argocd.argoproj.io]}",
    );
    let scale = scale_up("StatefulSet/argocd/argocd-application-controller");
    assert_eq!(
        gist(&cluster, scale),
        "writes argocd-application-controller; confirm shop"
    );
}

#[test]
fn a_finished_pod_releases_the_claim_that_it_holds_or_owns_and_a_namespace_that_waits_for_it() {
    let pod = "{id: Pod/shop/job, spec: {nodeName: node-a}, status: {phase: Succeeded}}";
    let holds = "{id: Pod/shop/job, spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}}";
    let owns = "{id: PersistentVolumeClaim/shop/data, metadata: {ownerReferences: [{apiVersion: v1, kind: Pod, name: job, uid: job}]}}";
    let delete = |states: &[&str]| {
        let cluster = states
            .iter()
            .fold(with_claim().with(pod), |cluster, state| cluster.with(state));
        gist(&cluster, Repair::DeleteFinishedPod(id("Pod/shop/job")))
    };
    for states in [&[holds, DELETED_CLAIM][..], &[owns], &[DELETED_SHOP]] {
        assert_eq!(
            delete(states),
            "writes job; confirm job pv-data",
            "{states:?}"
        );
    }
    assert_eq!(
        [delete(&[holds]), delete(&[DELETED_CLAIM])],
        ["writes job; confirm job"; 2]
    );
    assert_eq!(
        delete(&["{id: Pod/shop/job, status: {phase: Running}}"]),
        "refused"
    );
}

#[test]
fn a_webhook_releases_only_what_it_is_asked_about() {
    let suspend = |resource: &str| {
        let gate = format!(
            "{{id: ValidatingWebhookConfiguration/gate, webhooks: [{{name: g, rules: [{{apiGroups: [''], operations: ['*'], resources: [{resource}]}}]}}]}}"
        );
        let repair = Repair::SuspendWebhook {
            configuration: id("ValidatingWebhookConfiguration/gate"),
            webhook: "g".into(),
        };
        gist(&with_claim().with(DELETED_SHOP).with(&gate), repair)
    };
    assert_eq!(
        suspend("persistentvolumeclaims"),
        "writes gate; confirm gate pv-data"
    );
    assert_eq!(suspend("secrets"), "writes gate; confirm gate");
}

#[test]
fn the_last_finalizer_of_an_owner_is_not_removed_while_its_claim_would_go_with_it() {
    let finalize = |cluster: Fixture| {
        gist(
            &cluster,
            finalizing("Widget.example.com/shop/orders", "example.com/cleanup"),
        )
    };
    let cluster = with_claim().with(OWNED);
    assert_eq!(
        finalize(cluster.clone()),
        "writes orders; confirm orders; guard data-loss"
    );
    assert_eq!(
        finalize(cluster.clone().forbidding(kind::PV)),
        "writes orders; confirm orders pv-data; guard unseen"
    );
    let two = "{id: Widget.example.com/shop/orders, metadata: {finalizers: [example.com/cleanup, example.com/audit]}}";
    assert_eq!(
        finalize(cluster.with(two)),
        "writes orders; confirm orders pv-data"
    );
}

#[test]
fn a_claim_or_its_volume_is_not_finalized_under_a_running_pod() {
    let cluster = with_claim().with(DELETED_CLAIM).with(
        "
        {id: Pod/shop/db, spec: {nodeName: node-a, volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}, status: {phase: Running}}
        ---
        {id: PersistentVolume/pv-data, metadata: {deletionTimestamp: -5m, finalizers: [kubernetes.io/pv-protection]}}",
    );
    for object in [
        "PersistentVolumeClaim/shop/data",
        "PersistentVolume/pv-data",
    ] {
        let gist = gist(&cluster, Intent::Finalize(id(object)));
        assert!(gist.contains("guard data-in-use"), "{gist}");
    }
}

#[test]
fn keeping_the_data_is_not_offered_as_the_proper_fix() {
    let binding = "ClusterRoleBinding/system:controller:pvc-protection-controller";
    let finalize = finalizing(
        "PersistentVolumeClaim/shop/data",
        "kubernetes.io/pvc-protection",
    );
    let draft = super::draft(&with_claim().with(DELETED_CLAIM).without(binding), finalize);
    let notes = format!("{:?}", draft.notes);
    assert!(
        notes.contains("Recommended fix for") && !notes.contains("To keep"),
        "{notes}"
    );
    assert!(
        notes.contains("The recommended fix also has a risk"),
        "{notes}"
    );
}
