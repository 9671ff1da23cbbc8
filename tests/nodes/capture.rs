//! Saves what the product saw. With `UNWEDGE_RECORD` set, that replaces the fixtures and the demos.

use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::{Product, Running};
use crate::rig::Cluster;
use crate::scrub;

const REAL: &str = "Recorded on a real kubeadm cluster. Its two nodes were namespaces of one machine, and its network plugin a script.";

pub fn fixture(name: &str) -> PathBuf {
    in_repository("tests/fixtures/nodes", name)
}

pub fn snapshot(product: &Product, name: &str, flags: &str) -> PathBuf {
    product
        .run(&format!("snapshot snapshot --timeout 60s {flags}"))
        .exits(0);
    keep(&product.path("snapshot"), &fixture(name), "snapshots")
}

/// A recording for `unwedge demo`.
pub struct Demo {
    name: &'static str,
    recorder: Running,
    product: Product,
}

impl Demo {
    pub fn roll(cluster: &Cluster, name: &'static str, story: &str) -> Self {
        let product = cluster.product();
        let notes = shlex::try_join(["--note", story, "--note", REAL]).unwrap();
        let mut recorder = product.spawn(&format!("record take {notes}"));
        recorder.wait_for("Recording");
        Self {
            name,
            recorder,
            product,
        }
    }

    /// Stops once the recorder has reported this root.
    pub fn cut_after(mut self, root: &str) -> PathBuf {
        self.recorder.wait_for(root);
        self.recorder.signal("INT");
        self.recorder.finish().exits(0);
        let demo = in_repository("assets/demos", self.name);
        keep(&self.product.path("take"), &demo, "recordings")
    }
}

/// Returns a scrubbed copy that outlives the run.
fn keep(raw: &Path, tracked: &Path, folder: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(folder);
    fs::create_dir_all(&folder).unwrap();
    let kept = folder.join(tracked.file_name().expect("a file"));
    scrub::copy(raw, &kept);
    eprintln!("Saved {}", kept.display());
    if std::env::var_os("UNWEDGE_RECORD").is_some() {
        fs::copy(&kept, tracked).unwrap();
    }
    kept
}

fn in_repository(folder: &str, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("{folder}/{name}.unwedge"))
}
