//! A healthy fixture as the baseline of a damaged one.

use super::*;
use crate::diagnose::fixture::{Fixture, KNOWLEDGE, NOW};
use crate::diagnose::knowledge::Knowledge;
use crate::diagnose::questions::check::check;
use crate::diagnose::vocabulary::{Depth, Report};
use crate::model::Inquiry;

fn compared(before: &Fixture, now: &Fixture) -> Report {
    let baseline = Baseline {
        name: "good".into(),
        at: NOW,
        snapshot: before.snapshot(),
    };
    let knowledge = Knowledge {
        baseline: Some(baseline),
        ..KNOWLEDGE.clone()
    };
    let snapshot = now.snapshot();
    check(
        &Case::open(&Inquiry::new(&snapshot, NOW), &knowledge),
        Depth::Watched,
    )
}

fn differences(before: &Fixture, now: &Fixture) -> Vec<String> {
    compared(before, now)
        .baseline
        .unwrap()
        .differences
        .iter()
        .map(ToString::to_string)
        .collect()
}

const BINDING: &str = "ClusterRoleBinding/system:controller:replicaset-controller";

fn with_rules(rules: &str) -> Fixture {
    Fixture::healthy().with(&format!("id: ClusterRole/operator\nrules: {rules}"))
}

#[test]
fn an_unchanged_cluster_has_no_differences() {
    assert_eq!(
        differences(&Fixture::healthy(), &Fixture::healthy()),
        [""; 0]
    );
}

#[test]
fn a_difference_is_evidence_on_the_finding_that_it_explains() {
    let report = compared(&Fixture::healthy(), &Fixture::healthy().without(BINDING));
    assert!(
        report.says("ClusterRoleBinding system:controller:replicaset-controller no longer exists.")
    );
}

#[test]
fn roles_are_compared_by_what_they_allow() {
    let before = with_rules("[{apiGroups: [''], resources: [pods, nodes], verbs: [get, create]}]");
    let split = "{apiGroups: [''], resources: [nodes], verbs: [create, get]}, {apiGroups: [''], resources: [pods], verbs: [get";
    assert_eq!(
        differences(&before, &with_rules(&format!("[{split}, create]}}]"))),
        [""; 0]
    );
    assert_eq!(
        differences(&before, &with_rules(&format!("[{split}, delete]}}]"))),
        ["ClusterRole operator lost create on pods; gained delete on pods"]
    );
}

#[test]
fn what_has_gone_comes_before_what_changed_or_is_new() {
    let now = Fixture::healthy().without(BINDING).with(
        "id: Deployment/kube-system/coredns\nspec: {replicas: 0}\n---\nid: ValidatingWebhookConfiguration/gate\n\
         ---\nid: ServiceAccount/shop/new",
    );
    assert_eq!(
        differences(&Fixture::healthy(), &now),
        [
            "ClusterRoleBinding system:controller:replicaset-controller no longer exists",
            "Deployment kube-system/coredns changed replicas from 2 to 0",
            "ValidatingWebhookConfiguration gate is new",
        ]
    );
}

#[test]
fn what_is_unseen_on_either_side_is_no_difference() {
    let blind = Fixture::healthy()
        .forbidding(kind::CLUSTER_ROLE_BINDING)
        .forbidding(kind::VALIDATING_WEBHOOKS);
    let sighted = Fixture::healthy().with("id: ValidatingWebhookConfiguration/gate");
    assert_eq!(differences(&sighted, &blind), [""; 0]);
    assert_eq!(differences(&blind, &sighted), [""; 0]);
}

#[test]
fn a_baseline_of_another_cluster_is_named_as_such() {
    let other = Fixture::healthy().with("id: Namespace/kube-system\nmetadata: {uid: other}");
    let comparison = compared(&other, &Fixture::healthy()).baseline.unwrap();
    assert!(comparison.is_of_another_cluster && comparison.differences.is_empty());
}
