//! The guards of the smaller actions.

use super::{draft, gist, id, scale_up, with_claim};
use crate::diagnose::Repair;
use crate::diagnose::fixture::Fixture;
use crate::model::{Answer, Probe, ProbeOutcome, Question};

#[test]
fn only_a_silent_node_is_marked_out_of_service_and_a_person_is_asked() {
    let mark = || Repair::MarkOutOfService(id("Node/node-a"));
    assert_eq!(
        gist(&Fixture::healthy(), mark()),
        "writes node-a; confirm node-a; guard node-alive"
    );
    let silent =
        Fixture::healthy().with("{id: Lease/kube-node-lease/node-a, spec: {renewTime: -48h}}");
    assert_eq!(gist(&silent, mark()), "writes node-a; confirm node-a");
    let why = &draft(&silent, mark()).confirmations[0].why;
    assert!(why.starts_with("Is node-a powered off?"));
}

#[test]
fn an_api_is_deleted_only_once_its_service_is_gone() {
    let cluster = Fixture::healthy()
        .with("{id: APIService/v1.a.example, spec: {service: {namespace: shop, name: api}}}");
    let delete = || Repair::DeleteApiService(id("APIService/v1.a.example"));
    assert_eq!(
        gist(&cluster, delete()),
        "writes v1.a.example; confirm v1.a.example"
    );
    assert_eq!(
        gist(&cluster.with("{id: Service/shop/api}"), delete()),
        "refused"
    );
}

#[test]
fn the_hook_that_guards_etcd_has_a_guard_of_its_own() {
    let hooks = "{preDrain: [{name: Audit}, {name: EtcdQuorumOperator}]}";
    let cluster = Fixture::healthy().with(&format!(
        "{{id: Machine/shop/m, metadata: {{deletionTimestamp: -1h}}, spec: {{lifecycleHooks: {hooks}}}}}"
    ));
    let remove = |hook: &str| {
        let (machine, hook) = (id("Machine/shop/m"), hook.into());
        gist(&cluster, Repair::RemoveHook { machine, hook })
    };
    assert_eq!(
        [remove("Audit"), remove("EtcdQuorumOperator")],
        [
            "writes m; confirm m",
            "writes m; confirm m; guard etcd-hook"
        ]
    );
}

#[test]
fn a_webhook_is_not_put_back_while_its_backend_is_down() {
    let cluster = Fixture::healthy().with(
        r#"
        id: ValidatingWebhookConfiguration/gate
        metadata: {annotations: {unwedge/put-back: '{"version":1,"items":[{"what":"suspension","webhook":"g"}]}'}}
        webhooks: [{name: g, failurePolicy: Ignore, clientConfig: {service: {namespace: shop, name: gate}}}]
        ---
        {id: Service/shop/gate, spec: {selector: {app: gate}}}
        "#,
    );
    let put_back = || Repair::PutBack(id("ValidatingWebhookConfiguration/gate"));
    assert_eq!(
        gist(&cluster, put_back()),
        "writes gate; guard backend-down"
    );
    let pod = "{id: Pod/shop/gate, metadata: {labels: {app: gate}}, spec: {nodeName: node-a}, status: {conditions: [{type: Ready, status: 'True'}]}}";
    let ready = cluster.with(pod);
    assert_eq!(gist(&ready, put_back()), "writes gate; guard backend-down");
    let called = Question::Probe(Probe::Webhook {
        name: "g".into(),
        trials: Vec::new(),
    });
    let answering = ready.answering(called, Answer::Probe(ProbeOutcome::Admitted));
    assert_eq!(gist(&answering, put_back()), "writes gate");
}

#[test]
fn what_is_on_its_way_out_is_not_protected() {
    let protect = || Repair::Protect(id("PersistentVolumeClaim/shop/data"));
    assert_eq!(
        gist(&with_claim(), protect()),
        "writes unwedge-protect data shop pv-data"
    );
    for leaving in ["Namespace/shop", "PersistentVolumeClaim/shop/data"] {
        let cluster = with_claim().with(&format!(
            "{{id: {leaving}, metadata: {{deletionTimestamp: -1m}}}}"
        ));
        assert_eq!(gist(&cluster, protect()), "refused");
    }
}

#[test]
fn protecting_a_machine_names_what_stalls_and_opts_out_where_it_can() {
    let cluster = Fixture::healthy().with(
        "
        id: Machine.cluster.x-k8s.io/shop/m
        metadata: {ownerReferences: [{apiVersion: cluster.x-k8s.io/v1, kind: MachineSet, name: set, uid: set, controller: true}]}
        ---
        {id: MachineSet.cluster.x-k8s.io/shop/set}
        ---
        {id: MachineHealthCheck.cluster.x-k8s.io/shop/check}",
    );
    let draft = draft(
        &cluster,
        Repair::Protect(id("Machine.cluster.x-k8s.io/shop/m")),
    );
    let said = |text: &str| draft.notes.iter().any(|note| note.text.contains(text));
    assert!(
        said("MachineSet set gets stuck") && said("MachineHealthCheck check"),
        "{:?}",
        draft.notes
    );
    let mut paths = draft
        .changes
        .iter()
        .flat_map(|change| change.edits())
        .map(|(path, _)| path.to_string());
    assert!(paths.any(|path| path.contains("skip-remediation")));
}

#[test]
fn a_plan_names_the_tool_that_would_revert_it() {
    let managed = "{id: Deployment/shop/web, metadata: {labels: {argocd.argoproj.io/instance: shop}}, spec: {replicas: 0}}";
    let draft = draft(
        &Fixture::healthy().with(managed),
        scale_up("Deployment/shop/web"),
    );
    let mut notes = draft.notes.iter().map(|note| &note.text);
    assert!(notes.any(|text| text.starts_with("Argo CD (application shop) manages")));
}
