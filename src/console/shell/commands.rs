//! Which commands work just now, and who carries each one out.

use super::{Shell, TerminalRequest};
use crate::action::Aim;
use crate::console::analysis::{Focus, FocusResult};
use crate::console::chrome::replay;
use crate::console::keys::{Command, KeyHint, unhinted};
use crate::console::palette::PaletteAction;
use crate::console::prompt::{Prompt, Purpose};
use crate::console::theme::ThemeRole;
use crate::console::views::act::dialogue::Dialogue;
use crate::console::views::lookup::Lookup;
use crate::console::views::picker::{Choices, Picker};
use crate::console::views::{ViewEffect, help};
use crate::console::{palette, views};
use crate::diagnose::Verdict;

impl Shell {
    /// Those of the view, those on its selected object, and those that work everywhere. Each command is there once.
    pub(super) fn hints(&self) -> [Vec<KeyHint>; 3] {
        let view = self.view();
        if view.is_writing() {
            return [
                view.hints(&self.scene),
                Vec::new(),
                unhinted(&[Command::Redraw, Command::Quit]).collect(),
            ];
        }
        let on_object = view
            .selection()
            .map(|selection| views::hints_on(&selection));
        let mut everywhere = Vec::new();
        if !view.filter().is_empty() {
            everywhere.push(Command::Back.hinted("clear"));
        } else if !self.stack.is_empty() {
            everywhere.push(Command::Back.hinted("back"));
        } else if self.scene.is_in_fleet {
            everywhere.push(Command::Back.hinted("clusters"));
        }
        let is_troubled = matches!(
            self.scene.verdict(),
            Some(Verdict::Blocked | Verdict::Starting | Verdict::Degraded)
        );
        if view.concern().is_some() || (is_troubled && self.stack.is_empty()) {
            everywhere.push(Command::Walkthrough.hinted("walkthrough"));
        }
        everywhere.extend(self.scene.playback.iter().flat_map(replay::hints));
        everywhere.extend(self.tabs.commands().map(KeyHint::from));
        everywhere.extend([
            Command::Palette.hinted("command"),
            Command::PickNamespace.into(),
        ]);
        everywhere.extend(
            (!self.scene.source.contexts().is_empty()).then(|| KeyHint::from(Command::PickContext)),
        );
        if view.focus(&self.scene) == Focus::Timeline {
            everywhere.push(Command::CopyNote.hinted("copy as Markdown"));
        }
        everywhere.extend(unhinted(&[
            Command::CopyNote,
            Command::Suspend,
            Command::Redraw,
        ]));
        everywhere.extend([Command::Help.hinted("help"), Command::Quit.hinted("quit")]);

        let mut offered = std::collections::BTreeSet::new();
        [
            view.hints(&self.scene),
            on_object.unwrap_or_default(),
            everywhere,
        ]
        .map(|mut hints| {
            hints.retain(|hint| offered.insert(hint.command));
            hints
        })
    }

    /// Returns false if the command does not work here.
    pub(super) fn run(&mut self, command: Command) -> bool {
        let hints = self.hints();
        let effect = match hints
            .iter()
            .position(|hints| hints.iter().any(|hint| hint.command == command))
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
            Some(_) => self.run_anywhere(command, &hints),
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
            Command::Back if self.view().filter().is_empty() && self.stack.is_empty() => {
                self.requests.push(TerminalRequest::BackToFleet)
            }
            Command::Back if self.view().filter().is_empty() => return Some(ViewEffect::Close),
            Command::Back => self.view_mut().0.set_filter(""),
            Command::Help => {
                let here = [&on_object[..], of_view].concat();
                return ViewEffect::open(help::page(&here, everywhere, &self.scene.keymap));
            }
            Command::Palette => self.prompt = Some(Prompt::new(Purpose::Palette, "")),
            Command::PickNamespace => return ViewEffect::open(Picker::of(Choices::Namespaces)),
            Command::PickContext => return ViewEffect::open(Picker::of(Choices::Contexts)),
            Command::CopyNote => {
                let mut report = self.scene.report()?.clone();
                if let Some(FocusResult::Timeline(moments)) =
                    self.scene.result_for(&Focus::Timeline)
                {
                    report.timeline.extend_from_slice(moments);
                }
                let note = crate::output::markdown::report(&report);
                return ViewEffect::copy(note, "the incident note");
            }
            Command::Suspend => self.requests.push(TerminalRequest::Suspend),
            Command::Redraw => self.requests.push(TerminalRequest::Redraw),
            Command::Walkthrough => {
                let aim = self.view().concern().map_or(Aim::Cluster, Aim::Object);
                return ViewEffect::open(Dialogue::walkthrough(aim, &self.scene));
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
    pub(super) fn run_line(&mut self, line: &str) {
        match palette::parse(line, &self.scene.namespace) {
            Ok(PaletteAction::Run(command)) if self.run(command) => {}
            Ok(PaletteAction::Run(command)) => self.say(
                ThemeRole::Warning,
                format!("{} does not apply here.", command.name()),
            ),
            Ok(PaletteAction::On(then, typed_name)) => {
                self.stack.push(Box::new(Lookup { typed_name, then }))
            }
            Ok(PaletteAction::Narrow(namespace)) => self.apply(ViewEffect::Narrow(namespace)),
            Ok(PaletteAction::Switch(context)) => self.apply(ViewEffect::SwitchContext(context)),
            Err(mistake) => self.say(ThemeRole::Warning, mistake),
        }
    }
}
