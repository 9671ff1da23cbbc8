//! Reading a must-gather, beside unpacking it.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use crate::sheet::{Figure::*, row, row_with_limit};
use crate::{Stage, process, projects};

pub fn measure(stage: &Stage) {
    let product = stage.product();
    for log_kib in [256, 1024] {
        let archive = product.path("must-gather.tar.gz");
        let mib = write(stage, &archive, log_kib) >> 20;
        let unpack = process::median_of(3, || {
            let folder = tempfile::tempdir().expect("a temporary folder");
            let mut tar = Command::new("tar");
            tar.arg("-xf").arg(&archive).current_dir(&folder);
            process::run([tar], 0)
        });
        let check = process::median_of(3, || {
            process::run([product.command("check --from must-gather.tar.gz")], 1)
        });
        row_with_limit(
            &format!("`check --from` a must-gather of {mib} MiB"),
            Time(check.time),
            Time(unpack.time.mul_f64(1.5)),
        );
        row(
            "Its memory, and the time that `tar` takes",
            &[Mebibytes(check.peak_mib), Time(unpack.time)],
        );
    }
}

/// Half of the projects, the crashing one among them, with a log for each pod. Returns the unpacked size.
fn write(stage: &Stage, path: &Path, log_kib: usize) -> usize {
    let packed = GzEncoder::new(File::create(path).expect("a new file"), Compression::fast());
    let (mut archive, mut size) = (tar::Builder::new(packed), 0);
    let mut add = |path: String, content: &[u8]| {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        archive
            .append_data(
                &mut header,
                format!("must-gather/namespaces/{path}"),
                content,
            )
            .expect("room on the disk");
        size += content.len();
    };
    let yaml =
        |value: &serde_json::Value| serde_saphyr::to_string(value).expect("YAML").into_bytes();
    let log = log(log_kib << 10);
    for name in (stage.projects / 2..stage.projects).map(projects::name) {
        let mut pods = stage.plane.api.list(&format!("pods/{name}"));
        for pod in &mut pods {
            (pod["apiVersion"], pod["kind"]) = ("v1".into(), "Pod".into());
            let folder = format!(
                "{name}/pods/{}",
                pod["metadata"]["name"].as_str().expect("a name")
            );
            add(format!("{folder}/pod.yaml"), &yaml(pod));
            add(format!("{folder}/web/web/logs/current.log"), &log);
        }
        add(
            format!("{name}/core/pods.yaml"),
            &yaml(&json!({"apiVersion": "v1", "items": pods, "kind": "PodList"})),
        );
    }
    archive
        .into_inner()
        .and_then(GzEncoder::finish)
        .expect("room on the disk");
    size
}

fn log(bytes: usize) -> Vec<u8> {
    let mut log = Vec::new();
    while log.len() < bytes {
        let id = (log.len() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let line = format!(
            "handler.go:88] \"Served a request\" verb=\"GET\" path=\"/orders/{}\" trace=\"{id:x}\" status=200",
            id % 9973
        );
        writeln!(
            log,
            "2026-03-01T10:00:00.{:09}Z I0301 10:00:00.000000 1 {line}",
            log.len()
        )
        .expect("memory can be written");
    }
    log
}
