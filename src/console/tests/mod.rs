//! The console without a terminal: fixtures in, keys pressed, screens out.

mod behaviour;
mod screens;

use std::sync::Arc;

use crossterm::event::{Event, KeyCode};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use tempfile::TempDir;

use super::analysis::Analysis;
use super::keys::Keymap;
use super::scene::Scene;
use super::session::{Appearance, ConsoleSession, SessionSource};
use super::shell::Shell;
use super::theme::Theme;
use crate::diagnose::fixture::{Fixture, KNOWLEDGE, NOW};
use crate::engine::Engine;
use crate::model::Timed;
use crate::settings::{Config, Folders};
use crate::source::DumpLogs;

const SMALL: (u16, u16) = (80, 24);
const LARGE: (u16, u16) = (160, 48);

struct TestConsole {
    shell: Shell,
    analysis: Analysis,
    area: Rect,
    home: TempDir,
}

fn session(fixture: &Fixture, home: &TempDir) -> ConsoleSession {
    let engine = Engine::still(fixture.snapshot().observations().map(|observation| Timed {
        at: NOW,
        observation,
    }));
    ConsoleSession {
        source: SessionSource::File {
            player: None,
            logs: DumpLogs::default(),
        },
        origin: engine.snapshot().origin.clone(),
        engine,
        knowledge: Arc::new(KNOWLEDGE.clone()),
        config: Config::default(),
        folders: Folders {
            config: home.path().into(),
            state: home.path().into(),
        },
        readonly: true,
        is_in_fleet: false,
    }
}

impl TestConsole {
    fn new(fixture: &Fixture, (width, height): (u16, u16)) -> Self {
        let home = tempfile::tempdir().unwrap();
        let session = session(fixture, &home);
        let appearance = Appearance {
            theme: Theme::load("default", home.path()).unwrap(),
            keymap: Keymap::load("default", home.path()).unwrap(),
        };
        let shell = Shell::new(Scene::new(&session, appearance));
        Self {
            shell,
            analysis: Analysis::new(session),
            area: Rect::new(0, 0, width, height),
            home,
        }
    }

    /// The cluster has become this one.
    fn change_to(&mut self, fixture: &Fixture) {
        self.analysis = Analysis::new(session(fixture, &self.home));
    }

    /// A frame tells the analysis what is on screen, and one view may give way to another, so it takes a few rounds.
    fn frame(&mut self) -> Buffer {
        loop {
            let interest = self.shell.interest();
            self.shell.show(self.analysis.pass(&interest));
            self.shell.refresh();
            let frame = self.shell.draw(self.area);
            if self.shell.interest() == interest {
                return frame;
            }
        }
    }

    /// Types each character, with `\n` for Enter, `\t` for Tab and `\x1b` for Esc.
    fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            self.frame();
            let code = match key {
                '\n' => KeyCode::Enter,
                '\t' => KeyCode::Tab,
                '\x1b' => KeyCode::Esc,
                key => KeyCode::Char(key),
            };
            self.shell.take(Event::Key(code.into()));
        }
        self
    }

    fn screen(&mut self) -> String {
        text_of(&self.frame())
    }

    fn selected_line(&mut self) -> String {
        self.screen()
            .lines()
            .find(|line| line.contains('›'))
            .unwrap_or_default()
            .to_owned()
    }
}

pub fn text_of(frame: &Buffer) -> String {
    let rows = frame.content.chunks(usize::from(frame.area.width).max(1));
    rows.map(|row| {
        row.iter()
            .map(|cell| cell.symbol())
            .collect::<String>()
            .trim_end()
            .to_owned()
            + "\n"
    })
    .collect()
}

fn account_missing() -> Fixture {
    Fixture::healthy()
        .without("ServiceAccount/kube-system/coredns")
        .without("Pod/kube-system/coredns*")
}
