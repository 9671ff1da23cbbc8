//! The container logs in a dump. A load notes where they are, and each is read when it is wanted.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytes;
use itertools::Itertools;

use super::log_filter::LogFilter;
use super::tail::{PackedTail, Tail};
use crate::model::{ContainerLog, Gap, Log, LogId, ObjectId, Observation, Text, Want};
use crate::source::archive::Archive;
use crate::source::fault::{FileError, FileFault};
use crate::source::limits::{LoadProgress, Meter};

/// Cheap to clone. Empty for what is no dump.
#[derive(Clone, Debug, Default)]
pub struct DumpLogs {
    pub(super) dump: PathBuf,
    /// The container is empty where one file has a section for each of a pod's.
    pub(super) places: Arc<BTreeMap<ContainerLog, LogPlace>>,
}

#[derive(Clone, Debug)]
pub enum LogPlace {
    File(String),
    /// Its end is at hand, and the rest is in that file, unless it came through a pipe.
    Packed {
        tail: PackedTail,
        whole: Option<String>,
    },
    /// In this file, between the marks of `kubectl cluster-info dump`.
    Section(String),
    /// A pipe cannot be read twice, so its logs are cut to their tails as they pass.
    Kept(Vec<Text>),
}

type Tails = BTreeMap<ContainerLog, Vec<Text>>;

impl DumpLogs {
    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    pub fn holds(&self, log: &ContainerLog) -> bool {
        self.place(log).is_some()
    }

    /// Those that name their container.
    pub fn of(&self, pod: &ObjectId) -> impl Iterator<Item = &ContainerLog> {
        let logs = self.places.keys();
        logs.filter(move |log| log.pod == *pod && !log.container.is_empty())
    }

    fn place(&self, log: &ContainerLog) -> Option<&LogPlace> {
        let of_pod = || ContainerLog {
            container: Text::default(),
            ..log.clone()
        };
        self.places.get(log).or_else(|| self.places.get(&of_pod()))
    }

    /// The last lines of each. Blocks: a compressed archive is unpacked again, once, as far as the last of them.
    pub fn read(&self, logs: &[ContainerLog], lines: usize) -> Result<Tails, FileError> {
        self.find(logs, lines)
            .map_err(|fault| FileError::new(&self.dump, fault))
    }

    /// The same, as the answers to wants.
    pub fn observe(&self, logs: Vec<ContainerLog>) -> Vec<Observation> {
        let tails = self.read(&logs, ContainerLog::TAIL);
        let answer = |log: ContainerLog| match &tails {
            Ok(tails) => {
                let lines = tails.get(&log).into_iter().flatten().map(Text::as_str);
                let tail = Arc::new(Log::of_container(lines));
                Observation::Read {
                    id: LogId::Container(log),
                    log: tail,
                }
            }
            Err(error) => {
                let gap = Gap::Failed(error.to_string().into());
                Observation::failed(Want::Lines(LogId::Container(log)), gap)
            }
        };
        logs.into_iter().map(answer).collect()
    }

    fn find(&self, logs: &[ContainerLog], lines: usize) -> Result<Tails, FileFault> {
        let mut tails = Tails::new();
        let mut by_path = BTreeMap::<&str, Vec<&ContainerLog>>::new();
        for log in logs {
            match self.place(log) {
                Some(LogPlace::Kept(lines)) => drop(tails.insert(log.clone(), lines.clone())),
                Some(LogPlace::Packed {
                    whole: Some(path), ..
                }) if lines > ContainerLog::TAIL => by_path.entry(path).or_default().push(log),
                Some(LogPlace::Packed { tail, .. }) => {
                    drop(tails.insert(log.clone(), tail.lines(lines)?))
                }
                Some(LogPlace::File(path) | LogPlace::Section(path)) => {
                    by_path.entry(path).or_default().push(log)
                }
                None => {}
            }
        }
        if by_path.is_empty() {
            return Ok(tails);
        }
        let progress = LoadProgress::default();
        let (meter, mut outcome) = (Meter::new(&progress), Ok(()));
        Archive::open(&self.dump, &meter)?.walk(&meter, |entry| {
            if let Some(wanted) = by_path.remove(entry.path.as_str()) {
                outcome = entry.content.and_then(|content| {
                    match self.place(wanted[0]) {
                        Some(LogPlace::File(_) | LogPlace::Packed { .. }) => {
                            tails.extend([(wanted[0].clone(), Tail::of(content, lines)?)])
                        }
                        _ => tails.extend(sections(content, lines, &|log| wanted.contains(&log))?),
                    }
                    Ok(())
                });
            }
            match by_path.is_empty() || outcome.is_err() {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        })?;
        outcome?;
        match by_path.is_empty() {
            true => Ok(tails),
            false => Err(io::Error::other(format!(
                "{} is no longer in it",
                by_path.keys().join(", ")
            ))
            .into()),
        }
    }
}

pub(super) fn sections(
    content: impl Read,
    lines: usize,
    is_wanted: &dyn Fn(&ContainerLog) -> bool,
) -> io::Result<Tails> {
    let text = BufReader::new(DecodeReaderBytes::new(content));
    let mut filter = LogFilter::new(text, |log| is_wanted(log).then(|| Tail::new(lines)));
    io::copy(&mut filter, &mut io::sink())?;
    let kept = filter.sections.into_iter();
    Ok(kept
        .filter_map(|(log, tail)| Some((log, tail?.into_lines())))
        .collect())
}
