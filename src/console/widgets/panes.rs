//! Titled panes: boxes side by side on a wide screen, and plain rules one above the other on a narrow one.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Borders, Padding, Widget};
use unicode_width::UnicodeWidthStr;

use super::text::abridge;
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::output::only_if;

/// From this many columns on there is room for two panes beside each other.
const WIDE: u16 = 110;

#[derive(Clone)]
pub struct Pane {
    area: Rect,
    is_boxed: bool,
    title: String,
    notes: Vec<String>,
}

impl Pane {
    /// The whole of a view's area. Without sides, text can be selected with the mouse and pasted as it is.
    pub fn whole(area: Rect) -> Self {
        Self {
            area,
            is_boxed: false,
            title: String::new(),
            notes: Vec::new(),
        }
    }

    /// Two boxes in its place, if it is wide enough.
    pub fn halves(&self) -> Option<[Self; 2]> {
        let boxed = |area| Self {
            is_boxed: true,
            ..Self::whole(area)
        };
        (self.area.width >= WIDE).then(|| {
            Layout::horizontal([Constraint::Fill(1); 2])
                .areas(self.area)
                .map(boxed)
        })
    }

    /// A list of this many rows, and the detail of one. When they stack, the detail gets half or what is left.
    pub fn list_and_detail(area: Rect, rows: usize) -> [Self; 2] {
        if let Some(halves) = Self::whole(area).halves() {
            return halves;
        }
        let needed = u16::try_from(rows + 1).unwrap_or(u16::MAX);
        Self::stacked(area, area.height - needed.min(area.height * 3 / 5))
    }

    pub fn stacked(area: Rect, lower_height: u16) -> [Self; 2] {
        Layout::vertical([Constraint::Fill(1), Constraint::Length(lower_height)])
            .areas(area)
            .map(Self::whole)
    }

    pub fn titled(self, title: impl ToString) -> Self {
        Self {
            title: title.to_string(),
            ..self
        }
    }

    /// Adds a few words at the right of the title.
    pub fn noting(mut self, note: String) -> Self {
        self.notes.extend((!note.is_empty()).then_some(note));
        self
    }

    fn block(&self) -> Block<'static> {
        let borders = if self.is_boxed {
            Borders::ALL
        } else {
            Borders::TOP
        };
        Block::new()
            .borders(borders)
            .border_type(BorderType::Rounded)
            .padding(Padding::horizontal(1))
    }

    pub fn inner(&self) -> Rect {
        self.block().inner(self.area)
    }

    pub fn draw(&self, frame: &mut Buffer, scene: &Scene) {
        let theme = &scene.theme;
        self.block()
            .border_style(theme.style(ThemeRole::Border))
            .render(self.area, frame);
        let padded = |text: String| only_if(!text.is_empty(), format!(" {text} "));
        let notes = padded(self.notes.join(" · "));
        let room = usize::from(self.area.width).saturating_sub(notes.width() + 6);
        let title = padded(abridge(&self.title, room));
        let top = Rect {
            x: self.area.x + 1,
            width: self.area.width.saturating_sub(2),
            height: 1,
            ..self.area
        };
        let plain = Style::reset().patch(theme.style(ThemeRole::Text));
        let line =
            |text: String, role| Line::from(Span::styled(text, plain.patch(theme.style(role))));
        let top = top.intersection(self.area);
        line(title, ThemeRole::Heading).render(top, frame);
        line(notes, ThemeRole::Muted)
            .right_aligned()
            .render(top, frame);
    }
}
