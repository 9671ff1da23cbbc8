//! A line of what an action has to say, for the command line and the console alike.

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
        Self {
            tone,
            text: Text::new(text.as_ref()).to_string(),
        }
    }

    pub fn blank() -> Self {
        Self::new(Tone::Plain, "")
    }

    pub fn indented(self) -> Self {
        Self {
            text: format!("  {}", self.text),
            ..self
        }
    }
}
