//! Writes a recording so that a failure costs neither an earlier file nor what was flushed.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;
use tempfile::{NamedTempFile, TempPath};

use super::wire::{FORMAT, Header, RecordingLine, VERSION};
use crate::model::{Answer, Discovery, Observation, Timed};

pub struct Recorder {
    out: BufWriter<GzEncoder<File>>,
    /// Until the first flush it is a temporary file beside its destination, removed if this is dropped.
    partial: Option<PartialFile>,
    /// Supplies each object's `apiVersion`.
    discovery: Arc<Discovery>,
}

/// What becomes of a file that is at the destination already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    /// It stays, and the recorder fails with `AlreadyExists`.
    Keep,
    Replace,
}

struct PartialFile {
    path: TempPath,
    destination: PathBuf,
    existing: Existing,
}

/// Whether the path is `-`, or another name of standard output such as `/dev/stdout`.
pub fn is_stdout(path: &Path) -> bool {
    let identity = |it: fs::Metadata| (it.dev(), it.ino());
    let stdout = io::stdout()
        .as_fd()
        .try_clone_to_owned()
        .and_then(|it| File::from(it).metadata());
    path == "-"
        || path
            .metadata()
            .is_ok_and(|it| stdout.is_ok_and(|stdout| identity(stdout) == identity(it)))
}

/// Renaming over a pipe, a device or the name of a descriptor would replace that, and not write to it.
fn is_stream(path: &Path) -> bool {
    let is_descriptor = path == "/dev/stderr"
        || ["/dev/fd", "/proc/self/fd"]
            .iter()
            .any(|it| path.starts_with(it));
    is_descriptor || path.metadata().is_ok_and(|it| !it.is_file())
}

impl Recorder {
    /// What is at `path` stays as it is until the first `flush` or `finish` succeeds. `-` is standard output.
    pub fn create(path: &Path, existing: Existing) -> io::Result<Self> {
        let is_disk = path
            .metadata()
            .is_ok_and(|it| it.file_type().is_block_device());
        let (file, partial) = if is_stdout(path) {
            if io::stdout().is_terminal() {
                return Err(io::Error::other(
                    "it is a terminal, and a recording is binary",
                ));
            }
            (io::stdout().as_fd().try_clone_to_owned()?.into(), None)
        } else if is_stream(path) && (!is_disk || existing == Existing::Replace) {
            let stream = File::options().write(true).append(!is_disk).open(path)?;
            (stream, None)
        } else if existing == Existing::Keep && path.symlink_metadata().is_ok() {
            // This only spares the wait. `publish` has the last word.
            return Err(io::ErrorKind::AlreadyExists.into());
        } else {
            let destination = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            let folder = destination.parent().unwrap_or(&destination);
            // The error would name the temporary file, which the user has never heard of.
            let partial =
                NamedTempFile::with_prefix_in(".unwedge-", folder).map_err(|error| error.kind())?;
            let (file, path) = partial.into_parts();
            let partial = PartialFile {
                path,
                destination,
                existing,
            };
            (file, Some(partial))
        };
        let out = BufWriter::new(GzEncoder::new(file, Compression::default()));
        let mut recorder = Self {
            out,
            partial,
            discovery: Arc::default(),
        };
        let writer = concat!("unwedge ", env!("CARGO_PKG_VERSION")).into();
        recorder.line(&Header {
            format: FORMAT.into(),
            version: VERSION,
            writer,
        })?;
        Ok(recorder)
    }

    /// Whether finishing would replace a file.
    pub fn replaces(&self) -> bool {
        self.partial.as_ref().is_some_and(|partial| {
            partial.existing == Existing::Replace && partial.destination.exists()
        })
    }

    pub fn write(&mut self, observations: impl IntoIterator<Item = Timed>) -> io::Result<()> {
        observations.into_iter().try_for_each(|timed| {
            if let Observation::Answered { answer, .. } = &timed.observation
                && let Answer::Discovery(discovery) = answer
            {
                self.discovery = discovery.clone();
            }
            self.line(&RecordingLine::new(timed, &self.discovery))
        })
    }

    fn line(&mut self, line: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.out, line)?;
        self.out.write_all(b"\n")
    }

    /// Makes all that was written readable at the destination, even if the process is then killed.
    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()?;
        publish(self.out.get_ref().get_ref(), self.partial.take())
    }

    pub fn finish(self) -> io::Result<()> {
        publish(&self.out.into_inner()?.finish()?, self.partial)
    }
}

fn publish(file: &File, partial: Option<PartialFile>) -> io::Result<()> {
    let Some(partial) = partial else {
        return Ok(());
    };
    file.sync_all()?;
    Ok(match partial.existing {
        Existing::Keep => partial.path.persist_noclobber(partial.destination),
        Existing::Replace => partial.path.persist(partial.destination),
    }?)
}
