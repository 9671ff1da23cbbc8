//! The line at the bottom of the screen on which a filter or a command is typed.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};

use super::palette::Completion;
use super::scene::Scene;
use super::theme::{Theme, ThemeRole};
use super::widgets::panes::Pane;
use super::widgets::text::pad;

const MOST_COMPLETIONS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Filter,
    Palette,
}

pub struct Prompt {
    pub purpose: Purpose,
    pub text: String,
    pub completions: Vec<Completion>,
    /// The completion that the user has moved to.
    chosen: Option<usize>,
}

pub enum PromptResult {
    More,
    Done,
    Cancelled,
}

/// Applies a key that types or erases. Returns false for any other.
pub fn edit(text: &mut String, key: KeyEvent) -> bool {
    match (key.code, key.modifiers.difference(KeyModifiers::SHIFT)) {
        (KeyCode::Char(character), KeyModifiers::NONE) => text.push(character),
        (KeyCode::Backspace, _) | (KeyCode::Char('h'), KeyModifiers::CONTROL) => {
            return text.pop().is_some();
        }
        (KeyCode::Char('u'), KeyModifiers::CONTROL) => text.clear(),
        (KeyCode::Char('w'), KeyModifiers::CONTROL) => {
            text.truncate(text.trim_end().rfind(' ').map_or(0, |space| space + 1))
        }
        _ => return false,
    }
    true
}

/// Whether a key that typed nothing gives up. Erasing past the start does, for keyboards without Esc.
pub fn cancels(key: KeyEvent) -> bool {
    matches!(
        (key.code, key.modifiers),
        (KeyCode::Esc | KeyCode::Backspace, _) | (KeyCode::Char('c' | 'h'), KeyModifiers::CONTROL)
    )
}

/// A label, what has been typed, and a block for the cursor.
pub fn entry<'a>(label: &'a str, text: &'a str, theme: &Theme) -> Line<'a> {
    Line::from(vec![
        theme.span(ThemeRole::Key, label),
        Span::raw(text),
        Span::styled(" ", Modifier::REVERSED),
    ])
}

impl Prompt {
    pub fn new(purpose: Purpose, text: &str) -> Self {
        Self {
            purpose,
            text: text.to_owned(),
            completions: Vec::new(),
            chosen: None,
        }
    }

    pub fn press(&mut self, key: KeyEvent) -> PromptResult {
        if edit(&mut self.text, key) {
            self.chosen = None;
            return PromptResult::More;
        }
        let last = self.completions.len().min(MOST_COMPLETIONS).checked_sub(1);
        match key.code {
            _ if cancels(key) => return PromptResult::Cancelled,
            KeyCode::Down => {
                self.chosen = last.map(|last| self.chosen.map_or(0, |chosen| last.min(chosen + 1)))
            }
            KeyCode::Up => self.chosen = self.chosen.and_then(|chosen| chosen.checked_sub(1)),
            KeyCode::Tab => self.accept(),
            KeyCode::Enter if self.chosen.is_some() => {
                self.accept();
                return if self.text.ends_with([' ', '/']) {
                    PromptResult::More
                } else {
                    PromptResult::Done
                };
            }
            KeyCode::Enter => return PromptResult::Done,
            _ => {}
        }
        PromptResult::More
    }

    fn accept(&mut self) {
        if let Some(completion) = self.completions.get(self.chosen.take().unwrap_or(0)) {
            self.text.clone_from(&completion.line);
        }
    }

    /// Takes the footer's line, and the completions take what they need above it.
    pub fn draw(&self, footer: Rect, frame: &mut Buffer, scene: &Scene) {
        let theme = &scene.theme;
        let label = match self.purpose {
            Purpose::Filter => " /",
            Purpose::Palette => " :",
        };
        let mut line = entry(label, &self.text, theme);
        // What is being typed stays in view, however long the line gets.
        if line.width() > footer.width.into() {
            line = line.right_aligned();
        }
        line.render(footer, frame);

        let shown = &self.completions[..self.completions.len().min(MOST_COMPLETIONS)];
        let height = u16::try_from(shown.len() + 1).unwrap_or(0).min(footer.y);
        if shown.is_empty() {
            return;
        }
        let area = Rect {
            y: footer.y - height,
            height,
            ..footer
        };
        Clear.render(area, frame);
        frame.set_style(area, theme.style(ThemeRole::Text));
        let pane = Pane::whole(area).noting("tab completes".into());
        pane.draw(frame, scene);
        for (index, (completion, row)) in shown.iter().zip(pane.inner().rows()).enumerate() {
            let is_chosen = self.chosen == Some(index);
            let pointer = Span::raw(if is_chosen { "›" } else { " " });
            let name = theme.span(ThemeRole::Code, pad(completion.line.clone(), 18));
            let description = theme.muted(completion.description);
            Line::from(vec![pointer, name, description]).render(row, frame);
            if is_chosen {
                frame.set_style(row, theme.selection());
            }
        }
    }
}
