//! Plain text for a terminal or a pipe: colour where wanted, wrapping where there is a width.

use crossterm::style::Stylize;
use textwrap::{Options, WordSplitter};

#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    pub color: bool,
    pub ascii: bool,
    /// Whether a report is told in full, and not only its answer.
    pub verbose: bool,
    /// `None` leaves lines whole, for `grep`.
    pub width: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Emphasis {
    Plain,
    Heading,
    Quiet,
    Command,
    Good,
    Warning,
    Bad,
}

impl Style {
    /// Uses only the terminal's own colours.
    pub fn paint(self, tone: Emphasis, text: &str) -> String {
        match tone {
            _ if !self.color || text.is_empty() => text.to_owned(),
            Emphasis::Plain => text.to_owned(),
            Emphasis::Heading => text.bold().to_string(),
            Emphasis::Quiet => text.dim().to_string(),
            Emphasis::Command => text.dark_cyan().to_string(),
            Emphasis::Good => text.dark_green().to_string(),
            Emphasis::Warning => text.dark_yellow().to_string(),
            Emphasis::Bad => text.dark_red().bold().to_string(),
        }
    }

    pub fn glyph(self, unicode: &'static str, ascii: &'static str) -> &'static str {
        if self.ascii { ascii } else { unicode }
    }
}

/// Text being put together.
pub struct TextPage {
    pub style: Style,
    text: String,
    has_elided: bool,
}

impl TextPage {
    pub fn new(style: Style) -> Self {
        Self {
            style,
            text: String::new(),
            has_elided: false,
        }
    }

    /// Never wrapped, so that a command can be copied.
    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text += line.as_ref().trim_end();
        self.text.push('\n');
    }

    /// Prose after `lead`, with later lines hanging under its start.
    pub fn prose(&mut self, lead: &str, tone: Emphasis, prose: &str) {
        let hanging = " ".repeat(textwrap::core::display_width(lead));
        let room = self.style.width.map_or(usize::MAX / 2, |width| {
            width.clamp(40, 120).saturating_sub(hanging.len()).max(20)
        });
        let options = Options::new(room)
            .break_words(false)
            .word_splitter(WordSplitter::NoHyphenation);
        for (index, line) in textwrap::wrap(prose, options).iter().enumerate() {
            let lead = if index == 0 { lead } else { &hanging };
            self.line(format!("{lead}{}", self.style.paint(tone, line)));
        }
    }

    /// Plain prose after a quiet label.
    pub fn labelled(&mut self, label: &str, prose: &str) {
        let lead = self.style.paint(Emphasis::Quiet, label);
        self.prose(&lead, Emphasis::Plain, prose);
    }

    pub fn list(&mut self, lead: &str, items: &[String]) {
        for item in items {
            self.prose(lead, Emphasis::Plain, item);
        }
    }

    pub fn heading(&mut self, heading: &str) {
        self.line("");
        self.line(self.style.paint(Emphasis::Heading, heading));
    }

    /// Notes that something was left out which `-v` would show.
    pub fn elide(&mut self) {
        self.has_elided = true;
    }

    pub fn height(&self) -> usize {
        self.text.lines().count()
    }

    pub fn has_elided(&self) -> bool {
        self.has_elided
    }

    pub fn finish(mut self) -> String {
        self.text
            .truncate(self.text.trim_end_matches('\n').len() + 1);
        self.text
    }
}

/// The text, or an empty one, for an optional part of a sentence.
pub fn only_if(condition: bool, text: impl Into<String>) -> String {
    if condition {
        text.into()
    } else {
        String::new()
    }
}
