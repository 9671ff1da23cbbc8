//! One pass over a dump's files: this thread unpacks, and the other cores parse.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::ops::ControlFlow;
use std::sync::mpsc;

use encoding_rs_io::DecodeReaderBytes;
use jiff::Timestamp;
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::de::DeserializeOwned;

use super::archive::{Archive, ArchiveEntry};
use super::document::FileContents;
use super::layout::{FileRole, FileScope};
use super::log_filter::LogFilter;
use super::logs::{self, LogPlace};
use super::tail::Tail;
use super::{ObjectFile, json, layout, moment, server, yaml};
use crate::model::{ContainerLog, ServerVersion};
use crate::source::fault::FileFault;
use crate::source::host::HostReports;
use crate::source::limits::{Meter, OBJECT_BYTES};

/// A smaller file is handed to another core whole. A larger one is read as it comes.
const HANDOVER_BYTES: u64 = 4 << 20;
/// The YAML parser recurses with large frames, and must reach its limit of depth before the stack's end.
const STACK_BYTES: usize = 32 << 20;

/// What is kept of a file about a host.
const LOG_LINES: usize = 6000;
const FILE_LINES: usize = 200_000;

#[derive(Default)]
pub struct Load {
    pub files: Vec<ObjectFile>,
    pub logs: BTreeMap<ContainerLog, LogPlace>,
    pub hosts: HostReports,
    is_pipe: bool,
    /// What could not be read, by path.
    pub problems: BTreeMap<String, String>,
    /// Why the archive could not be read to its end.
    pub damage: Option<io::Error>,
    pub inner_archive: Option<String>,
    pub is_must_gather: bool,
    pub stated_time: Option<Timestamp>,
    pub modified: Option<Timestamp>,
    pub version: Option<ServerVersion>,
    pub groups: Vec<server::DumpedGroup>,
    pub resources: Vec<server::GroupVersion>,
}

struct Parsed {
    file: ObjectFile,
    /// The first thing in it that could not be read.
    problem: Option<String>,
    sections: Vec<(ContainerLog, Option<Tail>)>,
}

impl Load {
    pub fn run(archive: Archive, is_pipe: bool, meter: &Meter) -> Result<Self, FileFault> {
        let pool = &ThreadPoolBuilder::new()
            .stack_size(STACK_BYTES)
            .build()
            .map_err(io::Error::other)?;
        let mut load = Self {
            is_pipe,
            ..Self::default()
        };
        let (sender, results) = mpsc::channel();
        let mut in_flight = 0;
        let walked = pool.in_place_scope(|scope| {
            archive.walk(meter, |entry| {
                let path = entry.path.clone();
                match load.visit(entry, pool) {
                    Ok(None) => {}
                    Ok(Some((place, bytes))) => {
                        let sender = sender.clone();
                        scope.spawn(move |_| {
                            drop(sender.send(parse(path, place, bytes.as_slice(), is_pipe, pool)))
                        });
                        in_flight += 1;
                    }
                    Err(error) => drop(load.problems.insert(path, error.to_string())),
                }
                if in_flight > 4 * pool.current_num_threads() {
                    results.iter().take(1).for_each(|parsed| load.add(parsed));
                    in_flight -= 1;
                }
                ControlFlow::Continue(())
            })
        });
        results.try_iter().for_each(|parsed| load.add(parsed));
        load.files.sort_by(|a, b| a.path.cmp(&b.path));
        match walked {
            Ok(()) => {}
            Err(FileFault::Io(damage)) => load.damage = Some(damage),
            Err(refusal) => return Err(refusal),
        }
        Ok(load)
    }

    /// Reads or notes a file, or returns it to be parsed elsewhere.
    fn visit(
        &mut self,
        entry: ArchiveEntry,
        pool: &ThreadPool,
    ) -> io::Result<Option<(FileScope, Vec<u8>)>> {
        let (path, size, content) = (entry.path, entry.size, entry.content);
        if let Some(place) = HostReports::place(&path).filter(|_| size.is_some()) {
            self.modified = self.modified.max(entry.modified);
            let is_log = place.1.contains("journal") || place.1.ends_with(".log");
            self.hosts.add(
                place,
                &Tail::of(content?, if is_log { LOG_LINES } else { FILE_LINES })?,
            );
            return Ok(None);
        }
        match layout::role(&path) {
            _ if size == Some(0) => {}
            FileRole::Objects(place) => {
                self.modified = self.modified.max(entry.modified);
                let content = content?;
                if size.is_some_and(|size| size <= HANDOVER_BYTES) {
                    let mut bytes = Vec::new();
                    content.take(HANDOVER_BYTES + 1).read_to_end(&mut bytes)?;
                    if bytes.len() as u64 > HANDOVER_BYTES {
                        return Err(io::Error::other("it is larger than the archive says"));
                    }
                    return Ok(Some((place, bytes)));
                }
                self.add(parse(path, place, content, self.is_pipe, pool));
            }
            FileRole::Log(log) => match (self.is_pipe, log.container.is_empty()) {
                (false, false) => drop(self.logs.insert(log, LogPlace::File(path))),
                (false, true) => drop(self.logs.insert(log, LogPlace::Section(path))),
                (true, false) => drop(
                    self.logs
                        .insert(log, LogPlace::Kept(Tail::of(content?, ContainerLog::TAIL)?)),
                ),
                (true, true) => {
                    let tails =
                        logs::sections(content?, ContainerLog::TAIL, &|_| true)?.into_iter();
                    self.logs
                        .extend(tails.map(|(log, lines)| (log, LogPlace::Kept(lines))));
                }
            },
            FileRole::Timestamp => {
                self.stated_time = self.stated_time.max(moment::stated_in(&note(content?)))
            }
            FileRole::GatherImage => {
                self.is_must_gather |= note(content?).starts_with("openshift/must-gather")
            }
            FileRole::ServerVersion => {
                self.version = Some(from_json::<server::ClusterVersion>(content?)?.info)
            }
            FileRole::ApiGroups => {
                self.groups = from_json::<Option<_>>(content?)?.unwrap_or_default()
            }
            FileRole::ApiResources => {
                self.resources = from_json::<Option<_>>(content?)?.unwrap_or_default()
            }
            FileRole::Archive => self.inner_archive = Some(path),
            // With no size, it is a folder that could not be listed.
            FileRole::Other if size.is_none() => drop(content?),
            FileRole::Other => {}
        }
        Ok(None)
    }

    fn add(&mut self, parsed: Parsed) {
        let path = &parsed.file.path;
        for (log, tail) in parsed.sections {
            let kept = tail.map(|tail| LogPlace::Kept(tail.into_lines()));
            self.logs
                .insert(log, kept.unwrap_or_else(|| LogPlace::Section(path.clone())));
        }
        self.problems
            .extend(parsed.problem.map(|problem| (path.clone(), problem)));
        self.files.push(parsed.file);
    }
}

fn text(content: impl Read) -> impl BufRead {
    BufReader::with_capacity(1 << 16, DecodeReaderBytes::new(content))
}

/// Any file may bear a note's name, so one that is no text just says nothing.
fn note(content: impl Read) -> String {
    io::read_to_string(text(content).take(1 << 16)).unwrap_or_default()
}

fn from_json<T: DeserializeOwned>(content: impl Read) -> io::Result<T> {
    Ok(serde_json::from_reader(text(content).take(OBJECT_BYTES))?)
}

fn parse(
    path: String,
    place: FileScope,
    content: impl Read,
    keeps_logs: bool,
    pool: &ThreadPool,
) -> Parsed {
    let implied = match place {
        FileScope::BundleList { kind, .. } => kind,
        _ => None,
    };
    let keep = |_: &ContainerLog| keeps_logs.then(|| Tail::new(ContainerLog::TAIL));
    let (mut log_filter, mut start) = (LogFilter::new(text(content), keep), Vec::new());
    let contents = match log_filter.by_ref().take(256).read_to_end(&mut start) {
        Err(error) => FileContents {
            problem: Some(error.to_string()),
            ..FileContents::default()
        },
        Ok(_) if is_json(&start) => json::read(Cursor::new(start).chain(&mut log_filter), implied),
        Ok(_) => yaml::read(
            BufReader::new(Cursor::new(start).chain(&mut log_filter)),
            implied,
            pool,
        ),
    };
    Parsed {
        file: ObjectFile {
            path,
            place,
            documents: contents.documents,
        },
        problem: contents.problem,
        sections: log_filter.sections,
    }
}

/// YAML in flow style starts with the same brackets, but not with a quoted key.
fn is_json(start: &[u8]) -> bool {
    let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (marks.next(), marks.next()),
        (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), Some(b'{' | b'"' | b']'))
    )
}
