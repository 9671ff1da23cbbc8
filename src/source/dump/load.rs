//! One pass over a dump's files: this thread unpacks, and the other cores parse.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::sync::mpsc;

use encoding_rs_io::DecodeReaderBytes;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rayon::ThreadPoolBuilder;
use serde::de::DeserializeOwned;

use super::layout::{FileRole, FileScope};
use super::logs::{self, LogPlace};
use super::parse::{Parsed, Parser, text};
use super::tail::{PackedTail, Tail};
use super::{ObjectFile, layout, moment, paste, server};
use crate::model::{ContainerLog, ServerVersion};
use crate::source::archive::{Archive, ArchiveEntry, look_ahead, packed_stem};
use crate::source::fault::{FileFault, Lookalike};
use crate::source::host::HostReports;
use crate::source::journal::{self, JournalReader};
use crate::source::limits::{Meter, OBJECT_BYTES};

/// A smaller file is handed to another core whole. A larger one is read as it comes.
const HANDOVER_BYTES: u64 = 4 << 20;
/// The YAML parser recurses with large frames, and must reach its limit of depth before the stack's end.
const STACK_BYTES: usize = 32 << 20;
/// How much of a file shows what it is.
const START_BYTES: u64 = 4096;
/// The packed ends of logs that are kept, which saves unpacking the archive again for them.
const TAILS_BYTES: usize = 32 << 20;

/// What is kept of a file about a host.
const LOG_LINES: usize = 6000;
const FILE_LINES: usize = 200_000;

#[derive(Default)]
pub struct Load {
    pub files: Vec<ObjectFile>,
    pub logs: BTreeMap<ContainerLog, LogPlace>,
    pub hosts: HostReports,
    pub journal: Option<JournalReader>,
    is_pipe: bool,
    /// How much more may be kept of the ends of logs.
    room_for_tails: usize,
    /// What could not be read, by path.
    pub problems: BTreeMap<String, String>,
    /// Whether one of those problems has cost objects, rather than lying in a file of some other use.
    pub has_lost_objects: bool,
    /// Why the archive could not be read to its end.
    pub damage: Option<io::Error>,
    pub lookalike: Option<Lookalike>,
    pub is_must_gather: bool,
    pub stated_time: Option<Timestamp>,
    pub modified: Option<Timestamp>,
    pub version: Option<ServerVersion>,
    pub groups: Vec<server::DumpedGroup>,
    pub resources: Vec<server::GroupVersion>,
}

/// A small file, to be parsed on another core.
type Handover = Option<(FileScope, Vec<u8>)>;

impl Load {
    pub fn run(archive: Archive, is_pipe: bool, meter: &Meter) -> Result<Self, FileFault> {
        let pool = &parser_pool()?;
        let parser = Parser {
            pool,
            meter,
            keeps_logs: is_pipe,
        };
        let room_for_tails = if matches!(archive, Archive::Folder(_)) {
            0
        } else {
            TAILS_BYTES
        };
        let mut load = Self {
            is_pipe,
            room_for_tails,
            ..Self::default()
        };
        let (sender, results) = mpsc::channel();
        let mut in_flight = 0;
        let walked = pool.in_place_scope(|scope| {
            archive.walk(meter, |entry| {
                let path = entry.path.clone();
                match load.visit(entry, parser) {
                    Ok(None) => {}
                    Ok(Some((place, bytes))) => {
                        let sender = sender.clone();
                        scope.spawn(move |_| {
                            drop(sender.send(parser.parse(path, place, bytes.as_slice())))
                        });
                        in_flight += 1;
                    }
                    Err(error) => {
                        load.has_lost_objects |=
                            matches!(layout::role(&path), FileRole::Objects(_))
                                || packed_stem(&path).is_some();
                        load.problems.insert(path, error.to_string());
                    }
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
    fn visit(&mut self, entry: ArchiveEntry, parser: Parser) -> io::Result<Handover> {
        let ArchiveEntry {
            path,
            size,
            modified,
            content,
        } = entry;
        let role = layout::role(&path);
        if let Some(place) = HostReports::place(&path).filter(|_| role != FileRole::Journal) {
            self.modified = self.modified.max(modified);
            let is_log = place.1.contains("journal") || place.1.ends_with(".log");
            self.hosts.add(
                place,
                &Tail::of(content?, if is_log { LOG_LINES } else { FILE_LINES })?,
            );
            return Ok(None);
        }
        match role {
            _ if size == Some(0) => {}
            FileRole::Objects(place) => {
                self.modified = self.modified.max(modified);
                return self.objects(path, place, size, content?, parser);
            }
            // With no size, it may be a folder that could not be listed.
            FileRole::Unknown | FileRole::Other if content.is_err() && size.is_some() => {}
            FileRole::Other => drop(content?),
            FileRole::Unknown => {
                let (start, content) = look_ahead(content?, START_BYTES);
                let start = note(&start[..]);
                if paste::holds_objects(&start) {
                    return self.objects(path, FileScope::Elsewhere, size, content, parser);
                }
                self.lookalike = self.lookalike.or_else(|| {
                    start
                        .lines()
                        .find_map(|line| paste::lookalike(line.as_bytes()))
                });
            }
            FileRole::Log(log) => self.note_log(log, path, size, content)?,
            FileRole::Journal => {
                let saved = modified
                    .unwrap_or_else(Timestamp::now)
                    .to_zoned(TimeZone::UTC);
                self.journal = Some(journal::read_whole(content?, &saved)?)
                    .filter(|journal| !journal.is_empty());
            }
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
        }
        Ok(None)
    }

    fn objects(
        &mut self,
        path: String,
        place: FileScope,
        size: Option<u64>,
        content: impl Read,
        parser: Parser,
    ) -> io::Result<Handover> {
        if size.is_none_or(|size| size > HANDOVER_BYTES) {
            self.add(parser.parse(path, place, content));
            return Ok(None);
        }
        let mut bytes = Vec::new();
        content.take(HANDOVER_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > HANDOVER_BYTES {
            return Err(io::Error::other("it is larger than the archive says"));
        }
        Ok(Some((place, bytes)))
    }

    fn note_log(
        &mut self,
        log: ContainerLog,
        path: String,
        size: Option<u64>,
        content: io::Result<&mut dyn Read>,
    ) -> io::Result<()> {
        let place = match (log.container.is_empty(), self.is_pipe) {
            (true, true) => {
                let tails = logs::sections(content?, ContainerLog::TAIL, &|_| true)?.into_iter();
                self.logs
                    .extend(tails.map(|(log, lines)| (log, LogPlace::Kept(lines))));
                return Ok(());
            }
            (true, false) => LogPlace::Section(path),
            (false, is_pipe) if self.room_for_tails > 0 => {
                let tail = PackedTail::of(content?, size)?;
                self.room_for_tails = self.room_for_tails.saturating_sub(tail.size());
                LogPlace::Packed {
                    tail,
                    whole: (!is_pipe).then_some(path),
                }
            }
            (false, false) => LogPlace::File(path),
            (false, true) => return Ok(()),
        };
        self.logs.insert(log, place);
        Ok(())
    }

    fn add(
        &mut self,
        Parsed {
            file,
            problem,
            lookalike,
            sections,
        }: Parsed,
    ) {
        for (log, tail) in sections {
            let kept = tail.map(|tail| LogPlace::Kept(tail.into_lines()));
            self.logs.insert(
                log,
                kept.unwrap_or_else(|| LogPlace::Section(file.path.clone())),
            );
        }
        self.has_lost_objects |=
            problem.is_some() && (file.place != FileScope::Elsewhere || !file.documents.is_empty());
        self.problems
            .extend(problem.map(|problem| (file.path.clone(), problem)));
        self.lookalike = self.lookalike.or(lookalike);
        self.files.push(file);
    }
}

/// The start of a file that may hold anything.
fn note(content: impl Read) -> String {
    let mut start = Vec::new();
    // What cannot be read says nothing.
    let _ = DecodeReaderBytes::new(content)
        .take(START_BYTES)
        .read_to_end(&mut start);
    String::from_utf8_lossy(&start).into_owned()
}

fn from_json<T: DeserializeOwned>(content: impl Read) -> io::Result<T> {
    Ok(serde_json::from_reader(text(content).take(OBJECT_BYTES))?)
}

pub(super) fn parser_pool() -> io::Result<rayon::ThreadPool> {
    ThreadPoolBuilder::new()
        .stack_size(STACK_BYTES)
        .build()
        .map_err(io::Error::other)
}
