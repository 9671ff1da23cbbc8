//! A place in a list, and the part of the list that shows.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use crate::console::keys::{Command, KeyHint, unhinted};
use crate::console::theme::Theme;

pub const MOVES: &[Command] = &[
    Command::Down,
    Command::Up,
    Command::Top,
    Command::Bottom,
    Command::PageDown,
    Command::PageUp,
    Command::HalfPageDown,
    Command::HalfPageUp,
];

/// The keys of a list with a detail pane.
pub fn list_keys() -> impl Iterator<Item = KeyHint> {
    unhinted(&[Command::DetailDown, Command::DetailUp]).chain(unhinted(MOVES))
}

/// Where one of the `MOVES` leads from `index`, with no regard to the end.
pub fn moved(index: usize, command: Command, page: usize) -> usize {
    let (page, half) = (page.saturating_sub(1).max(1), (page / 2).max(1));
    match command {
        Command::Down => index.saturating_add(1),
        Command::Up => index.saturating_sub(1),
        Command::Top => 0,
        Command::Bottom => usize::MAX,
        Command::PageDown => index.saturating_add(page),
        Command::PageUp => index.saturating_sub(page),
        Command::HalfPageDown => index.saturating_add(half),
        Command::HalfPageUp => index.saturating_sub(half),
        _ => index,
    }
}

#[derive(Clone, Debug, Default)]
pub struct Cursor {
    pub index: usize,
    top: usize,
    /// Where the rows were drawn last.
    area: Rect,
}

impl Cursor {
    pub fn go(&mut self, command: Command, count: usize) {
        self.index =
            moved(self.index, command, self.area.height.into()).min(count.saturating_sub(1));
    }

    /// The selected row has a new index. It stays on its line of the screen, and the others move.
    pub fn follow(&mut self, index: usize) {
        self.top = (self.top + index).saturating_sub(self.index);
        self.index = index;
    }

    /// Selects the row that was clicked. Returns whether the click was within the list.
    pub fn click(&mut self, at: Position, count: usize) -> bool {
        let is_within = self.area.contains(at);
        let index = self.top + usize::from(at.y.saturating_sub(self.area.y));
        if is_within && index < count {
            self.index = index;
        }
        is_within
    }

    /// Draws the visible rows. `line` is given each one's index, and the pointer that it starts with.
    pub fn draw<'a>(
        &self,
        count: usize,
        frame: &mut Buffer,
        theme: &Theme,
        line: impl Fn(usize, Span<'static>) -> Line<'a>,
    ) {
        for (index, row) in (self.top..count).zip(self.area.rows()) {
            let is_selected = index == self.index;
            line(index, Span::raw(if is_selected { "› " } else { "  " })).render(row, frame);
            if is_selected {
                frame.set_style(row, theme.selection());
            }
        }
    }

    /// The rows to draw, with the selected one among them.
    pub fn fit(&mut self, count: usize, area: Rect) -> Range<usize> {
        self.area = area;
        let height = usize::from(area.height);
        self.index = self.index.min(count.saturating_sub(1));
        let lowest = (self.index + 1).saturating_sub(height.max(1));
        self.top = self
            .top
            .min(count.saturating_sub(height))
            .clamp(lowest, self.index);
        self.top..count.min(self.top + height)
    }

    /// What was last drawn, even if there were no rows for it.
    pub fn window(&self) -> Range<usize> {
        self.top..self.top + usize::from(self.area.height)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_selection_keeps_its_line_when_rows_appear_above_it() {
        let mut cursor = Cursor::default();
        let area = Rect::new(0, 0, 80, 10);
        cursor.fit(100, area);
        (0..4).for_each(|_| cursor.go(Command::Down, 100));
        cursor.follow(34);
        assert_eq!(cursor.fit(130, area), 30..40);
    }
}
