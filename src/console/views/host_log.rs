//! The end of a journal, or of a static pod's log on its host. It opens at the quoted line, and keeps up by itself.

use super::page::Content;
use crate::console::analysis::{Focus, FocusResult};
use crate::console::keys::Command;
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::widgets::document::Document;
use crate::console::widgets::reader::Reader;
use crate::diagnose::vocabulary::Quote;
use crate::model::{Gap, LogLine};

pub struct HostLog {
    quote: Quote,
    shown: Option<Result<Vec<LogLine>, Gap>>,
}

impl HostLog {
    pub fn new(quote: Quote) -> Self {
        Self { quote, shown: None }
    }
}

impl Content for HostLog {
    fn title(&self) -> String {
        self.quote.log.to_string()
    }

    fn focus(&self) -> Focus {
        Focus::Log(self.quote.log.clone())
    }

    fn refresh(&mut self, reader: &mut Reader, scene: &Scene) {
        let Some(FocusResult::Log(read)) = scene.result_for(&self.focus()) else {
            return;
        };
        let before = self.shown.replace(read.clone());
        if before.as_ref() == Some(read) {
            return;
        }
        let lines = match read {
            Ok(lines) => lines,
            Err(gap) => {
                return reader.set(Document::saying(
                    ThemeRole::Unknown,
                    format!("Unseen: {gap}"),
                ));
            }
        };
        let quoted = lines
            .iter()
            .rposition(|line| line.message == self.quote.line);
        let mut document = Document::default();
        for (index, line) in lines.iter().enumerate() {
            let time = line
                .at
                .map(|at| at.strftime("%T ").to_string())
                .unwrap_or_default();
            let role = if quoted == Some(index) {
                ThemeRole::Found
            } else {
                ThemeRole::Text
            };
            document.led(ThemeRole::Muted, time, role, &line.message);
        }
        reader.set(document);
        match quoted {
            _ if before.is_some() => {}
            Some(index) => reader.reveal(index),
            None => reader.scroll(Command::Bottom),
        }
    }
}
