//! A view that is one document, to scroll, search and copy.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::view::{Selection, View, ViewEffect};
use crate::console::analysis::Focus;
use crate::console::keys::{Command, KeyHint, unhinted};
use crate::console::scene::Scene;
use crate::console::widgets::cursor::MOVES;
use crate::console::widgets::document::Document;
use crate::console::widgets::panes::Pane;
use crate::console::widgets::reader::Reader;
use crate::model::ObjectId;

/// What fills a page.
pub trait Content {
    fn title(&self) -> String;

    /// A few words beside the title.
    fn note(&self, _scene: &Scene) -> String {
        String::new()
    }

    fn focus(&self) -> Focus {
        Focus::Nothing
    }

    /// Gives the reader whatever is new.
    fn refresh(&mut self, reader: &mut Reader, scene: &Scene);

    fn hints(&self) -> Vec<KeyHint> {
        Vec::new()
    }

    fn handle(&mut self, _command: Command, _scene: &Scene) -> Option<ViewEffect> {
        None
    }

    /// The object that it is about, and the command that shows it this way.
    fn subject(&self) -> Option<(&ObjectId, Command)> {
        None
    }
}

/// Whether a result differs from the one that is shown. It then counts as shown.
pub fn is_new<T>(shown: &mut Option<Arc<T>>, result: &Arc<T>) -> bool {
    shown
        .replace(result.clone())
        .is_none_or(|shown| !Arc::ptr_eq(&shown, result))
}

pub struct Page<C> {
    content: C,
    reader: Reader,
}

impl<C: Content> Page<C> {
    pub fn new(content: C) -> Self {
        let mut reader = Reader::default();
        reader.set(Document::placeholder("Loading…"));
        Self { content, reader }
    }
}

impl<C: Content> View for Page<C> {
    fn focus(&self, _: &Scene) -> Focus {
        self.content.focus()
    }

    fn refresh(&mut self, scene: &Scene) -> Option<ViewEffect> {
        self.content.refresh(&mut self.reader, scene);
        None
    }

    fn hints(&self, _: &Scene) -> Vec<KeyHint> {
        let mut hints = self.content.hints();
        hints.push(Command::Filter.hinted("search"));
        if !self.reader.sought().is_empty() {
            hints.extend([Command::Next.hinted("next match"), Command::Previous.into()]);
        }
        hints.push(Command::Copy.hinted("copy"));
        hints.extend(unhinted(MOVES));
        hints
    }

    fn handle(&mut self, command: Command, scene: &Scene) -> Option<ViewEffect> {
        match command {
            Command::Next => self.reader.next_match(),
            Command::Previous => self.reader.previous_match(),
            Command::Copy => return ViewEffect::copy(self.reader.document().plain(), "this page"),
            _ if MOVES.contains(&command) => self.reader.scroll(command),
            _ => return self.content.handle(command, scene),
        }
        None
    }

    fn selection(&self) -> Option<Selection> {
        let (object, command) = self.content.subject()?;
        Some(Selection {
            shown_by: Some(command),
            ..object.into()
        })
    }

    fn filter(&self) -> &str {
        self.reader.sought()
    }

    fn set_filter(&mut self, text: &str) {
        self.reader.search(text);
    }

    fn draw(&mut self, area: Rect, frame: &mut Buffer, scene: &Scene) {
        let pane = Pane::whole(area)
            .titled(self.content.title())
            .noting(self.content.note(scene));
        self.reader.draw(pane, Command::Down, frame, scene);
    }
}

/// Text that does not change.
pub struct Notice {
    title: String,
    document: Option<Document>,
}

impl Notice {
    pub fn page(title: impl ToString, document: Document) -> Page<Self> {
        Page::new(Self {
            title: title.to_string(),
            document: Some(document),
        })
    }
}

impl Content for Notice {
    fn title(&self) -> String {
        self.title.clone()
    }

    fn refresh(&mut self, reader: &mut Reader, _: &Scene) {
        if let Some(document) = self.document.take() {
            reader.set(document);
        }
    }
}
