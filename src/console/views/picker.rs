//! A list of names to choose one from, narrowed by typing.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use ratatui::widgets::Widget;

use super::view::{View, ViewEffect};
use crate::console::analysis::Focus;
use crate::console::keys::{Command, KeyHint, unhinted};
use crate::console::palette::fuzzy;
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::widgets::cursor::{Cursor, MOVES};
use crate::console::widgets::panes::Pane;
use crate::model::Text;

/// What there is to choose from, and what a choice does.
pub trait Choices {
    const TITLE: &str;

    fn focus(&self) -> Focus {
        Focus::Nothing
    }

    /// `None` if they are as they were.
    fn names(&mut self, scene: &Scene) -> Option<Vec<Text>>;

    fn is_current(name: &str, scene: &Scene) -> bool;

    fn choose(name: &Text) -> ViewEffect;
}

#[derive(Default)]
pub struct Picker<C> {
    choices: C,
    names: Vec<Text>,
    typed: String,
    /// What `matching` was worked out for.
    matched: String,
    matching: Vec<Text>,
    cursor: Cursor,
    list: Rect,
}

impl<C: Choices> View for Picker<C> {
    fn focus(&self, _: &Scene) -> Focus {
        self.choices.focus()
    }

    fn refresh(&mut self, scene: &Scene) -> Option<ViewEffect> {
        let names = self
            .choices
            .names(scene)
            .filter(|names| *names != self.names);
        if names.is_none() && self.typed == self.matched {
            return None;
        }
        let selected = self
            .matching
            .get(self.cursor.index)
            .filter(|_| self.typed == self.matched)
            .cloned();
        if let Some(names) = names {
            self.names = names;
        }
        self.matched.clone_from(&self.typed);
        self.matching = fuzzy(&self.typed, self.names.iter().cloned());
        self.cursor.follow(
            self.matching
                .iter()
                .position(|name| Some(name) == selected.as_ref())
                .unwrap_or(0),
        );
        None
    }

    fn offers(&self, _: &Scene) -> Vec<KeyHint> {
        [Command::Open.hinted("choose")]
            .into_iter()
            .chain(unhinted(MOVES))
            .collect()
    }

    fn handle(&mut self, command: Command, _: &Scene) -> Option<ViewEffect> {
        if command == Command::Open {
            return self.matching.get(self.cursor.index).map(C::choose);
        }
        self.cursor.go(command, self.matching.len());
        None
    }

    fn field(&mut self) -> Option<&mut String> {
        Some(&mut self.typed)
    }

    fn click(&mut self, at: Position) {
        if self.list.contains(at) {
            self.cursor
                .point((at.y - self.list.y).into(), self.matching.len());
        }
    }

    fn draw(&mut self, area: Rect, frame: &mut Buffer, scene: &Scene) {
        let theme = &scene.theme;
        let pane = Pane::whole(area).titled(C::TITLE).noting(format!(
            "{} of {}",
            self.matching.len(),
            self.names.len()
        ));
        pane.draw(frame, scene);
        let inner = pane.inner();
        crate::console::prompt::entry("Type to narrow: ", &self.typed, theme).render(inner, frame);
        self.list = Rect {
            y: inner.y + 2,
            ..inner
        }
        .intersection(inner);
        for (index, row) in self
            .cursor
            .fit(self.matching.len(), self.list.height.into())
            .zip(self.list.rows())
        {
            let (name, is_selected) = (&self.matching[index], index == self.cursor.index);
            let current = if C::is_current(name, scene) {
                "  (current)"
            } else {
                ""
            };
            let pointer = if is_selected { "› " } else { "  " };
            Line::from(vec![
                pointer.into(),
                name.as_str().into(),
                theme.span(ThemeRole::Muted, current),
            ])
            .render(row, frame);
            if is_selected {
                frame.set_style(row, theme.selection());
            }
        }
    }
}
