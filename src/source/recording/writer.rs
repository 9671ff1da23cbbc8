//! Writes a recording so that a failure costs neither an earlier file nor what was flushed.

use std::{
    fs::{self, File},
    io::{self, BufWriter, IsTerminal, Write},
    os::fd::AsFd,
    path::{Path, PathBuf},
    sync::Arc,
};

use flate2::{Compression, write::GzEncoder};
use serde::Serialize;
use tempfile::{NamedTempFile, TempPath};

use super::wire::{FORMAT, Header, Line, VERSION};
use crate::model::{Answer, Discovery, Observation, Timed};

pub struct Recorder {
    out: BufWriter<GzEncoder<File>>,
    /// Until the first flush the file is a draft beside its destination, removed if this is dropped.
    draft: Option<(TempPath, PathBuf)>,
    /// Supplies each object's `apiVersion`.
    discovery: Arc<Discovery>,
}

impl Recorder {
    /// What is at `path` stays as it is until the first `flush` or `finish` succeeds. `-` is standard output.
    pub fn create(path: &Path) -> io::Result<Self> {
        // Renaming over a link, a pipe or a device would replace that, and not write to it.
        let (file, draft) = if path == "-" {
            if io::stdout().is_terminal() {
                return Err(io::Error::other("it is a terminal, and a recording is binary"));
            }
            (io::stdout().as_fd().try_clone_to_owned()?.into(), None)
        } else if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            (File::options().write(true).open(path)?, None)
        } else {
            let destination = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            let folder = destination.parent().unwrap_or(&destination);
            // The error would name the draft, which the user has never heard of.
            let draft = NamedTempFile::with_prefix_in(".unwedge-", folder).map_err(|error| error.kind())?;
            let (file, draft) = draft.into_parts();
            (file, Some((draft, destination)))
        };
        let out = BufWriter::new(GzEncoder::new(file, Compression::default()));
        let mut recorder = Self { out, draft, discovery: Arc::default() };
        let writer = concat!("unwedge ", env!("CARGO_PKG_VERSION")).into();
        recorder.line(&Header { format: FORMAT.into(), version: VERSION, writer })?;
        Ok(recorder)
    }

    pub fn write(&mut self, observations: impl IntoIterator<Item = Timed>) -> io::Result<()> {
        observations.into_iter().try_for_each(|timed| {
            if let Observation::Answered { answer: Answer::Discovery(discovery), .. } = &timed.observation {
                self.discovery = discovery.clone();
            }
            self.line(&Line::new(timed, &self.discovery))
        })
    }

    fn line(&mut self, line: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.out, line)?;
        self.out.write_all(b"\n")
    }

    /// Makes all that was written readable at the destination, even if the process is then killed.
    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()?;
        publish(self.out.get_ref().get_ref(), self.draft.take())
    }

    pub fn finish(self) -> io::Result<()> {
        publish(&self.out.into_inner()?.finish()?, self.draft)
    }
}

fn publish(file: &File, draft: Option<(TempPath, PathBuf)>) -> io::Result<()> {
    let Some((draft, destination)) = draft else { return Ok(()) };
    file.sync_all()?;
    Ok(draft.persist(destination)?)
}
