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
use crate::output::impact::{Gravity, Section, headline, sections};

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
        return Document::saying(ThemeRole::Muted, "Listing what it would take with it…");
    }
    let is_grave = !impact.data_loss.is_empty() || !impact.broken.is_empty();
    let mut document = Document::saying(
        if is_grave {
            ThemeRole::Bad
        } else {
            ThemeRole::Heading
        },
        headline(impact),
    );
    for Section {
        title,
        gravity,
        rows,
    } in sections(impact)
    {
        document.gap();
        match gravity {
            Gravity::Irreversible => document.line(ThemeRole::Bad, format!("✗ {title}")),
            Gravity::Trouble => document.line(ThemeRole::Warning, format!("! {title}")),
            Gravity::Plain => document.line(ThemeRole::Heading, title),
        }
        rows.into_iter()
            .for_each(|row| document.bullet(Text::from(row)));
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
        if let Some(FocusResult::Impact(impact)) = scene.study(&self.focus())
            && is_new(&mut self.shown, impact)
        {
            reader.set(document(impact));
        }
    }

    fn subject(&self) -> Option<(&ObjectId, Command)> {
        Some((&self.object, Command::Impact))
    }
}
