//! What every view does, and what it can ask of the console around it.

use crate::diagnose::vocabulary::Quote;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use crate::console::analysis::Focus;
use crate::console::keys::{Command, KeyHint};
use crate::console::scene::Scene;
use crate::diagnose::Remedy;
use crate::model::{ObjectId, Text};

pub trait View {
    /// What the analysis should work out while this view is open.
    fn focus(&self, _scene: &Scene) -> Focus {
        Focus::Nothing
    }

    /// It has become the open view.
    fn enter(&mut self, _scene: &Scene) {}

    /// Takes in whatever has arrived. It is called before each frame.
    fn refresh(&mut self, _scene: &Scene) -> Option<ViewEffect> {
        None
    }

    /// The commands that work here now, the most useful first.
    fn hints(&self, scene: &Scene) -> Vec<KeyHint>;

    /// Is given only commands that it has offered.
    fn handle(&mut self, command: Command, scene: &Scene) -> Option<ViewEffect>;

    /// What the commands on objects apply to.
    fn selection(&self) -> Option<Selection> {
        None
    }

    /// The object in trouble that a walkthrough from here is for. Without one it is for the whole cluster.
    fn concern(&self) -> Option<ObjectId> {
        None
    }

    /// Whether leaving it now would cut a write short.
    fn is_writing(&self) -> bool {
        false
    }

    fn filter(&self) -> &str {
        ""
    }

    fn set_filter(&mut self, _text: &str) {}

    /// Where typed text goes, in a view that asks for some. Letters are then no commands.
    fn field(&mut self) -> Option<&mut String> {
        None
    }

    fn click(&mut self, _at: Position) {}

    fn draw(&mut self, area: Rect, frame: &mut Buffer, scene: &Scene);
}

#[derive(Clone, Debug)]
pub struct Selection {
    pub object: ObjectId,
    /// Its own, and those of the root causes behind it.
    pub remedies: Vec<Remedy>,
    /// The line of a log that it, or the nearest finding behind it, rests on.
    pub quote: Option<Quote>,
    /// The command whose view is open on it already.
    pub shown_by: Option<Command>,
}

impl From<&ObjectId> for Selection {
    fn from(object: &ObjectId) -> Self {
        Self {
            object: object.clone(),
            remedies: Vec::new(),
            quote: None,
            shown_by: None,
        }
    }
}

/// What a view asks of the console around it.
pub enum ViewEffect {
    Open(Box<dyn View>),
    Replace(Box<dyn View>),
    Close,
    Copy { text: String, what: String },
    Narrow(Text),
    SwitchContext(String),
}

impl ViewEffect {
    pub fn copy(text: String, what: &str) -> Option<Self> {
        let what = what.to_owned();
        Some(Self::Copy { text, what })
    }

    pub fn open(view: impl View + 'static) -> Option<Self> {
        Some(Self::Open(Box::new(view)))
    }
}
