//! The last line: the most useful keys that fit.

use ratatui::text::{Line, Span};

use crate::console::keys::{Command, KeyHint};
use crate::console::scene::Scene;
use crate::console::theme::ThemeRole;
use crate::console::widgets::text::{spread, width_of};

/// From the first to be left out to the last. Those that are not named go before all of these.
const KEPT_LONGEST: [Command; 9] = [
    Command::Copy,
    Command::Filter,
    Command::Impact,
    Command::Walkthrough,
    Command::Next,
    Command::Open,
    Command::Actions,
    Command::Play,
    Command::Back,
];

/// `own` is how many of the offers, from the first, are the view's own.
pub fn line(offers: &[KeyHint], own: usize, width: usize, scene: &Scene) -> Line<'static> {
    let hint = |(index, offer): (usize, &KeyHint)| {
        let key = scene.theme.span(
            ThemeRole::Key,
            format!(" {}", scene.keymap.label(offer.command)),
        );
        let rank = KEPT_LONGEST
            .iter()
            .position(|command| *command == offer.command);
        let spans = vec![
            key,
            scene
                .theme
                .span(ThemeRole::Muted, format!(" {} ", offer.hint?)),
        ];
        Some((offer.command, (rank.is_some() || index < own, rank), spans))
    };
    let (always, mut hints): (Vec<_>, Vec<_>) = offers
        .iter()
        .enumerate()
        .filter_map(hint)
        .partition(|(command, ..)| matches!(command, Command::Help | Command::Quit));
    let always: Vec<Span> = always.into_iter().flat_map(|(.., spans)| spans).collect();
    while hints
        .iter()
        .map(|(.., spans)| width_of(spans))
        .sum::<usize>()
        + width_of(&always)
        >= width
    {
        let Some((least, _)) = hints
            .iter()
            .enumerate()
            .rev()
            .min_by_key(|(_, (_, rank, _))| *rank)
        else {
            break;
        };
        hints.remove(least);
    }
    spread(
        hints.into_iter().flat_map(|(.., spans)| spans).collect(),
        always,
        width,
    )
}

/// While letters are text, Enter and Esc do the same in every keymap.
pub fn while_typing(offers: &[KeyHint], scene: &Scene) -> Line<'static> {
    let enter = offers
        .iter()
        .find(|offer| offer.command == Command::Open)
        .and_then(|offer| offer.hint);
    let skip = offers
        .iter()
        .find(|offer| offer.command == Command::NextView)
        .and_then(|offer| offer.hint);
    let skip = skip
        .zip(
            scene
                .keymap
                .keys(Command::NextView)
                .find(|key| key.len() > 1),
        )
        .map(|(hint, key)| (key, hint));
    let hints = enter
        .map(|hint| ("enter", hint))
        .into_iter()
        .chain(skip)
        .chain([("esc", "cancel")]);
    let spans = |(key, hint)| {
        [
            scene.theme.span(ThemeRole::Key, format!(" {key}")),
            scene.theme.span(ThemeRole::Muted, format!(" {hint} ")),
        ]
    };
    hints.flat_map(spans).collect()
}
