//! Text with headings and hanging indents, which wraps to any width so that nothing is cut off.

use ratatui::text::{Line, Span};
use textwrap::{Options, WordSplitter};
use unicode_width::UnicodeWidthStr;

use super::signs::Sign;
use crate::console::theme::{Theme, ThemeRole};

#[derive(Clone, Debug, Default, PartialEq)]
struct Paragraph {
    /// Stands before the first line, and the others are indented by its width.
    lead: (ThemeRole, String),
    body: (ThemeRole, String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document(Vec<Paragraph>);

impl Document {
    pub fn saying(role: ThemeRole, text: impl ToString) -> Self {
        let mut document = Self::default();
        document.line(role, text);
        document
    }

    pub fn led(
        &mut self,
        lead_role: ThemeRole,
        lead: impl ToString,
        role: ThemeRole,
        text: impl ToString,
    ) {
        self.0.push(Paragraph {
            lead: (lead_role, lead.to_string()),
            body: (role, text.to_string()),
        });
    }

    /// What stands in for content that is not there, or not yet.
    pub fn placeholder(text: impl ToString) -> Self {
        Self::saying(ThemeRole::Muted, text)
    }

    /// Plain text after a styled label.
    pub fn labelled(&mut self, role: ThemeRole, label: impl ToString, text: impl ToString) {
        self.led(role, label, ThemeRole::Text, text);
    }

    pub fn signed(&mut self, sign: Sign, text: impl ToString) {
        self.labelled(sign.role, format!("{} ", sign.glyph), text);
    }

    pub fn muted(&mut self, text: impl ToString) {
        self.line(ThemeRole::Muted, text);
    }

    pub fn line(&mut self, role: ThemeRole, text: impl ToString) {
        self.led(ThemeRole::Text, "", role, text);
    }

    pub fn text(&mut self, text: impl ToString) {
        self.line(ThemeRole::Text, text);
    }

    pub fn bullet(&mut self, text: impl ToString) {
        self.labelled(ThemeRole::Muted, "• ", text);
    }

    /// A name and its value, in two columns.
    pub fn field(&mut self, name: &str, value: impl ToString) {
        self.labelled(ThemeRole::Muted, format!("{name:<12} "), value);
    }

    /// A name and its values, one on each line.
    pub fn fields(&mut self, name: &str, values: impl IntoIterator<Item = impl ToString>) {
        for (index, value) in values.into_iter().enumerate() {
            self.field(if index == 0 { name } else { "" }, value);
        }
    }

    pub fn command(&mut self, line: &str) {
        self.led(ThemeRole::Muted, "  $ ", ThemeRole::Code, line);
    }

    /// An empty line, unless there is one already or nothing above.
    pub fn gap(&mut self) {
        if self
            .0
            .last()
            .is_some_and(|last| *last != Paragraph::default())
        {
            self.0.push(Paragraph::default());
        }
    }

    pub fn heading(&mut self, text: impl ToString) {
        self.gap();
        self.line(ThemeRole::Heading, text);
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn first(&self, paragraphs: usize) -> Self {
        Self(self.0.iter().take(paragraphs).cloned().collect())
    }

    /// Unwrapped, for the clipboard.
    pub fn plain(&self) -> String {
        self.0
            .iter()
            .map(|paragraph| format!("{}{}\n", paragraph.lead.1, paragraph.body.1))
            .collect()
    }

    pub fn wrap(&self, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        for Paragraph {
            lead: (lead_role, lead),
            body: (role, body),
        } in &self.0
        {
            // A long lead, such as a deep key in YAML, must not squeeze the rest into a sliver.
            let (lead, body) = match lead.width() > width * 2 / 3 {
                true => (String::new(), format!("{lead}{body}")),
                false => (lead.clone(), body.clone()),
            };
            let options = Options::new(width.saturating_sub(lead.width()).max(1))
                .word_splitter(WordSplitter::NoHyphenation);
            for (index, part) in textwrap::wrap(&body, options).into_iter().enumerate() {
                let lead = if index == 0 {
                    theme.span(*lead_role, lead.clone())
                } else {
                    Span::raw(" ".repeat(lead.width()))
                };
                lines.push(Line::from(vec![lead, theme.span(*role, part.into_owned())]));
            }
        }
        lines
    }
}
