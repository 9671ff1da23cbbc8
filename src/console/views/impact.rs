//! What deleting an object would remove. It only reads.

use std::sync::Arc;

use super::page::{Content, is_new};
use crate::console::analysis::{Focus, FocusResult};
use crate::console::keys::Command;
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::widgets::document::Document;
use crate::console::widgets::reader::Reader;
use crate::diagnose::questions::impact::Impact;
use crate::model::{ObjectId, Text};
use crate::output::impact::{Gravity, headline, is_grave, sections};

pub struct Preview {
    object: ObjectId,
    shown: Option<Arc<Impact>>,
}

impl Preview {
    pub fn new(object: ObjectId) -> Self {
        Self {
            object,
            shown: None,
        }
    }
}

fn document(impact: &Impact) -> Document {
    // A preview that is short of answers would read as less harmful than it is.
    if impact.unseen.iter().any(|unseen| unseen.gap.is_passing()) {
        return Document::placeholder("Listing what would be deleted…");
    }
    let role = match is_grave(impact) {
        true => ThemeRole::Bad,
        false => ThemeRole::Heading,
    };
    let mut document = Document::saying(role, headline(impact));
    for section in sections(impact) {
        let title = section.title;
        document.gap();
        match section.gravity {
            Gravity::Irreversible => document.line(ThemeRole::Bad, format!("✗ {title}")),
            Gravity::Trouble => document.line(ThemeRole::Warning, format!("! {title}")),
            Gravity::Plain => document.line(ThemeRole::Heading, title),
        }
        for row in section.rows {
            document.bullet(Text::from(row));
        }
    }
    document
}

impl Content for Preview {
    fn title(&self) -> String {
        format!("If {} were deleted", self.object)
    }

    fn note(&self, _: &Scene) -> String {
        "a preview: nothing is deleted".into()
    }

    fn focus(&self) -> Focus {
        Focus::Impact(self.object.clone())
    }

    fn refresh(&mut self, reader: &mut Reader, scene: &Scene) {
        if let Some(FocusResult::Impact(impact)) = scene.result_for(&self.focus())
            && is_new(&mut self.shown, impact)
        {
            reader.set(document(impact));
        }
    }

    fn subject(&self) -> Option<(&ObjectId, Command)> {
        Some((&self.object, Command::Impact))
    }
}
