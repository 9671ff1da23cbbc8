//! What unwedge has changed, newest first, and the way to undo it.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;

use super::dialogue::Dialogue;
use super::document;
use crate::action::{EntryState, HistoryEntry, Intent};
use crate::console::job::{Job, read_blocking};
use crate::console::keys::{Command, KeyHint};
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::views::page::Notice;
use crate::console::views::view::{View, ViewEffect};
use crate::console::widgets::cursor::{Cursor, list_keys};
use crate::console::widgets::document::Document;
use crate::console::widgets::panes::Pane;
use crate::console::widgets::reader::Reader;
use crate::console::widgets::signs;
use crate::console::widgets::text::spread;
use crate::model::Text;
use crate::output::only_if;

#[derive(Default)]
pub struct HistoryView {
    reading: Option<Job<Result<Vec<HistoryEntry>, String>>>,
    /// `None` until it has been read.
    entries: Option<Result<Vec<HistoryEntry>, String>>,
    filter: String,
    cursor: Cursor,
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
        let read = read_blocking(move || history.read());
        self.reading = Some(Job::start(&scene.wake, read));
    }

    fn refresh(&mut self, _: &Scene) -> Option<ViewEffect> {
        let read = self.reading.as_mut()?.take()?;
        let selected = self
            .selected()
            .map(|entry| entry.id)
            .filter(|_| self.cursor.index > 0);
        self.entries = Some(read);
        let index = self.shown().iter().position(|it| Some(it.id) == selected);
        self.cursor.follow(index.unwrap_or(0));
        None
    }

    fn hints(&self, scene: &Scene) -> Vec<KeyHint> {
        let mut hints = Vec::new();
        if let Some(entry) = self.selected() {
            hints.push(Command::Open.hinted("open"));
            let is_undoable = entry.undone_by.is_none()
                && entry.landed().next().is_some()
                && !scene.is_readonly();
            hints.extend(is_undoable.then(|| Command::Undo.hinted("undo")));
        }
        hints.extend([
            Command::Filter.hinted("filter"),
            Command::Reload.hinted("reload"),
        ]);
        hints.extend(list_keys());
        hints
    }

    fn handle(&mut self, command: Command, scene: &Scene) -> Option<ViewEffect> {
        match command {
            Command::Open => {
                let entry = self.selected()?;
                let title = format!("Entry {}", entry.id);
                return ViewEffect::open(Notice::page(title, document(&entry.lines())));
            }
            Command::Undo => {
                let undo = Intent::Undo(Some(self.selected()?.id));
                return ViewEffect::open(Dialogue::action(undo, scene));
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
        self.cursor.click(at, self.shown().len());
    }

    fn draw(&mut self, area: Rect, frame: &mut Buffer, scene: &Scene) {
        let (theme, count) = (&scene.theme, self.shown().len());
        if count == 0 {
            let document = match &self.entries {
                None => Document::placeholder("Loading…"),
                Some(Err(error)) => Document::saying(ThemeRole::Unknown, Text::new(error)),
                Some(Ok(entries)) if entries.is_empty() => {
                    Document::placeholder("unwedge has changed nothing from this machine.")
                }
                Some(Ok(_)) => Document::placeholder("No entry matches the filter."),
            };
            let pane = Pane::whole(area).titled("History");
            return self.detail.show(document, pane, frame, scene);
        }
        let [pane, detail] = Pane::list_and_detail(area, count);
        let width = usize::from(pane.inner().width);
        self.cursor.fit(count, pane.inner());
        pane.titled("History")
            .noting(format!("{} of {count}", self.cursor.index + 1))
            .draw(frame, scene);
        let shown = self.shown();
        self.cursor.draw(count, frame, theme, |index, pointer| {
            let entry = shown[index];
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
            let context = &entry.place.context;
            let elsewhere = only_if(*context != scene.origin.context, format!("on {context} "));
            let left = vec![
                pointer,
                theme.span(sign.role, sign.glyph),
                theme.muted(format!(" {} {} ", entry.id, entry.at.strftime("%m-%d %R"))),
                Span::raw(Text::new(&entry.title).to_string()),
            ];
            let right = vec![theme.muted(elsewhere), theme.span(sign.role, state)];
            spread(left, right, width)
        });
        let entry = shown[self.cursor.index];
        let (pane, lines) = (detail.titled(format!("Entry {}", entry.id)), entry.lines());
        self.detail.show(document(&lines), pane, frame, scene);
    }
}
