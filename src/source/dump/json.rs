//! Reads a stream of JSON documents without ever holding a whole list.

use std::cell::Cell;
use std::io::{BufReader, Read};
use std::{fmt, io};

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::document::{FileContents, OpenList, Reading, listed_kind};
use crate::source::limits::{Counted, Limit, OBJECT_BYTES, OBJECT_PARTS};

/// How much has been read of the object at hand.
#[derive(Clone, Copy, Default)]
struct Size {
    bytes: u64,
    parts: usize,
}

pub fn read(input: impl Read, reading: Reading) -> FileContents {
    let since_item = Cell::new(Size::default());
    let bounded = Counted(input, |read: &[u8]| {
        let Size {
            mut bytes,
            mut parts,
        } = since_item.get();
        bytes += read.len() as u64;
        parts += read
            .iter()
            .filter(|byte| matches!(byte, b'{' | b'['))
            .count();
        since_item.set(Size { bytes, parts });
        let outcome = match reading.meter.check() {
            _ if bytes > OBJECT_BYTES => Err(Limit::Object),
            _ if parts > OBJECT_PARTS => Err(Limit::Parts),
            overall => overall,
        };
        outcome.map_err(io::Error::other)
    });
    let mut parser = serde_json::Deserializer::from_reader(BufReader::new(bounded));
    let mut contents = FileContents::default();
    // To the parser, the next document is trailing characters.
    while let Err(trailing) = parser.end() {
        let mut reader = ManifestVisitor {
            items: OpenList::default(),
            rest: Value::Null,
            reading,
            since_item: &since_item,
        };
        let outcome = if trailing.is_io() {
            Err(trailing)
        } else {
            (&mut reader).deserialize(&mut parser)
        };
        if let Err(error) = &outcome {
            reader.items.fail(error.to_string());
            // An object that was read in part would look like a sick one.
            if let Some(fields) = reader.rest.as_object_mut() {
                fields.remove("metadata");
            }
        }
        contents.close(reader.items, reader.rest, reading);
        since_item.take();
        if outcome.is_err() {
            break;
        }
    }
    contents
}

/// Visits a document, and again the `items` in it.
struct ManifestVisitor<'a> {
    items: OpenList,
    rest: Value,
    reading: Reading<'a>,
    since_item: &'a Cell<Size>,
}

impl<'de> DeserializeSeed<'de> for &mut ManifestVisitor<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut ManifestVisitor<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or a list of objects")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        self.rest = Value::Object(serde_json::Map::new());
        while let Some(key) = fields.next_key::<String>()? {
            if key == "items" {
                fields.next_value_seed(&mut *self)?;
            } else {
                self.rest[key] = fields.next_value()?;
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.items.is_array = true;
        let implied = listed_kind(&self.rest).or(self.reading.implied);
        while let Some(item) = items.next_element()? {
            self.items.push(
                item,
                Reading {
                    implied,
                    ..self.reading
                },
            );
            self.since_item.take();
        }
        Ok(())
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }
}
