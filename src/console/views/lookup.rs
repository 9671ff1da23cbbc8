//! Finds the object that was named in the palette, and then gives way to the view that was asked for.

use ratatui::{buffer::Buffer, layout::Rect};

use super::{Effect, View, open_on, page::Notice};
use crate::{
    console::{
        analysis::{Focus, Study},
        keys::{Command, Offer},
        scene::Scene,
        theme::Role,
        widgets::{document::Document, panes::Pane},
    },
    diagnose::{ResolveError, Spelled},
};

pub struct Lookup {
    pub spelled: Spelled,
    pub then: Command,
}

impl View for Lookup {
    fn focus(&self, _: &Scene) -> Focus {
        Focus::Named(self.spelled.clone())
    }

    fn refresh(&mut self, scene: &Scene) -> Option<Effect> {
        let Some(Study::Named(resolved)) = scene.study(&self.focus(scene)) else { return None };
        Some(Effect::Replace(match resolved {
            Ok(object) => open_on(self.then, object.into(), scene),
            Err(error) => {
                let mut document = Document::saying(Role::Warning, error);
                if matches!(error, ResolveError::NotFound { object, .. } if !object.namespace.is_empty()) {
                    document.text("In the console, name a namespace as in KIND/NAMESPACE/NAME.");
                }
                Box::new(Notice::page(&self.spelled, document))
            }
        }))
    }

    fn offers(&self, _: &Scene) -> Vec<Offer> {
        Vec::new()
    }

    fn handle(&mut self, _: Command, _: &Scene) -> Option<Effect> {
        None
    }

    fn draw(&mut self, area: Rect, frame: &mut Buffer, scene: &Scene) {
        Pane::whole(area).titled(format!("Looking for {}…", self.spelled)).draw(frame, scene);
    }
}
