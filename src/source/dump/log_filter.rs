//! Takes out of a stream what `kubectl` mixes in with objects: container logs and its own remarks.

use super::tail::Tail;
use std::io::{self, BufRead, Read};

use crate::model::{ContainerLog, ContainerRun, ObjectId, kind};
use crate::source::limits::read_line;

/// A longer line is passed on in parts, so that minified JSON is never held whole.
const PART: u64 = 1 << 16;
const REMARKS: [&[u8]; 2] = [b"Cluster info dumped to ", b"Warning: "];

/// The log that this line of `kubectl cluster-info dump` starts, and the mark that will end it. That ends a line,
/// but starts one only if the log ended with a line break.
fn started_by(line: &[u8]) -> Option<(ContainerLog, String)> {
    let rest = str::from_utf8(line.strip_prefix(b"==== START logs for container ")?)
        .ok()?
        .trim_end();
    let (container, pod) = rest.strip_suffix(" ====")?.split_once(" of pod ")?;
    let (namespace, name) = pod.split_once('/')?;
    let log = ContainerLog {
        pod: ObjectId::new(kind::POD, namespace, name),
        container: container.into(),
        run: ContainerRun::Current,
    };
    Some((log, format!("==== END logs for container {rest}")))
}

/// What is taken out leaves its line breaks, so that errors name the right line.
pub struct LogFilter<R, K> {
    /// Gives a tail to fill for each log that is to be kept.
    keep: K,
    input: R,
    part: Vec<u8>,
    consumed: usize,
    at_line_start: bool,
    /// Set within a log.
    end_marker: Option<String>,
    pub sections: Vec<(ContainerLog, Option<Tail>)>,
}

impl<R: BufRead, K: Fn(&ContainerLog) -> Option<Tail>> LogFilter<R, K> {
    pub fn new(input: R, keep: K) -> Self {
        let (part, sections) = (Vec::new(), Vec::new());
        Self {
            keep,
            input,
            part,
            consumed: 0,
            at_line_start: true,
            end_marker: None,
            sections,
        }
    }

    pub fn is_within_log(&self) -> bool {
        self.end_marker.is_some()
    }

    fn next_part(&mut self) -> io::Result<()> {
        self.part.clear();
        self.consumed = 0;
        while read_line(&mut self.input, PART, &mut self.part)? {
            let starts_line =
                std::mem::replace(&mut self.at_line_start, self.part.ends_with(b"\n"));
            if let Some(marker) = &self.end_marker {
                let last = self.part.trim_ascii_end().strip_suffix(marker.as_bytes());
                if let Some((_, Some(tail))) = self.sections.last_mut()
                    && starts_line
                    && last != Some(b"")
                {
                    tail.push(last.unwrap_or(&self.part));
                }
                if last.is_some() {
                    self.end_marker = None;
                } else if !self.at_line_start {
                    // The marker may straddle two parts.
                    self.part
                        .drain(..self.part.len().saturating_sub(marker.len() + 1));
                    continue;
                }
            } else if starts_line && let Some((log, end)) = started_by(&self.part) {
                self.end_marker = Some(end);
                let tail = (self.keep)(&log);
                self.sections.push((log, tail));
            } else if !(starts_line && REMARKS.iter().any(|remark| self.part.starts_with(remark))) {
                return Ok(());
            }
            self.part.clear();
            self.part.push(b'\n');
            return Ok(());
        }
        self.part.clear();
        Ok(())
    }
}

impl<R: BufRead, K: Fn(&ContainerLog) -> Option<Tail>> Read for LogFilter<R, K> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.consumed == self.part.len() {
            self.next_part().inspect_err(|_| self.part.clear())?;
        }
        let length = (&self.part[self.consumed..]).read(buffer)?;
        self.consumed += length;
        Ok(length)
    }
}
