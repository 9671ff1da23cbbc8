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
