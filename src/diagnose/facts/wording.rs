//! What a controller's sentence says about objects: which it names, and whether it lacks or awaits them.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::model::{Kind, Meta, Text, pattern};

type Pattern = LazyLock<Option<Regex>>;

static LACK: Pattern = LazyLock::new(|| {
    let words = r"not ?(yet )?(found|available|ready|exist)|n't exist|no such|missing|unavailable|(fail\w*|unable|cannot|can't|could not|couldn't|error) (to |while )?(get|find|fetch|retriev|read|load|resolv)";
    pattern(words).ok()
});
static WAIT: Pattern = LazyLock::new(|| {
    let words = r"\b(wait|in[ -]use|used by|depend[ae]n|still|remain|referenced|until|blocked)";
    pattern(words).ok()
});
/// The keys that a structured logger adds to every line: `Machine="a/b"`, `"Cluster":{"name":"c"}`.
static CONTEXT: Pattern = LazyLock::new(|| {
    let keys = r#"\b(?-i:[A-Z]\w+|name|namespace|cluster|machine|controller\w*)"?(=|": ?)("[^"]*"|\{[^}]*\})"#;
    pattern(keys).ok()
});
/// As the API's errors put it: `secrets "a" not found`, `Widget.example.com "b" not found`.
static NOT_FOUND: Pattern =
    LazyLock::new(|| pattern(r#"([a-z][\w.-]*) \\*"([\w.-]+)\\*" not found"#).ok());

static ERROR_KEY: Pattern =
    LazyLock::new(|| pattern(r#"\berr(?:or)?"?[=:] ?"((?:[^"\\]|\\.)+)""#).ok());

fn has(pattern: &Pattern, text: &str) -> bool {
    pattern.iter().any(|it| it.is_match(text.as_bytes()))
}

pub fn speaks_of_lack(text: &str) -> bool {
    has(&LACK, text)
}

pub fn speaks_of_waiting(text: &str) -> bool {
    has(&WAIT, text)
}

/// The sentence of a log line, without the keys that only say what was being worked on.
pub fn without_context(line: &str) -> Text {
    let bare = CONTEXT
        .as_ref()
        .map(|it| it.replace_all(line.as_bytes(), b""));
    bare.map_or(line.into(), |it| Text::new(&String::from_utf8_lossy(&it)))
}

/// The value of `err=` or `"error":`.
pub fn error_in(line: &str) -> Option<Text> {
    let (_, [error]) = ERROR_KEY.as_ref()?.captures(line.as_bytes())?.extract();
    Some(String::from_utf8_lossy(error).replace("\\\"", "\"").into())
}

/// The kind, as it is spelled there, and the name.
pub fn not_found(text: &str) -> Option<(Text, Text)> {
    let (_, parts) = NOT_FOUND
        .as_ref()?
        .captures(text.as_bytes())?
        .extract::<2>();
    let [kind, name] = parts.map(|part| Text::new(&String::from_utf8_lossy(part)));
    Some((kind, name))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-._".contains(c));
    words.map(|word| word.trim_end_matches('.'))
}

pub fn has_name(text: &str, name: &str) -> bool {
    !name.is_empty() && words(text).any(|word| word == name)
}

/// In any case, in the plural too, and with or without its API group.
pub fn has_kind(text: &str, kind: Kind) -> bool {
    words(text).any(|word| {
        let word = word.split('.').next().unwrap_or_default();
        let spellings = [Some(word), word.strip_suffix('s'), word.strip_suffix("es")];
        let mut spellings = spellings.into_iter().flatten();
        spellings.any(|it| it.eq_ignore_ascii_case(kind.name))
    })
}

/// Whether a line of a controller, which has many objects, is about this one.
pub fn is_about(line: &str, meta: &Meta) -> bool {
    let name = &meta.name;
    if !line.contains(name.as_str()) || !has_name(line, name) {
        return false;
    }
    let reconciled = line
        .split_once("controllerKind")
        .and_then(|(_, rest)| words(rest).find(|it| !it.is_empty()));
    if reconciled.is_some_and(|kind| kind != meta.kind.name) {
        return false;
    }
    let is_placed = line.contains("namespace") || line.contains(&format!("/{name}"));
    match meta.namespace.non_empty() {
        Some(namespace) if is_placed => has_name(line, namespace),
        // A name such as `default` or `data` is also a plain word.
        _ => has_kind(line, meta.kind) || name.contains(|c: char| !c.is_ascii_alphabetic()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_about_one_object_and_not_about_its_namesakes() {
        let meta = Meta {
            kind: Kind::new("example.com", "Widget"),
            namespace: "shop".into(),
            name: "orders".into(),
            ..Meta::default()
        };
        for (line, is_about_it) in [
            (r#""Reconciler error" Widget="shop/orders""#, true),
            (
                r#"{"controllerKind":"Widget","namespace":"shop","name":"orders"}"#,
                true,
            ),
            ("cannot remove widget orders.", true),
            (r#""Reconciler error" Widget="bank/orders""#, false),
            (r#""Reconciler error" Widget="shop/orders-2""#, false),
            (
                r#"{"controllerKind":"Gadget","namespace":"shop","name":"orders"}"#,
                false,
            ),
            ("took 3 orders", false),
        ] {
            assert_eq!(is_about(line, &meta), is_about_it, "{line}");
        }
    }

    #[test]
    fn the_keys_of_a_logger_are_no_part_of_its_sentence() {
        let bare =
            without_context(r#""failed" err="no Secret" Machine="a/b" {"Cluster": {"name":"c"}}"#);
        assert!(
            bare.contains("no Secret") && !bare.contains("Machine") && !bare.contains("Cluster")
        );
    }
}
