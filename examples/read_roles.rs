//! Writes `assets/roles/VERSION.json`: the roles and bindings that a new API server gives itself.
//!
//! `cargo run --example read_roles [VERSION...]`

#[path = "../tests/harness/mod.rs"]
pub mod harness;

use std::path::Path;

use serde_json::{Value, json};

use harness::{ControlPlane, Part, Programs};

const VERSIONS: [&str; 6] = ["1.29", "1.30", "1.31", "1.32", "1.33", "1.34"];
const KINDS: [&str; 4] = ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut versions: Vec<String> = std::env::args().skip(1).collect();
    if versions.is_empty() {
        versions = VERSIONS.map(String::from).into();
    }
    for version in versions {
        let programs =
            Programs::install(&version).ok_or("this needs micromamba, mamba or conda")?;
        let plane = ControlPlane::new(&programs);
        // No controller manager, which would fill in the aggregated roles.
        plane.start(Part::Etcd);
        plane.start(Part::ApiServer);

        let lines: Vec<String> = KINDS
            .iter()
            .flat_map(|kind| definitions(&plane, kind))
            .collect();
        let file = format!("assets/roles/{version}.json");
        std::fs::write(
            Path::new(env!("CARGO_MANIFEST_DIR")).join(&file),
            format!("[\n{}\n]\n", lines.join(",\n")),
        )?;
        let server = plane.api.request("GET", "/version", None)?;
        println!(
            "{file}: {} objects from {}",
            lines.len(),
            server["gitVersion"]
        );
    }
    Ok(())
}

/// One line for each object of the kind, without the metadata that differs between clusters.
fn definitions(plane: &ControlPlane, kind: &str) -> Vec<String> {
    let mut objects = plane.api.list(kind);
    objects.sort_by_key(|object| {
        ["namespace", "name"].map(|field| object["metadata"][field].as_str().map(String::from))
    });
    let line = |object: &Value| {
        let mut kept = pick(object, &["rules", "aggregationRule", "roleRef", "subjects"]);
        kept["apiVersion"] = json!("rbac.authorization.k8s.io/v1");
        kept["kind"] = json!(kind);
        kept["metadata"] = pick(
            &object["metadata"],
            &["name", "namespace", "labels", "annotations"],
        );
        kept.to_string()
    };
    objects.iter().map(line).collect()
}

fn pick(object: &Value, fields: &[&str]) -> Value {
    fields
        .iter()
        .filter(|field| !object[field].is_null())
        .map(|&field| (field, object[field].clone()))
        .collect()
}
