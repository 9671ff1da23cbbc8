//! Small dumps in each layout and archive format, read through `open_file`.

mod bad_input;
mod layouts;

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::logs::DumpLogs;
use crate::model::{Inquiry, Kind, Known, ObjectId, Snapshot, kind};
use crate::source::file::open_file;
use crate::source::limits::LoadProgress;

type Files = Vec<(String, String)>;

struct Opened {
    snapshot: Snapshot,
    at: Timestamp,
    logs: DumpLogs,
    _folder: TempDir,
}

impl Opened {
    fn inquiry(&self) -> Inquiry<'_> {
        Inquiry::new(&self.snapshot, self.at)
    }

    fn knows(&self, kind: Kind, path: &str) -> &'static str {
        let (namespace, name) = path.split_once('/').unwrap_or(("", path));
        match self.inquiry().object(&ObjectId::new(kind, namespace, name)) {
            Known::Present(_) => "present",
            Known::Absent => "absent",
            Known::Unseen(_) => "unseen",
        }
    }

    fn remarks(&self) -> String {
        self.snapshot.origin.remarks.join("\n")
    }

    #[track_caller]
    fn assert_remarks(&self, words: &str) {
        assert!(self.remarks().contains(words), "{}", self.remarks());
    }

    fn log(&self, namespace: &str, pod: &str) -> Vec<String> {
        let pod = ObjectId::new(kind::POD, namespace, pod);
        let logs: Vec<_> = self.logs.of(&pod).cloned().collect();
        let tails = self.logs.read(&logs, 100).unwrap();
        tails.values().map(|lines| lines.join("|")).collect()
    }
}

fn open(prepare: impl FnOnce(&PathBuf)) -> Result<Opened, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("dump");
    prepare(&path);
    let capture =
        open_file(&path, &LoadProgress::default(), &[]).map_err(|error| error.to_string())?;
    Ok(Opened {
        at: capture.observations[0].at,
        snapshot: capture.observations.into_iter().collect(),
        logs: capture.logs,
        _folder: folder,
    })
}

fn open_bytes(bytes: impl AsRef<[u8]>) -> Result<Opened, String> {
    open(|path| fs::write(path, bytes).unwrap())
}

fn open_folder(files: &Files) -> Opened {
    let write = |root: &PathBuf| {
        for (path, content) in files {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), content).unwrap();
        }
    };
    open(write).unwrap()
}

fn files<const N: usize>(pairs: [(&str, String); N]) -> Files {
    pairs
        .into_iter()
        .map(|(path, content)| (path.to_owned(), content))
        .collect()
}

fn under<const N: usize>(folder: &str, pairs: [(&str, String); N]) -> Files {
    Vec::from(pairs.map(|(path, content)| (format!("{folder}/{path}"), content)))
}

fn object(kind: &str, path: &str) -> Value {
    let (namespace, name) = path.split_once('/').unwrap_or(("", path));
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"namespace": namespace, "name": name}})
}

/// `{kind}List`, or with no kind the `List` of `kubectl get`. Its keys sort as kubectl's do.
fn list(kind: &str, items: &[Value]) -> Value {
    let group = if kind.ends_with("Set") || kind == "Deployment" {
        "apps/"
    } else {
        ""
    };
    json!({"apiVersion": format!("{group}v1"), "items": items, "kind": format!("{kind}List"), "metadata": {}})
}

fn untyped(path: &str) -> Value {
    json!({"metadata": object("", path)["metadata"]})
}

fn yaml(value: &Value) -> String {
    serde_saphyr::to_string(value).unwrap()
}

fn pretty(value: &Value) -> String {
    format!("{value:#}\n")
}

fn must_gather() -> Files {
    let mut pod = object("Pod", "dns/dns-1");
    pod["spec"] = json!({"nodeName": "a"});
    let times = "2024-05-01 12:00:00.5 +0200 CEST m=+1.6\n2024-05-01 12:02:00 +0200 CEST m=+121\n";
    let node = yaml(&object("Node", "a"));
    let account = yaml(&object("ServiceAccount", "dns/dns"));
    let log = "ready\n\u{1b}[2Jserving\n";
    let cluster = [
        ("timestamp", times.into()),
        ("image/version", "openshift/must-gather\n4.15\n".into()),
        ("image/cluster-scoped-resources/core/nodes/a.yaml", node),
    ];
    let dns = [
        ("dns.yaml", yaml(&object("Namespace", "dns"))),
        ("core/pods.yaml", yaml(&list("Pod", &[pod.clone()]))),
        ("core/serviceaccounts/dns.yaml", account),
        ("pods/dns-1/dns-1.yaml", yaml(&pod)),
        ("pods/dns-1/dns/dns/logs/current.log", log.into()),
        ("pods/dns-1/dns/dns/logs/previous.log", String::new()),
    ];
    [files(cluster), under("image/namespaces/dns", dns)].concat()
}

/// Sets the names directly, so that they can be such as `tar` would refuse to write.
fn tar(files: &Files) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content) in files {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Written as to a pipe, which is the harder form to read.
fn zip(files: &Files) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new_stream(Vec::new());
    for (path, content) in files {
        archive
            .start_file(path, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
