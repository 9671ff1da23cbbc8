//! The last lines of a log that is read from its start.

use std::collections::VecDeque;
use std::io::{self, BufReader, Read};

use encoding_rs_io::DecodeReaderBytes;

use crate::model::Text;
use crate::source::limits::read_line;

/// A longer line counts as several.
const LINE_BYTES: u64 = 16 << 10;

pub struct Tail {
    most: usize,
    lines: VecDeque<Vec<u8>>,
}

impl Tail {
    pub fn new(most: usize) -> Self {
        Self {
            most,
            lines: VecDeque::new(),
        }
    }

    pub fn of(content: impl Read, most: usize) -> io::Result<Vec<Text>> {
        let mut input = BufReader::new(DecodeReaderBytes::new(content));
        let (mut tail, mut line) = (Self::new(most), Vec::new());
        while read_line(&mut input, LINE_BYTES, &mut line)? {
            tail.push(&line);
            line.clear();
        }
        Ok(tail.into_lines())
    }

    pub fn push(&mut self, line: &[u8]) {
        if self.lines.len() == self.most {
            self.lines.pop_front();
        }
        self.lines
            .push_back(line[..line.len().min(LINE_BYTES as usize)].to_vec());
    }

    pub fn into_lines(self) -> Vec<Text> {
        let text = |line: &Vec<u8>| Text::new(String::from_utf8_lossy(line).trim_end());
        self.lines.iter().map(text).collect()
    }
}

/// The end of a log, compressed, for the few among thousands that a rule will want.
#[derive(Clone, Debug)]
pub struct PackedTail(Box<[u8]>);

impl PackedTail {
    /// Enough for the lines that rules read.
    const BYTES: u64 = 128 << 10;

    pub fn of(mut content: impl Read, size: Option<u64>) -> io::Result<Self> {
        let before = size.unwrap_or_default().saturating_sub(Self::BYTES);
        let mut is_cut = io::copy(&mut content.by_ref().take(before), &mut io::sink())? > 0;
        let mut end = Vec::new();
        while content.by_ref().take(Self::BYTES).read_to_end(&mut end)? > 0 {
            is_cut |= end
                .drain(..end.len().saturating_sub(Self::BYTES as usize))
                .len()
                > 0;
        }
        let first_whole_line = end
            .iter()
            .position(|byte| *byte == b'\n')
            .filter(|_| is_cut)
            .map_or(0, |at| at + 1);
        Ok(Self(
            zstd::bulk::compress(&end[first_whole_line..], 1)?
                .as_slice()
                .into(),
        ))
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn lines(&self, most: usize) -> io::Result<Vec<Text>> {
        Tail::of(zstd::Decoder::with_buffer(&self.0[..])?, most)
    }
}
