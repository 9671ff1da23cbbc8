//! Text from a cluster, made safe for a terminal once, on entry.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use smol_str::SmolStr;

/// One line without control or direction-changing characters. Cheap to clone.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(SmolStr);

impl Text {
    pub fn new(raw: &str) -> Self {
        // Nearly all text is printable ASCII, which this finds many bytes at a time.
        let is_plain = raw
            .bytes()
            .fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
        if is_plain || !raw.chars().any(is_unsafe) {
            return Self(SmolStr::new(raw));
        }
        let visible = |c: char| match c {
            '\n' | '\r' | '\t' | '\u{2028}' | '\u{2029}' => ' ',
            c if is_unsafe(c) => char::REPLACEMENT_CHARACTER,
            c => c,
        };
        Self(raw.trim_end().chars().map(visible).collect())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `None` for the empty text, which is how the API spells "not set".
    pub fn non_empty(&self) -> Option<&Self> {
        (!self.is_empty()).then_some(self)
    }
}

/// A longer text is kept on the heap.
const LONGEST_INLINE: usize = 23;
const LONGEST_SHARED: usize = 256;

/// Label keys, finalizers and images repeat from one object of a list to the next, and can share their memory.
/// Only recent texts are remembered, so that uids and messages do not pile up.
fn shared(raw: &str) -> Text {
    const SLOTS: usize = 512;
    thread_local!(static RECENT: RefCell<Vec<Text>> = RefCell::new(vec![Text::default(); SLOTS]));
    let slot = BuildHasherDefault::<DefaultHasher>::default().hash_one(raw) as usize % SLOTS;
    RECENT.with_borrow_mut(|recent| {
        if recent[slot] != raw {
            recent[slot] = Text::new(raw);
        }
        recent[slot].clone()
    })
}

fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Text {
    fn from(raw: &str) -> Self {
        Self::new(raw)
    }
}

impl From<String> for Text {
    fn from(raw: String) -> Self {
        Self::new(&raw)
    }
}

impl From<&Text> for Text {
    fn from(text: &Text) -> Self {
        text.clone()
    }
}

impl PartialEq<str> for Text {
    fn eq(&self, other: &str) -> bool {
        self.0 == other
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

/// Any scalar is accepted, because one odd field must not cost a whole list.
impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Scalar)
    }
}

struct Scalar;

impl de::Visitor<'_> for Scalar {
    type Value = Text;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text")
    }

    fn visit_str<E>(self, value: &str) -> Result<Text, E> {
        Ok(
            if (LONGEST_INLINE + 1..LONGEST_SHARED).contains(&value.len()) {
                shared(value)
            } else {
                Text::new(value)
            },
        )
    }

    fn visit_bool<E>(self, value: bool) -> Result<Text, E> {
        Ok(value.to_string().into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Text, E> {
        Ok(value.to_string().into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Text, E> {
        Ok(value.to_string().into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Text, E> {
        Ok(value.to_string().into())
    }

    fn visit_unit<E>(self) -> Result<Text, E> {
        Ok(Text::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_breaks_keep_words_apart() {
        assert_eq!(Text::new("no\tsuch\nfile\n"), "no such file");
    }

    #[test]
    fn escapes_and_direction_overrides_become_visible() {
        assert_eq!(
            Text::new("\u{1b}[2Jok\u{202e}\u{9b}x"),
            "\u{fffd}[2Jok\u{fffd}\u{fffd}x"
        );
    }

    #[test]
    fn any_scalar_reads_as_text() {
        let read: Vec<Text> = serde_json::from_str(r#"["a", 1, true, null]"#).unwrap();
        assert_eq!(read, ["a", "1", "true", ""]);
    }
}
