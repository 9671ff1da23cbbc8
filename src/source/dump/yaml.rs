//! Reads YAML in pieces, cut between documents and between the items of a list.
//!
//! The pieces are parsed side by side, so one huge list uses every core and is never held whole.

use std::cell::Cell;
use std::io::{self, BufRead};
use std::mem::take;
use std::rc::Rc;

use rayon::ThreadPool;
use rayon::prelude::*;
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

use super::bulk::Bulk;
use super::document::{FileContents, OpenList, REDACTED, REDACTED_IN_YAML, Reading};
use crate::source::limits::{
    ALIASED_BYTES, DEPTH, Limit, Meter, OBJECT_BYTES, OBJECT_PARTS, read_line,
};

/// Items are parsed together until they reach this size.
const PIECE_BYTES: usize = 128 << 10;
/// Pieces wait until there is this much to share out.
const ROUND_BYTES: usize = 4 << 20;
/// A document has each of these once, so a second one begins an output that was appended without `---`.
const OWN_KEYS: [&[u8]; 4] = [b"apiVersion:", b"items:", b"kind:", b"metadata:"];
/// About what a parsed value takes, besides its text.
const NODE_BYTES: usize = 200;

#[derive(Default)]
struct Piece {
    text: Vec<u8>,
    /// How many lines of the file come before it.
    offset: usize,
    /// Where in the text each item begins.
    items: Vec<usize>,
}

impl Piece {
    fn each_item(&self) -> impl Iterator<Item = Self> {
        let (ends, mut lines) = (
            self.items.iter().skip(1).copied().chain([self.text.len()]),
            self.offset,
        );
        self.items.iter().zip(ends).map(move |(&start, end)| {
            let (text, offset) = (self.text[start..end].to_vec(), lines);
            lines += text.iter().filter(|byte| **byte == b'\n').count();
            Self {
                text,
                offset,
                items: Vec::new(),
            }
        })
    }
}

enum Cut {
    Items(Piece),
    /// A document without its items, which closes it.
    Rest(Piece),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Position {
    /// Where a `-` would start the items: at the top of a document, or after `items:`.
    #[default]
    BeforeItems,
    InItems {
        indent: usize,
    },
    InRest,
}

#[derive(Default)]
struct Cutter {
    position: Position,
    bulk: Bulk,
    own_keys: [bool; OWN_KEYS.len()],
    items: Piece,
    rest: Piece,
    lines: usize,
    cuts: Vec<Cut>,
    waiting_bytes: usize,
}

impl Cutter {
    fn push(&mut self, line: &[u8]) -> Result<(), Limit> {
        let content = line.trim_ascii();
        let indent = line.len() - line.trim_ascii_start().len();
        let starts_with_word = |word: &[u8]| {
            content
                .strip_prefix(word)
                .is_some_and(|rest| matches!(rest, [] | [b' ', ..]))
        };
        if indent == 0
            && let Some(key) = OWN_KEYS.iter().position(|key| starts_with_word(key))
        {
            if self.own_keys[key] {
                self.end_document();
            }
            self.own_keys[key] = true;
        }
        match self.position {
            _ if indent == 0 && starts_with_word(b"---") => self.end_document(),
            _ if content.is_empty() || content.starts_with(b"#") => {}
            Position::InItems { indent: own } if indent > own => {}
            Position::InItems { indent: own } if indent == own && starts_with_word(b"-") => {
                if self.items.text.len() >= PIECE_BYTES {
                    self.end_items();
                }
            }
            Position::BeforeItems if starts_with_word(b"-") => {
                self.position = Position::InItems { indent }
            }
            _ if indent == 0 && content == b"items:" => self.position = Position::BeforeItems,
            _ => self.position = Position::InRest,
        }
        let (piece, object_indent) = match self.position {
            Position::InItems { indent: own } => {
                if indent == own && starts_with_word(b"-") {
                    self.items.items.push(self.items.text.len());
                }
                (&mut self.items, own + 2)
            }
            Position::BeforeItems | Position::InRest => (&mut self.rest, 0),
        };
        // Its line break stays, so that errors name the right line.
        let line = if self.bulk.covers(indent, content, object_indent) {
            b"\n"
        } else {
            line
        };
        if piece.text.is_empty() {
            piece.offset = self.lines;
        }
        piece.text.extend_from_slice(line);
        self.lines += 1;
        self.waiting_bytes += line.len();
        if piece.text.len() as u64 > OBJECT_BYTES {
            Err(Limit::Object)
        } else {
            Ok(())
        }
    }

    fn end_items(&mut self) {
        if !self.items.text.is_empty() {
            self.cuts.push(Cut::Items(take(&mut self.items)));
        }
    }

    fn end_document(&mut self) {
        self.end_items();
        self.cuts.push(Cut::Rest(take(&mut self.rest)));
        (self.position, self.own_keys) = Default::default();
    }
}

pub fn read(mut input: impl BufRead, reading: Reading, pool: &ThreadPool) -> FileContents {
    let mut cutter = Cutter::default();
    let (mut contents, mut open) = (FileContents::default(), OpenList::default());
    let mut line = Vec::new();
    let outcome = loop {
        line.clear();
        let pushed = match read_line(&mut input, OBJECT_BYTES + 1, &mut line) {
            Ok(false) => break Ok(()),
            Ok(true) => cutter
                .push(&line)
                .and_then(|()| reading.meter.check())
                .map_err(io::Error::other),
            Err(error) => Err(error),
        };
        if pushed.is_err() {
            break pushed;
        }
        if cutter.waiting_bytes >= ROUND_BYTES {
            cutter.waiting_bytes = 0;
            pool.install(|| fold(take(&mut cutter.cuts), &mut open, &mut contents, reading));
        }
    };
    if outcome.is_ok() {
        cutter.end_document();
    }
    pool.install(|| fold(cutter.cuts, &mut open, &mut contents, reading));
    if let Err(error) = outcome {
        open.fail(error.to_string());
        contents.close(open, Value::Null, reading);
    }
    contents
}

fn fold(cuts: Vec<Cut>, open: &mut OpenList, contents: &mut FileContents, reading: Reading) {
    let parsed: Vec<_> = cuts
        .into_par_iter()
        .map(|cut| parse_cut(cut, reading))
        .collect();
    for (items, rest) in parsed {
        open.append(items);
        let Some(rest) = rest else { continue };
        let has = |key: &str| rest.get(key).is_some();
        if has("items") && has("apiVersion") && !has("kind") {
            open.drop_last();
            open.fail("the list is cut short".into());
        }
        contents.close(take(open), rest, reading);
    }
}

fn parse_cut(cut: Cut, reading: Reading) -> (OpenList, Option<Value>) {
    let (Cut::Items(piece) | Cut::Rest(piece)) = &cut;
    let mut items = OpenList::default();
    let mut value = parse(piece, reading.meter).unwrap_or_else(|problem| {
        // One item that is broken, or cut off, must not cost its neighbours.
        for item in piece.each_item().filter(|_| piece.items.len() > 1) {
            items.append(parse_cut(Cut::Items(item), reading).0);
        }
        items.fail(problem);
        Value::Null
    });
    // A list in flow style is not cut, and arrives with the rest.
    let list = if value.is_array() {
        Some(&mut value)
    } else {
        value.get_mut("items")
    };
    if let Some(Value::Array(list)) = list.map(Value::take) {
        list.into_iter().for_each(|item| items.push(item, reading));
    }
    (items, matches!(cut, Cut::Rest(_)).then_some(value))
}

fn parse(piece: &Piece, meter: &Meter) -> Result<Value, String> {
    meter.check().map_err(|limit| limit.to_string())?;
    let text = String::from_utf8_lossy(&piece.text).replace(REDACTED, REDACTED_IN_YAML);
    // Only aliases can make more of a text than it is long.
    let most_aliased = ALIASED_BYTES as usize;
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: DEPTH,
            max_nodes: (text.len() + most_aliased / NODE_BYTES).min(3 * OBJECT_PARTS),
            max_events: 6 * OBJECT_PARTS,
            max_total_scalar_bytes: text.len() + most_aliased,
        },
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        strict_booleans: true,
        // A snippet could show a Secret's data.
        with_snippet: false,
    };
    let aliased = Rc::new(Cell::new(0));
    let noted = aliased.clone();
    let options = options.with_budget_report(move |report| {
        if report.aliases > 0 {
            noted.set(report.nodes * NODE_BYTES + report.total_scalar_bytes);
        }
    });
    let parsed = serde_saphyr::from_str_with_options(&text, options);
    meter.count_aliased(aliased.get() as u64);
    parsed.map_err(|error| {
        let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        match (error.location(), message.rsplit_once(" at line ")) {
            (Some(place), Some((cause, _))) => {
                format!("{cause} at line {}", piece.offset as u64 + place.line())
            }
            _ => message,
        }
    })
}
