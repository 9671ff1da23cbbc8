//! A live table with the selected row's detail below it.

mod grid;
mod teardown;

use std::sync::Arc;

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use ratatui::widgets::Widget;

use self::grid::Grid;
use super::chains::Chains;
use super::finding;
use crate::console::analysis::{Focus, FocusResult};
use crate::console::keys::{Command, KeyHint};
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::views::view::{Selection, View, ViewEffect};
use crate::console::widgets::cursor::{Cursor, list_keys};
use crate::console::widgets::document::Document;
use crate::console::widgets::panes::Pane;
use crate::console::widgets::reader::Reader;
use crate::console::widgets::signs::{self, Sign};
use crate::console::widgets::text::clip;
use crate::diagnose::questions::inventory::{Row, RowHealth, Table, TableKind, TableOptions};
use crate::model::{Gap, ObjectId};
use crate::output::only_if;

pub struct TableView {
    subject: TableKind,
    title: &'static str,
    options: TableOptions,
    shown: Option<Arc<Table>>,
    cursor: Cursor,
    /// Until the user moves it, the selection stays on the first row, where the worst is.
    is_steered: bool,
    grid: Grid,
    detail: Reader,
}

impl TableView {
    pub fn new(subject: TableKind, title: &'static str) -> Self {
        Self {
            subject,
            title,
            options: TableOptions::default(),
            shown: None,
            cursor: Cursor::default(),
            is_steered: false,
            grid: Grid::new(subject.columns()),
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
        let place = only_if(self.is_narrowed(scene), format!(" in {}", scene.namespace));
        let (filter, troubled) = (&self.options.filter, table.troubled);
        let position = format!("{} of {}", self.cursor.index + 1, table.rows.len());
        pane.titled(format!("{}{place}", self.title))
            .noting(only_if(!filter.is_empty(), format!("/{filter}")))
            .noting(only_if(table.gap == Some(Gap::Loading), "loading…"))
            .noting(only_if(troubled > 0, format!("{troubled} in trouble")))
            .noting(only_if(!table.rows.is_empty(), position))
    }

    fn describe(&self, row: &Row, scene: &Scene) -> Document {
        let mut document = Document::default();
        match &row.cause {
            Some(cause) => {
                let sign = Sign::from(row.health);
                document.signed(sign, &cause.summary);
                cause
                    .root
                    .iter()
                    .for_each(|root| document.labelled(ThemeRole::Muted, "└ ", root));
            }
            None if row.reason.is_empty() => {}
            None => document.text(&row.reason),
        }
        for note in &row.notes {
            let sign = note.health.map_or(signs::NOTE, Sign::from);
            document.signed(sign, &note.text);
        }
        let columns = self.subject.columns().iter().zip(&row.cells);
        let mut cells = columns
            .map(|(column, cell)| (column.title, grid::text(cell, scene)))
            .filter(|(_, text)| !text.is_empty())
            .map(|(title, text)| format!("{}: {text}", title.to_lowercase()));
        document.muted(cells.join(" · "));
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
                ..self.options.clone()
            },
        )
    }

    fn refresh(&mut self, scene: &Scene) -> Option<ViewEffect> {
        let analysis = scene.analysis.as_ref()?;
        let (Focus::Table(subject, options), FocusResult::Table(table)) =
            (&analysis.focus, &analysis.focus_result)
        else {
            return None;
        };
        // Rows that were worked out for another part of the screen are good enough while the user scrolls.
        let wanted = TableOptions {
            namespace: scene.namespace.clone(),
            visible: options.visible.clone(),
            ..self.options.clone()
        };
        if *subject != self.subject || *options != wanted {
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

    fn hints(&self, _: &Scene) -> Vec<KeyHint> {
        let mut hints = Vec::from_iter(self.selected().map(|_| Command::Open.hinted("why")));
        hints.extend([
            Command::Filter.hinted("filter"),
            Command::Sort.hinted("sort"),
        ]);
        hints.extend(self.selected().map(|_| KeyHint::from(Command::Copy)));
        hints.push(Command::ReverseSort.into());
        hints.extend(list_keys());
        hints
    }

    fn handle(&mut self, command: Command, _: &Scene) -> Option<ViewEffect> {
        match command {
            Command::Open => {
                return ViewEffect::open(Chains::why(self.selected()?.subject().clone()));
            }
            Command::Copy => return finding::copy(self.selection()?),
            Command::Sort => {
                self.options.sort = self.grid.column_after(self.options.sort);
                self.options.reversed = false;
                self.restart();
            }
            Command::ReverseSort => {
                self.options.reversed ^= true;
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
        let remedies = row.cause.iter().flat_map(|cause| cause.remedies.clone());
        Some(Selection {
            remedies: remedies.collect(),
            ..row.subject().into()
        })
    }

    fn concern(&self) -> Option<ObjectId> {
        self.selected()
            .filter(|row| row.health <= RowHealth::Changing)
            .map(|row| row.subject().clone())
    }

    fn filter(&self) -> &str {
        &self.options.filter
    }

    fn set_filter(&mut self, text: &str) {
        self.options.filter = text.to_owned();
        // Clearing a filter keeps the row that it was used to find.
        if text.is_empty() {
            self.is_steered = true;
        } else {
            self.restart();
        }
    }

    fn click(&mut self, at: Position) {
        self.is_steered |= self.cursor.click(at, self.rows().len());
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
        let banners = self.banner(&table).into_iter().chain(groups);
        for ((sign, text), line) in banners.zip(&mut lines) {
            let text = clip(&format!("  {} {text}", sign.glyph), line.width.into());
            Line::from(scene.theme.span(sign.role, text)).render(line, frame);
        }
        let header = lines.next().unwrap_or_default();
        let (y, inner, count) = (header.bottom(), pane.inner(), table.rows.len());
        let body = Rect { y, ..inner }.intersection(inner);
        let visible = self.cursor.fit(count, body);
        self.heading(pane, &table, scene).draw(frame, scene);

        let rows = &table.rows[visible];
        self.grid.fit(rows, header.width.into(), scene);
        if !rows.is_empty() {
            self.grid.header(&self.options, scene).render(header, frame);
        }
        // With no line left for the header there is none for rows either.
        if !header.is_empty() {
            self.cursor
                .draw(count, frame, &scene.theme, |index, pointer| {
                    self.grid
                        .line(&table.rows[index], pointer, table.is_stale, scene)
                });
        }

        let (title, document) = match self.selected() {
            Some(row) => (row.subject().to_string(), self.describe(row, scene)),
            // The banner may have been cut.
            None => match &table.gap {
                Some(Gap::Failed(error)) => (String::new(), Document::placeholder(error)),
                _ => return,
            },
        };
        self.detail
            .show(document, detail.titled(title), frame, scene);
    }
}
