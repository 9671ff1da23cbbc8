//! The console without its terminal: the open views, and a frame drawn from them.

mod commands;
mod input;

use std::time::Duration;

use jiff::Timestamp;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;
use ratatui::widgets::Widget;
use tokio::time::Instant;

use super::analysis::{AnalysisResult, Interest};
use super::chrome::tabs::Tabs;
use super::chrome::{footer, header, replay};
use super::palette;
use super::prompt::{Prompt, Purpose};
use super::scene::Scene;
use super::theme::ThemeRole;
use super::views::{View, ViewEffect};
use super::widgets::text::clip;
use crate::engine::Player;
use crate::model::{Connection, Text};

const NOTICE_TIME: Duration = Duration::from_secs(6);

/// What only the owner of the terminal can do.
#[derive(Debug, PartialEq)]
pub enum TerminalRequest {
    Quit,
    BackToFleet,
    Suspend,
    Redraw,
    Copy(String),
    SwitchContext(String),
}

pub struct Shell {
    pub scene: Scene,
    tabs: Tabs,
    /// Opened on top of the tab, the latest last.
    stack: Vec<Box<dyn View>>,
    prompt: Option<Prompt>,
    /// Stands in place of the footer until its time is up, or a key is pressed.
    notice: Option<(ThemeRole, Text, Instant)>,
    /// Whether the user has been told that a write is under way, and may now quit all the same.
    was_held_back: bool,
    was_connected: bool,
    /// When the connection broke off, if it had been up.
    lost: Option<Timestamp>,
    pub requests: Vec<TerminalRequest>,
}

impl Shell {
    pub fn new(scene: Scene) -> Self {
        Self {
            scene,
            tabs: Tabs::new(),
            stack: Vec::new(),
            prompt: None,
            notice: None,
            was_held_back: false,
            was_connected: false,
            lost: None,
            requests: Vec::new(),
        }
    }

    fn view(&self) -> &dyn View {
        self.stack.last().map_or(self.tabs.view(), |view| &**view)
    }

    fn view_mut(&mut self) -> (&mut dyn View, &Scene) {
        (
            &mut **self.stack.last_mut().unwrap_or(self.tabs.view_mut()),
            &self.scene,
        )
    }

    fn enter(&mut self) {
        let (view, scene) = self.view_mut();
        view.enter(scene);
    }

    pub fn interest(&self) -> Interest {
        let typed = self
            .prompt
            .as_ref()
            .filter(|prompt| prompt.purpose == Purpose::Palette);
        Interest {
            focus: self.view().focus(&self.scene),
            completing: typed.and_then(|prompt| palette::completing(&prompt.text, &self.scene)),
        }
    }

    pub fn show(&mut self, analysis: AnalysisResult) {
        let report = analysis.report();
        match report.connection {
            Connection::Up => (self.was_connected, self.lost) = (true, None),
            _ => self.lost = self.lost.or(self.was_connected.then_some(report.at)),
        }
        // A live source announces its origin a moment after the first pass.
        if !report.origin.context.is_empty() {
            self.scene.origin.clone_from(&report.origin);
        }
        self.scene.actor = analysis.actor.clone();
        self.scene.analysis = Some(analysis);
    }

    pub fn say(&mut self, role: ThemeRole, text: impl Into<Text>) {
        self.notice = Some((role, text.into(), Instant::now() + NOTICE_TIME));
    }

    pub fn apply(&mut self, effect: ViewEffect) {
        match effect {
            ViewEffect::Open(view) => self.stack.push(view),
            ViewEffect::Replace(view) => {
                self.stack.pop();
                self.stack.push(view);
            }
            ViewEffect::Close => {
                self.stack.pop();
                self.enter();
            }
            ViewEffect::Copy { text, what } => {
                self.requests.push(TerminalRequest::Copy(text));
                self.say(ThemeRole::Good, format!("Sent to the clipboard: {what}"));
            }
            ViewEffect::Narrow(namespace) => {
                self.stack.clear();
                let place = namespace.non_empty().map_or("all namespaces", Text::as_str);
                self.say(
                    ThemeRole::Good,
                    format!("ServiceAccounts and Volumes now show {place}."),
                );
                self.scene.namespace = namespace;
            }
            ViewEffect::SwitchContext(name) => {
                self.requests.push(TerminalRequest::SwitchContext(name))
            }
        }
    }

    /// Reads the clock, and lets the open view take in what has arrived.
    pub fn refresh(&mut self) {
        let now = Instant::now();
        self.scene.redraw_after.set(None);
        if let Some((at, taken)) = self.scene.analysis.as_ref().map(|analysis| analysis.taken) {
            self.scene.now = match self.scene.is_live() {
                true => at.checked_add(now - taken).unwrap_or(at),
                false => at,
            };
        }
        self.scene.playback = self.scene.source.player().map(Player::status);
        self.notice.take_if(|(.., until)| *until <= now);
        if let Some((.., until)) = self.notice {
            self.scene.redraw_in(until - now);
        }
        while let Some(effect) = {
            let (view, scene) = self.view_mut();
            view.refresh(scene)
        } {
            self.apply(effect);
        }
        if let Some(mut prompt) = self
            .prompt
            .take_if(|prompt| prompt.purpose == Purpose::Palette)
        {
            prompt.completions =
                palette::complete(&prompt.text, &self.hints().concat(), &self.scene);
            self.prompt = Some(prompt);
        }
    }

    pub fn draw(&mut self, area: Rect) -> Buffer {
        let mut frame = Buffer::empty(area);
        frame.set_style(area, self.scene.theme.style(ThemeRole::Text));
        let [one, rest] = [Constraint::Length(1), Constraint::Fill(1)];
        let lanes = self
            .scene
            .playback
            .as_ref()
            .map_or(0, |playback| replay::height(playback, area.height));
        let [top, tabs, body, timeline, bottom] =
            Layout::vertical([one, one, rest, Constraint::Length(lanes), one]).areas(area);
        let width = usize::from(area.width);
        header::line(width, self.lost, &self.scene).render(top, &mut frame);
        self.tabs.draw(tabs, &mut frame, &self.scene);
        let (view, scene) = self.view_mut();
        view.draw(body, &mut frame, scene);
        if let Some(playback) = &scene.playback {
            replay::draw(playback, timeline, &mut frame, scene);
        }

        let is_typing = self.view_mut().0.field().is_some();
        match (&self.prompt, &self.notice) {
            (Some(prompt), _) => prompt.draw(bottom, &mut frame, &self.scene),
            (None, Some((role, text, _))) => {
                let text = clip(&format!(" {text}"), width);
                Line::from(self.scene.theme.span(*role, text)).render(bottom, &mut frame)
            }
            (None, None) if is_typing => {
                footer::while_typing(&self.hints()[0], &self.scene).render(bottom, &mut frame)
            }
            (None, None) => {
                let hints = self.hints();
                footer::line(&hints.concat(), hints[0].len(), width, &self.scene)
                    .render(bottom, &mut frame);
            }
        }
        frame
    }
}
