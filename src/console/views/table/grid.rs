//! The columns of a table: which of them fit, how wide each is, and one row drawn in them.

use std::cmp::Reverse;

use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::widgets::signs::Sign;
use crate::console::widgets::text::{abridge, clip, pad};
use crate::diagnose::questions::inventory::{Cell, Column, Row, RowHealth, TableOptions};

/// The pointer and the sign.
const MARGIN: usize = 4;
const GUTTER: usize = 2;
/// The share of the width that a reason gets before an optional column does. It is sure of half of that.
const REASON_PERCENT: usize = 40;
/// A column is cut to this width before another one is left out for it.
const ENOUGH: usize = 36;

pub struct Grid {
    columns: &'static [Column],
    /// Of the widest cell seen so far in each column, so that scrolling does not make them jump back and forth.
    widest: Vec<usize>,
    has_reasons: bool,
    /// The index and width of each column that shows.
    shown: Vec<(usize, usize)>,
    reason_width: usize,
}

pub fn text(cell: &Cell, scene: &Scene) -> String {
    match cell {
        Cell::Text(text) => text.to_string(),
        Cell::Age(Reverse(since)) => scene.age(*since),
        Cell::TerminatingSince(Reverse(since)) => format!("Terminating {}", scene.age(*since)),
        Cell::Pending => "…".into(),
    }
}

impl Grid {
    pub fn new(columns: &'static [Column]) -> Self {
        let widest = columns.iter().map(|column| column.title.len()).collect();
        Self {
            columns,
            widest,
            has_reasons: false,
            shown: Vec::new(),
            reason_width: 0,
        }
    }

    /// The next column that shows, and after the last one none.
    pub fn column_after(&self, column: Option<usize>) -> Option<usize> {
        self.shown
            .iter()
            .map(|(index, _)| *index)
            .find(|index| Some(*index) > column)
    }

    pub fn fit(&mut self, rows: &[Row], width: usize, scene: &Scene) {
        for row in rows {
            self.has_reasons |= !row.reason.is_empty();
            for (widest, cell) in self.widest.iter_mut().zip(&row.cells) {
                *widest = text(cell, scene).width().max(*widest);
            }
        }
        let room = |percent: usize| {
            let reason = if self.has_reasons { percent } else { 0 };
            width.saturating_sub(MARGIN + width * reason / 100)
        };
        let (room, most_room) = (room(REASON_PERCENT), room(REASON_PERCENT / 2));
        let taken =
            |shown: &[(usize, usize)]| shown.iter().map(|(_, width)| width + GUTTER).sum::<usize>();
        self.shown = self.widest.iter().copied().enumerate().collect();
        while taken(&self.shown) > room {
            let widest = self.shown.iter_mut().max_by_key(|(_, width)| *width);
            if let Some((_, width)) = widest.filter(|(_, width)| *width > ENOUGH) {
                *width -= 1;
            } else if let Some(optional) = self
                .shown
                .iter()
                .rposition(|(index, _)| self.columns[*index].is_optional)
            {
                self.shown.remove(optional);
            } else if taken(&self.shown) <= most_room {
                break;
            } else if let Some((_, widest @ 1..)) =
                self.shown.iter_mut().max_by_key(|(_, width)| *width)
            {
                *widest -= 1;
            } else {
                break;
            }
        }
        self.reason_width = width.saturating_sub(MARGIN + taken(&self.shown));
    }

    pub fn header(&self, options: &TableOptions, scene: &Scene) -> Line<'static> {
        let arrow = if options.reversed { "▼" } else { "▲" };
        let mut spans = vec![Span::raw(" ".repeat(MARGIN))];
        for (index, width) in &self.shown {
            let (role, arrow) = if options.sort == Some(*index) {
                (ThemeRole::Key, arrow)
            } else {
                (ThemeRole::Muted, "")
            };
            let title = clip(self.columns[*index].title, *width) + arrow;
            spans.push(scene.theme.span(role, pad(title, width + GUTTER)));
        }
        spans.extend(self.has_reasons.then(|| scene.theme.muted("REASON")));
        Line::from(spans)
    }

    pub fn line(
        &self,
        row: &Row,
        pointer: Span<'static>,
        is_stale: bool,
        scene: &Scene,
    ) -> Line<'static> {
        let sign = Sign::from(row.health);
        let (role, reason_role) = match row.health {
            _ if is_stale => (ThemeRole::Stale, ThemeRole::Stale),
            RowHealth::Idle => (ThemeRole::Muted, ThemeRole::Muted),
            RowHealth::Blocked | RowHealth::Troubled => (ThemeRole::Text, sign.role),
            _ => (ThemeRole::Text, ThemeRole::Muted),
        };
        let theme = &scene.theme;
        let mut spans = vec![pointer, theme.span(sign.role, sign.glyph), Span::raw(" ")];
        for (index, width) in &self.shown {
            let cell = row.cells.get(*index);
            let cell = cell.map(|cell| text(cell, scene)).unwrap_or_default();
            spans.push(theme.span(role, pad(abridge(&cell, *width), width + GUTTER)));
        }
        spans.push(theme.span(reason_role, clip(&row.reason, self.reason_width)));
        Line::from(spans)
    }
}
