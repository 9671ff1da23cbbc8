//! Walks the files of a folder, an archive or a stream. Names are only labels: nothing is written or followed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use jiff::Timestamp;
use lzma_rust2::XzReader;
use walkdir::WalkDir;
use zip::ZipArchive;

use super::zip_stream;
use crate::source::fault::FileFault;
use crate::source::limits::{self, Counted, Limit, Meter};

const GZIP: &[u8] = b"\x1f\x8b";
const XZ: &[u8] = b"\xfd7zXZ\0";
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
        mut input: Box<dyn Read + 'a>,
        modified: Option<Timestamp>,
        meter: &'a Meter,
    ) -> Result<Self, FileFault> {
        for _ in 0..=limits::LAYERS {
            let mut start = Vec::new();
            let failure = input.by_ref().take(TAR_BLOCK).read_to_end(&mut start).err();
            let content = Cursor::new(start.clone())
                .chain(Failing(failure))
                .chain(input);
            let content = Box::new(BufReader::with_capacity(1 << 16, content));
            input = if start.starts_with(GZIP) {
                Box::new(meter.unpacked(MultiGzDecoder::new(content)))
            } else if start.starts_with(XZ) {
                let reader = XzReader::new_mem_limit(content, true, limits::XZ_MEMORY_KIB);
                Box::new(meter.unpacked(reader))
            } else if start.starts_with(&zip_stream::ENTRY) {
                return Ok(Self::ZipStream(content));
            } else if start.get(TAR_MAGIC) == Some(b"ustar") {
                return Ok(Self::Tar(content));
            } else {
                return Ok(Self::Text {
                    start,
                    content,
                    modified,
                });
            };
        }
        Err(Limit::Layers.into())
    }

    /// Visits each regular file. `FileFault::Io` means that the archive is damaged after those visited.
    pub fn walk(
        self,
        meter: &Meter,
        mut visit: impl FnMut(ArchiveEntry) -> ControlFlow<()>,
    ) -> Result<(), FileFault> {
        let (mut entries, mut limit) = (0, None);
        let mut counted = |entry: ArchiveEntry| {
            entries += 1;
            limit = match entry.size {
                Some(size) if size > limits::UNPACKED_BYTES => Some(Limit::Unpacked),
                _ if entries > limits::ENTRIES => Some(Limit::Entries),
                _ => meter.check().err(),
            };
            if limit.is_some() {
                ControlFlow::Break(())
            } else {
                visit(entry)
            }
        };
        match self {
            Self::Folder(root) => walk_folder(&root, meter, &mut counted),
            Self::Tar(content) => walk_tar(content, &mut counted)?,
            Self::Zip(archive) => walk_zip(archive, meter, &mut counted),
            Self::ZipStream(content) => zip_stream::walk(content, meter, &mut counted)?,
            Self::Text {
                mut content,
                modified,
                ..
            } => {
                let _ = counted(ArchiveEntry {
                    path: String::new(),
                    size: None,
                    modified,
                    content: Ok(&mut content),
                });
            }
        }
        limit.map_or(Ok(()), |limit| Err(limit.into()))
    }
}

/// Gives an error that a look ahead met to the reader that comes to the same place.
struct Failing(Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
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
    Counted(input.take(size), move |length| {
        size -= length;
        if length == 0 && size > 0 {
            Err(cut_short())
        } else {
            Ok(())
        }
    })
}

fn cut_short() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "the archive ends too soon")
}
