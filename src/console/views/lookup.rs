//! Finds the object that was named in the palette, and then gives way to the view that was asked for.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::open_on;
use super::page::Notice;
use super::view::{View, ViewEffect};
use crate::console::analysis::{Focus, FocusResult};
use crate::console::keys::{Command, KeyHint};
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::widgets::document::Document;
use crate::console::widgets::panes::Pane;
use crate::diagnose::{ResolveError, TypedName};

pub struct Lookup {
    pub typed_name: TypedName,
    pub then: Command,
}

impl View for Lookup {
    fn focus(&self, _: &Scene) -> Focus {
        Focus::Named(self.typed_name.clone())
    }

    fn refresh(&mut self, scene: &Scene) -> Option<ViewEffect> {
        let Some(FocusResult::Named(resolved)) = scene.result_for(&self.focus(scene)) else {
            return None;
        };
        Some(ViewEffect::Replace(match resolved {
            Ok(object) => open_on(self.then, object.into(), scene),
            Err(error) => {
                let mut document = Document::saying(ThemeRole::Warning, error);
                if matches!(error, ResolveError::NotFound { object, .. } if !object.namespace.is_empty())
                {
                    document.text("In the console, name a namespace as in KIND/NAMESPACE/NAME.");
                }
                Box::new(Notice::page(&self.typed_name, document))
            }
        }))
    }

    fn hints(&self, _: &Scene) -> Vec<KeyHint> {
        Vec::new()
    }

    fn handle(&mut self, _: Command, _: &Scene) -> Option<ViewEffect> {
        None
    }

    fn draw(&mut self, area: Rect, frame: &mut Buffer, scene: &Scene) {
        Pane::whole(area)
            .titled(format!("Looking for {}…", self.typed_name))
            .draw(frame, scene);
    }
}
