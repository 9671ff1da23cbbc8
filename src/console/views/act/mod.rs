//! Acting on the cluster: the menu of actions, the dialogue that takes consent, and the history.

mod consent;
pub mod dialogue;
pub mod history;
pub mod menu;
mod script;

use crate::{
    action::{Line, Tone},
    console::{theme::Role, widgets::document::Document},
};

fn document<'a>(lines: impl IntoIterator<Item = &'a Line>) -> Document {
    let mut document = Document::default();
    for line in lines {
        let (indent, rest) = line.text.split_at(line.text.len() - line.text.trim_start().len());
        let role = match line.tone {
            Tone::Heading => {
                document.gap();
                Role::Heading
            }
            Tone::Plain => Role::Text,
            Tone::Quiet => Role::Muted,
            Tone::Added | Tone::Good => Role::Good,
            Tone::Removed | Tone::Warning => Role::Warning,
            Tone::Command => Role::Code,
            Tone::Bad => Role::Bad,
        };
        document.led(Role::Text, indent, role, rest);
    }
    document
}
