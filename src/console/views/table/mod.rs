//! A live table with the selected row's detail below it.

mod grid;
mod teardown;

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use ratatui::widgets::Widget;

use self::grid::Grid;
use super::chains::Chains;
use super::finding;
use crate::console::analysis::{Focus, FocusResult};
use crate::console::keys::{Command, KeyHint, unhinted};
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::views::view::{Selection, View, ViewEffect};
use crate::console::widgets::cursor::{Cursor, MOVES};
use crate::console::widgets::document::Document;
use crate::console::widgets::panes::Pane;
use crate::console::widgets::reader::Reader;
use crate::console::widgets::signs::{self, Sign};
use crate::console::widgets::text::clip;
use crate::diagnose::questions::inventory::{Row, RowHealth, Table, TableKind, TableOptions};
use crate::model::{Gap, ObjectId};

pub struct TableView {
    subject: TableKind,
    title: &'static str,
    outlook: TableOptions,
    shown: Option<Arc<Table>>,
    cursor: Cursor,
    /// Until the user moves it, the selection stays on the first row, where the worst is.
    is_steered: bool,
    grid: Grid,
    body: Rect,
    detail: Reader,
}

impl TableView {
    pub fn new(subject: TableKind, title: &'static str) -> Self {
        Self {
            subject,
            title,
            outlook: TableOptions::default(),
            shown: None,
            cursor: Cursor::default(),
            is_steered: false,
            grid: Grid::new(subject.columns()),
            body: Rect::default(),
            detail: Reader::default(),
        }
    }

    fn rows(&self) -> &[Row] {
        self.shown.as_ref().map_or(&[], |table| &table.rows)
    }

    fn selected(&self) -> Option<&Row> {
        self.rows().get(self.cursor.index)
    }

    fn is_narrowed(&self, scene: &Scene) -> bool {
        matches!(self.subject, TableKind::Accounts | TableKind::Volumes)
            && !scene.namespace.is_empty()
    }

    fn restart(&mut self) {
        self.is_steered = false;
        self.cursor.follow(0);
    }

    /// Why there are no rows, or why those that there are may not be all or may be out of date.
    fn banner(&self, table: &Table) -> Option<(Sign, String)> {
        let noun = self.subject.noun();
        match &table.gap {
            gap if table.is_stale => Some(signs::stale(gap.as_ref(), noun)),
            Some(Gap::Loading) if !table.rows.is_empty() => None,
            Some(gap) => Some(signs::gap(gap, noun)),
            None if table.total == 0 => Some((signs::NOTHING, format!("There are no {noun}."))),
            None if table.rows.is_empty() => Some((
                signs::NOTHING,
                format!("None of the {} matches the filter.", table.total),
            )),
            None => None,
        }
    }

    fn heading(&self, pane: Pane, table: &Table, scene: &Scene) -> Pane {
        let place = if self.is_narrowed(scene) {
            format!(" in {}", scene.namespace)
        } else {
            String::new()
        };
        let filter = if self.outlook.filter.is_empty() {
            String::new()
        } else {
            format!("/{}", self.outlook.filter)
        };
        let troubled = if table.troubled == 0 {
            String::new()
        } else {
            format!("{} in trouble", table.troubled)
        };
        let count = if table.rows.is_empty() {
            String::new()
        } else {
            format!("{} of {}", self.cursor.index + 1, table.rows.len())
        };
        let loading = if table.gap == Some(Gap::Loading) {
            "loading…"
        } else {
            ""
        };
        pane.titled(format!("{}{place}", self.title))
            .noting(filter)
            .noting(loading.into())
            .noting(troubled)
            .noting(count)
    }

    fn describe(&self, row: &Row, scene: &Scene) -> Document {
        let mut document = Document::default();
        match &row.cause {
            Some(cause) => {
                let sign = Sign::from(row.standing);
                document.led(
                    sign.role,
                    format!("{} ", sign.glyph),
                    ThemeRole::Text,
                    &cause.summary,
                );
                cause
                    .root
                    .iter()
                    .for_each(|root| document.led(ThemeRole::Muted, "└ ", ThemeRole::Text, root));
            }
            None if row.reason.is_empty() => {}
            None => document.text(&row.reason),
        }
        for note in &row.notes {
            let sign = note.standing.map_or(signs::NOTE, Sign::from);
            document.led(
                sign.role,
                format!("{} ", sign.glyph),
                ThemeRole::Text,
                &note.text,
            );
        }
        let cells = self
            .subject
            .columns()
            .iter()
            .zip(&row.cells)
            .map(|(column, cell)| (column.title, grid::text(cell, scene)));
        let cells = cells
            .filter(|(_, text)| !text.is_empty())
            .map(|(title, text)| format!("{}: {text}", title.to_lowercase()));
        document.line(ThemeRole::Muted, cells.collect::<Vec<_>>().join(" · "));
        document
    }
}

impl View for TableView {
    fn focus(&self, scene: &Scene) -> Focus {
        Focus::Table(
            self.subject,
            TableOptions {
                namespace: scene.namespace.clone(),
                visible: self.cursor.window(),
                ..self.outlook.clone()
            },
        )
    }

    fn refresh(&mut self, scene: &Scene) -> Option<ViewEffect> {
        let picture = scene.picture.as_ref()?;
        let (Focus::Table(subject, outlook), FocusResult::Table(table)) =
            (&picture.focus, &picture.study)
        else {
            return None;
        };
        // Rows that were worked out for another part of the screen are good enough while the user scrolls.
        let wanted = TableOptions {
            namespace: scene.namespace.clone(),
            visible: outlook.visible.clone(),
            ..self.outlook.clone()
        };
        if *subject != self.subject || *outlook != wanted {
            return None;
        }
        if let Some(selected) = self.selected().filter(|_| self.is_steered)
            && table
                .rows
                .get(self.cursor.index)
                .is_none_or(|row| row.id != selected.id)
            && let Some(index) = table.rows.iter().position(|row| row.id == selected.id)
        {
            self.cursor.follow(index);
        }
        self.shown = Some(table.clone());
        None
    }

    fn offers(&self, _: &Scene) -> Vec<KeyHint> {
        let mut offers = Vec::from_iter(self.selected().map(|_| Command::Open.hinted("why")));
        offers.extend([
            Command::Filter.hinted("filter"),
            Command::Sort.hinted("sort"),
        ]);
        offers.extend(self.selected().map(|_| KeyHint::from(Command::Copy)));
        offers.extend(
            unhinted(&[Command::ReverseSort, Command::DetailDown, Command::DetailUp])
                .chain(unhinted(MOVES)),
        );
        offers
    }

    fn handle(&mut self, command: Command, _: &Scene) -> Option<ViewEffect> {
        match command {
            Command::Open => {
                return ViewEffect::open(Chains::why(self.selected()?.subject.clone()));
            }
            Command::Copy => return self.selection().map(finding::copy),
            Command::Sort => {
                self.outlook.sort = self.grid.column_after(self.outlook.sort);
                self.outlook.reversed = false;
                self.restart();
            }
            Command::ReverseSort => {
                self.outlook.reversed ^= true;
                self.restart();
            }
            Command::DetailDown | Command::DetailUp => self.detail.scroll(command),
            _ => {
                self.cursor.go(command, self.rows().len());
                self.is_steered = true;
                self.detail.scroll(Command::Top);
            }
        }
        None
    }

    fn selection(&self) -> Option<Selection> {
        let row = self.selected()?;
        let remedies = row
            .cause
            .iter()
            .flat_map(|cause| cause.remedies.clone())
            .collect();
        Some(Selection {
            remedies,
            ..(&row.subject).into()
        })
    }

    fn concern(&self) -> Option<ObjectId> {
        self.selected()
            .filter(|row| row.standing <= RowHealth::Changing)
            .map(|row| row.subject.clone())
    }

    fn filter(&self) -> &str {
        &self.outlook.filter
    }

    fn set_filter(&mut self, text: &str) {
        self.outlook.filter = text.to_owned();
        // Clearing a filter keeps the row that it was used to find.
        if text.is_empty() {
            self.is_steered = true;
        } else {
            self.restart();
        }
    }

    fn click(&mut self, at: Position) {
        if self.body.contains(at) {
            self.cursor
                .point((at.y - self.body.y).into(), self.rows().len());
            self.is_steered = true;
        }
    }

    fn draw(&mut self, area: Rect, frame: &mut Buffer, scene: &Scene) {
        let table = self.shown.clone().unwrap_or_else(|| {
            Arc::new(Table {
                gap: Some(Gap::Loading),
                ..Table::default()
            })
        });
        let [pane, detail] = Pane::stacked(area, (area.height / 4).max(6).min(area.height / 2));
        let mut lines = pane.inner().rows();
        let groups = teardown::summary(&table, usize::from(area.height / 5));
        for ((sign, text), line) in self
            .banner(&table)
            .into_iter()
            .chain(groups)
            .zip(&mut lines)
        {
            Line::from(scene.theme.span(
                sign.role,
                clip(&format!("  {} {text}", sign.glyph), line.width.into()),
            ))
            .render(line, frame);
        }
        let header = lines.next().unwrap_or_default();
        self.body = Rect {
            y: header.bottom(),
            ..pane.inner()
        }
        .intersection(pane.inner());
        let visible = self.cursor.fit(table.rows.len(), self.body.height.into());
        self.heading(pane, &table, scene).draw(frame, scene);

        let rows = &table.rows[visible.clone()];
        self.grid.fit(rows, header.width.into(), scene);
        if !rows.is_empty() {
            self.grid.header(&self.outlook, scene).render(header, frame);
        }
        for ((index, row), line) in visible.zip(rows).zip(lines) {
            let is_selected = index == self.cursor.index;
            self.grid
                .line(row, is_selected, table.is_stale, scene)
                .render(line, frame);
            if is_selected {
                frame.set_style(line, scene.theme.selection());
            }
        }

        let (title, document) = match self.selected() {
            Some(row) => (row.subject.to_string(), self.describe(row, scene)),
            // The banner may have been cut.
            None => match &table.gap {
                Some(Gap::Failed(error)) => {
                    (String::new(), Document::saying(ThemeRole::Muted, error))
                }
                _ => return,
            },
        };
        self.detail.set(document);
        self.detail
            .draw(detail.titled(title), Command::DetailDown, frame, scene);
    }
}
