//! Why a file cannot be read.

use std::io;
use std::path::Path;

use super::limits::Limit;
use crate::model::Text;

#[derive(Debug, thiserror::Error)]
#[error("cannot read {name}: {fault}")]
pub struct FileError {
    name: Text,
    fault: FileFault,
}

impl FileError {
    pub(super) fn new(path: &Path, fault: impl Into<FileFault>) -> Self {
        Self {
            name: display_name(path),
            fault: fault.into(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum FileFault {
    #[error("{}", Text::new(&.0.to_string()))]
    Io(#[from] io::Error),
    #[error(transparent)]
    Limit(#[from] Limit),
    #[error(
        "it is a recording in format {found}, and this release reads up to format {known}. \
         Upgrade unwedge: the file was written by {writer}."
    )]
    NewerFormat {
        found: u64,
        known: u64,
        writer: Text,
    },
    #[error("the recording ends before its first observation")]
    EmptyRecording,
    #[error(
        "{0}. Give a snapshot or recording of unwedge, a must-gather, a support bundle, \
         a cluster-info dump, or the output of `kubectl get -o yaml`."
    )]
    NoObjects(Text),
    #[error(transparent)]
    Lookalike(#[from] Lookalike),

    #[error(
        "it has no line of the kubelet, a container runtime, etcd, k3s, RKE2, k0s or MicroShift. \
         Give the output of `journalctl -b`, run as root on the node."
    )]
    NoNodeProgram,
    #[error("{0}")]
    Manifest(Text),
    #[error(
        "these manifests are not rendered yet. Pipe the output of `{0}` into `unwedge impact -f -`."
    )]
    Unrendered(&'static str),
}

const SAVE_OBJECTS: &str = "Run `kubectl cluster-info dump -A > dump.txt`, or the same `kubectl get` with `-o yaml`, and give that file.";

/// What people attach in the place of a dump.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Lookalike {
    #[error(
        "it is a table from `kubectl get`, which leaves out what a diagnosis needs. {SAVE_OBJECTS}"
    )]
    Table,
    #[error("it is the output of `kubectl describe`, which has no fixed form. {SAVE_OBJECTS}")]
    Description,
    #[error("it is a node's journal. Give it with --journal, and not with --from.")]
    Journal,
}

pub(super) fn display_name(path: &Path) -> Text {
    if path == "-" {
        "standard input".into()
    } else {
        path.display().to_string().into()
    }
}
