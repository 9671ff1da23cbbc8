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

    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::new(Tone::Plain, text)
    }

    pub fn quiet(text: impl AsRef<str>) -> Self {
        Self::new(Tone::Quiet, text)
    }

    pub fn good(text: impl AsRef<str>) -> Self {
        Self::new(Tone::Good, text)
    }

    pub fn warning(text: impl AsRef<str>) -> Self {
        Self::new(Tone::Warning, text)
    }

    pub fn bad(text: impl AsRef<str>) -> Self {
        Self::new(Tone::Bad, text)
    }

    pub fn blank() -> Self {
        Self::plain("")
    }

    pub fn indented(self) -> Self {
        Self {
            text: format!("  {}", self.text),
            ..self
        }
    }
}
