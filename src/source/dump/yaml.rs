//! Reads YAML in pieces, cut between documents and between the items of a list.
//!
//! The pieces are parsed side by side, so one huge list uses every core and is never held whole.

use std::io::{self, BufRead};
use std::mem::take;

use rayon::ThreadPool;
use rayon::prelude::*;
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

use super::bulk::Bulk;
use super::document::{FileContents, OpenList};
use crate::model::Kind;
use crate::source::limits::{DEPTH, Limit, OBJECT_BYTES, read_line};

/// Items are parsed together until they reach this size.
const PIECE_BYTES: usize = 128 << 10;
/// Pieces wait until there is this much to share out.
const ROUND_BYTES: usize = 4 << 20;

#[derive(Default)]
struct Piece {
    text: Vec<u8>,
    /// How many lines of the file come before it.
    offset: usize,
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
            Position::InItems { indent } => (&mut self.items, indent + 2),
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
        self.position = Position::BeforeItems;
    }
}

pub fn read(mut input: impl BufRead, implied: Option<Kind>, pool: &ThreadPool) -> FileContents {
    let mut cutter = Cutter::default();
    let (mut contents, mut open) = (FileContents::default(), OpenList::default());
    let mut line = Vec::new();
    let outcome = loop {
        line.clear();
        let pushed = match read_line(&mut input, OBJECT_BYTES + 1, &mut line) {
            Ok(false) => break Ok(()),
            Ok(true) => cutter.push(&line).map_err(io::Error::other),
            Err(error) => Err(error),
        };
        if pushed.is_err() {
            break pushed;
        }
        if cutter.waiting_bytes >= ROUND_BYTES {
            cutter.waiting_bytes = 0;
            pool.install(|| fold(take(&mut cutter.cuts), &mut open, &mut contents, implied));
        }
    };
    if outcome.is_ok() {
        cutter.end_document();
    }
    pool.install(|| fold(cutter.cuts, &mut open, &mut contents, implied));
    if let Err(error) = outcome {
        open.fail(error.to_string());
        contents.close(open, Value::Null, implied);
    }
    contents
}

fn fold(cuts: Vec<Cut>, open: &mut OpenList, contents: &mut FileContents, implied: Option<Kind>) {
    let parsed: Vec<_> = cuts
        .into_par_iter()
        .map(|cut| parse_cut(cut, implied))
        .collect();
    for (items, rest) in parsed {
        open.append(items);
        let Some(rest) = rest else { continue };
        let has = |key: &str| rest.get(key).is_some();
        if has("items") && has("apiVersion") && !has("kind") {
            open.drop_last();
            open.fail("the list is cut short".into());
        }
        contents.close(take(open), rest, implied);
    }
}

fn parse_cut(cut: Cut, implied: Option<Kind>) -> (OpenList, Option<Value>) {
    let (Cut::Items(piece) | Cut::Rest(piece)) = &cut;
    let mut items = OpenList::default();
    let mut value = parse(piece).unwrap_or_else(|problem| {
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
        list.into_iter().for_each(|item| items.push(item, implied));
    }
    (items, matches!(cut, Cut::Rest(_)).then_some(value))
}

fn parse(piece: &Piece) -> Result<Value, String> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_depth: DEPTH, max_nodes: 5_000_000, max_events: 10_000_000 },
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        strict_booleans: true,
        // A snippet could show a Secret's data.
        with_snippet: false,
    };
    serde_saphyr::from_slice_with_options(&piece.text, options).map_err(|error| {
        let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        match (error.location(), message.rsplit_once(" at line ")) {
            (Some(place), Some((cause, _))) => {
                format!("{cause} at line {}", piece.offset as u64 + place.line())
            }
            _ => message,
        }
    })
}
