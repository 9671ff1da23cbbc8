//! The bounds on what a file may cost, and the meter that holds a load to them.

use std::io::{self, BufRead, Read};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const MIB: u64 = 1 << 20;
/// etcd stores no object above 1.5 MiB by default.
pub const OBJECT_BYTES: u64 = 16 * MIB;
/// The maps and lists of one object. Each costs several hundred bytes while it is parsed, however short it is.
pub const OBJECT_PARTS: usize = 200_000;
/// Twice what the largest cluster that Kubernetes supports is likely to hold.
pub const OBJECTS: u64 = 1_000_000;
/// What YAML with aliases may come to, over all documents. `kubectl` writes none.
pub const ALIASED_BYTES: u64 = 32 * MIB;
/// One line of a recording holds a whole list.
pub const LINE_BYTES: u64 = 256 * MIB;
pub const DEPTH: usize = 100;
/// Compression within compression, as when a download gzips a `.tar.gz` again.
pub const LAYERS: usize = 2;
/// Archives within the archive, and within those.
pub const INNER_ARCHIVES: usize = 2;
pub const ENTRIES: usize = 2_000_000;
pub const UNPACKED_BYTES: u64 = 256 * 1024 * MIB;
const EXPANSION: u64 = 500;
/// Up to this size, any expansion is harmless.
const FREE_BYTES: u64 = 64 * MIB;
/// Enough for `xz -9`.
pub const XZ_MEMORY_KIB: u32 = 128 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Limit {
    #[error("one object is larger than the limit of {} MiB", OBJECT_BYTES / MIB)]
    Object,
    #[error("one object has more than the limit of {OBJECT_PARTS} maps and lists")]
    Parts,
    #[error("it holds more than the limit of {OBJECTS} objects")]
    Objects,
    #[error("its YAML aliases expand to more than the limit of {} MiB", ALIASED_BYTES / MIB)]
    Aliases,
    #[error("its archives are nested more than {INNER_ARCHIVES} deep. Unpack it first.")]
    InnerArchives,
    #[error("one line is longer than the limit of {} MiB", LINE_BYTES / MIB)]
    Line,
    #[error("it is compressed more than {LAYERS} times over. Unpack it first.")]
    Layers,
    #[error("it holds more than the limit of {ENTRIES} files")]
    Entries,
    #[error("it unpacks to more than the limit of {} GiB", UNPACKED_BYTES / MIB / 1024)]
    Unpacked,
    #[error(
        "it unpacks to more than {EXPANSION} times its size, which is the limit. If you trust it, unpack it first."
    )]
    Expansion,
}

/// Counts what goes into a load and what comes of it, over the whole input.
pub struct Meter<'a> {
    progress: &'a LoadProgress,
    unpacked: AtomicU64,
    aliased: AtomicU64,
    objects: AtomicU64,
}

impl<'a> Meter<'a> {
    pub fn new(progress: &'a LoadProgress) -> Self {
        Self {
            progress,
            unpacked: 0.into(),
            aliased: 0.into(),
            objects: 0.into(),
        }
    }

    pub fn expect(&self, bytes: u64) {
        self.progress.total.store(bytes, Relaxed);
    }

    pub fn advance(&self, bytes: u64) {
        self.progress.done.fetch_add(bytes, Relaxed);
    }

    pub fn count_object(&self) {
        self.objects.fetch_add(1, Relaxed);
    }

    pub fn count_aliased(&self, bytes: u64) {
        self.aliased.fetch_add(bytes, Relaxed);
    }

    pub fn check(&self) -> Result<(), Limit> {
        let LoadProgress { done, total } = self.progress;
        let packed = total.load(Relaxed).max(done.load(Relaxed));
        match self.unpacked.load(Relaxed) {
            _ if self.aliased.load(Relaxed) > ALIASED_BYTES => Err(Limit::Aliases),
            _ if self.objects.load(Relaxed) > OBJECTS => Err(Limit::Objects),
            unpacked if unpacked > UNPACKED_BYTES => Err(Limit::Unpacked),
            unpacked if unpacked > FREE_BYTES.max(packed.saturating_mul(EXPANSION)) => {
                Err(Limit::Expansion)
            }
            _ => Ok(()),
        }
    }

    pub fn packed(&self, input: impl Read) -> impl Read {
        Counted(input, |bytes: &[u8]| {
            self.advance(bytes.len() as u64);
            Ok(())
        })
    }

    pub fn unpacked(&self, input: impl Read) -> impl Read {
        Counted(input, |bytes: &[u8]| {
            self.unpacked.fetch_add(bytes.len() as u64, Relaxed);
            self.check().map_err(io::Error::other)
        })
    }
}

/// Appends the next line, or only its first `limit` bytes. False at the end of the input.
pub fn read_line(input: &mut impl BufRead, limit: u64, line: &mut Vec<u8>) -> io::Result<bool> {
    Ok(input.take(limit).read_until(b'\n', line)? > 0)
}

/// Shows each read to a function that may refuse it.
pub struct Counted<R, F>(pub R, pub F);

impl<R: Read, F: FnMut(&[u8]) -> io::Result<()>> Read for Counted<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        (self.1)(&buffer[..length]).map(|()| length)
    }
}

/// How far a load has come, in bytes of the input, for another thread to show.
#[derive(Debug, Default)]
pub struct LoadProgress {
    pub done: AtomicU64,
    /// Zero while it is not known.
    pub total: AtomicU64,
}
