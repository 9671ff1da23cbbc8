//! The views. Each owns its state, its commands and its drawing.

pub mod act;
pub mod chains;
pub mod describe;
mod finding;
pub mod help;
mod host_log;
pub mod hosts;
mod impact;
pub mod logs;
pub mod lookup;
pub mod page;
pub mod picker;
pub mod table;
pub mod timeline;
mod view;
pub mod yaml;

use self::chains::Chains;
use self::page::Page;
use super::keys::{Command, KeyHint};
use super::scene::Scene;
use crate::console::analysis::Focus;
use crate::model::LogId;
use crate::model::kind;

pub use self::view::{Selection, View, ViewEffect};

/// The commands that work on any object.
pub fn hints_on(selection: &Selection) -> Vec<KeyHint> {
    let object = &selection.object;
    let mut hints = vec![
        Command::Actions.hinted("actions"),
        Command::Describe.hinted("describe"),
    ];
    if object.kind.is_api_object() {
        hints.extend([
            Command::Impact.hinted("impact"),
            Command::Yaml.hinted("yaml"),
        ]);
    }
    if matches!(
        object.kind,
        kind::NODE | kind::OPENSHIFT_MACHINE | kind::CAPI_MACHINE
    ) {
        hints.push(Command::PreviewDrain.hinted("preview drain"));
    }
    if logs::may_have_logs(selection) {
        hints.push(Command::Logs.hinted("logs"));
    }
    hints.push(Command::Events.hinted("events"));
    hints.retain(|hint| Some(hint.command) != selection.shown_by);
    hints
}

/// The view that a command opens on an object. Any other command opens the chain behind it.
pub fn open_on(command: Command, selection: Selection, scene: &Scene) -> Box<dyn View> {
    let object = selection.object.clone();
    match command {
        Command::Actions => Box::new(act::menu::Menu::new(selection)),
        Command::PreviewDrain => Box::new(Chains::of(Focus::Drain(object))),
        Command::Impact => Box::new(Page::new(impact::Preview::new(object))),
        Command::Yaml => Box::new(Page::new(yaml::Yaml::new(object, scene))),
        Command::Describe => Box::new(Page::new(describe::Describe::all(object))),
        Command::Events => Box::new(Page::new(describe::Describe::events(object))),
        Command::Logs
            if let Some(quote) = selection
                .quote
                .clone()
                .filter(|it| !matches!(it.log, LogId::Container(_))) =>
        {
            Box::new(Page::new(host_log::HostLog::new(quote)))
        }
        Command::Logs => Box::new(Page::new(logs::LogView::new(selection, scene))),
        _ => Box::new(Chains::why(object)),
    }
}
