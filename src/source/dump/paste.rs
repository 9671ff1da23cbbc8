//! Finds the data in a file that a person has put together: prompts, comments, and one output after another.
//!
//! `kubectl` indents all but the outermost level, so the start of a line tells what it is.

use std::io::{self, BufRead, Read};

use crate::source::fault::Lookalike;
use crate::source::limits::read_line;

/// A longer line is passed on in parts.
const PART: u64 = 1 << 16;

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    /// JSON, or YAML in flow style.
    Brackets,
    Block,
}

enum Line {
    Opens(Syntax),
    Continues,
    Prose,
}

/// Reads as one run of documents in the same syntax. Prose within it leaves its line break.
pub struct Paste<R> {
    input: R,
    part: Vec<u8>,
    consumed: usize,
    syntax: Option<Syntax>,
    is_between_runs: bool,
    /// Those read so far, the one at hand included.
    lines: usize,
    pub lookalike: Option<Lookalike>,
}

impl<R: BufRead> Paste<R> {
    pub fn new(input: R) -> Self {
        Self {
            input,
            part: Vec::new(),
            consumed: 0,
            syntax: None,
            is_between_runs: false,
            lines: 0,
            lookalike: None,
        }
    }

    /// Moves on to the next run, and says how many lines lie before it. `None` at the end.
    pub fn next_run(&mut self) -> io::Result<Option<usize>> {
        while !self.is_between_runs {
            if !self.next_part()? {
                return Ok(None);
            }
        }
        self.is_between_runs = false;
        Ok(Some(self.lines - 1))
    }

    fn next_part(&mut self) -> io::Result<bool> {
        let starts_line = self.lines == 0 || self.part.ends_with(b"\n");
        self.part.clear();
        self.consumed = 0;
        let has_more = read_line(&mut self.input, PART, &mut self.part)?;
        if !has_more || !starts_line {
            return Ok(has_more);
        }
        self.lines += 1;
        self.lookalike = self.lookalike.or_else(|| lookalike(&self.part));
        // A paste may be indented as a whole.
        let line = if self.syntax.is_none() {
            self.part.trim_ascii_start()
        } else {
            &self.part
        };
        match classify(line) {
            Line::Opens(syntax) => {
                self.is_between_runs = self.syntax.replace(syntax) != Some(syntax)
            }
            Line::Continues => {}
            Line::Prose => {
                if !self.part.ends_with(b"\n") {
                    self.input.skip_until(b'\n')?;
                }
                self.part.splice(.., *b"\n");
            }
        }
        Ok(true)
    }
}

impl<R: BufRead> Read for Paste<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.consumed == self.part.len() {
            self.next_part().inspect_err(|_| self.part.clear())?;
        }
        if self.is_between_runs {
            return Ok(0);
        }
        let length = (&self.part[self.consumed..]).read(buffer)?;
        self.consumed += length;
        Ok(length)
    }
}

fn classify(line: &[u8]) -> Line {
    let ends_word = |rest: &[u8]| rest.first().is_none_or(u8::is_ascii_whitespace);
    match line {
        [] | [b' ' | b'\t' | b'\r' | b'\n' | b'}' | b']' | b'"' | b',', ..] => Line::Continues,
        [b'{', ..] => Line::Opens(Syntax::Brackets),
        // A prompt may start with a bracket too: `[root@node ~]#`.
        [b'[', rest @ ..] if matches!(rest.trim_ascii_start(), [] | [b'{' | b'"' | b']', ..]) => {
            Line::Opens(Syntax::Brackets)
        }
        [b'-', b'-', b'-', rest @ ..] | [b'-', rest @ ..] if ends_word(rest) => {
            Line::Opens(Syntax::Block)
        }
        // The API's fields begin in lower case, and a sentence or an error does not.
        [b'a'..=b'z', ..] if !line.starts_with(b"error: ") => {
            let key = line
                .iter()
                .take_while(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte))
                .count();
            if line[key..].strip_prefix(b":").is_some_and(ends_word) {
                Line::Opens(Syntax::Block)
            } else {
                Line::Prose
            }
        }
        _ => Line::Prose,
    }
}

pub fn lookalike(line: &[u8]) -> Option<Lookalike> {
    if !line.first()?.is_ascii_alphanumeric() {
        return None;
    }
    let line = str::from_utf8(line).ok()?;
    let is_heading = ["NAME ", "NAMESPACE ", "LAST SEEN "]
        .iter()
        .any(|start| line.starts_with(start));
    match () {
        () if is_heading && !line.contains(char::is_lowercase) => Some(Lookalike::Table),
        () if line.starts_with("Name:  ") => Some(Lookalike::Description),
        () if [" systemd[1]: ", " kubelet[", " microshift[", " k3s["]
            .iter()
            .any(|it| line.contains(it)) =>
        {
            Some(Lookalike::Journal)
        }
        () => None,
    }
}

/// Whether a file that its name says nothing of begins like objects.
pub fn holds_objects(start: &str) -> bool {
    let is_yaml = start
        .lines()
        .any(|line| line.trim_start_matches("- ").starts_with("apiVersion: "));
    let is_json =
        start.contains("\"apiVersion\"") && start.lines().any(|line| line.starts_with(['{', '[']));
    (is_yaml || is_json) && !start.contains("audit.k8s.io")
}
