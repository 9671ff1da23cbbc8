//! The keys of the open view, the palette's commands, and what the signs mean.

use super::page::{Notice, Page};
use crate::console::keys::{KeyHint, Keymap};
use crate::console::palette;
use crate::console::theme::ThemeRole;
use crate::console::widgets::document::Document;
use crate::console::widgets::signs::LEGEND;

pub fn page(of_view: &[KeyHint], everywhere: &[KeyHint], keymap: &Keymap) -> Page<Notice> {
    let mut help = Document::default();
    for (heading, offers) in [("In this view", of_view), ("Everywhere", everywhere)] {
        help.heading(heading);
        for KeyHint { command, .. } in offers {
            let keys = keymap.keys(*command).collect::<Vec<_>>().join(" ");
            let keys = if keys.is_empty() {
                keymap.label(*command)
            } else {
                keys
            };
            help.led(
                ThemeRole::Key,
                format!("{keys:<16} "),
                ThemeRole::Text,
                command.description(),
            );
        }
    }
    help.heading("Commands");
    for (usage, description) in palette::usage() {
        help.led(
            ThemeRole::Key,
            format!(":{usage:<20} "),
            ThemeRole::Text,
            description,
        );
    }
    help.heading("Signs");
    for (sign, meaning) in LEGEND {
        help.led(
            sign.role,
            format!("{}  ", sign.glyph),
            ThemeRole::Text,
            meaning,
        );
    }
    Notice::page("Help", help)
}
