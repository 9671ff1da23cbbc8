//! Container images without a registry. They are all but empty, as every container has the node's `/usr`.

use std::fs::File;
use std::path::Path;

use serde_json::{Value, json};

use super::disk;
use super::shell::{self, command, run, words};

/// For a test's own pods. It has what the machine has in `/usr`, with `busybox` and `kubectl`.
const TOOLS: &str = "registry.example/tools:1";
const PAUSE: &str = "registry.example/pause:1";

/// Writes an archive, in the format of `docker save`, of all that the kubeadm configuration needs.
pub fn build(archive: &Path, kubeadm: &Path, config: &Path) {
    let workshop = tempfile::tempdir_in(archive.parent().expect("a folder")).unwrap();
    let (root, parts) = (workshop.path().join("root"), workshop.path().join("parts"));
    disk::lay_out_root(&root);
    // The runtime lends nothing to a sandbox.
    shell::copy("/usr/bin/busybox", root.join("busybox"));
    let layer = parts.join("layer.tar");
    std::fs::create_dir(&parts).unwrap();
    pack(&root, &layer);
    let digest = format!(
        "sha256:{}",
        &run(command(&words("sha256sum")).arg(layer))[..64]
    );

    let listed = run(std::process::Command::new(kubeadm)
        .args(words("config images list --config"))
        .arg(config));
    let mut manifest = Vec::new();
    for (index, name) in listed.lines().chain([TOOLS, PAUSE]).enumerate() {
        let file = format!("{index}.json");
        shell::write(parts.join(&file), configuration(name, &digest).to_string());
        manifest.push(json!({"RepoTags": [name], "Config": file, "Layers": ["layer.tar"]}));
    }
    shell::write(parts.join("manifest.json"), json!(manifest).to_string());
    pack(&parts, archive);
}

fn configuration(name: &str, layer: &str) -> Value {
    // The other pods name their command.
    let entrypoint = match name {
        PAUSE => json!(["/busybox", "sleep", "1000d"]),
        _ if name.contains("/coredns:") => json!(["coredns"]),
        _ => Value::Null,
    };
    json!({
        "os": "linux",
        "architecture": "amd64",
        // Images that were alike would be one, and a pod's status would give any of its names.
        "comment": name,
        "rootfs": {"type": "layers", "diff_ids": [layer]},
        "config": {"Entrypoint": entrypoint, "Env": [format!("PATH={}", shell::PATH)]},
    })
}

fn pack(folder: &Path, archive: &Path) {
    let mut builder = tar::Builder::new(File::create(archive).unwrap());
    builder.follow_symlinks(false);
    builder.append_dir_all("", folder).unwrap();
    builder.finish().unwrap();
}
