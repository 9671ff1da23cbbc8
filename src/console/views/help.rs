//! The keys of the open view, the palette's commands, and what the signs mean.

use super::page::{Notice, Page};
use crate::console::{
    keys::{Keymap, Offer},
    palette,
    theme::Role,
    widgets::{document::Document, signs::LEGEND},
};

pub fn page(of_view: &[Offer], everywhere: &[Offer], keymap: &Keymap) -> Page<Notice> {
    let mut help = Document::default();
    for (heading, offers) in [("In this view", of_view), ("Everywhere", everywhere)] {
        help.heading(heading);
        for Offer { command, .. } in offers {
            let keys = keymap.keys(*command).collect::<Vec<_>>().join(" ");
            let keys = if keys.is_empty() { keymap.label(*command) } else { keys };
            help.led(Role::Key, format!("{keys:<16} "), Role::Text, command.description());
        }
    }
    help.heading("Commands");
    for (usage, description) in palette::usage() {
        help.led(Role::Key, format!(":{usage:<20} "), Role::Text, description);
    }
    help.heading("Signs");
    for (sign, meaning) in LEGEND {
        help.led(sign.role, format!("{}  ", sign.glyph), Role::Text, meaning);
    }
    Notice::page("Help", help)
}
