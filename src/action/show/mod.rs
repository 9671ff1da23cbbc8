//! Plans, history entries and walkthroughs as lines, for the command line and the console alike.

mod entry;
mod manifests;
mod plan;
mod turn;
mod write;

use crate::model::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Heading,
    Plain,
    Quiet,
    Added,
    Removed,
    Command,
    Good,
    Warning,
    Bad,
}

/// Not wrapped, and safe for a terminal.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub tone: Tone,
    pub text: String,
}

impl Line {
    pub fn new(tone: Tone, text: impl AsRef<str>) -> Self {
        Self { tone, text: Text::new(text.as_ref()).to_string() }
    }

    pub fn blank() -> Self {
        Self::new(Tone::Plain, "")
    }

    fn indented(self) -> Self {
        Self { text: format!("  {}", self.text), ..self }
    }
}

/// A heading and its lines, or nothing if there are none.
fn section(title: &str, lines: impl IntoIterator<Item = Line>) -> Vec<Line> {
    let body: Vec<Line> = lines.into_iter().map(Line::indented).collect();
    if body.is_empty() { body } else { [vec![Line::blank(), Line::new(Tone::Heading, title)], body].concat() }
}

fn fact(name: &str, value: &str) -> Line {
    Line::new(Tone::Quiet, format!("  {name:<9}{}", if value.is_empty() { "unknown" } else { value }))
}
