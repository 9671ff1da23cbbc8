//! The last line: the most useful keys that fit.

use itertools::Itertools;
use ratatui::text::{Line, Span};

use crate::console::keys::{Command, KeyHint};
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::widgets::text::{spread, width_of};

/// From the first to be left out to the last. Those that are not named go before all of these.
const KEPT_LONGEST: [Command; 12] = [
    Command::Copy,
    Command::Filter,
    Command::CopyNote,
    Command::Impact,
    Command::PreviewRestart,
    Command::PreviewDrain,
    Command::Walkthrough,
    Command::Next,
    Command::Open,
    Command::Actions,
    Command::Play,
    Command::Back,
];

fn spans(key: &str, label: &str, scene: &Scene) -> [Span<'static>; 2] {
    [
        scene.theme.span(ThemeRole::Key, format!(" {key}")),
        scene.theme.muted(format!(" {label} ")),
    ]
}

/// `own` is how many of the hints, from the first, are the view's own.
pub fn line(hints: &[KeyHint], own: usize, width: usize, scene: &Scene) -> Line<'static> {
    let (mut always, mut optional) = (Vec::new(), Vec::new());
    for (index, hint) in hints.iter().enumerate() {
        let Some(label) = hint.label else { continue };
        let spans = spans(&scene.keymap.label(hint.command), label, scene);
        let rank = KEPT_LONGEST.iter().position(|kept| *kept == hint.command);
        match hint.command {
            Command::Help | Command::Quit => always.extend(spans),
            _ => optional.push(((rank.is_some() || index < own, rank), spans)),
        }
    }
    let mut taken: usize = optional.iter().map(|(_, spans)| width_of(spans)).sum();
    while taken + width_of(&always) >= width
        && let Some(from_end) = optional.iter().rev().position_min_by_key(|(rank, _)| *rank)
    {
        let (_, dropped) = optional.remove(optional.len() - 1 - from_end);
        taken -= width_of(&dropped);
    }
    let left = optional.into_iter().flat_map(|(_, spans)| spans).collect();
    spread(left, always, width)
}

/// While letters are text, Enter and Esc do the same in every keymap.
pub fn while_typing(hints: &[KeyHint], scene: &Scene) -> Line<'static> {
    let label = |command: Command| hints.iter().find(|hint| hint.command == command)?.label;
    let skip = scene
        .keymap
        .keys(Command::NextView)
        .find(|key| key.len() > 1);
    let keys = [
        Some("enter").zip(label(Command::Open)),
        skip.zip(label(Command::NextView)),
        Some(("esc", "cancel")),
    ];
    keys.into_iter()
        .flatten()
        .flat_map(|(key, label)| spans(key, label, scene))
        .collect()
}
