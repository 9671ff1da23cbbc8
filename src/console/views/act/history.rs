//! What unwedge has changed, newest first, and the way to undo it.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;
use ratatui::widgets::Widget;

use super::dialogue::Dialogue;
use super::document;
use crate::action::{EntryState, HistoryEntry, Intent};
use crate::console::job::Job;
use crate::console::keys::{Command, KeyHint, unhinted};
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::views::page::Notice;
use crate::console::views::view::{View, ViewEffect};
use crate::console::widgets::cursor::{Cursor, MOVES};
use crate::console::widgets::document::Document;
use crate::console::widgets::panes::Pane;
use crate::console::widgets::reader::Reader;
use crate::console::widgets::signs;
use crate::console::widgets::text::spread;
use crate::model::Text;

#[derive(Default)]
pub struct HistoryView {
    reading: Option<Job<Result<Vec<HistoryEntry>, String>>>,
    /// `None` until it has been read.
    entries: Option<Result<Vec<HistoryEntry>, String>>,
    filter: String,
    cursor: Cursor,
    list: Rect,
    detail: Reader,
}

impl HistoryView {
    fn shown(&self) -> Vec<&HistoryEntry> {
        let filter = self.filter.to_lowercase();
        let matches = |entry: &&HistoryEntry| {
            format!("{} {} {}", entry.title, entry.place.context, entry.state())
                .to_lowercase()
                .contains(&filter)
        };
        self.entries
            .iter()
            .flatten()
            .flatten()
            .rev()
            .filter(matches)
            .collect()
    }

    fn selected(&self) -> Option<&HistoryEntry> {
        self.shown().get(self.cursor.index).copied()
    }
}

impl View for HistoryView {
    fn enter(&mut self, scene: &Scene) {
        let history = scene.actor.history().clone();
        self.reading = Some(Job::start(&scene.wake, async move {
            let read = tokio::task::spawn_blocking(move || history.read()).await;
            read.map_err(|error| error.to_string())?
                .map_err(|error| error.to_string())
        }));
    }

    fn refresh(&mut self, _: &Scene) -> Option<ViewEffect> {
        let read = self.reading.as_mut()?.take()?;
        let selected = self
            .selected()
            .map(|entry| entry.id)
            .filter(|_| self.cursor.index > 0);
        self.entries = Some(read);
        self.cursor.follow(
            self.shown()
                .iter()
                .position(|entry| Some(entry.id) == selected)
                .unwrap_or(0),
        );
        None
    }

    fn offers(&self, scene: &Scene) -> Vec<KeyHint> {
        let mut offers = Vec::new();
        if let Some(entry) = self.selected() {
            offers.push(Command::Open.hinted("open"));
            let is_undoable = entry.undone_by.is_none()
                && entry.landed().next().is_some()
                && !scene.is_readonly();
            offers.extend(is_undoable.then(|| Command::Undo.hinted("undo")));
        }
        offers.extend([
            Command::Filter.hinted("filter"),
            Command::Reload.hinted("reload"),
        ]);
        offers.extend(unhinted(&[Command::DetailDown, Command::DetailUp]).chain(unhinted(MOVES)));
        offers
    }

    fn handle(&mut self, command: Command, scene: &Scene) -> Option<ViewEffect> {
        match command {
            Command::Open => {
                return self.selected().and_then(|entry| {
                    ViewEffect::open(Notice::page(
                        format!("Entry {}", entry.id),
                        document(&entry.lines()),
                    ))
                });
            }
            Command::Undo => {
                return ViewEffect::open(Dialogue::action(
                    Intent::Undo(Some(self.selected()?.id)),
                    scene,
                ));
            }
            Command::Reload => self.enter(scene),
            Command::DetailDown | Command::DetailUp => self.detail.scroll(command),
            _ => {
                self.cursor.go(command, self.shown().len());
                self.detail.scroll(Command::Top);
            }
        }
        None
    }

    fn filter(&self) -> &str {
        &self.filter
    }

    fn set_filter(&mut self, text: &str) {
        self.filter = text.to_owned();
        self.cursor.follow(0);
    }

    fn click(&mut self, at: Position) {
        if self.list.contains(at) {
            self.cursor
                .point((at.y - self.list.y).into(), self.shown().len());
        }
    }

    fn draw(&mut self, area: Rect, frame: &mut Buffer, scene: &Scene) {
        let (theme, count) = (&scene.theme, self.shown().len());
        if count == 0 {
            self.detail.set(match &self.entries {
                None => Document::saying(ThemeRole::Muted, "Loading…"),
                Some(Err(error)) => Document::saying(ThemeRole::Unknown, Text::new(error)),
                Some(Ok(entries)) if entries.is_empty() => Document::saying(
                    ThemeRole::Muted,
                    "unwedge has changed nothing from this machine.",
                ),
                Some(Ok(_)) => Document::saying(ThemeRole::Muted, "No entry matches the filter."),
            });
            return self.detail.draw(
                Pane::whole(area).titled("History"),
                Command::DetailDown,
                frame,
                scene,
            );
        }
        let [pane, detail] = Pane::list_and_detail(area, count);
        self.list = pane.inner();
        let visible = self.cursor.fit(count, self.list.height.into());
        pane.titled("History")
            .noting(format!("{} of {count}", self.cursor.index + 1))
            .draw(frame, scene);
        let shown = self.shown();
        for (index, row) in visible.zip(self.list.rows()) {
            let (entry, is_selected) = (shown[index], index == self.cursor.index);
            let (sign, state) = match entry.state() {
                _ if entry.undone_by.is_some() => (signs::NOTHING, "undone".into()),
                state @ EntryState::Done => (signs::GOOD, state.to_string()),
                state @ EntryState::Running => (signs::BUSY, state.to_string()),
                state @ EntryState::Refused => (signs::NOTHING, state.to_string()),
                state @ EntryState::Failed => (signs::BAD, state.to_string()),
                state @ (EntryState::Unknown | EntryState::Interrupted) => {
                    (signs::WARNING, state.to_string())
                }
            };
            let elsewhere = if entry.place.context == scene.origin.context {
                String::new()
            } else {
                format!("on {} ", entry.place.context)
            };
            let left = vec![
                Span::raw(if is_selected { "› " } else { "  " }),
                theme.span(sign.role, sign.glyph),
                theme.span(
                    ThemeRole::Muted,
                    format!(" {} {} ", entry.id, entry.at.strftime("%m-%d %R")),
                ),
                Span::raw(Text::new(&entry.title).to_string()),
            ];
            spread(
                left,
                vec![
                    theme.span(ThemeRole::Muted, elsewhere),
                    theme.span(sign.role, state),
                ],
                row.width.into(),
            )
            .render(row, frame);
            if is_selected {
                frame.set_style(row, theme.selection());
            }
        }
        let (id, lines) = (
            shown[self.cursor.index].id,
            shown[self.cursor.index].lines(),
        );
        self.detail.set(document(&lines));
        self.detail.draw(
            detail.titled(format!("Entry {id}")),
            Command::DetailDown,
            frame,
            scene,
        );
    }
}
