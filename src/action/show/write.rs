//! One write: its request, its diff and its `kubectl` equivalent.

use serde_json::Value;

use crate::action::plan::{FieldChange, Line, Reversal, Tone, Verb, Write};

/// A command that is longer is mostly a manifest, which the diff has just shown.
const LONGEST_COMMAND: usize = 500;

impl Write {
    pub(super) fn lines(&self) -> Vec<Line> {
        let verb = match self.verb {
            Verb::Create => "Create",
            Verb::Edit => "Edit",
            Verb::Delete => "Delete",
        };
        let purpose = self
            .purpose
            .as_ref()
            .map(|purpose| format!(" ({purpose})"))
            .unwrap_or_default();
        let mut details = Vec::new();
        if !self.request.path.is_empty() {
            details.push(Line::new(
                Tone::Quiet,
                format!("{} {}", self.request.method, self.request.path),
            ));
        }
        if self.verb == Verb::Create {
            let manifest = serde_saphyr::to_string(&self.request.body).unwrap_or_default();
            details.extend(
                manifest
                    .lines()
                    .map(|line| Line::new(Tone::Added, format!("+ {line}"))),
            );
        }
        details.extend(self.fields.iter().flat_map(diff));
        details.push(match self.command.rsplit_once(" | ") {
            Some((_, command))
                if self.verb == Verb::Create && self.command.len() > LONGEST_COMMAND =>
            {
                Line::new(
                    Tone::Command,
                    format!("{command}  # reading the manifest above"),
                )
            }
            _ => Line::new(Tone::Command, &self.command),
        });
        if let Reversal::Impossible(why) = &self.undo {
            details.push(Line::new(
                Tone::Warning,
                format!("`undo` cannot take this back: {why}."),
            ));
        }
        let heading = Line::new(Tone::Plain, format!("{verb} {}{purpose}", self.object));
        [heading]
            .into_iter()
            .chain(details.into_iter().map(Line::indented))
            .collect()
    }
}

/// Of a list, only the items that go or come.
fn diff(
    FieldChange {
        path,
        before,
        after,
    }: &FieldChange,
) -> Vec<Line> {
    let parts = |value: &Value| match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.clone(),
        other => vec![other.clone()],
    };
    let (old, new) = (parts(before), parts(after));
    let side = |tone, sign, shown: &[Value], other: &[Value]| -> Vec<Line> {
        let text = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), String::from)
        };
        let changed = shown.iter().filter(|value| !other.contains(value));
        changed
            .map(|value| Line::new(tone, format!("{sign} {path}: {}", text(value))))
            .collect()
    };
    [
        side(Tone::Removed, '-', &old, &new),
        side(Tone::Added, '+', &new, &old),
    ]
    .concat()
}
