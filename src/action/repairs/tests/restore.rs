//! What `restore` takes to be missing, and what it will not make up.

use super::{draft, gist, id, restoring};
use crate::action::plan::Intent;
use crate::diagnose::Repair;
use crate::diagnose::fixture::Fixture;
use crate::model::{Answer, Question, ServerVersion, kind};

const ROLE: &str = "ClusterRole/system:controller:job-controller";
const BINDING: &str = "ClusterRoleBinding/system:controller:job-controller";

#[test]
fn a_healthy_cluster_needs_nothing_and_an_applications_account_must_be_named() {
    let cluster = Fixture::healthy()
        .with("{id: Deployment/shop/web, spec: {template: {spec: {serviceAccountName: web}}}}");
    assert_eq!(gist(&cluster, Intent::RestoreSystem), "");
    let restore = |object| restoring(&cluster, object);
    assert_eq!(restore("ServiceAccount/shop/web"), "writes web");
    assert_eq!(restore("ServiceAccount/absent/web"), "refused");
    assert_eq!(restore("ConfigMap/shop/settings"), "refused");
}

#[test]
fn a_role_of_an_earlier_version_needs_confirming() {
    let cluster = Fixture::healthy().without(ROLE);
    assert_eq!(
        gist(&cluster, Intent::RestoreSystem),
        "writes system:controller:job-controller"
    );
    let on = |version: &str| {
        let version = Answer::Version(ServerVersion {
            git_version: version.into(),
        });
        gist(
            &cluster.clone().answering(Question::Version, version),
            Intent::RestoreSystem,
        )
    };
    assert!(
        on("v1.37.1").contains("system:controller:job-controller")
            && !on("v1.37.1").contains("confirm")
    );
    assert!(on("v1.99.0").ends_with("confirm system:controller:job-controller"));
    assert_eq!(on("v1.20.0"), "refused");
}

#[test]
fn a_binding_is_not_restored_to_a_role_that_has_gained_a_wildcard() {
    let widened =
        format!("{{id: '{ROLE}', rules: [{{apiGroups: ['*'], resources: ['*'], verbs: ['*']}}]}}");
    let gist = restoring(&Fixture::healthy().without(BINDING).with(&widened), BINDING);
    assert!(gist.ends_with("guard wildcard"), "{gist}");
}

#[test]
fn a_binding_that_only_has_a_known_name_is_not_trusted() {
    let account = "ServiceAccount/kube-system/job-controller";
    assert_eq!(
        restoring(&Fixture::healthy(), account),
        "writes job-controller"
    );
    let cluster = Fixture::healthy().with(&format!(
        "{{id: '{BINDING}', roleRef: {{name: cluster-admin}}}}"
    ));
    assert_eq!(
        restoring(&cluster, account),
        "writes job-controller; confirm job-controller"
    );
    let notes = draft(&cluster, Repair::Restore(id(account))).notes;
    assert!(notes[0].text.contains("cluster-admin"));
}

#[test]
fn grants_that_are_unseen_need_the_accounts_name() {
    let cluster = Fixture::healthy()
        .without("ServiceAccount/kube-system/coredns")
        .forbidding(kind::ROLE_BINDING);
    assert_eq!(
        restoring(&cluster, "ServiceAccount/kube-system/coredns"),
        "writes coredns; confirm coredns"
    );
}

#[test]
fn an_aggregated_role_is_restored_by_way_of_its_feeders() {
    const FEEDER: &str = "ClusterRole/system:aggregate-to-view";
    let admin = |cluster: &Fixture| restoring(cluster, "ClusterRole/admin");
    let edited =
        |name: &str, fields: &str| Fixture::healthy().with(&format!("{{id: '{name}', {fields}}}"));
    let unfed = Fixture::healthy().without(FEEDER);
    assert_eq!(admin(&unfed), "writes system:aggregate-to-view");
    assert_eq!(
        admin(&unfed.without("ClusterRole/view")),
        "writes view system:aggregate-to-view"
    );
    assert_eq!(
        admin(&edited(FEEDER, "metadata: {labels: null}")),
        "writes system:aggregate-to-view"
    );
    assert_eq!(
        admin(&edited(FEEDER, "rules: []")),
        "writes unwedge:delta:system:aggregate-to-view"
    );
    assert_eq!(
        admin(&edited("ClusterRole/view", "aggregationRule: null")),
        "writes view; confirm view"
    );
    // No controller has run here, so the feeders are whole and nothing has been copied.
    assert_eq!(admin(&Fixture::healthy()), "refused");
    let unfed = edited(
        ROLE,
        "rules: [], aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}",
    );
    assert_eq!(restoring(&unfed, ROLE), "refused");
}
