//! Walks the files of a folder, an archive or a stream. Names are only labels: nothing is written or followed.

mod compression;
mod zip_stream;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use walkdir::WalkDir;
use zip::ZipArchive;

use crate::source::fault::FileFault;
use crate::source::limits::{self, Counted, Limit, Meter};

pub use self::compression::{decompress, look_ahead};

/// The endings of files that are opened where they lie within a folder or an archive.
const PACKED: [&str; 10] = [
    "bz2", "gz", "tar", "tbz2", "tgz", "txz", "tzst", "xz", "zip", "zst",
];
const TAR_BLOCK: u64 = 512;
const TAR_MAGIC: std::ops::Range<usize> = 257..262;

pub enum Archive<'a> {
    Folder(PathBuf),
    Tar(Box<dyn Read + 'a>),
    Zip(ZipArchive<BufReader<File>>),
    /// A zip from a pipe, or one that has lost the index at its end.
    ZipStream(Box<dyn BufRead + 'a>),
    /// One file. Its content begins with `start`.
    Text {
        start: Vec<u8>,
        content: Box<dyn Read + 'a>,
        modified: Option<Timestamp>,
    },
}

pub struct ArchiveEntry<'a> {
    /// With `/` between its parts. Empty for an archive that is one file.
    pub path: String,
    pub size: Option<u64>,
    pub modified: Option<Timestamp>,
    pub content: io::Result<&'a mut dyn Read>,
}

pub type Visit<'v> = dyn FnMut(ArchiveEntry) -> ControlFlow<()> + 'v;

impl<'a> Archive<'a> {
    pub fn open(path: &Path, meter: &'a Meter) -> Result<Self, FileFault> {
        if path == "-" {
            let input = Box::new(meter.packed(io::stdin()));
            return Self::unpack(input, Some(Timestamp::now()), meter);
        }
        let metadata = path.metadata()?;
        if metadata.is_dir() {
            return Ok(Self::Folder(path.canonicalize()?));
        }
        meter.expect(metadata.len());
        let input = Box::new(meter.packed(File::open(path)?));
        let archive = Self::unpack(input, modified(&metadata), meter)?;
        if matches!(archive, Self::ZipStream(_))
            && metadata.is_file()
            && let Ok(zip) = ZipArchive::new(BufReader::new(File::open(path)?))
        {
            return Ok(Self::Zip(zip));
        }
        Ok(archive)
    }

    fn unpack(
        input: Box<dyn Read + 'a>,
        modified: Option<Timestamp>,
        meter: &'a Meter,
    ) -> Result<Self, FileFault> {
        let (start, content) = look_ahead(decompress(input, meter)?, TAR_BLOCK);
        let content = Box::new(content);
        Ok(if start.starts_with(&zip_stream::ENTRY) {
            Self::ZipStream(content)
        } else if start.get(TAR_MAGIC) == Some(b"ustar") {
            Self::Tar(content)
        } else {
            Self::Text {
                start,
                content,
                modified,
            }
        })
    }

    /// Visits each regular file, those of inner archives too. `FileFault::Io` means that the archive is damaged
    /// after those visited.
    pub fn walk(
        self,
        meter: &Meter,
        mut visit: impl FnMut(ArchiveEntry) -> ControlFlow<()>,
    ) -> Result<(), FileFault> {
        let mut walk = Walk {
            meter,
            visit: &mut visit,
            entries: 0,
            limit: None,
        };
        let outcome = self.each(meter, &mut |entry| walk.enter(entry, 0));
        walk.limit.map_or(Ok(outcome?), |limit| Err(limit.into()))
    }

    fn each(self, meter: &Meter, visit: &mut Visit) -> io::Result<()> {
        match self {
            Self::Folder(root) => walk_folder(&root, meter, visit),
            Self::Tar(content) => walk_tar(content, visit)?,
            Self::Zip(archive) => walk_zip(archive, meter, visit),
            Self::ZipStream(content) => zip_stream::walk(content, meter, visit)?,
            Self::Text {
                mut content,
                modified,
                ..
            } => {
                let _ = visit(ArchiveEntry {
                    path: String::new(),
                    size: None,
                    modified,
                    content: Ok(&mut content),
                });
            }
        }
        Ok(())
    }
}

struct Walk<'w> {
    meter: &'w Meter<'w>,
    visit: &'w mut Visit<'w>,
    entries: usize,
    limit: Option<Limit>,
}

impl Walk<'_> {
    fn enter(&mut self, entry: ArchiveEntry, depth: usize) -> ControlFlow<()> {
        self.entries += 1;
        let stem = packed_stem(&entry.path).map(str::to_owned);
        self.limit = match entry.size {
            Some(size) if size > limits::UNPACKED_BYTES => Some(Limit::Unpacked),
            _ if self.entries > limits::ENTRIES => Some(Limit::Entries),
            _ if depth > limits::INNER_ARCHIVES => Some(Limit::InnerArchives),
            _ => self.meter.check().err(),
        };
        match stem {
            _ if self.limit.is_some() => ControlFlow::Break(()),
            Some(stem) if entry.size != Some(0) => self.open(entry, &stem, depth),
            _ => (self.visit)(entry),
        }
    }

    /// What an inner archive holds lies below its name. One that is damaged is a file that cannot be read.
    fn open(&mut self, entry: ArchiveEntry, stem: &str, depth: usize) -> ControlFlow<()> {
        let (meter, mut flow) = (self.meter, ControlFlow::Continue(()));
        let opened = entry
            .content
            .map_err(FileFault::from)
            .and_then(|content| Archive::unpack(Box::new(content), entry.modified, meter));
        let walked = opened.and_then(|archive| {
            Ok(archive.each(meter, &mut |inner| {
                flow = match inner.path.as_str() {
                    "" => (self.visit)(ArchiveEntry {
                        path: stem.to_owned(),
                        ..inner
                    }),
                    path => self.enter(
                        ArchiveEntry {
                            path: format!("{stem}/{path}"),
                            ..inner
                        },
                        depth + 1,
                    ),
                };
                flow
            })?)
        });
        flow?;
        walked.err().map_or(flow, |fault| {
            let content = Err(io::Error::other(fault.to_string()));
            (self.visit)(ArchiveEntry {
                path: entry.path,
                size: None,
                modified: None,
                content,
            })
        })
    }
}

/// The name of a packed file, without the ending that says so.
pub fn packed_stem(path: &str) -> Option<&str> {
    let (stem, ending) = path.rsplit_once('.')?;
    // macOS stores the attributes of each file beside it, under its name.
    let is_attributes = path.rsplit('/').next()?.starts_with("._");
    (!is_attributes && PACKED.contains(&ending.to_ascii_lowercase().as_str())).then_some(stem)
}

fn modified(metadata: &std::fs::Metadata) -> Option<Timestamp> {
    metadata.modified().ok()?.try_into().ok()
}

/// Paths start with the folder's own name, as they would in an archive of it.
fn walk_folder(root: &Path, meter: &Meter, visit: &mut Visit) {
    let label = |path: &Path| {
        path.strip_prefix(root.parent().unwrap_or(root))
            .unwrap_or(path)
            .to_string_lossy()
            .replace('\\', "/")
    };
    let files: Vec<_> = WalkDir::new(root)
        .into_iter()
        .filter(|found| {
            found
                .as_ref()
                .map_or(true, |found| found.file_type().is_file())
        })
        .map(|found| found.and_then(|found| Ok((found.metadata()?, found.into_path()))))
        .take(limits::ENTRIES + 1)
        .collect();
    meter.expect(files.iter().flatten().map(|(it, _)| it.len()).sum());
    for found in files {
        let (path, metadata, file) = match found {
            Ok((metadata, path)) => (label(&path), Some(metadata), File::open(path)),
            Err(error) => (
                error.path().map(label).unwrap_or_default(),
                None,
                Err(error.into()),
            ),
        };
        let (size, mut opened) = (metadata.as_ref().map(|metadata| metadata.len()), None);
        let content = file.map(|file| opened.insert(file) as &mut dyn Read);
        let entry = ArchiveEntry {
            path,
            size,
            modified: metadata.as_ref().and_then(modified),
            content,
        };
        if visit(entry).is_break() {
            break;
        }
        meter.advance(size.unwrap_or(0));
    }
}

fn walk_tar(content: impl Read, visit: &mut Visit) -> io::Result<()> {
    let mut archive = tar::Archive::new(content);
    for entry in archive.entries()? {
        let entry = entry?;
        if !entry.header().entry_type().is_file() {
            continue;
        }
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let seconds = entry.header().mtime().ok();
        let modified = seconds.and_then(|it| Timestamp::from_second(it.try_into().ok()?).ok());
        let size = entry.size();
        let (size, mut content) = (Some(size), exactly(entry, size));
        let entry = ArchiveEntry {
            path,
            size,
            modified,
            content: Ok(&mut content),
        };
        if visit(entry).is_break() {
            return Ok(());
        }
    }
    // Two empty blocks end an archive, and the entries stop at the first.
    archive
        .into_inner()
        .read_exact(&mut [0])
        .map_err(|_| cut_short())
}

/// A zip's times have no zone, so they are not used.
fn walk_zip(mut archive: ZipArchive<BufReader<File>>, meter: &Meter, visit: &mut Visit) {
    for index in 0..archive.len() {
        let path = archive
            .name_for_index(index)
            .and_then(Result::ok)
            .unwrap_or_default()
            .replace('\\', "/");
        let flow = match archive.by_index(index) {
            Ok(file) if !file.is_file() => continue,
            Ok(file) => {
                meter.advance(file.compressed_size());
                let size = Some(file.size());
                visit(ArchiveEntry {
                    path,
                    size,
                    modified: None,
                    content: Ok(&mut meter.unpacked(file)),
                })
            }
            Err(error) => visit(ArchiveEntry {
                path,
                size: None,
                modified: None,
                content: Err(error.into()),
            }),
        };
        if flow.is_break() {
            break;
        }
    }
}

/// The next `size` bytes, or an error if there are fewer.
pub fn exactly(input: impl Read, mut size: u64) -> impl Read {
    Counted(input.take(size), move |bytes: &[u8]| {
        size -= bytes.len() as u64;
        if bytes.is_empty() && size > 0 {
            Err(cut_short())
        } else {
            Ok(())
        }
    })
}

fn cut_short() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "the archive ends too soon")
}
