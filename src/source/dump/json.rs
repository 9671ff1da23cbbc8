//! Reads a stream of JSON documents without ever holding a whole list.

use std::cell::Cell;
use std::io::{BufReader, Read};
use std::{fmt, io};

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::document::{FileContents, OpenList, listed_kind};
use crate::model::Kind;
use crate::source::limits::{Counted, Limit, OBJECT_BYTES};

pub fn read(input: impl Read, implied: Option<Kind>) -> FileContents {
    let since_item = Cell::new(0);
    let bounded = Counted(input, |bytes| {
        since_item.set(since_item.get() + bytes);
        if since_item.get() > OBJECT_BYTES {
            Err(io::Error::other(Limit::Object))
        } else {
            Ok(())
        }
    });
    let mut parser = serde_json::Deserializer::from_reader(BufReader::new(bounded));
    let mut contents = FileContents::default();
    // To the parser, the next document is trailing characters.
    while let Err(trailing) = parser.end() {
        let mut reader = ManifestVisitor {
            items: OpenList::default(),
            rest: Value::Null,
            implied,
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
        contents.close(reader.items, reader.rest, implied);
        since_item.set(0);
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
    implied: Option<Kind>,
    since_item: &'a Cell<u64>,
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
        let kind = listed_kind(&self.rest).or(self.implied);
        while let Some(item) = items.next_element()? {
            self.items.push(item, kind);
            self.since_item.set(0);
        }
        Ok(())
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Ok(())
    }
}
