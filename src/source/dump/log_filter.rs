//! Takes out of a stream what `kubectl` mixes in with objects: container logs and its own remarks.

use std::io::{self, BufRead, Read};

use crate::model::{ObjectId, Text, kind};
use crate::source::limits::read_line;

/// A longer line is passed on in parts, so that minified JSON is never held whole.
const PART: u64 = 1 << 16;
const REMARKS: [&[u8]; 2] = [b"Cluster info dumped to ", b"Warning: "];

/// One container's log in the output of `kubectl cluster-info dump`.
#[derive(Clone, Debug, PartialEq)]
pub struct LogSection {
    pub pod: ObjectId,
    pub container: Text,
}

impl LogSection {
    pub fn started_by(line: &[u8]) -> Option<Self> {
        let rest = str::from_utf8(line.strip_prefix(b"==== START logs for container ")?).ok()?;
        let (container, pod) = rest
            .trim_end()
            .strip_suffix(" ====")?
            .split_once(" of pod ")?;
        let (namespace, name) = pod.split_once('/')?;
        Some(Self {
            pod: ObjectId::new(kind::POD, namespace, name),
            container: container.into(),
        })
    }

    /// It ends a line, but starts one only if the log ended with a line break.
    pub fn end_marker(&self) -> String {
        let (container, pod) = (&self.container, self.pod.path());
        format!("==== END logs for container {container} of pod {pod} ====")
    }
}

/// What is taken out leaves its line breaks, so that errors name the right line.
pub struct LogFilter<R> {
    input: R,
    part: Vec<u8>,
    consumed: usize,
    at_line_start: bool,
    /// Set within a log.
    end_marker: Option<String>,
    pub sections: Vec<LogSection>,
}

impl<R: BufRead> LogFilter<R> {
    pub fn new(input: R) -> Self {
        let (part, sections) = (Vec::new(), Vec::new());
        Self {
            input,
            part,
            consumed: 0,
            at_line_start: true,
            end_marker: None,
            sections,
        }
    }

    fn next_part(&mut self) -> io::Result<()> {
        self.part.clear();
        self.consumed = 0;
        while read_line(&mut self.input, PART, &mut self.part)? {
            let starts_line =
                std::mem::replace(&mut self.at_line_start, self.part.ends_with(b"\n"));
            if let Some(marker) = &self.end_marker {
                if self.part.trim_ascii_end().ends_with(marker.as_bytes()) {
                    self.end_marker = None;
                } else if !self.at_line_start {
                    // The marker may straddle two parts.
                    self.part
                        .drain(..self.part.len().saturating_sub(marker.len() + 1));
                    continue;
                }
            } else if starts_line && let Some(section) = LogSection::started_by(&self.part) {
                self.end_marker = Some(section.end_marker());
                self.sections.push(section);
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

impl<R: BufRead> Read for LogFilter<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.consumed == self.part.len() {
            self.next_part().inspect_err(|_| self.part.clear())?;
        }
        let length = (&self.part[self.consumed..]).read(buffer)?;
        self.consumed += length;
        Ok(length)
    }
}
