//! A place in a list, and the part of the list that shows.

use std::ops::Range;

use crate::console::keys::Command;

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
    height: usize,
}

impl Cursor {
    pub fn go(&mut self, command: Command, count: usize) {
        self.index = moved(self.index, command, self.height).min(count.saturating_sub(1));
    }

    /// The selected row has a new index. It stays on its line of the screen, and the others move.
    pub fn follow(&mut self, index: usize) {
        self.top = (self.top + index).saturating_sub(self.index);
        self.index = index;
    }

    /// Selects what is on this line of the visible rows.
    pub fn point(&mut self, line: usize, count: usize) {
        if line < self.height && self.top + line < count {
            self.index = self.top + line;
        }
    }

    /// The rows to draw, with the selected one among them.
    pub fn fit(&mut self, count: usize, height: usize) -> Range<usize> {
        self.height = height;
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
        self.top..self.top + self.height
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_selection_keeps_its_line_when_rows_appear_above_it() {
        let mut cursor = Cursor::default();
        cursor.fit(100, 10);
        (0..4).for_each(|_| cursor.go(Command::Down, 100));
        cursor.follow(34);
        assert_eq!(cursor.fit(130, 10), 30..40);
    }
}
