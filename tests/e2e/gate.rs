//! `impact -f`, judged by what Helm then does, and as a gate.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::harness::{self, Product, Programs};

/// Each ConfigMap's name, the annotation in its template, and one that is added in the cluster.
const OBJECTS: [(&str, &str, Option<&str>); 6] = [
    ("plain", "note: none", None),
    ("kept", "helm.sh/resource-policy: keep", None),
    ("kept-in-capitals", "helm.sh/resource-policy: Keep", None),
    ("other-policy", "helm.sh/resource-policy: delete", None),
    ("kept-by-hand", "note: none", Some("keep")),
    ("hook", "helm.sh/hook: pre-install", None),
];

fn names(rows: &Value) -> BTreeSet<String> {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|it| it["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn helm_deletes_what_was_foreseen_in_an_uninstall_and_in_an_upgrade() {
    let Some(cluster) = harness::shared() else {
        return;
    };
    let helm = Product::at(Programs::tool("kubernetes-helm", "helm")).on(&cluster.plane);
    helm.write(
        "chart/Chart.yaml",
        "apiVersion: v2\nname: shop\nversion: 1.0.0",
    );
    let template = |(name, annotation, _): &(&str, &str, _)| {
        format!(
            "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  annotations:\n    {annotation}\n"
        )
    };
    helm.write(
        "chart/templates/old.yaml",
        format!(
            "{{{{ if not .Values.new }}}}\n{}{{{{ end }}}}",
            OBJECTS.iter().map(template).collect::<String>()
        ),
    );
    helm.write(
        "chart/templates/both.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: both}",
    );
    for is_upgrade in [false, true] {
        let (namespace, product) = (cluster.own_namespace(), cluster.product());
        let run = |line: &str| helm.run(&format!("{line} -n {namespace}")).exits(0).stdout;
        run("install shop ./chart");
        for (name, policy) in OBJECTS
            .iter()
            .filter_map(|(name, _, live)| Some((name, (*live)?)))
        {
            cluster.patch(
                &format!("configmap/{namespace}/{name}"),
                json!({"metadata": {"annotations": {"helm.sh/resource-policy": policy}}}),
            );
        }
        product.write("new.yaml", run("template shop ./chart --set new=true"));
        let keep = if is_upgrade { "--keep new.yaml" } else { "" };
        let line = format!("impact -f - {keep} --via helm -n {namespace} -o json");
        let foreseen = [run("get manifest shop"), run("template shop ./chart")]
            .map(|input| names(&product.run_with_input(&line, input).exits(0).json()["deleted"]));
        let present = || {
            names(
                &cluster
                    .list(&format!("configmaps/{namespace}"))
                    .iter()
                    .map(|it| it["metadata"].clone())
                    .collect(),
            )
        };
        let before = present();
        run(if is_upgrade {
            "upgrade shop ./chart --set new=true"
        } else {
            "uninstall shop"
        });
        let deleted = &before - &present();
        assert!(deleted.contains("plain") && !deleted.contains("kept"));
        assert_eq!(
            foreseen,
            [deleted.clone(), deleted],
            "upgrade: {is_upgrade}"
        );
    }
}

#[test]
fn a_gate_gives_the_same_answer_from_a_snapshot_and_never_passes_blind() {
    let Some(cluster) = harness::exclusive() else {
        return;
    };
    let (namespace, product) = (cluster.own_namespace(), cluster.product());
    let volume = cluster.bound_claim(&format!("{namespace}/data"), "Delete");
    let settings = format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: settings, namespace: {namespace}}}\n"
    );
    let claim = format!(
        "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {{name: data, namespace: {namespace}}}\n"
    );
    cluster.apply(&settings);
    product.write("old/settings.yaml", &settings);
    product.write("old/storage/claim.yml", &claim);
    product.run("snapshot now.unwedge").exits(0);
    for source in ["", "--from now.unwedge"] {
        let gate = |keep: &str| {
            product.run(&format!(
                "impact -f old --keep old/{keep} --fail-on data-loss,protected -o markdown {source}"
            ))
        };
        gate("storage").exits(0).says("The gate passed");
        gate("settings.yaml")
            .exits(1)
            .says("The gate failed on data-loss")
            .says(&volume);
    }
    product
        .run("impact -f old --keep old/storage --fail-on data-loss --from old")
        .exits(3);
    product
        .run_with_input("impact -f - --fail-on data-loss", "")
        .exits(2)
        .says("hold no object");
    assert!(product.writes().is_empty());
    product
        .kubeconfig(cluster.plane.kubeconfig("nobody"))
        .run("impact -f old --fail-on data-loss")
        .exits(3)
        .says("cannot tell");
}
