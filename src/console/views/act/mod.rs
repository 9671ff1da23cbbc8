//! Acting on the cluster: the menu of actions, the dialogue that takes consent, and the history.

mod consent;
pub mod dialogue;
pub mod history;
pub mod menu;
mod script;

use crate::action::{Line, Tone};
use crate::console::theme::ThemeRole;
use crate::console::widgets::document::Document;

fn document<'a>(lines: impl IntoIterator<Item = &'a Line>) -> Document {
    let mut document = Document::default();
    for line in lines {
        let (indent, rest) = line
            .text
            .split_at(line.text.len() - line.text.trim_start().len());
        let role = match line.tone {
            Tone::Heading => {
                document.gap();
                ThemeRole::Heading
            }
            Tone::Plain => ThemeRole::Text,
            Tone::Quiet => ThemeRole::Muted,
            Tone::Added | Tone::Good => ThemeRole::Good,
            Tone::Removed | Tone::Warning => ThemeRole::Warning,
            Tone::Command => ThemeRole::Code,
            Tone::Bad => ThemeRole::Bad,
        };
        document.led(ThemeRole::Text, indent, role, rest);
    }
    document
}
