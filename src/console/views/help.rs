//! The keys of the open view, the palette's commands, and what the signs mean.

use itertools::Itertools;

use super::page::{Notice, Page};
use crate::console::keys::{KeyHint, Keymap};
use crate::console::palette;
use crate::console::theme::ThemeRole;
use crate::console::widgets::document::Document;
use crate::console::widgets::signs::LEGEND;

pub fn page(of_view: &[KeyHint], everywhere: &[KeyHint], keymap: &Keymap) -> Page<Notice> {
    let mut help = Document::default();
    for (heading, hints) in [("In this view", of_view), ("Everywhere", everywhere)] {
        help.heading(heading);
        for KeyHint { command, .. } in hints {
            let mut keys = keymap.keys(*command).join(" ");
            if keys.is_empty() {
                keys = keymap.label(*command);
            }
            help.labelled(
                ThemeRole::Key,
                format!("{keys:<16} "),
                command.description(),
            );
        }
    }
    help.heading("Commands");
    for (usage, description) in palette::usage() {
        help.labelled(ThemeRole::Key, format!(":{usage:<20} "), description);
    }
    help.heading("Signs");
    for (sign, meaning) in LEGEND {
        help.labelled(sign.role, format!("{}  ", sign.glyph), meaning);
    }
    Notice::page("Help", help)
}
