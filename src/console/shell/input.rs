//! Keys, pasted text and the mouse, turned into typing or into commands.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::Shell;
use crate::console::keys::Command;
use crate::console::prompt::{self, Prompt, PromptResult, Purpose};
use crate::model::Text;

impl Shell {
    pub fn take(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.press(key),
            Event::Paste(text) => self.paste(&Text::new(text.trim())),
            Event::Mouse(mouse) if self.prompt.is_none() => self.point(mouse),
            _ => {}
        }
    }

    fn press(&mut self, key: KeyEvent) {
        self.notice = None;
        // Over a slow link, Esc and the next key arrive together and read as a chord with Alt.
        if key.modifiers.contains(KeyModifiers::ALT) && self.scene.keymap.command(key).is_none() {
            self.press(KeyCode::Esc.into());
            return self.press(KeyEvent {
                modifiers: key.modifiers - KeyModifiers::ALT,
                ..key
            });
        }
        if let Some(prompt) = self.prompt.take() {
            return self.type_into(prompt, key);
        }
        let field = self.view_mut().0.field();
        let command = match field.map(|text| prompt::edit(text, key)) {
            Some(true) => None,
            Some(false) if key.code == KeyCode::Enter => Some(Command::Open),
            Some(false) if prompt::cancels(key) => Some(Command::Back),
            _ => self.scene.keymap.command(key),
        };
        if let Some(command) = command {
            self.run(command);
        }
    }

    fn type_into(&mut self, mut prompt: Prompt, key: KeyEvent) {
        let typed = prompt.press(key);
        match (prompt.purpose, &typed) {
            (Purpose::Filter, PromptResult::Cancelled) => self.view_mut().0.set_filter(""),
            (Purpose::Filter, _) if self.view().filter() != prompt.text => {
                self.view_mut().0.set_filter(&prompt.text)
            }
            (Purpose::Palette, PromptResult::Done) if !prompt.text.trim().is_empty() => {
                self.run_line(&prompt.text)
            }
            _ => {}
        }
        if matches!(typed, PromptResult::More) {
            self.prompt = Some(prompt);
        }
    }

    /// Pasted text is only ever text: it gives no command, and its line breaks confirm nothing.
    fn paste(&mut self, text: &str) {
        for character in text.chars() {
            if self.prompt.is_some() || self.view_mut().0.field().is_some() {
                self.press(KeyCode::Char(character).into());
            }
        }
    }

    fn point(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let command = match mouse.kind {
            MouseEventKind::ScrollDown => Some(Command::Down),
            MouseEventKind::ScrollUp => Some(Command::Up),
            MouseEventKind::Down(MouseButton::Left) => {
                self.view_mut().0.click(at);
                self.tabs.command_at(at)
            }
            _ => None,
        };
        if let Some(command) = command {
            self.run(command);
        }
    }
}
