//! A document in a pane: scrolled, searched, and saying when there is more.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use super::cursor::moved;
use super::document::Document;
use super::panes::Pane;
use crate::console::keys::Command;
use crate::console::scene::Scene;
use crate::console::theme::{Theme, ThemeRole};

#[derive(Default)]
pub struct Reader {
    document: Document,
    /// Wrapped for this width.
    lines: Option<(u16, Vec<Line<'static>>)>,
    top: usize,
    height: usize,
    sought: String,
    /// The paragraph to bring into view, once the width is known.
    revealed: Option<usize>,
}

impl Reader {
    /// Keeps the place, so that text may change while it is being read.
    pub fn set(&mut self, document: Document) {
        if self.document != document {
            (self.document, self.lines) = (document, None);
        }
    }

    pub fn document(&self) -> &Document {
        &self.document
    }

    pub fn scroll(&mut self, command: Command) {
        let command = match command {
            Command::DetailDown => Command::HalfPageDown,
            Command::DetailUp => Command::HalfPageUp,
            other => other,
        };
        self.top = moved(self.top, command, self.height);
    }

    pub fn reveal(&mut self, paragraph: usize) {
        self.revealed = Some(paragraph);
    }

    /// A page down, and from the last page back to the first.
    pub fn turn_page(&mut self) {
        let is_last = self.top + self.height >= self.lines().len();
        self.scroll(if is_last {
            Command::Top
        } else {
            Command::PageDown
        });
    }

    pub fn sought(&self) -> &str {
        &self.sought
    }

    pub fn search(&mut self, text: &str) {
        self.sought = text.to_owned();
        let matches = self.matches();
        let next = matches.iter().find(|line| **line >= self.top);
        self.top = *next.or(matches.first()).unwrap_or(&self.top);
    }

    pub fn next_match(&mut self) {
        let last_top = self.lines().len().saturating_sub(self.height);
        let matches = self.matches();
        let next = matches
            .iter()
            .find(|line| **line > self.top && self.top < last_top);
        self.top = *next.or(matches.first()).unwrap_or(&self.top);
    }

    pub fn previous_match(&mut self) {
        let matches = self.matches();
        let previous = matches.iter().rfind(|line| **line < self.top);
        self.top = *previous.or(matches.last()).unwrap_or(&self.top);
    }

    fn lines(&self) -> &[Line<'static>] {
        self.lines.as_ref().map_or(&[], |(_, lines)| lines)
    }

    fn matches(&self) -> Vec<usize> {
        let sought = self.sought.to_ascii_lowercase();
        let holds = move |line: &Line| {
            !sought.is_empty() && line.to_string().to_ascii_lowercase().contains(&sought)
        };
        self.lines().iter().positions(holds).collect()
    }

    /// How many lines it takes at this width.
    pub fn measure(&mut self, width: u16, theme: &Theme) -> usize {
        if !matches!(self.lines, Some((wrapped_for, _)) if wrapped_for == width) {
            self.lines = Some((width, self.document.wrap(width.into(), theme)));
        }
        self.lines().len()
    }

    /// Draws a document as the detail of something else.
    pub fn show(&mut self, document: Document, pane: Pane, frame: &mut Buffer, scene: &Scene) {
        self.set(document);
        self.draw(pane, Command::DetailDown, frame, scene);
    }

    /// `more` is the command that shows what does not fit.
    pub fn draw(&mut self, pane: Pane, more: Command, frame: &mut Buffer, scene: &Scene) {
        let inner = pane.inner();
        let count = self.measure(inner.width, &scene.theme);
        self.height = inner.height.into();
        if let Some(paragraph) = self.revealed.take() {
            let above = self
                .document
                .first(paragraph)
                .wrap(inner.width.into(), &scene.theme)
                .len();
            self.top = above.saturating_sub(self.height / 3);
        }
        self.top = self.top.min(count.saturating_sub(self.height));
        let below = count.saturating_sub(self.top + self.height);
        let place = match (self.top, below) {
            (0, 0) => String::new(),
            (above, 0) => format!("↑ {above} above"),
            _ => format!("↓ {below} more ({})", scene.keymap.label(more)),
        };
        let found = match self.sought.as_str() {
            "" => String::new(),
            sought => format!("/{sought}: {} found", self.matches().len()),
        };
        pane.noting(found).noting(place).draw(frame, scene);
        for (line, row) in self.lines().iter().skip(self.top).zip(inner.rows()) {
            line.render(row, frame);
            self.highlight(line, row, frame, &scene.theme);
        }
    }

    fn highlight(&self, line: &Line, row: Rect, frame: &mut Buffer, theme: &Theme) {
        if self.sought.is_empty() {
            return;
        }
        let text = line.to_string().to_ascii_lowercase();
        for (start, found) in text.match_indices(&self.sought.to_ascii_lowercase()) {
            let [x, width] =
                [&text[..start], found].map(|part| u16::try_from(part.width()).unwrap_or(u16::MAX));
            let place = Rect {
                x: row.x.saturating_add(x),
                width,
                ..row
            };
            frame.set_style(place.intersection(row), theme.style(ThemeRole::Found));
        }
    }
}
