//! What deleting an object would remove. It only reads.

use std::sync::Arc;

use super::page::{Content, is_new};
use crate::{
    console::{
        analysis::{Focus, Study},
        keys::Command,
        scene::Scene,
        theme::Role,
        widgets::{document::Document, reader::Reader},
    },
    diagnose::impact::Impact,
    model::{ObjectId, Text},
    output::impact::{Gravity, Section, headline, sections},
};

pub struct Preview {
    object: ObjectId,
    shown: Option<Arc<Impact>>,
}

impl Preview {
    pub fn new(object: ObjectId) -> Self {
        Self { object, shown: None }
    }
}

fn document(impact: &Impact) -> Document {
    // A preview that is short of answers would read as less harmful than it is.
    if impact.unseen.iter().any(|unseen| unseen.gap.is_passing()) {
        return Document::saying(Role::Muted, "Listing what it would take with it…");
    }
    let is_grave = !impact.data_loss.is_empty() || !impact.broken.is_empty();
    let mut document = Document::saying(if is_grave { Role::Bad } else { Role::Heading }, headline(impact));
    for Section { title, gravity, rows } in sections(impact) {
        document.gap();
        match gravity {
            Gravity::Irreversible => document.line(Role::Bad, format!("✗ {title}")),
            Gravity::Trouble => document.line(Role::Warning, format!("! {title}")),
            Gravity::Plain => document.line(Role::Heading, title),
        }
        rows.into_iter().for_each(|row| document.bullet(Text::from(row)));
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
        if let Some(Study::Impact(impact)) = scene.study(&self.focus())
            && is_new(&mut self.shown, impact)
        {
            reader.set(document(impact));
        }
    }

    fn subject(&self) -> Option<(&ObjectId, Command)> {
        Some((&self.object, Command::Impact))
    }
}
