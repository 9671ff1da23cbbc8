//! The console's loop. It sleeps until a key, a result, a job, a signal or an age on screen wakes it.

use std::future::pending;
use std::io;
use std::time::Duration;

use crossterm::event::Event;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::sleep;

use super::analysis::{Analysis, Analyst};
use super::scene::Scene;
use super::session::{Appearance, ConsoleSession};
use super::shell::{Shell, TerminalRequest};
use super::terminal::{self, Endings, Terminal};
use super::theme::{ThemeRole, make_ascii};
use super::views::ViewEffect;
use super::views::page::Notice;
use super::widgets::document::Document;
use crate::diagnose::Verdict;
use crate::model::Text;

pub enum Ending<T> {
    Quit,
    /// To the list of a fleet.
    Back,
    Switch(T),
}

/// Runs until the user quits, a signal ends it, or `switch` accepts the context that the user has chosen.
pub async fn run<T>(
    session: ConsoleSession,
    appearance: Appearance,
    switch: impl Fn(&str) -> Result<T, String>,
) -> io::Result<Ending<T>> {
    Console::open(session, appearance)?.run(switch).await
}

struct Console {
    shell: Shell,
    terminal: Terminal,
    analyst: Analyst,
    events: UnboundedReceiver<io::Result<Event>>,
    endings: Endings,
    resumed: Signal,
    is_ascii: bool,
    has_bell: bool,
    verdict: Option<Verdict>,
}

impl Console {
    fn open(session: ConsoleSession, appearance: Appearance) -> io::Result<Self> {
        let endings = Endings::listen()?;
        let resumed = signal(SignalKind::from_raw(signal_hook::consts::SIGCONT))?;
        let (is_ascii, has_bell) = (session.config.ascii, session.config.bell);
        let mut terminal = Terminal::enter(session.config.mouse)?;
        let mut shell = Shell::new(Scene::new(&session, appearance));
        draw(&mut shell, &mut terminal, is_ascii)?;
        // Only the first pass asks anything of the cluster, and it comes after the first frame.
        let analyst = Analyst::start(Analysis::new(session));
        Ok(Self {
            shell,
            terminal,
            analyst,
            events: terminal::events(),
            endings,
            resumed,
            is_ascii,
            has_bell,
            verdict: None,
        })
    }

    async fn run<T>(mut self, switch: impl Fn(&str) -> Result<T, String>) -> io::Result<Ending<T>> {
        while self.wait().await? {
            for request in std::mem::take(&mut self.shell.requests) {
                match request {
                    TerminalRequest::Quit => return Ok(Ending::Quit),
                    TerminalRequest::BackToFleet => return Ok(Ending::Back),
                    TerminalRequest::Suspend => self.terminal.suspend()?,
                    TerminalRequest::Redraw => self.terminal.forget(),
                    TerminalRequest::Copy(text) => self.terminal.copy(&text)?,
                    TerminalRequest::SwitchContext(name) => match switch(&name) {
                        Ok(next) => return Ok(Ending::Switch(next)),
                        Err(error) => {
                            let page = Notice::page(
                                "The context was not switched",
                                Document::saying(ThemeRole::Warning, Text::from(error)),
                            );
                            self.shell.apply(ViewEffect::Open(Box::new(page)));
                        }
                    },
                }
            }
            draw(&mut self.shell, &mut self.terminal, self.is_ascii)?;
            self.analyst.attend_to(self.shell.interest());
        }
        Ok(Ending::Quit)
    }

    /// Waits for anything that could change the frame. Returns false when it is time to end.
    async fn wait(&mut self) -> io::Result<bool> {
        let wake = self.shell.scene.wake.clone();
        tokio::select! {
            () = self.endings.any() => return Ok(false),
            event = self.events.recv() => {
                let Some(event) = event else { return Ok(false) };
                self.shell.take(event?);
            }
            Ok(()) = self.analyst.results.changed() => {}
            _ = self.resumed.recv() => self.terminal.take()?,
            () = wake.notified() => {}
            () = expiry(self.shell.scene.redraw_after.get()) => {}
        }
        self.take_result()?;
        Ok(true)
    }

    fn take_result(&mut self) -> io::Result<()> {
        let Some(analysis) = self.analyst.results.borrow_and_update().clone() else {
            return Ok(());
        };
        if let Some(verdict) = analysis.verdict()
            && self
                .verdict
                .replace(verdict)
                .is_some_and(|before| before != verdict)
            && self.has_bell
        {
            self.terminal.ring()?;
        }
        self.shell.show(analysis);
        Ok(())
    }
}

fn draw(shell: &mut Shell, terminal: &mut Terminal, is_ascii: bool) -> io::Result<()> {
    shell.refresh();
    let mut frame = shell.draw(terminal.area());
    if is_ascii {
        make_ascii(&mut frame);
    }
    terminal.show(frame)
}

async fn expiry(redraw_after: Option<Duration>) {
    match redraw_after {
        Some(wait) => sleep(wait).await,
        None => pending().await,
    }
}
