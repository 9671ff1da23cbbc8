//! One write: its request, its diff and its `kubectl` equivalent.

use serde_json::Value;

use crate::action::plan::{FieldChange, Line, Reversal, Tone, Verb, Write};

/// A command that is longer is mostly a manifest, which the diff has just shown.
const LONGEST_COMMAND: usize = 500;

impl Write {
    fn script_lines(&self) -> Vec<Line> {
        let heading = Line::plain(format!(
            "On {}, as root: {}",
            self.object.name,
            self.purpose.as_deref().unwrap_or_default()
        ));
        let script = self
            .command
            .lines()
            .map(|line| Line::new(Tone::Command, line).indented());
        [heading].into_iter().chain(script).collect()
    }

    pub(super) fn lines(&self) -> Vec<Line> {
        let verb = match self.verb {
            Verb::Create => "Create",
            Verb::Edit => "Edit",
            Verb::Delete => "Delete",
            Verb::Run => return self.script_lines(),
        };
        let purpose = self.purpose.as_ref().map(|it| format!(" ({it})"));
        let purpose = purpose.unwrap_or_default();
        let mut details = Vec::new();
        if !self.request.path.is_empty() {
            details.push(Line::quiet(format!(
                "{} {}",
                self.request.method, self.request.path
            )));
        }
        if self.verb == Verb::Create {
            let manifest = serde_saphyr::to_string(&self.request.body).unwrap_or_default();
            let added = |line| Line::new(Tone::Added, format!("+ {line}"));
            details.extend(manifest.lines().map(added));
        }
        details.extend(self.fields.iter().flat_map(diff));
        let is_long = self.verb == Verb::Create && self.command.len() > LONGEST_COMMAND;
        let command = match self.command.rsplit_once(" | ") {
            Some((_, reader)) if is_long => format!("{reader}  # reading the manifest above"),
            _ => self.command.clone(),
        };
        details.push(Line::new(Tone::Command, command));
        if let Reversal::Impossible(why) = &self.undo {
            details.push(Line::warning(format!(
                "`undo` cannot revert this write: {why}."
            )));
        }
        let heading = Line::plain(format!("{verb} {}{purpose}", self.object));
        [heading]
            .into_iter()
            .chain(details.into_iter().map(Line::indented))
            .collect()
    }
}

/// Of a list, only the items that go or come.
fn diff(field: &FieldChange) -> Vec<Line> {
    let path = &field.path;
    let parts = |value: &Value| match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.clone(),
        other => vec![other.clone()],
    };
    let (old, new) = (parts(&field.before), parts(&field.after));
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
