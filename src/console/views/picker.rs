//! A list of names to choose one from, narrowed by typing.

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use ratatui::widgets::Widget;

use super::view::{View, ViewEffect};
use crate::console::analysis::{Focus, FocusResult};
use crate::console::keys::{Command, KeyHint, unhinted};
use crate::console::palette::fuzzy;
use crate::console::prompt::entry;
use crate::console::scene::Scene;
use crate::console::widgets::cursor::{Cursor, MOVES};
use crate::console::widgets::panes::Pane;
use crate::diagnose::questions::inventory::{TableKind, TableOptions};
use crate::model::Text;
use crate::output::only_if;

/// No namespace can have this name.
const ALL: &str = "all namespaces";

/// What there is to choose from.
#[derive(Clone, Copy, Default)]
pub enum Choices {
    /// Those of the kubeconfig.
    #[default]
    Contexts,
    /// The tables are narrowed to the one that is chosen.
    Namespaces,
}

#[derive(Default)]
pub struct Picker {
    choices: Choices,
    names: Vec<Text>,
    typed: String,
    /// What `matching` was worked out for.
    matched: String,
    matching: Vec<Text>,
    cursor: Cursor,
}

impl Picker {
    pub fn of(choices: Choices) -> Self {
        Self {
            choices,
            ..Self::default()
        }
    }

    /// `None` if they are as they were.
    fn read_names(&self, scene: &Scene) -> Option<Vec<Text>> {
        match (self.choices, scene.result_for(&self.focus(scene))) {
            (Choices::Contexts, _) => {
                let contexts = scene.source.contexts().iter();
                Some(contexts.map(|name| Text::new(name)).collect())
            }
            (Choices::Namespaces, Some(FocusResult::Table(table))) => {
                let names = table.rows.iter().map(|row| row.id.name.clone());
                Some([Text::new(ALL)].into_iter().chain(names).collect())
            }
            (Choices::Namespaces, _) => None,
        }
    }
}

impl View for Picker {
    fn focus(&self, _: &Scene) -> Focus {
        match self.choices {
            Choices::Contexts => Focus::Nothing,
            Choices::Namespaces => Focus::Table(TableKind::Namespaces, TableOptions::default()),
        }
    }

    fn refresh(&mut self, scene: &Scene) -> Option<ViewEffect> {
        let names = self.read_names(scene).filter(|names| *names != self.names);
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
        let index = selected.and_then(|name| self.matching.iter().position(|it| *it == name));
        self.cursor.follow(index.unwrap_or(0));
        None
    }

    fn hints(&self, _: &Scene) -> Vec<KeyHint> {
        [Command::Open.hinted("choose")]
            .into_iter()
            .chain(unhinted(MOVES))
            .collect()
    }

    fn handle(&mut self, command: Command, _: &Scene) -> Option<ViewEffect> {
        if command == Command::Open {
            let name = self.matching.get(self.cursor.index)?;
            return Some(match self.choices {
                Choices::Contexts => ViewEffect::SwitchContext(name.to_string()),
                Choices::Namespaces if name.as_str() == ALL => ViewEffect::Narrow(Text::default()),
                Choices::Namespaces => ViewEffect::Narrow(name.clone()),
            });
        }
        self.cursor.go(command, self.matching.len());
        None
    }

    fn field(&mut self) -> Option<&mut String> {
        Some(&mut self.typed)
    }

    fn click(&mut self, at: Position) {
        self.cursor.click(at, self.matching.len());
    }

    fn draw(&mut self, area: Rect, frame: &mut Buffer, scene: &Scene) {
        let theme = &scene.theme;
        let (title, current) = match self.choices {
            Choices::Contexts => ("Switch to another context", scene.origin.context.as_str()),
            Choices::Namespaces => (
                "Show the ServiceAccounts and PVCs of one namespace",
                scene.namespace.non_empty().map_or(ALL, Text::as_str),
            ),
        };
        let count = self.matching.len();
        let note = format!("{count} of {}", self.names.len());
        let pane = Pane::whole(area).titled(title).noting(note);
        pane.draw(frame, scene);
        let inner = pane.inner();
        entry("Type to narrow: ", &self.typed, theme).render(inner, frame);
        let y = inner.y + 2;
        self.cursor
            .fit(count, Rect { y, ..inner }.intersection(inner));
        self.cursor.draw(count, frame, theme, |index, pointer| {
            let name = self.matching[index].as_str();
            let mark = theme.muted(only_if(name == current, "  (current)"));
            Line::from(vec![pointer, name.into(), mark])
        });
    }
}
