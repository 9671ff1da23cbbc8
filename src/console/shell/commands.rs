//! Which commands work just now, and who carries each one out.

use super::{Shell, TerminalRequest};
use crate::action::Aim;
use crate::console::analysis::AnalysisResult;
use crate::console::chrome::replay;
use crate::console::keys::{Command, KeyHint, unhinted};
use crate::console::palette::Order;
use crate::console::prompt::{Prompt, Purpose};
use crate::console::theme::ThemeRole;
use crate::console::views::act::dialogue::Dialogue;
use crate::console::views::contexts::ContextPicker;
use crate::console::views::lookup::Lookup;
use crate::console::views::namespaces::NamespacePicker;
use crate::console::views::{ViewEffect, help};
use crate::console::{palette, views};
use crate::diagnose::Verdict;

impl Shell {
    /// Those of the view, those on its selected object, and those that work everywhere. Each command is there once.
    pub(super) fn offers(&self) -> [Vec<KeyHint>; 3] {
        let view = self.view();
        if view.is_writing() {
            return [
                view.offers(&self.scene),
                Vec::new(),
                unhinted(&[Command::Redraw, Command::Quit]).collect(),
            ];
        }
        let on_object = view
            .selection()
            .map(|selection| views::offers_on(&selection));
        let mut everywhere = Vec::new();
        if !view.filter().is_empty() {
            everywhere.push(Command::Back.hinted("clear"));
        } else if !self.stack.is_empty() {
            everywhere.push(Command::Back.hinted("back"));
        }
        let is_troubled = self
            .scene
            .picture
            .as_ref()
            .and_then(AnalysisResult::verdict)
            .is_some_and(|verdict| {
                matches!(
                    verdict,
                    Verdict::Blocked | Verdict::Starting | Verdict::Degraded
                )
            });
        if view.concern().is_some() || (is_troubled && self.stack.is_empty()) {
            everywhere.push(Command::Walkthrough.hinted("walkthrough"));
        }
        everywhere.extend(self.scene.playback.iter().flat_map(replay::offers));
        everywhere.extend(self.tabs.commands().map(KeyHint::from));
        everywhere.extend([
            Command::Palette.hinted("command"),
            Command::PickNamespace.into(),
        ]);
        everywhere.extend(
            (!self.scene.source.contexts().is_empty()).then(|| KeyHint::from(Command::PickContext)),
        );
        everywhere.extend(unhinted(&[
            Command::CopyNote,
            Command::Suspend,
            Command::Redraw,
        ]));
        everywhere.extend([Command::Help.hinted("help"), Command::Quit.hinted("quit")]);

        let mut offered = std::collections::BTreeSet::new();
        [
            view.offers(&self.scene),
            on_object.unwrap_or_default(),
            everywhere,
        ]
        .map(|mut offers| {
            offers.retain(|offer| offered.insert(offer.command));
            offers
        })
    }

    /// Returns false if the command does not work here.
    pub(super) fn run(&mut self, command: Command) -> bool {
        let offers = self.offers();
        let effect = match offers
            .iter()
            .position(|offers| offers.iter().any(|offer| offer.command == command))
        {
            None => return false,
            Some(_) if command == Command::Filter => {
                self.prompt = Some(Prompt::new(Purpose::Filter, ""));
                None
            }
            Some(0) => {
                let (view, scene) = self.view_mut();
                view.handle(command, scene)
            }
            Some(1) => self
                .view()
                .selection()
                .map(|selection| ViewEffect::Open(views::open_on(command, selection, &self.scene))),
            Some(_) => self.run_anywhere(command, &offers),
        };
        effect.into_iter().for_each(|effect| self.apply(effect));
        true
    }

    fn run_anywhere(
        &mut self,
        command: Command,
        [of_view, on_object, everywhere]: &[Vec<KeyHint>; 3],
    ) -> Option<ViewEffect> {
        match command {
            Command::Back if self.view().filter().is_empty() => return Some(ViewEffect::Close),
            Command::Back => self.view_mut().0.set_filter(""),
            Command::Help => {
                return ViewEffect::open(help::page(
                    &[&on_object[..], of_view].concat(),
                    everywhere,
                    &self.scene.keymap,
                ));
            }
            Command::Palette => self.prompt = Some(Prompt::new(Purpose::Palette, "")),
            Command::PickNamespace => return ViewEffect::open(NamespacePicker::default()),
            Command::PickContext => return ViewEffect::open(ContextPicker::default()),
            Command::CopyNote => {
                return Some(ViewEffect::Copy {
                    text: crate::output::markdown::report(self.scene.report()?),
                    what: "the incident note".into(),
                });
            }
            Command::Suspend => self.requests.push(TerminalRequest::Suspend),
            Command::Redraw => self.requests.push(TerminalRequest::Redraw),
            Command::Walkthrough => {
                return ViewEffect::open(Dialogue::walkthrough(
                    self.view().concern().map_or(Aim::Cluster, Aim::Object),
                    &self.scene,
                ));
            }
            Command::Quit
                if self.view().is_writing()
                    && !std::mem::replace(&mut self.was_held_back, true) =>
            {
                self.say(
                    ThemeRole::Warning,
                    "A write is under way. Quit again to leave it; the history will show how far it got.",
                );
            }
            Command::Quit => self.requests.push(TerminalRequest::Quit),
            _ => match replay::control(command) {
                Some(control) => self.scene.source.player()?.send(control),
                None => {
                    self.stack.clear();
                    self.tabs.switch(command);
                    self.enter();
                }
            },
        }
        None
    }

    /// Carries out a line from the palette.
    pub(super) fn obey(&mut self, line: &str) {
        match palette::parse(line, &self.scene.namespace) {
            Ok(Order::Run(command)) if self.run(command) => {}
            Ok(Order::Run(command)) => self.say(
                ThemeRole::Warning,
                format!("{} does not apply here.", command.name()),
            ),
            Ok(Order::On(then, spelled)) => self.stack.push(Box::new(Lookup { spelled, then })),
            Ok(Order::Narrow(namespace)) => self.apply(ViewEffect::Narrow(namespace)),
            Ok(Order::Switch(context)) => self.apply(ViewEffect::SwitchContext(context)),
            Err(mistake) => self.say(ThemeRole::Warning, mistake),
        }
    }
}
