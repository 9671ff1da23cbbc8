//! Cuts a list into its items as it arrives, so that only one of them is ever held as JSON.

/// Finds where items begin and end, and leaves their parsing to the caller.
pub struct ItemSplitter {
    /// The quoted name of the array to cut up.
    key: &'static [u8],
    /// The document with that array left empty.
    envelope: Vec<u8>,
    /// The start of an item that the last chunk broke off.
    unfinished: Vec<u8>,
    depth: usize,
    in_array: bool,
    lexeme: Lexeme,
}

#[derive(Clone, Copy, PartialEq)]
enum Lexeme {
    Structure,
    String,
    Escape,
}

/// Within the document, and within its array.
const BETWEEN_ITEMS: usize = 2;

impl ItemSplitter {
    pub fn under(key: &'static [u8]) -> Self {
        let (envelope, unfinished) = Default::default();
        Self {
            key,
            envelope,
            unfinished,
            depth: 0,
            in_array: false,
            lexeme: Lexeme::Structure,
        }
    }

    pub fn feed(&mut self, chunk: &[u8], mut each: impl FnMut(&[u8])) {
        let (mut at, mut item_start) = (0, 0);
        while at < chunk.len() {
            let from = at;
            let was_in_array = self.in_array;
            match (self.lexeme, chunk[at]) {
                (Lexeme::Escape, _) => self.lexeme = Lexeme::String,
                (Lexeme::String, _) => match chunk[at..]
                    .iter()
                    .position(|byte| matches!(byte, b'"' | b'\\'))
                {
                    Some(run) => {
                        at += run;
                        self.lexeme = match chunk[at] {
                            b'"' => Lexeme::Structure,
                            _ => Lexeme::Escape,
                        };
                    }
                    None => at = chunk.len() - 1,
                },
                (Lexeme::Structure, b'"') => self.lexeme = Lexeme::String,
                (Lexeme::Structure, opening @ (b'{' | b'[')) => {
                    if self.depth == 1 {
                        self.in_array = opening == b'[' && self.follows_key();
                    } else if self.depth == BETWEEN_ITEMS {
                        item_start = at;
                    }
                    self.depth += 1;
                }
                (Lexeme::Structure, b'}' | b']') => {
                    self.depth = self.depth.saturating_sub(1);
                    self.in_array &= self.depth >= BETWEEN_ITEMS;
                    if self.in_array && self.depth == BETWEEN_ITEMS {
                        self.finish_item(&chunk[item_start..=at], &mut each);
                    }
                }
                (Lexeme::Structure, _) => {}
            }
            at += 1;
            if !(was_in_array && self.in_array) {
                self.envelope.extend_from_slice(&chunk[from..at]);
            }
        }
        if self.in_array && self.depth > BETWEEN_ITEMS {
            self.unfinished.extend_from_slice(&chunk[item_start..]);
        }
    }

    fn follows_key(&self) -> bool {
        let before_colon = self.envelope.trim_ascii_end().strip_suffix(b":");
        before_colon.is_some_and(|text| text.trim_ascii_end().ends_with(self.key))
    }

    fn finish_item(&mut self, end: &[u8], each: &mut impl FnMut(&[u8])) {
        if self.unfinished.is_empty() {
            return each(end);
        }
        self.unfinished.extend_from_slice(end);
        each(&self.unfinished);
        self.unfinished.clear();
    }

    /// Valid JSON only if the whole document has arrived.
    pub fn envelope(&self) -> &[u8] {
        &self.envelope
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn cut(text: &str, chunk_size: usize) -> (Vec<Value>, Option<Value>) {
        let (mut items, mut found) = (ItemSplitter::under(b"\"items\""), Vec::new());
        for chunk in text.as_bytes().chunks(chunk_size) {
            items.feed(chunk, |item| {
                found.push(serde_json::from_slice(item).unwrap())
            });
        }
        (found, serde_json::from_slice(items.envelope()).ok())
    }

    #[test]
    fn items_are_found_wherever_the_chunks_break() {
        let items = vec![
            json!({"a": "}]\\\"{", "items": [{"b": []}]}),
            json!({}),
            json!({"é": "\\"}),
        ];
        let list =
            json!({"columns": [{"x": 1}], "items": items, "metadata": {"items": ["\"items\":["]}});
        let mut envelope = list.clone();
        envelope["items"] = json!([]);
        for text in [format!("{list}"), format!("{list:#}")] {
            for chunk_size in 1..=text.len() {
                assert_eq!(
                    cut(&text, chunk_size),
                    (items.clone(), Some(envelope.clone())),
                    "{chunk_size}"
                );
            }
        }
    }

    #[test]
    fn a_list_that_breaks_off_has_no_envelope() {
        assert_eq!(
            cut(r#"{"items":[{"a":1},"#, 4),
            (vec![json!({"a": 1})], None)
        );
    }
}
